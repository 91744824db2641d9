"""Template kernels that a launch gives a double."""

from collections.abc import Iterator

from cudascope.analysis.context import Context, related_at
from cudascope.analysis.gpu.doubles import double_mask
from cudascope.analysis.semantics.frames import ExprInFrame
from cudascope.model import ir
from cudascope.model.hazard import Hazard
from cudascope.program.kernels import KernelDefinition
from cudascope.rules.framework.check import check, launched_kernels
from cudascope.rules.framework.places import Gathered
from cudascope.rules.precision.double_arithmetic import DOUBLE_ARITHMETIC


@check(DOUBLE_ARITHMETIC, over=launched_kernels)
def double_instances(context: Context, kernel: KernelDefinition) -> Iterator[Hazard]:
    symbol = kernel.symbol
    if not symbol.definition.template or not context.is_analysed(symbol):
        return
    frame, gathered = context.resolver.frame(symbol), Gathered(context, DOUBLE_ARITHMETIC)
    code = frame.body.code
    for launch in context.launches.of(kernel):
        named, scope = launch.named
        written = named.args if isinstance(named, ir.Name) else ()
        deduced = {param.name for param in code.template[len(written) :]}
        types = [t for arg in written for t in context.types.named(arg, scope, merge_callers=True)]
        for param, arg in zip(code.params, launch.args, strict=False):
            if param.type.name.id in deduced:
                types += context.types.of(*arg, merge_callers=True)
        if mask := double_mask(types) & context.program.branch_mask(scope.symbol, named.at):
            gathered.add(
                ExprInFrame(code.template[0], frame) if code.template else launch.named,
                "",
                f"`{symbol.name}` is instantiated for double.",
                context.conditions.both_passes(mask),
                symbol,
                related_at(launch.frame, launch.node, "launched with a double"),
                option=context.program.option(scope.symbol, named.at)
                or min(each.option for each in types if double_mask([each])),
            )
    yield from gathered.hazards()
