"""Evaluates the host code around a launch: alone, and as each of its callers calls it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cudascope.analysis.dataflow.engine import Engine, Inputs, are_complete, may_go_on, steps_of
from cudascope.analysis.dataflow.events import (
    Access,
    Call,
    Evaluation,
    Event,
    ExternalCall,
    Launch,
    Operation,
)
from cudascope.analysis.dataflow.launches import is_assertion
from cudascope.analysis.dataflow.uniformity import PARAMETER
from cudascope.analysis.dataflow.values import Cell, Record, Value, key_of
from cudascope.analysis.kernel_context import KernelContext
from cudascope.analysis.launches.inputs import is_open, is_up_to_callers
from cudascope.analysis.launches.slicing import launching, outside_slice
from cudascope.analysis.semantics.resolver import named_by
from cudascope.incremental.query import query
from cudascope.model import limits
from cudascope.model.index import FUNCTION, MACRO
from cudascope.program.files import HOST, Symbol


class HostRuns(NamedTuple):
    """`is_complete` is false if the budget ran out, or some callers were left unread.

    `steps` is what they cost, with the callers that were read for them.
    """

    evaluations: list[Evaluation]
    is_complete: bool
    steps: int


@query
def alone(context: KernelContext, function: Symbol) -> HostRuns:
    engine = Engine(context, skipped=outside_slice(context, function))
    evaluations = _run(context, engine, function, context.conditions.host, Inputs())
    return HostRuns(evaluations, are_complete(evaluations), steps_of(evaluations))


def _run(
    context: KernelContext, engine: Engine, function: Symbol, configs: int, inputs: Inputs
) -> list[Evaluation]:
    """Host evaluations are kept until the scan ends, so they keep only what bears on a launch."""
    leading = launching(context)

    def is_kept(event: Event) -> bool:
        if type(event) is Call:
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


@query
def _calls(context: KernelContext, caller: Symbol) -> dict[Symbol, list[tuple[Call, int]]]:
    return _by_callee(alone(context, caller).evaluations)


@query
def _calls_in_context(
    context: KernelContext, caller: Symbol, levels: int
) -> dict[Symbol, list[tuple[Call, int]]]:
    return _by_callee(as_called(context, caller, levels).evaluations)


def _by_callee(evaluations: Sequence[Evaluation]) -> dict[Symbol, list[tuple[Call, int]]]:
    found: dict[Symbol, list[tuple[Call, int]]] = {}
    for evaluation in evaluations:
        for call in evaluation.all(Call):
            for callee in call.function.symbols:
                found.setdefault(callee, []).append((call, evaluation.configs))
    return found


@query
def as_called(context: KernelContext, function: Symbol, levels: int) -> HostRuns:
    """An evaluation for each distinct call, with up to `levels` of callers above that.

    Where some call can't be seen, the evaluation with unknown arguments is among them.
    """
    users = list(callers(context, function))
    is_complete = len(users) <= limits.CALLERS
    is_unseen, steps = not users, 0
    distinct: dict[object, tuple[Inputs, int]] = {}
    for caller in users[: limits.CALLERS]:
        if steps > limits.INTERPRETER_STEPS // 2:
            is_complete = False
            break
        calls = _calls(context, caller).get(function, [])
        steps += alone(context, caller).steps
        if levels and any(_is_open(call) for call, _ in calls):
            calls = _calls_in_context(context, caller, levels - 1).get(function, [])
            above = as_called(context, caller, levels - 1)
            is_complete &= above.is_complete
            steps += above.steps
        is_unseen |= not calls
        for call, configs in calls:
            key = _call_key(call)
            inputs, known = distinct.get(key, (Inputs(call.function, call.arguments), 0))
            distinct[key] = inputs, known | configs
    engine = Engine(context, skipped=outside_slice(context, function))
    evaluations: list[Evaluation] = []
    pending, is_spent = list(distinct.values()), False
    for inputs, configs in pending:
        if is_spent := not may_go_on(evaluations):
            break
        runs = _run(context, engine, function, configs, inputs)
        evaluations += runs
        # A template may dispatch by calling itself with the next size.
        for call, _ in _by_callee(runs).get(function, ()):
            key = _call_key(call)
            if call.function.arguments and not call.path.dead and key not in distinct:
                distinct[key] = Inputs(call.function, call.arguments), configs
                pending.append(distinct[key])
    steps += steps_of(evaluations)
    is_exact = is_complete and not is_spent and are_complete(evaluations)
    if is_unseen or not is_complete or is_spent:
        evaluations += alone(context, function).evaluations
    return HostRuns(evaluations, is_exact, steps)


def _call_key(call: Call) -> object:
    values = (*call.function.arguments, *call.arguments, *_numbers_of_this(call))
    return call.function.of_class, *map(_key, values)


def _numbers_of_this(call: Call) -> list[Value]:
    """The integer fields of the object that a method is called on."""
    this = call.function.this
    content = this.root.value.content if this and isinstance(this.root, Cell) else None
    fields = content.fields.values() if isinstance(content, Record) else ()
    return [each for each in fields if each.type.bits]


def _is_open(call: Call) -> bool:
    template = call.function.arguments
    return any(is_open(each, True) for each in template) or any(
        is_open(each) or (each.type.bits and is_up_to_callers(each)) for each in call.arguments
    )


def _key(value: Value) -> object:
    """Pointers and unknown numbers tell a launch nothing, so they don't set calls apart."""
    is_number = value.constant is not None or bool(value.literals and value.term)
    if is_number or (value.content is not None and not value.type.element):
        return key_of(value)
    return value.type, value.flags & PARAMETER


def callers(context: KernelContext, function: Symbol) -> Iterator[Symbol]:
    """The counted host functions that may call it, themselves or through macros."""
    program, pending, seen = context.program, [named_by(function)], {function}
    for callee in pending:
        for user in program.users([callee], 4 * limits.CALLERS):
            if user not in seen and user.file.counted:
                seen.add(user)
                if user.kind is MACRO:
                    pending.append(user)
                elif user.kind is FUNCTION and program.specifiers.space(user) == HOST:
                    yield user
