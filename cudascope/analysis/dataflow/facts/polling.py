"""Recognises the loops that wait for a word of global memory to change."""

import re
from collections.abc import Sequence

from cudascope.analysis.dataflow.domains.affine import inner_terms
from cudascope.analysis.dataflow.domains.thread_facts import has_one_lane
from cudascope.analysis.dataflow.domains.values import Place, Region, Site, Source, Term, Value
from cudascope.analysis.dataflow.events import Access, Evaluation, Event, ExternalCall, Loop, Sync
from cudascope.model import ir
from cudascope.model.grammars import grammar

_DATA = grammar("warp")
_LOADS = frozenset(_DATA["polling"]["loads"])
_NEUTRAL_WITH_ZERO = tuple(_DATA["polling"]["neutral_with_zero"])
_ATTEMPTS = frozenset(_DATA["locks"]["attempts"])
_TICKETS = frozenset(_DATA["locks"]["tickets"])
_CLOCKS = frozenset(_DATA["polling"]["clocks"])
_PTX_LOAD = re.compile(_DATA["polling"]["ptx_load"])


def is_global(place: object) -> bool:
    """Whether it is a place that is neither a local nor known to be in shared memory."""
    return isinstance(place, Place) and isinstance(place.root, Region) and not place.root.is_shared


def is_atomic(call: ExternalCall) -> bool:
    return Source("atomic", call.site, call.name) in call.result.sources


def polled_by(run: Evaluation, loop: Loop) -> Site | None:
    """The read that a loop repeats until another thread changes the word, if it is such a loop."""
    node = loop.site.node
    if not isinstance(node, ir.Loop) or any(each.bound for each in loop.counters):
        return None
    counts = (e for e in ir.walk(node.test) if isinstance(e, ir.Assign) and e.op != "=")
    if (node.step and node.test) or any(counts) or _follows_links(node):
        return None
    tests = (loop.guard.test, loop.again, *(each.test for each in loop.guard.exits))
    terms, sources = inner_terms(tests), {source for test in tests for source in test.sources}
    events = [e for e in run.events_in(loop) if not e.path.dead]
    inside = [e for kind in (Access, ExternalCall, Sync) for e in events if type(e) is kind]
    if any(term.op == "turns" for term in terms) or any(_is_timeout(e, terms) for e in inside):
        return None
    # A loop that tests an atomic update of its own makes progress by itself, as a retry does.
    decisive = [
        each
        for each in inside
        if isinstance(each, ExternalCall) and Source("atomic", each.site, each.name) in sources
    ]
    if not all(_only_reads(each) or _tries_lock(each) for each in decisive):
        return None
    # Where each lane waits for a ticket of its own, `spin-lock` reports the loop.
    drawn = {each.site for each in sources if each.kind == "atomic" and each.name in _TICKETS}
    if drawn - {each.site for each in decisive} and not has_one_lane(loop.path):
        return None
    stores = [each for each in inside if isinstance(each, Access) and each.is_write]
    for each in inside:
        if isinstance(each, Access):
            is_poll = each.place.type.is_volatile and not each.is_write and each.value.term in terms
            place: object = each.place
        elif isinstance(each, ExternalCall) and each.arguments:
            is_tested = each.result.term in terms or each in decisive
            is_poll = is_tested and (each.name in _LOADS or each in decisive)
            place = each.arguments[0].content
        else:
            asm = each.site.node
            # Assembly isn't followed to the test, so the loop must do nothing else.
            is_bare = not stores and not loop.counters and not _moves_its_bounds(node)
            if is_bare and isinstance(asm, ir.Asm) and _PTX_LOAD.search(asm.template):
                return each.site
            continue
        if is_poll and isinstance(place, Place) and _awaits(place, each, loop, stores):
            return each.site
    return None


def _follows_links(loop: ir.Loop) -> bool:
    """Whether it moves on by itself, as `at = parent[at]` does on the way to a root."""
    for store in (each for each in ir.walk(loop.body) if isinstance(each, ir.Assign)):
        if isinstance(store.target, ir.Name) and isinstance(store.value, ir.Index):
            index = store.value.index
            if isinstance(index, ir.Name) and index.id == store.target.id:
                return True
    return False


def _moves_its_bounds(loop: ir.Loop) -> bool:
    """Whether it sets what it tests by plain arithmetic, as a binary search does."""
    tested = {each.id for each in ir.walk(loop.test) if isinstance(each, ir.Name)}
    return any(
        getattr(store.target, "id", "") in tested
        and isinstance(store.value, ir.Binary)
        and store.value.op in ("+", "-")
        and not any(isinstance(each, ir.Call) for each in ir.walk(store.value))
        for store in ir.walk(loop.body)
        if isinstance(store, ir.Assign)
    )


def _awaits(place: Place, read: Event, loop: Loop, stores: Sequence[Access]) -> bool:
    if not is_global(place) or any(store.place.root is place.root for store in stores):
        return False
    steps = [step for step in place.path if isinstance(step, Value)]
    moves = any(term.serial >= loop.serial for step in steps for term in step.terms or ())
    return not moves or _looks_back(read.site.node, loop.site.node)


def _looks_back(read: ir.Node, loop: ir.Node) -> bool:
    """Whether the index only ever steps down, and not on every turn, as in a chained scan."""
    names = {each.id for each in ir.walk(read) if isinstance(each, ir.Name)}
    nodes = list(ir.walk(loop))
    steps = [n for n in nodes if isinstance(n, ir.Assign) and getattr(n.target, "id", "") in names]
    branches = [n for n in nodes if isinstance(n, ir.If)]
    may_skip = any(isinstance(n, ir.Jump) and n.keyword == "continue" for n in nodes)
    return bool(steps) and all(
        step.op == "-=" and (may_skip or any(b.at <= step.at < b.end for b in branches))
        for step in steps
    )


def _is_timeout(event: Event, tested: set[Term]) -> bool:
    """A wait that gives up after some time can't hang."""
    if isinstance(event, ExternalCall):
        return event.name in _CLOCKS and event.result.term in tested
    node = event.site.node
    return isinstance(node, ir.Asm) and any(f"%{name}" in node.template for name in _CLOCKS)


def _only_reads(call: ExternalCall) -> bool:
    operands = [each.constant for each in call.arguments[1:]]
    if call.name.startswith("atomicCAS"):
        return len({each.form for each in call.arguments[1:]}) == 1
    return call.name.startswith(_NEUTRAL_WITH_ZERO) and operands[:1] == [0]


def _tries_lock(call: ExternalCall) -> bool:
    """One thread takes a lock for its block. Where every lane tries, `spin-lock` reports it."""
    is_fixed = all(each.constant is not None for each in call.arguments[1:])
    return call.name in _ATTEMPTS and is_fixed and has_one_lane(call.path)
