"""Finds the CUDA programs among a file's strings, and the kernels that libraries write."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

import libcst as cst

from cudascope.frontend.python.embedded import Source
from cudascope.frontend.python.lexer import Literal
from cudascope.frontend.python.script import Chunk, Scope, Script
from cudascope.frontend.python.strings import Strings
from cudascope.frontend.python.sums import partial_sums
from cudascope.frontend.python.syntax import argument
from cudascope.frontend.python.templates import Traced, decoded, joined, placed
from cudascope.model.grammars import grammar
from cudascope.model.index import Kind, Note

CUDA_SOURCE = re.compile(grammar("python")["patterns"]["cuda_source"])

_GENERATED = grammar("python")["generated"]
_EXPRESSIONS = (cst.BaseString, cst.BinaryOperation, cst.AugAssign, cst.Call)
_ASSIGNED = re.compile(r"(?:\w+\.)*(\w+)\s*\+?=")


class Programs:
    def __init__(self, script: Script, strings: Strings, literals: Sequence[Literal]) -> None:
        """`literals` are those that hold CUDA."""
        self._script = script
        self._strings = strings
        self._literals = literals
        self._covered: set[int] = set()
        self.notes: list[Note] = []
        self.sources: list[Source] = []

    def find(self, chunks: Sequence[Chunk]) -> None:
        nodes = [each for c in chunks for each in c.nodes if isinstance(each[0], _EXPRESSIONS)]
        partial = partial_sums(self._script, nodes)
        candidates: list[tuple[cst.CSTNode, Scope, Traced]] = [
            (node, scope, text)
            for node, scope in nodes
            if node not in partial and (text := self._text(node, scope))
        ]
        # A template is read where it is filled in, and a part where it is put together.
        used = set(self._strings.used)
        candidates.sort(key=lambda each: (each[0] in used, -len(each[2].text)))
        anchors = {
            literal.body_at + match.start()
            for literal in self._literals
            for match in CUDA_SOURCE.finditer(literal.body)
        }
        for node, scope, text in candidates:
            held = anchors.intersection(text.origins)
            if not held <= self._covered:
                self._covered |= held
                self._add(text, self._label(self._script.span(node)[0], scope))
        for chunk in chunks:
            if not chunk.statements:
                self._recover(chunk)
            for node, scope in chunk.nodes:
                if isinstance(node, cst.Call):
                    self._generated(node, scope)
        self.sources.sort(key=lambda source: source.traced.origins[-1])

    def holding(self, node: cst.CSTNode | None, scope: Scope) -> Source | None:
        """The program that an expression is the text of."""
        text = self._text(node, scope) if node else None
        last = text.origins[-1] if text else None
        return next((s for s in self.sources if s.traced.origins[-1] == last), None)

    def _text(self, node: cst.CSTNode, scope: Scope) -> Traced | None:
        try:
            text = self._strings.of(node, scope)
        except OverflowError:
            self._too_long(self._script.span(node)[0])
            return None
        return text if text and CUDA_SOURCE.search(text.text) else None

    def _too_long(self, at: int) -> None:
        self.notes.append(Note("gap", "a string is over the size limit", at, at + 1))

    def _label(self, at: int, scope: Scope) -> str:
        if scope.function:
            return scope.function.name.value
        lexed = self._script.lexed
        assigned = _ASSIGNED.match(lexed.masked, lexed.lines[lexed.line_at(at)].at)
        return assigned[1] if assigned else "source"

    def _add(self, text: Traced, label: str, is_formatted: bool = False) -> None:
        """Prose may mention `__global__` too, but it defines nothing."""
        traced = self._strings.as_source(text, is_formatted)
        if not traced.text or not any(mark in traced.text for mark in "{;#"):
            return
        source = Source(traced, label)
        found = source.unit.definitions
        if any(
            each.kind in (Kind.FUNCTION, Kind.MACRO) or "__device__" in each.header
            for each in found
        ):
            self.sources.append(source)

    def _recover(self, chunk: Chunk) -> None:
        """Without a tree, the strings of one logical line are taken to be one text."""
        lexed = self._script.lexed
        wanted = set(self._literals)
        runs = groupby(lexed.literals(chunk.at, chunk.end), lambda each: lexed.line_at(each.at))
        for run in (list(run) for _, run in runs):
            for group in _adjacent(run, lexed.masked):
                try:
                    if not wanted.isdisjoint(group):
                        label = self._label(group[0].at, self._script.module)
                        self._add(joined(map(decoded, group)), label, "f" in group[0].prefix)
                except OverflowError:
                    self._too_long(group[0].at)

    def _generated(self, call: cst.Call, scope: Scope) -> None:
        """The fragment is checked as device code, though the library's kernel isn't counted."""
        spelled = re.sub(r"^cupy\._?core\b[\w.]*\.", "cupy.", self._script.qualified(call.func))
        if not (entry := _GENERATED.get(spelled)):
            return
        at, end = self._script.span(call)
        name = self._strings.plain(argument(call, *entry["name"]), scope)
        name = name if name.isidentifier() else self._label(at, scope)
        self.notes.append(Note("kernel", f"{entry['language']}:{name}", at, at + 1))
        given = argument(call, *entry["code"])
        code = self._strings.of(given, scope) if given else None
        if code and code.text:
            head = placed(f"__device__ void {name}() {{\n", min(at, code.origins[0]))
            self._add(joined([head, code, placed(";\n}", max(end - 1, code.origins[-1]))]), name)


def _adjacent(literals: list[Literal], masked: str) -> Iterator[list[Literal]]:
    group = literals[:1]
    for literal in literals[1:]:
        if masked[group[-1].end : literal.at].strip(" \t\n\\+rRfFuUbB"):
            yield group
            group = []
        group.append(literal)
    yield group
