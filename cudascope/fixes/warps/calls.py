"""Finds a definition's warp intrinsics, and fixes the masks that decide no result."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from cudascope.analysis.gpu.warp_names import INTRINSICS
from cudascope.fixes.source import NoFixError, Source
from cudascope.fixes.workbench import Draft, Workbench
from cudascope.model import ir
from cudascope.model.fix import is_compat_header
from cudascope.model.index import MACRO
from cudascope.program.files import Symbol

#: The operations that give one bit for each lane.
BIT_SETS = ("ballot", "match", "activemask")
#: The operations whose mask says who takes part, and has no bearing on the result.
EXCHANGES = ("shuffle", "sync")
_FULL = 0xFFFFFFFF
_VERSIONS = re.compile(r"__CUDA_ARCH__|CUDA(?:RT)?_VERSION|__CUDACC_VER")
_PLATFORM = re.compile(r"(?i)(?<![a-z])hip|rocm|amd|nvcc|nvidia|__CUDACC__")


class WarpCall(NamedTuple):
    node: ir.Call
    op: str
    mask: ir.Node | None


def warp_calls(bench: Workbench, symbol: Symbol) -> Iterator[WarpCall]:
    """The calls that HIP compiles, or would if it passed for a recent GPU and toolkit."""
    for call in bench.program.peek(symbol).all(ir.Call):
        op = INTRINSICS.get(call.name) if isinstance(call.callee, ir.Name) else None
        if op and is_for_hip(bench, symbol, call.at):
            if any(not is_compat_header(each.file.path) for each in bench.program.named(call.name)):
                _check_not_shimmed(bench, symbol, call.name)
            has_mask = call.args and call.name.endswith(("_sync", "syncwarp"))
            yield WarpCall(call, op, call.args[0] if has_mask else None)


def is_for_hip(bench: Workbench, symbol: Symbol, at: int) -> bool:
    context = bench.context
    if bench.program.branch_mask(symbol, at) & hip_configs(bench):
        return True
    condition = context.conditions.text(symbol.file, at)
    return bool(_VERSIONS.search(condition)) and not _PLATFORM.search(condition)


def hip_configs(bench: Workbench) -> int:
    hips = (target for target in bench.context.targets if target.family == "hip")
    return sum(bench.context.conditions.of_target(target.name) for target in hips)


def _check_not_shimmed(bench: Workbench, symbol: Symbol, name: str) -> None:
    for macro in bench.program.names.macros(name, symbol.file):
        if bench.program.branch_mask(macro) & hip_configs(bench):
            raise NoFixError(f"{macro.file.path} gives `{name}` a meaning of its own")


def is_call_of(node: ir.Node | None, *names: str) -> bool:
    return isinstance(node, ir.Call) and node.name in names


def is_full(bench: Workbench, symbol: Symbol, node: ir.Node) -> bool:
    """Whether an expression is always 32 ones, or 64."""
    values = bench.context.values.of(node, bench.context.resolver.frame(symbol))
    return bool(values) and all(isinstance(v, int) and v & _FULL == _FULL for v in values)


def is_spelled_out(node: ir.Node) -> bool:
    """Whether an expression is made of literals alone, as `~0u` is."""
    if isinstance(node, ir.Cast):
        return is_spelled_out(node.value)
    return is_spelled_out(node.operand) if isinstance(node, ir.Unary) else type(node) is ir.Number


def use_active_lanes(bench: Workbench, symbol: Symbol, mask: ir.Node, draft: Draft) -> None:
    """Passes the lanes that are there, which is the one mask that never aborts on AMD."""
    source = bench.source_of(symbol)
    if is_call_of(mask, "__activemask", "COMPAT_ACTIVE_MASK") or is_fixed_constant(bench, mask):
        return
    if is_spelled_out(mask) and is_full(bench, symbol, mask):
        draft.swap(source, *extent(source, mask), "COMPAT_FULL_MASK")
    elif found := _macro_for_exchanges(bench, symbol, mask):
        macro, value = found
        own = bench.source_of(macro)
        draft.swap(own, *extent(own, value), "COMPAT_FULL_MASK")
    else:
        wrap(source, mask, "COMPAT_ACTIVE_MASK", draft, outer=True)


def is_fixed_constant(bench: Workbench, node: ir.Node) -> bool:
    """Whether it is the header's full mask, or a macro for that."""
    if not isinstance(node, ir.Name):
        return False
    macros = bench.program.named(node.id)
    is_alias = bool(macros) and all(m.definition.mentions == "COMPAT_FULL_MASK" for m in macros)
    return is_alias or node.id == "COMPAT_FULL_MASK"


def _macro_for_exchanges(
    bench: Workbench, symbol: Symbol, mask: ir.Node
) -> tuple[Symbol, ir.Node] | None:
    """The macro behind a full mask, with its value, if one edit there serves all its uses."""
    program = bench.program
    macros = program.named(mask.id) if isinstance(mask, ir.Name) else ()
    if len(macros) != 1 or macros[0].kind is not MACRO or not macros[0].file.counted:
        return None
    (macro,) = macros
    value = program.peek(macro).value
    if value is None or not is_spelled_out(value) or not is_full(bench, symbol, mask):
        return None
    if macro.name in bench.context.conditions.tested:
        return None
    for user in (each for each in program.mentions.of([macro.name]) if each is not macro):
        body = program.peek(user)
        calls = (c for c in body.all(ir.Call) if c.args and INTRINSICS.get(c.name) in EXCHANGES)
        masks = {call.args[0] for call in calls}
        if body.code.unparsed or not masks.issuperset(body.named(macro.name) or [mask]):
            return None
    return macro, value


def extent(source: Source, node: ir.Node) -> tuple[int, int]:
    """A node's range, with any brackets that its operands bring: the IR leaves those out."""
    code, start, end = source.code, node.at, node.end
    depth = lowest = 0
    for character in code[start:end]:
        depth += (character == "(") - (character == ")")
        lowest = min(lowest, depth)
    for _ in range(-lowest):
        start = code.rfind("(", 0, start)
    for _ in range(depth - lowest):
        end = code.find(")", end) + 1
    if start < 0 or end <= start:
        raise NoFixError("the expression's brackets don't pair up")
    return start, end


def wrap(source: Source, node: ir.Node, macro: str, draft: Draft, outer: bool = False) -> None:
    start, end = extent(source, node)
    draft.edits += source.wrap(start, end, f"{draft.need(source, start, macro)}(", outer=outer)


def has_open_arguments(call: ir.Call) -> bool:
    """Whether a macro or a template passes on a list, so that the count isn't known."""
    return any(
        (isinstance(each, ir.Name) and each.id == "__VA_ARGS__")
        or (isinstance(each, ir.Unary) and each.op == "...")
        for each in call.args
    )
