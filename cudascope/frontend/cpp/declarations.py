"""Records the declarations whose bounds the outline has found."""

import re
from dataclasses import dataclass

from cudascope.frontend.cpp import heads
from cudascope.frontend.cpp.lexer import count_code_lines, with_strings
from cudascope.frontend.cpp.mentions import mentions
from cudascope.frontend.text_cache import Memo
from cudascope.model import limits
from cudascope.model.index import (
    ALIAS,
    CONSTANT,
    FUNCTION,
    OTHER,
    PROTOTYPE,
    VARIABLE,
    Definition,
    Kind,
    Note,
)

_CODE = re.compile(r"\S")
_USING = re.compile(r"\s*+(?:using|namespace)\s++(\w++)\s*+=")
_ALIAS_WORDS = frozenset({"typedef", "using", "namespace"})
_SKIPPED = re.compile(r"\s*+(?:static_assert\b|friend\b)")
#: Matches the start of an explicit instantiation.
INSTANTIATION = re.compile(r"\s*+template\s++[^\s<]")
#: Templates have many a `static_assert`, so only one that may test a warp's width is kept.
_WIDTH_ASSERTION = re.compile(r"\s*+static_assert\b(?=.*?\b3[12][uU]?\b)", re.DOTALL)
_LAST_WORD = re.compile(r"([^\W\d](?<!\w.)\w*+)[^\w,=]*+(?:=[^,]*+)?(?:,|$)")
#: The width of a bit field, or an attribute.
_NOT_DECLARATOR = re.compile(r":(?<!::)\s*+\d++|_(?<!\w_)_\w++\s*+\(\s*+\)")
#: A pointer to a function or an array. A calling convention may stand before its star.
_POINTER_NAME = re.compile(
    r"\(\s*+(?:[A-Z_]\w*+\s*+(?=\*\s*+\w++\s*+\)\s*+\())?"
    r"(?>\w++::)*+[*&]\s*+(?:const\s++)?(\w++)[^()]*+\)\s*+[(\[]"
)
#: `using Base::Base;` inherits constructors, and declares no member called `Base`.
_INHERITING = re.compile(r"\s*+using\s++(?:\w++::)*?(\w++)\s*+(?:<.*>\s*+)?::\s*+\1\s*+", re.DOTALL)
#: A constant or a `dim3` with a constructor's arguments. No parameter starts with a digit.
_CONSTRUCTED = re.compile(
    r"\s*+(?>(?:static|inline|__device__|__constant__)\s++)*+"
    r"(?:(?P<const>const|constexpr)\s++(?>[\w:]++\s++(?=\w)){1,4}+|dim3\s++)(?P<name>\w++)\s*+"
    r"\((?:[^()<=]*?,)?\s*+\d[^()]*+\)\s*+"
)
_FEW_DECLARATORS = 32


@dataclass
class Scope:
    name: str
    #: For a class: its head and its last name, which the declarators after its `}` need.
    head: str = ""
    type_name: str = ""


class Declarations:
    def __init__(self, text: str, source: str, scope: str) -> None:
        self.text = text
        self.source = source
        self.definitions: list[Definition] = []
        self.notes: list[Note] = []
        self._scopes = [Scope(scope)]
        self._closed: Scope | None = None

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
        if start == end or (self._scopes[-1].head and _INHERITING.fullmatch(self.text, start, end)):
            return
        if (closed and closed.type_name) or end - start > limits.INITIALIZER_CHARS:
            self._read_statement(start, end, closed)
            return
        # A statement declares the same wherever it stands, so it is read once and then placed.
        scope = self._scopes[-1].name
        for found in _STATEMENTS[self.text[start:end]]:
            self.definitions.append(
                Definition(
                    found.kind, found.name, join(scope, found.scope) if found.scope else scope,
                    start + found.at, start + found.start, start + found.end,
                    found.header, found.template, found.mentions,
                    with_strings(found.text, self.source, start + found.start),
                )
            )  # fmt: skip

    @classmethod
    def of_statement(cls, text: str) -> list[Definition]:
        """What a statement declares when it is all of a file."""
        alone = cls(text, text, "")
        alone._read_statement(0, len(text), None)
        return alone.definitions

    def _read_statement(self, start: int, end: int, closed: Scope | None) -> None:
        head = self.text[start : min(end, start + limits.INITIALIZER_CHARS)]
        if not head or head.isspace() or _SKIPPED.match(head):
            if _WIDTH_ASSERTION.match(head):
                self._leftover(start, end)
            return
        if INSTANTIATION.match(head):
            self._instantiation(start, head)
            return
        if alias := _USING.match(head):
            self._add(ALIAS, alias[1], start + alias.start(1), start, start + len(head))
            return
        if end - start > len(head):
            head = head.partition("=")[0]
        end = start + len(head)
        flat = heads.flatten_braced(head)
        if closed and closed.type_name:
            kind = ALIAS if "typedef" in closed.head else VARIABLE
            header = " ".join([*heads.words(closed.head), "}", closed.type_name])
            self._declarators(kind, start, end, flat, header, skip=closed.type_name)
        else:
            self._declaration(start, end, head, flat)

    def _instantiation(self, start: int, head: str) -> None:
        """It defines no name. The header of a free function's has its words, up to that name."""
        flat = heads.flatten(head)
        found = heads.signature(flat, head)
        is_free = found and not found.qualifier
        words = heads.words(flat[: found.open]) if found and is_free else ["template"]
        at = found.at if found else head.index("template")
        self._add(OTHER, "", start + at, start, start + len(head), header=" ".join(words))

    def _declaration(self, start: int, end: int, head: str, flat: str) -> None:
        words = heads.words(flat.partition("=")[0])
        kind = VARIABLE if _ALIAS_WORDS.isdisjoint(words) else ALIAS
        header = " ".join(words)
        pointer = _POINTER_NAME.search(head) if "(" in flat else None
        if (
            pointer
            and flat[pointer.start()] == "("
            and not heads.signature(flat[: pointer.start()], head)
        ):
            self._add(kind, pointer[1], start + pointer.start(1), start, end, header=header)
        elif kind is VARIABLE and "(" in flat and (made := _CONSTRUCTED.fullmatch(head)):
            kind = VARIABLE if "__constant__" in words or not made["const"] else CONSTANT
            self._add(kind, made["name"], start + made.start("name"), start, end, header=header)
        elif kind is VARIABLE and "(" in flat and (found := heads.signature(flat, head)):
            self._function(start, end, head, flat, found, PROTOTYPE)
        elif len(words) < 2 or (
            len(words) > 1 and words[-2] in ("class", "struct", "union", "enum")
        ):
            self._leftover(start, end)
        elif "namespace" in words and "using" in words:
            self._add(ALIAS, "", end - 1, start, end)
        else:
            is_constant = "constexpr" in words or ("const" in words and "=" in flat)
            if kind is VARIABLE and is_constant and "__constant__" not in words:
                kind = CONSTANT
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
            self._add(OTHER, "", code.start(), start, end)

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
                lines=count_code_lines(code) if kind is FUNCTION else 1,
            )
        )  # fmt: skip

    def _gap(self, reason: str, at: int) -> None:
        self.notes.append(Note("gap", reason, at, at + 1))


_STATEMENTS = Memo(Declarations.of_statement)


def join(*names: str) -> str:
    return "::".join(filter(None, names))
