"""How a value depends on the thread that computes it."""

from enum import IntFlag

from cudascope.model import ir
from cudascope.model.index import Kind
from cudascope.program.flow import Flow, Frame

_MAX_DEPTH = 60


class Varies(IntFlag):
    """What an expression is computed from. With none of these it is a constant."""

    #: Arithmetic on the thread's index in its block, or on its lane.
    THREAD = 1
    BLOCK = 2
    #: The block's or the grid's size.
    SHAPE = 4
    #: Memory, or a call, that gives each thread its own value.
    DATA = 8
    #: A parameter, memory at one address, or a result that isn't known.
    INPUT = 16
    #: A variable that is updated, such as a loop's counter.
    COUNTER = 32

    @property
    def per_thread(self) -> bool:
        return bool(self & (Varies.THREAD | Varies.DATA))


CONSTANT = Varies(0)
_BUILT_INS = {
    "threadIdx": Varies.THREAD, "blockIdx": Varies.BLOCK,
    "blockDim": Varies.SHAPE, "gridDim": Varies.SHAPE,
    "hipThreadIdx_x": Varies.THREAD, "hipBlockIdx_x": Varies.BLOCK, "hipBlockDim_x": Varies.SHAPE,
}  # fmt: skip
_INDEX_CALLS = {
    "thread_rank": Varies.THREAD, "thread_index": Varies.THREAD, "meta_group_rank": Varies.THREAD,
    "__lane_id": Varies.THREAD, "LaneId": Varies.THREAD,
    "group_index": Varies.BLOCK, "block_rank": Varies.BLOCK,
}  # fmt: skip
_ARITHMETIC_CALLS = frozenset({"__mul24", "__umul24", "min", "max", "uint32_t", "uint", "size_t"})
#: Their result is the same in the whole block, whatever goes in.
_BLOCK_WIDE = frozenset({"__syncthreads_count", "__syncthreads_and", "__syncthreads_or"})


class Threads:
    def __init__(self, flow: Flow) -> None:
        self._flow = flow
        self._known: dict[tuple[ir.Node, Frame, bool], Varies] = {}
        self._depth = 0

    def of(self, node: ir.Node, frame: Frame, outward: bool = False) -> Varies:
        """With `outward`, a parameter varies as its callers' arguments do."""
        if isinstance(node, ir.Number | ir.Type | ir.Text):
            return CONSTANT
        key = (node, frame, outward)
        if key not in self._known:
            if self._depth > _MAX_DEPTH:
                return Varies.INPUT
            self._known[key] = Varies.COUNTER
            self._depth += 1
            self._known[key] = self._compute(node, frame, outward)
            self._depth -= 1
        return self._known[key]

    def _compute(self, node: ir.Node, frame: Frame, outward: bool) -> Varies:
        match node:
            case ir.Name():
                return self._name(node, frame, outward)
            case ir.Call():
                return self._call(node, frame, outward)
            case ir.Unary(op="sizeof") | ir.Lambda():
                return CONSTANT
        found = CONSTANT
        for child in node.children():
            found |= self.of(child, frame, outward) if child else CONSTANT
        is_load = isinstance(node, ir.Index) or (isinstance(node, ir.Unary) and node.op == "*")
        return _loaded(found) if is_load else found

    def _name(self, name: ir.Name, frame: Frame, outward: bool) -> Varies:
        flow = self._flow
        meaning = flow.meaning(name, frame)
        if not meaning.locals and name.id in _BUILT_INS:
            return _BUILT_INS[name.id]
        if any(s.kind is not Kind.MACRO for s in meaning.symbols):
            return CONSTANT if meaning.symbols[-1].kind is Kind.CONSTANT else Varies.INPUT
        found, scope = CONSTANT, meaning.frame
        for local in meaning.locals:
            if local in scope.body.code.template:
                return CONSTANT
            if "__shared__" in local.type.words:
                return Varies.INPUT
            if local in scope.body.code.params:
                is_kernel = scope.symbol in flow.program.kernel_numbers
                if is_kernel or not (scope.site or outward):
                    found |= Varies.INPUT
                    outward = False
            if any(store.op != "=" for store in scope.body.assignments(local)):
                found |= Varies.COUNTER
            for asm in scope.body.all(ir.Asm):
                if any(isinstance(o, ir.Name) and o.id == local.name for o in asm.outputs):
                    is_index = "%laneid" in asm.template or "%tid" in asm.template
                    found |= Varies.THREAD if is_index else Varies.INPUT
        sources = list(flow.definitions(name, frame, outward))
        for value, outer in sources:
            found |= self.of(value, outer, outward)
        return found if sources or found else Varies.INPUT

    def _call(self, call: ir.Call, frame: Frame, outward: bool) -> Varies:
        if call.name in _BLOCK_WIDE:
            return Varies.INPUT
        callees = self._flow.callees(call, frame)[:2] if frame.depth < 4 else []
        small = [s for s in callees if s.definition.lines <= 12 and not frame.is_inside(s)]
        found = CONSTANT
        for callee in small:
            inner = self._flow.enter(callee, call, frame)
            for result in inner.body.results:
                found |= self.of(result, inner, outward)
        if small:
            return found
        if call.name in _INDEX_CALLS:
            return _INDEX_CALLS[call.name]
        if call.name.startswith("atomic"):
            return Varies.DATA
        for arg in call.args:
            found |= self.of(arg, frame, outward)
        if call.name.startswith("__shfl") and not found & Varies.DATA:
            # Broadcasting an index keeps it an index.
            return found
        return found if call.name in _ARITHMETIC_CALLS else _loaded(found)


def _loaded(address: Varies) -> Varies:
    return Varies.DATA if address.per_thread else Varies.INPUT
