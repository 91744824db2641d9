"""Definitions that macros write: expands each use, and indexes the result in its place."""

import re
from functools import cache
from typing import NamedTuple

from cudascope.frontend.cpp.declarations import INSTANTIATION
from cudascope.frontend.cpp.expand import Expander, ExpansionError, Token, tokenize
from cudascope.frontend.cpp.lexer import mask
from cudascope.frontend.cpp.outline import Outline
from cudascope.model.index import Definition, Kind
from cudascope.program.files import Expansion, File, Place, Symbol
from cudascope.program.preprocessor.macros import Macros
from cudascope.program.source_text import text_of
from cudascope.program.word_index import WordIndex

_NAME = re.compile(r"\w+")
_DECLARATIONS = (Kind.FUNCTION, Kind.PROTOTYPE, Kind.OTHER, Kind.VARIABLE)


class Written(NamedTuple):
    """What stands in the place of `use`. `definitions` is None if the expansion was too large."""

    use: Symbol
    definitions: list[Definition] | None
    expansion: Expansion


def expand_writers(writers: frozenset[str], macros: Macros, mentions: WordIndex) -> list[Written]:
    return [
        _expand(symbol, writers, macros)
        for symbol in mentions.of(writers)
        if any(
            macros.visible(name, symbol.file)
            for name in writers_in(symbol.untracked_definition, writers)
        )
    ]


def writers_in(definition: Definition, writers: frozenset[str]) -> frozenset[str]:
    """The writer macros that a definition uses at a place where they would write a definition."""
    if definition.kind not in _DECLARATIONS:
        return frozenset()
    used = writers.intersection(definition.mentions.replace("(", "").split())
    if used and definition.kind is Kind.FUNCTION:
        head = definition.text[: definition.at - definition.start] + definition.name
        return used.intersection(_NAME.findall(head))
    return used


def find_writers(macros: list[Symbol]) -> frozenset[str]:
    """The *writers*: macros that name, define or instantiate GPU code, or pass such code around."""
    users: dict[str, list[Symbol]] = {}
    for macro in macros:
        for word in macro.definition.mentions.replace("(", "").split():
            users.setdefault(word, []).append(macro)
    found = set()
    seen = {macro for macro in macros if INSTANTIATION.match(text_of(macro))}
    pending = ["__global__", "__device__", *(macro.name for macro in seen)]
    while pending:
        for macro in users.get(pending.pop(), ()):
            if macro not in seen:
                seen.add(macro)
                pending.append(macro.name)
    for macro in seen:
        if macro.definition.header or "(" in text_of(macro):
            found.add(macro.name)
    # An X-macro takes a writer as its argument, or is defined as one.
    found.update(m.name for m in seen if found.intersection(_NAME.findall(m.definition.mentions)))
    return frozenset(found)


def _expand(use: Symbol, writers: frozenset[str], macros: Macros) -> Written:
    @cache
    def find(name: str) -> tuple[Definition, File] | None:
        named = macros.visible(name, use.file)
        # Constants and helpers stay as names, so that findings point at their definitions.
        wanted = [m for m in named if name in writers or _shapes_text(m, macros)]
        before = [m for m in wanted if m.file is not use.file or m.at < use.definition.end]
        if not before:
            return None
        # Of several definitions, take the last that CUDA compiles.
        best = max(
            before, key=lambda m: ("__global__" in m.definition.mentions, m.file is use.file, m.at)
        )
        return best.untracked_definition, best.file

    definition = use.definition
    ending = "" if use.kind is Kind.FUNCTION else ";"
    try:
        tokens = Expander(find).expand(tokenize(text_of(use) + ending, use.file, definition.start))
    except ExpansionError:
        return Written(use, None, Expansion(use.at, [], []))
    text, expansion = _join(tokens, use.at)
    outline = Outline(mask(text).text, text, use.scope)
    written = [each for each in outline.definitions if each.kind is not Kind.OTHER or each.header]
    return Written(use, written, expansion)


def _shapes_text(macro: Symbol, macros: Macros) -> bool:
    """Whether a macro pastes names, directly or through another, or calls its own parameter."""
    definition = macro.definition
    if not definition.header:
        return False
    called = [word[:-1] for word in definition.mentions.split() if word.endswith("(")]
    inner = (other for name in called for other in macros.visible(name, macro.file))
    return (
        "##" in text_of(macro)
        or bool(set(called) & set(_NAME.findall(definition.header)))
        or any("##" in text_of(other) for other in inner)
    )


def _join(tokens: list[Token[File]], use: int) -> tuple[str, Expansion]:
    pieces: list[str] = []
    starts, length = [], 0
    for token in tokens:
        pieces += (token.space, token.text)
        starts.append(length + len(token.space))
        length += len(token.space) + len(token.text)
    return "".join(pieces), Expansion(use, starts, [Place(t.origin, t.at) for t in tokens])
