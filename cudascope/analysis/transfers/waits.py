"""Finds the calls in host code that wait for the device."""

import re

from cudascope.analysis.semantics.resolver import Frame, Resolver
from cudascope.analysis.transfers.copies import COPY_APIS
from cudascope.model import ir
from cudascope.model.index import FUNCTION, MACRO
from cudascope.program.files import Symbol

#: The runtime's own waits, and a hint for other calls whose bodies aren't in the repository.
_WAITS = re.compile(r"(?<!a)sync|^wait|(Stream|Event)Query$", re.IGNORECASE)


def waiting_calls(resolver: Resolver, frame: Frame) -> list[ir.Call]:
    return [call for call in frame.body.all(ir.Call) if _waits(resolver, call, frame)]


def _waits(resolver: Resolver, first: ir.Call, root: Frame) -> bool:
    """A helper's wait under a branch counts only if its name promises one, as `sync_if_busy` does.

    Otherwise every check of an error code would count, which may wait before it aborts.
    """
    pending, seen = [(first, root)], set[Symbol]()
    for call, frame in pending:
        is_named = bool(_WAITS.search(call.name))
        if call.name in COPY_APIS:
            if "Async" not in call.name:
                return True
            continue
        callees = [s for s in resolver.callees(call, frame) if s.kind in (FUNCTION, MACRO)]
        is_renamed = any(s.kind is MACRO and not s.definition.header for s in callees)
        if is_named and (is_renamed or not callees):
            return True
        for callee in (each for each in callees if each not in seen):
            seen.add(callee)
            inner = resolver.frame(callee)
            calls = inner.body.all(ir.Call)
            pending += ((c, inner) for c in calls if is_named or _always_runs(resolver, c, inner))
    return False


def _always_runs(resolver: Resolver, call: ir.Call, frame: Frame) -> bool:
    around = (each for each in frame.body.ancestors(call) if isinstance(each, ir.If))
    if any(not each.test or call.end > each.test.end for each in around):
        return False
    conditions, symbol = resolver.program.conditions, frame.symbol
    branches = (conditions.branch_at(symbol.file, at) for at in (call.at, symbol.at))
    return len(set(branches)) == 1
