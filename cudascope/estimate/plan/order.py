"""What each item waits for, and an order that respects it."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from typing import get_args

from cudascope.estimate.plan.items import Item
from cudascope.estimate.plan.tasks import KindName

_RANK = {name: rank for rank, name in enumerate(get_args(KindName))}
_AFTER_TESTING = ("tune", "tune-libraries", "option")


def ordered(items: Sequence[Item]) -> dict[Item, list[Item]]:
    """Each item after those that it waits for, less any that another of them waits for itself."""
    items = sorted(items, key=lambda i: (_RANK[i.kind.name], i.kind, i.tasks[0].place, i.part))
    waits = _waits(items)
    found: dict[Item, list[Item]] = {}

    def add(item: Item) -> None:
        if item not in found:
            for earlier in waits[item]:
                add(earlier)
            found[item] = _direct(waits[item], waits)

    for item in items:
        add(item)
    return found


def _waits(items: Sequence[Item]) -> dict[Item, list[Item]]:
    last: dict[KindName, list[Item]] = defaultdict(list)
    for item in items:
        if item.part.number == item.part.of:
            last[item.kind.name].append(item)
    start = last["setup"] + last["ported"]
    needs = _needs(items, last["shared"] + last["libraries"])
    porting = [i for name in get_args(KindName)[: _RANK["debug"]] for i in last[name]]
    waits: dict[Item, list[Item]] = {}
    for index, item in enumerate(items):
        name = item.kind.name
        if item.part.number > 1:
            waits[item] = [items[index - 1]]
        elif name in ("setup", "ported"):
            waits[item] = last["setup"] * (name == "ported")
        elif name in ("trial", "kernels"):
            waits[item] = start + needs[item.base] + last["trial"] * (name == "kernels")
        elif name in _AFTER_TESTING:
            waits[item] = last["debug"] or porting
        else:
            waits[item] = porting if name == "debug" else start
    return waits


def _needs(items: Sequence[Item], providers: Sequence[Item]) -> dict[str, list[Item]]:
    """By an item's id without its part, those that port what its kernels use."""
    homes = {k.id: item.base for item in items for task in item.tasks for k in task.kernels}
    needs: dict[str, list[Item]] = defaultdict(list)
    for provider in providers:
        # Charges share their tuples of kernels, which can be long.
        users = {id(c.kernels): c.kernels for task in provider.tasks for c in task.charges}
        for home in {homes[kernel] for kernel in chain.from_iterable(users.values())}:
            needs[home].append(provider)
    return needs


def _direct(earlier: Sequence[Item], waits: dict[Item, list[Item]]) -> list[Item]:
    implied: set[Item] = set()
    pending = [each for item in earlier for each in waits[item]] if len(earlier) > 1 else []
    while pending:
        if (item := pending.pop()) not in implied:
            implied.add(item)
            pending += waits[item]
    return [item for item in earlier if item not in implied]
