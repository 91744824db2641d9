"""Template kernels that a launch gives a double."""

from collections.abc import Iterator

from cudascope.analysis.context import Context, related_at
from cudascope.analysis.gpu.doubles import DOUBLE_TYPE, double_mask, double_names
from cudascope.analysis.semantics.resolver import ExprInFrame, Frame
from cudascope.analysis.semantics.types import TypeInfo
from cudascope.model import ir
from cudascope.model.hazard import Hazard
from cudascope.program.kernels import KernelDefinition
from cudascope.rules.framework.check import check, launched_kernels
from cudascope.rules.framework.places import Gathered
from cudascope.rules.framework.repeats import MAX_RELATED
from cudascope.rules.precision.double_arithmetic import DOUBLE_ARITHMETIC


@check(DOUBLE_ARITHMETIC, over=launched_kernels)
def double_instances(context: Context, kernel: KernelDefinition) -> Iterator[Hazard]:
    symbol = kernel.symbol
    if not symbol.definition.template or not context.is_analysed(symbol):
        return
    frame, gathered = context.resolver.frame(symbol), Gathered(context, DOUBLE_ARITHMETIC)
    code = frame.body.code
    for launch in context.launches.of(kernel)[:MAX_RELATED]:
        named, scope = launch.named
        written = named.args if isinstance(named, ir.Name) else ()
        deduced = {param.name for param in code.template[len(written) :]}
        given = [ExprInFrame(arg, scope) for arg in written]
        for param, (arg, outer) in zip(code.params, launch.args, strict=False):
            if param.type.name.id in deduced:
                given += (ExprInFrame(each, outer) for each in _written_types(arg, outer))
        types = [t for each in given for t in _plain_type(context, *each)]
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


def _plain_type(context: Context, written: ir.Node, frame: Frame, depth: int = 0) -> list[TypeInfo]:
    """What a bare name or a template parameter stands for. Traits take too long to resolve."""
    name = written.name if isinstance(written, ir.Type) else written
    if not isinstance(name, ir.Name) or name.args or name.owner or depth > 3:
        return []
    if name.id in double_names(context) or DOUBLE_TYPE.fullmatch(name.id):
        return context.types.named(name, frame)
    found: list[TypeInfo] = []
    for local in frame.body.binding(name):
        given = []
        if isinstance(local, ir.Alias):
            given = [ExprInFrame(local.type, frame)]
        elif local in frame.body.code.template:
            given = context.resolver.arguments(local, frame, merge_callers=True)
        for node, scope in given:
            option = context.program.option(scope.symbol, node.at)
            types = _plain_type(context, node, scope, depth + 1)
            found += (each._replace(option=each.option or option) for each in types)
    return found


def _written_types(argument: ir.Node, frame: Frame) -> list[ir.Type]:
    if isinstance(argument, ir.Cast):
        return [argument.type]
    locals_ = frame.body.binding(argument) if isinstance(argument, ir.Name) else ()
    return [local.type for local in locals_]
