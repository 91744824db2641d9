"""The unit of work that a rescan can skip, and that another process can do.

A step judges items, most often symbols, one by one. The items of some neighbouring files
make one job. It starts with empty memos, so its result depends on nothing but its items and what
the trace notes. What a step knows of the whole program it gathers when it is made, and publishes.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

from cudascope.program.files import File, Symbol

if TYPE_CHECKING:
    from cudascope.analysis.context import Context

Item = TypeVar("Item")
Result = TypeVar("Result")


class Step(Generic[Item, Result]):
    """Items and results are plain data, in which symbols and files may stand."""

    item_type: ClassVar[Any] = Symbol
    result_type: ClassVar[Any]
    #: Keeps its jobs from the helpers.
    is_local: ClassVar[bool] = False
    #: Tells the helpers its results, which they would otherwise work out again for another step.
    is_shared: ClassVar[bool] = False

    def __init__(self, context: Context) -> None:
        self.context = context

    def items(self) -> Sequence[Item]:
        """For a step that doesn't wait for another's results."""
        raise NotImplementedError

    def file_of(self, item: Item) -> int:
        """The id of the file whose job it belongs to: by default, that of what it starts with."""
        first: object = item
        while isinstance(first, tuple):
            first = first[0]
        file = first.file if isinstance(first, Symbol) else first
        return file.id if isinstance(file, File) else 0

    def run(self, item: Item) -> Result:
        raise NotImplementedError


class Single(Step[Item, Result]):
    """A step of one job, which looks wherever it needs to."""

    item_type: ClassVar[Any] = None

    @classmethod
    def result(cls, context: Context, item: Item) -> Result:
        return context.runner.results(cls, [item])[0][1]


class Search(Step[File, list[Symbol]]):
    """Finds the symbols that pass a test."""

    item_type = File
    result_type = list[Symbol]

    def is_wanted(self, symbol: Symbol) -> object:
        raise NotImplementedError

    def items(self) -> Sequence[File]:
        return self.context.program.files

    def run(self, item: File) -> list[Symbol]:
        return list(filter(self.is_wanted, item.symbols))

    @classmethod
    def found(cls, context: Context) -> list[Symbol]:
        return [symbol for _, symbols in context.runner.results(cls) for symbol in symbols]
