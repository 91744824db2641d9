"""Keeps lists that pair two things, such as findings and kernels, from growing with their product.

300 kernels that share 300 helpers make 90,000 pairs. Lists stay whole as long as they fit, all
together, in a budget that grows with the project. Past it the longest are cut to one length.
"""

from collections.abc import Iterable, Sequence
from typing import Any

from cudascope.model.fix import Fix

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


def repeated_edits(fixes: Sequence[Fix]) -> dict[tuple[str, str], str]:
    """By cause and target, the earlier cause whose edits a fix has, if they're too many to repeat.

    Part of a fix would do harm, so its edits are never cut.
    """
    cap = cap_for(fix.edits for fix in fixes)
    firsts: dict[tuple[int, str], str] = {}
    found = {}
    for fix in (each for each in fixes if len(each.edits) > cap):
        # Causes that take the same edits share one tuple.
        first = firsts.setdefault((id(fix.edits), fix.target), fix.cause)
        if first != fix.cause:
            found[fix.cause, fix.target] = first
    return found
