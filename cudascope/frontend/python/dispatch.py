"""Tells whether a test visibly picks the kernels that run, or their number format."""

import re
from collections.abc import Iterator
from itertools import takewhile

from cudascope.frontend.python.lexer import Lexed, Line
from cudascope.frontend.python.refusals import answer_name, refuses

_BRANCH = re.compile(r"(?:el)?if\b")
_OTHER_SIDE = re.compile(r"elif\b|else\b")
_CHOICE = re.compile(r"\bif\b.*\belse\b", re.DOTALL)
_KERNEL = re.compile(
    r"\w\[[^\[\]]+\]\("  # a launch, as Triton and Numba write it
    r"|(?:[kK]ernel|\blaunch)\("
    r"|\b(?!is_|has_|_is_|_has_)\w*(?:Sm|_sm)\d{2,3}a?\("  # code for one architecture
    r"|\b(?:ops|_C|\w+_cuda)\.[\w.]+\("  # a compiled extension
    r"|\.float8_e\d"
)


def picks_kernels(lexed: Lexed, line: Line, function: str) -> bool:
    """An answer that is stored, or returned from `function`, is judged by the lines that use it."""
    uses = [line]
    if name := answer_name(lexed, line, function):
        word = re.compile(rf"\b{name}\b")
        uses += [each for each in lexed.lines if word.search(lexed.text(each))]
    governed = (each for use in uses for each in _governed(lexed, use))
    return any(_KERNEL.search(lexed.text(each)) for each in governed)


def _governed(lexed: Lexed, line: Line) -> Iterator[Line]:
    """The lines on either side of a branch."""
    text = lexed.text(line)
    if not _BRANCH.match(text):
        if _CHOICE.search(text) and not refuses(lexed, line):
            yield line
    elif not refuses(lexed, line):
        yield from takewhile(
            lambda each: (
                each.indent > line.indent
                or (each.indent == line.indent and _OTHER_SIDE.match(lexed.text(each)))
            ),
            lexed.lines[lexed.lines.index(line) + 1 :],
        )
