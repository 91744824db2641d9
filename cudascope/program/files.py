"""The files and symbols of a program."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from cudascope.frontend import lines
from cudascope.incremental.snapshot import digest
from cudascope.incremental.trace import Trace
from cudascope.model.grammars import grammar
from cudascope.model.index import Definition, DefinitionFacts, Kind, Unit
from cudascope.model.location import Location, Span

KERNEL = "kernel"
DEVICE = "device"
HOST_DEVICE = "host-device"
HOST = "host"

TEMPLATE_SUFFIXES = tuple(grammar("files")["templates"]["suffixes"])

#: The gap between the ids of two files' symbols. A power of two would make their hashes collide.
ID_STRIDE = 4_194_319
#: An offset past the end of any file.
WHOLE = 1 << 29


def file_ids(paths: Iterable[str]) -> Iterator[int]:
    """Hashes of the paths, so that a file keeps its id when others come and go."""
    taken: set[int] = set()
    for path in paths:
        id = int.from_bytes(digest(path)[:5])
        while id in taken:
            id += 1
        taken.add(id)
        yield id


class File:
    """`scope` is where its path puts it, and `counted` whether the headline numbers cover it.

    `number` is its place among the files in order of path, and holds only for one scan. Asking for
    its contents records the read for the running query. `untracked_unit` doesn't, and is for those
    who have recorded how far they read.
    """

    def __init__(
        self, id: int, number: int, path: str, unit: Unit, scope: str, trace: Trace
    ) -> None:
        self.id = id
        self.number = number
        self.path = path
        self.untracked_unit = unit
        self.has_cuda = unit.language == "cuda" or bool(unit.cuda_lines)
        self.scope = scope
        self.counted = False
        self.trace = trace
        #: The symbols in order of id, with the macro uses that expansion took out of `symbols`.
        self.numbered: list[Symbol] = []
        self._symbols = self.add(unit.definitions)

    @property
    def unit(self) -> Unit:
        self.trace.reads.files[self.id] = WHOLE
        return self.untracked_unit

    @property
    def symbols(self) -> list[Symbol]:
        self.trace.reads.files[self.id] = WHOLE
        return self._symbols

    @symbols.setter
    def symbols(self, symbols: list[Symbol]) -> None:
        self._symbols = symbols

    def add(self, definitions: Sequence[Definition], made: Expansion | None = None) -> list[Symbol]:
        """Makes symbols of definitions, with ids that no change to another file moves."""
        first = self.id * ID_STRIDE + len(self.numbered)
        symbols = [Symbol(i, self, each, made) for i, each in enumerate(definitions, first)]
        self.numbered += symbols
        return symbols

    def redefine(self, old: Symbol, definition: Definition) -> Symbol:
        """A symbol that takes the id of another."""
        new = self.numbered[old.id % ID_STRIDE] = Symbol(old.id, self, definition)
        return new

    def note_read(self, end: int = WHOLE) -> None:
        """Records that the running query depends on the text up to an offset."""
        read = self.trace.reads.files
        if read.get(self.id, -1) < end:
            read[self.id] = end

    @cached_property
    def bit(self) -> int:
        """The file's bit in a set of files."""
        return 1 << self.number

    @cached_property
    def line_starts(self) -> Sequence[int]:
        return lines.unpack(self.untracked_unit.line_starts) or [0]

    @cached_property
    def source_line_starts(self) -> Sequence[int]:
        """As `line_starts`, in the text that the file holds: see `Unit.respellings`."""
        starts = self.line_starts
        return list(map(self.in_source, starts)) if self.untracked_unit.respellings else starts

    @cached_property
    def cuda_lines(self) -> Sequence[int]:
        return lines.unpack(self.untracked_unit.cuda_lines)

    @cached_property
    def warp_comments(self) -> Sequence[int]:
        """In order, the lines of which a comment speaks of warps. This records no read."""
        notes = (note for note in self.untracked_unit.notes if note.kind == "warps")
        return sorted(bisect_right(self.line_starts, note.at) for note in notes)

    @property
    def is_compiled_alone(self) -> bool:
        path = self.path.lower()
        made = path.rpartition(".")[0] if path.endswith(TEMPLATE_SUFFIXES) else path
        return made.endswith((".cu", ".hip", ".cpp", ".cc", ".cxx", ".c"))

    def count_cuda_lines(self, first: int, last: int) -> int:
        self.note_read()
        return bisect_right(self.cuda_lines, last) - bisect_left(self.cuda_lines, first)

    def line(self, at: int) -> int:
        self.note_read(max(at, 0))
        return max(bisect_right(self.line_starts, at), 1)

    def locate(self, at: int, end: int) -> Location:
        end = max(end, at + 1)
        first, last = self.line(at), self.line(end - 1)
        starts = self.source_line_starts
        if self.untracked_unit.respellings:
            at, end = self.in_source(at), self.in_source(end)
        return Location(
            self.path, first, at - starts[first - 1] + 1, last, end - starts[last - 1] + 1
        )

    def in_source(self, at: int) -> int:
        """An offset in the analysed text, as one in the text that the file holds."""
        respellings = self.untracked_unit.respellings
        before = bisect_left(respellings, at, key=lambda each: each.at)
        if not before:
            return at
        last = respellings[before - 1]
        start = last.at + last.shift + len(last.name) - len(last.spelling)
        return max(at + last.shift, start)

    def span(self, at: int, end: int) -> Span:
        """A range of this file. In Python, the analysed code may be joined from several strings."""
        return Span(at, max(at, end), at < end and self.untracked_unit.language != "python")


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

    `untracked_definition` is `definition` without a recorded read. It serves the parts that
    `rescans` compares between scans: the header, the template, and the mentions of all but a
    function.
    """

    __slots__ = (
        "expansion", "file", "id", "kind", "name", "outside", "owner", "scope",
        "untracked_definition",
    )  # fmt: skip

    def __init__(
        self, id: int, file: File, definition: Definition, expansion: Expansion | None = None
    ) -> None:
        self.id = id
        self.file = file
        self.untracked_definition = definition
        self.expansion = expansion
        self.kind: Kind = definition.kind
        self.name = definition.name
        self.scope = definition.scope
        #: The class that the symbol is a member of, if that is in the same file.
        self.owner: Symbol | None = None
        #: The scope around the symbol's outermost class.
        self.outside = definition.scope

    def __repr__(self) -> str:
        return f"<{self.kind.name.lower()} {self.qualified} at {self.location}>"

    @property
    def definition(self) -> DefinitionFacts:
        """Code below the rules that needs the text too calls `source_text.text_of`."""
        self.note_read()
        return self.untracked_definition

    def note_read(self) -> None:
        file = self.file
        read, end = file.trace.reads.files, self.untracked_definition.end
        if self.expansion:
            read[file.id] = WHOLE
        elif read.get(file.id, -1) < end:
            read[file.id] = end

    def note_cut_short(self) -> None:
        """Records that a question about this definition ran out of budget."""
        self.note_read()
        self.file.trace.reads.cut_short.add(self.id)

    @property
    def stored_id(self) -> int:
        """The id, for a cached result. It reads the file, since an edit may renumber that."""
        self.note_read()
        return self.id

    @property
    def qualified(self) -> str:
        return f"{self.scope}::{self.name}" if self.scope else self.name

    @property
    def title(self) -> str:
        """The name for a reader, with the class: `run` or `operator()` alone says little."""
        return f"{self.owner.name}::{self.name}" if self.owner else self.name

    @property
    def at(self) -> int:
        """The symbol's offset in its own file or, if a macro wrote it, that of the macro's use."""
        at = self.definition.at
        return self.expansion.use if self.expansion else at

    @property
    def location(self) -> Location:
        return self.locate(self.definition.at, self.definition.at + len(self.name))

    def place(self, at: int) -> Place:
        self.note_read()
        if self.expansion is None:
            return Place(self.file, at)
        token = max(bisect_right(self.expansion.starts, at) - 1, 0)
        file, origin = self.expansion.origins[token]
        file.note_read()
        return Place(file, origin + at - self.expansion.starts[token])

    def locate(self, at: int, end: int) -> Location:
        file, span = self.span(at, end)
        return file.locate(span.start, span.end)

    def span(self, at: int, end: int) -> tuple[File, Span]:
        """Where a range of its IR is spelled. In text that a macro wrote, that is a guess."""
        file, start = self.place(at)
        if self.expansion is None:
            definition = self.untracked_definition
            is_source = definition.is_verbatim and bool(definition.text)
            return file, file.span(at, end) if is_source else Span(at, max(at, end), False)
        other, last = self.place(end - 1)
        is_contiguous = other is file and 0 <= last - start < 2 * (end - at) + 80
        return file, Span(start, last + 1 if is_contiguous else start + 1, False)


def is_instantiation(symbol: Symbol) -> bool:
    """Whether it is an explicit instantiation, as in `template void f<32>(float *);`."""
    return symbol.kind is Kind.OTHER and bool(symbol.untracked_definition.header)
