"""Evaluates one piece of host code, finds its users, and tells its calls apart."""

from collections.abc import Container, Hashable, Iterator

from cudascope.analysis.dataflow.builtins.launches import is_assertion
from cudascope.analysis.dataflow.domains.uniformity import PARAMETER
from cudascope.analysis.dataflow.domains.values import Cell, Record, Value, key_of
from cudascope.analysis.dataflow.engine import Engine, Inputs
from cudascope.analysis.dataflow.events import (
    Access,
    Call,
    Evaluation,
    Event,
    ExternalCall,
    Launch,
    Operation,
    TemplateUse,
)
from cudascope.analysis.kernel_context import KernelContext
from cudascope.analysis.launches.slicing import launching, outside_slice
from cudascope.analysis.semantics.resolver import named_by
from cudascope.incremental.query import query
from cudascope.model import limits
from cudascope.model.index import CONSTANT, FUNCTION, MACRO, OTHER, VARIABLE, Kind
from cudascope.program.files import HOST, Symbol, is_instantiation


@query
def alone(context: KernelContext, function: Symbol) -> list[Evaluation]:
    """With unknown arguments."""
    return run_host(
        context, host_engine(context, function), function, context.conditions.host, Inputs()
    )


def host_engine(context: KernelContext, function: Symbol) -> Engine:
    return Engine(context, skipped=outside_slice(context, function))


def run_host(
    context: KernelContext, engine: Engine, function: Symbol, configs: int, inputs: Inputs
) -> list[Evaluation]:
    """Host evaluations are kept until the scan ends, so they keep only what bears on a launch."""
    leading, instantiates = launching(context), is_instantiation(function)

    def is_kept(event: Event) -> bool:
        if instantiates:
            return type(event) in (Call, TemplateUse)
        if type(event) is Call or type(event) is TemplateUse:
            return any(each.name in leading for each in event.function.symbols[:1])
        if type(event) is ExternalCall:
            return event.name in leading or bool(is_assertion(event.name))
        if type(event) is Access:
            # Two reads of one field may tie a kernel's argument to its grid.
            return not event.is_write and event.place.type.bits > 0
        return type(event) in (Launch, Operation)

    runs = list(engine.run(function, configs, inputs))
    for run in runs:
        run.events, run.entered, run.unresolved = list(filter(is_kept, run.events)), set(), []
    return runs


def is_for_other_hardware(event: Event) -> bool:
    """As under `if (prop.warpSize == 32)`, in a configuration whose warps are wider."""
    failed = (each for each in event.path.guards() if each.test.truth is (not each.outcome))
    return any(source.kind == "width" for each in failed for source in each.test.sources)


def template_key(call: Call) -> Hashable:
    return call.function.of_class, *map(_key, call.function.arguments)


def call_key(call: Call) -> Hashable:
    return template_key(call), *map(_key, (*call.arguments, *_numbers_of_this(call)))


def _numbers_of_this(call: Call) -> list[Value]:
    """The integer fields of the object that a method is called on."""
    this = call.function.this
    content = this.root.value.content if this and isinstance(this.root, Cell) else None
    fields = content.fields.values() if isinstance(content, Record) else ()
    return [each for each in fields if each.type.bits]


def _key(value: Value) -> object:
    """Pointers and unknown numbers tell a launch nothing, so they don't set calls apart."""
    is_number = value.constant is not None or bool(value.literals and value.term)
    if is_number or (value.content is not None and not value.type.element):
        return key_of(value)
    return value.type, value.flags & PARAMETER


def callers(context: KernelContext, function: Symbol) -> Iterator[Symbol]:
    """The counted host functions that may call it, themselves or through macros."""
    return _users(context, function, (FUNCTION,))


def users_of(context: KernelContext, function: Symbol) -> Iterator[Symbol]:
    """Its callers, the tables that may hold it, and its explicit instantiations."""
    return _users(context, function, (FUNCTION, VARIABLE, CONSTANT, OTHER))


def _users(context: KernelContext, function: Symbol, kinds: Container[Kind]) -> Iterator[Symbol]:
    program, pending, seen = context.program, [named_by(function)], {function}

    def is_wanted(user: Symbol) -> bool:
        return user.kind is MACRO or user.kind in kinds

    for callee in pending:
        for user in program.users([callee], 4 * limits.CALLERS, is_wanted):
            if user not in seen and user.file.counted:
                seen.add(user)
                is_host = user.kind is FUNCTION and program.specifiers.space(user) == HOST
                if user.kind is MACRO:
                    pending.append(user)
                elif is_host or user.kind in (VARIABLE, CONSTANT) or is_instantiation(user):
                    yield user
