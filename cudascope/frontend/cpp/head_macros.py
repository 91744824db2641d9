"""Cuts uses of macros off the front of a function, once the linker knows what they hold."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from cudascope.frontend.cpp import heads
from cudascope.frontend.cpp.lexer import count_code_lines, mask
from cudascope.frontend.cpp.mentions import mentions
from cudascope.model.index import FUNCTION, OTHER, Definition

_USE = re.compile(r"(\w++)\s*+(?:\(\s*+\)\s*+)?")


class HeadWord(NamedTuple):
    """A word before a function's name, the words in its parentheses, and where the next starts."""

    word: str
    arguments: list[str]
    end: int


def head_words(function: Definition) -> Iterator[HeadWord]:
    """Offsets are into the function's text."""
    head = mask(function.text[: function.at - function.start]).text
    for use in _USE.finditer(heads.flatten(head)):
        yield HeadWord(use[1], heads.words(head[use.end(1) : use.end()]), use.end())


def split_at(function: Definition, cut: int) -> tuple[Definition, Definition] | None:
    """The text before an offset, and the function without it. None if the rest is no function."""
    code, start = mask(function.text).text, function.start
    rest = code[cut:]
    head = rest.partition("{")[0]
    flat = heads.flatten(head)
    found = heads.signature(flat, head)
    if found is None or start + cut + found.at != function.at:
        return None
    before = Definition(
        OTHER, "", function.scope.removesuffix(found.qualifier).removesuffix("::"),
        start, start, start + cut,
        mentions=mentions(code[:cut]), text=function.text[:cut], is_verbatim=function.is_verbatim,
    )  # fmt: skip
    dropped = len(heads.words(heads.flatten(code[:cut])))
    return before, replace(
        function,
        start=start + cut,
        header=" ".join(function.header.split()[dropped:]),
        template=heads.template_names(flat[: found.start], head),
        mentions=mentions(rest),
        text=function.text[cut:],
        code=b"",
        lines=count_code_lines(rest) if function.kind is FUNCTION else 1,
    )
