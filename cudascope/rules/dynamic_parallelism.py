"""Kernels that launch kernels."""

from collections.abc import Iterator

from cudascope.analysis.context import Context
from cudascope.analysis.device import device_nodes, is_run_on_device
from cudascope.model import ir
from cudascope.model.grammars import grammar
from cudascope.model.hazard import Confidence, Example, Hazard, Rule
from cudascope.model.index import Kind
from cudascope.model.location import Step
from cudascope.program.files import Symbol
from cudascope.program.flow import Frame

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
RULES = (DEVICE_LAUNCH,)

_LAUNCH_APIS = frozenset({*grammar("cuda")["launch_apis"], "cudaLaunchDeviceV2"})


def check(context: Context) -> Iterator[Hazard]:
    for node, frame in device_nodes(context, ["<<<", *_LAUNCH_APIS]):
        is_api = isinstance(node, ir.Call) and node.name in _LAUNCH_APIS
        if frame.symbol.kind is Kind.FUNCTION and (is_api or isinstance(node, ir.Launch)):
            yield _hazard(context, node, frame)
    # The host may use the same macro, so its launch is reported where device code uses it.
    macros = {host.name for host in context.launches.hosts if host.kind is Kind.MACRO}
    for symbol in context.symbols(macros):
        if symbol.kind is Kind.FUNCTION and is_run_on_device(context, symbol):
            frame = context.flow.frame(symbol)
            names = (
                name
                for word in sorted(macros.intersection(frame.body.names))
                for name in frame.body.named(word)
            )
            yield from (_hazard(context, n, frame) for n in names if _macros(context, n, frame))


def _macros(context: Context, name: ir.Name, frame: Frame) -> list[Symbol]:
    return [s for s in context.flow.meaning(name, frame).symbols if s in context.launches.hosts]


def _hazard(context: Context, node: ir.Node, frame: Frame) -> Hazard:
    macros = _macros(context, node, frame) if isinstance(node, ir.Name) else []
    return context.hazard(
        DEVICE_LAUNCH,
        frame,
        node,
        f"`{frame.symbol.name}` launches a kernel from the device.",
        mask=context.conditions.device,
        related=[Step(macro.location, f"`{macro.name}` holds the launch") for macro in macros],
    )
