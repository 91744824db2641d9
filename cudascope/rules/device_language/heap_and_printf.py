"""Device code that uses the heap or prints."""

from collections.abc import Iterator

from cudascope.analysis.context import Context
from cudascope.analysis.gpu.device_code import device_nodes
from cudascope.analysis.semantics.shims import native_mask
from cudascope.model import ir
from cudascope.model.hazard import Confidence, Example, Hazard, Rule
from cudascope.program.files import HOST_DEVICE, Symbol
from cudascope.rules.framework.api_hazards import macro_uses
from cudascope.rules.framework.check import check
from cudascope.rules.framework.repeats import fold

HEAP = Rule(
    id="device-heap",
    category="device-language",
    title="Allocation in device code",
    explanation=(
        "CUDA and HIP keep a heap on the device for `malloc` and `new`. Elsewhere a kernel can "
        "only use memory that the host reserved for it. Placement `new` allocates nothing."
    ),
    confidence=Confidence.HIGH,
    fires=(Example("__global__ void grow(int **rows, int n) { rows[0] = new int[n]; }\n"),),
    quiet=(Example("__global__ void reset(int *slot) { new (slot) int(0); }\n"),),
)
PRINTF = Rule(
    id="device-printf",
    category="device-language",
    title="`printf` in device code",
    explanation=(
        "Printing from a kernel is an extension, a logging facility or missing, depending on the "
        "target. One macro can stand in for it throughout."
    ),
    confidence=Confidence.HIGH,
    fires=(Example('__global__ void show(const int *v) { printf("%d\\n", v[0]); }\n'),),
    quiet=(Example('void show(const int *v) { printf("%d\\n", v[0]); }\n'),),
)

_ALLOCATORS = ("malloc", "calloc", "free", "__nv_aligned_device_malloc")
_PRINTERS = ("printf", "vprintf")


@check(HEAP, PRINTF)
def heap_and_printf(context: Context) -> Iterator[Hazard]:
    allocations, prints = [], []
    for node, frame in device_nodes(context, [*_ALLOCATORS, *_PRINTERS, "new", "delete"]):
        name, mask = _operation(node), context.conditions.device
        if not name:
            continue
        if isinstance(node, ir.Call) and isinstance(node.callee, ir.Name):
            mask &= native_mask(context.resolver, node.callee, frame)
        # What nvcc keeps off the device is left to the rules about guards.
        compiled = mask & context.program.compiled(frame.symbol, node.at)
        if not compiled & context.conditions.cuda:
            continue
        related = macro_uses(context, frame.symbol)
        if name in _PRINTERS:
            message = f"`{name}` is called on the device."
            prints.append(
                context.hazard(
                    PRINTF, frame, node, message, mask=mask, related=related,
                    subject="printf", cause="printf",
                )
            )  # fmt: skip
        else:
            message = f"`{name}` uses the device's heap."
            allocations.append(
                context.hazard(
                    HEAP, frame, node, message, mask=mask, related=related,
                    confidence=Confidence.LOW if _may_stay_on_host(context, frame.symbol) else None,
                )
            )  # fmt: skip
    yield from fold(context, allocations)
    yield from fold(context, prints, crowd=1)


def _may_stay_on_host(context: Context, function: Symbol) -> bool:
    """A kernel reaches the constructors and the destructor of any class that it names."""
    is_implicit = function.owner and function.name.removeprefix("~") == function.owner.name
    return bool(is_implicit) and context.program.specifiers.space(function) == HOST_DEVICE


def _operation(node: ir.Node) -> str:
    match node:
        case ir.Call(callee=ir.Name(id=name, owner=None | ir.Name(id="std"))):
            return name if name in _ALLOCATORS or name in _PRINTERS else ""
        case ir.Unary(op="new", operand=ir.Block(items=(ir.Items(), *_))):
            return ""  # Placement.
        case ir.Unary(op="new" | "delete"):
            return node.op
    return ""
