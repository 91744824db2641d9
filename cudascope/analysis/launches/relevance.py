"""Tells from one evaluation of a kernel which of its unknown inputs decide anything."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from cudascope.analysis.dataflow.domains.thread_facts import INDEX, LANE, is_index, role_of
from cudascope.analysis.dataflow.domains.uniformity import BY_WARP
from cudascope.analysis.dataflow.domains.values import Record, Value
from cudascope.analysis.dataflow.events import (
    Branch,
    Collective,
    Declaration,
    Evaluation,
    ExternalCall,
    Loop,
    Operation,
    Sync,
)
from cudascope.analysis.launches.inputs import SHARED, TEMPLATE, Position

_SPLITS = frozenset({"/", "%", "&", ">>"})


class Relevance(NamedTuple):
    """`sizes` are those of the `inputs` that set a width or an extent, and so can add a finding.

    The others choose among code that was all evaluated, and so can only take findings away.
    """

    inputs: set[Position]
    sizes: set[Position]


def relevance(runs: Iterable[Evaluation], has_helpers: bool) -> Relevance:
    """`has_helpers` says that a call which wasn't followed may lead to code that cooperates."""
    found = Relevance(set(), set())
    for run in runs:
        found.sizes.update(_positions(_sizes(run)))
        found.inputs.update(_positions(_choices(run)))
        if run.unresolved and (has_helpers or _may_owe_to_calls(run)):
            found.inputs.update(_positions(run.unresolved))
        arrays = run.all(Declaration)
        if any(map(_has_open_element, arrays)):
            # The size of an element may be a template's to decide.
            found.inputs.update(at for at in _positions(run.inputs) if at[0] == TEMPLATE)
        if any(each.is_dynamic for each in arrays):
            found.inputs.add((SHARED, 0))
    found.inputs.update(found.sizes)
    return found


def _has_open_element(array: Declaration) -> bool:
    element = array.place.type
    while element.is_array and element.element:
        element = element.element
    return array.size is None and not array.is_dynamic and not element.size


def _positions(values: Iterable[Value | None]) -> set[Position]:
    sources = {source for value in values if value for source in value.sources}
    return {(each.name, each.lanes) for each in sources if each.kind == "input"}


def _sizes(run: Evaluation) -> Iterator[Value | None]:
    for call in run.all(Collective):
        is_fixed = call.lane is not None and not call.lane.flags & BY_WARP
        yield from (call.width, call.mask, call.lane if is_fixed else None)
    for array in run.all(Declaration):
        yield from array.extents
    has_warps = bool(run.all(Collective))
    for each in run.all(Operation):
        role = role_of(each.left.term) if each.left.term else ""
        is_thread = role == INDEX or (has_warps and is_index(each.left))
        if (each.op in _SPLITS and is_thread) or (each.op == "==" and role == LANE):
            yield each.right
    for loop in run.all(Loop):
        for counter in loop.counters:
            if counter.start.term and role_of(counter.start.term) == LANE:
                yield counter.step


def _choices(run: Evaluation) -> Iterator[Value]:
    guards = {each.path.guard for each in run.all(Branch)}
    waits = [each for each in run.all(Sync) if each.kind == "block"]
    around = {guard for each in waits for guard in each.path.guards()}
    if any(guard.test.flags & BY_WARP for guard in around):
        guards |= around
        yield from run.block
    if any(each.source.lanes == 0 and each.source.kind != "sync" for each in run.all(Collective)):
        yield from run.block
    yield from (guard.test for guard in guards if guard and guard.test.truth is None)


def _may_owe_to_calls(run: Evaluation) -> bool:
    """Whether a finding may depend on a callee that knows nothing of threads by itself."""
    has_barrier = any(each.kind == "block" for each in run.all(Sync))
    if has_barrier or any(type(each) in (Collective, Declaration) for each in run.events):
        return True
    # A callee may split the index that it is given, or make a width out of constants.
    return any(
        any(map(_holds_index, call.arguments))
        or all(each.constant is not None for each in call.arguments)
        for call in run.all(ExternalCall)
    )


def _holds_index(value: Value) -> bool:
    parts = value.content.fields.values() if isinstance(value.content, Record) else (value,)
    return any(each.terms and not each.content and is_index(each) for each in parts)
