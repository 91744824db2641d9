"""Decides whether a read of shared memory gets what another thread wrote.

It says so only for shapes that leave little doubt: a leader's store, a neighbour's slot, and a
sweep over slots that each thread filled one of.
"""

from collections.abc import Reversible

from cudascope.analysis.context import Context
from cudascope.analysis.semantics.resolver import Frame
from cudascope.analysis.semantics.thread_dependence import Varies
from cudascope.model import ir
from cudascope.rules.warp_sync.accesses import Access
from cudascope.rules.warp_sync.guards import picks_one_lane, tests_around
from cudascope.rules.warp_sync.sums import ONE, Sum, Sums, add

#: A step of a reduction or a scan, and any other hand-over.
STEP, HANDOVER = "step", "handover"
_WARP = 32
_GEOMETRIC = (">>=", "/=", "<<=", "*=")


class Neighbours:
    def __init__(self, context: Context, frame: Frame) -> None:
        self._context = context
        self._frame = frame
        self._body = frame.body
        self._sums = Sums(context, frame)

    def source(self, read: Access, writes: Reversible[Access]) -> tuple[Access, str] | None:
        """The latest of the writes that it gets from another thread, and how."""
        for write in reversed(writes):
            if not self._can_follow(write, read):
                continue
            gaps = self._gaps(write, read)
            if not any(gaps):
                # The slot is the reader's own, unless only a leader wrote it.
                return (write, HANDOVER) if self._is_broadcast(write, read) else None
            if self._is_transposed(write, read):
                return write, HANDOVER
            moved = [(gap, index) for gap, index in zip(gaps, write.indices, strict=True) if gap]
            if len(moved) == 1 and (kind := self._shift(*moved[0], write, read)):
                return write, kind
        return None

    def is_tree_step(self, write: Access, read: Access, loop: ir.Loop) -> bool:
        """As `part[t] += part[t + d]`, in a loop that halves or doubles `d`."""
        moved = [(g, i) for g, i in zip(self._gaps(write, read), write.indices, strict=True) if g]
        if len(moved) != 1 or not self._thread_terms(self._sums.of(moved[0][1])):
            return False
        gap, index = moved[0]
        own = self._sums.variables(self._sums.of(index))
        for counter in self._sums.variables(gap) - own:
            stores = self._body.assignments(counter) if isinstance(counter, ir.Decl) else []
            steps = [store for store in stores if loop.at < store.at < loop.end]
            if any(_is_geometric(store) for store in steps if store is not loop.start):
                return True
        return False

    def _gaps(self, write: Access, read: Access) -> list[Sum]:
        pairs = zip(write.indices, read.indices, strict=False)
        return [add(self._sums.of(after), self._sums.of(before), -1) for before, after in pairs]

    def _can_follow(self, write: Access, read: Access) -> bool:
        """Whether one run can make both, with the variables in their indices unchanged."""
        if len(write.indices) != len(read.indices):
            return False
        symbol, conditions = self._frame.symbol, self._context.conditions
        one, other = (conditions.branch_at(*symbol.place(each.node.at)) for each in (write, read))
        if one != other and min(one, other) >= 0:
            outer = symbol.file.unit.branches[min(one, other)]
            if not outer.at <= write.node.at <= read.node.at < outer.end:
                return False
        needed = dict(tests_around(self._body, write.node))
        if any(
            needed.get(test, result) != result
            for test, result in tests_around(self._body, read.node)
        ):
            return False
        around = set(self._body.ancestors(read.node))
        for parent in self._body.ancestors(write.node):
            if parent in around:
                if getattr(self._body.parents.get(parent), "keyword", "") == "switch":
                    return False
                break
            ends = parent.items[-1:] if isinstance(parent, ir.Block) else ()
            if isinstance(parent, ir.Lambda) or any(isinstance(each, ir.Jump) for each in ends):
                return False
        both = self._variables(write) & self._variables(read)
        return not any(
            write.when <= store.at < read.when
            for local in both | {write.array}
            if isinstance(local, ir.Decl) and (local.type.pointers or local is not write.array)
            for store in self._body.assignments(local)
        )

    def _variables(self, access: Access) -> frozenset[ir.Node]:
        return frozenset(v for i in access.indices for v in self._sums.variables(self._sums.of(i)))

    def _leaders(self, access: Access) -> list[ir.Node]:
        tests = tests_around(self._body, access.node)
        return [t for t, result in tests if picks_one_lane(self._context, t, result, self._frame)]

    def _is_broadcast(self, write: Access, read: Access) -> bool:
        """One lane wrote a slot that isn't its alone, and lanes that weren't picked read it."""
        leaders = self._leaders(write)
        if not leaders or self._leaders(read):
            return False
        tested = {t for test in leaders for n in ir.walk(test) for t in self._sums.of(n)}
        own = (term for i in write.indices for term in self._thread_terms(self._sums.of(i)))
        return not any(term in tested and self._is_whole_index(term) for term in own)

    def _is_whole_index(self, term: int) -> bool:
        node = self._sums.terms[term].node
        return not (isinstance(node, ir.Binary) and node.op in ("/", ">>"))

    def _is_transposed(self, write: Access, read: Access) -> bool:
        before, after = ([self._sums.of(i) for i in each.indices] for each in (write, read))
        return len(before) == 2 and before == after[::-1] and all(map(self._thread_terms, before))

    def _thread_terms(self, found: Sum) -> list[int]:
        return [t for t in found if t != ONE and self._is_thread(t)]

    def _is_thread(self, term: int) -> bool:
        """Where no caller tells, the index of a volatile array is taken to be the thread's."""
        if self._sums.varies(term) & Varies.THREAD:
            return True
        node, params = self._sums.terms[term].node, self._body.code.params
        return (
            isinstance(node, ir.Name)
            and any(local in params for local in self._body.binding(node))
            and any("volatile" in param.type.words for param in params)
            and self._frame.symbol not in self._context.program.kernel_numbers
            and not self._context.resolver.callers(self._frame.symbol)
        )

    def _shift(self, gap: Sum, index: ir.Node, write: Access, read: Access) -> str:
        """How a read that lies `gap` from the written slot comes to be another thread's."""
        written = self._sums.of(index)
        lanes = [term for term in self._thread_terms(written) if written[term] == 1]
        if not lanes or any(
            t != ONE and self._sums.varies(t) & Varies.DATA for t in (*written, *gap)
        ):
            return ""
        offset = gap.get(ONE, 0)
        if set(gap) == {ONE}:
            is_near = abs(offset) < _WARP and not self._is_beyond(write, offset)
            is_step = self._is_in_update(read) or self._is_in_update(write)
            return "" if not is_near or self._leaders(write) else STEP if is_step else HANDOVER
        dropped = [term for term in lanes if gap.get(term) in (-1, -2)]
        added = [term for term in gap if term != ONE and term not in dropped]
        if len(dropped) != 1 or self._leaders(write) or len(added) > 1:
            return ""
        if gap[dropped[0]] == -2:
            # Mirrored, as in `31 - lane`.
            return "" if added else HANDOVER
        if not added:
            # One fixed slot, which is its own only for the thread that it belongs to.
            return HANDOVER if 0 <= offset < _WARP and (offset or not self._leaders(read)) else ""
        node, varies = self._sums.terms[added[0]].node, self._sums.varies(added[0])
        if gap[added[0]] != 1 or offset or added[0] in written:
            return ""
        is_sweep = varies & Varies.COUNTER and not varies.per_thread
        return HANDOVER if is_sweep or self._is_rotation(node, dropped[0]) else ""

    def _is_rotation(self, node: ir.Node, lane: int) -> bool:
        """As `lane ^ 1`, or `(lane + 1) % 32`."""
        if not isinstance(node, ir.Binary) or node.op not in ("^", "%", "&"):
            return False
        inner = self._sums.of(node.left)
        return inner.get(lane) == 1 and (node.op == "^" or set(inner) == {lane, ONE})

    def _is_in_update(self, access: Access) -> bool:
        """Whether its statement both reads the array and writes to it."""
        stores = [a for a in self._body.ancestors(access.node) if isinstance(a, ir.Assign)]
        name = next((n.id for n in ir.walk(access.node) if isinstance(n, ir.Name)), "")
        return bool(stores) and sum(getattr(n, "id", "") == name for n in ir.walk(stores[-1])) > 1

    def _is_beyond(self, write: Access, offset: int) -> bool:
        """Whether a test such as `t < 8` keeps every writer below the slots that are read."""
        for test, result in tests_around(self._body, write.node):
            if result and isinstance(test, ir.Binary) and test.op == "<":
                bound = self._context.values.exact(test.right, self._frame)
                if bound is not None and bound <= abs(offset):
                    return True
        return False


def _is_geometric(store: ir.Assign) -> bool:
    value = store.value
    if store.op == "=" and isinstance(value, ir.Binary):
        return f"{value.op}=" in _GEOMETRIC
    return store.op in _GEOMETRIC or (
        store.op == "+=" and getattr(value, "id", 0) == getattr(store.target, "id", 1)
    )
