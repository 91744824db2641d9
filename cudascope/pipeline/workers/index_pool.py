"""Spreads files over worker processes, so that one that dies or hangs costs only its file."""

import threading
import time
from collections import deque
from collections.abc import Generator, Iterator, Mapping
from contextlib import suppress
from queue import Empty, SimpleQueue

import msgspec

from cudascope.model import limits
from cudascope.pipeline.workers.index_worker import Job, Outcome, index_file
from cudascope.pipeline.workers.process import (
    Process,
    can_start,
    cores,
    receive,
    send,
    survive_broken_pipes,
)

#: Less source than this is read sooner than a worker starts.
_BYTES_PER_WORKER = 200_000
_BATCH_BYTES = 100_000


def index_files(jobs: Mapping[str, Job], workers: int | None) -> Generator[tuple[str, Outcome]]:
    """Each job's key and outcome, in any order. Closing the iterator ends the workers."""
    size = sum(len(data) for data, _ in jobs.values())
    count = min(workers or cores(), len(jobs), size // _BYTES_PER_WORKER)
    # The largest go first, so that the workers finish together.
    pending = deque(sorted(jobs.items(), key=lambda item: -len(item[1][0])))
    if count > 1 and can_start():
        yield from _Pool(pending).run(count)
    # Whatever is left found no worker that could start.
    for key, job in pending:
        yield key, index_file(*job)


class _Pool:
    """Each worker is served by one thread."""

    def __init__(self, pending: deque[tuple[str, Job]]) -> None:
        self._pending = pending
        #: None marks the end of a thread.
        self._results: SimpleQueue[tuple[str, Outcome] | BaseException | None] = SimpleQueue()
        self._lock = threading.Lock()
        self._workers: list[Process] = []
        self._is_closed = False

    def run(self, count: int) -> Iterator[tuple[str, Outcome]]:
        threads: list[threading.Thread] = []
        try:
            # A cap on memory or processes may allow fewer threads than were asked for.
            with suppress(RuntimeError):
                for _ in range(count):
                    thread = threading.Thread(target=self._supervise, daemon=True)
                    thread.start()
                    threads.append(thread)
            for _ in threads:
                while result := self._next_result():
                    yield result
        finally:
            with self._lock:
                self._is_closed = True
                for worker in self._workers:
                    worker.kill()
            for thread in threads:
                thread.join()

    def _next_result(self) -> tuple[str, Outcome] | None:
        while True:
            # On Windows, Ctrl-C doesn't interrupt a wait.
            with suppress(Empty):
                result = self._results.get(timeout=0.2)
                if isinstance(result, BaseException):
                    raise result
                return result

    def _supervise(self) -> None:
        try:
            survive_broken_pipes()
            while self._pending and (worker := self._start()):
                try:
                    if not worker.is_ready():
                        return
                    while (batch := self._take()) and self._exchange(worker, batch):
                        pass
                finally:
                    worker.end()
        except BaseException as error:
            self._results.put(error)
        finally:
            self._results.put(None)

    def _start(self) -> Process | None:
        with self._lock, suppress(OSError):
            if not self._is_closed:
                self._workers.append(Process(index_file.__module__, str(limits.FILE_SECONDS)))
                return self._workers[-1]
        return None

    def _take(self) -> deque[tuple[str, Job]]:
        batch: deque[tuple[str, Job]] = deque()
        size = 0
        with self._lock:
            while self._pending and size < _BATCH_BYTES:
                batch.append(self._pending.popleft())
                size += len(batch[-1][1][0])
        return batch

    def _exchange(self, worker: Process, batch: deque[tuple[str, Job]]) -> bool:
        """Sends a worker some files. Returns False if it died, which loses only one file."""
        started = time.monotonic()
        try:
            send(worker.requests, [job for _, job in batch])
            while batch:
                outcome = msgspec.msgpack.decode(receive(worker.replies))
                self._results.put((batch.popleft()[0], outcome))
                started = time.monotonic()
        except (OSError, EOFError):
            reason = "the process that was reading it died"
            if time.monotonic() - started > 0.9 * limits.FILE_SECONDS:
                reason = f"reading it took over {limits.FILE_SECONDS} seconds"
            self._results.put((batch.popleft()[0], reason))
            with self._lock:
                self._pending.extend(batch)
            return False
        return True
