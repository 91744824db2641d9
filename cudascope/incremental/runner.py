"""Maps a query over items in batches, each reused from the last scan or run by some process."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from cudascope.incremental.memo import QueryMemo
from cudascope.incremental.snapshot import CachedResult, IncrementalState, digest, note_reads
from cudascope.incremental.trace import Reads
from cudascope.model.serialization import pack, unpack

#: On average. More would make a rescan redo more, and fewer would make neighbours repeat each
#: other's work.
FILES_PER_BATCH = 16
#: A file's costly batches take about as long as this many ordinary ones.
_COSTLY_BATCHES = 4

Results = list[CachedResult | None]
#: Calls a function on any of the numbers below a count, perhaps in other processes, and returns
#: the results that it got. The last argument is the size of the work, in ordinary batches.
Pool = Callable[[Callable[[int], Results], int, int], Mapping[int, Results]]


@dataclass(frozen=True, eq=False)
class Task:
    """A function of a context and an item, with the types that decode its items and results.

    The items of one that `is_costly` are batched file by file, so that processes finish together.
    One process gets all such batches of a file, since they tend to ask the same queries.
    """

    name: str
    function: Callable[[Any, Any], Any]
    item_type: Any
    result_type: Any
    is_costly: bool = False


@dataclass(eq=False)
class _Batch:
    task: Task
    #: The encoded items, and their digest.
    items: bytes
    key: bytes
    may_fork: bool
    #: The file, or the first of the files, that the items are about.
    file: int
    result: CachedResult | None = None
    error: Exception | None = None

    @property
    def is_pending(self) -> bool:
        return not (self.result or self.error)


class Runner:
    def __init__(self, memo: QueryMemo, state: IncrementalState, pool: Pool) -> None:
        self.memo = memo
        self.state = state
        self._codec = memo.codec
        self._pool = pool
        self._batches: dict[tuple[str, bytes], _Batch] = {}
        self._groups = _grouped(self._codec.files())
        self._is_in_batch = False

    def submit(
        self, task: Task, items: Sequence[Any], *, may_fork: bool = True
    ) -> Callable[[], list[Any]]:
        """Queues a task's items, and returns the function that gives their results in order.

        All that is queued when results are first asked for is shared among the processes at once.
        """
        groups: dict[int, list[int]] = defaultdict(list)
        for position, item in enumerate(items):
            file = self._codec.file_of(item)
            groups[file if task.is_costly else self._groups.get(file, 0)].append(position)
        batches = {
            self._batch(task, [items[each] for each in positions], may_fork, file): positions
            for file, positions in groups.items()
        }
        return partial(self._collect, batches)

    def _batch(self, task: Task, items: list[Any], may_fork: bool, file: int) -> _Batch:
        encoded = pack(items, self._codec.encode)
        name, key = task.name, digest(encoded)
        if (name, key) not in self._batches:
            last = self.state.before.results.get(name, {}).get(key)
            reused = last if last and self._is_valid(last) else None
            self._batches[name, key] = _Batch(task, encoded, key, may_fork, file, reused)
        return self._batches[name, key]

    def _is_valid(self, result: CachedResult) -> bool:
        # If a table fails, the batch runs and meets the same failure, where it is reported.
        with suppress(Exception):
            is_edited = self.state.edits.invalidate(result)
            return not is_edited and self._answers(result.keys) == result.answers
        return False

    def _answers(self, keys: Mapping[str, list[str]]) -> bytes:
        return digest([self.memo.table(name).answers(labels) for name, labels in keys.items()])

    def _collect(self, batches: Mapping[_Batch, list[int]]) -> list[Any]:
        if any(batch.is_pending for batch in batches):
            # Inside a query, another task's batch might ask for that very query.
            queued = batches if self.memo.depth else self._batches.values()
            self._run_all([batch for batch in queued if batch.is_pending])
        results: list[Any] = [None] * sum(map(len, batches.values()))
        for batch, positions in batches.items():
            if batch.error:
                raise batch.error
            cached, found = self._decoded(batch, len(positions))
            for position, result in zip(positions, found, strict=True):
                results[position] = result
            self.memo.trace.reads.inner.add(cached)
            self.state.after.results.setdefault(batch.task.name, {})[batch.key] = cached
        return results

    def _run_all(self, batches: list[_Batch]) -> None:
        if not self._is_in_batch:
            together: dict[object, list[_Batch]] = defaultdict(list)
            for batch in (each for each in batches if each.may_fork):
                together[batch.file if batch.task.is_costly else batch].append(batch)
            shares = list(together.values())
            size = sum(_COSTLY_BATCHES if share[0].task.is_costly else 1 for share in shares)
            done = self._pool(lambda n: list(map(self._try, shares[n])), len(shares), size)
            for number, results in done.items():
                for batch, result in zip(shares[number], results, strict=True):
                    batch.result = result
        for batch in batches:
            self._try(batch)

    def _try(self, batch: _Batch) -> CachedResult | None:
        if batch.is_pending:
            try:
                batch.result = self.run(batch.task, batch.items)
            except Exception as error:
                # It is raised to whoever asks for this batch's results, not to the present caller.
                batch.error = error
        return batch.result

    def run(self, task: Task, items: bytes) -> CachedResult:
        """Runs one batch in this process. Its items share a context, and so its memos."""
        was_in_batch, self._is_in_batch = self._is_in_batch, True
        try:
            with self.memo.isolated() as (context, reads):
                found = [task.function(context, i) for i in self._decode(items, task.item_type)]
                return self._with_reads(pack(found, self._codec.encode), reads)
        finally:
            self._is_in_batch = was_in_batch

    def _with_reads(self, encoded: bytes, own: Reads) -> CachedResult:
        total = Reads()
        for reads in own.with_inner():
            note_reads(total.files, reads.files)
            total.words.update(reads.words)
            total.stems.update(reads.stems)
            total.damaged.update(reads.damaged)
            total.cut_short.update(reads.cut_short)
            for name, keys in reads.keys.items():
                total.keys[name].update(keys)
        labels = {name: self._labels(total.keys[name]) for name in sorted(total.keys)}
        return CachedResult(
            encoded,
            total.files,
            sorted(total.words),
            sorted(total.stems),
            sorted(total.damaged),
            sorted(total.cut_short),
            labels,
            self._answers(labels),
        )

    def _labels(self, keys: set[Hashable]) -> list[str]:
        return sorted(set(map(self._codec.label, keys)))

    def _decoded(self, batch: _Batch, count: int) -> tuple[CachedResult, list[Any]]:
        """A reused result that doesn't decode to what it should is a miss."""
        kind = batch.task.result_type
        with suppress(ValueError, LookupError):
            if batch.result and len(found := self._decode(batch.result.encoded, kind)) == count:
                return batch.result, found
        batch.result = self.run(batch.task, batch.items)
        return batch.result, self._decode(batch.result.encoded, kind)

    def _decode(self, encoded: bytes, kind: Any) -> list[Any]:
        found: list[Any] = unpack(encoded, list[kind], self._codec.decode)
        return found


def _grouped(files: Iterable[int]) -> dict[int, int]:
    """For each file, the first of its group of neighbours.

    The ids, which are hashes, decide where groups start. So a new file moves no other group.
    """
    groups: dict[int, int] = {}
    first = size = 0
    for id in files:
        if not size or id % FILES_PER_BATCH == 0 or size == 2 * FILES_PER_BATCH:
            first, size = id, 0
        groups[id], size = first, size + 1
    return groups
