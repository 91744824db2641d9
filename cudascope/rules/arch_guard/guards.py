"""Tries each `#if` on NVIDIA's macros as a current GPU sees it, and as each target does."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from cudascope.analysis.conditionals import IfGroup, conditionals_of, files_with_conditionals
from cudascope.analysis.context import Context
from cudascope.analysis.dialect.translators import translator_of
from cudascope.analysis.guards.outcomes import (
    ERROR,
    FALLBACK,
    LOST,
    SERIAL,
    Outcome,
    Outcomes,
    Split,
    find_split,
)
from cudascope.model.grammars import grammar
from cudascope.model.hazard import Confidence, Example, Hazard, Rule
from cudascope.model.index import Kind
from cudascope.model.location import Location, RelatedLocation
from cudascope.program.files import File
from cudascope.rules.framework.check import check
from cudascope.targets import CUDA


def _guarded(test: str) -> Example:
    return Example(
        f"__global__ void twice(float *v) {{\n#if {test}\n  v[threadIdx.x] *= 2.f;\n#endif\n}}\n"
    )


ARCHITECTURE = Rule(
    id="cuda-arch-guard",
    category="arch-guard",
    title="Code is chosen by `__CUDA_ARCH__`",
    explanation=(
        "Only NVIDIA's compilers define `__CUDA_ARCH__`. Elsewhere it counts as 0, so the branch "
        "for the host or for the oldest GPU is compiled, with no warning. Where there is no such "
        "branch the work vanishes, and the kernel still launches."
    ),
    confidence=Confidence.HIGH,
    fires=(_guarded("__CUDA_ARCH__ >= 800"),),
    quiet=(_guarded("!defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 800"),),
)
TOOLKIT = Rule(
    id="toolkit-version-guard",
    category="arch-guard",
    title="Code is chosen by the toolkit's version",
    explanation=(
        "`CUDART_VERSION` and its relatives count as 0 without CUDA's headers, so a port compiles "
        "the code that was meant for the oldest toolkit, or none."
    ),
    confidence=Confidence.HIGH,
    fires=(_guarded("CUDART_VERSION >= 11000"),),
    quiet=(_guarded("!defined(CUDART_VERSION) || CUDART_VERSION >= 11000"),),
)

_ARCH = "__CUDA_ARCH__"
_TOOLKIT: dict[str, int] = grammar("guards")["toolkit"]
_TRIALS = [_TOOLKIT | {_ARCH: each} for each in grammar("guards")["architectures"]]
_THEN = {
    LOST: "the work under this test is left out, and nothing replaces it",
    ERROR: "this test leads to code that refuses to build or run",
    SERIAL: "the device gets the host's branch, which was written for one thread",
    FALLBACK: "this test picks other code than it does for a current NVIDIA GPU",
}


@check(ARCHITECTURE, TOOLKIT, over=files_with_conditionals)
def macro_guards(context: Context, file: File) -> Iterator[Hazard]:
    outcomes = Outcomes(context)
    for group in conditionals_of(context, file).groups:
        macro = (
            _ARCH if _ARCH in group.names else next((n for n in group.names if n in _TOOLKIT), "")
        )
        if not macro or (group.function and not context.is_analysed(group.function)):
            continue
        by_outcome: dict[Outcome, list[Split]] = defaultdict(list)
        for split in _splits(context, group, macro):
            by_outcome[outcomes.of(split)].append(split)
        rule = ARCHITECTURE if macro == _ARCH else TOOLKIT
        for outcome, splits in by_outcome.items():
            if outcome.kind:
                yield from _hazard(context, rule, macro, outcome, splits)


def _splits(context: Context, group: IfGroup, macro: str) -> Iterator[Split]:
    conditions, file, function = context.conditions, group.file, group.function
    if function and not context.program.compiled(function) & conditions.device:
        passes, trials = conditions.host, [_TOOLKIT]
    else:
        passes, trials = conditions.device, _TRIALS
    native = conditions.cuda & passes
    around = conditions.truth(file, group.parent).may
    for target in conditions.compilers[1:] if around & native else ():
        config = conditions.of_target(target.name) & passes & around
        if not config or not conditions.is_undefined(macro, file, group.at, config):
            continue
        # A test that names the target's own macros was written with it in mind.
        is_ported = any(
            target.macro(name, True).defined is not False
            and CUDA.macro(name, True).defined is False
            for name in group.names
        )
        if not is_ported and (split := find_split(context, group, native, config, trials)):
            yield split


def _hazard(
    context: Context, rule: Rule, macro: str, outcome: Outcome, splits: list[Split]
) -> Iterator[Hazard]:
    group, native, _, _ = splits[0]
    file, through = group.file, outcome.through
    inside = [group.function] if group.function else list(group.conditionals.symbols_in(native))
    inside += [through.function] if through and through.function else []
    if not file.counted and not any(map(context.is_analysed, inside)):
        return
    owner = group.function or next((s for s in inside if s.kind is not Kind.OTHER), None)
    related = (
        [RelatedLocation(_locate(through), "what it defines is tested here")] if through else []
    )
    if native and native is not group.branches[0]:
        related.append(
            RelatedLocation(file.locate(native.at, native.body), "NVIDIA compiles this branch")
        )
    hazard = context.hazard_in_file(
        rule,
        file,
        group.at,
        group.branches[0].body,
        f"Without `{macro}`, {_THEN[outcome.kind]}.",
        targets=context.conditions.targets(sum(split.config for split in splits)),
        subject=owner.name if owner else macro,
        cause=f"{file.path}::{owner.qualified if owner else macro}",
        facts={"outcome": outcome.kind},
    )
    yield replace(
        context.held_by(hazard, inside),
        related=tuple(related),
        confidence=Confidence.LOW if _may_be_defined(context, group, macro) else None,
        condition=context.conditions.text(file, group.at - 1),
        option=context.program.options.at(file, group.at - 1),
        symbol=group.function.qualified if group.function else "",
    )


def _may_be_defined(context: Context, group: IfGroup, macro: str) -> bool:
    """PyTorch's translator may turn `CUDA_VERSION` into a macro that its build defines.

    That macro's value is far below any toolkit's, so comparisons come out as for an undefined one.
    """
    is_compared = any(op in branch.test for branch in group.branches for op in "<>")
    is_renamed = macro == "CUDA_VERSION" and translator_of(context, group.file) == "pytorch"
    return is_renamed and not is_compared


def _locate(group: IfGroup) -> Location:
    return group.file.locate(group.at, group.branches[0].body)
