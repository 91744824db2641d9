"""Takes what holds for the whole scan from a compile_commands.json."""

from __future__ import annotations

import os
import posixpath
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from cudascope.model import limits
from cudascope.model.assessment import BlindSpot
from cudascope.model.errors import CudascopeError
from cudascope.model.grammars import grammar
from cudascope.sources.decode import decode
from cudascope.sources.read import UnreadableError, read_bytes
from cudascope.sources.tree import Tree
from cudascope.targets import CUDA

if TYPE_CHECKING:
    from cudascope.frontend.build.commands import Command, Entry

_NAME = "compile_commands.json"
#: Switches that choose CUDA are what a port turns off, so they say nothing of other targets.
_PLATFORM_WORDS = frozenset({"CUDA", "NVIDIA", "NVCC", "NV"})
_MAX_SAMPLES = 200


@dataclass
class Database:
    """Paths are relative to the scanned folder, as the scan's files are."""

    defines: dict[str, str | None] = field(default_factory=dict)
    search_path: list[str] = field(default_factory=list)
    #: For a source, the headers that its command includes before it.
    forced_includes: dict[str, list[str]] = field(default_factory=dict)
    blind_spots: list[BlindSpot] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def read_database(tree: Tree, named: Path | None = None) -> Database:
    """The `named` one, or else one that is committed: a local build must not change the verdict."""
    if named:
        file = named / _NAME if named.is_dir() else named
        try:
            return _Reader(tree, Path(os.path.realpath(file)), is_named=True).read()
        except (UnreadableError, ValueError) as error:
            raise CudascopeError(f"can't use the compile database {file}: {error}") from None
    present = list(dict.fromkeys(filter(None, map(tree.locate, _candidates(tree)))))
    path = next((path for path in present if path in tree.shared_files), None)
    if path is None:
        note = "{} isn't used, as git doesn't track it. Name it with --compile-commands to use it."
        return Database(notes=[note.format(each) for each in present[:1]])
    try:
        return _Reader(tree, tree.path(path).resolve(), is_named=False).read()
    except (UnreadableError, ValueError) as error:
        reason = f"its defines and include paths aren't used: {error}"
        return Database(blind_spots=[BlindSpot("skipped", path, 0, reason)])


def _candidates(tree: Tree) -> Iterator[str]:
    """Beside the sources, then in a build folder; under the scanned folder, then under the root."""
    nested = grammar("build")["compile_commands"]["nested"]
    for top in dict.fromkeys(("", "../" * tree.prefix.count("/"))):
        yield top + _NAME
        for parent in ("", *(f"{folder}/" for folder in nested)):
            names = _folders(tree, top + parent)
            wanted = (n for n in names if parent or "build" in n.lower() or n in nested)
            yield from (f"{top}{parent}{name}/{_NAME}" for name in wanted)


def _folders(tree: Tree, path: str) -> list[str]:
    try:
        folder = (tree.folder / path).resolve(strict=True)
        return sorted(e.name for e in folder.iterdir()) if folder.is_relative_to(tree.root) else []
    except (OSError, RuntimeError):
        return []


class _Reader:
    def __init__(self, tree: Tree, file: Path, is_named: bool) -> None:
        self._tree = tree
        self._file = file
        self._is_named = is_named
        is_inside = file.is_relative_to(tree.root)
        self._name = (
            tree.relative(file.relative_to(tree.root).as_posix()) if is_inside else file.name
        )
        #: What the repository's root and the build folder were called where the build ran.
        self._root = self._build = ""
        self._absent: list[str] = []

    def read(self) -> Database:
        from cudascope.frontend.build.commands import read_command, read_entries

        limit = limits.INDEX_BYTES if self._is_named else limits.FILE_BYTES
        entries = read_entries(decode(read_bytes(self._file, limit)))
        if not entries:
            return Database()
        self._root = _foreign_root(entries, self._tree)
        self._build = min((entry.path(".") for entry in entries), key=len)
        scanned = set(self._tree.files)
        inside = [entry for entry in entries if self._local(entry.path(entry.file)) in scanned]
        chosen = [e for e in inside if e.file.lower().endswith(".cu")] or inside or entries
        response_file = cache(self._response_file)
        commands = [read_command(entry, response_file) for entry in chosen]
        folders = map(self._local, dict.fromkeys(f for each in commands for f in each.folders))
        return Database(
            _agreed(commands),
            list(dict.fromkeys(folder for folder in folders if folder is not None)),
            {
                source: [self._header(header, entry, source) for header in command.headers]
                for entry, command in zip(chosen, commands, strict=True)
                if command.headers and (source := self._local(command.file))
            },
            [
                BlindSpot("skipped", self._name, 0, f"its response file {path} couldn't be read")
                for path in self._absent
            ],
            [f"Defines and include paths come from {self._name}."],
        )

    def _local(self, path: str) -> str | None:
        """None for a path outside the repository."""
        rest = f"{path}/".removeprefix(self._root)
        if not f"{path}/".startswith(self._root) or rest.startswith(("/", "../")) or ":" in rest:
            return None
        return posixpath.normpath(self._tree.relative(rest.rstrip("/")))

    def _header(self, written: str, entry: Entry, source: str) -> str:
        """As an `#include` in the source would spell it."""
        local = self._local(entry.path(written))
        if local is None or not self._tree.locate(local):
            return written
        up = "../" * source.count("/")
        return up + local

    def _response_file(self, path: str) -> str:
        """It lies in the repository, or in the folder of a database that the user named."""
        tree, folder = self._tree, self._file.parent
        local = tree.locate(self._local(path) or "")
        places = (
            [tree.path(local)] if local and (self._is_named or local in tree.shared_files) else []
        )
        beside = Path(
            os.path.realpath(folder / path.removeprefix(f"{self._build}/").replace("\0", ""))
        )
        if self._is_named and beside.is_relative_to(folder):
            places.insert(0, beside)
        for place in places:
            try:
                return decode(read_bytes(place))
            except UnreadableError:
                continue
        self._absent.append(path.removeprefix(f"{self._build}/"))
        return ""


def _foreign_root(entries: Sequence[Entry], tree: Tree) -> str:
    """What the repository's root was called where the build ran: most of its files agree."""
    known = {posixpath.normpath(tree.prefix + file) for file in tree.repository_files}
    roots: Counter[str] = Counter()
    for entry in entries[:: max(len(entries) // _MAX_SAMPLES, 1)]:
        parts = entry.path(entry.file).split("/")
        tails = (cut for cut in range(len(parts)) if "/".join(parts[cut:]) in known)
        if (cut := next(tails, None)) is not None:
            roots["".join(f"{part}/" for part in parts[:cut])] += 1
    if not roots:
        raise ValueError("it names no file of this repository")
    return roots.most_common(1)[0][0]


def _agreed(commands: Sequence[Command]) -> dict[str, str | None]:
    """The macros that every command sets alike. Any other stays unknown."""
    first, *rest = commands
    return {
        name: value
        for name, value in first.defines.items()
        if all(name in each.defines and each.defines[name] == value for each in rest)
        and _PLATFORM_WORDS.isdisjoint(name.split("_"))
        and CUDA.macro(name, True).defined is None
    }
