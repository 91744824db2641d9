"""Chooses the definitions whose IR is worth reading, for constructs that no word gives away.

A filter may let too much through, since the IR decides. No spacing may get a construct past one.
"""

import re
from collections.abc import Mapping
from itertools import chain

from cudascope.analysis.kernel_context import KernelContext
from cudascope.incremental.query import query, table_query
from cudascope.program.files import File, Symbol
from cudascope.program.source_text import text_of
from cudascope.program.word_index import BY_PLACE

_POINTER_DECLARATOR = re.compile(r"\*[\w\s\[\]]*+\)\s*+\(")
_POINTER_START = re.compile(r"(?:\(|::)\s*+\*")
#: How the index spells the end of `0.5`, `1e9` and `1e-9`. It keeps nothing of the dot in `1.`.
_DOUBLE_MENTION = re.compile(r"\.\d+(?:[eE]\d*)?|\d+[eE]\d*|\.[eE]\d+")
_BARE_DOT = re.compile(r"\.(?<=\d\.)(?![\w.])")


@table_query()
def pointer_declarers(context: KernelContext) -> Mapping[Symbol, None]:
    """The definitions that may declare a pointer to a function."""
    found = _pointer_declarers_in.map(context, context.program.files)
    return dict.fromkeys(chain.from_iterable(found))


@query
def _pointer_declarers_in(context: KernelContext, file: File) -> list[Symbol]:
    return list(filter(_may_declare_pointer, file.symbols))


def _may_declare_pointer(symbol: Symbol) -> bool:
    definition = symbol.untracked_definition
    text = definition.text
    # Searching for one character is many times quicker than for several.
    if "*" in text and _POINTER_DECLARATOR.search(text) and _POINTER_START.search(text):
        return True
    return "nvstd::" in definition.mentions


@table_query()
def double_literal_holders(context: KernelContext) -> Mapping[Symbol, None]:
    """The definitions that may hold a floating-point literal with no suffix."""
    mentions = context.program.mentions
    spelled = filter(_DOUBLE_MENTION.fullmatch, mentions.spellings())
    found = {user for mention in spelled for user in mentions.exactly(mention)}
    found.update(*_bare_dots_in.map(context, context.program.files))
    return dict.fromkeys(sorted(found, key=BY_PLACE))


@query
def _bare_dots_in(context: KernelContext, file: File) -> list[Symbol]:
    dotted = (s for s in file.symbols if "." in s.untracked_definition.text)
    return [s for s in dotted if context.reach.has(s) and _BARE_DOT.search(text_of(s))]
