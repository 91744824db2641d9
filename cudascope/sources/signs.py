"""Tells, by its words alone, whether a file that isn't read may hold GPU code."""

import posixpath
import re
from collections.abc import Iterable
from contextlib import closing, suppress
from functools import cache
from pathlib import Path

from cudascope.model import limits
from cudascope.model.grammars import grammar
from cudascope.sources.decode import decode, first_nul_line
from cudascope.sources.read import UnreadableError, check_refused, read_pieces
from cudascope.sources.tree import Tree

#: A file of an unknown kind is often data of any size, so only its start is searched.
_UNKNOWN_BYTES = 1024 * 1024
_OVERLAP = 64


def unread_kernels(tree: Tree, file: str) -> str | None:
    """What a file in no language that is read holds, such as "PTX"; None if it has no GPU code."""
    stem, extension = posixpath.splitext(file.lower())
    if extension in grammar("files")["templates"]["suffixes"]:
        extension = posixpath.splitext(stem)[1]
    is_cuda_as_text = file.lower().endswith(tuple(grammar("files")["signs"]["searched"]))
    if (extension in _not_searched() and not is_cuda_as_text) or file.endswith("~"):
        return None
    holds, sign = _kinds().get(extension) or _kinds()[""]
    size = limits.FILE_BYTES if extension and extension in _kinds() else _UNKNOWN_BYTES
    with suppress(UnreadableError), closing(read_pieces(tree.path(file), size)) as pieces:
        start = next(pieces, b"")
        if re.search(sign, _narrow(start)) and not first_nul_line(decode(start)):
            check_refused(tree.path(file))
            return holds
    return None


def may_hold(path: Path, wanted: Iterable[str]) -> bool:
    """Whether a file has one of these words, in any case. One that can't be searched may."""
    words = [word.encode(errors="replace").lower() for word in wanted]
    window = b""
    try:
        for piece in read_pieces(path, limits.FILE_BYTES):
            window = window[-_OVERLAP:] + _narrow(piece).lower()
            if any(word in window for word in words):
                return True
    except UnreadableError:
        return True
    return False


def _narrow(data: bytes) -> bytes:
    """The signs are ASCII, which is the same in every encoding but for NULs."""
    return data.replace(b"\0", b"")


@cache
def _kinds() -> dict[str, tuple[str, bytes]]:
    return {
        extension: (kind["holds"], kind["sign"].encode())
        for kind in grammar("files")["unread"]
        for extension in kind["extensions"] or [""]
    }


@cache
def _not_searched() -> frozenset[str]:
    ports = grammar("ports")["targets"].values()
    ported = (extension for port in ports for extension in port["extensions"])
    return frozenset([*grammar("files")["signs"]["not_source"], *ported])
