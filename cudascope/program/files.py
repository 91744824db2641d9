"""The files and symbols of a program."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from cudascope.frontend import lines
from cudascope.model.index import Definition, Kind, Unit
from cudascope.model.location import Location
from cudascope.program.trace import Trace

KERNEL = "kernel"
DEVICE = "device"
HOST_DEVICE = "host-device"
HOST = "host"

#: Between the ids of two files' symbols. A power of two would make their hashes collide.
ID_STRIDE = 2_654_435_761


class File:
    """`scope` is where its path puts it, and `counted` whether the headline numbers cover it."""

    def __init__(self, id: int, path: str, unit: Unit, scope: str, trace: Trace) -> None:
        self.id = id
        self.path = path
        self.unit = unit
        self.scope = scope
        self.counted = False
        self.read = trace.files
        #: By id. One that a macro's expansion replaced is still here, but not in `symbols`.
        self.numbered: list[Symbol] = []
        self.symbols = self.add(unit.definitions)

    def add(self, definitions: Sequence[Definition], made: Expansion | None = None) -> list[Symbol]:
        """Gives them ids that no change to another file moves."""
        first = self.id * ID_STRIDE + len(self.numbered)
        symbols = [Symbol(i, self, each, made) for i, each in enumerate(definitions, first)]
        self.numbered += symbols
        return symbols

    def note_read(self) -> None:
        self.read.add(self)

    @cached_property
    def bit(self) -> int:
        """Sets of files are bit masks."""
        return 1 << self.id

    @cached_property
    def line_starts(self) -> Sequence[int]:
        return lines.unpack(self.unit.line_starts) or [0]

    @cached_property
    def cuda_lines(self) -> Sequence[int]:
        return lines.unpack(self.unit.cuda_lines)

    @property
    def is_compiled_alone(self) -> bool:
        return self.path.lower().endswith((".cu", ".cpp", ".cc", ".cxx", ".c"))

    @property
    def has_cuda(self) -> bool:
        return self.unit.language == "cuda" or bool(self.unit.cuda_lines)

    def count_cuda_lines(self, first: int, last: int) -> int:
        return bisect_right(self.cuda_lines, last) - bisect_left(self.cuda_lines, first)

    def line(self, at: int) -> int:
        return max(bisect_right(self.line_starts, at), 1)

    def locate(self, at: int, end: int) -> Location:
        end = max(end, at + 1)
        first, last = self.line(at), self.line(end - 1)
        starts = self.line_starts
        return Location(
            self.path, first, at - starts[first - 1] + 1, last, end - starts[last - 1] + 1
        )


class Place(NamedTuple):
    file: File
    at: int


class Expansion(NamedTuple):
    """Text that macros wrote: where they were used, and where each token at `starts` is spelled."""

    use: int
    starts: list[int]
    origins: list[Place]


class Symbol:
    """A definition in its file. Offsets in its IR are the file's, unless it has an `expansion`.

    `declared` is its `definition` without a note in the trace. It is for what `edits` compares:
    the header, the template, and the mentions of all but a function. Read more of it only where the
    file is noted already, or what comes of it is published.
    """

    __slots__ = ("declared", "expansion", "file", "id", "kind", "name", "outside", "owner", "scope")

    def __init__(
        self, id: int, file: File, definition: Definition, expansion: Expansion | None = None
    ) -> None:
        self.id = id
        self.file = file
        self.declared = definition
        self.expansion = expansion
        self.kind: Kind = definition.kind
        self.name = definition.name
        self.scope = definition.scope
        #: The class that it is a member of, if that is in the same file.
        self.owner: Symbol | None = None
        #: The scope around its outermost owner.
        self.outside = definition.scope

    def __repr__(self) -> str:
        return f"<{self.kind.name.lower()} {self.qualified} at {self.location}>"

    @property
    def definition(self) -> Definition:
        file = self.file
        file.read.add(file)
        return self.declared

    @property
    def qualified(self) -> str:
        return f"{self.scope}::{self.name}" if self.scope else self.name

    @property
    def title(self) -> str:
        """Its name for a reader, with its class: `run` or `operator()` alone says little."""
        return f"{self.owner.name}::{self.name}" if self.owner else self.name

    @property
    def at(self) -> int:
        """Its offset in its own file."""
        at = self.definition.at
        return self.expansion.use if self.expansion else at

    @property
    def location(self) -> Location:
        return self.locate(self.definition.at, self.definition.at + len(self.name))

    def place(self, at: int) -> Place:
        self.file.note_read()
        if self.expansion is None:
            return Place(self.file, at)
        token = max(bisect_right(self.expansion.starts, at) - 1, 0)
        file, origin = self.expansion.origins[token]
        file.note_read()
        return Place(file, origin + at - self.expansion.starts[token])

    def locate(self, at: int, end: int) -> Location:
        file, start = self.place(at)
        if self.expansion is None:
            return file.locate(at, end)
        other, last = self.place(end - 1)
        is_contiguous = other is file and 0 <= last - start < 2 * (end - at) + 80
        return file.locate(start, last + 1 if is_contiguous else start + 1)
