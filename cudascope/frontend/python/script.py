"""A Python file as libcst trees, parsed one statement at a time and only on demand.

A statement that doesn't parse costs only itself.
"""

from __future__ import annotations

import re
from bisect import bisect_right, insort
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import NamedTuple

import libcst as cst
from libcst.metadata import CodeRange, MetadataWrapper, PositionProvider

from cudascope.frontend.python.lexer import Lexed
from cudascope.frontend.python.syntax import children, is_too_large
from cudascope.model.index import Note

_MAX_REACHING = 16
_AT = attrgetter("at")
_CLASS = re.compile(r"class\s+(\w+)")
_BOUND = re.compile(r"(\w++)[ \t]*+(?::[\w.\[\] ]++)?[-+*/|]?=(?!=)|\bdef\s++(\w++)")
_OLD_PRINT = re.compile(r"^([ \t]*print) (?=[\w\"'])", re.MULTILINE)


class Binding(NamedTuple):
    """An assignment to a name, which takes effect at `end`. `value` is None if it isn't known."""

    at: int
    end: int
    value: cst.CSTNode | None
    scope: Scope
    adds: bool = False


@dataclass(eq=False)
class Scope:
    """The module, or a function. `owner` names a method's class."""

    parent: Scope | None = None
    function: cst.FunctionDef | None = None
    owner: str = ""
    bindings: dict[str, list[Binding]] = field(default_factory=lambda: defaultdict(list))


@dataclass(eq=False)
class Chunk:
    """A statement of the module, or of one of its classes."""

    at: int
    end: int
    owner: str
    statements: Sequence[cst.BaseStatement] | None = None
    nodes: list[tuple[cst.CSTNode, Scope]] = field(default_factory=list)


class Script:
    def __init__(self, lexed: Lexed, starts: Sequence[int]) -> None:
        self.lexed = lexed
        self.notes: list[Note] = []
        self.module = Scope()
        self.scopes: dict[cst.FunctionDef, Scope] = {}
        #: The name or attribute that a value is assigned to.
        self.assigned: dict[cst.CSTNode, str] = {}
        self.chunks = list(self._split())
        self._starts = starts
        self._spans: dict[cst.CSTNode, tuple[CodeRange, int]] = {}
        #: Assignments to attributes, by the attribute's name alone.
        self._attributes: dict[str, list[Binding]] = defaultdict(list)
        self._binders: dict[str, list[Chunk]] = defaultdict(list)
        self._definers: dict[str, list[Chunk]] = defaultdict(list)
        for chunk in self.chunks:
            text = self.masked(chunk)
            is_function = text.lstrip().startswith(("def ", "@"))
            for assigned, defined in dict.fromkeys(_BOUND.findall(text)):
                if defined:
                    self._definers[defined].append(chunk)
                elif not (is_function or chunk.owner):
                    self._binders[assigned].append(chunk)

    def _split(self) -> Iterator[Chunk]:
        lexed, index = self.lexed, 0
        classes: list[tuple[int, str]] = []
        while index < len(lexed.lines):
            line = head = lexed.lines[index]
            end = lexed.statement_end(index)
            classes = [each for each in classes if each[0] < line.indent]
            while lexed.masked[head.at] == "@" and index + 1 < end:
                head = lexed.lines[index := index + 1]
            if named := _CLASS.match(lexed.masked, head.at):
                classes.append((line.indent, named[1]))
                end = index + 1
            else:
                at = lexed.masked.rfind("\n", 0, line.at) + 1
                yield Chunk(at, lexed.lines[end - 1].end, classes[-1][1] if classes else "")
            index = end

    def masked(self, chunk: Chunk) -> str:
        return self.lexed.masked[chunk.at : chunk.end]

    def parse(self, chunk: Chunk) -> Sequence[cst.BaseStatement]:
        if chunk.statements is None:
            chunk.statements = ()
            try:
                chunk.statements = self._parse(chunk)
            except (cst.ParserSyntaxError, cst.CSTValidationError, RecursionError, ValueError):
                reason = "this Python didn't parse, so only its strings were read"
                self.notes.append(Note("gap", reason, chunk.at, chunk.at + 1))
            for statement in chunk.statements:
                self._enter(statement, chunk)
        return chunk.statements

    def parse_function(self, name: str) -> None:
        """Assignments are parsed when their name is looked up, but functions only on request."""
        for chunk in self._definers.pop(name, ()):
            self.parse(chunk)

    def _parse(self, chunk: Chunk) -> Sequence[cst.BaseStatement]:
        masked, lexed = self.masked(chunk), self.lexed
        lines = lexed.lines[lexed.line_at(chunk.at) : lexed.line_at(chunk.end) + 1]
        if is_too_large(masked, [lexed.text(line) for line in lines if line.end > chunk.at]):
            raise ValueError("over the size limit")
        text = lexed.source[chunk.at : chunk.end] + "\n"
        # With a comma, Python 2's print statement is a tuple of the same length.
        for old in _OLD_PRINT.finditer(masked):
            text = f"{text[: old.end(1)]},{text[old.end() :]}"
        is_indented = text[0] in " \t"
        module = cst.parse_module("if 1:\n" * is_indented + text)
        ranges: Mapping[cst.CSTNode, CodeRange]
        ranges = MetadataWrapper(module, unsafe_skip_copy=True).resolve(PositionProvider)
        first = bisect_right(self._starts, chunk.at) - 2 - is_indented
        self._spans.update((node, (where, first)) for node, where in ranges.items())
        top = module.body[0] if is_indented else None
        if isinstance(top, cst.If) and isinstance(top.body, cst.IndentedBlock):
            return top.body.body
        return module.body

    def span(self, node: cst.CSTNode) -> tuple[int, int]:
        where, first = self._spans[node]
        last = len(self._starts) - 1
        return (
            self._starts[min(first + where.start.line, last)] + where.start.column,
            self._starts[min(first + where.end.line, last)] + where.end.column,
        )

    def name(self, word: str, like: cst.CSTNode) -> cst.Name:
        """A name that the file doesn't spell, as if it stood where another node does."""
        made = cst.Name(word)
        self._spans[made] = self._spans[like]
        return made

    def text(self, node: cst.CSTNode) -> str:
        at, end = self.span(node)
        return self.lexed.source[at:end]

    def qualified(self, node: cst.CSTNode) -> str:
        """The dotted name that an expression spells, through imports; "" if it is none."""
        parts = []
        while isinstance(node, cst.Attribute):
            parts.append(node.attr.value)
            node = node.value
        if not isinstance(node, cst.Name):
            return ""
        return self.lexed.qualified(".".join([node.value, *reversed(parts)]))

    def _enter(self, root: cst.CSTNode, chunk: Chunk) -> None:
        """Lists a statement's nodes with their scopes, and notes what it binds."""
        stack = [(root, self.module)]
        while stack:
            node, scope = stack.pop()
            chunk.nodes.append((node, scope))
            inner = scope
            if isinstance(node, cst.FunctionDef):
                is_method = bool(chunk.owner) and scope is self.module
                inner = self.scopes[node] = Scope(scope, node, chunk.owner if is_method else "")
                at = self.span(node.name)[0]
                table = self._attributes if is_method else scope.bindings
                insort(table[node.name.value], Binding(at, at, node, scope), key=_AT)
            elif isinstance(node, cst.Param):
                self._bind(node.name, node.name, None, scope)
            elif isinstance(node, cst.Assign):
                for target in node.targets:
                    self._bind(target.target, node, node.value, scope, chunk.owner)
            elif isinstance(node, cst.AnnAssign | cst.NamedExpr):
                self._bind(node.target, node, node.value, scope, chunk.owner)
            elif isinstance(node, cst.AugAssign):
                self._bind(node.target, node, node, scope)
            elif isinstance(node, cst.For | cst.CompFor):
                self._bind(node.target, node.target, None, scope)
            stack += ((child, inner) for child in reversed(children(node)))

    def _bind(
        self,
        target: cst.CSTNode,
        statement: cst.CSTNode,
        value: cst.CSTNode | None,
        scope: Scope,
        owner: str = "",
    ) -> None:
        if isinstance(target, cst.Tuple | cst.List):
            values = value.elements if isinstance(value, cst.Tuple) else ()
            for position, element in enumerate(target.elements):
                part = values[position].value if len(values) == len(target.elements) else None
                # NVIDIA's bindings return a status first, and then the result.
                is_result = isinstance(value, cst.Call) and position == 1
                is_result = is_result and "cuModuleGetFunction" in self.text(statement)
                self._bind(element.value, statement, value if is_result else part, scope)
        elif isinstance(target, cst.Name | cst.Attribute):
            at, end = self.span(target)[0], self.span(statement)[1]
            binding = Binding(at, end, value, scope, isinstance(value, cst.AugAssign))
            if isinstance(target, cst.Attribute):
                table, name = self._attributes, target.attr.value
            else:
                is_field = owner and scope is self.module
                table, name = self._attributes if is_field else scope.bindings, target.value
            insort(table[name], binding, key=_AT)
            if value:
                self.assigned[value] = name

    def bindings(self, node: cst.CSTNode, scope: Scope) -> list[Binding]:
        """Every assignment to a name or an attribute, from the innermost scope that has any."""
        return list(self._bindings(node, scope))

    def _bindings(self, node: cst.CSTNode, scope: Scope) -> Sequence[Binding]:
        """In source order. Parsing another statement may add to it."""
        if isinstance(node, cst.Attribute):
            return self._attributes.get(node.attr.value, ())
        if not isinstance(node, cst.Name):
            return []
        while scope.parent and node.value not in scope.bindings:
            scope = scope.parent
        if scope is self.module:
            for chunk in self._binders.pop(node.value, ()):
                self.parse(chunk)
        return scope.bindings.get(node.value, ())

    def latest(self, node: cst.CSTNode, scope: Scope) -> Binding | None:
        """The assignment that is in force where a name is used."""
        found, at = self._bindings(node, scope), self.span(node)[0]
        if found and found[-1].scope is scope:
            earlier = reversed(range(bisect_right(found, at, key=_AT)))
            return next((found[i] for i in earlier if found[i].end <= at), None)
        return found[-1] if found else None

    def reaching(self, node: cst.CSTNode, scope: Scope) -> list[Binding]:
        """The latest assignment, and earlier ones for as long as a branch may skip it."""
        at, lexed = self.span(node)[0], self.lexed
        found: list[Binding] = []
        for binding in reversed(self.bindings(node, scope)):
            if binding.scope is not scope or binding.end <= at:
                found.append(binding)
                first, last = lexed.line_at(binding.at), lexed.line_at(at)
                between = lexed.lines[first : last + 1] if binding.scope is scope else ()
                is_sure = between and min(line.indent for line in between) == between[0].indent
                if is_sure or len(found) == _MAX_REACHING:
                    break
        return found

    def resolved(self, node: cst.CSTNode, scope: Scope) -> tuple[cst.CSTNode, Scope]:
        """What a name was assigned, through further names; any other expression is itself."""
        for _ in range(8):
            binding = self.latest(node, scope)
            if not binding or not binding.value:
                break
            node, scope = binding.value, binding.scope
        return node, scope
