"""Works out the text of a string expression, as far as the file shows it."""

import re
from collections.abc import Mapping
from typing import NamedTuple

import libcst as cst

from cudascope.frontend.python.constants import Constants
from cudascope.frontend.python.script import Scope, Script
from cudascope.frontend.python.sums import Given, is_code, is_sum, terms
from cudascope.frontend.python.syntax import argument, last_name, positional
from cudascope.frontend.python.templates import (
    Traced,
    decoded,
    filled,
    joined,
    placed,
    replaced,
    styles_left,
)
from cudascope.model import ir

_MAX_DEPTH = 150
#: Until the text is whole, each placeholder is one character of a private-use plane.
_FIRST_HOLE, _LAST_HOLE = 0xF0000, 0xFFFFD
_HOLE = re.compile(f"[{chr(_FIRST_HOLE)}-{chr(_LAST_HOLE)}]")
_FILLERS = {"format": "{", "format_map": "{", "substitute": "$", "safe_substitute": "$"}
_KEEP_TEXT = frozenset({"strip", "lstrip", "rstrip", "encode", "decode"})
_PASS_TEXT = frozenset({"dedent", "cleandoc", "Template", "from_string", "str", "indent"})
_ALONE_BEFORE = re.compile(r"(?:\A|[;{}>\"]|#[^\n]*\n)\s*\Z")
_ALONE_AFTER = re.compile(r"[ \t]*(?:\n|\Z|\}|__global__|__device__|extern\b)")
_CONDITION = re.compile(r"[ \t]*#[ \t]*(?:if|elif|pragma)")


class _Hole(NamedTuple):
    """A placeholder. If it holds a number, `at` is where Python gives that its name, or -1."""

    name: str
    number: ir.Number | None = None
    at: int = -1


class Strings:
    def __init__(self, script: Script, constants: Constants) -> None:
        self._script = script
        self._constants = constants
        self._holes: list[_Hole] = []
        self._known: dict[cst.CSTNode, Traced | None] = {}
        self._depth = 0
        #: The expressions that went into a larger one.
        self.used: set[cst.CSTNode] = set()
        #: The offsets of the placeholders whose text isn't known.
        self.unknown: set[int] = set()

    def of(self, node: cst.CSTNode, scope: Scope) -> Traced | None:
        """None for what is not known to be a string."""
        if self._depth:
            self.used.add(node)
        if node not in self._known and self._depth < _MAX_DEPTH:
            self._known[node] = None
            self._depth += 1
            try:
                self._known[node] = self._compute(node, scope)
            finally:
                self._depth -= 1
        return self._known.get(node)

    def plain(self, node: cst.CSTNode | None, scope: Scope) -> str:
        """A string with `*` for each part that isn't known; "" for anything else."""
        found = self.of(node, scope) if node else None
        text = found.text if found else ""
        return _HOLE.sub(lambda m: n.text if (n := self._hole_at(m).number) else "*", text)

    def _compute(self, node: cst.CSTNode, scope: Scope) -> Traced | None:
        match node:
            case cst.SimpleString() | cst.FormattedString():
                return self._literal(node, scope)
            case _ if is_sum(node):
                return self._sum(terms(self._script, (node, scope), self._known))
            case cst.BinaryOperation(operator=cst.Modulo(), left=left, right=right):
                return self._fill(self.of(left, scope), "%", self._entries(right, scope), scope)
            case cst.AugAssign(operator=cst.ModuloAssign(), target=left, value=right):
                return self._fill(self.of(left, scope), "%", self._entries(right, scope), scope)
            case cst.Call():
                return self._call(node, scope)
        binding = self._script.latest(node, scope)
        return self.of(binding.value, binding.scope) if binding and binding.value else None

    def _literal(self, node: cst.CSTNode, scope: Scope) -> Traced:
        script = self._script
        text = joined(map(decoded, script.lexed.literals(*script.span(node))))
        if not isinstance(node, cst.FormattedString):
            return text
        fields = (part for part in node.parts if isinstance(part, cst.FormattedStringExpression))
        by_offset = {script.span(part)[0]: part.expression for part in fields}

        def fill(key: str, at: int) -> Traced:
            return self._insert((by_offset[at], scope) if at in by_offset else None, key, at)

        return filled(text, "f", fill)

    def _sum(self, given: list[Given]) -> Traced | None:
        parts = [self.of(*term) for term in given]
        if all(part is None for part in parts):
            return None
        return joined(
            self._insert(term, "", self._script.span(term[0])[0])
            if not isinstance(term[0], cst.BaseString) or part is None
            else part
            for term, part in zip(given, parts, strict=True)
        )

    def _call(self, call: cst.Call, scope: Scope) -> Traced | None:
        name, given = last_name(call.func), positional(call)
        if name in _PASS_TEXT and given:
            return self.of(given[0], scope)
        is_known = name in (*_FILLERS, *_KEEP_TEXT, "render", "replace", "join")
        if not is_known or not isinstance(call.func, cst.Attribute):
            return None
        text = self.of(call.func.value, scope)
        if text is None or name in _KEEP_TEXT:
            return text
        if name == "join":
            return self._join(text, *self._script.resolved(given[0], scope)) if given else None
        if name == "replace":
            old, new = self.plain(argument(call, 0), scope), argument(call, 1)
            if not old.strip("*") or not new:
                return text
            pattern = re.compile(re.escape(old))
            return replaced(text, pattern, lambda _, at: self._insert((new, scope), old, at))
        style = _FILLERS.get(name) or ("$" if "${" in text.text else "jinja")
        return self._fill(text, style, self._arguments(call, scope, name != "format"), scope)

    def _join(self, glue: Traced, items: cst.CSTNode, scope: Scope) -> Traced | None:
        if not isinstance(items, cst.List | cst.Tuple):
            return None
        parts: list[Traced] = []
        for element in items.elements:
            at, end = self._script.span(element.value)
            part = self.of(element.value, scope) or self._insert((element.value, scope), "", at)
            parts += (part, placed(glue.text, end - 1))
        return joined(parts[:-1])

    def _arguments(self, call: cst.Call, scope: Scope, takes_mapping: bool) -> dict[str, Given]:
        entries: dict[str, Given] = {}
        for position, arg in enumerate(call.args):
            if arg.keyword:
                entries[arg.keyword.value] = (arg.value, scope)
            elif takes_mapping or arg.star:
                entries |= self._entries(arg.value, scope)
            else:
                entries[str(position)] = (arg.value, scope)
        return entries

    def _entries(self, written: cst.CSTNode, scope: Scope) -> dict[str, Given]:
        """What a tuple, a mapping or one value offers to the placeholders."""
        node, inner = self._script.resolved(written, scope)
        if isinstance(node, cst.Tuple):
            return {str(i): (element.value, inner) for i, element in enumerate(node.elements)}
        if isinstance(node, cst.Dict):
            pairs = (each for each in node.elements if isinstance(each, cst.DictElement))
            return {self.plain(pair.key, inner): (pair.value, inner) for pair in pairs}
        if isinstance(node, cst.Call) and last_name(node.func) in ("locals", "globals", "vars"):
            return {"*": (node, inner)}
        if isinstance(node, cst.Call) and last_name(node.func) == "dict":
            return {arg.keyword.value: (arg.value, inner) for arg in node.args if arg.keyword}
        return {"0": (written, scope)}

    def _fill(
        self, template: Traced | None, style: str, entries: Mapping[str, Given], scope: Scope
    ) -> Traced | None:
        def fill(key: str, at: int) -> Traced:
            is_local = "*" in entries and key.isidentifier()
            name = self._script.name(key, entries["*"][0]) if is_local else None
            return self._insert(entries.get(key) or ((name, scope) if name else None), key, at)

        return None if template is None else filled(template, style, fill)

    def _insert(self, given: Given | None, key: str, at: int) -> Traced:
        """A type or a name stands at its placeholder; statements stay where they are written."""
        if given and (text := self.of(*given)) is not None:
            return text if is_code(text.text) else placed(text.text, at)
        if given and isinstance(given[0], cst.Call) and last_name(given[0].func) in ("str", "int"):
            given = (argument(given[0], 0) or given[0], given[1])
        name = re.sub(r"\W+", "_", (given and last_name(given[0])) or key).strip("_")[:40]
        value = self._constants.value(*given) if given else None
        if not given or value is None:
            return self._hole(_Hole(name if name.isidentifier() else "value"), at)
        binding = self._constants.only_binding(*given)
        written = binding.value if binding and binding.value else given[0]
        start, end = self._script.span(written)
        is_named = isinstance(written, cst.Integer) and (binding or key.isidentifier())
        number = ir.Number(start, end, str(value), value)
        return self._hole(
            _Hole(name, number, (binding.at if binding else start) if is_named else -1), at
        )

    def _hole(self, hole: _Hole, at: int) -> Traced:
        if _FIRST_HOLE + len(self._holes) > _LAST_HOLE:
            raise OverflowError
        self._holes.append(hole)
        return placed(chr(_FIRST_HOLE + len(self._holes) - 1), at)

    def _hole_at(self, match: re.Match[str]) -> _Hole:
        index = ord(match[0]) - _FIRST_HOLE
        return self._holes[index] if index < len(self._holes) else _Hole("value")

    def as_source(self, traced: Traced, is_formatted: bool = False) -> Traced:
        """The text with every placeholder made something that parses."""
        if is_formatted:
            traced = filled(traced, "f", lambda key, at: self._insert(None, key, at))
        for style in styles_left(traced.text):
            traced = filled(traced, style, lambda key, at: self._insert(None, key, at))
        return replaced(traced, _HOLE, lambda match, at: placed(self._spelled(match, at), at))

    def _spelled(self, match: re.Match[str], at: int) -> str:
        hole, text = self._hole_at(match), match.string
        before = _HOLE.sub(" ", text[max(match.start() - 200, 0) : match.start()])
        if hole.number:
            neighbours = before[-1:] + text[match.end() : match.end() + 1]
            is_free = not re.search(r'[\w."]', neighbours)
            is_free = is_free and not _CONDITION.match(before.rpartition("\n")[2])
            if is_free and hole.at >= 0 and self._constants.define(hole.name, hole.at, hole.number):
                return hole.name
            return hole.number.text
        after = _HOLE.sub(" ", text[match.end() : match.end() + 40])
        if _ALONE_BEFORE.search(before) and _ALONE_AFTER.match(after):
            return " "
        self.unknown.add(at)
        return hole.name + "_" * self._constants.is_taken(hole.name)
