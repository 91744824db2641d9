"""The project's own functions and macros that take a call in place of the target's overloads."""

from cudascope.analysis.context import Context
from cudascope.analysis.dialect.operands import UNKNOWN, parameter_type
from cudascope.analysis.semantics.frames import Frame
from cudascope.model import ir
from cudascope.model.bitsets import ConfigSet
from cudascope.model.grammars import grammar
from cudascope.model.index import FUNCTION, MACRO
from cudascope.program.files import Symbol
from cudascope.targets import lookup

#: By function, the position of the argument whose type chooses among its overloads.
OPERAND_POSITIONS = {
    name: int(position)
    for position, names in grammar("dialect")["overloaded"].items()
    for name in names
}


def own_overloads(context: Context, call: ir.Call, frame: Frame, operand: str) -> ConfigSet:
    """The configurations in which a function of the project's may take the call."""
    mask = 0
    for overload in context.resolver.callees(call, frame):
        if overload.kind is FUNCTION and _may_take(context, overload, operand):
            mask |= context.program.branch_mask(overload)
    return mask


def shimmed_after_renaming(context: Context, name: str, frame: Frame) -> ConfigSet:
    """The configurations in which a port takes over, or overloads, what the translator writes."""
    api, program, mask = lookup(name), context.program, 0
    renamed = {target.replacement(api).name for target in context.targets} - {name} if api else ()
    around = program.includes.around[frame.symbol.file]
    for shim in (symbol for each in renamed for symbol in program.named(each)):
        if shim.kind in (MACRO, FUNCTION) and around & shim.file.bit:
            mask |= program.branch_mask(shim)
    return mask


def _may_take(context: Context, overload: Symbol, operand: str) -> bool:
    frame = context.resolver.frame(overload)
    params = frame.body.code.params
    if OPERAND_POSITIONS[overload.name] or operand == UNKNOWN or not params:
        return True
    taken = parameter_type(context, params[0], frame)
    return (
        taken is None
        or taken.name in (operand, operand.replace("at::", "c10::"))
        or len(params) > 3
    )
