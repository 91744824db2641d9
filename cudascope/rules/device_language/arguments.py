"""Kernels with more arguments than a target can pass."""

from collections.abc import Iterator

from cudascope.analysis.context import Context
from cudascope.model.hazard import Confidence, Example, Hazard, Rule
from cudascope.program.kernels import KernelDefinition
from cudascope.rules.framework.check import check, kernels
from cudascope.rules.framework.places import name_of


def _with_table(length: int) -> Example:
    return Example(
        f"struct Table {{ float weights[{length}]; }};\n"
        "__global__ void weigh(Table t, float *v) { v[threadIdx.x] *= t.weights[blockIdx.x]; }\n"
    )


KERNEL_ARGUMENTS = Rule(
    id="kernel-arguments",
    category="launch-config",
    title="More kernel arguments than the target takes",
    explanation=(
        "CUDA passes 4 KiB of arguments, or nearly 32 KiB since 12.1, and any number of them may "
        "be pointers. Other targets pass fewer bytes, or bind each pointer to one of a few slots. "
        "Padding and types whose size isn't known are left out, so the size is a lower bound."
    ),
    confidence=Confidence.HIGH,
    fires=(_with_table(900),),
    quiet=(_with_table(16),),
)


@check(KERNEL_ARGUMENTS, over=kernels)
def kernel_arguments(context: Context, kernel: KernelDefinition) -> Iterator[Hazard]:
    if kernel.functor:
        return
    frame, types = context.resolver.frame(kernel.symbol), context.types
    pointers = size = others = 0
    for param in frame.body.code.params:
        found = types.of(param, frame)
        if param.type.pointers or param.dims or (found and all(each.pointers for each in found)):
            pointers += 1
            size += 8
        else:
            others += 1
            size += min((types.bytes(each) or 0 for each in found), default=0)
    # The arguments that aren't pointers can share one buffer.
    facts = {"bytes": size, "pointers": pointers, "buffers": pointers + bool(others)}
    if any(context.effects(KERNEL_ARGUMENTS, facts)):
        counted = f"{pointers} pointer{'' if pointers == 1 else 's'}"
        message = f"`{kernel.name}` takes at least {size:,} bytes of arguments, with {counted}."
        yield context.hazard(KERNEL_ARGUMENTS, frame, name_of(kernel.symbol), message, facts=facts)
