"""The runtime's and the driver's names that are more than a rename."""

from collections.abc import Iterator

from cudascope.analysis.apis.uses import ApiReference
from cudascope.analysis.context import Context
from cudascope.analysis.dialect.translators import translator_of
from cudascope.analysis.transfers.copies import ALLOCATORS
from cudascope.model.hazard import Confidence, Effect, Example, Facts, Hazard, Rule
from cudascope.rules.framework.api_hazards import at_use, calls_first
from cudascope.rules.framework.check import check
from cudascope.rules.framework.repeats import fold_by_cause
from cudascope.targets import CORE_LIBRARIES, LIBRARIES, ApiName

UNSUPPORTED_API = Rule(
    id="unsupported-api",
    category="runtime-api",
    title="API that a target lacks or a translator leaves",
    explanation=(
        "Most of the runtime, the driver and the device functions have a direct counterpart, and "
        "are only counted. These names have none on some target, or have one that its translator "
        "doesn't put in."
    ),
    confidence=Confidence.HIGH,
    fires=(Example("__global__ void follow() { cudaGridDependencySynchronize(); }\n"),),
    quiet=(
        Example("void reserve(float **v) { cudaMalloc(v, 64); }\n"),
        Example("void cudaWarmUp() {}\nvoid start() { cudaWarmUp(); }\n"),
    ),
)
STREAM_API = Rule(
    id="stream-api",
    category="runtime-api",
    title="Stream feature",
    explanation=(
        "A stream becomes an in-order queue everywhere. Priorities, attributes, callbacks and "
        "waits on memory don't always come with it."
    ),
    confidence=Confidence.MEDIUM,
    fires=(Example("void urgent(cudaStream_t *s) { cudaStreamCreateWithPriority(s, 0, -1); }\n"),),
    quiet=(Example("void finish(cudaStream_t s) { cudaStreamSynchronize(s); }\n"),),
)
EVENT_API = Rule(
    id="event-api",
    category="runtime-api",
    title="Event feature",
    explanation=(
        "Ordering by events carries over. Timing with them needs a queue that was made for "
        "profiling on some targets, and some flags have no counterpart."
    ),
    confidence=Confidence.MEDIUM,
    fires=(
        Example(
            "void lap(float *t, cudaEvent_t a, cudaEvent_t b) { cudaEventElapsedTime(t, a, b); }\n"
        ),
    ),
    quiet=(Example("void mark(cudaEvent_t e, cudaStream_t s) { cudaEventRecord(e, s); }\n"),),
)
GRAPH_API = Rule(
    id="graph-api",
    category="runtime-api",
    title="CUDA graph",
    explanation=(
        "HIP has graphs, without conditional nodes and a few other calls. Elsewhere they are an "
        "extension or are missing, and the work is issued directly."
    ),
    confidence=Confidence.HIGH,
    fires=(Example("void replay(cudaGraphExec_t g, cudaStream_t s) { cudaGraphLaunch(g, s); }\n"),),
    quiet=(Example("struct Graph { int nodes; };\nint size(Graph g) { return g.nodes; }\n"),),
)

_BY_TOPIC = {"": UNSUPPORTED_API, "stream": STREAM_API, "event": EVENT_API, "graph": GRAPH_API}
_MESSAGES = {
    "": "`{name}`, from the {library}, {gap} on some targets.",
    "stream": "`{name}` is a feature of CUDA's streams.",
    "event": "`{name}` is a feature of CUDA's events.",
    "graph": "`{name}` belongs to CUDA graphs.",
}
#: Names that other rules report, left out here so that one fix is charged once.
_REPORTED = frozenset(
    {name for name, kind in ALLOCATORS.items() if kind != "device"}
    | {"cudaLaunchDevice", "cudaFuncAttributeMaxDynamicSharedMemorySize"}
)


@check(UNSUPPORTED_API, STREAM_API, EVENT_API, GRAPH_API)
def runtime_apis(context: Context) -> Iterator[Hazard]:
    uses = calls_first(context.apis.where(lambda api: _is_minded(context, api)))
    return fold_by_cause(context, [_hazard(context, use) for use in uses])


def _facts(api: ApiName) -> Facts:
    return {"name": api.name, "library": api.library}


def _is_minded(context: Context, api: ApiName) -> bool:
    """Whether any target minds an API. A type or constant counts only where it is blocked."""
    if api.library not in CORE_LIBRARIES or api.topic not in _BY_TOPIC or api.name in _REPORTED:
        return False
    effects = context.effects(_BY_TOPIC[api.topic], _facts(api))
    return any(effects) if api.kind == "function" else Effect.BLOCKED in effects


def _hazard(context: Context, use: ApiReference) -> Hazard:
    api = use.api
    rule = _BY_TOPIC[api.topic]
    facts = {**_facts(api), "translator": translator_of(context, use.frame.symbol.file)}
    is_lacked = Effect.BLOCKED in context.effects(rule, facts)
    has_none = is_lacked and any(each.replacement(api).status == "none" for each in context.targets)
    gap = "has no counterpart" if has_none else "has to be replaced by hand"
    message = _MESSAGES[api.topic].format(name=api.name, library=LIBRARIES[api.library], gap=gap)
    if rule is GRAPH_API:
        subject = "graph features that a target lacks" if is_lacked else "CUDA graphs"
        return at_use(context, rule, use, message, facts=facts, subject=subject)
    if api.kind != "function":
        subject = f"{LIBRARIES[api.library]} types and constants"
        return at_use(context, rule, use, message, facts=facts, subject=subject)
    # One shim or one redesign serves every call.
    return at_use(context, rule, use, message, facts=facts, subject=api.name, cause=api.name)
