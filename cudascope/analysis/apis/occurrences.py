"""Finds a word in a definition without parsing it."""

import re
from functools import lru_cache

from cudascope.frontend.cpp.literals import STRING_BODY
from cudascope.program.files import Symbol
from cudascope.program.source_text import text_of

_STRING = re.compile(rf'"{STRING_BODY}"', re.DOTALL)


def offsets(word: str, symbol: Symbol) -> list[int]:
    """The offsets of a word in a definition. A Python definition has no text, so gives its own."""
    definition = symbol.definition
    found = _pattern(word).finditer(_without_strings(text_of(symbol)))
    return [definition.start + match.start() for match in found] or [definition.at]


@lru_cache(maxsize=1)
def _without_strings(text: str) -> str:
    return _STRING.sub(lambda match: " " * len(match[0]), text)


@lru_cache(maxsize=4096)
def _pattern(word: str) -> re.Pattern[str]:
    # The look-behind comes last, so that the regex engine can search for the literal.
    return re.compile(rf"{word}\b(?<!\w{word})")
