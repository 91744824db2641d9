"""Each kernel's verdict on one target, and the reasons for it."""

from collections.abc import Mapping, Sequence
from typing import Literal

from msgspec import Struct

from cudascope.estimate import risk
from cudascope.estimate.credit import Credit
from cudascope.estimate.fixes import PIPELINES
from cudascope.estimate.memory import unified_memory_notes
from cudascope.estimate.rates import Rates
from cudascope.estimate.work import BELIEF, BREAKS, Cause, Work
from cudascope.model.assessment import Kernel
from cudascope.model.estimate import KernelEstimate, Quantities
from cudascope.model.hazard import Confidence, Effect

_TRANSLATE, _ADAPT, _REWRITE = range(3)
_VERDICTS: tuple[Literal["translate", "adapt", "rewrite"], ...] = ("translate", "adapt", "rewrite")
#: A blocked cause that weighs this much takes a new design.
_REDESIGN = 2.0
#: Routine edits here are part of any translation.
_ROUTINE = frozenset({"transfer", "shared-memory", "launch-config", "precision", "atomic"})
#: Blocked, these tie a kernel to its threads and lanes.
_THREAD_LEVEL = frozenset(
    {"warp-intrinsic", "warp-sync", "grid-sync", "cooperative-groups", "dynamic-parallelism",
     "device-language"}
)  # fmt: skip
_SURE = BELIEF[Confidence.MEDIUM]


class _Reached(Struct, gc=False):
    """The worst that some kernels reach. `rules` has risk points by rule."""

    rules: dict[str, float]
    level: int = _TRANSLATE
    points: float = 0.0
    cause: Cause | None = None
    thread_level: Cause | None = None
    matrix: bool = False


class Judge:
    def __init__(
        self, work: Work, target: str, causes: Sequence[Cause], rates: Rates, credit: Credit
    ) -> None:
        self._work = work
        self._rates = rates
        self._reached = _reached(causes, rates)
        self._target = target
        self._credit = credit
        self._broken = work.reaching(target, BREAKS)
        self._slowed = work.reaching(target, (Effect.SLOW,)) if rates.unified_memory else {}
        self._worst: dict[int, str] = {}
        self._memory_notes: dict[tuple[int, bool, bool, bool, bool], tuple[str, ...]] = {}
        #: Why, for each kernel whose shape doesn't fit the target.
        self.misfits: dict[str, str] = {}
        if rates.style in ("loops", "tiles"):
            reasons = ((key, self._misfit(kernel)) for key, kernel in work.kernels.items())
            self.misfits = {key: reason for key, reason in reasons if reason}

    def verdicts(self, shares: Mapping[str, Quantities]) -> dict[str, KernelEstimate]:
        found = {}
        nothing = _Reached({})
        for key, kernel in self._work.kernels.items():
            reached, misfit = self._reached.get(key, nothing), key in self.misfits
            level, notes = reached.level, self._notes(kernel, reached)
            if misfit:
                level = _REWRITE
            elif kernel.hand_tuned_shared or (
                self._rates.unified_memory and kernel.transfer != "none"
            ):
                level = max(level, _ADAPT)
            broken = self._broken.get(key)
            if broken and broken.confidence is not Confidence.LOW:
                level = max(level, _ADAPT)
            if is_ported := self._credit.is_ported(key):
                # A counterpart in other sources leaves nothing to say of the CUDA kernel.
                is_replaced = not self._credit.faults.of_kernel(key)
                notes = ("The existing port covers it", *(() if is_replaced else notes))
            share = dict(shares.get(key, {}))
            found[key] = KernelEstimate(
                weeks=self._rates.weeks(share),
                quantities=share,
                risk=risk.kernel_risk(kernel, reached.rules.values(), misfit, self._credit),
                verdict=_VERDICTS[level],
                notes=notes,
                fits=not (misfit or broken),
                ported=is_ported,
            )
        return found

    def _notes(self, kernel: Kernel, reached: _Reached) -> tuple[str, ...]:
        notes = []
        if self._rates.style in ("loops", "tiles"):
            notes.append(self.misfits.get(kernel.id) or self._fit(kernel, reached))
        if reached.cause:
            if id(reached.cause) not in self._worst:
                self._worst[id(reached.cause)] = f"Worst on this target: {_name(reached.cause)}"
            notes.append(self._worst[id(reached.cause)])
        if self._rates.unified_memory:
            # Many kernels may share one long tuple of copies.
            is_broken, is_slowed = kernel.id in self._broken, kernel.id in self._slowed
            tiles = (kernel.hand_tuned_shared, kernel.own_tiles)
            key = (id(kernel.copies), *tiles, is_broken, is_slowed)
            if key not in self._memory_notes:
                self._memory_notes[key] = tuple(unified_memory_notes(kernel, is_broken, is_slowed))
            notes += self._memory_notes[key]
        elif kernel.own_tiles and self._rates.style != "tiles":
            notes.append("Its shared memory is sized for NVIDIA hardware, and needs retuning")
        if kernel.definition not in ("", kernel.id):
            first = self._work.kernels[kernel.definition]
            notes.append(
                f"A macro stamps it out as it does `{first.name}`, so it is priced as a use"
            )
        elif kernel.id in self._work.repeats:
            first = self._work.kernels[kernel.family]
            notes.append(f"Near-identical to `{first.name}` at {first.location}, so it costs less")
        return tuple(notes)

    def _misfit(self, kernel: Kernel) -> str:
        reached = self._reached.get(kernel.id) or _Reached({})
        if self._rates.style == "tiles":
            if where := self._work.irregular.get(kernel.id):
                return f"Doesn't fit tiles: the loop at {where} runs as long as the data says"
            if reached.thread_level:
                return f"Doesn't fit tiles: it needs single threads ({_name(reached.thread_level)})"
            return ""
        if reached.matrix:
            return "Isn't a regular loop: it is built on tensor cores or asynchronous copies"
        if kernel.hand_tuned_shared:
            return "Isn't a regular loop: its threads work together on a tile of shared memory"
        if reached.thread_level:
            return f"Isn't a regular loop: its threads cooperate ({_name(reached.thread_level)})"
        return ""

    def _fit(self, kernel: Kernel, reached: _Reached) -> str:
        if finding := self._broken.get(kernel.id):
            effect = finding.effects[self._target]
            return f"Needs changes first: `{finding.rule}` at {finding.location} is {effect}"
        cooperates = kernel.warp_intrinsics or kernel.shared_memory
        if self._rates.style == "loops":
            return f"Fits: a regular loop{', probably with a reduction' * cooperates}"
        if reached.matrix or kernel.hand_tuned_shared:
            return f"Fits: {'a matrix multiply' if reached.matrix else 'it already works on tiles'}"
        return f"Fits: {'a reduction over a tile' if cooperates else 'independent elements'}"


def _name(cause: Cause) -> str:
    effect = min(cause.beliefs, key=lambda effect: (cause.beliefs[effect] < _SURE, effect.rank))
    caveat = "" if cause.verified else ", unverified"
    return f"`{cause.first.rule}` at {cause.locations[0]}, {effect}{caveat}"


def _reached(causes: Sequence[Cause], rates: Rates) -> dict[str, _Reached]:
    """Causes with the same kernels are merged first, since thousands may share a long list."""
    groups: dict[int, tuple[tuple[str, ...], _Reached]] = {}
    weights: dict[str, float] = {}
    for cause in causes:
        if not cause.kernels:
            continue
        first = cause.first
        if id(cause.kernels) not in groups:
            groups[id(cause.kernels)] = (cause.kernels, _Reached({}))
        group = groups[id(cause.kernels)][1]
        points = cause.points
        group.rules[first.rule] = max(points, group.rules.get(first.rule, 0.0))
        name = str(first.facts["library"]) if first.rule == "library-call" else first.rule
        if name not in weights:
            weights[name] = rates.weight(name, first.category)
        level = _level(cause, weights[name])
        if level and (level, points) > (group.level, group.points):
            group.level, group.points, group.cause = level, points, cause
        group.matrix |= first.category in PIPELINES
        if _is_thread_level(cause):
            group.thread_level = group.thread_level or cause
    found: dict[str, _Reached] = {}
    # Long lists first: their kernels then share one merged value for as long as they can.
    for kernels, group in sorted(groups.values(), key=lambda each: -len(each[0])):
        merged: dict[int, tuple[_Reached, _Reached]] = {}
        for kernel in kernels:
            if (old := found.get(kernel)) is None:
                found[kernel] = group
                continue
            if id(old) not in merged:
                merged[id(old)] = (old, _merge(old, group))
            found[kernel] = merged[id(old)][1]
    return found


def _level(cause: Cause, weight: float) -> int:
    level = _TRANSLATE
    for effect, belief in cause.beliefs.items():
        if belief < _SURE or (effect is Effect.MANUAL and cause.first.category in _ROUTINE):
            continue
        level = max(level, _REWRITE if effect is Effect.BLOCKED and weight >= _REDESIGN else _ADAPT)
    return level


def _is_thread_level(cause: Cause) -> bool:
    """Most shuffles are reductions, which both tiles and directives can express."""
    first = cause.first
    if first.category not in _THREAD_LEVEL or cause.beliefs.get(Effect.BLOCKED, 0.0) < _SURE:
        return False
    name = str(first.facts.get("name"))
    return not (first.facts.get("op") == "shuffle" and ("down" in name or "xor" in name))


def _merge(one: _Reached, other: _Reached) -> _Reached:
    rules = dict(one.rules)
    for rule, points in other.rules.items():
        if points > rules.get(rule, 0.0):
            rules[rule] = points
    worst = other if (other.level, other.points) > (one.level, one.points) else one
    thread_level, matrix = one.thread_level or other.thread_level, one.matrix or other.matrix
    return _Reached(rules, worst.level, worst.points, worst.cause, thread_level, matrix)
