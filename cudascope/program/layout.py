"""Records that a query rests on the layout: which files there are, and how they fit together."""

from typing import Generic, Protocol, TypeVar

from cudascope.incremental.trace import Trace

#: The word that stands for the layout among a query's reads. No name holds a space.
LAYOUT = "the layout"

Part = TypeVar("Part")


class _Traced(Protocol):
    trace: Trace


class LayoutPart(Generic[Part]):
    """An attribute whose readers are redone when a file, an include or a build changes."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, holder: _Traced, owner: type) -> Part:
        holder.trace.reads.words.add(LAYOUT)
        return vars(holder)[self._name]  # type: ignore[no-any-return]

    def __set__(self, holder: _Traced, part: Part) -> None:
        vars(holder)[self._name] = part
