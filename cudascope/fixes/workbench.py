"""What a fixer works with: the program, its texts, and the draft of a fix."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter
from typing import TypeAlias, TypeVar

from cudascope.analysis.context import Context
from cudascope.fixes.source import NoFixError, Source
from cudascope.model import ir
from cudascope.model.fix import Edit
from cudascope.model.hazard import Hazard
from cudascope.model.index import MACRO, OTHER
from cudascope.model.location import Span
from cudascope.program.files import TEMPLATE_SUFFIXES, File, Symbol
from cudascope.program.source_text import text_of

NodeType = TypeVar("NodeType", bound=ir.Node)
Shared = TypeVar("Shared")

NOT_LITERAL = "the code is in a string, or a macro or a template puts it together"
_LINE_WORDS = ("__LINE__", "__builtin_LINE", "source_location")
_QUOTES_ARGUMENT = re.compile(r"(?<!#)#[ \t]*(?!#|define\b)\w")
_START = attrgetter("definition.start")


@dataclass(eq=False)
class Draft:
    """A fix in the making. `uses` has each name that it needs from the header, with the place.

    `shared` has the drafts that are part of it and of many others, and so aren't copied in.
    """

    title: str = ""
    edits: list[Edit] = field(default_factory=list)
    uses: list[tuple[File, int, str]] = field(default_factory=list)
    reviews: list[str] = field(default_factory=list)
    shared: list["Draft"] = field(default_factory=list)

    def add(self, other: "Draft") -> None:
        self.edits += other.edits
        self.uses += other.uses
        self.reviews += other.reviews
        self.shared += other.shared

    def need(self, source: Source, at: int, name: str) -> str:
        self.uses.append((source.file, at, name))
        return name

    def swap(self, source: Source, start: int, end: int, name: str) -> None:
        """Puts a name from the header in place of a range."""
        self.edits.append(source.replace(start, end, self.need(source, start, name)))


class Workbench:
    def __init__(
        self, context: Context, hazards: Sequence[Hazard], text: Callable[[str], str]
    ) -> None:
        self.context = context
        self.program = context.program
        self.hazards = hazards
        self.text = text
        self._sources: dict[File, Source] = {}
        self._written: dict[File, list[Symbol]] = {}
        self._shared: dict[object, object] = {}

    @cached_property
    def files(self) -> dict[str, File]:
        return {file.path: file for file in self.program.files}

    def shared(self, kind: Callable[["Workbench"], Shared]) -> Shared:
        """The one instance of something that several fixers consult."""
        if kind not in self._shared:
            self._shared[kind] = kind(self)
        return self._shared[kind]  # type: ignore[return-value]

    def source(self, file: File) -> Source:
        if file not in self._sources:
            if file.unit.language not in ("cuda", "cpp") or file.path.endswith(TEMPLATE_SUFFIXES):
                raise NoFixError(NOT_LITERAL)
            if not file.counted:
                raise NoFixError(f"{file.path} is outside the counted scope")
            self._sources[file] = Source(file, self.text(file.path), self._reads_lines(file))
        return self._sources[file]

    def source_of(self, symbol: Symbol) -> Source:
        """The text of a definition whose IR has the file's own offsets."""
        return self._literal(
            symbol.file, symbol.span(symbol.definition.at, symbol.definition.end)[1]
        )

    def place(self, hazard: Hazard) -> Source:
        """The text that a hazard's span is in."""
        return self._literal(self.files[hazard.location.file], hazard.span)

    def _literal(self, file: File, span: Span) -> Source:
        """A raw string holds its code as it is, but no include reaches into it."""
        source = self.source(file)
        if not span.is_literal or not source.code[span.start : span.end].strip():
            raise NoFixError(NOT_LITERAL)
        return source

    def symbol_at(self, file: File, at: int) -> Symbol | None:
        """The innermost definition that is written around an offset."""
        if file not in self._written:
            own = (each for each in file.symbols if not each.expansion)
            self._written[file] = sorted(own, key=_START)
        symbols = self._written[file]
        # Definitions nest, so the innermost is among the last to start before the offset.
        for position in reversed(range(bisect_right(symbols, at, key=_START))):
            if at < symbols[position].definition.end:
                start = _START(symbols[position])
                twins = symbols[bisect_left(symbols, start, key=_START) : position + 1]
                around = (each for each in twins if at < each.definition.end)
                return min(around, key=lambda each: each.definition.end)
        return None

    def node(self, hazard: Hazard, kind: type[NodeType]) -> tuple[Source, Symbol, NodeType]:
        """The node that a hazard points at."""
        source, symbol, nodes = self.nodes(hazard)
        for node in nodes:
            if isinstance(node, kind):
                return source, symbol, node
        raise NoFixError

    def nodes(self, hazard: Hazard) -> tuple[Source, Symbol, list[ir.Node]]:
        """The nodes that have a hazard's span, outermost first."""
        source, span = self.place(hazard), hazard.span
        if symbol := self.symbol_at(source.file, span.start):
            nodes = self.program.peek(symbol).nodes
            if found := [each for each in nodes if (each.at, each.end) == (span.start, span.end)]:
                return source, symbol, found
        raise NoFixError

    def is_in_macro_call(self, symbol: Symbol, node: ir.Node) -> bool:
        """Whether a comma that is added outside brackets would split a macro's argument."""
        calls = (a for a in self.program.peek(symbol).ancestors(node) if isinstance(a, ir.Call))
        return any(call.name.isupper() or self._is_macro(call.name) for call in calls)

    def is_quoted(self, file: File, at: int) -> bool:
        """Whether device code turns the text at an offset into a string, as `assert` does."""
        symbol = self.symbol_at(file, at)
        if symbol is None or not self._runs_on_device(symbol):
            return False
        return any(
            call.callee.end < at < call.end and self._quotes(call.name)
            for call in self.program.peek(symbol).all(ir.Call)
        )

    def _quotes(self, name: str, depth: int = 0) -> bool:
        macros = [each for each in self.program.named(name) if each.kind is MACRO]
        if not macros or depth > 4:
            return _is_assertion(name)
        return any(
            _QUOTES_ARGUMENT.search(text_of(macro))
            or any(self._quotes(c.name, depth + 1) for c in self.program.peek(macro).all(ir.Call))
            for macro in macros
        )

    def _is_macro(self, name: str) -> bool:
        return any(each.kind is MACRO for each in self.program.named(name))

    def _runs_on_device(self, symbol: Symbol) -> bool:
        may_hold = symbol.kind is OTHER or symbol in self.program.lambda_hosts
        return may_hold or self.context.is_device(symbol)

    def _reads_lines(self, file: File) -> bool:
        """Whether line numbers become part of a file's device code."""
        return any(self._runs_on_device(s) for s in self._line_readers if s.file is file)

    @cached_property
    def _line_readers(self) -> list[Symbol]:
        """The definitions that use `__LINE__` or an assertion, directly or through macros."""
        mentions = self.program.mentions
        found: set[Symbol] = set()
        words: Iterable[str] = [*_LINE_WORDS, *mentions.words(["assert"], _is_assertion)]
        while new := mentions.among(words) - found:
            found |= new
            words = [each.name for each in new if each.kind is MACRO]
        return [each for each in found if each.kind is not MACRO]


def _is_assertion(word: str) -> bool:
    return "assert" in word.lower() and "static" not in word.lower()


#: Adds the edits for one hazard to the draft for its root cause, or raises `NoFixError`.
Fixer: TypeAlias = Callable[[Workbench, Hazard, Draft], None]
