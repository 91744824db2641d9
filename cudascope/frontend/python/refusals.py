"""Tells a test that only stops the program, skips a test or warns, from one that picks a path."""

import re
from itertools import takewhile

from cudascope.frontend.python.lexer import Lexed, Line

_CHECK = re.compile(r"assert\b|.*\b(?:skip_?[iI]f|skipUnless|xfail)\(", re.DOTALL)
_BRANCH = re.compile(r"(?:el)?if\b.*:\s*$", re.DOTALL)
_STOP = re.compile(r"raise\b|return\s*$|[\w.]*\b(?:exit|skip\w*|print|warn\w*|error|info)\(")
_ASSIGNED = re.compile(r"(\w+)\s*(?::[^=]*)?=(?!=)")


def only_refuses(lexed: Lexed, line: Line, function: str) -> bool:
    """An answer that is stored, or returned from `function`, is judged by the lines that use it."""
    text = lexed.text(line)
    name = answer_name(lexed, line, function)
    if not name or _CHECK.match(text):
        return refuses(lexed, line)
    word = re.compile(rf"(?<!def )\b{name}\b")
    uses = [each for each in lexed.lines if each != line and word.search(lexed.text(each))]
    return bool(uses) and all(refuses(lexed, each) for each in uses)


def answer_name(lexed: Lexed, line: Line, function: str) -> str:
    """The variable that a line stores its answer in, or the function that returns it."""
    text = lexed.text(line)
    assigned = _ASSIGNED.match(text)
    return function if text.startswith("return") else assigned[1] if assigned else ""


def refuses(lexed: Lexed, line: Line) -> bool:
    text = lexed.text(line)
    if not _BRANCH.match(text):
        return bool(_CHECK.match(text))
    after = lexed.lines[lexed.lines.index(line) + 1 :]
    block = list(takewhile(lambda each: each.indent > line.indent, after))
    return bool(block) and all(_STOP.match(lexed.text(each)) for each in block)
