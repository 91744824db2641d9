"""The lines of source around a finding."""

from typing import NamedTuple

from cudascope.model.assessment import Evidence
from cudascope.model.location import Location

_AROUND = 2
_WIDTH = 160


class Line(NamedTuple):
    """`marked` is the part that the finding points at."""

    number: int
    before: str
    marked: str
    after: str
    is_hit: bool

    @property
    def text(self) -> str:
        return self.before + self.marked + self.after


def excerpt(evidence: Evidence, at: Location) -> list[Line]:
    """Empty if the file can no longer be read."""
    source = evidence.lines(at.file)
    if not 0 < at.line <= len(source):
        return []
    numbers = range(max(at.line - _AROUND, 1), min(at.line + _AROUND, len(source)) + 1)
    filled = [n for n in numbers if source[n - 1].strip() or n == at.line]
    indent = min(_indent(source[n - 1]) for n in filled)
    return [_line(n, source[n - 1].rstrip(), at, indent) for n in range(filled[0], filled[-1] + 1)]


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" \t"))


def _line(number: int, line: str, at: Location, indent: int) -> Line:
    start = end = indent
    if number == at.line:
        start = max(at.column - 1, indent)
        end = max(at.end_column - 1, start) if at.end_line == at.line else len(line)
    # In a generated line, the finding may lie far to the right.
    first = indent if start - indent < _WIDTH * 3 // 4 else start - _WIDTH // 4
    last = first + _WIDTH
    before = "…" * (first > indent) + line[first:start]
    after = line[end:last] + "…" * (len(line) > last)
    parts = (part.replace("\t", "    ") for part in (before, line[start : min(end, last)], after))
    before, marked, after = parts
    return Line(number, before, marked, after, number == at.line)
