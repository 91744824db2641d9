"""Reads the types of a function's parameters from its head, without lowering it."""

import re

from cudascope.frontend.cpp.brackets import closing
from cudascope.frontend.cpp.heads import split_list
from cudascope.model.index import Definition

_TOKEN = re.compile(r"\w++(?!\s*+::)|[*&]")
_IGNORED = frozenset({"const", "typename", "struct", "__restrict__", "__restrict"})
_BUILT_IN = frozenset({"int", "long", "short", "char", "float", "double", "bool", "unsigned"})
_ATTRIBUTE = re.compile(r"\[\[[^\]]*+\]\]")


def parameter_types(function: Definition) -> list[str]:
    """Each without its name, its `const` or its namespaces: `float *`."""
    text, name_end = function.text, function.at - function.start + len(function.name)
    opening = text.find("(", name_end)
    end = closing(text, opening) if opening >= 0 else -1
    if end < 0 or text[opening + 1 : end].strip() in ("", "void"):
        return []
    return [_type(text[at:stop]) for at, stop in split_list(text, opening + 1, end)]


def _type(parameter: str) -> str:
    written = _ATTRIBUTE.sub("", parameter.partition("=")[0])
    declared, is_array, _ = written.partition("[")
    words = [w for w in _TOKEN.findall(declared) if w not in _IGNORED]
    if len(words) > 1 and words[-1].isidentifier() and words[-1] not in _BUILT_IN:
        words.pop()
    return " ".join([*words, "*"] if is_array else words)
