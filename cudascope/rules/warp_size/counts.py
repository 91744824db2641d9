"""In code that is known to work in warps, finds the 32s that count or lay out its threads.

These only go along with the lane arithmetic, which is what decides whether the code turns wrong.
"""

from collections.abc import Iterator

from cudascope.analysis.semantics.thread_dependence import Varies
from cudascope.model import ir
from cudascope.program.body import without_casts
from cudascope.rules.warp_size import naming
from cudascope.rules.warp_size.slots import Site, Slot

_COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
_SUMS = ("+", "-")
_SHIFTS = ("<<", ">>")


def possible_counts(site: Site) -> list[ir.Number]:
    return [each for each in site.body.all(ir.Number) if _may_be_width(site, each)]


def count_slots(site: Site, numbers: list[ir.Number]) -> Iterator[Slot]:
    for number in numbers:
        if not _counts_bits(site, number) and (role := _role(site, number)):
            yield Slot(number, site.frame, int(number.value or 0), role, is_safe=True)


def _may_be_width(site: Site, number: ir.Number) -> bool:
    if not isinstance(number.value, int) or number.value != 5:
        return isinstance(number.value, int) and number.value in (31, 32)
    shift = site.body.parents.get(number)
    return isinstance(shift, ir.Binary) and shift.op in _SHIFTS and shift.right is number


def shows_warps(site: Site) -> bool:
    """Whether code with no slot works in warps all the same."""
    if any(map(naming.is_lane, site.body.names)):
        return True
    return site.context.is_device(site.frame.symbol) and site.is_aware


def _counts_bits(site: Site, number: ir.Number) -> bool:
    """Whether it goes into the distance of a shift, as in `word >> (32 - n)`."""
    node: ir.Node = number
    for parent in site.body.ancestors(number):
        if not isinstance(parent, ir.Binary | ir.Cast):
            break
        is_distance = isinstance(parent, ir.Binary) and parent.op in _SHIFTS
        if is_distance and parent.children()[1] is node and (node, 5) != (number, number.value):
            # A mask of lanes has a bit for each.
            return not any(map(site.is_lane, ir.walk(node)))
        node = parent
    return False


def _role(site: Site, number: ir.Number) -> str:
    parent = site.body.parents.get(number)
    if isinstance(parent, ir.Binary):
        other = parent.left if parent.right is number else parent.right
        return _in_arithmetic(site, parent, number, other)
    if isinstance(parent, ir.Assign) and parent.op in ("+=", "-=") and number.value == 32:
        return "the stride of a loop over lanes" if _goes_with_lanes(site, parent.target) else ""
    if isinstance(parent, ir.Index) and parent.index is number and number.value == 31:
        return "the last lane's slot" if _is_filled_by_threads(site, parent.base) else ""
    if isinstance(parent, ir.Call):
        if any(each.lane is number for each in site.context.warps.of(site.frame.symbol)):
            return "the lanes of a shuffle"
        if parent.name == "min" and any(_is_block_size(site, each) for each in parent.args):
            return "a block of one warp"
    return ""


def _in_arithmetic(site: Site, node: ir.Binary, number: ir.Number, other: ir.Node) -> str:
    op, is_right = node.op, node.right is number
    key = (op, number.value)
    if key in (("/", 32), ("%", 32), (">>", 5), ("&", 31)):
        if _is_block_size(site, other):
            return "the warps in a block" if is_right else "the groups in a warp"
        if is_right and _is_index(site, other) and not _picks_a_word(site, node):
            return "a lane index" if op in ("%", "&") else "a warp index"
        if not is_right and op == "/" and _divides_lanes(site, other):
            return "the groups in a warp"
    elif op in _COMPARISONS:
        if _is_block_size(site, other):
            return "a block of one warp"
        if _is_halved(site, node, other):
            return "the step at which a reduction goes on in one warp"
        if _is_index(site, other):
            return "the end of a warp"
        if op == ">=" and _guards_first_step(site, node):
            return "a shuffle tree's first step"
    elif op == "-" and not is_right and _counts_votes(site, other):
        return "the last lane"
    elif op in _SUMS and any(_is_index(site, term) for term in _terms(site, node)):
        return "a lane's next item" if number.value == 32 and is_right else "the end of a warp"
    elif key in (("*", 32), ("<<", 5)) and _lays_out_lanes(site, node, other):
        return "a row with a place for each lane"
    return ""


def _is_index(site: Site, node: ir.Node) -> bool:
    """Whether it is arithmetic on the thread's index, its lane or its warp."""
    node = without_casts(node)
    if site.is_lane(node) or (isinstance(node, ir.Name) and naming.is_lane(node.id)):
        return True
    varies = site.context.threads.of(node, site.frame)
    if varies == Varies.INPUT and isinstance(node, ir.Name):
        varies = site.context.threads.of(node, site.frame, merge_callers=True)
    return bool(varies & Varies.THREAD) and not varies & (Varies.DATA | Varies.COUNTER)


def _is_block_size(site: Site, node: ir.Node) -> bool:
    if site.context.threads.of(node, site.frame) == Varies.SHAPE:
        return True
    return any(
        isinstance(each, ir.Name)
        and naming.is_block_size(each.id)
        and not site.body.stores.get(each.id)
        for each in ir.walk(node)
    )


def _counts_votes(site: Site, node: ir.Node) -> bool:
    """As the `__clz(votes)` in `31 - __clz(votes)`, which is the highest lane that voted."""
    if not isinstance(node, ir.Call) or node.name != "__clz":
        return False
    operations = site.context.warps.of(site.frame.symbol)
    votes = {each.node for each in operations if each.op in ("ballot", "match", "activemask")}
    names = (each for each in ir.walk(node) if isinstance(each, ir.Name))
    given = (value for n in names for value, _ in site.context.resolver.definitions(n, site.frame))
    return not votes.isdisjoint(ir.walk(node, *given))


def _picks_a_word(site: Site, node: ir.Binary) -> bool:
    """Whether the function uses such a remainder to pick a bit, as a bitset does."""
    return any(
        shift.op in _SHIFTS and isinstance(bit, ir.Binary) and bit.op in ("%", "&")
        for shift in site.body.all(ir.Binary)
        for bit in [without_casts(shift.right)]
    ) or (node.op in ("%", "&") and not site.is_thread(node.left) and not site.lanes)


def _divides_lanes(site: Site, size: ir.Node) -> bool:
    """Whether it is the size of a group of lanes, as in `lane / size`."""
    return isinstance(size, ir.Name) and any(
        isinstance(split, ir.Binary) and split.op in ("/", "%") and _is_index(site, split.left)
        for split in map(site.body.parents.get, site.body.named(size.id))
    )


def _guards_first_step(site: Site, test: ir.Node) -> bool:
    """As `if (width >= 32)` before a shuffle by 16."""
    branch = site.body.parents.get(test)
    return isinstance(branch, ir.If) and any(
        each.lane and branch.at < each.node.at < branch.then.end and site.value(each.lane) == 16
        for each in site.context.warps.of(site.frame.symbol)
    )


def _is_halved(site: Site, test: ir.Node, counter: ir.Node) -> bool:
    loop = site.body.parents.get(test)
    step = loop.step if isinstance(loop, ir.Loop) else None
    return (
        isinstance(step, ir.Assign)
        and step.op in (">>=", "/=")
        and getattr(step.target, "id", 0) == getattr(counter, "id", 1)
    )


def _terms(site: Site, node: ir.Node) -> list[ir.Node]:
    """The terms of the whole sum that a node is part of."""
    for parent in site.body.ancestors(node):
        if not isinstance(parent, ir.Binary) or parent.op not in _SUMS:
            break
        node = parent
    found, pending = [], [node]
    for each in pending:
        if isinstance(each, ir.Binary) and each.op in _SUMS:
            pending += (each.left, each.right)
        else:
            found.append(each)
    return found


def _is_own_place(site: Site, node: ir.Node) -> bool:
    """Whether it is a lane, or a thread's index where no lane is taken from it."""
    node = without_casts(node)
    if site.is_lane(node) or (isinstance(node, ir.Name) and naming.is_lane(node.id)):
        return True
    return not site.lanes and isinstance(node, ir.Name | ir.Member) and site.is_thread(node)


def _lays_out_lanes(site: Site, product: ir.Node, factor: ir.Node) -> bool:
    """As `row * 32 + lane`, or `32 * threadIdx.y` where each row of the block is a warp."""
    if site.is_warp(factor, ("warp", "wid")) or _is_row(site, factor):
        return True
    for parent in site.body.ancestors(product):
        if not isinstance(parent, ir.Binary) or parent.op != "*":
            break
        product = parent
    for term in _terms(site, product):
        is_scaled = isinstance(term, ir.Binary) and term.op == "*" and term is not product
        if any(
            _is_own_place(site, each)
            for each in (term.children() if is_scaled else (term,))
            if each
        ):
            return True
    return any(_is_row(site, each) for each in ir.walk(product))


def _is_row(site: Site, node: ir.Node) -> bool:
    context, frame = site.context, site.frame
    sources = context.resolver.definitions(node, frame) if isinstance(node, ir.Name) else ()
    return any(
        isinstance(each, ir.Member)
        and each.field == "y"
        and context.threads.of(each, frame) == Varies.THREAD
        for each in (node, *(value for value, scope in sources if scope is frame))
    )


def _goes_with_lanes(site: Site, counter: ir.Node) -> bool:
    """Whether a variable starts at a thread's own place, or is added to one."""
    if site.context.threads.of(counter, site.frame) & Varies.THREAD:
        return True
    uses = site.body.named(counter.id) if isinstance(counter, ir.Name) else ()
    return any(_is_own_place(site, term) for use in uses for term in _terms(site, use))


def _is_filled_by_threads(site: Site, array: ir.Node) -> bool:
    uses = site.body.named(array.id) if isinstance(array, ir.Name) else ()
    return any(
        isinstance(access, ir.Index) and _is_index(site, access.index)
        for access in map(site.body.parents.get, uses)
    )
