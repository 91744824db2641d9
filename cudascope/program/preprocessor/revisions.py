"""Definitions that read differently once the macros in them are known."""

from typing import NamedTuple

from cudascope.model.index import Definition
from cudascope.program.files import Symbol


class Revision(NamedTuple):
    """`definition` takes the place of a symbol's own, and `split_off` stands before it.

    `basis` is all that the change tells the rest of the program. A rescan starts afresh if it
    differs, since the file's index doesn't show it.
    """

    symbol: Symbol
    definition: Definition
    basis: object
    split_off: tuple[Definition, ...] = ()


def revise(revisions: list[Revision]) -> dict[Symbol, list[Symbol]]:
    """The symbols that stand for each revised one. The last keeps its id."""
    replaced = {}
    for old, definition, _, split_off in revisions:
        replaced[old] = [*old.file.add(split_off), old.file.redefine(old, definition)]
    return replaced
