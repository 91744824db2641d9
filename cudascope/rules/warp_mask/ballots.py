"""Ballots that are cut to 32 bits before they are used."""

from collections.abc import Iterator

from cudascope.analysis.context import Context
from cudascope.analysis.dataflow.domains import lane_masks
from cudascope.analysis.dataflow.domains.affine import inner_terms
from cudascope.analysis.dataflow.domains.values import Site, Value
from cudascope.analysis.dataflow.events import (
    Access,
    Collective,
    Evaluation,
    Event,
    ExternalCall,
    Narrowing,
    Operation,
)
from cudascope.analysis.dataflow.facts.half_warps import low_ballots, split_ballots
from cudascope.model import ir
from cudascope.model.hazard import Confidence, Example, Hazard, Rule
from cudascope.rules.framework.check import instance_check
from cudascope.rules.framework.sites import hazard_at, related

TRUNCATED = Rule(
    id="ballot-truncated",
    category="warp-mask",
    title="A ballot is kept or counted in 32 bits",
    explanation=(
        "A ballot, a match and the active mask have one bit for each lane. Stored in an "
        "`unsigned`, or given to `__popc`, `__ffs`, `__clz` or `__brev`, they silently lose "
        "every lane from 32 on."
    ),
    confidence=Confidence.HIGH,
    fires=(Example("__device__ int count(bool p) { return __popc(__ballot_sync(~0ull, p)); }\n"),),
    quiet=(
        Example("__device__ int count(bool p) { return __popcll(__ballot_sync(~0ull, p)); }\n"),
    ),
)


@instance_check(TRUNCATED)
def truncated_ballots(context: Context, run: Evaluation) -> Iterator[Hazard]:
    # A block of one warp has no lane to lose.
    if run.threads <= 32:
        return
    halved = split_ballots(run) | low_ballots(run)
    for test in (each for each in run.live(Operation) if each.op in ("==", "!=", "&")):
        for bits, ones in ((test.left, test.right), (test.right, test.left)):
            whole = {ballot for ballot, cut in lane_masks.held(bits) if not cut} - halved
            for name in sorted(each.name for each in whole) if ones.constant == 0xFFFFFFFF else ():
                how = "combined" if test.op == "&" else "compared"
                message = f"The result of `{name}` is {how} with a mask of 32 lanes."
                yield hazard_at(context, run, TRUNCATED, test.site, message)
    for value, use in _uses(run) if run.all(Narrowing) else ():
        for ballot, narrowing in lane_masks.held(value):
            if narrowing is None or ballot in halved:
                continue
            how = _how(context, narrowing.site)
            message = f"The result of `{ballot.name}` {how}, which holds 32 lanes."
            places = [related(ballot.site, "one bit for each lane")]
            if isinstance(use, ExternalCall) and use.result.high == 32:
                places.append(related(use.site, f"`{use.name}` takes 32 bits too"))
            is_tuning = ballot.kind == "activemask" and _is_only_weighed(run, use)
            yield hazard_at(
                context, run, TRUNCATED, narrowing.site, message,
                related=places, confidence=Confidence.LOW if is_tuning else None,
            )  # fmt: skip


def _is_only_weighed(run: Evaluation, use: Event | None) -> bool:
    """Whether it is a count of lanes that only steers branches, as one that tunes work does."""
    if not isinstance(use, ExternalCall) or use.name != "__popc":
        return False
    results = [value for value, user in _uses(run) if not isinstance(user, Operation)]
    results += (index for each in run.live(Access) for index in each.place.indices)
    results += (call.lane for call in run.live(Collective) if call.lane)
    count = use.result.term
    tests = (e.result for e in run.live(Operation) if e.op in ("<", "<=", ">", ">="))
    return count in inner_terms(tests) and count not in inner_terms(results)


def _uses(run: Evaluation) -> Iterator[tuple[Value, Event | None]]:
    """The values whose bits matter. One that only serves as a mask is `mask-32-bit`'s concern."""
    yield run.result, None
    for event in run.events:
        if event.path.dead:
            continue
        if isinstance(event, Access) and event.is_write:
            yield event.value, event
        elif isinstance(event, ExternalCall):
            yield from ((each, event) for each in event.arguments)
        elif isinstance(event, Collective) and event.data:
            yield event.data, event
        elif isinstance(event, Operation) and not _keeps_to_masks(event):
            yield from ((event.left, event), (event.right, event))


def _keeps_to_masks(operation: Operation) -> bool:
    """Whether it only makes another mask, or looks at lane 0 alone."""
    number = operation.right.constant
    return operation.op in ("&", "|", "^") and (
        number is None or (operation.op, number) == ("&", 1)
    )


def _how(context: Context, site: Site) -> str:
    node = site.node
    if isinstance(node, ir.Decl):
        is_parameter = node in context.program.body(site.symbol).code.params
        return f"is {'passed as' if is_parameter else 'kept in'} `{node.name}`"
    if isinstance(node, ir.Type):
        return f"is returned as `{node.name.id}`"
    if isinstance(node, ir.Call) and node.name.startswith("__"):
        return f"is given to `{node.name}`"
    return f"is {'assigned' if isinstance(node, ir.Assign) else 'cast'} to a narrow integer"
