"""Reads the head of a declaration, the part before its `{` or `;`, whatever macros it holds."""

import re
from typing import NamedTuple

from cudascope.frontend.cpp.brackets import closing
from cudascope.frontend.cpp.lexer import blank_spans
from cudascope.frontend.text_cache import Memo
from cudascope.model import limits
from cudascope.model.grammars import grammar

ATTRIBUTES = frozenset(grammar("cuda")["words"]["attributes"])
_TYPE_WORDS = frozenset(grammar("cuda")["words"]["keywords"]) | {"double"}
_ANGLES = re.compile(r"->|<[<=]?|>(?:(?<=\s>)=)?")
_OPERATOR = re.compile(
    r"operator(?<!\woperator)\s*+(?:\(\s*\)|\[\s*\]|[-+*/%^&|~!=<>,]++|[\w\s:*&]++)"
)
_SQUARE = re.compile(r"\[[^\[\]]*+\]")
_TEMPLATE = re.compile(r"template(?<!\wtemplate)\s*+<\s*+>")
_CALLED = re.compile(r"([\w~](?<![\w~].)(?<!\d)\w*+)(?<!~)\s*+(?:<\s*+>\s*+)?\(\s*+\)")
_QUALIFIER = re.compile(r"(?<!\w)(\w++)\s*+(?:<\s*+>\s*+)?::\s*+$")
_TAIL = re.compile(r":(?<!::)(?!:)|->|=|requires\b(?<!\wrequires)")
_LABEL = re.compile(r"p(?<!\wp)(?:ublic|rivate|rotected)(?:\s++\w++)?\s*+:(?!:)")
_WORD = re.compile(r"[^\W\d]\w*+")


class Signature(NamedTuple):
    """Offsets into a head: the name with and without its qualifiers, and the parentheses."""

    name: str
    qualifier: str
    start: int
    at: int
    open: int
    close: int


def flatten(head: str) -> str:
    """The head with spaces inside every bracket, and each operator's name made a word."""
    if "operator" in head:
        head = _OPERATOR.sub(lambda match: "operator".ljust(len(match[0])), head)
    if "(" in head:
        head = _without_arguments(head)
    if "[" in head:
        for _ in range(2):
            head = _SQUARE.sub(spaces, head)
    if "<" in head:
        spans, unclosed = _inside_angles(head, spaced=True)
        head = blank_spans(head, _inside_angles(head, spaced=False)[0] if unclosed else spans)
    return _LABEL.sub(spaces, head) if ":" in head else head


def flatten_braced(head: str) -> str:
    """As `flatten`, for a head that may hold braced values."""
    spans, at = [], head.find("{")
    while at >= 0 and (end := closing(head, at) + 1):
        spans.append((at, end))
        at = head.find("{", end)
    return flatten(blank_spans(head, spans) if spans else head)


def spaces(match: re.Match[str]) -> str:
    return " " * len(match[0])


def _without_arguments(head: str) -> str:
    pieces: list[str] = []
    done = 0
    while (at := head.find("(", done) + 1) and (end := closing(head, at - 1)) >= 0:
        pieces += (head[done:at], " " * (end - at))
        done = end
    return "".join(pieces) + head[done:]


def _inside_angles(head: str, spaced: bool) -> tuple[list[tuple[int, int]], bool]:
    """Without `spaced`, a `<` between spaces is taken for a comparison."""
    spans: list[tuple[int, int]] = []
    stack: list[int] = []
    for match in _ANGLES.finditer(head):
        at = match.start()
        if match[0] == "<":
            if spaced or not stack or head[at - 1 : at + 2] != " < ":
                stack.append(at + 1)
        elif match[0] == ">" and stack:
            spans.append((stack.pop(), at))
    return spans, bool(stack)


def signature(flat: str, head: str) -> Signature | None:
    """The function that a flattened head declares.

    Macros may stand before and after the name, so it is the last call that isn't spelled like one.
    """
    best: re.Match[str] | None = None
    done = 0
    for match in _CALLED.finditer(flat, 0, flat.rfind(")") + 1):
        tail = _TAIL.search(flat, done, match.start())
        if tail and (best or tail[0] == "="):
            break
        done = match.end()
        word = match[1]
        if word in ATTRIBUTES or word in _TYPE_WORDS:
            continue
        if best is None or not _is_suffix_macro(word, flat[best.end() : match.start()], best[1]):
            best = match
    if best is None:
        return None
    start, owners = best.start(), list[str]()
    while (before := flat[:start].rstrip()).endswith("::") and len(owners) < limits.NESTING:
        if not (owner := _QUALIFIER.search(before, max(len(before) - 400, 0))):
            break
        owners.insert(0, owner[1])
        start = owner.start()
    name = best[1]
    if name == "operator" and (spelled := _OPERATOR.match(head, best.start())):
        name = "".join(spelled[0].split())
    opening = flat.rindex("(", 0, best.end())
    return Signature(name, "::".join(owners), start, best.start(), opening, best.end() - 1)


def _is_suffix_macro(word: str, between: str, name: str) -> bool:
    """As in `void f() const LOCKED(m)`: no type stands between it and the name."""
    has_type = any(w not in ("const", "noexcept", "override") for w in _WORD.findall(between))
    return word.isupper() and not name.isupper() and not has_type


def template_spans(flat: str) -> list[tuple[int, int]]:
    """The insides of a flattened head's `template <...>` lists."""
    return [
        (flat.index("<", match.start()) + 1, match.end() - 1) for match in _TEMPLATE.finditer(flat)
    ]


def split_list(text: str, start: int, end: int) -> list[tuple[int, int]]:
    """The spans of the comma-separated items in `text[start:end]`."""
    spans, at = [], start
    for item in flatten(text[start:end]).split(","):
        spans.append((at, at + len(item)))
        at += len(item) + 1
    return spans


def template_names(flat: str, head: str) -> str:
    """The template parameters' names; `<>` for an explicit specialisation."""
    if "template" not in flat:
        return ""
    return " ".join([_PARAMETER_NAMES[head[start:end]] for start, end in template_spans(flat)])


def _parameter_names(listed: str) -> str:
    names = []
    for item in flatten(listed).split(","):
        found = words(item.partition("=")[0])
        names.append(found[-1] if len(found) > 1 else "_" if found else "<>")
    return " ".join(names)


_PARAMETER_NAMES = Memo(_parameter_names, 1_000_000)


def words(flat: str) -> list[str]:
    # Flattened text is mostly spaces, which `split` passes far faster than a pattern does.
    return _WORD.findall(" ".join(flat.split()))
