"""Keeps lists that pair two things, such as findings and kernels, from growing with their product.

300 kernels that share 300 helpers make 90,000 pairs. Lists stay whole as long as they fit, all
together, in a budget that grows with the project. Past it the longest are cut to one length.
"""

from collections.abc import Iterable, Sequence
from typing import Any

#: The budget, in entries for each list and for each distinct thing that is listed.
ENTRIES_EACH = 16


def cap_for(lists: Iterable[Sequence[object]], entries_each: int = ENTRIES_EACH) -> int:
    """The most entries that any of these lists may keep. It is `entries_each` or more."""
    listed = list(lists)
    # Long lists are mostly one shared tuple.
    things = set[object]().union(*{id(each): each for each in listed}.values())
    left = entries_each * (len(listed) + len(things))
    lengths = sorted(map(len, listed))
    for done, length in enumerate(lengths):
        fair_share = left // (len(lengths) - done)
        if length > fair_share:
            return fair_share
        left -= length
    return max([entries_each, *lengths])


def capped(key: str, items: Sequence[object], cap: int) -> dict[str, Any]:
    """A JSON list, and how many of its entries were cut."""
    return {key: items[:cap], f"{key}_cut": max(len(items) - cap, 0)}
