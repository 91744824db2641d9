"""Bytes to text, however the file was saved."""

import codecs
import math
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from charset_normalizer import CharsetMatch

#: In Shift-JIS, GBK and Big5 the byte of a backslash may be half of a character.
#: Latin-1 takes any bytes, so there is always a match.
_ENCODINGS = ["ascii", "utf_8", "cp932", "gb18030", "cp950", "cp1252", "latin_1"]
#: Code in these is full of NULs. Without one, dense ASCII could pass for Chinese in UTF-16.
_WIDE_ENCODINGS = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_SAMPLE = 8192
_DOS_END = "\x1a"


def decode(data: bytes) -> str:
    """The text with LF line ends. It never fails."""
    text = str(_best_match(data)).removesuffix(_DOS_END)
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def encoding_of(data: bytes) -> str:
    """The codec that `decode` uses."""
    match = _best_match(data)
    return match.encoding if match is not None else "latin_1"


def _best_match(data: bytes) -> "CharsetMatch | None":
    from charset_normalizer import from_bytes

    # Code is not prose: no text is too messy to accept, and the language of its words (English,
    # whatever its comments are in) says nothing of its encoding. Nor does an encoding's name in it.
    matches = from_bytes(
        data.removeprefix(codecs.BOM_UTF8),  # an editor may have added other bytes behind one
        cp_isolation=_ENCODINGS + _WIDE_ENCODINGS if b"\0" in data else _ENCODINGS,
        threshold=math.inf,
        language_threshold=math.inf,
        preemptive_behaviour=False,
    )
    return matches.best()


def first_nul_line(text: str) -> int:
    """The line of a NUL near the start, which marks a binary file; 0 if there is none."""
    at = text[:_SAMPLE].rstrip("\0").find("\0")
    return text.count("\n", 0, at) + 1 if at >= 0 else 0
