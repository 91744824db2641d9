"""Finds reads of shared memory that another lane wrote since the last sync."""

from collections import defaultdict, deque
from collections.abc import Iterator

from cudascope.analysis.context import Context, related_at
from cudascope.analysis.gpu.barriers import Barriers
from cudascope.analysis.semantics.resolver import Frame
from cudascope.analysis.semantics.thread_dependence import Varies
from cudascope.model import ir
from cudascope.model.hazard import Confidence, Hazard
from cudascope.rules.framework.check import check
from cudascope.rules.framework.repeats import one_per_line
from cudascope.rules.warp_sync import rules
from cudascope.rules.warp_sync.accesses import Access, accesses, shared_variables
from cudascope.rules.warp_sync.guards import tests_around
from cudascope.rules.warp_sync.neighbours import STEP, Neighbours

#: The writes to one array that a read is compared with.
_RECENT = 6

Pair = tuple[Access, Access, str]


@check(rules.WARP_SYNCHRONOUS, rules.EXCHANGE)
def unsynced_exchanges(context: Context) -> Iterator[Hazard]:
    barriers = context.analysis(Barriers)
    for symbol, shared in shared_variables(context).items():
        frame = context.resolver.frame(symbol)
        found = sorted(accesses(frame, shared), key=lambda access: access.when)
        if not any(access.is_write for access in found) or not context.is_analysed(symbol):
            continue
        by_array: dict[ir.Decl, list[Pair]] = defaultdict(list)
        for pair in _pairs(context, barriers, frame, found):
            by_array[pair[0].array].append(pair)
        for pairs in by_array.values():
            yield _hazard(context, frame, pairs)


def _pairs(
    context: Context, barriers: Barriers, frame: Frame, found: list[Access]
) -> Iterator[Pair]:
    body = frame.body
    neighbours = Neighbours(context, frame)
    unseen: list[ir.Node] = [*body.all(ir.Call), *body.all(ir.Asm), *body.all(ir.Name)]
    ordering = (node for node in unseen if barriers.may_order(node, frame))
    syncs = deque(sorted(n.end for n in ordering if not _is_between_warps(context, n, frame)))
    recent: dict[ir.Decl, deque[Access]] = defaultdict(lambda: deque(maxlen=_RECENT))
    reads: dict[ir.Decl, deque[Access]] = defaultdict(lambda: deque(maxlen=_RECENT))
    last_sync = -1
    for access in found:
        while syncs and syncs[0] < access.when:
            last_sync = syncs.popleft()
            recent.clear()
            reads.clear()
        if not access.is_write:
            around = body.ancestors(access.node)
            if any(isinstance(each, ir.Call) and each.name == "printf" for each in around):
                # A stale value in a message changes no result.
                continue
            reads[access.array].append(access)
            if pair := neighbours.source(access, recent[access.array]):
                yield pair[0], access, pair[1]
            continue
        recent[access.array].append(access)
        loop = next((a for a in body.ancestors(access.node) if isinstance(a, ir.Loop)), None)
        if loop and last_sync < loop.at and not (syncs and syncs[0] <= loop.end):
            # The next turn reads what this one wrote.
            for read in reads[access.array]:
                if read.node.at > loop.at and neighbours.is_tree_step(access, read, loop):
                    yield access, read, STEP


def _is_between_warps(context: Context, sync: ir.Node, frame: Frame) -> bool:
    """As in `if (step > 32) __syncthreads()`, which leaves a loop's last steps without one."""
    for test, result in tests_around(frame.body, sync):
        if result and isinstance(test, ir.Binary) and test.op in (">", ">="):
            is_counter = context.threads.of(test.left, frame) & Varies.COUNTER
            is_named = getattr(test.right, "id", "") == "warpSize"
            return bool(is_counter) and (is_named or context.values.exact(test.right, frame) == 32)
    return False


def _hazard(context: Context, frame: Frame, pairs: list[Pair]) -> Hazard:
    write, read, _ = pairs[0]
    name, symbol = write.array.name, frame.symbol
    is_volatile = all(one.is_volatile and other.is_volatile for one, other, _ in pairs)
    is_tree = any(kind == STEP for _, _, kind in pairs)
    mask = 0
    related = []
    for one, other, _ in pairs:
        compiled = (context.program.compiled(symbol, each.node.at) for each in (one, other))
        mask |= next(compiled) & next(compiled)
        related += [
            related_at(frame, one.node, "written here"),
            related_at(frame, other.node, "read here"),
        ]
    is_lockstep = is_tree or is_volatile
    return context.hazard(
        rules.WARP_SYNCHRONOUS if is_lockstep else rules.EXCHANGE,
        frame,
        read.node,
        f"This reads what another lane wrote to `{name}`, with no sync in between.",
        mask=mask,
        facts={"volatile": is_volatile} if is_lockstep else None,
        related=one_per_line(related, symbol.locate(read.node.at, read.node.end)),
        confidence=None if is_tree else Confidence.MEDIUM,
    )
