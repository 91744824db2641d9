"""The variables of a build that is being read, each as the words that it may hold."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from cudascope.model.build import UNKNOWN, Test

_REFERENCE = re.compile(r"\$\{([\w.-]++)\}")
#: A word with variables in it becomes one word for each value: any number if they name sources,
#: and otherwise only a few, since the names of tests or of archives multiply for nothing.
_LISTED = (".cu", ".hip", ".cpp", ".cc", ".o", "/CMakeLists.txt")
_FEW = 6
_MAX_CHARS = 500
_MAX_DEPTH = 12
UNKNOWN_TEXT = "**"


class Item(NamedTuple):
    """A word, with the tests that have to hold for it to be there. With none, it surely is."""

    word: str
    needs: tuple[Test, ...] = ()


_UNKNOWN = (Item(UNKNOWN_TEXT),)


class Value(NamedTuple):
    """`is_sure` that nothing else can have set it. `is_chosen` if a branch of an `if` did."""

    items: tuple[Item, ...]
    is_sure: bool
    is_chosen: bool


class OutOfBudgetError(Exception):
    """The build is too large, or too circular, to read."""


class Variables:
    def __init__(self, budget: int) -> None:
        self.scopes: list[dict[str, Value]] = [{}]
        self._budget = budget

    def spend(self, amount: int = 1) -> None:
        self._budget -= amount
        if self._budget < 0:
            raise OutOfBudgetError

    def get(self, name: str) -> Value | None:
        return next((scope[name] for scope in reversed(self.scopes) if name in scope), None)

    def expanded(self, items: Iterable[Item]) -> tuple[Item, ...]:
        """A variable that isn't known is `UNKNOWN_TEXT`."""
        return distinct(each for item in items for each in self._expand(item, (), 1))

    def _expand(self, item: Item, inside: tuple[str, ...], copies: int) -> Iterator[Item]:
        """`copies` counts the words that earlier variables in this one have made of it."""
        self.spend()
        found = _REFERENCE.search(item.word)
        if not found:
            yield item
            return
        name = found[1]
        is_open = name not in inside and len(inside) < _MAX_DEPTH
        value = self.get(name) if is_open else None
        parts = value.items if value else _UNKNOWN
        before, after = item.word[: found.start()], item.word[found.end() :]
        if before or after:
            is_list = copies == 1 and any(w.endswith(_LISTED) for w in (after, *_words(parts)))
            parts = (parts or (Item(""),)) if is_list or copies * len(parts) <= _FEW else _UNKNOWN
            copies *= len(parts)
        for part in parts:
            needs = item.needs + tuple(test for test in part.needs if test not in item.needs)
            # Only a deferred value holds references, and one to itself would never end.
            deeper = (*inside, name) if "${" in part.word else inside
            if len(word := before + part.word + after) <= _MAX_CHARS:
                yield from self._expand(Item(word, needs), deeper, copies)


def distinct(items: Iterable[Item]) -> tuple[Item, ...]:
    """Each word once, needing what all of its places need."""
    found: dict[str, tuple[Test, ...]] = {}
    for word, needs in items:
        known = found.setdefault(word, needs)
        if known and known != needs:
            found[word] = needs and (tuple(test for test in known if test in needs) or (UNKNOWN,))
    return tuple(map(Item._make, found.items()))


def _words(items: Sequence[Item]) -> Iterator[str]:
    return (item.word for item in items[:_FEW])
