"""Memos for questions that ask one another, where no answer depends on which came first.

A rescan skips most of the questions that a cold scan asks, and must get the same answers.
"""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")


class Inquiry:
    """What the memos that ask one another share."""

    def __init__(self) -> None:
        self.depth = 0
        #: Counts the uses of an answer that is still open, or that rests on one.
        self.doubts = 0
        self.unsettled: dict[tuple[int, Hashable], Any] = {}


class Answers(dict[Key, Value]):
    """Works out a missing answer. Should that lead back to it, it is taken to be `meanwhile`.

    What is found inside such a circle holds only for the question that entered it, so it is
    forgotten once that is answered.
    """

    def __init__(
        self, inquiry: Inquiry, compute: Callable[[Key], Value], meanwhile: Callable[[Key], Value]
    ) -> None:
        self._inquiry = inquiry
        self._compute = compute
        self._meanwhile = meanwhile
        self._outermost: dict[Key, Value] = {}

    def __missing__(self, key: Key) -> Value:
        inquiry, mark = self._inquiry, (id(self), key)
        unsettled = inquiry.unsettled
        if not inquiry.depth:
            if key in self._outermost:
                return self._outermost[key]
            unsettled.clear()
        elif mark in unsettled:
            inquiry.doubts += 1
            return unsettled[mark]  # type: ignore[no-any-return]
        doubts = inquiry.doubts
        inquiry.depth += 1
        try:
            unsettled[mark] = self._meanwhile(key)
            value = unsettled[mark] = self._compute(key)
        finally:
            inquiry.depth -= 1
        if inquiry.doubts == doubts:
            self[key] = value
        elif not inquiry.depth:
            self._outermost[key] = value
        return value
