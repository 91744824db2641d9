"""Macros that hold whole declarations, and so need no `;` before the function that follows.

A file's index can't tell such a macro from an attribute, and takes it into that function's head.
"""

import re
from collections.abc import Iterator

from cudascope.frontend.cpp import heads
from cudascope.frontend.cpp.head_macros import HeadWord, head_words, split_at
from cudascope.model.index import FUNCTION, MACRO, PROTOTYPE
from cudascope.program.files import File, Symbol
from cudascope.program.preprocessor.macros import Macros
from cudascope.program.preprocessor.revisions import Revision
from cudascope.program.word_index import WordIndex

_LAST_USE = re.compile(r"(?<!\w)(\w++)\s*+(?:\(\s*+\)\s*+)?$")


def split_heads(macros: Macros, mentions: WordIndex) -> Iterator[Revision]:
    """Each function whose head holds such a macro, cut after the last of them."""
    names = _whole_names(macros, mentions)
    for symbol in mentions.of(names):
        definition = symbol.untracked_definition
        head = definition.text[: definition.at - definition.start]
        if symbol.kind not in (FUNCTION, PROTOTYPE) or names.isdisjoint(heads.words(head)):
            continue
        ends = [w.end for w in head_words(definition) if _is_whole(w, symbol.file, macros, names)]
        if ends and (parts := split_at(definition, ends[-1])):
            before, rest = parts
            shared = sorted({*before.mentions.split()} & {*rest.mentions.split()})
            # The new symbol is numbered after the file's own.
            basis = before.text, shared, len(symbol.file.numbered)
            yield Revision(symbol, rest, basis, (before,))


def _whole_names(macros: Macros, mentions: WordIndex) -> set[str]:
    """The names that some `#define` ends with a `;` or a `}`, or with a use of such a name."""
    found = {macro.name for macro in macros.all if _is_closed(macro)}
    level = set(found)
    while level:
        users = (user for user in mentions.among(level) if user.kind is MACRO)
        level = {user.name for user in users if _last_word(user) in found} - found
        found |= level
    return found


def _is_whole(use: HeadWord, file: File, macros: Macros, names: set[str]) -> bool:
    """Whether a word is such a macro under every `#if` that doesn't make it empty."""

    def is_whole(macro: Symbol) -> bool:
        if _is_closed(macro):
            return True
        # An X-macro ends with a use of the macro that it is given.
        last = _last_word(macro)
        is_given = last in heads.words(macro.untracked_definition.header)
        return not names.isdisjoint(use.arguments if is_given else [last])

    filled = [each for each in macros.visible(use.word, file) if _body(each)]
    return bool(filled) and all(map(is_whole, filled))


def _is_closed(macro: Symbol) -> bool:
    body = _body(macro)
    return body.endswith((";", "}")) and body.count("{") <= body.count("}")


def _last_word(macro: Symbol) -> str:
    """The name that a macro's body ends with, or with a call of."""
    found = _LAST_USE.search(heads.flatten(_body(macro)))
    return found[1] if found else ""


def _body(macro: Symbol) -> str:
    return macro.untracked_definition.text.rstrip("\\ \t\n")
