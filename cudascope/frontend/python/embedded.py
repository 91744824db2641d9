"""Indexes the CUDA in strings like any other, and moves every offset to its place in the file."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import msgspec
from msgspec.structs import astuple, replace

from cudascope.frontend import lines
from cudascope.frontend.cpp.declarations import join
from cudascope.frontend.cpp.index import index_cpp
from cudascope.frontend.cpp.lower import lower
from cudascope.frontend.python.templates import Traced
from cudascope.model import ir
from cudascope.model.index import Branch, Definition, Include, Kind, Note, Unit

Move = Callable[[int, int], tuple[int, int]]


@dataclass(eq=False)
class Source:
    """One program, which is compiled on its own. `label` is what the Python code calls it."""

    traced: Traced
    label: str
    unit: Unit = field(init=False)
    #: Set where another program of the file defines a function of the same name.
    scope: str = ""

    def __post_init__(self) -> None:
        self.unit = index_cpp(self.traced.text, "cuda")

    @property
    def functions(self) -> list[Definition]:
        return [found for found in self.unit.definitions if found.kind is Kind.FUNCTION]

    def move(self, at: int, end: int) -> tuple[int, int]:
        origins = self.traced.origins
        start = origins[min(max(at, 0), len(origins) - 1)]
        last = origins[min(max(end - 1, 0), len(origins) - 1)]
        return start, start if end <= at else max(last, start) + 1


@dataclass
class Embedded:
    """What the strings of one file hold. `code` and `cuda` have an offset for each such line."""

    definitions: list[Definition] = field(default_factory=list)
    includes: list[Include] = field(default_factory=list)
    branches: list[Branch] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    code: list[int] = field(default_factory=list)
    cuda: list[int] = field(default_factory=list)


def merge(sources: list[Source], unknown: set[int]) -> Embedded:
    """`unknown` has the offsets of placeholders whose text isn't known."""
    _set_scopes(sources)
    found = Embedded()
    seen: set[tuple[int, Kind]] = set()
    macros: set[str] = set()
    for source in sources:
        fresh = [
            d for d in source.unit.definitions if (source.move(d.at, 0)[0], d.kind) not in seen
        ]
        seen.update((source.move(d.at, 0)[0], d.kind) for d in fresh)
        for definition in fresh:
            moved = _moved(definition, source)
            name = source.traced.origins[definition.at : definition.at + len(definition.name)]
            if "__global__" in moved.header and name and unknown.issuperset(name):
                moved = replace(moved, header=moved.header.replace("__global__", "__device__"))
                reason = "this template's kernels are named at run time, so they aren't counted"
                found.notes.append(Note("gap", reason, moved.at, moved.at + 1))
            if moved.kind is Kind.MACRO and moved.name in macros:
                found.notes.append(Note("undef", moved.name, moved.start - 1, moved.start))
            found.definitions.append(moved)
        macros.update(d.name for d in fresh if d.kind is Kind.MACRO)
        _add_directives(source, found)
        _add_lines(source, found)
    return found


def _set_scopes(sources: list[Source]) -> None:
    places = {(d.name, s.move(d.at, 0)[0]): s for s in reversed(sources) for d in s.functions}
    owners = Counter(name for name, _ in {(name, s) for (name, _), s in places.items()})
    labels: Counter[str] = Counter()
    for source in sources:
        if any(owners[function.name] > 1 for function in source.functions):
            labels[source.label] += 1
            number = labels[source.label]
            source.scope = source.label + (f"_{number}" if number > 1 else "")


def _moved(definition: Definition, source: Source) -> Definition:
    code = lower(definition)
    unparsed = tuple(source.move(*span) for span in code.unparsed)
    code = ir.Code(*(_shifted(part, source.move) for part in astuple(code)[:-1]))
    start, end = source.move(definition.start, definition.end)
    return replace(
        definition,
        scope="" if definition.kind is Kind.MACRO else join(source.scope, definition.scope),
        at=source.move(definition.at, 0)[0],
        start=start,
        end=end,
        code=msgspec.msgpack.encode(replace(code, unparsed=unparsed)),
    )


def _shifted(part: Any, move: Move) -> Any:
    """A node, a tuple of nodes or any other field, with its offsets moved."""
    if isinstance(part, tuple):
        return tuple(_shifted(each, move) for each in part)
    if not isinstance(part, msgspec.Struct):
        return part
    at, end, *rest = astuple(part)
    return type(part)(*move(at, end), *(_shifted(each, move) for each in rest))


def _add_directives(source: Source, found: Embedded) -> None:
    def at(offset: int) -> int:
        return source.move(offset, 0)[0]

    unit, base = source.unit, len(found.branches)
    found.includes += (replace(include, at=at(include.at)) for include in unit.includes)
    for note in unit.notes:
        start, end = source.move(note.at, note.end)
        found.notes.append(replace(note, at=start, end=end))
    found.branches += (
        replace(
            branch,
            at=at(branch.at),
            end=max(at(branch.end), at(branch.at)),
            body=at(branch.body),
            parent=branch.parent + base * (branch.parent >= 0),
            previous=branch.previous + base * (branch.previous >= 0),
        )
        for branch in unit.branches
    )


def _add_lines(source: Source, found: Embedded) -> None:
    text, origins = source.traced
    cuda = set(lines.unpack(source.unit.cuda_lines))
    starts = lines.line_starts(text)
    for number, (start, line) in enumerate(zip(starts, text.split("\n"), strict=False), 1):
        code = line.lstrip()
        if code and not code.startswith(("//", "/*", "* ", "*/")):
            origin = origins[start + len(line) - len(code)]
            found.code.append(origin)
            found.cuda += [origin] if number in cuda else []
