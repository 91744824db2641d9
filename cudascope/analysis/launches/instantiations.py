"""Finds the arguments that a template is given where it is neither called nor launched."""

from collections.abc import Hashable, Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from cudascope.analysis.dataflow.engine import steps_of
from cudascope.analysis.dataflow.events import Call, Evaluation, TemplateUse
from cudascope.analysis.kernel_context import KernelContext
from cudascope.analysis.launches.host_runs import alone, call_key, users_of
from cudascope.analysis.launches.inputs import is_open
from cudascope.incremental.query import query
from cudascope.model import limits
from cudascope.program.files import Symbol, is_instantiation


class Instantiations(NamedTuple):
    """Each use stands as a call, whose arguments are unknown but for the template's.

    `has_unknown` says that some other use leaves those open too.
    """

    calls: list[tuple[Call, Evaluation]]
    is_complete: bool
    has_unknown: bool


@query
def instantiations(context: KernelContext, template: Symbol) -> Instantiations:
    """Those that are explicit, also of its class, and those whose address is taken."""
    owner = next(iter(context.program.names.owners(template)), None)
    users = list(users_of(context, template)) if template.definition.template else []
    users += filter(is_instantiation, context.program.mentions.of([owner.name])) if owner else ()
    found: dict[Hashable, tuple[Call, Evaluation]] = {}
    steps, is_complete, has_unknown = 0, True, False
    for position, user in enumerate(users):
        if position == limits.CALLERS or steps > limits.INTERPRETER_STEPS // 2:
            is_complete = False
            break
        steps += steps_of(alone(context, user))
        for run in alone(context, user):
            for call in _uses(run, template, owner):
                if any(is_open(each, True) for each in call.function.arguments):
                    has_unknown = True
                else:
                    found.setdefault((call_key(call), run.configs), (call, run))
    named = list(found.values())
    chosen = _hardware_choices([call for call, _ in named])
    wide = [each for each in named if not any(_numbers(each[0])[at] == 32 for at in chosen)]
    return Instantiations(wide, is_complete, has_unknown or bool(chosen))


def _uses(run: Evaluation, template: Symbol, owner: Symbol | None) -> Iterator[Call]:
    """A function's explicit instantiation is a call, whose parameters' types may be needed."""
    calls = run.all(Call) if is_instantiation(run.root) else []
    for call in calls or [Call(e.site, e.path, e.function, ()) for e in run.live(TemplateUse)]:
        symbols, of_class = call.function.symbols, call.function.of_class
        if template in symbols or (not symbols and of_class and of_class.symbol is owner):
            yield call


def _hardware_choices(calls: Sequence[Call]) -> list[int]:
    """The positions that get 32, 64 and nothing else: unseen code may pick by the hardware."""
    given = zip_longest(*map(_numbers, calls))
    return [at for at, numbers in enumerate(given) if set(numbers) == {32, 64}]


def _numbers(call: Call) -> list[int | None]:
    of_class = call.function.of_class.arguments if call.function.of_class else ()
    return [each.constant for each in (*of_class, *call.function.arguments)]
