"""Whether a fixed 32 can meet a vote or a broadcast that is written in another function."""

from cudascope.analysis.context import Context
from cudascope.model import ir
from cudascope.program.body import without_casts
from cudascope.rules.warp_size.slots import Slot
from cudascope.rules.warp_size.surroundings import HardwareWidth, Surroundings


def meets(context: Context, surroundings: Surroundings, slot: Slot, wide: HardwareWidth) -> bool:
    """`warpSize` lays out the threads for all the code around it; one operation doesn't."""
    symbol = slot.frame.symbol
    if not isinstance(wide.node, ir.Call) or wide.frame.symbol is symbol:
        return True
    if wide.frame.symbol in surroundings.below(symbol):
        return not _is_given_one_value(context, slot, wide.node, wide)
    return _is_handed_back(slot) or _takes_result(slot, wide)


def _is_handed_back(slot: Slot) -> bool:
    """Whether the function's result is worked out from the number, as a lane's index is."""
    body = slot.frame.body
    around = {slot.node, *body.ancestors(slot.node)}
    uses = (use for each in around if isinstance(each, ir.Decl) for use in body.uses(each))
    around.update(node for use in list(uses) for node in (use, *body.ancestors(use)))
    return any(result in around for result in body.results)


def _takes_result(slot: Slot, wide: HardwareWidth) -> bool:
    """Whether the caller passes the operation's own result to the function."""
    body = wide.frame.body
    holder = body.parents.get(wide.node)
    places = [wide.node, *(body.uses(holder) if isinstance(holder, ir.Decl) else ())]
    return any(
        isinstance(call := body.parents.get(place), ir.Call) and call.name == slot.frame.symbol.name
        for place in places
    )


def _is_given_one_value(context: Context, slot: Slot, call: ir.Call, wide: HardwareWidth) -> bool:
    """Whether a helper broadcasts its parameter, and is only given what all threads have."""
    given = call.args[call.name.endswith("_sync") :][:1]
    value = without_casts(given[0]) if given and call.name.startswith("__shfl") else None
    params = wide.frame.body.code.params
    bound = wide.frame.body.binding(value) if isinstance(value, ir.Name) else ()
    if not bound or bound[0] not in params or wide.frame.body.assignments(bound[0]):
        return False
    position, body = params.index(bound[0]), slot.frame.body
    calls = [each for each in body.all(ir.Call) if each.name == wide.frame.symbol.name]
    passed = [each.args[position] for each in calls if position < len(each.args)]
    return bool(passed) and not any(_may_differ(context, slot, each) for each in passed)


def _may_differ(context: Context, slot: Slot, value: ir.Node) -> bool:
    """A value also differs if only some threads set it."""
    body, threads = slot.frame.body, context.threads
    names = (node for node in ir.walk(value) if isinstance(node, ir.Name))
    stores = (store for name in names for store in body.stores.get(name.id, ()))
    tests = (a.test for store in stores for a in body.ancestors(store) if isinstance(a, ir.If))
    return any(
        threads.of(each, slot.frame, merge_callers=True).per_thread for each in (value, *tests)
    )
