"""Finds the definitions in a view of a file, from its brackets and semicolons alone.

Each is parsed alone later, so text that defeats the parser costs only the definition that it is in.
"""

import re
from typing import NamedTuple

from cudascope.frontend import marks
from cudascope.frontend.cpp import heads
from cudascope.frontend.cpp.brackets import balanced, closing
from cudascope.frontend.cpp.declarations import Declarations, Scope, join
from cudascope.frontend.text_cache import Memo
from cudascope.model import limits
from cudascope.model.index import CONSTANT, FUNCTION, TYPE

KERNEL_WORD = re.compile(r"__global__\b")
_KERNEL_BODY = re.compile(r"__global__\b[^;{}]{0,4000}+\{")
_MACRO_HEAD = re.compile(r"[A-Z_][A-Z0-9_]++\s*+(?:\(\s*+\)\s*+)?")
_STOP = re.compile(f"[^;{{}}(]*+(?>{balanced('()')}[^;{{}}(]*+)*+(.)")
_NAMESPACE = re.compile(r"\bnamespace\b([\w\s:]*+)(?:\(\s*+\)\s*+)?$")
_LINKAGE = re.compile(r'\bextern\s*+" *+"\s*+$')
_CLASS = re.compile(r"(enum|class|struct|union)\b(?<!\wenum)(?<!\w(?:class|union))(?<!\wstruct)")
_BASES = re.compile(r"(?<!:):(?!:)")
_INITIALIZER_LIST = re.compile(r"\)[\w\s]*+:(?!:)")
_MACRO_USE = re.compile(r"\s*+\w++\s*+\(")
_LEADING_MACRO = re.compile(r"\s*+[A-Z][A-Za-z0-9_]*+\s*+\(\s*+\)(\s*+)")
_EMPTY_LINE = re.compile(r"\n[ \t\r]*+\n")
_TEMPLATE_WORD = re.compile(r"template\b")
_INTEGER = re.compile(r"\s*+(?:0[xX][0-9a-fA-F]{1,8}|0|[1-9][0-9]{0,9})\s*+")
_WIDE = re.compile(r"\bunsigned\s+long\b|\buint64_t\b")
_NOT_NAMES = frozenset({"final", "class", "struct", "sealed"}) | heads.ATTRIBUTES


class Outline(Declarations):
    """`text` is masked and has no directives; `source` is the original of the same length."""

    def __init__(self, text: str, source: str, scope: str = "") -> None:
        super().__init__(text, source, scope)
        self._last_closer = {"(": text.rfind(")"), "{": text.rfind("}")}
        self._has_kernels = "__global__" in text
        #: Characters that may yet be read more than once, as after an unclosed bracket.
        self._budget = 8 * len(text) + limits.DEFINITION_CHARS
        self._read()

    def _read(self) -> None:
        text = self.text
        start = at = 0
        find = marks.finder(text, ";{}(")
        while (at := find(at)) >= 0:
            if text[at] == "(":
                if not (stop := _STOP.match(text, at)):
                    break
                at = stop.start(1)
            mark, at = text[at], at + 1
            if reason := self._over_limit():
                self._gap(f"{reason}, so the rest of the file isn't read", at - 1)
                return
            # Comments and directives are spaces by now, and count towards no limit.
            if text[start].isspace():
                start = at - len(text[start:at].lstrip())
            if mark == "(":
                end = self._closing(at - 1)
                at = end + 1 if end >= 0 else at
                continue
            if mark == ";":
                self._statement(start, at - 1)
            elif mark == "}":
                self._leftover(start, at - 1)
                self._closed = self._scopes.pop() if len(self._scopes) > 1 else None
            else:
                at, finished = self._brace(start, at - 1)
                self._closed = None if finished else self._closed
                if not finished:
                    continue
            start = at
        self._leftover(start, len(text))

    def _over_limit(self) -> str:
        if len(self._scopes) > limits.NESTING or self._budget < 0:
            return "its brackets are unbalanced or nested too deeply"
        if len(self.definitions) > limits.DEFINITIONS:
            return f"it has over {limits.DEFINITIONS:,} declarations"
        return ""

    def _closing(self, at: int) -> int:
        """A kernel can't stand inside brackets, so one that seems to marks an unclosed bracket."""
        end = closing(self.text, at) if at < self._last_closer[self.text[at]] else -1
        may_swallow = self._has_kernels and self.text[at] == "{"
        if end < 0 or (may_swallow and _KERNEL_BODY.search(self.text, at, end)):
            self._budget -= max(len(self.text) - at, limits.DEFINITION_CHARS // limits.NESTING)
            self._gap(f"a `{self.text[at]}` is never closed", at)
            return -1
        return end

    def _brace(self, start: int, at: int) -> tuple[int, bool]:
        """Reads what a `{` opens. Returns where to go on, and whether the declaration is over."""
        if at - start > limits.INITIALIZER_CHARS and "=" in self.text[start : start + 400]:
            return max(self._closing(at), at) + 1, False
        head = self.text[start:at]
        self._budget -= 4 * len(head)
        flat, opened, found, keyword = _HEADS[head]
        scope = self._scopes[-1].name
        if opened:
            self._leftover(start, start + opened.start())
            name = heads.words(opened[1])[: opened[1].count("::") + 1] if opened.lastindex else []
            self._scopes.append(Scope(join(scope, *name)))
            return at + 1, True
        if _MACRO_HEAD.fullmatch(flat) and self._holds_kernel(at):
            # As in `NAMESPACE(ops) {`.
            self._scopes.append(Scope(scope))
            return at + 1, True
        if keyword:
            return self._type(start, at, head, flat, keyword), True
        end = self._closing(at)
        is_member_value = _INITIALIZER_LIST.search(flat) and flat.rstrip()[-1] not in ")."
        if is_member_value and (head.rstrip()[-1] == "}" or not found):
            is_member_value = None
        if (is_member_value or not found) and end >= 0 and head.strip():
            return end + 1, False
        if end < 0:
            end = self._end_of_unclosed(at)
        if found and (own := _own_start(flat, found.start, self.source, start)):
            self._leftover(start, start + own)
            start, head = start + own, head[own:]
            flat, _, found, _ = _HEADS[head]
        if found:
            self._function(start, end + 1, head, flat, found, FUNCTION)
        else:
            self._leftover(start, end + 1)
        return end + 1, True

    def _holds_kernel(self, at: int) -> bool:
        end = closing(self.text, at)
        self._budget -= (end if end >= 0 else len(self.text)) - at
        return bool(_KERNEL_BODY.search(self.text, at, max(end, 0)))

    def _end_of_unclosed(self, at: int) -> int:
        """The last `}` before the next kernel, which is then read as usual."""
        kernel = KERNEL_WORD.search(self.text, at)
        limit = kernel.start() if kernel else len(self.text)
        return max(self.text.rfind("}", at, limit), self.text.rfind(";", at, limit), at)

    def _type(self, start: int, at: int, head: str, flat: str, keyword: re.Match[str]) -> int:
        named, *bases = _BASES.split(flat[keyword.end() :], maxsplit=1)
        names = [word for word in heads.words(named) if word not in _NOT_NAMES]
        scope = self._scopes[-1].name
        name = names[-1] if names else self._name_after_body(at) if "typedef" in flat else ""
        if "(" in flat[: keyword.start()]:
            self._leftover(start, start + keyword.start())
        if name:
            name_at = start + keyword.end() + max(named.rfind(name), 0)
            self._add(
                TYPE, name, name_at, start, at,
                header=" ".join(re.findall(r"[\w:]+", "".join(bases))),
                template=heads.template_names(flat, head),
            )  # fmt: skip
        self._scopes.append(Scope(join(scope, name), flat, name or "int"))
        end = self._closing(at) if keyword[1] == "enum" else -1
        if end < 0:
            return at + 1
        if not re.match(r"\s*(class|struct)\b", named):
            self._scopes[-1].name = scope
        self._enumerators(at + 1, end, _WIDE.search("".join(bases)) is not None)
        return end

    def _enumerators(self, start: int, end: int, is_wide: bool) -> None:
        """One with no value of its own has a header such as `enum=3`, where counting gives that.

        One with a value, in an enumeration of 64 bits, has the header `enum 64`.
        """
        # An `#if` may leave some of them out.
        is_countable = "#" not in self.source[start:end]
        number = 0 if is_countable else None
        for first, last in heads.split_list(self.text, start, end):
            if found := re.match(r"\s*(\w+)", self.text[first:last]):
                _, equals, value = self.text[first:last].partition("=")
                header = "enum" if equals or number is None else f"enum={number}"
                header = "enum 64" if equals and is_wide else header
                self._add(CONSTANT, found[1], first + found.start(1), first, last, header=header)
                if equals and is_countable:
                    number = int(value, 0) if _INTEGER.fullmatch(value) else None
                number = None if number is None else number + 1

    def _name_after_body(self, at: int) -> str:
        end = self._closing(at)
        found = re.match(r"\s*(\w+)", self.text[end + 1 : end + 200]) if end >= 0 else None
        return found[1] if found else ""


class _Head(NamedTuple):
    """What stands before a `{` may open a namespace, a function, or a class with its keyword."""

    flat: str
    scope: re.Match[str] | None
    function: heads.Signature | None
    keyword: re.Match[str] | None


def _read_head(head: str) -> _Head:
    flat = heads.flatten_braced(head)
    if scope := _opened_scope(flat):
        return _Head(flat, scope, None, None)
    found = heads.signature(flat, head)
    may_be_type = "struct" in flat or "class" in flat or "enum" in flat or "union" in flat
    if not may_be_type or "=" in flat:
        return _Head(flat, None, found, None)
    return _Head(flat, None, found, _CLASS.search(flat, _after_macros(flat, found)))


_HEADS = Memo(_read_head)


def _opened_scope(flat: str) -> re.Match[str] | None:
    namespace = _NAMESPACE.search(flat) if "namespace" in flat else None
    return namespace or (_LINKAGE.search(flat) if "extern" in flat else None)


def _own_start(flat: str, name_at: int, source: str, offset: int) -> int:
    """Where a function starts in its head, which lies at `offset` in the source.

    Uses of macros that need no `;` may stand before it. A macro may also be an attribute, so it
    takes an empty line or a `template` to set it apart. The linker cuts off those that it knows.
    """
    start = at = 0
    while use := _LEADING_MACRO.match(flat, at, name_at):
        at = use.end()
        has_gap = _EMPTY_LINE.search(source, offset + use.start(1), offset + at)
        if has_gap or _TEMPLATE_WORD.match(flat, at, name_at):
            start = at
    return start


def _after_macros(flat: str, found: heads.Signature | None) -> int:
    """Where a class keyword may open a class. In `struct P f() {` it only names the result."""
    if found is None:
        return 0
    is_attribute = _CLASS.search(flat[: found.start]) and _MACRO_USE.match(flat, found.start)
    follows = heads.words(flat[found.close :].partition(":")[0])
    return 0 if is_attribute and found.name.isupper() and follows else found.close
