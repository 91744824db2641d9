"""Evaluates the host code around a launch: alone, and as each of its callers calls it."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from cudascope.analysis.dataflow.engine import Inputs, are_complete, may_go_on, steps_of
from cudascope.analysis.dataflow.events import (
    Call,
    Evaluation,
)
from cudascope.analysis.dataflow.objects.classes import is_generic
from cudascope.analysis.kernel_context import KernelContext
from cudascope.analysis.launches.host_runs import (
    alone,
    call_key,
    callers,
    host_engine,
    is_for_other_hardware,
    run_host,
    template_key,
)
from cudascope.analysis.launches.inputs import is_open, is_up_to_callers
from cudascope.analysis.launches.instantiations import instantiations
from cudascope.incremental.query import query
from cudascope.model import limits
from cudascope.model.bitsets import ConfigSet
from cudascope.program.files import Symbol

#: Few values come from further up, so more levels are read only for one that is still open.
_NEAR_LEVELS = 5
#: The calls of one function, each with the configurations that make it.
_Calls = list[tuple[Call, ConfigSet]]


class HostRuns(NamedTuple):
    """`is_complete` is false if the budget ran out, or some callers were left unread.

    `steps` is what they cost, with the callers that were read for them. `is_open` says that a
    further level of callers may give more.
    """

    evaluations: list[Evaluation]
    is_complete: bool
    steps: int
    is_open: bool


@query
def as_called(context: KernelContext, function: Symbol, levels: int) -> HostRuns:
    """An evaluation for each distinct call, as up to `levels` of callers make it.

    With no levels, or where some call can't be seen, there is one with unknown arguments.
    """
    if not levels:
        runs = alone(context, function)
        return HostRuns(runs, are_complete(runs), steps_of(runs), True)
    seen = _seen_calls(context, function, levels)
    distinct: dict[Hashable, tuple[Inputs, ConfigSet]] = {}
    for call, configs in seen.calls:
        key = call_key(call)
        inputs, known = distinct.get(key, (Inputs(call.function, call.arguments), 0))
        distinct[key] = inputs, known | configs
    engine = host_engine(context, function)
    evaluations: list[Evaluation] = []
    pending, is_spent = list(distinct), False
    for key in pending:
        if is_spent := not may_go_on(evaluations):
            break
        inputs, configs = distinct[key]
        runs = run_host(context, engine, function, configs, inputs)
        evaluations += runs
        # A template may dispatch by calling itself with the next size.
        for call, _ in _by_callee(runs).get(function, ()):
            inner = call_key(call)
            if call.function.arguments and not call.path.dead and inner not in distinct:
                distinct[inner] = Inputs(call.function, call.arguments), configs
                pending.append(inner)
    steps = seen.steps + steps_of(evaluations)
    is_cut = not seen.is_complete or is_spent
    is_exact = not is_cut and are_complete(evaluations)
    if seen.is_unseen or is_cut:
        evaluations += alone(context, function)
    return HostRuns(evaluations, is_exact, steps, seen.is_open and not is_cut)


def settled(
    context: KernelContext, function: Symbol, is_open: Callable[[int], bool]
) -> tuple[int, bool]:
    """The levels of callers to read, and whether they give all that callers can.

    `is_open` says whether a value that is wanted is still up to the callers above some levels.
    """
    if not is_open(0):
        return 0, True
    levels, runs = _NEAR_LEVELS, as_called(context, function, _NEAR_LEVELS)
    if runs.is_open and is_open(levels):
        levels, runs = limits.CALLER_LEVELS, as_called(context, function, limits.CALLER_LEVELS)
    return levels, runs.is_complete and not (runs.is_open and is_open(levels))


@dataclass
class _Seen:
    """What the users of a function do with it. `is_unseen` says that some call wasn't found."""

    calls: _Calls
    is_complete: bool
    is_unseen: bool
    is_open: bool = False
    steps: int = 0


def _seen_calls(context: KernelContext, function: Symbol, levels: int) -> _Seen:
    users = list(callers(context, function))
    seen = _Seen([], len(users) <= limits.CALLERS, not users)
    called: set[Hashable] = set()
    for caller in users[: limits.CALLERS]:
        if seen.steps > limits.INTERPRETER_STEPS // 2:
            seen.is_complete = False
            break
        calls = _calls(context, caller, 0).get(function, [])
        seen.steps += steps_of(alone(context, caller))
        if _are_open(calls):
            above = as_called(context, caller, levels - 1)
            calls = _calls(context, caller, levels - 1).get(function, [])
            seen.is_open |= above.is_open and _are_open(calls)
            if levels > 1:
                seen.steps += above.steps
                seen.is_complete &= above.is_complete
        seen.calls += [each for each in calls if not is_for_other_hardware(each[0])]
        called.update(template_key(call) for call, _ in calls)
        seen.is_unseen |= not calls
    if seen.is_unseen and seen.is_complete and is_generic(function):
        named = instantiations(context, function)
        seen.calls += [(c, r.configs) for c, r in named.calls if template_key(c) not in called]
        seen.is_complete &= named.is_complete
        seen.is_unseen = bool(users) or named.has_unknown or not named.calls
    return seen


@query
def _calls(context: KernelContext, caller: Symbol, levels: int) -> dict[Symbol, _Calls]:
    return _by_callee(as_called(context, caller, levels).evaluations)


def _by_callee(evaluations: Sequence[Evaluation]) -> dict[Symbol, _Calls]:
    found: dict[Symbol, _Calls] = {}
    for evaluation in evaluations:
        for call in evaluation.all(Call):
            for callee in call.function.symbols:
                found.setdefault(callee, []).append((call, evaluation.configs))
    return found


def _are_open(calls: _Calls) -> bool:
    return any(_is_open(call) for call, _ in calls)


def _is_open(call: Call) -> bool:
    template = call.function.arguments
    return any(is_open(each, True) for each in template) or any(
        is_open(each) or (each.type.bits and is_up_to_callers(each)) for each in call.arguments
    )
