"""Makes edits in a file's bytes, so that its encoding, its line ends and all else stay."""

import codecs
import re
from bisect import bisect_left
from collections.abc import Sequence

from msgspec.structs import replace

from cudascope.model.fix import Edit, applied
from cudascope.sources.decode import decode, encoding_of

_LINE_END = re.compile(r"\r\n?|\n")
#: Python's plain codecs for these would write the machine's byte order. The longer marks are first.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf_32_le",
    codecs.BOM_UTF32_BE: "utf_32_be",
    codecs.BOM_UTF16_LE: "utf_16_le",
    codecs.BOM_UTF16_BE: "utf_16_be",
    codecs.BOM_UTF8: "",
}


class LossyError(Exception):
    """The file's bytes would not all come back from its text."""


def rewritten(data: bytes, edits: Sequence[Edit]) -> bytes:
    """The bytes after some edits, which are in order and count as `decode` does."""
    mark = next((mark for mark in _MARKS if data.startswith(mark)), b"")
    encoding, body = _MARKS.get(mark) or encoding_of(data), data[len(mark) :]
    try:
        text = body.decode(encoding)
        if text.encode(encoding) != body or not _LINE_END.sub("\n", text).startswith(decode(data)):
            raise LossyError
        return mark + applied(text, _in_raw_text(text, edits)).encode(encoding)
    except UnicodeError as error:
        raise LossyError from error


def _in_raw_text(text: str, edits: Sequence[Edit]) -> list[Edit]:
    """The edits for a text that has its own line ends. New lines end as their neighbour does."""
    pairs = [each.start() - before for before, each in enumerate(re.finditer("\r\n", text))]
    moved = []
    for edit in edits:
        start, end = (at + bisect_left(pairs, at) for at in (edit.start, edit.end))
        nearest = _LINE_END.search(text, start) or _LINE_END.search(text)
        lines = edit.text.replace("\n", nearest[0] if nearest else "\n")
        moved.append(replace(edit, start=start, end=end, text=lines))
    return moved
