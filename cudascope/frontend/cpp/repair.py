"""Rewrites what the grammar can't parse, without changing the text's length.

It knows a macro by where it stands, not by its definition. So a file's IR depends on that file
alone, and one subproject's macro can't erase another's type.
"""

import re
from dataclasses import dataclass, field

from cudascope.frontend.cpp.lexer import closing

_ASM_NAME = "_as"
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"', re.DOTALL)
_NOT_ASCII = re.compile(r"[^\t\n\r -~]")
_PASTE = re.compile(r"(?<=\w)\s*+##\s*+(?=\w)|#")
_ATTRIBUTE = re.compile(
    r"\b(?:__align__|__builtin_align__|__attribute__|alignas|_Pragma|__pragma|__declspec)\s*+\("
)
_ASM = re.compile(
    r"\b(?:asm|__asm__|__asm)\s*+(?:(?:volatile|__volatile__|__volatile|inline)\s*+)?\("
)
_LAUNCH = re.compile(r"(?<!operator)<\s*+<\s*+<(?!<)")
_LAUNCH_END = re.compile(r"[();]|>\s*+>\s*+>(?=\s*+\()")
_MACRO = r"_*+[A-Z][A-Z0-9_]{2,}+\b"
_STATEMENT_START = r"(?:(?<=[;{}])|(?<=else)|(?<=\)))\s*+"
_MACRO_CALL = re.compile(rf"(?<![\w.>:])({_MACRO}|[A-Z]\w++|\w+_\w++)[ \t]*+\(")
_BEFORE_STATEMENT = re.compile(r"[\w{}]|::|\+\+|--|\*\w")
#: Spellings of the same length that the grammar accepts. The IR takes names from the source.
_RESPELLED = re.compile(r"unsigned(?=\s*+\()|typeid\b|operator(?:\+\+|--|\(\)|\[\])(?=\()")
_RESPELLINGS = {"unsigned": "uint32_t", "typeid": "sizeof"}
#: Each finds, as group 1, a word that the grammar doesn't expect there.
_STRAY_WORDS = [
    re.compile(pattern)
    for pattern in (
        r"\b(typename|register|__restrict|__grid_constant__|__forceinline__|__managed__)\b",
        r"\]\s*+((?:(?:__host__|__device__|" + _MACRO + r")\s*+)++)(?=[({])",
        _STATEMENT_START + "(" + _MACRO + r")(?=[ \t]*+[\r\n]\s*+[\w{}])(?!\s*+\w++\s*+[=;,\[])",
        "(?<![\\w.])(" + _MACRO + r")(?=\s++(?:for|while|if|do)\b)",
        r"\bnew\s[\w\s:<>]++(\*[\s*]*+)(?=\[)",
        r"\bif\s++(" + _MACRO + r")(?=\s*+\()",
        r"[*&]\s*+(" + _MACRO + r"|restrict\b)(?=\s++[a-zA-Z_])",
        r"(?<=[;{}(,])\s*+(?:extern\s++|static\s++)?("
        + _MACRO
        + r")(?=\s++(?!const\b)[\w:]++[\s*&]++[a-zA-Z_])",
    )
]


@dataclass
class Repaired:
    """`text` is ASCII. `asm` maps each assembly statement's start to its end.

    `words` holds the words that were blanked, by offset: a macro there may mean `__shared__`.
    """

    text: str
    asm: dict[int, int] = field(default_factory=dict)
    words: dict[int, str] = field(default_factory=dict)


def repair(code: str, *, is_macro: bool = False) -> Repaired:
    text = _STRING.sub(lambda m: '"' + " " * (len(m[0]) - 2) + '"', code) if '"' in code else code
    text = _NOT_ASCII.sub(lambda match: " " if match[0].isspace() else "x", text)
    if is_macro:
        text = _PASTE.sub(lambda match: ("_" if len(match[0]) > 1 else " ") * len(match[0]), text)
    result = Repaired(text)
    buffer = bytearray(text, "ascii")
    _blank_groups(text, buffer, result)
    _close_launches(text, buffer)
    for match in _RESPELLED.finditer(text):
        _put(buffer, *match.span(), _RESPELLINGS.get(match[0], "operator__"))
    for pattern in _STRAY_WORDS:
        for match in pattern.finditer(text):
            _put(buffer, *match.span(1))
            result.words[match.start(1)] = match[1]
    _end_macro_statements(buffer.decode(), buffer)
    result.text = buffer.decode()
    return result


def _put(buffer: bytearray, start: int, end: int, text: str = "") -> None:
    buffer[start:end] = text.ljust(end - start).encode()


def _blank_groups(text: str, buffer: bytearray, result: Repaired) -> None:
    for pattern in (_ATTRIBUTE, _ASM):
        at = 0
        while (match := pattern.search(text, at)) and (at := closing(text, match.end() - 1) + 1):
            _put(buffer, match.start(), at, _ASM_NAME if pattern is _ASM else "")
            if pattern is _ASM:
                result.asm[match.start()] = at


def _close_launches(text: str, buffer: bytearray) -> None:
    """nvcc accepts `<< <` and `>> >`."""
    at = 0
    while opening := _LAUNCH.search(text, at):
        at, depth = len(text), 0
        for match in _LAUNCH_END.finditer(text, opening.end()):
            depth += {"(": 1, ")": -1}.get(match[0], 0)
            if match[0][0] == ">" and not depth:
                _put(buffer, *opening.span(), "<<<")
                _put(buffer, *match.span(), ">>>")
            if not depth and match[0] != ")":
                at = match.end()
                break


def _end_macro_statements(text: str, buffer: bytearray) -> None:
    """Gives `CHECK(x)` and `FOR_EACH(i, n) {` a semicolon. Blanking would lose the calls inside."""
    ends = _closers(text)
    for match in _MACRO_CALL.finditer(text):
        end = ends.get(match.end() - 1, 0)
        if not end or not text[end : end + 1].isspace():
            continue
        following = text[end : end + 400].lstrip()
        before = text[max(match.start() - 400, 0) : match.start()].rstrip()
        if before.endswith((";", "{", "}", ")", "else")) and _BEFORE_STATEMENT.match(following):
            # Before `}` it may be the last item of a list, and after `)` the operand of a cast.
            is_expression = following[0] == "}" and not match[1].isupper()
            if not is_expression:
                buffer[end] = ord(";")


def _closers(text: str) -> dict[int, int]:
    """For each `(`, the offset just past its `)`."""
    ends, stack = {}, []
    for match in re.finditer(r"[()]", text):
        if match[0] == "(":
            stack.append(match.start())
        elif stack:
            ends[stack.pop()] = match.end()
    return ends
