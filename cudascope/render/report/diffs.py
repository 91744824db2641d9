"""A root cause's fix, as the lines that it changes."""

from collections.abc import Iterator, Sequence
from itertools import islice
from os.path import commonprefix
from typing import NamedTuple

from cudascope.model.assessment import Assessment
from cudascope.model.fix import Fix, PlacedEdit, is_compat_header
from cudascope.render import words

_MOST_PLACES = 4
_WIDEST = 160
#: What a long line keeps before its first edit.
_LEAD_IN = 40


class Hunk(NamedTuple):
    place: str
    removed: list[str]
    added: list[str]


class Diff(NamedTuple):
    """`omitted` counts the places that change too. The compatibility header is left out."""

    fix: Fix
    hunks: list[Hunk]
    omitted: int

    @property
    def caption(self) -> str:
        command = fix_command(self.fix.target) + " --unsafe" * bool(self.fix.review)
        rest = f", and edits {words.count(self.omitted, 'more place')}" * bool(self.omitted)
        return f"`{command}` makes this change{rest}. {self.fix.review}".strip()

    @property
    def text(self) -> str:
        return "\n".join(
            line
            for place, removed, added in self.hunks
            for line in (f"@@ {place}", *(f"-{x}" for x in removed), *(f"+{x}" for x in added))
        )


def fix_command(target: str) -> str:
    return f"cudascope fix --target {target}"


def diff_of(assessment: Assessment, fix: Fix) -> Diff:
    edits = (e for e in assessment.fixes.placed(fix) if not is_compat_header(e.location.file))
    groups: list[list[PlacedEdit]] = []
    for edit in edits:
        last = groups[-1][-1].location if groups else None
        if last and (last.file, last.end_line) == (edit.location.file, edit.location.line):
            groups[-1].append(edit)
        else:
            groups.append([edit])
    hunks = list(islice(_hunks(assessment, groups), _MOST_PLACES))
    return Diff(fix, hunks, len(groups) - len(hunks))


def _hunks(assessment: Assessment, groups: Sequence[Sequence[PlacedEdit]]) -> Iterator[Hunk]:
    for edits in groups:
        first = edits[0].location
        lines = assessment.evidence.lines(first.file)
        old = list(lines[first.line - 1 : edits[-1].location.end_line])
        new = list(old)
        for edit in reversed(edits) if old else ():
            at = edit.location
            top, bottom = at.line - first.line, at.end_line - first.line
            parts = edit.text.split("\n")
            parts[0] = new[top][: at.column - 1] + parts[0]
            parts[-1] += new[bottom][at.end_column - 1 :]
            new[top : bottom + 1] = parts
        if old and new[-1] == old[-1]:
            del old[-1], new[-1]
        indent = min((len(x) - len(x.lstrip()) for x in (*old, *new) if x.strip()), default=0)
        old, new = ([line[indent:] for line in side] for side in (old, new))
        yield Hunk(str(first), [_clipped(x, new) for x in old], [_clipped(x, old) for x in new])


def _clipped(line: str, other_side: Sequence[str]) -> str:
    """A long line keeps the part where it begins to differ, and shows where it is cut."""
    if len(line) <= _WIDEST:
        return line
    shared = (commonprefix([line, other]) for other in other_side)  # noqa: RUF071 (not paths)
    same = max(map(len, shared), default=0)
    start = max(same - _LEAD_IN, 0)
    end = start + _WIDEST
    return "…" * (start > 0) + line[start:end] + "…" * (end < len(line))
