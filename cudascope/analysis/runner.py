"""Gets a step's results: from the last scan, from a worker, or by running it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from importlib import import_module
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec

from cudascope.analysis.jobs import Job, Jobs
from cudascope.analysis.steps import Item, Result, Step
from cudascope.program.files import File, Symbol
from cudascope.program.recall import Done, Recall, digest

if TYPE_CHECKING:
    from cudascope.analysis.context import Context

#: More would make a rescan redo more, and fewer would make neighbours repeat each other's work.
FILES_PER_JOB = 32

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
        self._batches: dict[type, _Batch] = {}
        self._encoder = msgspec.msgpack.Encoder(enc_hook=_id_of)

    def step(self, kind: type[SomeStep]) -> SomeStep:
        if kind not in self._steps:
            self._program.trace.refuse_in_step()
            self._program.trace.restart()
            self._steps[kind] = kind(self._context)
        return self._steps[kind]  # type: ignore[no-any-return]

    def start(self, kind: type[Step[Item, Result]], items: Sequence[Item] | None = None) -> None:
        """Lets the workers begin. A step is started once, so only the first `items` count."""
        if kind in self._batches:
            return
        step = self.step(kind)
        batch = _Batch(step.items() if items is None else items)
        groups: dict[int, list[int]] = defaultdict(list)
        for position, item in enumerate(batch.items):
            groups[step.file_of(item).id // FILES_PER_JOB].append(position)
        name = f"{kind.__module__}:{kind.__name__}"
        for group, positions in groups.items():
            encoded = self._encoder.encode([batch.items[each] for each in positions])
            job = Job(f"{name} {group}", name, encoded, kind.is_local)
            job.done = self._recall.recalled(job.key, digest(encoded))
            batch.jobs[job] = positions
            if job.done is None:
                self._jobs.add(job)
        self._batches[kind] = batch

    def results(
        self, kind: type[Step[Item, Result]], items: Sequence[Item] | None = None
    ) -> list[tuple[Item, Result]]:
        self._program.trace.refuse_in_step()
        self.start(kind, items)
        batch = self._batches[kind]
        if batch.results is None:
            try:
                batch.results = self._collect(batch, kind.result_type)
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
            result = self._encoder.encode(list(map(step.run, self._decode(items, step.item_type))))
            files, own = ([each.id for each in found] for found in (trace.files, trace.damaged))
            return Done(digest(items), result, sorted(files), sorted(trace.words), sorted(own))
        finally:
            trace.is_in_step, trace.damaged = False, damaged

    def _collect(self, batch: _Batch, result_type: Any) -> list[Any]:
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
            done, found = self._outcome(job, result_type, len(positions))
            for position, result in zip(positions, found, strict=True):
                results[position] = result
            program.trace.damaged.update(map(program.symbol, done.damaged))
            program.lowered.update((program.symbol(i), code) for i, code in job.lowered.items())
            self._recall.after.work[job.key] = done
        return results

    def _outcome(self, job: Job, result_type: Any, count: int) -> tuple[Done, list[Any]]:
        """A recalled result that isn't what it should be is a miss."""
        with suppress(msgspec.DecodeError, LookupError):
            if job.done and len(found := self._decode(job.done.result, result_type)) == count:
                return job.done, found
        done = self.run(job.step, job.items)
        return done, self._decode(done.result, result_type)

    def _decode(self, encoded: bytes, kind: Any) -> list[Any]:
        return msgspec.msgpack.decode(encoded, type=list[kind], dec_hook=self._with_id)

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
