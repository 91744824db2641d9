"""How a rule's function is declared: which rules it yields, and which items it is called on."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar, overload

from cudascope.analysis.context import Context
from cudascope.analysis.dataflow.events import Evaluation
from cudascope.model.hazard import Hazard, Rule
from cudascope.program.files import File, Symbol
from cudascope.program.kernels import KernelDefinition
from cudascope.rules.framework.merging import by_place

Item = TypeVar("Item")
Hazards = Iterable[Hazard]
#: Chooses the items that a check is called on.
Items = Callable[[Context], Sequence[Item]]
#: Gets the hazards of all the items, in order, and returns those to report.
Merge = Callable[[Context, list[Hazard]], Hazards]


@dataclass(frozen=True, eq=False)
class Check:
    """A function that yields the hazards of some rules. `registry.CHECKS` lists those that run.

    The hazards of all the checks that have one `merge` function are merged together.
    """

    rules: tuple[Rule, ...]
    function: Callable[..., Hazards]
    over: Items[Any] | None = None
    merge: Merge | None = None
    is_per_instance: bool = False


@overload
def check(*rules: Rule) -> Callable[[Callable[[Context], Hazards]], Check]: ...


@overload
def check(
    *rules: Rule, over: Items[Item], merge: Merge | None = None
) -> Callable[[Callable[[Context, Item], Hazards]], Check]: ...


def check(
    *rules: Rule, over: Items[Any] | None = None, merge: Merge | None = None
) -> Callable[[Callable[..., Hazards]], Check]:
    """Declares a function that may yield these rules.

    It is called on each item that `over` chooses or, without `over`, once for the whole program.
    The first is better, since a rescan repeats only the items that an edit can affect.
    """
    return lambda function: Check(rules, function, over, merge)


def instance_check(
    *rules: Rule, merge: Merge = by_place
) -> Callable[[Callable[[Context, Evaluation], Hazards]], Check]:
    """Declares a function that is called on what the interpreter knows of each kernel instance.

    Device code that no instance runs is evaluated on its own, with unknown arguments.
    """
    return lambda function: Check(rules, function, merge=merge, is_per_instance=True)


def definitions(*words: str) -> Items[Symbol]:
    """The analysed definitions that mention any of the words."""
    return lambda context: context.symbols(words)


def device_definitions(*words: str) -> Items[Symbol]:
    """As `definitions`, for device code and for host functions that may hold a device lambda."""
    return lambda context: context.device_symbols(context.symbols(words))


def kernels(context: Context) -> Sequence[KernelDefinition]:
    """The counted kernels."""
    return context.program.kernels


def launched_kernels(context: Context) -> Sequence[KernelDefinition]:
    """The kernels that counted code launches."""
    return list(context.launches.kernels)


def files(context: Context) -> Sequence[File]:
    """The counted files, and those in which a counted kernel reaches something."""
    return [f for f in context.program.files if f.counted or context.reach.has_any(f)]
