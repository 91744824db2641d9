"""How a value depends on the thread that computes it."""

import re
from enum import IntFlag

from cudascope.analysis.semantics.resolver import Frame, Resolver
from cudascope.model import ir
from cudascope.model.index import Kind
from cudascope.program.body import Body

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
#: So may be that of a helper which holds one of these, after an exchange through shared memory.
_COMBINING = re.compile(r"__syncthreads|__(all|any|shfl_xor)(_sync)?\(")


class Threads:
    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver
        self._known: dict[tuple[ir.Node, Frame, bool], Varies] = {}
        self._asm: dict[Body, dict[str, Varies]] = {}
        self._depth = 0

    def of(self, node: ir.Node, frame: Frame, merge_callers: bool = False) -> Varies:
        """With `merge_callers`, a parameter varies as its callers' arguments do."""
        if isinstance(node, ir.Number | ir.Type | ir.Text):
            return CONSTANT
        key = (node, frame, merge_callers)
        if key not in self._known:
            if self._depth > _MAX_DEPTH:
                return Varies.INPUT
            self._known[key] = Varies.COUNTER
            self._depth += 1
            try:
                self._known[key] = self._compute(node, frame, merge_callers)
            finally:
                self._depth -= 1
        return self._known[key]

    def _compute(self, node: ir.Node, frame: Frame, merge_callers: bool) -> Varies:
        match node:
            case ir.Name():
                return self._name(node, frame, merge_callers)
            case ir.Call():
                return self._call(node, frame, merge_callers)
            case ir.Unary(op="sizeof") | ir.Lambda():
                return CONSTANT
        found = CONSTANT
        for child in node.children():
            found |= self.of(child, frame, merge_callers) if child else CONSTANT
        is_quotient = isinstance(node, ir.Binary) and node.op == "/"
        if (
            is_quotient
            and found & Varies.THREAD
            and self._is_block_size(node, frame, merge_callers)
        ):
            return found & ~Varies.THREAD | Varies.BLOCK
        is_load = isinstance(node, ir.Index) or (isinstance(node, ir.Unary) and node.op == "*")
        return _loaded(found) if is_load else found

    def _is_block_size(self, quotient: ir.Node, frame: Frame, merge_callers: bool) -> bool:
        """Whether it divides by the block's size alone, which gives the whole block one result."""
        divisor = quotient.children()[1]
        is_plain = isinstance(divisor, ir.Name | ir.Member)
        sources = self._resolver.definitions(divisor, frame) if isinstance(divisor, ir.Name) else ()
        is_plain &= all(isinstance(value, ir.Member) for value, _ in sources)
        return bool(is_plain and divisor and self.of(divisor, frame, merge_callers) == Varies.SHAPE)

    def _name(self, name: ir.Name, frame: Frame, merge_callers: bool) -> Varies:
        resolver = self._resolver
        meaning = resolver.resolve(name, frame)
        if not meaning.locals and name.id in _BUILT_INS:
            return _BUILT_INS[name.id]
        if any(s.kind is not Kind.MACRO for s in meaning.symbols):
            return CONSTANT if meaning.symbols[-1].kind is Kind.CONSTANT else Varies.INPUT
        found, scope = CONSTANT, meaning.frame
        stale: set[ir.Node] = set()
        for local in meaning.locals:
            if local in scope.body.code.template:
                return CONSTANT
            if "__shared__" in local.type.words:
                return Varies.INPUT
            if isinstance(local, ir.Decl) and "&" in local.type.words and local.value:
                # What is stored through a reference is the memory's, not this thread's.
                return self.of(local.value, scope, merge_callers)
            if local in scope.body.code.params:
                is_kernel = scope.symbol in resolver.program.kernel_numbers
                if is_kernel or not (scope.site or merge_callers):
                    found |= Varies.INPUT
                    merge_callers = False
            stores = scope.body.assignments(local)
            if stores and scope is frame:
                stores, is_replaced = reaching_stores(scope.body, stores, name)
                stale.update(store.value for store in scope.body.assignments(local))
                stale.difference_update(store.value for store in stores)
                if is_replaced and isinstance(local, ir.Decl) and local.value:
                    stale.add(local.value)
            if any(store.op != "=" for store in stores):
                found |= Varies.COUNTER
            found |= self._asm_outputs(scope).get(local.name, CONSTANT)
        sources = [
            each
            for each in resolver.definitions(name, frame, merge_callers)
            if each.node not in stale
        ]
        for value, outer in sources:
            found |= self.of(value, outer, merge_callers)
        return found if sources or found else Varies.INPUT

    def _asm_outputs(self, frame: Frame) -> dict[str, Varies]:
        if frame.body not in self._asm:
            self._asm[frame.body] = {
                output.id: Varies.THREAD
                if "%laneid" in asm.template or "%tid" in asm.template
                else Varies.INPUT
                for asm in frame.body.all(ir.Asm)
                for output in asm.outputs
                if isinstance(output, ir.Name)
            }
        return self._asm[frame.body]

    def _call(self, call: ir.Call, frame: Frame, merge_callers: bool) -> Varies:
        callees = self._resolver.callees(call, frame)[:2] if frame.depth < 4 else []
        combines = any(_COMBINING.search(s.definition.mentions) for s in callees)
        if combines or call.name in _BLOCK_WIDE:
            return Varies.INPUT
        small = [s for s in callees if s.definition.lines <= 12 and not frame.is_inside(s)]
        found = CONSTANT
        for callee in small:
            inner = self._resolver.enter(callee, call, frame)
            for result in inner.body.results:
                found |= self.of(result, inner, merge_callers)
        if small:
            return found
        if call.name in _INDEX_CALLS:
            return _INDEX_CALLS[call.name]
        if call.name.startswith("atomic"):
            return Varies.DATA
        for arg in call.args:
            found |= self.of(arg, frame, merge_callers)
        if call.name.startswith("__shfl") and not found & Varies.DATA:
            # Broadcasting an index keeps it an index.
            return found
        return found if call.name in _ARITHMETIC_CALLS else _loaded(found)


def reaching_stores(
    body: Body, stores: list[ir.Assign], use: ir.Node
) -> tuple[list[ir.Assign], bool]:
    """Those of a variable's stores that a use can see, and whether they hide its first value."""
    around = list(body.ancestors(use))
    # The test of a `do` loop comes after its body.
    around += [a.body for a in around if isinstance(a, ir.Loop) and a.keyword == "do"]
    last = None
    for store in reversed(stores):
        parent = body.parents.get(store)
        if isinstance(parent, ir.Block) and parent not in around:
            # As in `for (i = 0, j = 0; ...)`.
            outer = body.parents.get(parent)
            parent = outer if isinstance(outer, ir.Loop) and outer.start is parent else None
        is_certain = isinstance(parent, ir.Block) or (
            isinstance(parent, ir.Loop)
            and parent.start is not None
            and store.end <= parent.start.end
        )
        if store.op == "=" and store.end <= use.at and is_certain and parent in around:
            last = store
            break
    first = last.at if last else -1
    # A later store comes round again, in a loop that doesn't repeat the one that hides the rest.
    loops = (a for a in around if isinstance(a, ir.Loop) and a.body.at > first)
    end = max((loop.end for loop in loops), default=use.at)
    return [store for store in stores if first <= store.at and store.end <= end], last is not None


def _loaded(address: Varies) -> Varies:
    return Varies.DATA if address.per_thread else Varies.INPUT
