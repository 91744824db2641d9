"""Tells nvcc's output, which projects sometimes commit, from their sources."""

import posixpath
import re
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from pathlib import Path

from cudascope.model.grammars import grammar
from cudascope.sources.read import UnreadableError, read_pieces

_START_BYTES = 512


def build_output(files: Sequence[str], path_of: Callable[[str], Path]) -> set[str]:
    """The files that a name gives away, and those that nvcc made from one of the .cu files."""
    signs = grammar("files")["build_output"]
    by_name, extensions = re.compile(signs["paths"]), tuple(signs["extensions"])
    sources = {_stem(file) for file in files if file.endswith(".cu")}
    names, is_built = set(map(posixpath.basename, sources)), re.compile(signs["folders"]).search

    def has_source(file: str) -> bool:
        stem = _stem(file)
        return stem in sources or bool(posixpath.basename(stem) in names and is_built(file))

    # Without its source, compiled code is the only trace of some kernels, and mustn't be hidden.
    beside = (file for file in files if file.endswith(extensions) and has_source(file))
    made = (file for file in beside if re.match(signs["start"].encode(), _start(path_of(file))))
    return {*filter(by_name.search, files), *made}


def _stem(file: str) -> str:
    folder, name = posixpath.split(file)
    return posixpath.join(folder, name.partition(".")[0])


def _start(path: Path) -> bytes:
    with suppress(UnreadableError), closing(read_pieces(path, _START_BYTES)) as pieces:
        return next(pieces, b"")
    return b""
