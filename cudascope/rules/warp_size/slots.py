"""Finds the places in a function where a value plays the part of the warp's width."""

from collections.abc import Iterator
from typing import NamedTuple

from cudascope.analysis.context import Context
from cudascope.analysis.threads import Varies
from cudascope.analysis.warps import TILES, WarpOperation
from cudascope.model import ir
from cudascope.program.body import without_casts
from cudascope.program.flow import Frame
from cudascope.rules.warp_size.naming import is_about_warps, promised_values
from cudascope.rules.warp_size.surroundings import Surroundings

_LANE = {("%", 32), ("&", 31)}
_WARP = {("/", 32), (">>", 5), ("&", -32)}
_SCALE = {("*", 32), ("<<", 5)}
_LAST_LANE = {("==", 31), ("!=", 31), ("<", 32), (">=", 32), ("<=", 31), (">", 31), (">", 32)}
_BARRIERS = frozenset({"__syncthreads", "sync"})
_NOT_AN_INDEX = Varies.DATA | Varies.INPUT | Varies.COUNTER


class Slot(NamedTuple):
    """`node` comes to `value` on CUDA. An `is_safe` slot stays right on a wider warp."""

    node: ir.Node
    frame: Frame
    value: int
    role: str
    is_safe: bool = False


class Slots:
    def __init__(self, context: Context, surroundings: Surroundings, frame: Frame) -> None:
        self._context = context
        self._frame = frame
        self._body = frame.body
        self._surroundings = surroundings
        #: The expressions that give a lane's or a warp's number.
        self._lanes: set[ir.Node] = set()
        self._warps: set[ir.Node] = set()

    def find(self) -> list[Slot]:
        found = list(self._indices())
        operations = self._context.warps.of(self._frame.symbol)
        for operation in operations:
            found += self._operands(operation)
        is_aware = bool(found) or self._is_aware
        for node in self._body.nodes:
            if isinstance(node, ir.Binary):
                found += self._arithmetic(node, is_aware)
            elif isinstance(node, ir.Loop) and is_aware:
                found += self._stride(node)
            elif isinstance(node, ir.Decl) and node.dims and is_aware:
                found += self._scratch(node)
            elif isinstance(node, ir.Name) and node.id in TILES and node.args:
                found += self._slot(node.args[0], 32, "a tile's width", is_safe=True)
        return found

    @property
    def _is_aware(self) -> bool:
        return self._surroundings.is_aware(self._frame.symbol)

    def _value(self, node: ir.Node, frame: Frame | None = None) -> int | None:
        found = self._context.values.on_cuda(node, frame or self._frame, outward=True) - {None}
        value = found.pop() if len(found) == 1 else None
        return value if isinstance(value, int) else None

    def _slot(
        self,
        node: ir.Node,
        value: int,
        role: str,
        frame: Frame | None = None,
        is_safe: bool = False,
    ) -> list[Slot]:
        frame = frame or self._frame
        return (
            [Slot(node, frame, value, role, is_safe)] if self._value(node, frame) == value else []
        )

    def _indices(self) -> Iterator[Slot]:
        """A thread's index, split into its warp and its lane."""
        doubtful, is_sure = [], False
        for node in self._body.all(ir.Binary):
            if node.op not in ("%", "&", "/", ">>"):
                continue
            is_swapped = node.op == "&" and isinstance(node.left, ir.Number)
            index, width = (node.right, node.left) if is_swapped else (node.left, node.right)
            is_named = self._is_width_name(width) or self._gives_warp_thing(node)
            varies = self._context.threads.of(index, self._frame)
            is_index = bool(varies & Varies.THREAD) and not varies & Varies.DATA
            if not (is_index or is_named or varies & Varies.INPUT):
                continue
            if not is_index and not is_named:
                varies = self._outward(index) if self._is_aware else varies
                is_index = bool(varies & Varies.THREAD) and not varies & Varies.DATA
            key = (node.op, self._value(width) or 0) if is_index or is_named else ("", 0)
            if key not in _LANE | _WARP or (self._is_bit_position(node) and not is_named):
                continue
            if not is_index and not self._is_width_name(width) and self._picks_a_bit(node):
                continue
            is_pure = is_index and not varies & _NOT_AN_INDEX
            is_leader = key in _LANE and varies == Varies.THREAD and self._is_tested_for_zero(node)
            is_counted = not is_index and key in _WARP and not varies & Varies.INPUT
            role = (
                "a lane index" if key in _LANE else "a warp count" if is_counted else "a warp index"
            )
            slot = Slot(width, self._frame, abs(key[1]), role)
            if is_named or is_leader or (is_pure and self._is_aware):
                is_sure |= bool(is_index)
                (self._lanes if key in _LANE else self._warps).add(node)
                yield slot
            elif is_pure or (is_index and self._is_aware and not varies & Varies.COUNTER):
                doubtful.append((node, key, slot))
        for node, key, slot in doubtful if is_sure else ():
            (self._lanes if key in _LANE else self._warps).add(node)
            yield slot

    def _outward(self, node: ir.Node) -> Varies:
        return self._context.threads.of(node, self._frame, outward=True)

    def _is_width_name(self, node: ir.Node) -> bool:
        return any(isinstance(n, ir.Name) and promised_values(n.id) for n in ir.walk(node))

    def _holder(self, node: ir.Node) -> ir.Node | None:
        """What takes the value of an expression, past any arithmetic on it."""
        for parent in self._body.ancestors(node):
            is_broadcast = isinstance(parent, ir.Call) and parent.name.startswith("__shfl")
            if not is_broadcast and not isinstance(parent, ir.Cast | ir.Binary | ir.Items):
                return parent
        return None

    def _gives_warp_thing(self, node: ir.Node) -> bool:
        """Whether its result is called a warp or a lane."""
        holder = self._holder(node)
        target = holder.target if isinstance(holder, ir.Assign) else holder
        if isinstance(target, ir.Decl):
            return is_about_warps(target.name) and node not in target.dims
        if isinstance(holder, ir.Assign):
            return is_about_warps(getattr(target, "id", None) or getattr(target, "field", ""))
        is_result = isinstance(holder, ir.Jump) or holder is self._body.code.body
        return is_result and is_about_warps(self._frame.symbol.name)

    def _places(self, node: ir.Node) -> list[ir.Node]:
        """An expression, and the uses of the variable that it sets."""
        parent = self._body.parents.get(node)
        while isinstance(parent, ir.Cast):
            node, parent = parent, self._body.parents.get(parent)
        return [node, *self._body.uses(parent)] if isinstance(parent, ir.Decl) else [node]

    def _is_bit_position(self, node: ir.Node) -> bool:
        """As in `word >> (i & 31)`. In a ballot the bits are lanes, though."""
        if any(each.op == "ballot" for each in self._context.warps.of(self._frame.symbol)):
            return False
        parent = self._body.parents.get(node)
        return isinstance(parent, ir.Binary) and parent.op in ("<<", ">>") and parent.right is node

    def _picks_a_bit(self, node: ir.Node) -> bool:
        return any(map(self._is_bit_position, self._places(node)))

    def _is_tested_for_zero(self, node: ir.Node) -> bool:
        for place in self._places(node):
            parent = self._body.parents.get(place)
            if isinstance(parent, ir.Unary) and parent.op == "!":
                return True
            is_test = isinstance(parent, ir.Binary) and parent.op in ("==", "!=")
            if is_test and isinstance(parent, ir.Binary) and self._value(parent.right) == 0:
                return True
        return False

    def _is_one_of(self, node: ir.Node, found: set[ir.Node], words: tuple[str, ...] = ()) -> bool:
        node = without_casts(node)
        if isinstance(node, ir.Call) and isinstance(node.callee, ir.Member):
            # A tile's own numbers: `warp.meta_group_rank()` and `warp.thread_rank()`.
            is_warp = is_about_warps(getattr(node.callee.base, "id", ""))
            wanted = "meta_group_rank" if found is self._warps else "thread_rank"
            return node.name == wanted and (is_warp or found is self._warps)
        if not isinstance(node, ir.Name):
            return node in found
        if any(word in node.id.lower() for word in words) and is_about_warps(node.id):
            return True
        sources = self._context.flow.definitions(node, self._frame)
        return any(without_casts(value) in found for value, _ in sources)

    def _is_lane(self, node: ir.Node) -> bool:
        return self._is_one_of(node, self._lanes, ("lane",))

    def _is_thread(self, node: ir.Node) -> bool:
        return self._context.threads.of(node, self._frame) & ~Varies.SHAPE == Varies.THREAD

    def _operands(self, operation: WarpOperation) -> Iterator[Slot]:
        if operation.width:
            found = self._context.values.on_cuda(operation.width, self._frame, outward=True)
            # One of several widths is a group's size, which a wider warp holds just as well.
            if 32 in found and not found & {2, 4, 8, 16}:
                yield Slot(operation.width, self._frame, 32, f"the width of `{operation.name}`")
        if operation.lane:
            is_distance = any(way in operation.name for way in ("up", "down", "xor"))
            yield from self._lane_argument(operation.lane, self._frame, is_distance, 0)

    def _lane_argument(
        self, node: ir.Node, frame: Frame, is_distance: bool, depth: int
    ) -> Iterator[Slot]:
        """The lane or the distance that a shuffle is given, perhaps by a loop in a caller."""
        flow = self._context.flow
        fixed, role = (16, "a shuffle tree's first step") if is_distance else (31, "the last lane")
        if not isinstance(node, ir.Name) or not flow.meaning(node, frame).locals:
            yield from self._slot(node, fixed, role, frame)
        for name in ir.walk(node):
            meaning = flow.meaning(name, frame) if isinstance(name, ir.Name) else None
            for local in meaning.locals if meaning else ():
                assert meaning
                scope = meaning.frame
                if not isinstance(local, ir.Decl):
                    continue
                if scope.body.assignments(local):
                    yield from self._loop_bounds(local, scope)
                elif flow.is_parameter(local, scope) and name is node and depth < 3:
                    for given, outer in flow.arguments(local, scope, outward=True):
                        yield from self._lane_argument(given, outer, is_distance, depth + 1)
                elif name is node and local.value and depth < 3:
                    yield from self._lane_argument(local.value, scope, is_distance, depth + 1)

    def _loop_bounds(self, counter: ir.Decl, frame: Frame) -> Iterator[Slot]:
        body, role = frame.body, "the span of a loop of shuffles"
        stores = body.assignments(counter)
        starts = [counter.value, *(store.value for store in stores if store.op == "=")]
        is_halved = any(store.op in (">>=", "/=", "=") for store in stores)
        is_doubled = any(store.op in ("<<=", "*=") for store in stores)
        for start in filter(None, starts):
            for value in (16, 32) if is_halved else (31,):
                yield from self._slot(start, value, role, frame)
        for use in body.uses(counter):
            test = body.parents.get(use)
            is_bound = isinstance(test, ir.Binary) and isinstance(body.parents.get(test), ir.Loop)
            if is_bound and isinstance(test, ir.Binary) and test.left is use:
                limits = {"<": (32,) if is_doubled else (32, 5), "<=": (16, 31, 32)}.get(
                    test.op, ()
                )
                for value in limits:
                    yield from self._slot(test.right, value, role, frame)

    def _arithmetic(self, node: ir.Binary, is_aware: bool) -> list[Slot]:
        op, left, right = node.op, node.left, node.right
        if op in ("*", "<<"):
            for count, width in ((left, right), (right, left))[: 2 if op == "*" else 1]:
                is_count = self._is_one_of(count, self._warps) or _names_warps(count)
                if is_count and (op, value := self._value(width) or 0) in _SCALE:
                    return [Slot(width, self._frame, value, "the threads in a number of warps")]
        elif op in ("/", ">>") and is_aware and node not in self._warps:
            is_block = self._context.threads.of(left, self._frame) == Varies.SHAPE
            if is_block and (op, value := self._value(right) or 0) in _WARP:
                return [Slot(right, self._frame, value, "a warp count")]
        elif op == "+" and is_aware and self._is_second_warp(node):
            return self._slot(right, 32, "the values of the second warp")
        elif op in ("==", "!=", "<", ">=", "<=", ">"):
            is_lane = is_aware and self._is_lane(left)
            is_first_warp = op in ("<", ">=") and self._is_thread(left) and self._guards_warp(node)
            if (is_lane or is_first_warp) and (op, value := self._value(right) or 0) in _LAST_LANE:
                role = "the last lane" if is_lane else "the end of the first warp"
                return [Slot(right, self._frame, value, role)]
        return []

    def _is_second_warp(self, offset: ir.Binary) -> bool:
        """As `part[t + 32]` under `t < 32`, where a reduction hands over to its last warp."""
        if not isinstance(self._body.parents.get(offset), ir.Index) or not self._is_thread(offset):
            return False
        tests = (a.test for a in self._body.ancestors(offset) if isinstance(a, ir.If))
        return any(
            isinstance(test, ir.Binary)
            and (test.op, self._value(test.right)) == ("<", 32)
            and self._guards_warp(test)
            for test in tests
        )

    def _guards_warp(self, test: ir.Node) -> bool:
        """Whether a branch on it holds work for one warp: warp operations, or an unsynced tree."""
        branch = next((a for a in self._body.ancestors(test) if isinstance(a, ir.If)), None)
        if branch is None or not branch.test.at <= test.at < branch.test.end:
            return False
        inside = list(ir.walk(branch.then))
        calls = [node for node in inside if isinstance(node, ir.Call)]
        if any(call.name in _BARRIERS and isinstance(call.callee, ir.Name) for call in calls):
            return False
        if any(found.node in inside for found in self._context.warps.of(self._frame.symbol)):
            return True
        callees = [s for call in calls for s in self._context.flow.callees(call, self._frame)]
        if any(
            self._surroundings.is_aware(s) or "volatile" in s.definition.mentions for s in callees
        ):
            return True
        offsets = {
            n.right.value
            for n in inside
            if isinstance(n, ir.Binary) and isinstance(n.right, ir.Number)
        }
        return offsets >= {16, 8, 4, 2}

    def _stride(self, loop: ir.Loop) -> list[Slot]:
        """A loop in which each lane takes every 32nd item."""
        start, step = loop.start, loop.step
        first = start.value if isinstance(start, ir.Decl | ir.Assign) else None
        if first is None or not isinstance(step, ir.Assign) or step.op != "+=":
            return []
        from_lane = any(map(self._is_lane, ir.walk(first)))
        if from_lane or (not self._lanes and self._is_aware and self._is_thread(first)):
            return self._slot(step.value, 32, "the stride of a loop over lanes")
        return []

    def _is_lent_to_warps(self, array: ir.Node) -> bool:
        """Whether an array, or one of its rows, is handed to a helper that works in warps."""
        call = self._body.parents.get(array)
        call = self._body.parents.get(call) if isinstance(call, ir.Index) else call
        callees = self._context.flow.callees(call, self._frame) if isinstance(call, ir.Call) else []
        return any(map(self._surroundings.is_aware, callees))

    def _scratch(self, decl: ir.Decl) -> Iterator[Slot]:
        """An array with a slot for each warp, or for each lane."""
        if "__shared__" not in decl.type.words:
            return
        for use in self._body.uses(decl):
            if self._is_lent_to_warps(use):
                yield from self._slot(
                    decl.dims[-1], 32, "an array with a slot per warp", is_safe=True
                )
            node: ir.Node = use
            for dim in decl.dims:
                access = self._body.parents.get(node)
                if not isinstance(access, ir.Index):
                    break
                node = access
                if self._is_one_of(access.index, self._warps, ("warp", "wid")):
                    is_split = isinstance(dim, ir.Binary) and dim.op == "/"
                    size = dim.right if is_split and isinstance(dim, ir.Binary) else dim
                    yield from self._slot(size, 32, "an array with a slot per warp", is_safe=True)
                elif isinstance(access.index, ir.Number) and self._value(dim) == 32:
                    yield from self._slot(access.index, 31, "the last slot", is_safe=True)
                elif self._is_lane(access.index):
                    yield from self._slot(dim, 32, "an array with a slot per lane", is_safe=True)


def _names_warps(node: ir.Node) -> bool:
    """Whether it is called a number of warps or a warp's index, rather than a width or a shape."""
    node = without_casts(node)
    name = node.qualified if isinstance(node, ir.Name) else getattr(node, "field", "")
    plain = name.lower().replace("_", "")
    is_count = any(word in plain for word in ("warps", "warpcount", "warpid", "numwarp", "nwarp"))
    return (
        (is_count or plain in ("warp", "wid"))
        and "warpshape" not in plain
        and "warpsize" not in plain
    )
