"""Finds shared arrays with a slot for each warp, or for each lane."""

from collections.abc import Iterator

from cudascope.model import ir
from cudascope.rules.warp_size.slots import Site, Slot


def scratch_slots(site: Site, decl: ir.Decl) -> Iterator[Slot]:
    if "__shared__" not in decl.type.words or not site.works_in_warps:
        return
    for use in site.body.uses(decl):
        if _is_lent_to_warps(site, use):
            yield from site.slot(decl.dims[-1], 32, "an array with a slot per warp", is_safe=True)
        node: ir.Node = use
        for dim in decl.dims:
            access = site.body.parents.get(node)
            if not isinstance(access, ir.Index):
                break
            node = access
            if site.is_warp(access.index, ("warp", "wid")):
                is_split = isinstance(dim, ir.Binary) and dim.op == "/"
                size = dim.right if is_split and isinstance(dim, ir.Binary) else dim
                yield from site.slot(size, 32, "an array with a slot per warp", is_safe=True)
            elif isinstance(access.index, ir.Number) and site.value(dim) == 32:
                yield from site.slot(access.index, 31, "the last slot", is_safe=True)
            elif site.is_lane(access.index) or _is_per_lane(site, access.index, dim):
                yield from site.slot(dim, 32, "an array with a slot per lane", is_safe=True)


def _is_lent_to_warps(site: Site, array: ir.Node) -> bool:
    """Whether an array, or one of its rows, is handed to a helper that works in warps."""
    call = site.body.parents.get(array)
    call = site.body.parents.get(call) if isinstance(call, ir.Index) else call
    callees = site.context.resolver.callees(call, site.frame) if isinstance(call, ir.Call) else []
    return any(map(site.surroundings.is_aware, callees))


def _is_per_lane(site: Site, index: ir.Node, size: ir.Node) -> bool:
    """Where no lane is worked out, a thread's own index serves as one."""
    is_plain = isinstance(size, ir.Number) and isinstance(index, ir.Name | ir.Member)
    return is_plain and not site.lanes and site.is_thread(index) and site.is_aware
