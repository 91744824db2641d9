"""Makes one file's unit out of the units of its views."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from cudascope.frontend import lines
from cudascope.model.index import Branch, Definition, Kind, Note, Unit

_CODE = re.compile(r"\S|\Z")


class View(NamedTuple):
    """`text` stands for the file's text from `at` on, and `unit` is the index of `text` alone.

    Lowered IR is not moved, so a view whose front end lowers ahead, as Python's does, starts at 0.
    """

    at: int
    text: str
    unit: Unit


def merged(source: str, language: str, views: Iterable[View]) -> Unit:
    """The first view may enclose the others, as a C++ file does its strings."""
    starts = lines.line_starts(source)
    whole = Unit(language, starts.tobytes())
    definitions, includes, notes = [], [], []
    branches: list[Branch] = []
    outer: tuple[Branch, ...] | None = None
    cuda_lines: set[int] = set()
    macros: set[str] = set()
    code_lines = 0
    for view in views:
        at, unit = view.at, view.unit
        own = [_placed(each, view, source) for each in unit.definitions]
        defined = {each.name for each in own if each.kind is Kind.MACRO}
        # Each view is compiled alone, so its own macro replaces an earlier view's.
        notes += [Note("undef", name, at, at) for name in sorted(defined & macros)]
        macros |= defined
        definitions += own
        includes += [replace(include, at=at + include.at) for include in unit.includes]
        notes += [replace(note, at=at + note.at, end=at + note.end) for note in unit.notes]
        branches += list(_branches(view, len(branches), _innermost(outer or (), at)))
        outer = tuple(branches) if outer is None else outer
        cuda_lines.update(bisect_right(starts, at + start) for start in _cuda_offsets(view))
        code_lines += unit.code_lines
    return replace(
        whole,
        code_lines=min(code_lines, len(starts)),
        cuda_lines=lines.pack(sorted(cuda_lines)),
        definitions=tuple(sorted(definitions, key=lambda each: each.start)),
        includes=tuple(includes),
        branches=tuple(branches),
        notes=tuple(notes),
    )


def _placed(definition: Definition, view: View, source: str) -> Definition:
    start, end = view.at + definition.start, view.at + definition.end
    is_verbatim = source[start:end] == view.text[definition.start : definition.end]
    return replace(
        definition, at=view.at + definition.at, start=start, end=end, is_verbatim=is_verbatim
    )


def _innermost(branches: tuple[Branch, ...], at: int) -> int:
    return max((i for i, branch in enumerate(branches) if branch.at < at < branch.end), default=-1)


def _branches(view: View, base: int, around: int) -> Iterator[Branch]:
    for branch in view.unit.branches:
        yield replace(
            branch,
            at=view.at + branch.at,
            end=view.at + branch.end,
            body=view.at + branch.body,
            parent=base + branch.parent if branch.parent >= 0 else around,
            previous=base + branch.previous if branch.previous >= 0 else -1,
        )


def _cuda_offsets(view: View) -> Iterator[int]:
    """A view breaks its lines where the wrapped code does, which needn't be where the file does."""
    starts = lines.unpack(view.unit.line_starts)
    for line in lines.unpack(view.unit.cuda_lines):
        if code := _CODE.search(view.text, starts[line - 1]):
            yield code.start()
