"""Widens the lane masks of code that follows the hardware's width.

A mask is followed forward to each of its uses, and backward to all that is combined with it,
through variables, parameters and results. One step that isn't understood stops the whole fix.
"""

import re
from collections.abc import Callable

from cudascope.analysis.gpu.warp_names import INTRINSICS
from cudascope.fixes.source import NoFixError
from cudascope.fixes.warps.calls import (
    BIT_SETS,
    EXCHANGES,
    extent,
    is_call_of,
    is_fixed_constant,
    is_full,
    is_spelled_out,
    use_active_lanes,
    warp_calls,
)
from cudascope.fixes.workbench import Draft, Workbench
from cudascope.model import ir
from cudascope.model.index import FUNCTION
from cudascope.program.files import Symbol

_UNSIGNED, _SIGNED = "compat_lane_mask", "compat_int_lane_mask"
_TYPES = {
    _UNSIGNED: re.compile(r"unsigned(\s+int)?|uint|(std::)?uint32_t"),
    _SIGNED: re.compile(r"(signed\s+)?int|(std::)?int32_t"),
}
_WIDE = re.compile(r"auto|compat_\w+|(std::)?uint64_t|unsigned\s+long\s+long(\s+int)?")
_ALL_64 = re.compile(r"(?i)~\s*0u?ll|0xf{16}")
_COUNTS = {"__popc": "compat_popc", "__ffs": "compat_ffs"}
_TAKES_64 = ("__popcll", "__ffsll", "compat_last_lane", "COMPAT_ACTIVE_MASK", *_COUNTS.values())
_BITWISE = ("&", "|", "^")
_PARTIAL = "A mask meets one of all lanes. Check that every block fills its wavefronts."


class LaneMasks:
    def __init__(self, bench: Workbench, draft: Draft) -> None:
        self._bench = bench
        self._draft = draft
        self._seen: set[tuple[str, object]] = set()
        self._pending: list[tuple[Callable[[Symbol, ir.Node], None], Symbol, ir.Node]] = []
        self._widened: dict[ir.Decl, Symbol] = {}

    def widen(self, symbol: Symbol, shifts: tuple[ir.Node, ...] = ()) -> None:
        """Fixes a definition's warp calls, and any further shifts that make a mask."""
        bench = self._bench
        for call in warp_calls(bench, symbol):
            if call.op in BIT_SETS:
                self._queue(self._used, symbol, call.node)
            if call.mask is None or is_fixed_constant(bench, call.mask):
                continue
            if call.op in EXCHANGES or is_full(bench, symbol, call.mask):
                use_active_lanes(bench, symbol, call.mask, self._draft)
            else:
                self._queue(self._made, symbol, call.mask)
        for shift in shifts:
            self._queue(self._made, symbol, shift)
            self._queue(self._used, symbol, shift)
        while self._pending:
            step, holder, node = self._pending.pop()
            step(holder, node)
        for decl, holder in self._widened.items():
            others = bench.program.peek(holder).all(ir.Decl)
            if any(d.type.name.at == decl.type.name.at and d not in self._widened for d in others):
                raise NoFixError(f"`{decl.name}` shares its declaration with another variable")

    def _queue(
        self, step: Callable[[Symbol, ir.Node], None], symbol: Symbol, node: ir.Node
    ) -> None:
        if (key := (step.__name__, node)) not in self._seen:
            self._seen.add(key)
            self._pending.append((step, symbol, node))

    def _used(self, symbol: Symbol, node: ir.Node) -> None:
        """Follows a mask into the expression around it."""
        parent = self._bench.program.peek(symbol).parents.get(node)
        match parent:
            case ir.Binary(op=op, left=left, right=right):
                self._in_binary(symbol, parent, op, node, right if node is left else left)
            case ir.Unary(op="!") | ir.If() | ir.Loop():
                pass
            case ir.Block() if symbol.kind is FUNCTION:
                pass
            case ir.Unary(op="~" | "-") if self._is_filter(symbol, parent):
                self._queue(self._used, symbol, parent)
            case ir.Choice(test=test):
                if node is not test:
                    self._both_ways(symbol, parent)
            case ir.Cast(type=kept) | ir.Decl(type=kept) if kept.name.id == "bool":
                pass
            case ir.Cast():
                self._both_ways(symbol, parent)
            case ir.Decl():
                self._queue(self._variable, symbol, parent)
            case ir.Assign(op="=" | "&=" | "|=" | "^=", target=target):
                self._queue(self._made, symbol, target)
                self._queue(self._used, symbol, parent)
            case ir.Assign(op=">>=", target=target) if node is target:
                pass
            case ir.Call():
                self._passed(symbol, parent, node)
            case ir.Jump(keyword="return") if node in self._bench.program.peek(symbol).results:
                self._queue(self._result, symbol, self._bench.program.peek(symbol).code.body)
            case _:
                raise self._stop(symbol, node)

    def _in_binary(
        self, symbol: Symbol, parent: ir.Binary, op: str, node: ir.Node, other: ir.Node
    ) -> None:
        number = other.value if isinstance(other, ir.Number) else None
        is_nonzero = number == 0 and op == (">" if node is parent.left else "<")
        if op in ("&&", "||") or (op, number) == ("&", 1) or is_nonzero:
            return
        if op in ("==", "!="):
            is_here = isinstance(node, ir.Call) and node.name in INTRINSICS
            if is_here and is_full(self._bench, symbol, other):
                use_active_lanes(self._bench, symbol, other, self._draft)
            else:
                self._queue(self._made, symbol, other)
        elif op in _BITWISE:
            self._both_ways(symbol, parent)
        elif node is parent.left and (op, number) in ((">>", None), (">>", 1), ("-", 1)):
            # A shift by a larger number picks a part of 32 lanes, such as the last.
            self._queue(self._used, symbol, parent)
        else:
            raise self._stop(symbol, node)

    def _both_ways(self, symbol: Symbol, node: ir.Node) -> None:
        self._queue(self._made, symbol, node)
        self._queue(self._used, symbol, node)

    def _is_filter(self, symbol: Symbol, complement: ir.Node) -> bool:
        """A complement sets the bits of lanes that don't exist, unless `&` drops them again."""
        parent = self._bench.program.peek(symbol).parents.get(complement)
        if not isinstance(parent, ir.Binary | ir.Assign) or parent.op not in ("&", "&="):
            return False
        return any(not isinstance(each, ir.Unary) for each in parent.children())

    def _passed(self, symbol: Symbol, call: ir.Call, node: ir.Node) -> None:
        bench, source = self._bench, self._bench.source_of(symbol)
        around = bench.program.peek(symbol).parents.get(call)
        if call.name in _COUNTS:
            self._draft.swap(source, call.callee.at, call.callee.end, _COUNTS[call.name])
        elif call.name == "__clz" and isinstance(around, ir.Binary):
            if not re.fullmatch(r"31\s*-\s*__clz", source.code[around.at : call.callee.end]):
                raise self._stop(symbol, node)
            self._draft.swap(source, around.at, call.callee.end, "compat_last_lane")
        elif call.name not in _TAKES_64 and not (call.name in INTRINSICS and node is call.args[0]):
            callee = self._callee(symbol, call)
            params = bench.program.peek(callee).code.params
            if node not in call.args[: len(params)]:
                raise self._stop(symbol, node)
            self._queue(self._variable, callee, params[call.args.index(node)])

    def _made(self, symbol: Symbol, node: ir.Node) -> None:
        """Makes an expression, which is or meets a mask, as wide as one."""
        bench, source = self._bench, self._bench.source_of(symbol)
        locals_ = bench.program.peek(symbol).binding(node) if isinstance(node, ir.Name) else ()
        match node:
            case ir.Number(value=0) | ir.Name(id="COMPAT_ALL_LANES" | "COMPAT_FULL_MASK"):
                pass
            case ir.Name() if locals_:
                for local in locals_:
                    self._queue(self._variable, symbol, local)
            case _ if is_spelled_out(node) and _ALL_64.search(source.code, node.at, node.end):
                pass
            case _ if is_full(bench, symbol, node):
                self._draft.swap(source, *extent(source, node), "COMPAT_ALL_LANES")
                self._draft.reviews.append(_PARTIAL)
            case ir.Binary(op="<<", right=ir.Number(value=31)):
                raise self._stop(symbol, node)
            case ir.Binary(op="<<", left=left) if is_spelled_out(left):
                self._shifted(symbol, left)
            case ir.Binary(op="-", left=left, right=ir.Number(value=1)):
                self._queue(self._made, symbol, left)
            case (
                ir.Binary(op="&" | "|" | "^", left=one, right=other)
                | ir.Choice(then=one, otherwise=other)
            ):
                self._queue(self._made, symbol, one)
                self._queue(self._made, symbol, other)
            case ir.Unary(op="~" | "-", operand=operand) if self._is_filter(symbol, node):
                self._queue(self._made, symbol, operand)
            case ir.Cast(type=written, value=value):
                self._retype(symbol, written)
                self._queue(self._made, symbol, value)
            case ir.Call() if INTRINSICS.get(node.name) in BIT_SETS:
                self._queue(self._used, symbol, node)
            case ir.Call() if not is_call_of(node, "COMPAT_ACTIVE_MASK"):
                callee = self._callee(symbol, node)
                self._queue(self._result, callee, bench.program.peek(callee).code.body)
            case ir.Call():
                pass
            case _:
                raise self._stop(symbol, node)

    def _shifted(self, symbol: Symbol, bits: ir.Node) -> None:
        source = self._bench.source_of(symbol)
        if isinstance(bits, ir.Cast):
            self._retype(symbol, bits.type)
        elif not isinstance(bits, ir.Number) or bits.value not in (1, 2):
            raise self._stop(symbol, bits)
        elif "ll" not in bits.text.lower():
            if "l" in bits.text.lower():
                raise self._stop(symbol, bits)
            name = _UNSIGNED if "u" in bits.text.lower() else _SIGNED
            self._draft.need(source, bits.at, name)
            self._draft.edits.append(source.replace(bits.at, bits.end, f"({name}){bits.value}"))

    def _variable(self, symbol: Symbol, decl: ir.Node) -> None:
        body = self._bench.program.peek(symbol)
        if not isinstance(decl, ir.Decl) or decl.dims or symbol.kind is not FUNCTION:
            raise self._stop(symbol, decl)
        if self._retype(symbol, decl.type):
            self._widened[decl] = symbol
        for value in (decl.value, *(s.value for s in body.assignments(decl) if s.op != ">>=")):
            if value:
                self._queue(self._made, symbol, value)
        for use in body.uses(decl):
            self._queue(self._used, symbol, use)
        if decl in body.code.params:
            position = body.code.params.index(decl)
            for caller, call in self._callers(symbol):
                for argument in call.args[position : position + 1]:
                    self._queue(self._made, caller, argument)
        elif isinstance(body.parents.get(decl), ir.Lambda):
            raise self._stop(symbol, decl)

    def _result(self, symbol: Symbol, _: ir.Node) -> None:
        body = self._bench.program.peek(symbol)
        if body.code.result is None or not body.results:
            raise self._stop(symbol, body.code.body)
        self._retype(symbol, body.code.result)
        for value in body.results:
            self._queue(self._made, symbol, value)
        for caller, call in self._callers(symbol):
            self._queue(self._used, caller, call)

    def _retype(self, symbol: Symbol, written: ir.Type) -> bool:
        """Whether the type had to change."""
        source, name = self._bench.source_of(symbol), written.name
        text = source.code[name.at : name.end]
        wide = next((wide for wide, narrow in _TYPES.items() if narrow.fullmatch(text)), None)
        if written.pointers or "&" in written.words or not (wide or _WIDE.fullmatch(text)):
            raise self._stop(symbol, written)
        if wide:
            self._draft.swap(source, name.at, name.end, wide)
        return bool(wide)

    def _callee(self, symbol: Symbol, call: ir.Call) -> Symbol:
        found = self._bench.program.named(call.name)
        if len(found) != 1 or found[0].kind is not FUNCTION:
            raise self._stop(symbol, call)
        return found[0]

    def _callers(self, function: Symbol) -> list[tuple[Symbol, ir.Call]]:
        """Every call of a function whose signature is to change."""
        program = self._bench.program
        if len(program.named(function.name)) > 1 or function in program.kernel_of:
            raise NoFixError(f"`{function.name}` is a kernel, or is declared more than once")
        users = program.mentions.of([function.name])
        calls = ((user, call) for user in users for call in program.peek(user).all(ir.Call))
        return [(user, call) for user, call in calls if call.name == function.name]

    def _stop(self, symbol: Symbol, node: ir.Node) -> NoFixError:
        place = symbol.locate(node.at, node.end)
        return NoFixError(f"a lane mask is stored or used at {place} in a way that needs 32 bits")
