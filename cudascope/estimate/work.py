"""What there is to port: first whatever the target, then as one target sees it."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from itertools import chain

from msgspec import Struct

from cudascope.estimate.credit import Credit, Left
from cudascope.model.assessment import Assessment, Finding, Kernel
from cudascope.model.hazard import Confidence, Effect
from cudascope.model.location import Location
from cudascope.model.pieces import Piece

#: How much of a cause's cost and risk is expected to be real.
BELIEF = {Confidence.HIGH: 1.0, Confidence.MEDIUM: 0.7, Confidence.LOW: 0.15}
_POINTS = {Effect.WRONG: 10.0, Effect.BLOCKED: 6.0, Effect.SLOW: 2.0, Effect.MANUAL: 0.5}
BREAKS = (Effect.WRONG, Effect.BLOCKED)
#: What a near-identical kernel costs, beside the first of its family.
REPEAT = 0.25
_WHOLE = Left(1.0, ())


class Cause(Struct, gc=False):
    """A root cause's findings that have an effect on one target.

    `beliefs` has each of their effects, with the belief in the surest finding that has it.
    """

    first: Finding
    beliefs: dict[Effect, float]
    locations: list[Location]
    kernels: tuple[str, ...]
    option: str
    verified: bool
    #: Towards the risk.
    points: float = 0.0
    #: The lines to change that are wrong or blocked, however small the edit, times their belief.
    broken_lines: float = 0.0
    #: What existing ports leave of a fault here, and of routine work.
    live: Left = _WHOLE
    routine: Left = _WHOLE

    @property
    def breaks(self) -> bool:
        return self.broken_lines > 0

    @property
    def left(self) -> Left:
        return self.live if self.breaks else self.routine


def gpu_lines(piece: Piece) -> int:
    return piece.counts.get("device-line", 0) + piece.counts.get("host-line", 0)


class Work:
    def __init__(self, assessment: Assessment) -> None:
        self.assessment = assessment
        self.kernels: dict[str, Kernel] = {kernel.id: kernel for kernel in assessment.kernels}
        self.pieces = assessment.pieces
        #: One tuple per kernel, so that its charges can be added up by identity.
        self.alone = {p.kernels[0]: p.kernels for p in self.pieces if p.kind == "kernel"}
        self.gpu_lines = sum(map(gpu_lines, self.pieces))
        #: Each kernel's own lines, without dead code or a macro's text that another has paid for.
        self.lines = {p.kernels[0]: gpu_lines(p) for p in self.pieces if p.kind == "kernel"}
        self.cuda_lines = sum(
            piece.counts.get("device-cuda-line", 0) + piece.counts.get("host-line", 0)
            for piece in self.pieces
        )
        #: Every kernel but the first of its family.
        self.repeats = {k.id for k in assessment.kernels if k.family not in ("", k.id)}
        self.bound = {k.id for k in assessment.kernels if k.memory_model_bound}
        self.irregular: dict[str, Location] = {}
        for piece in reversed(self.pieces):
            if piece.irregular:
                self.irregular.update(dict.fromkeys(piece.kernels, piece.irregular))
        #: The longest helper of each kernel that is a shell around one longer than itself.
        self.cores: dict[str, Piece] = {}
        for piece in sorted((p for p in self.pieces if p.longest), key=lambda p: p.longest):
            self.cores |= {id: piece for id in piece.kernels if piece.longest > self.lines[id]}
        self.library_calls: dict[str, list[Finding]] = defaultdict(list)
        self._causes: dict[str, list[Finding]] = defaultdict(list)
        self._stamped = {k.definition for k in assessment.kernels if k.definition != k.id} - {""}
        for finding in assessment.priced:
            if finding.rule == "library-call":
                self.library_calls[str(finding.facts["library"])].append(finding)
            self._causes[self._cause_key(finding)].append(finding)
        self._unions: dict[tuple[int, ...], tuple[str, ...]] = {}
        self._union_parts: list[object] = []

    def is_repeat(self, piece: Piece) -> bool:
        return piece.kind == "kernel" and piece.kernels[0] in self.repeats

    def _cause_key(self, finding: Finding) -> str:
        """One edit to a macro fixes a rule's findings in all the kernels that it stamps out."""
        if self._stamped and finding.kernels:
            kernel = self.kernels[finding.kernels[0]]
            if kernel.definition in self._stamped and finding.symbol.endswith(kernel.name):
                return f"{finding.rule} in {kernel.definition}"
        return finding.cause

    def reaching(self, target: str, effects: Collection[Effect]) -> dict[str, Finding]:
        """For each kernel that reaches one, its surest finding with one of these effects."""
        assessment, groups = self.assessment, dict[int, Finding]()
        for finding in (*assessment.findings, *assessment.hidden, *assessment.priced):
            if (verdict := finding.verdicts.get(target)) and verdict.effect in effects:
                best = groups.setdefault(id(finding.kernels), finding)
                if finding.confidence.rank < best.confidence.rank:
                    groups[id(finding.kernels)] = finding
        found: dict[str, Finding] = {}
        for finding in sorted(groups.values(), key=lambda each: each.confidence.rank)[::-1]:
            found.update(dict.fromkeys(finding.kernels, finding))
        return found

    def causes(self, target: str, credit: Credit) -> list[Cause]:
        found = []
        for key, findings in self._causes.items():
            cause, others = None, []
            for finding in findings:
                verdict = finding.verdicts.get(target)
                if verdict is None or (effect := verdict.priced_as) is None:
                    continue
                belief = BELIEF[finding.confidence]
                if cause is None:
                    cause = Cause(finding, {}, [], finding.kernels, finding.option, True)
                    found.append(cause)
                elif finding.kernels is not cause.kernels:
                    others.append(finding.kernels)
                if belief > cause.beliefs.get(effect, 0.0):
                    cause.beliefs[effect] = belief
                    cause.points = max(cause.points, _POINTS[effect] * belief)
                if verdict.effect in BREAKS:
                    # A further use of a macro shares the related lines with the first.
                    is_use = key != finding.cause and cause.breaks
                    cause.broken_lines += belief * (1 + len(finding.related) * (not is_use))
                cause.locations.append(finding.location)
                if finding.option != cause.option:
                    cause.option = min(cause.option, finding.option)
                if not verdict.verified:
                    cause.verified = False
            if cause and others:
                cause.kernels = self.union((cause.kernels, *others))
            if cause:
                cause.live = credit.faults.of(cause.kernels, cause.locations)
                cause.routine = credit.routine.of(cause.kernels, cause.locations)
        return found

    def union(self, groups: Iterable[tuple[str, ...]]) -> tuple[str, ...]:
        """Findings share their tuples of kernels, which can be long, so this goes by identity."""
        parts = {id(group): group for group in groups if group}
        if len(parts) < 2:
            return next(iter(parts.values()), ())
        key = tuple(parts)
        if key not in self._unions:
            merged = tuple(dict.fromkeys(chain.from_iterable(parts.values())))
            self._unions[key] = next((g for g in parts.values() if len(g) == len(merged)), merged)
            self._union_parts.append(parts)  # an id is unique only while its object lives
        return self._unions[key]
