"""Device code that uses the heap or prints."""

from collections.abc import Iterator

from cudascope.analysis.context import Context
from cudascope.analysis.gpu.device_code import device_nodes
from cudascope.analysis.semantics.shims import native_mask
from cudascope.model import ir
from cudascope.model.hazard import Hazard
from cudascope.rules.device_language.rules import HEAP, PRINTF
from cudascope.rules.framework.api_hazards import macro_uses
from cudascope.rules.framework.repeats import fold

_ALLOCATORS = ("malloc", "calloc", "free", "__nv_aligned_device_malloc")
_PRINTERS = ("printf", "vprintf")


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
                context.hazard(HEAP, frame, node, message, mask=mask, related=related)
            )
    yield from fold(context, allocations)
    yield from fold(context, prints, crowd=1)


def _operation(node: ir.Node) -> str:
    match node:
        case ir.Call(callee=ir.Name(id=name, owner=None | ir.Name(id="std"))):
            return name if name in _ALLOCATORS or name in _PRINTERS else ""
        case ir.Unary(op="new", operand=ir.Block(items=(ir.Items(), *_))):
            return ""  # Placement.
        case ir.Unary(op="new" | "delete"):
            return node.op
    return ""
