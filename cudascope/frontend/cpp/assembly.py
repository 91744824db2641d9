"""Reads inline assembly from text. The grammar plays no part, so it needs no parse."""

import re
from itertools import islice

from cudascope.frontend.cpp.literals import STRING_BODY, string_value
from cudascope.model import ir

ASM = re.compile(
    r"(?:asm(?<!\wasm)|__asm(?<!\w__asm)(?:__)?)\s*+(?:(?:__)?(?:volatile|inline)(?:__)?\s*+)?\("
)
_STRING = rf'"{STRING_BODY}"'
_OUTSIDE_STRINGS = re.compile(f"{_STRING}|({ASM.pattern})", re.DOTALL)
_NEXT_BRACKET = re.compile(rf'(?>[^"()]++|{_STRING}|\([^"()]*+\))*+([()])', re.DOTALL)
_TEMPLATE = re.compile(f'(?>[^":]++|{_STRING})*+', re.DOTALL)
_OUTPUT = re.compile(r'"[=+][^"]*+"\s*+\(\s*+(\w++)\s*+\)')
_INPUT = re.compile(r'"[a-z]"\s*+\(\s*+([A-Za-z_]\w*+)\s*+\)')
_STORE = re.compile(r"(?<![\w.])(?:st|red)\.")
_MAX_OPERANDS = 4


def statement(text: str, start: int, end: int, base: int) -> ir.Asm:
    head = _TEMPLATE.match(text, start, end)
    template = string_value(head[0] if head else "")

    def operands(pattern: re.Pattern[str]) -> tuple[ir.Node, ...]:
        names = islice(pattern.finditer(text, start, end), _MAX_OPERANDS)
        return tuple(ir.Name(m.start(1) + base, m.end(1) + base, m[1]) for m in names)

    inputs = operands(_INPUT) if _STORE.search(template) else ()
    return ir.Asm(start + base, end + base, template, operands(_OUTPUT), inputs)


def statements(text: str, base: int) -> list[ir.Asm]:
    """All of them in a definition's text, which starts at the unit's offset `base`."""
    found: list[ir.Asm] = []
    at = 0
    while match := _OUTSIDE_STRINGS.search(text, at):
        at, depth = match.end(), 1 if match[1] else 0
        while depth:
            if not (bracket := _NEXT_BRACKET.match(text, at)):
                return found
            at, depth = bracket.end(), depth + (1 if bracket[1] == "(" else -1)
        if match[1]:
            found.append(statement(text, match.start(), at, base))
    return found
