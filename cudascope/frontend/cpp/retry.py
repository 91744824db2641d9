"""Repairs that are tried only on text that didn't parse, as they could harm text that does."""

import re

_TYPE = r"(?:(?:unsigned|signed|long|short|char|int|float|double|bool|void)\b\s*+)++\**+"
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
_EMPTY_ARGUMENT = re.compile(r"[(,](\s)\s*+(?=,)|,(\s)\s*+(?=\))")


def retry(text: str) -> str:
    """Repaired text, repaired further and at the same length."""
    edits = [(pattern, "_") for pattern in (*_ARGUMENTS, _EMPTY_ARGUMENT)]
    buffer = bytearray(text, "ascii")
    for pattern, spelling in (*edits, (_UNNAMED_BRACES, "0"), (_UNNAMED_POINTER, " ")):
        for match in pattern.finditer(text):
            group = match.lastindex or 0
            size = len(match[group].rstrip()) or 1
            filled = spelling * size if spelling == "_" else spelling.ljust(size)
            buffer[match.start(group) : match.start(group) + size] = filled.encode()
    return buffer.decode()
