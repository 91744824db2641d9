"""Kernels that launch kernels."""

from collections import defaultdict
from collections.abc import Iterator

from cudascope.analysis.context import Context, related_at
from cudascope.analysis.gpu.device_code import device_nodes, is_run_on_device
from cudascope.analysis.semantics.frames import Frame
from cudascope.model import ir
from cudascope.model.grammars import grammar
from cudascope.model.hazard import Confidence, Example, Hazard, Rule
from cudascope.model.index import Kind
from cudascope.model.location import RelatedLocation
from cudascope.program.files import DEVICE, HOST_DEVICE, KERNEL, Symbol
from cudascope.rules.framework.check import check

DEVICE_LAUNCH = Rule(
    id="device-launch",
    category="dynamic-parallelism",
    title="Launch from device code",
    explanation=(
        "Only CUDA lets a kernel launch another. Elsewhere the host has to issue the child's work, "
        "so the parent must record it and end first, which changes the shape of the algorithm."
    ),
    confidence=Confidence.HIGH,
    fires=(
        Example(
            "__global__ void child(int *v) { v[threadIdx.x] = 0; }\n"
            "__global__ void parent(int *v, const int *n) { child<<<1, *n>>>(v); }\n"
        ),
    ),
    quiet=(
        Example(
            "__global__ void child(int *v) { v[threadIdx.x] = 0; }\n"
            "void parent(int *v, int n) { child<<<1, n>>>(v); }\n"
        ),
    ),
)

_LAUNCH_APIS = frozenset({*grammar("cuda")["launch_apis"], "cudaLaunchDeviceV2"})
#: The rest of the device runtime: work that a kernel queues, and its wait for its children.
_QUEUE_APIS = frozenset({
    "cudaDeviceSynchronize", "cudaMemcpyAsync", "cudaMemcpy2DAsync", "cudaMemcpy3DAsync",
    "cudaMemsetAsync", "cudaMemset2DAsync", "cudaMemset3DAsync", "cudaStreamCreateWithFlags",
    "cudaStreamWaitEvent", "cudaEventRecord", "cudaGraphLaunch",
})  # fmt: skip


@check(DEVICE_LAUNCH)
def device_launches(context: Context) -> Iterator[Hazard]:
    queued: dict[Frame, list[ir.Call]] = defaultdict(list)
    for site in context.apis.calls(_QUEUE_APIS):
        # A `__host__ __device__` function mostly keeps such calls for the host.
        if context.program.specifiers.space(site.frame.symbol) in (KERNEL, DEVICE):
            queued[site.frame].append(site.call)
    for node, frame in _launches(context):
        message = f"`{frame.symbol.name}` launches a kernel from the device."
        yield _hazard(context, node, frame, message, queued.pop(frame, []))
    for frame, (first, *rest) in queued.items():
        message = f"`{frame.symbol.name}` calls `{first.name}` from the device."
        yield _hazard(context, first, frame, message, rest)


def _launches(context: Context) -> Iterator[tuple[ir.Node, Frame]]:
    for node, frame in device_nodes(context, ["<<<", *_LAUNCH_APIS]):
        is_api = isinstance(node, ir.Call) and node.name in _LAUNCH_APIS
        if frame.symbol.kind is Kind.FUNCTION and (is_api or isinstance(node, ir.Launch)):
            yield node, frame
    # The host may use the same macro, so its launch is reported where device code uses it.
    macros = context.launches.macros
    for symbol in context.symbols(macros):
        if symbol.kind is Kind.FUNCTION and is_run_on_device(context, symbol):
            frame = context.resolver.frame(symbol)
            names = (
                name
                for word in sorted(macros.intersection(frame.body.names))
                for name in frame.body.named(word)
            )
            yield from ((n, frame) for n in names if _macros(context, n, frame))


def _macros(context: Context, name: ir.Name, frame: Frame) -> list[Symbol]:
    return [s for s in context.resolver.resolve(name, frame).symbols if s in context.launches.hosts]


def _hazard(
    context: Context, node: ir.Node, frame: Frame, message: str, calls: list[ir.Call]
) -> Hazard:
    macros = _macros(context, node, frame) if isinstance(node, ir.Name) else []
    # A library's dispatcher is for both sides, and launches from the device only in some builds.
    is_shared = context.program.specifiers.space(frame.symbol) == HOST_DEVICE
    is_guarded = bool(context.conditions.text(*frame.symbol.place(node.at)))
    return context.hazard(
        DEVICE_LAUNCH,
        frame,
        node,
        message,
        mask=context.conditions.device,
        related=[
            *(
                RelatedLocation(macro.location, f"`{macro.name}` holds the launch")
                for macro in macros
            ),
            *(related_at(frame, call, f"`{call.name}`, on the device") for call in calls),
        ],
        confidence=Confidence.LOW if is_shared and is_guarded else None,
    )
