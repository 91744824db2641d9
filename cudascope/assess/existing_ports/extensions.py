"""Finds the CUDA code that a build translates to HIP by itself, as PyTorch's does."""

import posixpath
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from cudascope.frontend.units import index_text
from cudascope.incremental.trace import Trace
from cudascope.model.location import Location
from cudascope.program.files import File
from cudascope.program.program import Program
from cudascope.program.scc import bits
from cudascope.sources.kinds import PRODUCT
from cudascope.sources.read import UnreadableError
from cudascope.sources.tree import Tree


class Hipified(NamedTuple):
    files: set[File]
    locations: list[Location]
    #: The builders, such as `CUDAExtension`.
    builders: set[str]


def hipified(program: Program, tree: Tree, cuda: Sequence[File]) -> Hipified:
    found = Hipified(set(), [], set())
    for script in (*(f for f in program.files if f.counted), *_scripts_above(tree)):
        notes = [note for note in script.unit.notes if note.kind == "hipify"]
        built = _built_by(script, program, cuda) - program.unbuilt if notes else set()
        if built:
            found.files.update(built)
            found.locations.append(script.locate(notes[0].at, notes[0].end))
            found.builders.update(note.value for note in notes)
    return found


def _scripts_above(tree: Tree) -> Iterator[File]:
    """The build scripts above the scanned folder: a scan of `csrc/` doesn't list its setup.py."""
    for depth in range(0 if tree.single_file else 1, tree.prefix.count("/") + 1):
        if path := tree.locate_own("../" * depth + "setup.py"):
            try:
                yield File(-1, -1, path, index_text(tree.text(path), "python"), PRODUCT, Trace())
            except UnreadableError:
                continue


def _built_by(script: File, program: Program, cuda: Sequence[File]) -> set[File]:
    """The sources that a script names, with their headers; if it names none, all below it."""
    notes = script.unit.notes
    patterns = {posixpath.basename(note.value) for note in notes if note.kind == "source"}
    inline = {script} & set(cuda) if script.unit.definitions else set()
    if not patterns and any(note.value == "load_inline" for note in notes):
        return inline
    folder = posixpath.dirname(script.path)
    is_top = not folder.strip("./")
    below = [f for f in cuda if is_top or f.path.startswith(f"{folder}/")]
    globs = [pattern for pattern in patterns if "*" in pattern] if patterns else ["*"]

    def named(files: Sequence[File]) -> list[File]:
        names = ((file, posixpath.basename(file.path)) for file in files)
        return [
            file
            for file, name in names
            if file.unit.language != "python"
            and (name in patterns or any(fnmatchcase(name, glob) for glob in globs))
        ]

    # A script in a package's folder often builds sources that lie elsewhere.
    roots = named(below) or (named(cuda) if not globs else [])
    reached = {program.files[index] for index in bits(program.includes.closure(roots))}
    return inline | reached.intersection(cuda)
