"""Finds the step at which a reduction through memory is left to one warp."""

from collections.abc import Iterator

from cudascope.model import ir
from cudascope.program.body import root_name
from cudascope.rules.warp_size.slots import Site, Slot

_BLOCK_BARRIERS = ("sync", "barrier")
_ROLE = "the last steps of a reduction"


def tree_slots(site: Site) -> Iterator[Slot]:
    yield from _unrolled(site)
    for branch in site.body.all(ir.If):
        # As `if (half > 32) __syncthreads()`, in a loop that halves its span.
        test = branch.test
        if isinstance(test, ir.Binary) and test.op in (">", ">=") and _is_span(site, test.left):
            is_short = sum(isinstance(n, ir.Call | ir.Assign) for n in ir.walk(branch.then)) == 1
            if is_short and _has_barrier(site, test.end, branch.then.end):
                yield from site.slot(test.right, 32, _ROLE, is_safe=True)


def _is_span(site: Site, node: ir.Node) -> bool:
    stores = site.body.stores.get(node.id, ()) if isinstance(node, ir.Name) else ()
    return any(store.op in (">>=", "/=") for store in stores)


def _unrolled(site: Site) -> Iterator[Slot]:
    """As `s[t] += s[t + 32]`, then 16 and 8, with no barrier of the block between the steps."""
    steps: dict[tuple[str, object], list[ir.Number]] = {}
    for access in site.body.all(ir.Index):
        offset, array = access.index, root_name(access)
        is_sum = isinstance(offset, ir.Binary) and offset.op == "+"
        if array and is_sum and isinstance(offset, ir.Binary):
            step = offset.right
            if isinstance(step, ir.Number) and array.id in site.body.stores:
                steps.setdefault((array.id, step.value), []).append(step)
    for (name, value), firsts in steps.items():
        # With a 3 or a 24 it is an unrolled loop or a stencil, and no tree.
        is_tree = value == 32 and not any((name, other) in steps for other in (3, 24, 48))
        for first in firsts if is_tree else ():
            later = [
                next((n for n in steps.get((name, size), ()) if n.at > first.at), None)
                for size in (16, 8, 4)
            ]
            if all(later) and later[1] and not _has_barrier(site, first.at, later[1].at):
                yield Slot(first, site.frame, 32, _ROLE, is_safe=True)


def _has_barrier(site: Site, start: int, end: int) -> bool:
    """A barrier may be a call, or a macro without arguments."""
    words = [call.name.lower() for call in site.body.all(ir.Call) if start < call.at < end]
    words += [name.id.lower() for name in site.body.all(ir.Name) if start < name.at < end]
    return any(
        barrier in word and "syncwarp" not in word for word in words for barrier in _BLOCK_BARRIERS
    )
