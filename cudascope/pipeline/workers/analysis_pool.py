"""Lends the jobs of the analysis to other processes. One that fails costs only time."""

import sys
import threading
from collections import defaultdict, deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Self

import msgspec

from cudascope.analysis.context import Context
from cudascope.analysis.jobs import Job, Jobs
from cudascope.model.serialization import unpack
from cudascope.model.settings import Settings
from cudascope.pipeline.linking import for_analysis
from cudascope.pipeline.workers.analysis_worker import Opening, Reply, Request, serve, serve_copy
from cudascope.pipeline.workers.process import (
    Fork,
    Process,
    can_fork,
    can_start,
    cores,
    handlers_held,
    receive,
    send,
    survive_broken_pipes,
)
from cudascope.program.sources import Sources

#: A smaller program is judged before a fresh interpreter has linked it.
_DEFINITIONS_PER_HELPER = 25_000
#: A copy is ready at once, but slows the main process for as long as they share memory.
_DEFINITIONS_PER_COPY = 3_000
_JOBS_PER_COPY = 16
#: With more, what can't be lent takes most of the time.
_MAX_HELPERS = 4
_FILES_PER_MESSAGE = 64
#: A helper has its next job at hand while the reply to the last is on its way.
_JOBS_IN_FLIGHT = 2
#: The thread that serves a helper waits this long for the interpreter, several times a job.
_SWITCH_SECONDS = 0.0005


class Helpers:
    """They are copies of the main process where that is safe, and else fresh interpreters."""

    def __init__(self, sources: Sources, settings: Settings) -> None:
        self.jobs = Jobs()
        self._sources = sources
        self._settings = settings
        self._size = sum(len(source.unit.definitions) for source in sources.files)
        self._most = min((settings.jobs or cores()) - 1, _MAX_HELPERS)
        self._are_copies = can_fork()
        self._running: list[tuple[Process, threading.Thread]] = []
        self._switch = sys.getswitchinterval()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for process, _thread in self._running:
            process.kill()
        self._stop()

    def expect_all(self) -> None:
        """Call it as soon as it is clear that no work can be recalled."""
        if not (self._are_copies or self._running) and can_start():
            self._start(self._size // _DEFINITIONS_PER_HELPER, partial(Process, serve.__module__))

    def renew(self, context: Context) -> None:
        """Copies the main process afresh, so that no helper repeats what that has worked out."""
        if self._are_copies:
            self._stop()
            count = self._size // _DEFINITIONS_PER_COPY
            if context.recall.is_resumed:
                count = min(count, self.jobs.count_waiting() // _JOBS_PER_COPY)
            self._start(count, partial(Fork, partial(serve_copy, context)))

    def _start(self, count: int, make: Callable[[], Process]) -> None:
        knows = (self.jobs.reach is not None, len(self.jobs.shared))
        # A cap on memory or processes may allow fewer than were asked for.
        with suppress(OSError, RuntimeError), handlers_held():
            for _ in range(min(count, self._most)):
                process = make()
                serving = threading.Thread(
                    target=self._supervise, args=(process, *knows), daemon=True
                )
                self._running.append((process, serving))
        with suppress(RuntimeError):
            for _, serving in self._running:
                sys.setswitchinterval(_SWITCH_SECONDS)
                serving.start()

    def _stop(self) -> None:
        """A helper that is alive finishes the jobs that it has."""
        with self.jobs.withheld():
            for process, serving in self._running:
                if serving.ident:
                    serving.join()
                process.end()
        self._running.clear()
        sys.setswitchinterval(self._switch)

    def _supervise(self, process: Process, knows_reach: bool, told: int) -> None:
        lent: deque[Job] = deque()
        try:
            # Whatever went wrong, the main process can do without the helper.
            with suppress(Exception), process.requests:
                survive_broken_pipes()
                if not self._are_copies:
                    self._open(process)
                self._lend(process, lent, knows_reach, told)
        finally:
            for job in lent:
                self.jobs.hand_back(job, None)

    def _open(self, process: Process) -> None:
        if not process.is_ready():
            raise EOFError
        files, *rest = msgspec.structs.astuple(self._sources)
        send(process.requests, Opening(for_analysis(self._settings), *rest))
        for first in range(0, len(files), _FILES_PER_MESSAGE):
            send(process.requests, files[first : first + _FILES_PER_MESSAGE])
        send(process.requests, [])
        # Jobs lent before it has linked the program would only wait.
        receive(process.replies)

    def _lend(self, process: Process, lent: deque[Job], knows_reach: bool, told: int) -> None:
        while True:
            while len(lent) < _JOBS_IN_FLIGHT and (job := self.jobs.next_lent(may_wait=not lent)):
                lent.append(job)
                request = Request(job.step, job.items, self.jobs.shared[told:])
                told += len(request.shared)
                if not knows_reach and self.jobs.reach is not None:
                    request.reach, knows_reach = _by_mask(self.jobs.reach), True
                send(process.requests, request)
            if not lent:
                return
            reply = unpack(receive(process.replies), Reply)
            lent[0].lowered = reply.lowered
            self.jobs.hand_back(lent.popleft(), reply.done)


def _by_mask(masks: dict[int, int]) -> list[tuple[str, list[int]]]:
    groups = defaultdict(list)
    for id, mask in masks.items():
        groups[mask].append(id)
    return [(hex(mask), ids) for mask, ids in groups.items()]
