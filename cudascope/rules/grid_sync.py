"""Blocks that talk to each other while a kernel runs: waits, and fences that publish stores."""

from collections.abc import Iterator

from cudascope.analysis.context import Context
from cudascope.analysis.dataflow.domains.thread_facts import exclude_each_other
from cudascope.analysis.dataflow.events import Access, Evaluation, Event, ExternalCall, Loop
from cudascope.analysis.dataflow.facts.polling import is_atomic, is_global, polled_by
from cudascope.model import ir
from cudascope.model.grammars import grammar
from cudascope.model.hazard import Confidence, Example, Hazard, Rule
from cudascope.rules.framework.check import instance_check
from cudascope.rules.framework.sites import hazard_at, related

BLOCK_WAIT = Rule(
    id="block-wait",
    category="grid-sync",
    title="A block waits for another block",
    explanation=(
        "A chained scan, a hand-written grid barrier or a lock polls global memory until another "
        "block writes to it. On NVIDIA's GPUs a block that has started keeps running. Other "
        "targets don't promise that, so the waiting block can starve the one that it waits for."
    ),
    confidence=Confidence.HIGH,
    fires=(
        Example(
            "__global__ void chain(volatile int *done) {\n"
            "  while (done[blockIdx.x] == 0) {}\n"
            "  done[blockIdx.x + 1] = 1;\n"
            "}\n"
        ),
    ),
    quiet=(
        Example(
            "__global__ void find_root(volatile int *parent, int *root) {\n"
            "  int at = threadIdx.x;\n"
            "  while (parent[at] != at) at = parent[at];\n"
            "  root[threadIdx.x] = at;\n"
            "}\n"
        ),
    ),
)


def _last_block(store: str) -> Example:
    return Example(
        "__global__ void total(float *parts, unsigned *arrived, float *sum) {\n"
        f"  {store};\n"
        "  __threadfence();\n"
        "  if (atomicAdd(arrived, 1) == gridDim.x - 1) *sum = parts[0] + parts[1];\n"
        "}\n"
    )


PUBLISHING_FENCE = Rule(
    id="publishing-fence",
    category="grid-sync",
    title="A fence publishes plain stores to other blocks",
    explanation=(
        "A block stores its result, calls `__threadfence()` and then raises a flag or a counter. "
        "In Metal and the shader languages, a plain store need not reach another block before the "
        "kernel ends, whatever fence follows it, unless the buffer is declared coherent."
    ),
    confidence=Confidence.MEDIUM,
    fires=(_last_block("parts[blockIdx.x] = 1.0f"),),
    quiet=(_last_block("atomicExch(&parts[blockIdx.x], 1.0f)"),),
)

_FENCES = frozenset(grammar("warp")["barriers"]["device_fences"])


@instance_check(BLOCK_WAIT)
def block_waits(context: Context, run: Evaluation) -> Iterator[Hazard]:
    for loop in run.live(Loop):
        if isinstance(loop.site.node, ir.Loop) and (read := polled_by(run, loop)):
            yield hazard_at(
                context, run, BLOCK_WAIT, loop.head,
                "This loop polls global memory until code outside the block changes it.",
                related=[related(read, "the word is read here")],
                confidence=_confidence(run),
            )  # fmt: skip


@instance_check(PUBLISHING_FENCE)
def publishing_fences(context: Context, run: Evaluation) -> Iterator[Hazard]:
    if not any(call.name in _FENCES for call in run.all(ExternalCall)):
        return
    events = [e for e in run.events if isinstance(e, Access | ExternalCall) and not e.path.dead]
    stores = [(at, e) for at, e in enumerate(events) if _is_global_store(e)]
    signals = [(at, e) for at, e in enumerate(events) if _is_signal(e)]
    waits = {polled_by(run, loop) for loop in run.live(Loop)}
    retried = {s.site for loop in run.live(Loop) for s in loop.again.sources if s.kind == "atomic"}
    for position, fence in enumerate(events):
        if not isinstance(fence, ExternalCall) or fence.name not in _FENCES:
            continue
        # A fence after a poll, or after taking a lock, acquires: it publishes no earlier store.
        tested = waits | retried | {s.site for s in fence.path.sources if s.kind == "atomic"}
        polled = max((at for at, e in enumerate(events[:position]) if e.site in tested), default=-1)
        before = (e for at, e in reversed(stores) if polled < at < position)
        after = (e for at, e in signals if at > position)
        store, signal = (
            next((e for e in side if not exclude_each_other(e.path, fence.path)), None)
            for side in (before, after)
        )
        if store and signal:
            yield hazard_at(
                context, run, PUBLISHING_FENCE, fence.site,
                "This fence is there to make a plain store visible to other blocks.",
                related=[
                    related(store.site, "the last plain store before it"),
                    related(signal.site, "the first atomic or volatile write after it"),
                ],
                confidence=_confidence(run),
            )  # fmt: skip


def _confidence(run: Evaluation) -> Confidence | None:
    """Without its kernel, a helper's pointer may just as well be into shared memory."""
    return None if run.is_kernel else Confidence.LOW


def _is_global_store(event: Event) -> bool:
    return isinstance(event, Access) and event.is_write and is_global(event.place)


def _is_signal(event: Event) -> bool:
    if isinstance(event, ExternalCall):
        return is_atomic(event) and any(is_global(each.content) for each in event.arguments[:1])
    return isinstance(event, Access) and _is_global_store(event) and event.place.type.is_volatile
