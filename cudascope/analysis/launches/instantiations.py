"""Finds the arguments that a template is given where it is neither called nor launched."""

from collections.abc import Hashable, Sequence
from itertools import zip_longest
from typing import NamedTuple

from cudascope.analysis.dataflow.events import (
    Call,
    Evaluation,
    TemplateUse,
)
from cudascope.analysis.dataflow.values import Function
from cudascope.analysis.kernel_context import KernelContext
from cudascope.analysis.launches.host_runs import alone, call_key, users_of
from cudascope.analysis.launches.inputs import is_open
from cudascope.incremental.query import query
from cudascope.model import limits
from cudascope.program.files import Symbol, is_instantiation


class Instantiations(NamedTuple):
    """`has_unknown` says that some use of the template leaves its arguments open."""

    calls: list[tuple[Call, Evaluation]]
    is_complete: bool
    has_unknown: bool


@query
def instantiations(context: KernelContext, template: Symbol) -> Instantiations:
    """The arguments that a template is explicitly instantiated with, or has its address taken with.

    Each stands as a call whose other arguments are unknown.
    """
    program = context.program
    found: dict[Hashable, tuple[Call, Evaluation]] = {}
    has_unknown = False
    owner = next(iter(program.names.owners(template)), None)
    users = list(users_of(context, template))
    users += filter(is_instantiation, program.mentions.of([owner.name])) if owner else ()
    for user in users[: limits.CALLERS]:
        for run in alone(context, user):
            calls = run.all(Call) if is_instantiation(user) else []
            uses = [Call(e.site, e.path, e.function, ()) for e in run.live(TemplateUse)]
            for call in calls or uses:
                function, of_class = call.function, call.function.of_class
                is_meant = template in function.symbols or (
                    not function.symbols and of_class and of_class.symbol is owner
                )
                if is_meant and any(is_open(each, True) for each in function.arguments):
                    has_unknown = True
                elif is_meant:
                    found.setdefault((call_key(call), run.configs), (call, run))
    named = list(found.values())
    if _may_follow_hardware([call for call, _ in named]):
        named, has_unknown = [], True
    return Instantiations(named, len(users) <= limits.CALLERS, has_unknown)


def _may_follow_hardware(calls: Sequence[Call]) -> bool:
    """Whether an argument is given 32, 64 and nothing else, between which unseen code chooses."""
    given = zip_longest(*(_numbers(each.function) for each in calls))
    return any(set(numbers) == {32, 64} for numbers in given)


def _numbers(function: Function) -> list[int | None]:
    of_class = function.of_class.arguments if function.of_class else ()
    return [each.constant for each in (*of_class, *function.arguments)]
