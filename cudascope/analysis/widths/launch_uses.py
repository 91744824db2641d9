"""Finds the warp's width in the host code that sizes a kernel's launches."""

from collections.abc import Iterator

from cudascope.analysis.dataflow.domains import affine, arithmetic
from cudascope.analysis.dataflow.domains.thread_facts import WARP, is_parameter, wide_terms
from cudascope.analysis.dataflow.domains.uniformity import COUNTER, INPUT
from cudascope.analysis.dataflow.domains.values import NONE, Value
from cudascope.analysis.dataflow.events import Collective, Evaluation, Launch, Loop, Operation
from cudascope.analysis.widths.counts import LANE_ROW
from cudascope.analysis.widths.device_uses import DeviceUses
from cudascope.analysis.widths.lane_counts import loops_over_row, wide_rows
from cudascope.analysis.widths.use import Use, width_literals

_WARPS = "the warps in a block"
_GRID = "a grid with a warp for each item"
_ROUNDS = "a grid with an item for each lane"
_SLOTS = "shared memory with a slot per warp"
_OVER_ALL_LANES = frozenset({"matrix", "reduce", "collective"})
#: The most values, or bytes of a value, that a warp's slot is taken to hold.
_MOST_PER_SLOT = 8


def launch_uses(run: Evaluation, device: DeviceUses) -> Iterator[Use]:
    spans = {c.source for c in run.live(Collective) if c.lane and c.source.lanes in (0, 64)}
    by_hardware = frozenset(s for e in run.all(Operation) if e.op == "/" for s in e.right.sources)
    steps = (each.step for loop in run.all(Loop) for each in loop.counters)
    if by_hardware and any(term.op.startswith("gridDim") for term in affine.inner_terms(steps)):
        # A loop that strides over the grid covers every item, however few the blocks.
        by_hardware = NONE
    if device.has_warps and (rows := frozenset(wide_rows(run))):
        for loop, step in loops_over_row(run, 32):
            yield Use(
                loop.guard.site, "the stride of a loop over lanes", width_literals(step), None, rows
            )
    for launch, host in run.launches:
        x, y, _ = launch.block
        is_row = x.constant == 32 and (y.high > 1 or _is_one_warp(run, device))
        if is_row and device.has_warps and not device.has_tiled_block:
            # Each row of the block is taken for a warp, by shuffles that span the hardware's.
            is_taken = spans and y.high > 1 and not device.has_lanes
            against = frozenset({*run.widths, *spans}) if is_taken else NONE
            role = f"the block width of `{run.root.name}`"
            yield Use(launch.site, role, width_literals(x), None, against)
        yield from _rounds_of_lanes(run, device, launch, host)
        # As in `(M / WARP_M) * (N / WARP_N)`, where each 32 is a side of a warp's tile.
        areas = (e for e in host.all(Operation) if e.op == "*" and e.result.constant is not None)
        sides = ((e.left.literals, e.right.literals) for e in areas)
        tiles = NONE.union(*(a | b for a, b in sides if len(a) > 1 and len(b) > 1))
        quotients = (e for e in host.all(Operation) if e.op in ("/", ">>"))
        divided = NONE.union(*(each.left.literals - each.right.literals for each in quotients))
        for operation in host.operations_on(32, 31, 5):
            is_right = operation.right.constant in (32, 31, 5, -32, 2**32 - 32, 2**64 - 32)
            width = operation.right if is_right else operation.left
            role = _role(operation, width, launch, device.has_warps)
            if role == _GRID and not width.literals & divided:
                # A number of threads is divided on its way to the grid, so this counts blocks.
                continue
            if role and not (operation.op == "/" and width.literals & tiles):
                against = (
                    by_hardware
                    if by_hardware and _sizes_grid(run, role, operation, launch)
                    else NONE
                )
                yield Use(operation.site, role, width_literals(width), None, against)


def _sizes_grid(run: Evaluation, role: str, operation: Operation, launch: Launch) -> bool:
    """As `rows * 32 / threads`, `rows / (threads / 32)`, or `rows / warps` beside `warps * 32`."""
    is_product = operation.op in ("*", "<<")
    if role != _WARPS:
        return role == _GRID and is_product
    factor = operation.left if operation.right.constant in (32, 5) else operation.right
    warps = factor if is_product else operation.result
    divisors = (term.operands[1] for term in affine.inner_terms(launch.grid) if term.op == "/")
    is_own = warps.terms or any(warps.literals & size.literals for size in launch.grid)
    return (
        bool(is_own) and any(each.form == warps.form for each in divisors) and _numbers_warps(run)
    )


def _numbers_warps(run: Evaluation) -> bool:
    """Whether the kernel numbers the wide warps of its whole grid, to pick their items."""
    for value in (each.result for each in run.live(Operation) if each.op in ("+", "/", ">>")):
        if (
            any(wide_terms(value, WARP))
            and not value.flags & COUNTER
            and any(term.op.startswith("blockIdx") for term in affine.inner_terms([value]))
        ):
            return True
    return False


def _rounds_of_lanes(
    run: Evaluation, device: DeviceUses, launch: Launch, host: Evaluation
) -> Iterator[Use]:
    """As a grid of `n / 32` blocks, each of which takes the items at `blockIdx.x * 32 + lane`."""
    rows = {use.site for use in device.uses if use.role == LANE_ROW}
    products = (each.result.terms or {} for each in run.operations_on(32, 5) if each.site in rows)
    scaled = {term.op for terms in products for term, factor in terms.items() if factor == 32}
    for axis, size in zip("xyz", launch.grid, strict=True):
        for each in host.operations_on(32, 5) if f"blockIdx.{axis}" in scaled else ():
            if each.op in ("/", ">>") and each.right.literals & size.literals:
                yield Use(each.site, _ROUNDS, width_literals(each.right), is_weak=True)


def _is_one_warp(run: Evaluation, device: DeviceUses) -> bool:
    """Whether a kernel needs its block to be a warp. A broadcast or a vote suits any block."""
    sources = [each.source for each in run.all(Collective)]
    has_tree = any(each.kind == "exchange" and each.lanes >= 32 for each in sources)
    is_whole = any(each.kind in _OVER_ALL_LANES for each in sources)
    return has_tree or (not device.has_lanes and (is_whole or bool(run.widths) or not sources))


def _role(operation: Operation, width: Value, launch: Launch, has_warps: bool) -> str:
    other = operation.left if width is operation.right else operation.right
    # In `32 * 32` the values can't tell which is the width.
    is_scale = (operation.op, width.constant) in (("*", 32), ("<<", 5)) and other.constant != 32
    if is_scale and any(is_parameter(term, "width") for term in other.terms or ()):
        return ""
    split = arithmetic.splitting(operation.op, operation.left, operation.right)
    is_split = split is not None and split[2] == 32
    x = launch.block[0]

    def goes_into(*sizes: Value) -> bool:
        return any(width.literals & size.literals for size in sizes)

    if other.constant != 1 and any(e.constant == 32 and goes_into(e) for e in launch.block):
        # It is the block's own extent, which is judged as that.
        return ""
    if goes_into(*launch.block):
        # Rounding a block up to whole warps speaks for itself, whatever the kernel does.
        is_rounded = is_split and any(each.value in (31, 32) for each in other.literals)
        is_whole = _is_whole_warps(x) or (x.term is not None and x.term.op in ("min", "join"))
        is_whole &= not x.sources
        is_counted = is_scale or operation.op == "max" or (is_split and is_whole)
        return _WARPS if (is_rounded and is_whole) or (is_counted and has_warps) else ""
    if not has_warps:
        return ""
    sizes = (size for size in launch.block if size.high > 1 and size.terms == other.terms)
    if is_split and any(other.terms or other.literals & size.literals for size in sizes):
        return _WARPS
    if goes_into(launch.shared_bytes) and width.constant == 32 and not is_split:
        return _SLOTS if _counts_slots(operation.op, other, launch.shared_bytes) else ""
    counts = (size for size in launch.grid if not _is_whole_warps(size))
    return _GRID if is_scale and goes_into(*counts) else ""


def _counts_slots(op: str, other: Value, shared_bytes: Value) -> bool:
    """As in `2 * 32 * sizeof(float)`. Times a length or a second side, the 32 sizes a tile."""
    is_small = all(
        each.value <= _MOST_PER_SLOT or each.value == 32 for each in shared_bytes.literals
    )
    is_item = op == "*" and not other.flags & INPUT and (other.constant or 0) < 32
    return is_small and (is_item or op == "+")


def _is_whole_warps(size: Value) -> bool:
    return affine.is_multiple(size.terms or {}, size.offset, arithmetic.WARP)
