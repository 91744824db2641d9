"""Counts what one definition holds that a port has to restate. It reads the index, not the IR."""

from collections import Counter, defaultdict

from cudascope.analysis.context import Context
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
_GROUP_MEMBERS = (
    ".sync(", ".thread_rank(", ".thread_index(", ".group_index(", ".meta_group_", ".shfl",
    ".ballot(",
)  # fmt: skip


def api_counts(context: Context) -> dict[Symbol, Counter[str]]:
    counts: dict[Symbol, Counter[str]] = defaultdict(Counter)
    users: dict[str, list[Symbol]] = defaultdict(list)
    for api, spelling, symbol, mask, _ in context.apis.mentions(_measure):
        measure = _measure(api) if mask & context.conditions.cuda else ""
        if measure == "library-name":
            users[api.name].append(symbol)
        elif measure:
            counts[symbol][measure] += text_of(symbol).count(spelling) or 1
    for symbols in users.values():
        # Learning a name is charged once: to code that no build switch turns off, if possible.
        counts[min(symbols, key=context.program.option)]["library-name"] += 1
    return counts


def _measure(api: ApiName) -> str:
    if api.topic in _BY_TOPIC:
        return _BY_TOPIC[api.topic]
    if api.library in _TEMPLATE_LIBRARIES:
        return "template-call"
    if api.library not in CORE_LIBRARIES:
        return "library-name"
    if api.library == "device" and not api.topic:
        return "barrier" if api.name.startswith("__syncthreads") else "intrinsic"
    return ""


def device_counts(symbol: Symbol) -> dict[str, int]:
    definition, text = symbol.definition, text_of(symbol)
    members = filter(definition.mentions.__contains__, _GROUP_MEMBERS)
    return {
        "group-call": sum(map(text.count, members)),
        "device-line": definition.lines,
        "shared-array": text.count("__shared__"),
        "thread-helper": int(any(map(definition.mentions.__contains__, _THREAD_WORDS))),
    }
