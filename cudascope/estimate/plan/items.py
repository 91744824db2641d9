"""Cuts each kind of work into items that one person can finish in about two weeks."""

from collections.abc import Iterator
from itertools import groupby
from math import ceil
from typing import NamedTuple

from msgspec import Struct

from cudascope.estimate.plan.ids import MAX_PARTS, Part, Place, spell
from cudascope.estimate.plan.tasks import Kind, Task

_MAX_WEEKS = 2.0
#: Neighbours are joined up to this, which leaves room for the crumbs beside them.
_FULL_WEEKS = 1.8
#: Less work than this isn't worth an item of its own.
_CRUMB_WEEKS = 0.2
#: Files with more kernels than this between them are too much to review as one change.
_MAX_KERNELS = 10


class _Run(NamedTuple):
    """The tasks from one place to another. `kernels` leaves out a macro's further uses."""

    first: Place
    last: Place
    tasks: list[Task]
    weeks: float
    kernels: int

    def joined(self, other: "_Run") -> "_Run":
        weeks, kernels = self.weeks + other.weeks, self.kernels + other.kernels
        return _Run(self.first, other.last, self.tasks + other.tasks, weeks, kernels)


class Item(Struct, eq=False):
    """Some tasks of one kind, or an equal `part` of them. `base` is its id without the part."""

    kind: Kind
    base: str
    tasks: list[Task]
    part: Part = Part()
    done: bool = False

    @property
    def id(self) -> str:
        return self.base + self.part.suffix

    @property
    def is_whole_kind(self) -> bool:
        return self.base == self.kind.id


def parts(kind: Kind, base: str, tasks: list[Task], count: int) -> list[Item]:
    return [Item(kind, base, tasks, Part(number, count)) for number in range(1, count + 1)]


def cut(kind: Kind, tasks: list[Task]) -> Iterator[Item]:
    """By folder, then by file, then by kernel or rule. The tasks are sorted by place."""
    for run in _without_crumbs(_split(_run((), tasks))):
        count = min(max(ceil(round(run.weeks / _MAX_WEEKS, 9)), 1), MAX_PARTS)
        yield from parts(kind, spell(kind.id, run.first, run.last), run.tasks, count)


def _run(where: Place, tasks: list[Task]) -> _Run:
    kernels = sum(k.definition in ("", k.id) for t in tasks for k in (*t.kernels, *t.tunes))
    return _Run(where, where, tasks, sum(task.size for task in tasks), kernels)


def _split(whole: _Run) -> Iterator[_Run]:
    """Neighbours share a run while they fit. One that is too large by itself is split in turn."""
    if len(whole.tasks) == 1 or _fits(whole, _MAX_WEEKS):
        yield whole
        return
    depth = len(whole.first) + 1
    runs: list[_Run] = []
    for where, tasks in groupby(whole.tasks, key=lambda task: task.place[:depth]):
        child = _run(where, list(tasks))
        if runs and _fits(both := runs[-1].joined(child), _FULL_WEEKS):
            runs[-1] = both
        else:
            runs.append(child)
    for run in runs:
        yield from _split(run) if run.first == run.last else [run]


def _fits(run: _Run, weeks: float) -> bool:
    is_one_file = run.tasks[0].place[:-1] == run.tasks[-1].place[:-1]
    is_reviewable = is_one_file or run.kernels <= _MAX_KERNELS
    return is_reviewable and round(run.weeks, 9) <= weeks


def _without_crumbs(runs: Iterator[_Run]) -> list[_Run]:
    kept = [next(runs)]
    for run in runs:
        is_crumb = any(
            r.weeks < _CRUMB_WEEKS and r.kernels < _MAX_KERNELS / 2 for r in (kept[-1], run)
        )
        if is_crumb and round(kept[-1].weeks + run.weeks, 9) <= _MAX_WEEKS:
            kept[-1] = kept[-1].joined(run)
        else:
            kept.append(run)
    return kept
