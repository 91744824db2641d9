"""Adds a `__syncwarp()` where shared memory passes between the lanes of a warp."""

import re
from collections.abc import Iterable
from math import inf

from cudascope.fixes.source import NoFixError
from cudascope.fixes.workbench import Draft, Fixer, Workbench
from cudascope.model import ir
from cudascope.model.hazard import Hazard
from cudascope.model.index import FUNCTION

#: What may stand before the first node of a statement: its specifiers and brackets.
_PLAIN = re.compile(r"(?!(?:else|do|for)\b)[\w\s(*]*")


def add_syncs(bench: Workbench, hazard: Hazard, draft: Draft) -> None:
    """The sync goes on the line of each read, so that no line moves."""
    source = bench.place(hazard)
    symbol = bench.symbol_at(source.file, hazard.span.start)
    if symbol is None or symbol.kind is not FUNCTION:
        raise NoFixError
    places = [hazard.location, *(e.location for e in hazard.related if e.label == "read here")]
    first = min(each.line for each in places)
    # A step of a tree both writes and reads, and has one label.
    places += (e.location for e in hazard.related if hazard.facts and e.location.line > first)
    body = bench.program.peek(symbol)
    for place in (each for each in places if each.file == source.file.path):
        start, end, *_ = *source.file.line_starts[place.line - 1 : place.line + 1], inf
        reads = (each for each in body.all(ir.Index) if start <= each.at < end)
        if read := next(reads, None):
            at = _statement_start(source.code, body.ancestors(read), read)
            draft.edits.append(source.insert(at, "__syncwarp(); "))
    draft.title = "Put `__syncwarp()` before each read"
    draft.reviews.append(
        "It changes NVIDIA's code too. `__syncwarp()` orders only the lanes of one warp, and all "
        "of them must reach it: if the writer can be in another warp, use `__syncthreads()`."
    )


def _statement_start(code: str, ancestors: Iterable[ir.Node], node: ir.Node) -> int:
    """Where the statement that holds a node starts, in the nearest block."""
    for parent in ancestors:
        if isinstance(parent, ir.Block):
            break
        node = parent
    at = min(each.at for each in ir.walk(node))
    start = max(code.rfind(mark, 0, at) for mark in ";{}") + 1
    start += len(code[start:at]) - len(code[start:at].lstrip())
    if not _PLAIN.fullmatch(code[start:at]):
        raise NoFixError("the read has no statement of its own to go before")
    return start


FIXERS: dict[str, Fixer] = {"warp-synchronous": add_syncs, "unsynced-shared-exchange": add_syncs}
