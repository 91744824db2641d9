"""Finds where a warp rule would have needed a value or a jump that the interpreter lost."""

from collections.abc import Iterator

from cudascope.analysis.dataflow.domains.paths import Path
from cudascope.analysis.dataflow.domains.thread_facts import INDEX, comparisons, is_index, role_of
from cudascope.analysis.dataflow.domains.uniformity import BY_WARP, COUNTER, PARAMETER, SHAPE
from cudascope.analysis.dataflow.domains.values import Site, Value
from cudascope.analysis.dataflow.events import Collective, Evaluation, ExternalCall
from cudascope.analysis.dataflow.syntax import gotos
from cudascope.model import ir
from cudascope.program.program import Program


def lost_values(program: Program, run: Evaluation) -> Iterator[tuple[Site, str]]:
    """Each place in a kernel's instance, with what isn't known there."""
    if not run.is_kernel:
        return
    calls = [call for call in run.live(Collective) if call.family == "intrinsic"]
    for call in calls if run.widths else ():
        is_open = call.source.kind == "exchange" and call.source.lanes < 0 and not call.width
        if is_open and call.lane and _is_lost(call.lane):
            yield call.site, f"the distance of `{call.source.name}` isn't known"
    if any(source.name != "%laneid" for source in run.widths):
        for call in run.live(Collective):
            if call.family == "ptx" and call.source.kind == "exchange":
                yield call.site, f"the distance of `{call.source.name}` isn't known"
    if run.threads > 32 and any(c.source.lanes == 0 and c.source.kind != "sync" for c in calls):
        guards = {event.path.guard: None for event in run.events if not event.path.dead}
        for guard in filter(None, guards):
            if any(map(_has_lost_divisor, _tested_for_zero(Path().under(guard)))):
                yield guard.site, "the size of the group that this test picks from isn't known"
    atomics = (e for e in run.live(ExternalCall) if e.name.startswith("atomic"))
    for site in (e.site for e in (*calls, *atomics) if "goto" in e.site.symbol.definition.mentions):
        for jump in _loops(program, site):
            yield jump, "a `goto` that jumps back isn't followed"


def _is_lost(value: Value) -> bool:
    """What a launch or a caller is free to choose is unknown by nature, and isn't lost."""
    is_given = value.flags & (BY_WARP | PARAMETER | SHAPE) or any(
        source.kind == "input" for source in value.sources
    )
    return bool(value.terms) and not is_given and all(t.op != "argument" for t in value.terms or ())


def _tested_for_zero(path: Path) -> Iterator[Value]:
    for op, left, right, _ in comparisons(path):
        if op == "==" and 0 in (left.constant, right.constant):
            yield right if left.constant == 0 else left


def _has_lost_divisor(value: Value) -> bool:
    """As in `threadIdx.x % size`, `threadIdx.x & (size - 1)`, or an index that a loop cut down."""
    if value.term and value.term.op == "join" and is_index(value) and not value.sources:
        parts = (term for each in value.term.operands for term in each.terms or ())
        return any(term.flags & COUNTER for term in parts)
    if value.term is None or value.term.op not in ("%", "&"):
        return False
    index, size = value.term.operands
    # A character's value isn't kept, and reads as 0.
    is_lost = _is_lost(size) or (value.term.op == "%" and size.constant == 0)
    return index.term is not None and role_of(index.term) == INDEX and is_lost


def _loops(program: Program, site: Site) -> Iterator[Site]:
    """The jumps back to a label that make a loop around a site."""
    body = program.body(site.symbol)
    before = [each for each in body.all(ir.Case) if each.label and each.at <= site.node.at]
    blocks = {block for each in before if isinstance(block := body.parents.get(each), ir.Block)}
    followed = {block.items[at] for block in blocks for at in gotos.repeated(block.items)}
    labels = {each.label for each in before if each not in followed}
    jumps = (each for each in body.all(ir.Jump) if each.label in labels and each.at > site.node.at)
    return (Site(site.symbol, jump) for jump in jumps)
