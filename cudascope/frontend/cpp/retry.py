"""Repairs that are tried only on text that didn't parse, as they could harm text that does."""

import re

from cudascope.frontend.cpp.brackets import balanced, closing

_TYPE = (
    r"(?>(?:unsigned|signed|long|short|char|int|float|double|bool|void|\w++(?<=_t))\b\s*+)++\**+"
)
_OPERATOR = r"(?:[-+*/%^]|&&?|\|\|?|[<>=!]=|<<?|>>?)"
#: Group 1 becomes a plain name: a type or an operator that is a macro's argument.
_ARGUMENTS = (
    re.compile(rf",\s*+({_TYPE}|{_OPERATOR})(?=\s*+[,)])"),
    re.compile(rf"\w\s*+\(\s*+({_TYPE}|{_OPERATOR})(?=\s*+[,)])"),
    re.compile(r"[(,]\s*+(\w++\s*+\*++)(?=\s*+,)"),
)
#: The grammar has no default for a parameter without a name, unless it is plain: `T = 0`.
_UNNAMED_BRACES = re.compile(r"[(,]\s*+[\w:]++\s*+=\s*+(\{\s*+\})(?=\s*+[,)])")
_UNNAMED_POINTER = re.compile(r"[\w>]\s*+([*&])\s++(?==\s*+(?:nullptr|NULL|0)\s*+[,)])")
#: A qualifier's macro beside `const`: `GRID_CONSTANT const T p`, `*const RESTRICT p`.
_BEFORE_CONST = re.compile(r"[(,;{]\s*+([A-Z][A-Z0-9_]++)(?=\s++const\s++[\w:]++[\s*&<]++\w)")
_AFTER_CONST = re.compile(r"\*\s*+const\s++([A-Z_][A-Z0-9_]++)(?=\s++\w)")
_EMPTY_ARGUMENT = re.compile(r"[(,](\s)\s*+(?=,)|,(\s)\s*+(?=\))")
_CASE_RANGE = re.compile(r"(?<=\s)(\.\.\.\s*+\w++)(?=\s*+:(?!:))")
_MACRO_CALL = re.compile(r"\b[A-Z][A-Z0-9_]*+\s*+\(")
_SEMICOLON = re.compile(balanced("{}", 8) + "|" + balanced("()", 8) + r"|(;)\s*+")


def retry(text: str) -> str:
    """Repaired text, repaired further and at the same length."""
    edits = [(pattern, "_") for pattern in (*_ARGUMENTS, _EMPTY_ARGUMENT)]
    edits += [(_UNNAMED_BRACES, "0"), (_UNNAMED_POINTER, " "), (_CASE_RANGE, " ")]
    edits += [(_BEFORE_CONST, " "), (_AFTER_CONST, " ")]
    buffer = bytearray(text, "ascii")
    for pattern, spelling in edits:
        for match in pattern.finditer(text):
            group = match.lastindex or 0
            size = len(match[group].rstrip()) or 1
            filled = spelling * size if spelling == "_" else spelling.ljust(size)
            buffer[match.start(group) : match.start(group) + size] = filled.encode()
    _statements_as_arguments(text, buffer)
    return buffer.decode()


def _statements_as_arguments(text: str, buffer: bytearray) -> None:
    """`TIMED(f(); g();)` becomes `TIMED(f(), g() )`."""
    at = 0
    while (call := _MACRO_CALL.search(text, at)) and (at := closing(text, call.end() - 1)) >= 0:
        for match in _SEMICOLON.finditer(text, call.end(), at):
            if match[1]:
                buffer[match.start()] = ord(" " if match.end() == at else ",")
