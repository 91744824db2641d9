"""Shares batches of the analysis with forks of this process. A fork that fails costs only time."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import IO

from cudascope.incremental.runner import Results
from cudascope.model.serialization import unpack
from cudascope.pipeline.workers.process import Fork, can_fork, cores, handlers_held, receive, send
from cudascope.program.ir_cache import Codes
from cudascope.program.program import Program

#: A fork is ready at once, but slows its parent for as long as they share memory.
_DEFINITIONS_PER_FORK = 3_000
_BATCHES_PER_FORK = 16
#: Following a kernel's instances takes as long as this many other definitions do.
_KERNEL_WEIGHT = 60
#: With more, the work that can't be shared takes most of the time.
_MAX_FORKS = 4
#: The processes draw tickets from a pipe. This many fit the smallest pipe, so no write blocks.
_MAX_TICKETS = 2048
_TICKET_BYTES = 2

Work = Callable[[int], Results]
#: A fork's results by number, and the IR that it had to parse.
_Reply = tuple[list[tuple[int, Results]], Codes]


class AnalysisPool:
    """Forks anew for each call, so that every process knows all that was worked out before it."""

    def __init__(self, program: Program) -> None:
        self._lowered = program.lowered
        size = sum(len(file.numbered) for file in program.files)
        size += _KERNEL_WEIGHT * len(program.kernels)
        jobs = program.settings.jobs or cores()
        self._most = min(jobs - 1, size // _DEFINITIONS_PER_FORK, _MAX_FORKS)

    def __call__(self, work: Work, count: int, size: int) -> dict[int, Results]:
        """The results of `work` on the numbers below `count`. The caller does any that lack one."""
        wanted = min(self._most, size // _BATCHES_PER_FORK)
        if wanted < 1 or not can_fork():
            return {}
        results: dict[int, Results] = {}
        forks: list[Fork] = []
        try:
            # A cap on memory, files or processes may allow fewer forks than are wanted.
            with suppress(OSError), _tickets(count) as tickets:
                with suppress(OSError, RuntimeError), handlers_held():
                    parent = os.getpid()
                    for _ in range(wanted):
                        forks.append(Fork(lambda r: self._serve(work, tickets, count, parent, r)))
                results.update((n, work(n)) for n in _drawn(tickets, count))
            for fork in forks:
                with suppress(EOFError, OSError, ValueError):
                    found, lowered = unpack(receive(fork.replies), _Reply)
                    results.update(found)
                    self._lowered.add(lowered)
        finally:
            for fork in forks:
                fork.end()
        return results

    def _serve(
        self, work: Work, tickets: IO[bytes], count: int, parent: int, replies: IO[bytes]
    ) -> None:
        self._lowered.take_new()
        found = []
        for number in _drawn(tickets, count):
            if os.getppid() != parent:
                return
            found.append((number, work(number)))
        send(replies, (found, self._lowered.take_new()))


def _tickets(count: int) -> IO[bytes]:
    reading, writing = os.pipe()
    with os.fdopen(writing, "wb") as stream:
        stream.writelines(n.to_bytes(_TICKET_BYTES) for n in range(min(count, _MAX_TICKETS)))
    return os.fdopen(reading, "rb", buffering=0)


def _drawn(tickets: IO[bytes], count: int) -> Iterator[int]:
    """The numbers that fall to this process. Each ticket goes to whichever reads it first."""
    while ticket := tickets.read(_TICKET_BYTES):
        yield from range(int.from_bytes(ticket), count, _MAX_TICKETS)
