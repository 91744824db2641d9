"""The budget of every walk that follows values, types or calls outside the interpreter.

A walk that runs out marks the definition that it was asked about, which becomes a blind spot.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from cudascope.model import limits
from cudascope.program.files import Symbol

Item = TypeVar("Item", bound=Hashable)


def closure(
    asker: Symbol, starts: Iterable[Item], successors: Callable[[Item], Iterable[Item]]
) -> Iterator[Item]:
    """The starts and all that `successors` leads to, nearest first. It is lazy."""
    found = list(dict.fromkeys(starts))
    seen, most = set(found), len(found) + limits.WALK_STEPS
    for position, item in enumerate(found):
        if position == most:
            asker.note_cut_short()
            return
        yield item
        for each in successors(item):
            if each not in seen:
                seen.add(each)
                found.append(each)


def alternatives(
    asker: Symbol, found: Sequence[Item], most: int = limits.ALTERNATIVES
) -> Sequence[Item]:
    """As many of the overloads, definitions or types of one expression as are followed."""
    if len(found) <= most:
        return found
    asker.note_cut_short()
    return found[:most]


def at_most(asker: Symbol, found: Iterable[Item], most: int) -> Iterator[Item]:
    """As `alternatives`, but lazy: a search that stops at an early item is no blind spot."""
    for position, item in enumerate(found):
        if position == most:
            asker.note_cut_short()
            return
        yield item


class Search:
    """Answers, for many definitions in turn, whether `successors` leads to a goal."""

    def __init__(
        self, is_goal: Callable[[Symbol], bool], successors: Callable[[Symbol], Iterable[Symbol]]
    ) -> None:
        self._is_goal = is_goal
        self._successors = successors
        self._known: dict[Symbol, bool] = {}

    def may_succeed(self, start: Symbol) -> bool:
        """Whether it is a goal or leads to one. A search that runs out can't rule that out."""
        if start in self._known:
            return self._known[start]
        came_from: dict[Symbol, Symbol] = {}
        for steps, symbol in enumerate(self._walk(start, came_from)):
            if steps == limits.WALK_STEPS:
                start.note_cut_short()
            elif not (self._known.get(symbol) or self._is_goal(symbol)):
                continue
            self._known[symbol] = True
            while symbol is not start:
                symbol = came_from[symbol]
                self._known[symbol] = True
            return True
        self._known |= dict.fromkeys([start, *came_from], False)
        return False

    def _walk(self, start: Symbol, came_from: dict[Symbol, Symbol]) -> Iterator[Symbol]:
        """Yields each symbol as soon as it is met, since finding the next may mean parsing."""
        yield start
        met = [start]
        for symbol in met:
            for each in self._successors(symbol):
                if each is not start and each not in came_from and self._known.get(each, True):
                    came_from[each] = symbol
                    met.append(each)
                    yield each


class Budget:
    """Bounds a recursive question, together with the questions that it asks in turn."""

    __slots__ = ("_asker", "_depth", "_steps")
    _asker: Symbol

    def __init__(self) -> None:
        self._depth = self._steps = 0

    def enter(self, symbol: Symbol) -> bool:
        """Whether one more step may be taken. If so, `leave` must follow it."""
        if not self._depth:
            self._asker, self._steps = symbol, 0
        elif self._depth >= limits.WALK_DEPTH or self._steps >= limits.WALK_STEPS:
            self._asker.note_cut_short()
            return False
        self._depth += 1
        self._steps += 1
        return True

    def leave(self) -> None:
        self._depth -= 1


@contextmanager
def unreported(symbol: Symbol) -> Iterator[None]:
    """For a question that only adds to a message, so that no finding depends on its budget."""
    reads = symbol.file.trace.reads
    noted = set(reads.cut_short)
    try:
        yield
    finally:
        reads.cut_short = noted
