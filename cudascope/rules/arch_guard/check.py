"""Tries each `#if` on NVIDIA's macros as a current GPU sees it, and as each target does."""

from collections import defaultdict
from collections.abc import Iterator

from cudascope.analysis.context import Context
from cudascope.model.grammars import grammar
from cudascope.model.hazard import Hazard, Rule
from cudascope.model.index import Kind
from cudascope.model.location import Location, RelatedLocation
from cudascope.program.files import File
from cudascope.rules.arch_guard import rules
from cudascope.rules.arch_guard.groups import Group, Layout
from cudascope.rules.arch_guard.outcomes import (
    ERROR,
    FALLBACK,
    LOST,
    Outcome,
    Outcomes,
    Split,
    find_split,
)
from cudascope.rules.framework.steps import HazardStep
from cudascope.targets import CUDA

_ARCH = "__CUDA_ARCH__"
_TOOLKIT: dict[str, int] = grammar("guards")["toolkit"]
_TRIALS = [_TOOLKIT | {_ARCH: each} for each in grammar("guards")["architectures"]]
_THEN = {
    LOST: "the work under this test is left out, and nothing replaces it",
    ERROR: "this test leads to code that refuses to build or run",
    FALLBACK: "this test picks other code than it does for a current NVIDIA GPU",
}


class Guards(HazardStep[File]):
    item_type = File

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        files = (file for file in context.program.files if file.unit.branches)
        self._layouts = {f: Layout(f) for f in files if f.counted or context.reach.has_any(f)}
        self._outcomes = Outcomes(context, self._layouts.values())

    def items(self) -> list[File]:
        return list(self._layouts)

    def find(self, item: File) -> Iterator[Hazard]:
        return _in_file(self.context, self._layouts[item], self._outcomes)


STEPS = (Guards,)
check = Guards.hazards


def _in_file(context: Context, layout: Layout, outcomes: Outcomes) -> Iterator[Hazard]:
    for group in layout.groups:
        macro = (
            _ARCH if _ARCH in group.names else next((n for n in group.names if n in _TOOLKIT), "")
        )
        if not macro or (group.function and not context.is_analysed(group.function)):
            continue
        by_outcome: dict[Outcome, list[Split]] = defaultdict(list)
        for split in _splits(context, group, macro):
            by_outcome[outcomes.of(split)].append(split)
        rule = rules.ARCHITECTURE if macro == _ARCH else rules.TOOLKIT
        for outcome, splits in by_outcome.items():
            if outcome.kind:
                yield from _hazard(context, rule, macro, outcome, splits)


def _splits(context: Context, group: Group, macro: str) -> Iterator[Split]:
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
    inside = [group.function] if group.function else list(group.layout.symbols_in(native))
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
    yield Hazard(
        rule,
        _locate(group),
        f"Without `{macro}`, {_THEN[outcome.kind]}.",
        context.conditions.targets(sum(split.config for split in splits)),
        tuple(each.id for each in inside),
        subject=owner.name if owner else macro,
        cause=f"{file.path}::{owner.qualified if owner else macro}",
        facts={"outcome": outcome.kind},
        related=tuple(related),
        condition=context.conditions.text(file, group.at - 1),
        option=context.program.file_option(file) or context.conditions.option(file, group.at - 1),
        symbol=group.function.qualified if group.function else "",
    )


def _locate(group: Group) -> Location:
    return group.file.locate(group.at, group.branches[0].body)
