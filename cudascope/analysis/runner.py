"""Gets a step's results: from the last scan, from a helper, or by running it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from importlib import import_module
from typing import TYPE_CHECKING, Any, TypeVar

from cudascope.analysis.jobs import Job, Jobs
from cudascope.analysis.steps import Item, Result, Step
from cudascope.model.serialization import pack, unpack
from cudascope.program.files import File, Symbol
from cudascope.program.recall import Done, Recall, digest

if TYPE_CHECKING:
    from cudascope.analysis.context import Context

#: More would make a rescan redo more, and fewer would make neighbours repeat each other's work.
FILES_PER_JOB = 16

SomeStep = TypeVar("SomeStep", bound=Step[Any, Any])


@dataclass
class _Batch:
    items: Sequence[Any]
    #: Each job, with the positions of its items.
    jobs: dict[Job, list[int]] = field(default_factory=dict)
    results: list[Any] | None = None


class Runner:
    def __init__(self, context: Context, recall: Recall, jobs: Jobs) -> None:
        self._context = context
        self._program = context.program
        self._recall = recall
        self._jobs = jobs
        self._steps: dict[type, Any] = {}
        self._batches: dict[tuple[type, str], _Batch] = {}

    def step(self, kind: type[SomeStep]) -> SomeStep:
        if kind not in self._steps:
            self._program.trace.refuse_in_step()
            self._program.trace.restart()
            self._steps[kind] = kind(self._context)
        return self._steps[kind]  # type: ignore[no-any-return]

    def adopt(self, step: Step[Any, Any]) -> None:
        """Takes a step that was made from more than the context. It has to be local."""
        self._steps[type(step)] = step

    def start(
        self, kind: type[Step[Item, Result]], items: Sequence[Item] | None = None, label: str = ""
    ) -> None:
        """Lets the helpers begin. A step starts once for each label, with its first `items`."""
        if (kind, label) in self._batches:
            return
        step = self.step(kind)
        batch = _Batch(step.items() if items is None else items)
        groups: dict[int, list[int]] = defaultdict(list)
        for position, item in enumerate(batch.items):
            groups[step.file_of(item) // FILES_PER_JOB].append(position)
        name = f"{kind.__module__}:{kind.__name__}"
        for group, positions in groups.items():
            encoded = pack([batch.items[each] for each in positions], _id_of)
            job = Job(f"{name} {label} {group}", name, encoded, kind.is_local)
            job.done = self._recall.recalled(job.key, digest(encoded))
            batch.jobs[job] = positions
            if job.done is None:
                self._jobs.add(job)
        self._batches[kind, label] = batch

    def is_done(self, kind: type[Step[Any, Any]]) -> bool:
        """Whether the results of a started step can be had without work or waiting."""
        return all(job.done for job in self._batches[kind, ""].jobs)

    def results(
        self, kind: type[Step[Item, Result]], items: Sequence[Item] | None = None, label: str = ""
    ) -> list[tuple[Item, Result]]:
        self._program.trace.refuse_in_step()
        self.start(kind, items, label)
        batch = self._batches[kind, label]
        if batch.results is None:
            try:
                batch.results = self._collect(batch, kind)
            finally:
                # What follows mustn't gain from the memos of a job that ran here by chance.
                self._program.trace.restart()
        return list(zip(batch.items, batch.results, strict=True))

    def run(self, name: str, items: bytes) -> Done:
        module, _, attribute = name.partition(":")
        step = self.step(getattr(import_module(module), attribute))
        trace = self._program.trace
        damaged, trace.damaged = trace.damaged, set()
        trace.restart()
        trace.is_in_step = True
        try:
            result = pack(list(map(step.run, self._decode(items, step.item_type))), _id_of)
            files, own = ([each.id for each in found] for found in (trace.files, trace.damaged))
            words, stems = sorted(trace.words), sorted(trace.stems)
            return Done(digest(items), result, sorted(files), words, stems, sorted(own))
        finally:
            trace.is_in_step, trace.damaged = False, damaged

    def _collect(self, batch: _Batch, kind: type[Step[Any, Any]]) -> list[Any]:
        while job := self._jobs.next_own(list(batch.jobs)):
            try:
                job.done = self.run(job.step, job.items)
            except Exception as error:
                # It may be another step's, which must be the one to fail.
                job.error = error
        program = self._program
        results: list[Any] = [None] * len(batch.items)
        for job, positions in batch.jobs.items():
            if job.error:
                raise job.error
            done, found = self._outcome(job, kind.result_type, len(positions))
            for position, result in zip(positions, found, strict=True):
                results[position] = result
            program.trace.damaged.update(map(program.symbol, done.damaged))
            program.lowered.add(job.lowered)
            self._recall.after.work[job.key] = done
            if kind.is_shared:
                self._jobs.shared.append((job.key, done))
        return results

    def _outcome(self, job: Job, result_type: Any, count: int) -> tuple[Done, list[Any]]:
        """A recalled result that isn't what it should be is a miss."""
        with suppress(ValueError, LookupError):
            if job.done and len(found := self._decode(job.done.result, result_type)) == count:
                return job.done, found
        done = self.run(job.step, job.items)
        return done, self._decode(done.result, result_type)

    def _decode(self, encoded: bytes, kind: Any) -> list[Any]:
        found: list[Any] = unpack(encoded, list[kind], self._with_id)
        return found

    def _with_id(self, kind: type, id: int) -> Symbol | File:
        if kind is File:
            self._program.files[id].note_read()
            return self._program.files[id]
        symbol = self._program.symbol(id)
        symbol.file.note_read()
        return symbol


def _id_of(thing: Symbol | File) -> int:
    """An edit to its file may give a symbol's id to another."""
    (thing if isinstance(thing, File) else thing.file).note_read()
    return thing.id
