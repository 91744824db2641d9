"""Findings in code that nothing runs, which are faults only once something does."""

from collections.abc import Iterable

from msgspec.structs import replace

from cudascope.analysis.context import Context
from cudascope.analysis.gpu.ptx import has_foreign_operands
from cudascope.analysis.stray_files import StrayFiles, is_toolkit_copy
from cudascope.analysis.unused_code import UnusedCode
from cudascope.model.assessment import Finding
from cudascope.model.hazard import Confidence, Effect
from cudascope.model.index import MACRO
from cudascope.program.files import HOST_DEVICE, Symbol

#: A compiler refuses these in a function that it never calls, but not in a bare template.
_ON_INSTANTIATION = frozenset({"warp-mask", "atomic", "shared-capacity", "texture"})
#: Only a kernel that runs the code is held to these.
_IN_KERNELS = frozenset({"device-language", "precision", "warp-intrinsic"})


def doubt_unused(context: Context, findings: Iterable[Finding]) -> list[Finding]:
    """Says so, and lowers their confidence unless the code may just be waiting for its first use.

    They still count and are priced, since the code is there to port.
    """
    unused, stray = context.analysis(UnusedCode), context.analysis(StrayFiles)
    files = {file.path: file for file in context.program.files}

    def judged(finding: Finding) -> Finding:
        effects = set(finding.effects.values())
        is_fault = not effects.isdisjoint((Effect.WRONG, Effect.BLOCKED))
        if not is_fault or finding.confidence is Confidence.LOW:
            return finding
        holders = list(map(context.program.symbol, finding.holders))
        home = files[finding.location.file]
        homes = {each.file for each in holders} or {home}
        if all(map(is_toolkit_copy, homes)):
            return doubted(finding, "A port drops this copy of the toolkit's header.")
        if Effect.WRONG not in effects and (stray.has(home) or all(map(stray.has, homes))):
            return doubted(finding, "No source of the project's own compiles this code.")
        if not holders or not all(map(unused.has, holders)):
            return finding
        if Effect.BLOCKED in effects and _stops_the_build(context, finding):
            return finding
        message = f"{finding.message} Nothing in the project runs this code."
        # A gate has to stop a wrong result in code that was added ahead of its launch or its call.
        is_waiting = Effect.WRONG in effects and not all(map(unused.is_given_up, holders))
        confidence = finding.confidence if is_waiting else Confidence.LOW
        return replace(finding, confidence=confidence, message=message)

    return list(map(judged, findings))


def doubted(finding: Finding, reason: str) -> Finding:
    return replace(finding, confidence=Confidence.LOW, message=f"{finding.message} {reason}")


def _stops_the_build(context: Context, finding: Finding) -> bool:
    if finding.category in _IN_KERNELS:
        return False
    holders = list(map(context.program.symbol, finding.holders))
    unused = context.analysis(UnusedCode)
    if all(unused.is_left_over(each.file) for each in holders):
        return False
    if "instruction" in finding.facts and not _is_refused_on_sight(context, finding, holders):
        return False
    if finding.category in _ON_INSTANTIATION:
        return any(map(unused.is_compiled, holders))
    users = context.program.mentions.of
    return any(each.kind is not MACRO or users([each.name]) for each in holders)


def _is_refused_on_sight(context: Context, finding: Finding, holders: list[Symbol]) -> bool:
    """Clang checks the operands of assembly for AMD as it parses, but for a function of both sides.

    Every compiler reads the instructions only in code that it emits.
    """
    conditions, space = context.conditions, context.program.specifiers.space
    blocked = (name for name, effect in finding.effects.items() if effect is Effect.BLOCKED)
    is_for_amd = any(conditions.of_target(name) & conditions.hip for name in blocked)
    return is_for_amd and any(space(s) != HOST_DEVICE and has_foreign_operands(s) for s in holders)
