"""Bits that are shifted in 32 bits, by a lane number that can reach 63."""

from collections.abc import Iterator

from cudascope.analysis.context import Context
from cudascope.analysis.dataflow.domains import lane_masks
from cudascope.analysis.dataflow.domains.uniformity import DATA, THREAD
from cudascope.analysis.dataflow.domains.values import Source, Value
from cudascope.analysis.dataflow.events import Evaluation, ExternalCall, Operation
from cudascope.model.hazard import Confidence, Example, Hazard, Rule
from cudascope.rules.framework.check import instance_check
from cudascope.rules.framework.sites import hazard_at

NARROW_SHIFT = Rule(
    id="mask-shift-32-bit",
    category="warp-mask",
    title="A 32-bit value is shifted by a lane number",
    explanation=(
        "`1 << lane` is computed in 32 bits, whatever it is then stored in. For lanes from 32 on "
        "the shift is undefined, and in practice gives the bit of another lane."
    ),
    confidence=Confidence.HIGH,
    fires=(
        Example(
            "__device__ int rank(bool p) {\n"
            "  const int lane = threadIdx.x % warpSize;\n"
            "  return __popcll(__ballot_sync(~0ull, p) & ((1u << lane) - 1));\n"
            "}\n"
        ),
    ),
    quiet=(
        Example("__device__ void mark(unsigned *bits, int i) { bits[i / 32] |= 1u << i % 32; }\n"),
    ),
)


@instance_check(NARROW_SHIFT)
def narrow_shifts(context: Context, run: Evaluation) -> Iterator[Hazard]:
    if run.threads <= 32:
        return
    for shift in run.live(Operation):
        bits, distance = shift.left, shift.right
        if shift.op not in ("<<", ">>") or bits.constant is None or not 1 < bits.type.bits <= 32:
            continue
        is_lane = 32 <= distance.high <= 64 and any(
            _has_64_lanes(s, distance) for s in distance.sources
        )
        is_unbounded = distance.high >= 32 and distance.flags & THREAD
        is_far = is_lane or (is_unbounded and _meets_ballot(run, shift.result))
        if is_far and not _is_count(run, distance):
            message = "A 32-bit value is shifted by a lane number, which can reach 63."
            yield hazard_at(context, run, NARROW_SHIFT, shift.site, message)


def _has_64_lanes(source: Source, distance: Value) -> bool:
    if source.kind in lane_masks.KINDS:
        return source.lanes != 32
    # A loaded number may depend on the lane that loaded it, and is no lane for that.
    return source.kind in ("lane", "width") and source.lanes == 64 and not distance.flags & DATA


def _is_count(run: Evaluation, distance: Value) -> bool:
    """A count of votes is no lane, and nothing shows that it gets as far as 32."""
    counts = (call for call in run.all(ExternalCall) if call.name == "__popc")
    return any(call.result.term in (distance.terms or ()) for call in counts)


def _meets_ballot(run: Evaluation, bits: Value) -> bool:
    """Whether the bits are combined with a ballot's, also as `bits - 1` or `~bits`."""
    for each in run.all(Operation):
        for ballot, other in ((each.left, each.right), (each.right, each.left)):
            inverted = other.term.operands[0] if other.term and other.term.op == "^" else other
            if bits.terms and inverted.terms == bits.terms and any(lane_masks.held(ballot)):
                return True
    return False
