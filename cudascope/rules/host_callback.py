"""Calls of the runtime from a function that a stream runs on the host."""

from collections.abc import Iterator

from cudascope.analysis.context import Context, related_at
from cudascope.analysis.semantics.calls import CallIn, calls_from, calls_in
from cudascope.analysis.semantics.frames import Frame
from cudascope.model import ir
from cudascope.model.hazard import Confidence, Example, Hazard, Rule
from cudascope.model.index import FUNCTION
from cudascope.program.body import without_address
from cudascope.program.files import Symbol
from cudascope.rules.framework.check import check, definitions
from cudascope.rules.framework.merging import by_place


def _callback(release: str) -> Example:
    return Example(
        f"void release(void *buffer) {{ {release}(buffer); }}\n"
        "void finish(cudaStream_t stream, void *buffer) {\n"
        "  cudaLaunchHostFunc(stream, release, buffer);\n"
        "}\n"
    )


CALLBACK_CALL = Rule(
    id="runtime-call-in-callback",
    category="runtime-api",
    title="A host callback calls the runtime",
    explanation=(
        "CUDA and HIP both forbid runtime calls in a function that a stream runs on the host. CUDA "
        "often lets them pass. On ROCm a call that frees, copies or waits can deadlock, since it "
        "waits for the stream that is running the callback."
    ),
    confidence=Confidence.HIGH,
    fires=(_callback("cudaFreeHost"),),
    quiet=(_callback("free"),),
)

#: Each takes the callback as its second argument.
_ENQUEUERS = (
    "cudaLaunchHostFunc", "cudaStreamAddCallback", "cuLaunchHostFunc", "cuStreamAddCallback",
)  # fmt: skip
_BLOCKING = (
    "cudaFree", "cudaMalloc", "cudaHostAlloc", "cudaHostUnregister", "cudaMemcpy", "cudaMemset",
    "cudaDeviceSynchronize", "cudaStreamSynchronize", "cudaEventSynchronize", "cudaStreamDestroy",
    "cudaEventDestroy", "cuMemFree", "cuMemAlloc", "cuMemcpy", "cuStreamSynchronize",
)  # fmt: skip


def _by_call(context: Context, hazards: list[Hazard]) -> Iterator[Hazard]:
    """A callback that is enqueued in several places is reported once."""
    return by_place(context, hazards)


@check(CALLBACK_CALL, over=definitions(*_ENQUEUERS), merge=_by_call)
def callback_calls(context: Context, symbol: Symbol) -> Iterator[Hazard]:
    frame = context.resolver.frame(symbol)
    for enqueue in frame.body.all(ir.Call):
        if enqueue.name not in _ENQUEUERS or len(enqueue.args) < 2:
            continue
        for code, home in _callbacks(context, frame, enqueue.args[1]):
            for call, _, caller in _blocking_calls(context, code, home):
                yield context.hazard(
                    CALLBACK_CALL, caller, call, f"`{call.name}` is called in a host callback.",
                    related=[related_at(frame, enqueue, "the callback is enqueued here")],
                )  # fmt: skip


def _blocking_calls(context: Context, code: ir.Node, frame: Frame) -> Iterator[CallIn]:
    def follows(outer: CallIn, inner: CallIn) -> bool:
        # Of several overloads, the one that is meant isn't known.
        is_sure = len(context.resolver.callees(outer.call, outer.frame)) < 2
        return is_sure and not inner.is_deferred and not outer.call.name.startswith(_BLOCKING)

    own = [each for each in calls_in(code, frame) if not each.is_deferred]
    found = calls_from(context.resolver, own, follows)
    return (each for each in found if each.call.name.startswith(_BLOCKING))


def _callbacks(context: Context, frame: Frame, given: ir.Node) -> Iterator[tuple[ir.Node, Frame]]:
    """The bodies that an argument stands for: a lambda's, or a named function's."""
    for origin, scope in context.all_origins.of(given, frame):
        node = without_address(origin)
        if isinstance(node, ir.Lambda):
            yield node.body, scope
        for function in (
            context.resolver.resolve(node, scope).symbols if type(node) is ir.Name else ()
        ):
            if function.kind is FUNCTION:
                home = context.resolver.frame(function)
                yield home.body.code.body, home
