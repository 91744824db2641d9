"""Finds the code that was written for a warp of 64 lanes: a port's own branch, or HIP's source."""

from cudascope.analysis.context import Context
from cudascope.analysis.dataflow.domains.uniformity import THREAD
from cudascope.analysis.dataflow.domains.values import Site
from cudascope.analysis.dataflow.engine import Engine
from cudascope.analysis.dataflow.events import Collective
from cudascope.analysis.gpu.warp_names import INTRINSICS, is_named
from cudascope.model import ir
from cudascope.model.index import FUNCTION, MACRO
from cudascope.program.files import Symbol

_SHUFFLES = [name for name, op in INTRINSICS.items() if op == "shuffle"]


def written_for_64(context: Context) -> set[Symbol]:
    mentions = context.program.mentions
    found = {s for s in mentions.among(("64", "63", "64u", "64U")) if _has_own_64(context, s)}
    shuffling = (s for s in mentions.among(_SHUFFLES) - found if s.kind in (FUNCTION, MACRO))
    return found | {s for s in shuffling if s.file.unit.is_hip and _crosses_halves(context, s)}


def is_ports_own(context: Context, symbol: Symbol, at: int | None) -> bool:
    """Whether nvcc skips a place in a definition."""
    return not context.program.branch_mask(symbol, at) & context.conditions.cuda


def is_meant_as_width(context: Context, number: Site) -> bool:
    """Whether a 64 is in a port's own code, or is the value of a constant named as the width."""
    symbol = number.symbol
    holder = context.program.body(symbol).parents.get(number.node)
    name = holder.name if isinstance(holder, ir.Decl) else symbol.name
    return is_named(name, "width") or is_ports_own(context, symbol, number.node.at)


def _has_own_64(context: Context, symbol: Symbol) -> bool:
    """Whether it calls a 64 the width, or splits by it, in code that is not for NVIDIA."""
    unit, definition = symbol.file.unit, symbol.definition
    # Asking first whether nvcc skips any of it spares parsing the rest.
    inside = (each.body for each in unit.branches if definition.start < each.at < definition.end)
    if not unit.is_hip and not any(is_ports_own(context, symbol, at) for at in (None, *inside)):
        return False
    is_width = is_named(symbol.name, "width")
    if symbol.kind is FUNCTION and not (is_width or context.is_device(symbol)):
        return False
    body = context.program.peek(symbol)
    for number in (each for each in body.all(ir.Number) if each.value in (63, 64)):
        if unit.is_hip or is_ports_own(context, symbol, number.at):
            parent = body.parents.get(number)
            splits = isinstance(parent, ir.Binary) and parent.op in ("%", "&", "/")
            names = isinstance(parent, ir.Decl) and is_named(parent.name, "width")
            if is_width or splits or names:
                return True
    return False


def _crosses_halves(context: Context, symbol: Symbol) -> bool:
    """Whether it shuffles by 32 or from a higher lane, however that number is worked out."""
    runs = Engine(context).run(symbol, context.wide & context.conditions.device)
    lanes = (c.lane for run in runs for c in run.all(Collective) if c.site.symbol is symbol)
    return any(lane and not lane.flags & THREAD and 32 <= lane.high < 64 for lane in lanes)
