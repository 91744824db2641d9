"""Finds the CUDA programs in a C++ file's strings, as NVRTC and Jitify take them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from cudascope.frontend.cpp.brackets import closing
from cudascope.frontend.views.placeholders import MARKED, filled, marked, placeholder

#: In masked text a string holds only spaces.
_LITERAL = re.compile(r'(?:(?<!\w)(?:u8|[uUL])?(R)?)?(" *+")(?:sv?\b)?')
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)
_DEFINITION = re.compile(r"__(?:global|device)__\b[^;{]{1,2000}+\{(?![\s{}]*+\Z)")
_OPERATOR = r"(?:\+|<<|\.append\()"
_WRAPPER = r"(?:(?:std::)?string\s*+\(\s*+)?"
#: What may lie between two strings of one expression: a macro, or operators around values.
_SAME_TEXT = re.compile(
    rf"\s*+(?:\w++\s*+(?:\([^()]*+\)\s*+)?)?|[\s)]*+{_OPERATOR}(?:[^;]*{_OPERATOR})?\s*+{_WRAPPER}"
)
_SINK = re.compile(r"(\w++)(?:\[\w*+\])?\s*+(\+=|<<|\.append\(|=(?!=)|\()")
_APPENDED = re.compile(rf"(\w++)\s*+(?:\+=|<<|\.append\()(?:[^;]*{_OPERATOR})?\s*+{_WRAPPER}\Z")
_VALUE = re.compile(r"\b(?!(?:std|to_string|string|c_str|str|append|endl)\b)\w++")
_PRINTF = re.compile(r"(?i)(?:printf|format)\w*+\s*+\(")
_DOUBLED_BRACES = re.compile(r"\)\s*+\{\{")
#: Jitify takes a program's first line for its name.
_PROGRAM_NAME = re.compile(r"\A *+[\w./-]++ *+\n")
_STRINGIFIERS = ("STRINGI", "stringi", "QUOTE", "MULTILINE")
_STRINGIFIER = re.compile(rf"(?:{'|'.join(_STRINGIFIERS)})\w{{0,40}}+\s*+\(")
#: Stands where a quote was, until it is known whether a placeholder touches it.
_QUOTE = "\x03"
_AT_PLACEHOLDER = re.compile(rf"(?<!{_QUOTE}){_QUOTE}*+{MARKED}{_QUOTE}*+")
_MAX_GAP = 2000
_MAX_INTERRUPTIONS = 8


@dataclass
class _Program:
    """The strings that make one text. `sink` is the variable or stream that it is put in."""

    sink: str
    is_printed: bool
    literals: list[re.Match[str]] = field(default_factory=list)


def string_views(source: str, masked: str) -> Iterator[tuple[int, str]]:
    """Each program that defines device code, with its offset. `masked` is from the lexer."""
    for program in _programs(masked):
        at, end = program.literals[0].start(), program.literals[-1].end()
        if "__global__" in source[at:end] or "__device__" in source[at:end]:
            text = _view(program, source, masked)
            if _DEFINITION.search(text):
                yield at, text


def stringified(masked: str) -> list[tuple[int, int]]:
    """The spans of programs that a macro such as `STRINGIFY(...)` turns into strings."""
    spans: list[tuple[int, int]] = []
    is_possible = "__global__" in masked and any(word in masked for word in _STRINGIFIERS)
    for call in _STRINGIFIER.finditer(masked) if is_possible else ():
        if not spans or call.start() > spans[-1][1]:
            end = closing(masked, call.end() - 1)
            if end < 0:
                break
            if _DEFINITION.search(masked, call.end(), end):
                spans.append((call.end(), end))
    return spans


def _programs(masked: str) -> list[_Program]:
    programs: list[_Program] = []
    for literal in _LITERAL.finditer(masked):
        # Other strings, as in `if (type == "half")`, may interrupt a program that then goes on.
        recent = programs[-_MAX_INTERRUPTIONS:]
        program = next((each for each in recent if _continues(each, literal, masked)), None)
        if program is None:
            before = masked[max(literal.start() - 400, 0) : literal.start()]
            statement = re.split(r"[;{}]", before)[-1]
            sink = _SINK.search(statement)
            program = _Program(sink[1] if sink else "", bool(_PRINTF.search(statement)))
            programs.append(program)
        program.literals.append(literal)
    return programs


def _continues(program: _Program, literal: re.Match[str], masked: str) -> bool:
    start = program.literals[-1].end()
    if literal.start() - start > _MAX_GAP:
        return False
    gap = masked[start : literal.start()]
    if ";" not in gap:
        return bool(_SAME_TEXT.fullmatch(gap))
    appended = _APPENDED.search(gap.rpartition(";")[2])
    is_reset = re.search(rf"\b{program.sink}\s*+(?:=(?!=)|;|\.clear\()", gap)
    return bool(appended and appended[1] == program.sink and not is_reset and "\n}" not in gap)


def _view(program: _Program, source: str, masked: str) -> str:
    literals = program.literals
    text = _content(literals[0], source)
    parts, line = [text], text.rpartition("\n")[2]
    for previous, literal in pairwise(literals):
        for part in (
            _between(masked[previous.end() : literal.start()], program.sink, line),
            _content(literal, source),
        ):
            parts.append(part)
            line = (line + part).rpartition("\n")[2][:200]
    text = _PROGRAM_NAME.sub(lambda match: " " * len(match[0]), _joined_to_quotes("".join(parts)))
    styles = ["{"] if _DOUBLED_BRACES.search(text) else ["jinja"] * ("{{ " in text)
    styles += ["%"] * program.is_printed
    return filled(marked(text, "$", "@", *styles))


def _joined_to_quotes(text: str) -> str:
    """In `"scale_" + type + "("`, the value is part of the word before it."""
    text = _AT_PLACEHOLDER.sub(lambda match: placeholder(match[1], len(match[0])), text)
    return text.replace(_QUOTE, " ")


def _content(literal: re.Match[str], source: str) -> str:
    """A string's value, in the place of its spelling."""
    at, end = literal.span(2)
    body = source[at + 1 : end - 1]
    if literal[1]:
        tag = body.find("(") + 1
        return _framed(body[tag : len(body) - tag], at + 1 + tag, literal)
    is_open = False

    def unescaped(match: re.Match[str]) -> str:
        nonlocal is_open
        if match[1] in "\"'":
            is_open = not is_open
            return " " + match[1] if is_open else match[1] + " "
        return {"n": " \n", "\\": " \\"}.get(match[1], "  ")

    return _framed(_ESCAPE.sub(unescaped, body), at + 1, literal)


def _framed(value: str, at: int, literal: re.Match[str]) -> str:
    return (_QUOTE * (at - literal.start()) + value).ljust(len(literal[0]), _QUOTE)


def _between(gap: str, sink: str, line: str) -> str:
    """What stands for the C++ between two strings. `line` is the view's line so far."""
    # Of other statements, only what they add to the text matters.
    first, _, rest = gap.partition(";")
    appended = _APPENDED.search(rest.rpartition(";")[2]) if rest else None
    values = [
        v for v in _VALUE.findall(first + " " + (appended[0] if appended else "")) if v != sink
    ]
    ends_line = "endl" in gap
    if values and len(gap) > 2:
        return placeholder(values[-1], len(gap) - ends_line) + "\n" * ends_line
    # The file's line break would end a directive, a comment or a continued line too early.
    code = line.strip(f" {_QUOTE}")
    may_break = "\n" in gap and code and not code.startswith("#") and "//" not in code
    return "\n".ljust(len(gap)) if ends_line or may_break else " " * len(gap)
