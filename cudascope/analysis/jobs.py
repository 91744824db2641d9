"""The jobs that wait for the main process or a helper, whichever gets to them first."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from cudascope.program.ir_cache import Codes
from cudascope.program.recall import Done


@dataclass(eq=False)
class Job:
    """`step` is a class's module and name, and `items` is encoded."""

    key: str
    step: str
    items: bytes
    is_local: bool = False
    done: Done | None = None
    error: Exception | None = None
    #: The IR that a helper parsed for it.
    lowered: Codes = field(default_factory=dict)


class Jobs:
    def __init__(self) -> None:
        self._change = threading.Condition()
        self._waiting: dict[Job, None] = {}
        self._is_withheld = False
        #: What a helper is told with its next job: the masks of `Reach`, and the results that
        #: other steps are made from.
        self.reach: dict[int, int] | None = None
        self.shared: list[tuple[str, Done]] = []

    def add(self, job: Job) -> None:
        with self._change:
            self._waiting[job] = None
            self._change.notify_all()

    def next_own(self, needed: Sequence[Job]) -> Job | None:
        """A needed job, or another while helpers have the last of those. None once all are over."""
        with self._change:
            while left := [job for job in needed if not (job.done or job.error)]:
                waiting = (job for job in (*left, *self._waiting) if job in self._waiting)
                if job := next(waiting, None):
                    del self._waiting[job]
                    return job
                # On Windows, Ctrl-C doesn't interrupt a wait.
                self._change.wait(0.2)
        return None

    def next_lent(self, *, may_wait: bool) -> Job | None:
        """A job for a helper. None once jobs are withheld."""
        with self._change:
            while not self._is_withheld:
                if job := next((job for job in self._waiting if not job.is_local), None):
                    del self._waiting[job]
                    return job
                if not may_wait:
                    break
                self._change.wait()
        return None

    def hand_back(self, job: Job, done: Done | None) -> None:
        """Without a result, it is left to the main process, which can tell what went wrong."""
        with self._change:
            job.done, job.is_local = done, True
            if done is None:
                self._waiting[job] = None
            self._change.notify_all()

    def count_waiting(self) -> int:
        return len(self._waiting)

    @contextmanager
    def withheld(self) -> Iterator[None]:
        """Meanwhile no job is lent, which tells the helpers to stop."""
        with self._change:
            self._is_withheld = True
            self._change.notify_all()
        try:
            yield
        finally:
            self._is_withheld = False
