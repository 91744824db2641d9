"""A quick reading of Python text, which finds the few statements that are worth a parse."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from cudascope.model.index import Note

_NOT_CODE = re.compile(
    r"""
      \#[^\n]*+
    | "(?: ""(?>[^"\\]++|\\.|"(?!""))*+(?:"{3})? | (?>[^"\\\n]++|\\.)*+"? )
    | '(?: ''(?>[^'\\]++|\\.|'(?!''))*+(?:'{3})? | (?>[^'\\\n]++|\\.)*+'? )
    """,
    re.VERBOSE | re.DOTALL,
)
#: Where each choice starts with one character, the engine skips ahead to those.
_STRUCTURE = re.compile(r"\(|\[|\{|\)|\]|\}|\\\n|\n(?:(?=def |class |@\w)())?")
_CODE = re.compile(r"\S")
_PREFIX = re.compile(r"(?<!\w)[rRbBuUfF]{1,2}$")
_IMPORT = re.compile(
    r"\n[ \t]*+(?:from[ \t]++([\w.]++)[ \t]++)?import\b(\s*+\([^()]*+\)|(?>[^\n;\\]++|\\\n)++)"
)
_IMPORTED = re.compile(r"([\w.]++|\*)(?:\s++as\s++(\w++))?")
_GOES_ON = re.compile(r"(?:else|elif|except|finally)\b")
#: What `from module import *` is known to bring in.
_STARRED = {"numba": ("cuda",), "cupy": ("RawKernel", "RawModule", "ElementwiseKernel")}


class Line(NamedTuple):
    """A logical line, without its indentation."""

    at: int
    end: int
    indent: int


class Literal(NamedTuple):
    """One string. Its quotes lie at `at` and before `end`, and `body` between them."""

    at: int
    end: int
    prefix: str
    body_at: int
    body: str


class Lexed:
    """`masked` has no comments, and only spaces between each string's quotes."""

    def __init__(self, source: str) -> None:
        self.source = source
        self.comments: list[Note] = []
        self._strings: list[tuple[int, int]] = []
        self.masked = _NOT_CODE.sub(self._blank, source)

    def _blank(self, match: re.Match[str]) -> str:
        found = match[0]
        if found[0] == "#":
            if "cudascope:" in found:
                self.comments.append(Note("comment", found, *match.span()))
            return " " * len(found)
        self._strings.append(match.span())
        return '"' + " " * (len(found) - 2) + '"' if len(found) > 1 else " "

    def literals(self, at: int = 0, end: int | None = None) -> Iterator[Literal]:
        first = bisect_left(self._strings, (at, 0))
        last = len(self._strings) if end is None else bisect_left(self._strings, (end, 0))
        for start, stop in self._strings[first:last]:
            quote = self.source[start]
            size = 3 if self.source.startswith(quote * 3, start, stop) else 1
            prefix = _PREFIX.search(self.masked, max(start - 2, 0), start)
            body = self.source[start + size : stop].removesuffix(quote * size)
            yield Literal(start, stop, prefix[0].lower() if prefix else "", start + size, body)

    @cached_property
    def lines(self) -> list[Line]:
        masked = self.masked + "\n"
        found, start, depth = [], 0, 0
        for mark in _STRUCTURE.finditer(masked):
            first = masked[mark.start()]
            if first in "([{":
                depth += 1
            elif first in ")]}":
                depth = max(depth - 1, 0)
            # A definition in the first column ends a bracket that was never closed.
            elif first == "\n" and (not depth or mark.lastindex or mark.end() == len(masked)):
                if code := _CODE.search(masked, start, mark.start()):
                    indent = len(masked[start : code.start()].rpartition("\f")[2].expandtabs())
                    found.append(Line(code.start(), mark.start(), indent))
                start, depth = mark.end(), 0
        return found

    def line_at(self, at: int) -> int:
        """The index of the logical line around an offset."""
        return max(bisect_right(self.lines, at, key=lambda line: line.at) - 1, 0)

    def text(self, line: Line) -> str:
        return self.masked[line.at : line.end]

    def block_end(self, index: int) -> int:
        """The index of the first line after the one at `index` that is not indented under it."""
        lines, end = self.lines, index + 1
        while end < len(lines) and lines[end].indent > lines[index].indent:
            end += 1
        return end

    def statement_end(self, index: int) -> int:
        """As `block_end`, for a whole statement with its decorators and its other clauses."""
        lines = self.lines
        while True:
            end = self.block_end(index)
            is_level = end < len(lines) and lines[end].indent == lines[index].indent
            is_decorator = self.masked[lines[index].at] == "@"
            if not is_level or not (is_decorator or _GOES_ON.match(self.masked, lines[end].at)):
                return end
            index = end

    def is_docstring(self, literal: Literal) -> bool:
        line = self.lines[self.line_at(literal.at)]
        return line.end - line.at < len(literal.body) + 200 and not self.text(line).strip('rRuU" ')

    @cached_property
    def imports(self) -> dict[str, str]:
        """The dotted name behind each imported one."""
        found: dict[str, str] = {}
        for statement in _IMPORT.finditer("\n" + self.masked):
            module = statement[1]
            for name, alias in _IMPORTED.findall(statement[2]):
                if not module:
                    root = name.partition(".")[0]
                    found[alias or root] = name if alias else root
                    continue
                for each in _STARRED.get(module, ()) if name == "*" else (name,):
                    dot = "" if module.endswith(".") else "."
                    found.setdefault(alias or each, f"{module}{dot}{each}")
        return found

    def imports_from(self, *packages: str) -> bool:
        return any(name.partition(".")[0] in packages for name in self.imports.values())

    def qualified(self, dotted: str) -> str:
        """A dotted name with its import spelled out."""
        first, dot, rest = dotted.partition(".")
        return self.imports.get(first, first) + dot + rest
