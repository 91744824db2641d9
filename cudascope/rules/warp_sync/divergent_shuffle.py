"""Shuffles and votes that only some lanes of a warp reach."""

from collections.abc import Iterator

from cudascope.analysis.context import Context
from cudascope.analysis.dataflow.domains import affine, lane_masks
from cudascope.analysis.dataflow.domains.paths import Guard, conjuncts
from cudascope.analysis.dataflow.domains.thread_facts import LANE, role_of
from cudascope.analysis.dataflow.domains.uniformity import BY_LANE, CAUSES, THREAD_X
from cudascope.analysis.dataflow.domains.values import Value
from cudascope.analysis.dataflow.events import Collective, Evaluation
from cudascope.model import ir
from cudascope.model.hazard import Confidence, Example, Hazard, Rule
from cudascope.rules.framework.check import instance_check
from cudascope.rules.framework.sites import hazard_at, related


def _branch(test: str, mask: str) -> Example:
    return Example(
        "__global__ void pass_on(const int *live, float *v) {\n"
        "  float x = v[threadIdx.x];\n"
        f"  if ({test}) x += __shfl_down_sync({mask}, x, 1);\n"
        "  v[threadIdx.x] = x;\n"
        "}\n"
    )


DIVERGENT_SHUFFLE = Rule(
    id="divergent-shuffle",
    category="warp-sync",
    title="Only some lanes reach a shuffle or a vote",
    explanation=(
        "CUDA's mask lets part of a warp shuffle or vote by itself. SYCL's group functions take no "
        "mask, and every lane of the sub-group must reach them. A full mask is taken as the "
        "author's word that the lanes agree, unless the test compares the lane's number."
    ),
    confidence=Confidence.HIGH,
    fires=(_branch("live[threadIdx.x]", "__activemask()"), _branch("threadIdx.x < 8", "0xff")),
    quiet=(_branch("live[blockIdx.x]", "__activemask()"), _branch("threadIdx.x < 64", "~0u")),
)

_KINDS = frozenset({"shuffle", "exchange", "vote", "ballot", "match", "reduce"})
_FULL = 0xFFFFFFFF


@instance_check(DIVERGENT_SHUFFLE)
def divergent_shuffles(context: Context, run: Evaluation) -> Iterator[Hazard]:
    for call in run.live(Collective):
        if call.family != "intrinsic" or call.source.kind not in _KINDS:
            continue
        is_partial = call.mask is not None and _is_partial(call.mask)
        guard = next((g for g in call.path.guards() if _splits_warp(g, is_partial)), None)
        if guard:
            is_branch = guard.jump is None and isinstance(guard.statement.node, ir.If)
            yield hazard_at(
                context, run, DIVERGENT_SHUFFLE, call.site,
                f"Only some lanes of a warp reach this `{call.source.name}`.",
                related=[related(guard.site, "the lanes part here")],
                confidence=None if is_branch else Confidence.MEDIUM,
            )  # fmt: skip


def _is_partial(mask: Value) -> bool:
    if mask.constant is not None:
        return mask.constant & _FULL != _FULL
    return bool(mask.flags & BY_LANE) or any(s.kind in lane_masks.KINDS for s in mask.sources)


def _splits_warp(guard: Guard, has_partial_mask: bool) -> bool:
    for test, _ in conjuncts(guard.test, guard.outcome):
        if test.truth is not None or not test.flags & BY_LANE or not test.flags & CAUSES:
            continue
        if _tests_first_lane(test):
            continue
        cut = _cut(test)
        if cut % 32 != 0 if cut is not None else has_partial_mask:
            return True
    return False


def _tests_first_lane(test: Value) -> bool:
    """As `index - lane < n`, which is the same for a whole warp."""
    if not test.term or test.term.op != "<":
        return False
    gap, _ = affine.difference(*test.term.operands)
    for term, factor in gap.items():
        if role_of(term) == LANE:
            rest = affine.add(
                affine.add(gap, {term: -factor}), term.operands[0].terms or {}, factor
            )
            return not affine.flags_of(rest) & BY_LANE
    return False


def _cut(test: Value) -> int | None:
    """The first lane on the far side, in a comparison of a lane or `threadIdx.x` with a number."""
    if test.term and test.term.op == "<":
        left, right = test.term.operands
        for index, bound, past in ((left, right, 0), (right, left, 1)):
            term = index.term
            if term and role_of(term) and bound.constant is not None:
                is_x = not term.operands[1:] and term.flags & THREAD_X
                return bound.constant + past if is_x or role_of(term) == LANE else 0
    return None
