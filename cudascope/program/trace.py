"""What a piece of work has looked at, which tells the next scan whether it must be redone."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cudascope.program.files import File, Symbol


class Trace:
    """The program notes here what it is asked. Its sets are cleared, and never replaced."""

    def __init__(self) -> None:
        #: The files whose text was read, beyond the names and heads that they declare.
        self.files: set[File] = set()
        #: The words whose users were asked for, and the keys of `Recall.publish` that were.
        self.words: set[str] = set()
        #: The stems that words were searched by.
        self.stems: set[str] = set()
        #: The definitions that were read although part of them didn't parse.
        self.damaged: set[Symbol] = set()
        self.is_in_step = False
        self._memos: list[dict[Any, Any]] = []

    def memo(self) -> dict[Any, Any]:
        """A memo that lasts for one piece of work. A hit in an older one would leave no trace."""
        self._memos.append({})
        return self._memos[-1]

    def refuse_in_step(self) -> None:
        """For a question about the whole program, which no note here could stand for."""
        if self.is_in_step:
            raise RuntimeError("a step asked about the whole program")

    def restart(self) -> None:
        self.files.clear()
        self.words.clear()
        self.stems.clear()
        for memo in self._memos:
            memo.clear()
