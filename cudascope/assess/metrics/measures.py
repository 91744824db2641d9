"""Counts what one definition holds that a port has to restate. Dead code counts for nothing."""

from collections import Counter, defaultdict
from collections.abc import Callable

from cudascope.analysis.context import Context
from cudascope.analysis.dead_code import DeadCode
from cudascope.frontend.cpp.lexer import blank_spans, count_code_lines
from cudascope.incremental.query import query
from cudascope.program.files import Symbol
from cudascope.program.source_text import text_of
from cudascope.targets import CORE_LIBRARIES, ApiName

_BY_TOPIC = {
    "warp": "warp-call", "atomic": "atomic", "cooperative-group": "group-call",
    "stream": "stream-call", "event": "stream-call", "graph": "stream-call",
}  # fmt: skip
#: Libraries whose calls stand in for loops. Other libraries' come with handles and options.
_TEMPLATE_LIBRARIES = frozenset({"thrust", "cub", "libcudacxx"})
#: A helper that mentions one of these needs its thread's position passed in, on most targets.
_THREAD_WORDS = ("threadIdx", "blockIdx", "blockDim", "gridDim", "__syncthreads", "__shfl")
#: Cooperative groups are mostly used through their members, which aren't API names.
_GROUP_MEMBERS = (".meta_group_", ".shfl", ".ballot(")
#: These, and the groups that they are called on, only respell a thread's position or a barrier.
_BLOCK_MEMBERS = (".sync(", ".thread_rank(", ".thread_index(", ".group_index(")
_BLOCK_NAMES = ("thread_block", "this_grid", "grid_group", "::sync")


def api_counts(
    context: Context, is_skipped: Callable[[Symbol], bool]
) -> dict[Symbol, Counter[str]]:
    counts: dict[Symbol, Counter[str]] = defaultdict(Counter)
    users: dict[str, list[Symbol]] = defaultdict(list)
    mentions = [
        each
        for each in context.apis.mentions(_measure)
        if each.mask & context.conditions.cuda and not is_skipped(each.symbol)
    ]
    symbols = list(dict.fromkeys(each.symbol for each in mentions))
    dead = dict(zip(symbols, _dead_spans.map(context, symbols, may_fork=False), strict=True))
    for api, spelling, symbol, _, _ in mentions:
        count = _without(symbol, dead[symbol]).count(spelling)
        if not count and spelling in text_of(symbol):
            continue
        if (measure := _measure(api)) == "library-name":
            users[api.name].append(symbol)
        else:
            counts[symbol][measure] += count or 1
    for holders in users.values():
        # Learning a name is charged once: to code that no build switch turns off, if possible.
        counts[min(holders, key=context.program.option)]["library-name"] += 1
    return counts


@query
def _dead_spans(context: Context, symbol: Symbol) -> list[tuple[int, int]]:
    dead, definition = context.analysis(DeadCode), symbol.definition
    return [(definition.start, definition.end)] if dead.is_dead(symbol) else dead.spans(symbol)


def _without(symbol: Symbol, spans: list[tuple[int, int]]) -> str:
    """A definition's text, with blanks over some ranges of its offsets."""
    text, start = text_of(symbol), symbol.definition.start
    return blank_spans(text, [(at - start, end - start) for at, end in spans]) if spans else text


def _measure(api: ApiName) -> str:
    if api.topic == "cooperative-group" and api.name.endswith(_BLOCK_NAMES):
        return "block-call"
    if api.topic in _BY_TOPIC:
        return _BY_TOPIC[api.topic]
    if api.library in _TEMPLATE_LIBRARIES:
        return "template-call"
    if api.library not in CORE_LIBRARIES:
        return "library-name"
    if api.library == "device" and not api.topic:
        return "barrier" if api.name.startswith("__syncthreads") else "intrinsic"
    return ""


def device_counts(context: Context, symbol: Symbol) -> dict[str, int]:
    definition, dead = symbol.definition, context.analysis(DeadCode).spans(symbol)
    text, lines, words = _without(symbol, dead), definition.lines, definition.mentions
    if dead and text:
        lines -= count_code_lines(text_of(symbol)) - count_code_lines(text)
        words = text
    return {
        "group-call": sum(map(text.count, filter(words.__contains__, _GROUP_MEMBERS))),
        "block-call": sum(map(text.count, filter(words.__contains__, _BLOCK_MEMBERS))),
        "device-line": max(lines, 1),
        "shared-array": text.count("__shared__"),
        "thread-helper": int(any(map(words.__contains__, _THREAD_WORDS))),
    }
