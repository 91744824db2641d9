"""A definition's text, for quick filters in front of the IR. No rule may import this module."""

from cudascope.program.files import Symbol


def text_of(symbol: Symbol) -> str:
    """The repaired source from `definition.start` on. A definition in Python has none."""
    symbol.note_read()
    return symbol.untracked_definition.text


def is_qualified(function: Symbol) -> bool:
    """Whether its name follows `::`, as that of a member which is defined outside its class."""
    definition = function.definition
    return text_of(function)[: definition.at - definition.start].rstrip().endswith("::")
