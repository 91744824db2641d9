"""Finds the calls in host code that wait for the device."""

import re

from cudascope.analysis.semantics.calls import CallIn, calls_from, calls_in
from cudascope.analysis.semantics.frames import Frame
from cudascope.analysis.semantics.resolver import Resolver
from cudascope.analysis.transfers.copies import COPY_APIS
from cudascope.model import ir

#: The runtime's own waits, and a hint for other calls whose bodies aren't in the repository.
_WAITS = re.compile(r"(?<!a)sync|^wait|(Stream|Event)Query$", re.IGNORECASE)


def waiting_calls(resolver: Resolver, frame: Frame) -> list[ir.Call]:
    """A helper's wait under a branch counts only if its name promises one, as `sync_if_busy` does.

    Otherwise every check of an error code would count, which may wait before it aborts.
    """

    def follows(outer: CallIn, inner: CallIn) -> bool:
        name = outer.call.name
        return name not in COPY_APIS and bool(_WAITS.search(name) or _always_runs(resolver, inner))

    return [
        first.call
        for first in calls_in(frame.body.code.body, frame)
        if any(_is_wait(resolver, each) for each in calls_from(resolver, [first], follows))
    ]


def _is_wait(resolver: Resolver, made: CallIn) -> bool:
    call, _, frame = made
    if call.name in COPY_APIS:
        return "Async" not in call.name
    return bool(_WAITS.search(call.name)) and not resolver.callees(call, frame)


def _always_runs(resolver: Resolver, made: CallIn) -> bool:
    call, code, frame = made
    around = (e for e in frame.body.ancestors(call) if isinstance(e, ir.If) and e.at >= code.at)
    if any(not each.test or call.end > each.test.end for each in around):
        return False
    conditions, symbol = resolver.program.conditions, frame.symbol
    branches = (conditions.branch_at(symbol.file, at) for at in (call.at, symbol.at))
    return len(set(branches)) == 1
