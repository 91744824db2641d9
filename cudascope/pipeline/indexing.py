"""Indexes the files of a scan, and the repository's headers that they include."""

import posixpath
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import msgspec

from cudascope.frontend.units import index_text
from cudascope.model.assessment import BlindSpot
from cudascope.model.index import Unit
from cudascope.model.settings import Settings
from cudascope.pipeline.runtime import analysis_runtime
from cudascope.program.includes import IncludeResolver
from cudascope.sources.decode import decode, is_binary
from cudascope.sources.kinds import language_of
from cudascope.sources.read import UnreadableError, read_bytes
from cudascope.sources.tree import Tree

Progress = Callable[[str, int, int], None]

_UNIT = msgspec.msgpack.Decoder(Unit)


def index_tree(
    tree: Tree, resolver: IncludeResolver, settings: Settings, progress: Progress
) -> tuple[dict[str, Unit], list[BlindSpot]]:
    units: dict[str, Unit] = {}
    skipped: list[BlindSpot] = []
    seen = set(tree.files)
    pending = tree.files
    while pending:
        found: set[str] = set()
        for done, (file, result) in enumerate(
            zip(pending, _index_all(tree, pending, settings), strict=True), 1
        ):
            progress("Reading", done, len(pending))
            if isinstance(result, str):
                skipped.append(BlindSpot("skipped", file, 0, result))
                continue
            unit = units[file] = _UNIT.decode(result)
            found.update(filter(None, (resolver.resolve(each, file) for each in unit.includes)))
        pending = sorted(found - seen)
        seen |= found
    return units, skipped


def _index_all(tree: Tree, files: Sequence[str], settings: Settings) -> Iterator[bytes | str]:
    paths = [tree.folder / file for file in files]
    if settings.jobs == 1 or len(files) < 64:
        yield from map(_index_file, paths)
        return
    with ProcessPoolExecutor(settings.jobs) as pool:
        yield from pool.map(_index_file, paths, chunksize=8)


def _index_file(path: Path) -> bytes | str:
    """The encoded unit, or why there is none."""
    try:
        text = decode(read_bytes(path))
    except UnreadableError as error:
        return str(error)
    if is_binary(text):
        return "it is binary"
    # What a source file includes is C++, whatever it is called.
    language = language_of(posixpath.basename(path.as_posix())) or "cpp"
    with analysis_runtime():
        return msgspec.msgpack.encode(index_text(text, language))
