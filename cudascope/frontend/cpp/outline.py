"""Finds the definitions in a view of a file, from its brackets and semicolons alone.

Each is parsed alone later, so text that defeats the parser costs only the definition that it is in.
"""

import re
from dataclasses import dataclass

from cudascope.frontend.cpp import heads
from cudascope.frontend.cpp.brackets import balanced, closing
from cudascope.frontend.cpp.lexer import count_code_lines, with_strings
from cudascope.frontend.cpp.mentions import mentions
from cudascope.model import limits
from cudascope.model.index import Definition, Kind, Note

KERNEL_WORD = re.compile(r"__global__\b")
_STOP = re.compile(f"[^;{{}}(]*+(?:{balanced('()')}[^;{{}}(]*+)*+(.)")
_CODE = re.compile(r"\S")
_NAMESPACE = re.compile(r"\bnamespace\b([\w\s:]*+)(?:\(\s*+\)\s*+)?$")
_LINKAGE = re.compile(r'\bextern\s*+" *+"\s*+$')
_CLASS = re.compile(r"(enum|class|struct|union)\b(?<!\wenum)(?<!\w(?:class|union))(?<!\wstruct)")
_BASES = re.compile(r"(?<!:):(?!:)")
_USING = re.compile(r"\s*+(?:using|namespace)\s++(\w++)\s*+=")
_ALIAS_WORDS = frozenset({"typedef", "using", "namespace"})
_SKIPPED = re.compile(r"\s*+(?:static_assert\b|friend\b|template\s++[^\s<])")
_LAST_WORD = re.compile(r"([^\W\d](?<!\w.)\w*+)[^\w,=]*+(?:=[^,]*+)?(?:,|$)")
#: The width of a bit field, or an attribute.
_NOT_DECLARATOR = re.compile(r":(?<!::)\s*+\d++|_(?<!\w_)_\w++\s*+\(\s*+\)")
_POINTER_NAME = re.compile(r"\(\s*+(?:\w++::)*+[*&]\s*+(?:const\s++)?(\w++)[^()]*+\)\s*+[(\[]")
_INITIALIZER_LIST = re.compile(r"\)[\w\s]*+:(?!:)")
_MACRO_USE = re.compile(r"\s*+\w++\s*+\(")
_FEW_DECLARATORS = 32
_NOT_NAMES = frozenset({"final", "class", "struct", "sealed"}) | heads.ATTRIBUTES


@dataclass
class _Scope:
    name: str
    #: For a class: its head and its last name, which the declarators after its `}` need.
    head: str = ""
    type_name: str = ""


class Outline:
    """`text` is masked and has no directives; `source` is the original of the same length."""

    def __init__(self, text: str, source: str, scope: str = "") -> None:
        self.text = text
        self.source = source
        self.definitions: list[Definition] = []
        self.notes: list[Note] = []
        self._scopes = [_Scope(scope)]
        self._closed: _Scope | None = None
        self._last_closer = {"(": text.rfind(")"), "{": text.rfind("}")}
        #: Characters that may yet be read more than once, as after an unclosed bracket.
        self._budget = 8 * len(text) + limits.DEFINITION_CHARS
        self._read()

    def _read(self) -> None:
        text = self.text
        start = at = 0
        while stop := _STOP.match(text, at):
            mark, at = stop[1], stop.end()
            if reason := self._over_limit():
                self._gap(f"{reason}, so the rest of the file isn't read", at - 1)
                return
            # Comments and directives are spaces by now, and count towards no limit.
            start = code.start() if (code := _CODE.search(text, start, at)) else start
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
        swallows_kernel = self.text[at] == "{" and KERNEL_WORD.search(self.text, at, max(end, 0))
        if end < 0 or swallows_kernel:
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
        flat = heads.flatten_braced(head)
        scope = self._scopes[-1].name
        if opened := _opened_scope(flat):
            self._leftover(start, start + opened.start())
            name = heads.words(opened[1])[: opened[1].count("::") + 1] if opened.lastindex else []
            self._scopes.append(_Scope(join(scope, *name)))
            return at + 1, True
        found = heads.signature(flat, head)
        keyword = next(_CLASS.finditer(flat, _after_macros(flat, found)), None)
        if keyword and "=" not in flat:
            return self._type(start, at, head, flat, keyword), True
        end = self._closing(at)
        is_member_value = _INITIALIZER_LIST.search(flat) and flat.rstrip()[-1] not in ")."
        if is_member_value and (head.rstrip()[-1] == "}" or not found):
            is_member_value = None
        if (is_member_value or not found) and end >= 0 and head.strip():
            return end + 1, False
        if end < 0:
            end = self._end_of_unclosed(at)
        if found:
            self._function(start, end + 1, head, flat, found, Kind.FUNCTION)
        else:
            self._leftover(start, end + 1)
        return end + 1, True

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
                Kind.TYPE, name, name_at, start, at,
                header=" ".join(re.findall(r"[\w:]+", "".join(bases))),
                template=heads.template_names(flat, head),
            )  # fmt: skip
        self._scopes.append(_Scope(join(scope, name), flat, name or "int"))
        end = self._closing(at) if keyword[1] == "enum" else -1
        if end < 0:
            return at + 1
        if not re.match(r"\s*(class|struct)\b", named):
            self._scopes[-1].name = scope
        for first, last in heads.split_list(self.text, at + 1, end):
            if found := re.match(r"\s*(\w+)", self.text[first:last]):
                self._add(
                    Kind.CONSTANT, found[1], first + found.start(1), first, last, header="enum"
                )
        return end

    def _name_after_body(self, at: int) -> str:
        end = self._closing(at)
        found = re.match(r"\s*(\w+)", self.text[end + 1 : end + 200]) if end >= 0 else None
        return found[1] if found else ""

    def _function(
        self, start: int, end: int, head: str, flat: str, found: heads.Signature, kind: Kind
    ) -> None:
        if end - start > limits.DEFINITION_CHARS:
            self._gap(
                f"{found.name} is over the size limit, so its body isn't read", start + found.at
            )
            end = start + min(len(head), limits.DEFINITION_CHARS)
        before = flat[: found.start]
        self._add(
            kind, found.name, start + found.at, start, end,
            header=" ".join(heads.words(before) + heads.words(flat[found.close :])),
            template=heads.template_names(before, head),
            qualifier=found.qualifier,
        )  # fmt: skip

    def _statement(self, start: int, end: int) -> None:
        closed, self._closed = self._closed, None
        head = self.text[start : min(end, start + limits.INITIALIZER_CHARS)]
        if not head or head.isspace() or _SKIPPED.match(head):
            return
        if alias := _USING.match(head):
            self._add(Kind.ALIAS, alias[1], start + alias.start(1), start, start + len(head))
            return
        if end - start > len(head):
            head = head.partition("=")[0]
        end = start + len(head)
        flat = heads.flatten_braced(head)
        if closed and closed.type_name:
            kind = Kind.ALIAS if "typedef" in closed.head else Kind.VARIABLE
            header = " ".join([*heads.words(closed.head), "}", closed.type_name])
            self._declarators(kind, start, end, flat, header, skip=closed.type_name)
        else:
            self._declaration(start, end, head, flat)

    def _declaration(self, start: int, end: int, head: str, flat: str) -> None:
        words = heads.words(flat.partition("=")[0])
        kind = Kind.VARIABLE if _ALIAS_WORDS.isdisjoint(words) else Kind.ALIAS
        header = " ".join(words)
        pointer = _POINTER_NAME.search(head) if "(" in flat else None
        if (
            pointer
            and flat[pointer.start()] == "("
            and not heads.signature(flat[: pointer.start()], head)
        ):
            self._add(kind, pointer[1], start + pointer.start(1), start, end, header=header)
        elif kind is Kind.VARIABLE and "(" in flat and (found := heads.signature(flat, head)):
            self._function(start, end, head, flat, found, Kind.PROTOTYPE)
        elif len(words) < 2 or (
            len(words) > 1 and words[-2] in ("class", "struct", "union", "enum")
        ):
            self._leftover(start, end)
        elif "namespace" in words and "using" in words:
            self._add(Kind.ALIAS, "", end - 1, start, end)
        else:
            is_constant = "constexpr" in words or ("const" in words and "=" in flat)
            if kind is Kind.VARIABLE and is_constant and "__constant__" not in words:
                kind = Kind.CONSTANT
            self._declarators(kind, start, end, flat, header, heads.template_names(flat, head))

    def _declarators(
        self,
        kind: Kind,
        start: int,
        end: int,
        flat: str,
        header: str,
        template: str = "",
        skip: str = "",
    ) -> None:
        if ":" in flat or "__" in flat:
            flat = _NOT_DECLARATOR.sub(heads.spaces, flat)
        names = [found for found in _LAST_WORD.finditer(flat) if found[1] != skip]
        is_long = len(names) > _FEW_DECLARATORS
        if is_long and "}" not in header:
            # Each would otherwise hold the whole list. It gets its own part, and the type's name.
            words = heads.words(flat[: names[0].start()])
            header = " ".join([*words, "}", *(words[-1:] or ["int"])])
        first, last = start, end
        for found in names:
            if is_long:
                first = start + (flat.rfind(",", 0, found.start()) + 1 or found.start())
                last = start + found.end() - found[0].endswith(",")
            at = start + found.start()
            self._add(kind, found[1], at, first, last, header=header, template=template)

    def _leftover(self, start: int, end: int) -> None:
        """Text that is no declaration. It may be the use of a macro that writes some."""
        if end - start <= limits.DEFINITION_CHARS and (code := _CODE.search(self.text, start, end)):
            self._add(Kind.OTHER, "", code.start(), start, end)

    def _add(
        self, kind: Kind, name: str, at: int, start: int, end: int, *,
        header: str = "", template: str = "", qualifier: str = "",
    ) -> None:  # fmt: skip
        code = self.text[start:end].lstrip()
        start = end - len(code)
        self.definitions.append(
            Definition(
                kind, name, join(self._scopes[-1].name, qualifier), at, start, end, header,
                template, mentions(code),
                with_strings(code, self.source, start),
                lines=count_code_lines(code) if kind is Kind.FUNCTION else 1,
            )
        )  # fmt: skip

    def _gap(self, reason: str, at: int) -> None:
        self.notes.append(Note("gap", reason, at, at + 1))


def join(*names: str) -> str:
    return "::".join(filter(None, names))


def _opened_scope(flat: str) -> re.Match[str] | None:
    namespace = _NAMESPACE.search(flat) if "namespace" in flat else None
    return namespace or (_LINKAGE.search(flat) if "extern" in flat else None)


def _after_macros(flat: str, found: heads.Signature | None) -> int:
    """Where a class keyword may open a class. In `struct P f() {` it only names the result."""
    if found is None:
        return 0
    is_attribute = _CLASS.search(flat[: found.start]) and _MACRO_USE.match(flat, found.start)
    follows = heads.words(flat[found.close :].partition(":")[0])
    return 0 if is_attribute and found.name.isupper() and follows else found.close
