"""Finds a thread's index being split into its warp and its lane."""

from collections.abc import Iterator

from cudascope.analysis.semantics.thread_dependence import Varies
from cudascope.model import ir
from cudascope.rules.warp_size.naming import is_about_warps, promised_values
from cudascope.rules.warp_size.slots import Site, Slot

_LANE = {("%", 32), ("&", 31)}
WARP_SPLITS = {("/", 32), (">>", 5), ("&", -32)}
_NOT_AN_INDEX = Varies.DATA | Varies.INPUT | Varies.COUNTER


def index_slots(site: Site) -> Iterator[Slot]:
    """It also notes them in the site, so it comes before the other searches."""
    doubtful, is_sure = [], False
    for node in site.body.all(ir.Binary):
        if node.op not in ("%", "&", "/", ">>"):
            continue
        is_swapped = node.op == "&" and isinstance(node.left, ir.Number)
        index, width = (node.right, node.left) if is_swapped else (node.left, node.right)
        follows = any(isinstance(n, ir.Name) and n.id == "warpSize" for n in ir.walk(width))
        if follows and site.context.threads.of(index, site.frame) & Varies.THREAD:
            # A 32 beside such a lane is the worst case.
            (site.lanes if node.op in ("%", "&") else site.warps).add(node)
        if isinstance(width, ir.Number) and (node.op, width.value) not in _LANE | WARP_SPLITS:
            continue
        is_named = _is_width_name(site, width) or _gives_warp_thing(site, node)
        varies = site.context.threads.of(index, site.frame)
        is_index = bool(varies & Varies.THREAD) and not varies & Varies.DATA
        if not (is_index or is_named or varies & Varies.INPUT):
            continue
        # A parameter's value takes reading every caller.
        if not (is_index or is_named or isinstance(width, ir.Number) or site.is_aware):
            continue
        key = (node.op, site.value(width) or 0)
        if key not in _LANE | WARP_SPLITS:
            continue
        if not is_index and not is_named:
            varies = _outward(site, index) if site.is_aware else varies
            is_index = bool(varies & Varies.THREAD) and not varies & Varies.DATA
        if not is_named and (not is_index or _is_bit_position(site, node)):
            continue
        if not is_index and not _is_width_name(site, width) and _picks_a_bit(site, node):
            continue
        is_pure = is_index and not varies & _NOT_AN_INDEX
        is_leader = key in _LANE and varies == Varies.THREAD and _is_tested_for_zero(site, node)
        is_counted = not is_index and key in WARP_SPLITS and not varies & Varies.INPUT
        role = "a lane index" if key in _LANE else "a warp count" if is_counted else "a warp index"
        slot = Slot(width, site.frame, abs(key[1]), role, _is_warp_number(site, index))
        if is_named or is_leader or (is_pure and (site.is_aware or _serves_warps(site, node))):
            is_sure |= bool(is_index)
            (site.lanes if key in _LANE else site.warps).add(node)
            yield slot
        elif is_pure or (is_index and site.is_aware and not varies & Varies.COUNTER):
            doubtful.append((node, key, slot))
    for node, key, slot in doubtful if is_sure else ():
        (site.lanes if key in _LANE else site.warps).add(node)
        yield slot


def _is_warp_number(site: Site, node: ir.Node, depth: int = 6) -> bool:
    """Splitting a warp's own number again groups warps, and says nothing of their lanes."""
    if not site.warps or not depth:
        return False
    if isinstance(node, ir.Name):
        values = [value for value, _ in site.context.resolver.definitions(node, site.frame)]
    elif isinstance(node, ir.Binary) and node.op == "+":
        sides = (node.left, node.right)
        values = [each for each in sides if site.context.threads.of(each, site.frame).per_thread]
    else:
        return node in site.warps and isinstance(node, ir.Binary) and node.op != "&"
    return bool(values) and all(_is_warp_number(site, each, depth - 1) for each in values)


def _serves_warps(site: Site, node: ir.Node) -> bool:
    """Whether it is the result of a helper for code that works in warps."""
    near = site.surroundings
    callers = near.callers_of(site.frame.symbol) if node in site.body.results else ()
    return any(map(near.is_aware, callers))


def _outward(site: Site, node: ir.Node) -> Varies:
    return site.context.threads.of(node, site.frame, merge_callers=True)


def _is_width_name(site: Site, node: ir.Node) -> bool:
    return any(isinstance(n, ir.Name) and promised_values(n.id) for n in ir.walk(node))


def _holder(site: Site, node: ir.Node) -> ir.Node | None:
    """What takes the value of an expression, past any arithmetic on it."""
    for parent in site.body.ancestors(node):
        is_broadcast = isinstance(parent, ir.Call) and parent.name.startswith("__shfl")
        if not is_broadcast and not isinstance(parent, ir.Cast | ir.Binary | ir.Items):
            return parent
    return None


def _gives_warp_thing(site: Site, node: ir.Node) -> bool:
    """Whether its result is called a warp or a lane."""
    holder = _holder(site, node)
    target = holder.target if isinstance(holder, ir.Assign) else holder
    if isinstance(target, ir.Decl):
        return is_about_warps(target.name) and node not in target.dims
    if isinstance(holder, ir.Assign):
        return is_about_warps(getattr(target, "id", None) or getattr(target, "field", ""))
    is_result = isinstance(holder, ir.Jump) or holder is site.body.code.body
    return is_result and is_about_warps(site.frame.symbol.name)


def _places(site: Site, node: ir.Node) -> list[ir.Node]:
    """An expression, and the uses of the variable that it sets."""
    parent = site.body.parents.get(node)
    while isinstance(parent, ir.Cast):
        node, parent = parent, site.body.parents.get(parent)
    return [node, *site.body.uses(parent)] if isinstance(parent, ir.Decl) else [node]


def _is_bit_position(site: Site, node: ir.Node) -> bool:
    """As in `word >> (i & 31)`. In a ballot the bits are lanes, though."""
    if any(each.op == "ballot" for each in site.context.warps.of(site.frame.symbol)):
        return False
    parent = site.body.parents.get(node)
    return isinstance(parent, ir.Binary) and parent.op in ("<<", ">>") and parent.right is node


def _picks_a_bit(site: Site, node: ir.Node) -> bool:
    return any(_is_bit_position(site, each) for each in _places(site, node))


def _is_tested_for_zero(site: Site, node: ir.Node) -> bool:
    for place in _places(site, node):
        parent = site.body.parents.get(place)
        if isinstance(parent, ir.Unary) and parent.op == "!":
            return True
        is_test = isinstance(parent, ir.Binary) and parent.op in ("==", "!=")
        if is_test and isinstance(parent, ir.Binary) and site.value(parent.right) == 0:
            return True
    return False
