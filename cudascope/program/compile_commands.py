"""Finds a repository's compile_commands.json, and takes what holds for the whole scan from it."""

import posixpath
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from cudascope.model.assessment import BlindSpot
from cudascope.model.grammars import grammar
from cudascope.sources.read import UnreadableError
from cudascope.sources.tree import Tree
from cudascope.targets import CUDA

if TYPE_CHECKING:
    from cudascope.frontend.build.commands import Command

_NAME = "compile_commands.json"
#: Switches that choose CUDA are what a port turns off, so they say nothing of other targets.
_PLATFORM_WORDS = frozenset({"CUDA", "NVIDIA", "NVCC", "NV"})
_MAX_SAMPLES = 200


@dataclass
class Database:
    """`search_path` is relative to the scanned folder, as the scan's files are."""

    defines: dict[str, str | None] = field(default_factory=dict)
    search_path: list[str] = field(default_factory=list)
    blind_spots: list[BlindSpot] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def read_database(tree: Tree) -> Database:
    path = next(filter(None, map(tree.locate, _candidates(tree))), None)
    if path is None:
        return Database()
    from cudascope.frontend.build.commands import read_commands

    try:
        commands = read_commands(tree.text(path))
    except (UnreadableError, ValueError) as error:
        reason = f"its defines and include paths aren't used: {error}"
        return Database(blind_spots=[BlindSpot("skipped", path, 0, reason)])
    root = _foreign_root(commands, tree)
    if root is None:
        reason = "it names no file of this repository, so it isn't used"
        return Database(blind_spots=[BlindSpot("skipped", path, 0, reason)] if commands else [])
    scanned = set(tree.files)
    inside = [command for command in commands if _local(command.file, root, tree) in scanned]
    chosen = [c for c in inside if c.file.lower().endswith(".cu")] or inside or commands
    folders = (_local(folder, root, tree) for command in chosen for folder in command.folders)
    return Database(
        _agreed(chosen),
        list(dict.fromkeys(folder for folder in folders if folder is not None)),
        notes=[f"Defines and include paths come from {path}."],
    )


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


def _foreign_root(commands: Sequence["Command"], tree: Tree) -> str | None:
    """What the repository's root was called where the build ran: most of its files agree."""
    known = {posixpath.normpath(tree.prefix + file) for file in tree.repository_files}
    roots: Counter[str] = Counter()
    for command in commands[:: max(len(commands) // _MAX_SAMPLES, 1)]:
        parts = command.file.split("/")
        tails = (cut for cut in range(len(parts)) if "/".join(parts[cut:]) in known)
        if (cut := next(tails, None)) is not None:
            roots["".join(f"{part}/" for part in parts[:cut])] += 1
    return roots.most_common(1)[0][0] if roots else None


def _local(path: str, root: str, tree: Tree) -> str | None:
    """None for a path outside the repository."""
    rest = f"{path}/".removeprefix(root)
    if not f"{path}/".startswith(root) or rest.startswith(("/", "../")) or ":" in rest:
        return None
    return posixpath.normpath(tree.relative(rest.rstrip("/")))


def _agreed(commands: Sequence["Command"]) -> dict[str, str | None]:
    """The macros that every command sets alike. Any other stays unknown."""
    first, *rest = commands
    return {
        name: value
        for name, value in first.defines.items()
        if all(name in each.defines and each.defines[name] == value for each in rest)
        and _PLATFORM_WORDS.isdisjoint(name.split("_"))
        and CUDA.macro(name, True).defined is None
    }
