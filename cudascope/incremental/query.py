"""The decorators that make a function of a context into a query.

A query's answer must follow from its arguments and from what it reads through its context. It
mustn't hold that context or one of its analyses, which are closed once the query returns.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, Generic, Protocol, TypeVar, TypeVarTuple, get_type_hints

from cudascope.incremental.memo import TABLES
from cudascope.incremental.runner import Runner, Task
from cudascope.incremental.table import Key, Summary, Value


class HasRunner(Protocol):
    runner: Runner


C = TypeVar("C", bound=HasRunner)
Item = TypeVar("Item")
Result = TypeVar("Result")
Args = TypeVarTuple("Args")


class Query(Generic[C, Result, *Args]):
    def __init__(self, function: Callable[[C, *Args], Result]) -> None:
        self._function = function
        self.__doc__ = function.__doc__

    def __call__(self, context: C, *args: *Args) -> Result:
        """The answer, computed once a scan in each process that asks. Arguments are hashable."""
        return context.runner.memo.ask(self._function, args)  # type: ignore[no-any-return]

    def map(
        self: "Query[C, Result, Item]", context: C, items: Sequence[Item], *, may_fork: bool = True
    ) -> list[Result]:
        """The answer for each item: batched by file, kept between scans, shared among processes.

        Items and answers are stored as the function's annotations say. They are msgspec data, in
        which symbols, files and kernels may stand. An item belongs to the file of what it starts
        with. It should hold no set, whose order would keep the next scan from recognising it.
        """
        return context.runner.submit(self._task, items, may_fork=may_fork)()

    def submit(
        self: "Query[C, Result, Item]", context: C, items: Sequence[Item]
    ) -> Callable[[], list[Result]]:
        """As `map`, but put off until any results are needed, to share processes with others."""
        return context.runner.submit(self._task, items)

    def submit_whole(self: "Query[C, Result]", context: C) -> Callable[[], Result]:
        """As `submit`, for a costly query that takes no item."""
        results = context.runner.submit(self._task, [None])
        return lambda: results()[0]

    @cached_property
    def _task(self) -> Task:
        return task_of(self._function)


def query(function: Callable[[C, *Args], Result]) -> Query[C, Result, *Args]:
    """Memoises a function. Whoever uses its answer depends on all that the function read."""
    return Query(function)


def table_query(
    summary: Summary = lambda value: value,
) -> Callable[[Callable[[C], Mapping[Key, Value]]], Callable[[C], Mapping[Key, Value]]]:
    """For a fact about the whole program, of which most readers need only a few keys.

    Every scan computes the table, and a reader is redone only if an entry that it looked up has
    changed. `summary` turns a value that isn't msgspec data into all that readers can see of it.
    """

    def decorate(
        function: Callable[[C], Mapping[Key, Value]],
    ) -> Callable[[C], Mapping[Key, Value]]:
        name = _name(function)
        TABLES[name] = function, summary
        return lambda context: context.runner.memo.table(name)

    return decorate


def task_of(function: Callable[..., Any], result_type: Any = None) -> Task:
    """The task for a function of a context, and of one item or none."""
    hints = get_type_hints(function)
    returned = hints.pop("return")
    _, *item = hints.values()
    if item:
        return Task(_name(function), function, item[0], result_type or returned)
    return Task(_name(function), lambda c, _: function(c), None, result_type or returned)


def _name(function: Callable[..., object]) -> str:
    return f"{function.__module__}.{function.__qualname__}"
