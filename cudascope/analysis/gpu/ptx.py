"""Reads the PTX in assembly statements."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from cudascope.analysis.semantics.resolver import Resolver
from cudascope.frontend.cpp.literals import STRING_BODY
from cudascope.frontend.units import assembly_of
from cudascope.model import ir
from cudascope.model.grammars import grammar
from cudascope.program.files import Symbol
from cudascope.program.source_text import text_of

ASM_WORDS = ("asm", "__asm__", "__asm")

_DATA = grammar("ptx")
_OPCODES = frozenset(_DATA["opcodes"].split())
_BARE = frozenset(_DATA["bare"].split())
_GLUE = frozenset(_DATA["glue"].split())
_REGISTER = re.compile(rf"%({_DATA['patterns']['special_register']})\b", re.VERBOSE)
_FOREIGN = re.compile(_DATA["patterns"]["foreign"])
_FAMILIES = {family: re.compile(pattern) for family, pattern in _DATA["families"].items()}
_COMMENT = re.compile(r"//[^\n]*+|/\*(?>[^*]|\*(?!/))*+(?:\*/)?")
#: Braces, labels and a predicate may stand before the instruction.
_INSTRUCTION = re.compile(r"(?>[\s{}]++|[\w$%=]++:(?!:)|@\s*+!?[\w%$]++)*+([a-z][\w.:]*+)")
_HEAD = re.compile(rf'\(((?>[^":]++|"{STRING_BODY}")*+)', re.DOTALL)
_PIECE = re.compile(rf'"({STRING_BODY})"|([A-Za-z_]\w*+)', re.DOTALL)
#: A constraint that only NVIDIA's registers meet, or a register that is written with one `%`.
_FOREIGN_OPERAND = re.compile(r'"[=+&]*+[lfdhq]"\s*+\(|(?<!%)%[a-z]{2}')


class Instruction(NamedTuple):
    """`register` is a special register that it reads, and `family` one from grammars/ptx.toml."""

    name: str
    register: str = ""
    family: str = ""

    @property
    def opcode(self) -> str:
        return self.name.partition(".")[0]


@lru_cache(maxsize=4096)
def principal(template: str) -> Instruction | None:
    """The main instruction of an assembly statement, or None if the statement holds no PTX."""
    return min(
        _instructions(template),
        key=lambda each: (not each.family, not each.register and each.opcode in _GLUE),
        default=None,
    )


def _instructions(template: str) -> Iterator[Instruction]:
    for statement in _COMMENT.sub(" ", template).split(";"):
        found = _INSTRUCTION.match(statement)
        name = found[1] if found else ""
        opcode, dot, _ = name.partition(".")
        if opcode in _OPCODES and (dot or opcode in _BARE) and not _FOREIGN.fullmatch(name):
            register = next(iter(_REGISTER.findall(statement)), "")
            families = (
                f for f, form in _FAMILIES.items() if form.match(name) or form.match(register)
            )
            yield Instruction(name.rstrip("."), register, next(families, ""))


def assembly_in(symbol: Symbol) -> list[ir.Asm]:
    """A definition's assembly statements, at a small part of the cost of its IR."""
    return assembly_of(symbol.untracked_definition, symbol.file.unit.language)


def has_foreign_operands(symbol: Symbol) -> bool:
    """Whether its assembly has a constraint or a register that clang refuses for AMD."""
    return bool(_FOREIGN_OPERAND.search(text_of(symbol)))


def instruction_of(resolver: Resolver, asm: ir.Asm, symbol: Symbol) -> Instruction | None:
    """As `principal`, also where macros or their arguments supply the text."""
    if found := principal(asm.template):
        return found
    definition = symbol.definition
    head = _HEAD.search(text_of(symbol), asm.at - definition.start, asm.end - definition.start)
    return principal(_joined(resolver, head[1], symbol)) if head else None


def _joined(resolver: Resolver, text: str, symbol: Symbol) -> str:
    if not resolver.budget.enter(symbol):
        return ""
    try:
        return "".join(
            _value(resolver, word, symbol) if word else re.sub(r"\\[nt\n]", "\n", literal)
            for literal, word in _PIECE.findall(text)
        )
    finally:
        resolver.budget.leave()


def _value(resolver: Resolver, word: str, symbol: Symbol) -> str:
    """What a macro stands for, or what the first user gives for a macro's parameter."""
    frame = resolver.frame(symbol)
    for param in (p for p in frame.body.code.params if p.name == word):
        for given, _ in resolver.arguments(param, frame, merge_callers=True):
            if isinstance(given, ir.Text | ir.Name):
                return given.value if isinstance(given, ir.Text) else given.id
    macros = [each for each in resolver.program.names.macros(word, symbol.file) if each != symbol]
    return _joined(resolver, text_of(macros[0]), macros[0]) if macros else ""
