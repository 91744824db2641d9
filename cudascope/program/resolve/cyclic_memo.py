"""Memos for questions that ask one another, where no answer depends on which came first.

A rescan skips most of the questions that a cold scan asks, and must get the same answers.
"""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")


class CycleState:
    """The state shared by memos whose computations ask one another."""

    def __init__(self) -> None:
        self.depth = 0
        #: Counts the reads of an answer that is still being computed, or that depends on one.
        self.provisional_reads = 0
        self.provisional: dict[tuple[int, Hashable], Any] = {}


class CyclicMemo(dict[Key, Value]):
    """Computes a missing answer. A computation that needs its own answer gets `initial_value`.

    Answers found inside such a cycle hold only for the question that entered it, so they are
    forgotten once that is answered.
    """

    def __init__(
        self,
        cycles: CycleState,
        compute: Callable[[Key], Value],
        initial_value: Callable[[Key], Value],
    ) -> None:
        self._cycles = cycles
        self._compute = compute
        self._initial_value = initial_value
        self._outermost: dict[Key, Value] = {}

    def __missing__(self, key: Key) -> Value:
        cycles, mark = self._cycles, (id(self), key)
        provisional = cycles.provisional
        if not cycles.depth:
            if key in self._outermost:
                return self._outermost[key]
            provisional.clear()
        elif mark in provisional:
            cycles.provisional_reads += 1
            return provisional[mark]  # type: ignore[no-any-return]
        provisional_reads = cycles.provisional_reads
        cycles.depth += 1
        try:
            provisional[mark] = self._initial_value(key)
            value = provisional[mark] = self._compute(key)
        finally:
            cycles.depth -= 1
        if cycles.provisional_reads == provisional_reads:
            self[key] = value
        elif not cycles.depth:
            self._outermost[key] = value
        return value
