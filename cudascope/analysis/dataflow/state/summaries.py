"""Reuses what a call or a definition gave, for the configurations that agree, within a budget.

A run follows one configuration. It notes which others agree with every choice that it makes, and
holds for them too, so code without an `#if` is evaluated once.
"""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from cudascope.analysis.dataflow.domains.paths import Path
from cudascope.analysis.dataflow.domains.values import next_serial
from cudascope.analysis.dataflow.events import Event
from cudascope.analysis.dataflow.state.flow import Flow
from cudascope.model import ir, limits
from cudascope.program.files import Symbol

Result = TypeVar("Result")


class Summary(Struct):
    """What a computation gave and did. It holds for `configs`, and its events start from `path`."""

    result: Any
    events: list[Event]
    path: Path
    configs: int
    serial: int
    entered: set[Symbol]
    is_exhausted: bool


class Summaries(Flow):
    __slots__ = (
        "_defining",
        "_first_serial",
        "_pass",
        "_reported",
        "_summaries",
        "_used",
        "calls",
        "config",
        "configs",
        "entered",
        "events",
        "is_exhausted",
    )  # fmt: skip

    def __init__(self) -> None:
        self._summaries: dict[Hashable, list[Summary]] = {}
        self.begin(0, 0)

    def begin(self, config: int, same_pass: int) -> None:
        """Forgets the last run, but for its summaries. `config` is one bit of `same_pass`."""
        super().__init__()
        self.config = config
        self.configs = self._pass = same_pass
        self._first_serial = next_serial()
        self.events: list[Event] = []
        #: The definitions whose bodies the run has covered.
        self.entered: set[Symbol] = set()
        #: Whether some call wasn't followed, or some loop not settled, for want of budget.
        self.is_exhausted = False
        #: The functions, macros and lambdas being run, and None for each other definition.
        self.calls: list[Symbol | ir.Lambda | None] = []
        self._defining: set[Hashable] = set()
        #: The definitions that this run has already used, by their keys.
        self._used: dict[Hashable, Summary] = {}
        #: The keys of those that had events, each with the number of events up to its last.
        self._reported: list[tuple[int, Hashable]] = []

    def retract(self, first: int) -> None:
        """Drops the events from `first` on. A definition's come again when it is next used."""
        del self.events[first:]
        while self._reported and self._reported[-1][0] > first:
            self._used.pop(self._reported.pop()[1], None)

    def has_budget(self) -> bool:
        """Whether a call may be followed, or a loop run again."""
        if self.steps > limits.INTERPRETER_STEPS or len(self.calls) > limits.EXPANSION_DEPTH:
            self.is_exhausted = True
            return False
        return True

    def holds(self, configs: int) -> bool:
        """Whether this run's configuration is one of these. Those that differ need another run."""
        is_in = bool(configs & self.config)
        self.configs &= configs if is_in else ~configs
        return is_in

    def summarised(self, key: Hashable, compute: Callable[[], Any]) -> tuple[Summary, bool]:
        """Computes a result once for a key, and after that only repeats its events.

        Also returns whether it was computed earlier.
        """
        summaries = self._summaries.setdefault(key, [])
        for summary in summaries:
            # What an earlier run left unfinished is tried again, with this run's budget.
            is_stale = summary.is_exhausted and summary.serial < self._first_serial
            if summary.configs & self.config and not is_stale:
                self.configs &= summary.configs
                self.entered |= summary.entered
                self.is_exhausted |= summary.is_exhausted
                if summary.events:
                    self._replay(summary)
                return summary, True
        configs, entered, was_exhausted = self.configs, self.entered, self.is_exhausted
        self.configs, self.entered, self.is_exhausted = self._pass, set(), False
        first, path, serial = len(self.events), self.path, next_serial()
        try:
            result, events = compute(), self.events[first:]
            summary = Summary(
                result, events, path, self.configs, serial, self.entered, self.is_exhausted
            )
        finally:
            entered |= self.entered
            self.configs, self.entered = configs & self.configs, entered
            self.is_exhausted |= was_exhausted
        summaries.append(summary)
        return summary, False

    def guarded(
        self, key: Hashable, fallback: Result, compute: Callable[..., Result], *given: object
    ) -> Result:
        """Summarises a definition that may lead back to itself, and is then taken as `fallback`.

        `compute` gets this machine and what is given. Its events are reported once in a run.
        """
        summary = self._used.get(key)
        if summary is None:
            if key in self._defining or not (self._summaries.get(key) or self.has_budget()):
                return fallback
            summary, _ = self.summarised(key, lambda: self._define(key, compute, given))
            self._used[key] = summary
            if summary.events:
                self._reported.append((len(self.events), key))
        self.configs &= summary.configs
        return summary.result  # type: ignore[no-any-return]

    def _define(
        self, key: Hashable, compute: Callable[..., Result], given: Sequence[object]
    ) -> Result:
        self.calls.append(None)
        self._defining.add(key)
        try:
            result = compute(self, *given)
        finally:
            self._defining.discard(key)
        self.calls.pop()
        return result

    def _replay(self, summary: Summary) -> None:
        self.steps += len(summary.events) >> 1
        paths = {summary.path: self.path}
        self.events += [replace(each, path=each.path.moved(paths)) for each in summary.events]
