"""Hazards and findings that only some builds compile."""

from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from cudascope.analysis.context import Context
from cudascope.analysis.switches import Switches, shared_by
from cudascope.assess.unused import doubted
from cudascope.model.assessment import Finding
from cudascope.model.grammars import grammar
from cudascope.model.hazard import Confidence, Effect, Hazard
from cudascope.model.index import MACRO
from cudascope.program.files import File
from cudascope.program.preprocessor.options import tests_before
from cudascope.program.scc import bits

_ARCH = "__CUDA_ARCH__"
#: From Volta on. Code that none of these compiles is a fallback, which a rewrite leaves behind.
_CURRENT_GPUS = (700, 750, 800, 860, 890, 900, 1000, 1030, 1100, 1200)
_GUARDS: dict[str, str] = grammar("dialect")["guard_macros"]


def with_options(context: Context, hazards: Iterable[Hazard]) -> list[Hazard]:
    """Names the switch that a macro's uses need, or that makes a macro keep its arguments."""
    program, switches = context.program, context.analysis(Switches)

    def needed(hazard: Hazard) -> str | None:
        if hazard.option or not hazard.holders:
            return hazard.option
        home = program.symbol(hazard.holders[0])
        definition = home.definition
        is_home = home.file.path == hazard.location.file and not home.expansion
        if not is_home or not definition.start <= hazard.span.start < definition.end:
            return ""
        if home.kind is MACRO:
            return switches.of_macro(home)
        return switches.of_argument(home, hazard.span.start)

    found = []
    for hazard in hazards:
        options = [each for each in map(needed, hazard.members or (hazard,)) if each is not None]
        if options:
            option = hazard.option or shared_by(options)
            found.append(hazard if option == hazard.option else _under(hazard, option))
    return found


def _under(hazard: Hazard, option: str) -> Hazard:
    members = tuple(replace(each, option=each.option or option) for each in hazard.members)
    return replace(hazard, option=option, members=members)


def doubt_guarded(context: Context, findings: Iterable[Finding]) -> list[Finding]:
    """Lowers the confidence of `blocked` findings in a branch that the target doesn't take."""
    conditions = context.conditions
    files = {file.path: file for file in context.program.files}

    def judged(finding: Finding) -> Finding:
        is_sure = finding.confidence is not Confidence.LOW
        if not finding.condition or not is_sure or Effect.WRONG in finding.effects.values():
            return finding
        blocked = (name for name, effect in finding.effects.items() if effect is Effect.BLOCKED)
        mask, file = sum(map(conditions.of_target, blocked)), files[finding.location.file]
        # A test stands outside its own branch.
        at = file.line_starts[finding.location.line - 1] - 1
        at += 0 if any(branch.at == at + 1 for branch in file.unit.branches) else 1
        guards = [g for g in _GUARDS if g in finding.condition and not context.program.named(g)]
        if guards and mask and not mask & ~conditions.hip:
            if not _is_taken(context, file, at, mask, dict.fromkeys(guards)):
                return doubted(finding, f"HIP compiles it only once `{guards[0]}` is defined.")
        elif mask and _ARCH in finding.condition and _is_fallback(context, file, at, mask):
            return doubted(finding, "No GPU from Volta on compiles this code.")
        return finding

    return list(map(judged, findings))


def _is_fallback(context: Context, file: File, at: int, mask: int) -> bool:
    """A target that leaves the macro undefined may well take the branch for old GPUs."""
    mask &= context.conditions.device
    return not any(
        context.conditions.is_undefined(_ARCH, file, at, 1 << bit) for bit in bits(mask)
    ) and not any(_is_taken(context, file, at, mask, {_ARCH: gpu}) for gpu in _CURRENT_GPUS)


def _is_taken(
    context: Context, file: File, at: int, mask: int, values: Mapping[str, int | None]
) -> bool:
    """Whether any of the configurations may compile an offset, given values for some macros."""
    conditions, branches = context.conditions, file.unit.branches
    tests = list(tests_before(file, conditions.branch_at(file, at)))

    def may_pass(index: int, wanted: bool, config: int) -> bool:
        result = conditions.passes(file, branches[index], config, values)
        return result is None or bool(result) is wanted

    return any(all(may_pass(*test, 1 << bit) for test in tests) for bit in bits(mask))
