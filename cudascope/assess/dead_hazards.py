"""Keeps dead code out of the findings and the prices."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from cudascope.analysis.context import Context
from cudascope.analysis.dead_code import DeadCode, Ruled
from cudascope.incremental.query import query
from cudascope.model.assessment import Finding
from cudascope.model.fix import is_compat_header
from cudascope.model.hazard import Hazard
from cudascope.model.index import FUNCTION
from cudascope.program.files import Symbol


def live_hazards(context: Context, hazards: Sequence[Hazard]) -> list[Hazard]:
    """Leaves out those in a function that no target compiles, or in a branch that none can take.

    The compatibility header has none: each of its lines was written for the target that reads it.
    """
    hazards = [each for each in hazards if not is_compat_header(each.location.file)]
    every = [each for hazard in hazards for each in (hazard, *hazard.members)]
    homes = {id(hazard): home for hazard in every if (home := _function_around(context, hazard))}
    functions = list(dict.fromkeys(homes.values()))
    dead = dict(zip(functions, _never_run.map(context, functions, may_fork=False), strict=True))

    def is_live(hazard: Hazard) -> bool:
        spans = dead[homes[id(hazard)]] if id(hazard) in homes else ()
        return not any(at <= hazard.span.start < end for at, end, _ in spans)

    found = []
    for hazard in hazards:
        members = tuple(filter(is_live, hazard.members))
        if members or is_live(hazard):
            is_whole = len(members) == len(hazard.members)
            found.append(hazard if is_whole else replace(hazard, members=members))
    return found


def in_use(context: Context, findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Leaves out those in macros that nothing uses. They are reported, since a user may appear."""
    dead, symbol = context.analysis(DeadCode), context.program.symbol
    return tuple(
        finding
        for finding in findings
        if finding.kernels
        or not finding.holders
        or not all(dead.is_unused(symbol(id)) for id in finding.holders)
    )


def _function_around(context: Context, hazard: Hazard) -> Symbol | None:
    symbol = context.program.symbol(hazard.holders[0]) if hazard.holders else None
    if symbol and symbol.kind is FUNCTION and not symbol.expansion:
        is_within = symbol.definition.start <= hazard.span.start < symbol.definition.end
        return symbol if is_within and symbol.file.path == hazard.location.file else None
    return None


@query
def _never_run(context: Context, function: Symbol) -> list[Ruled]:
    dead = context.analysis(DeadCode)
    if not dead.compiled(function.file, function.at):
        return [Ruled(function.definition.start, function.definition.end, 0)]
    return [branch for branch in dead.branches(function) if not branch.live]
