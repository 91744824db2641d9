"""Finds the spellings that repair and lowering leave out of the IR, but that compilers differ on.

Like lowering, this reads one definition on demand, so the index pays nothing for it.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from cudascope.frontend.cpp import heads
from cudascope.frontend.cpp.brackets import closing
from cudascope.frontend.cpp.lexer import mask
from cudascope.frontend.cpp.lower import body_start
from cudascope.frontend.cpp.repair import launch_chevrons
from cudascope.model.grammars import grammar
from cudascope.model.index import Definition, Kind

_REGISTER = re.compile(r"register(?<![\w.#]register)(?=\s++[A-Za-z_])")
_LATE_ALIGNAS = re.compile(
    r"__shared__\s++(?>(?:volatile|unsigned)\s++)*+(?>(?!struct|union|class)[\w:]++\s++)?(alignas)\b"
)
_ATTRIBUTE = re.compile(
    rf"(?<!\w)({'|'.join(grammar('dialect')['attributes'])}|__launch_bounds__)\b(\s*+\()?"
)
_BRACED = re.compile(
    r"(?<![\w:.])(\w++)(?:\s++const)?(?:\s++\w++)?\s*+(\[[\w\s\[\]*+/-]*+)?(=\s*+)?\{"
)
_SCOPED_CALL = re.compile(r"::\s*+(\w++)\s*+\(")
_ANGLED_MEMBER = re.compile(r"(?:\.|->|::)\s*+([A-Za-z_]\w*+)\s*+<[\w\s:,+*/-]{1,200}+>\s*+\(")
_BARE_LIST = re.compile(r"(?:=|return)\s*+\{")
_ARRAY_LIST = re.compile(r"\]\s*+=?\s*+\{")
_NAMED_ARRAY_LIST = re.compile(r"\[\s*+[a-z][^\][]{0,80}+\]\s*+=?\s*+\{")
_DEVICE_SHARED = re.compile(r"\b(__device__\s++__shared__|__shared__\s++__device__)\b")
_STORAGE = re.compile(r"\b(?:static|extern)\b")
_GLUED_FORMAT = re.compile(r'"((?:PRI|SCN)[diouxX](?:\d|MAX|PTR|FAST|LEAST)\w*+)')
_TAGGED = re.compile(r"\b(?:struct|enum)\s++(\w++)")
_LOOK_BACK = 400


class Spelling(NamedTuple):
    """A word and its offsets in the unit. `arguments` counts what is in brackets after it."""

    word: str
    at: int
    end: int
    arguments: int = 0


class BracedValue(NamedTuple):
    """`type name = {…}` or `type{…}`, from its opening brace at `at` to its end."""

    type: str
    at: int
    end: int
    items: tuple[str, ...]
    is_array: bool
    has_equals: bool


def register_keywords(definition: Definition) -> list[Spelling]:
    return [_spelling(definition, match, 0) for match in _REGISTER.finditer(_code(definition))]


def late_alignments(definition: Definition) -> list[Spelling]:
    """Each `alignas` that follows `__shared__` and comes before the variable's name."""
    return [_spelling(definition, match, 1) for match in _LATE_ALIGNAS.finditer(_code(definition))]


def spaced_chevrons(definition: Definition) -> Iterator[Spelling]:
    """For each launch, the first of its two sets of chevrons that has white space inside."""
    for pair in launch_chevrons(_code(definition)):
        yield from [_spelling(definition, match, 0) for match in pair if len(match[0]) > 3][:1]


def attribute_uses(definition: Definition) -> Iterator[Spelling]:
    """nvcc's own attributes, and `__launch_bounds__`."""
    code = _code(definition)
    for match in _ATTRIBUTE.finditer(code):
        end = closing(code, match.end() - 1) if match[2] else -1
        count = len(heads.split_list(code, match.end(), end)) if end >= 0 else 0
        yield _spelling(definition, match, 1)._replace(arguments=count)


def braced_values(definition: Definition, types: frozenset[str]) -> Iterator[BracedValue]:
    """The braced lists that initialize one of the types. Lists of lists are left out."""
    code, base = _code(definition), definition.start
    for match in _BRACED.finditer(code):
        end = closing(code, match.end() - 1) if match[1] in types else -1
        if end >= 0 and not {"{", ";"} & set(code[match.end() : end]):
            items = (code[a:b].strip() for a, b in heads.split_list(code, match.end(), end))
            at, listed = base + match.end() - 1, tuple(filter(None, items))
            yield BracedValue(match[1], at, base + end + 1, listed, bool(match[2]), bool(match[3]))


def has_bare_list(definition: Definition) -> bool:
    """Whether a braced list may be assigned or returned."""
    return bool(_BARE_LIST.search(definition.text))


def has_array_list(definition: Definition) -> bool:
    """Whether a braced list may fill an array."""
    return bool(_ARRAY_LIST.search(definition.text))


def has_named_array_list(definition: Definition) -> bool:
    """Whether a braced list may fill an array whose length starts with a name in small letters."""
    return has_array_list(definition) and bool(_NAMED_ARRAY_LIST.search(definition.text))


def device_shared_locals(definition: Definition) -> list[Spelling]:
    """Each `__device__ __shared__` in a function, unless it is `static` or `extern`."""
    if definition.text.count("__device__") <= definition.header.count("__device__"):
        return []
    code, found = _code(definition), []
    for match in _DEVICE_SHARED.finditer(code):
        before = code[max(match.start() - _LOOK_BACK, 0) : match.start()]
        start = match.start() - len(before) + max(map(before.rfind, ";{}")) + 1
        declaration = code[start : match.end() + _LOOK_BACK].partition(";")[0]
        if not _STORAGE.search(declaration):
            found.append(_spelling(definition, match, 1))
    return found


def glued_formats(definition: Definition) -> list[Spelling]:
    """Each macro of `<inttypes.h>` that touches the string before it."""
    found = list(_GLUED_FORMAT.finditer(definition.text))
    # Masking blanks a name that stands after an opening quote.
    code = _code(definition) if found else ""
    return [_spelling(definition, m, 1) for m in found if code.startswith(m[1], m.start(1))]


def tagged_types(definition: Definition) -> list[Spelling]:
    """The names that follow `struct` or `enum`."""
    return [_spelling(definition, match, 1) for match in _TAGGED.finditer(_code(definition))]


def calls_without_typename(definition: Definition, members: set[str]) -> Iterator[Spelling]:
    """Each `A::member(` in a function's body that `typename` doesn't introduce."""
    code = _code(definition)
    start = body_start(code) if definition.kind is Kind.FUNCTION else 0
    for match in _SCOPED_CALL.finditer(code, start):
        if match[1] in members and not _follows_typename(code, match.start()):
            yield _spelling(definition, match, 1)


def members_without_template(definition: Definition) -> list[Spelling]:
    """Each `a.member<2>(` or `A::member<N>(`. One in a string matches no node of the IR."""
    return [_spelling(definition, m, 1) for m in _ANGLED_MEMBER.finditer(definition.text)]


def _follows_typename(code: str, end: int) -> bool:
    """Whether the qualified name that reaches to `end` starts with the keyword."""
    depth = 0
    tokens = re.findall(r"\w+|::|\S", code[max(end - _LOOK_BACK, 0) : end])
    for token in reversed(tokens):
        depth += {">": 1, "<": -1}.get(token, 0)
        if not depth and token == "typename":
            return True
        if depth < 0 or (not depth and token not in ("<", "::") and not token.isidentifier()):
            return False
    # The name is too long to tell.
    return end > _LOOK_BACK


def _code(definition: Definition) -> str:
    text = definition.text
    return mask(text).text if '"' in text else text


def _spelling(definition: Definition, match: re.Match[str], group: int) -> Spelling:
    at, end = match.span(group)
    return Spelling(match[group], definition.start + at, definition.start + end)
