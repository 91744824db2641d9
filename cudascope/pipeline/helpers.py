"""Lends the jobs of the analysis to other processes. One that fails costs only time."""

import sys
import threading
from collections import defaultdict, deque
from contextlib import suppress
from types import TracebackType
from typing import Self

import msgspec

from cudascope.analysis.jobs import Job, Jobs
from cudascope.model.packing import unpack
from cudascope.model.settings import Settings
from cudascope.pipeline.helper import Opening, Reply, Request, serve
from cudascope.pipeline.linking import for_analysis
from cudascope.pipeline.process import Process, can_start, cores, receive, send
from cudascope.program.sources import Sources

#: A smaller program is judged before a helper has linked it.
_DEFINITIONS_PER_HELPER = 25_000
#: Each holds the whole program, and what can't be lent soon takes the most time.
_MAX_HELPERS = 4
_FILES_PER_MESSAGE = 64
#: A helper has its next job at hand while the reply to the last is on its way.
_JOBS_IN_FLIGHT = 2
#: The thread that serves a helper waits this long for the interpreter, several times a job.
_SWITCH_SECONDS = 0.0005


class Helpers:
    def __init__(self, sources: Sources, settings: Settings) -> None:
        self.jobs = Jobs()
        self._sources = sources
        self._settings = settings
        self._running: list[tuple[Process, threading.Thread]] = []
        self._switch = sys.getswitchinterval()

    def __enter__(self) -> Self:
        return self

    def start(self) -> None:
        if self._running or not can_start():
            return
        size = sum(len(source.unit.definitions) for source in self._sources.files)
        count = min((self._settings.jobs or cores()) - 1, size // _DEFINITIONS_PER_HELPER)
        # A cap on memory or processes may allow fewer than were asked for.
        with suppress(OSError, RuntimeError):
            for _ in range(min(count, _MAX_HELPERS)):
                process = Process(serve.__module__)
                thread = threading.Thread(target=self._supervise, args=(process,), daemon=True)
                self._running.append((process, thread))
                sys.setswitchinterval(_SWITCH_SECONDS)
                thread.start()

    def __exit__(self, *_: type[BaseException] | BaseException | TracebackType | None) -> None:
        self.jobs.close()
        for process, _thread in self._running:
            process.kill()
        for process, thread in self._running:
            if thread.ident:
                thread.join()
            process.end()
        sys.setswitchinterval(self._switch)

    def _supervise(self, process: Process) -> None:
        lent: deque[Job] = deque()
        try:
            # Whatever went wrong, the main process can do without the helper.
            with suppress(Exception):
                if process.is_ready():
                    self._open(process)
                    self._lend(process, lent)
        finally:
            process.kill()
            for job in lent:
                self.jobs.hand_back(job, None)

    def _open(self, process: Process) -> None:
        files, *rest = msgspec.structs.astuple(self._sources)
        send(process.requests, Opening(for_analysis(self._settings), *rest))
        for first in range(0, len(files), _FILES_PER_MESSAGE):
            send(process.requests, files[first : first + _FILES_PER_MESSAGE])
        send(process.requests, [])
        # Jobs lent before it has linked the program would only wait.
        receive(process.replies)

    def _lend(self, process: Process, lent: deque[Job]) -> None:
        knows_reach, told = False, 0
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
