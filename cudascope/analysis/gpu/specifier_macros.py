"""The words by which a project may spell a specifier."""

from collections.abc import Iterator

from cudascope.model.index import MACRO
from cudascope.program.files import Symbol
from cudascope.program.program import Program
from cudascope.program.walks import closure


def words_for(program: Program, specifier: str) -> list[str]:
    """A specifier such as `__shared__`, and the macros that stand for it, also through others."""

    def macros_with(word: str) -> Iterator[Symbol]:
        macros = (each for each in program.mentions.of([word]) if each.kind is MACRO)
        return (m for m in macros if specifier in program.specifiers.among([m.name], m.file))

    direct = list(macros_with(specifier))
    found = closure(direct[0], direct, lambda macro: macros_with(macro.name)) if direct else ()
    return [specifier, *dict.fromkeys(macro.name for macro in found)]
