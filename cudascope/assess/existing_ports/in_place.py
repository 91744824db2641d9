"""Credits a HIP port that is made in the CUDA sources, file by file.

An `#if` is no evidence in itself. A HIP build that compiles a file is, and so is each fault that
a branch for HIP keeps from it.
"""

import posixpath
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from cudascope.analysis.context import Context
from cudascope.assess.findings import kernel_mask
from cudascope.frontend.cpp.conditions import macro_names
from cudascope.model.assessment import ExistingPort
from cudascope.model.fix import is_compat_header
from cudascope.model.grammars import grammar
from cudascope.model.hazard import Confidence, Effect, Hazard
from cudascope.model.index import MACRO
from cudascope.model.location import Location
from cudascope.program.files import File
from cudascope.program.word_index import words_in
from cudascope.rules import RULES
from cudascope.targets import CUDA, Target

#: This many removed faults show that a file is ported. A HIP build that compiles it counts as many.
_ENOUGH = 3
#: Each fault that is still there needs this many that were removed, to leave the credit whole.
_AGAINST = 2
_MOST_LOCATIONS = 5
_MAX_MACRO_STEPS = 4
_FIX_MACROS = frozenset(macro_names(grammar("compat")["amd"]))


@dataclass
class _Cause:
    kernels: int = 0
    places: list[Location] = field(default_factory=list)


def in_place(context: Context, hazards: Sequence[Hazard]) -> Iterator[ExistingPort]:
    program = context.program
    # The widest hardware has the most faults to remove, whichever was asked for.
    hips = [target for target in context.targets if target.family == "hip"]
    if not (target := max(hips, key=lambda each: each.limits.simd_width, default=None)):
        return
    built, written = _built(context), {f for f, family in program.ported.items() if family == "hip"}
    removed, live = _faults(context, target, hazards)
    if not (built or written or removed):
        return
    own = context.conditions.of_target(target.name)
    masks: dict[File, int] = defaultdict(int)
    for number, kernel in enumerate(program.kernels):
        masks[kernel.symbol.file] |= 1 << number
    compiled = [f for f in program.files if (f.counted or f in masks) and f not in program.unbuilt]
    folders: dict[str, list[File]] = defaultdict(list)
    for file in compiled:
        folders[posixpath.dirname(file.path)].append(file)
    files = {}
    for group in folders.values():
        # Where a folder's faults are nearly all removed, its files that had none are ported too.
        surplus = _count(removed, group, masks) - _AGAINST * _count(live, group, masks)
        for file in group:
            found = max(_count(removed, [file], masks), surplus)
            if found := found + _ENOUGH * (file in built or file in written):
                needed = max(_ENOUGH, _AGAINST * _count(live, [file], masks))
                files[file.path] = min(found / needed, 1.0)
    kernels = {
        kernel.id: files[kernel.symbol.file.path]
        for kernel in program.kernels
        if kernel.symbol.file.path in files
        and any(program.branch_mask(twin) & own for twin in kernel.symbols)
    }
    sources = [f for f in program.files if f.path in files and f.has_cuda and f.is_compiled_alone]
    parts = []
    if any(file.counted for file in written):
        parts.append("the code is written in HIP")
    elif count := sum(file in built for file in sources):
        parts.append(f"a HIP build compiles {count:,} CUDA source{'s' * (count != 1)}")
    if removed:
        parts.append(f"branches for HIP remove {len(removed):,} fault{'s' * (len(removed) != 1)}")
    places = [cause.places[0] for cause in removed] + [Location(f.path, 1) for f in sources]
    if parts and (kernels or not program.kernels):
        reason = ", and ".join(parts)
        yield ExistingPort(
            target="hip",
            kind="in-place",
            reason=f"{reason[0].upper()}{reason[1:]}.",
            locations=tuple(places[:_MOST_LOCATIONS]),
            files=files,
            kernels=kernels,
        )


def _built(context: Context) -> set[File]:
    """The sources that a build for HIP compiles, with their headers."""
    program = context.program
    sources = set(program.builds.built)
    read = program.includes.closure(file for file in program.files if file.path in sources)
    return {file for file in program.files if read & file.bit}


def _count(causes: Sequence[_Cause], files: Sequence[File], masks: Mapping[File, int]) -> int:
    """The causes that lie in some files, or that their kernels reach."""
    paths, kernels = {file.path for file in files}, sum(masks.get(file, 0) for file in files)
    return sum(bool(cause.kernels & kernels) or cause.places[0].file in paths for cause in causes)


def _faults(
    context: Context, target: Target, hazards: Sequence[Hazard]
) -> tuple[list[_Cause], list[_Cause]]:
    """The sure wrong or blocked root causes that branches for the target remove, and the rest."""
    branches = _Branches(context, target)
    removed: dict[str, _Cause] = defaultdict(_Cause)
    live: dict[str, _Cause] = defaultdict(_Cause)
    for hazard in (each for folded in hazards for each in folded.members or (folded,)):
        if (hazard.confidence or RULES[hazard.rule].confidence) is Confidence.LOW:
            continue
        if target.judge(hazard.rule, hazard.facts).effect not in (Effect.WRONG, Effect.BLOCKED):
            continue
        is_live = target.name in hazard.targets
        if is_live or ("cuda" in hazard.targets and branches.remove(hazard)):
            cause = (live if is_live else removed)[f"{hazard.rule}:{hazard.cause}"]
            cause.kernels |= kernel_mask(context, hazard)
            cause.places.append(hazard.location)
    return [cause for key, cause in removed.items() if key not in live], list(live.values())


class _Branches:
    """The `#if` branches that ask for the target, directly or through the project's macros."""

    def __init__(self, context: Context, target: Target) -> None:
        self._context = context
        self._mask = context.conditions.of_target(target.name)
        self._files = {file.path: file for file in context.program.files}
        tested = context.conditions.tested
        self._macros = set(context.conditions.switches) | {
            name
            for name in tested
            if any(target.macro(name, device).defined for device in (False, True))
            and CUDA.macro(name, True).defined is False
        }
        for _ in range(_MAX_MACRO_STEPS) if self._macros else ():
            self._macros |= {name for name in tested - self._macros if self._is_own(name)}

    def remove(self, hazard: Hazard) -> bool:
        """Whether one leaves the hazard out, or redefines a name that the code there uses."""
        file, program = self._files.get(hazard.location.file), self._context.program
        if not (file and self._macros):
            return False
        if not self._context.conditions.at(file, hazard.span.start) & self._mask:
            return self._holds(file, hazard.span.start) and not self._is_from_fix(file, hazard)
        mentions = " ".join(program.symbol(id).definition.mentions for id in hazard.holders[:4])
        return any(self._is_own(words_in(mention)[-1]) for mention in set(mentions.split()))

    def _is_from_fix(self, file: File, hazard: Hazard) -> bool:
        """`fix` guards single lines of code that is yet to be translated, built and tuned."""
        tested = macro_names(self._context.conditions.text(file, hazard.span.start))
        return RULES[hazard.rule].category == "dialect" and _FIX_MACROS.issubset(tested)

    def _is_own(self, name: str) -> bool:
        return any(
            self._holds(each.file, each.at)
            or (
                each.kind is MACRO and not self._macros.isdisjoint(each.definition.mentions.split())
            )
            for each in self._context.program.named(name)[:8]
            if not is_compat_header(each.file.path)
        )

    def _holds(self, file: File, at: int) -> bool:
        conditions = self._context.conditions
        if not conditions.at(file, -1) & conditions.cuda:
            # A shim is often included for the target alone.
            return bool(conditions.at(file, -1) & self._mask)
        return not self._macros.isdisjoint(macro_names(conditions.text(file, at)))
