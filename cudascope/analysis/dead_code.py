"""Finds the code that a known `#if` or a known constant rules out, and the macros nothing uses."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from cudascope.analysis.semantics.context import SemanticContext
from cudascope.analysis.semantics.frames import Frame
from cudascope.model import ir
from cudascope.model.index import CONSTANT, FUNCTION, MACRO
from cudascope.program.body import Body
from cudascope.program.files import File, Symbol
from cudascope.program.preprocessor.conditions import LENIENT, STRICT
from cudascope.program.source_text import text_of
from cudascope.program.walks import Search

#: The first word of a test or of one of its conjuncts, unless that word is called or indexed.
#: A pattern that starts with fixed text is found thirty times as fast, hence two of them.
_FIRST_WORD = r"[\s!(]*+(\w++)(?![(.<\[:-])"
_TESTED = re.compile(rf"if(?<!\wif)\s*+(?:constexpr\s*+)?\({_FIRST_WORD}")
_CONJUNCT = re.compile(f"&&{_FIRST_WORD}")
_LITERAL_VALUE = re.compile(r"= *+(?:true|false|\d++) *+;")
_DECLARED = re.compile(r"\b(?:(const)(?:expr)? ++\w++|int|bool) ++(\w++) *+$")
#: Characters of a declaration before its `=`.
_LONGEST_HEAD = 100


class Ruled(NamedTuple):
    """A range of a definition's offsets that can run only in the configurations of `live`."""

    at: int
    end: int
    live: int


class DeadCode:
    """Code is dead if CUDA can't run it. That includes the branches that only a port compiles."""

    def __init__(self, context: SemanticContext) -> None:
        self._context = context
        self._program = context.program
        self._conditions = context.conditions
        self._branches: dict[Symbol, list[Ruled]] = {}
        self._spans: dict[Symbol, list[tuple[int, int]]] = {}
        self._macro_users = Search(self._is_in_use, self._compiled_users)
        self._mode: int | None = None

    def compiled(self, file: File, at: int) -> int:
        """The configurations whose preprocessor keeps an offset.

        Where the project's own `#define`s turn every kernel off, they are a build's settings, and
        the code behind them is what the user wants priced.
        """
        conditions = self._conditions
        mask = conditions.at(file, at)
        if mask & conditions.cuda:
            return mask
        if self._mode is None:
            symbols = (kernel.symbol for kernel in self._program.kernels)
            is_any_on = any(conditions.at(s.file, s.at) & conditions.cuda for s in symbols)
            self._mode = STRICT if is_any_on else LENIENT
        return conditions.at(file, at, self._mode)

    def is_dead(self, symbol: Symbol, at: int | None = None) -> bool:
        """Whether a whole definition is dead, or an offset in its IR."""
        if not self.compiled(symbol.file, symbol.at) & self._conditions.cuda:
            return True
        return at is not None and any(start <= at < end for start, end in self.spans(symbol))

    def spans(self, symbol: Symbol) -> list[tuple[int, int]]:
        """The dead ranges inside a definition, as offsets in its IR. They may overlap."""
        if symbol not in self._spans:
            cuda, definition = self._conditions.cuda, symbol.definition
            found = [(at, end) for at, end, live in self.branches(symbol) if not live & cuda]
            branches = () if symbol.expansion else symbol.file.untracked_unit.branches
            first, last = (
                bisect_left(branches, at, key=lambda branch: branch.at)
                for at in (definition.start, definition.end)
            )
            for branch in branches[first:last]:
                if not self._program.branch_mask(symbol, branch.body) & cuda:
                    found.append((branch.at, min(branch.end, definition.end)))
            self._spans[symbol] = found
        return self._spans[symbol]

    def branches(self, symbol: Symbol) -> list[Ruled]:
        """The branches of a function's `if` statements that a constant rules out somewhere."""
        if symbol not in self._branches:
            may_have = symbol.kind is FUNCTION and self._tests_a_constant(symbol)
            self._branches[symbol] = list(self._ruled_out(symbol)) if may_have else []
        return self._branches[symbol]

    def _tests_a_constant(self, symbol: Symbol) -> bool:
        """A filter on the text, since lowering every function would be slow."""
        text = text_of(symbol)
        tested = {*_TESTED.findall(text), *_CONJUNCT.findall(text)}
        for word in tested:
            if word.isdigit() or word in ("true", "false") or word in self._conditions.defines:
                return True
            meant = self._program.names.lookup(word, symbol)
            if any(each.kind in (MACRO, CONSTANT) and not each.owner for each in meant):
                return True
        return any(
            name in tested and (is_const or not _is_written_again(name, text))
            for is_const, name in (_local_constants(text) if tested else ())
        )

    def _ruled_out(self, symbol: Symbol) -> Iterator[Ruled]:
        frame, everywhere = self._context.resolver.frame(symbol), self._conditions.everywhere
        for node in frame.body.all(ir.If):
            never, always = (0, 0) if node.keyword == "switch" else self._outcomes(node.test, frame)
            if never:
                yield Ruled(node.at, node.then.end, everywhere & ~never)
            if node.otherwise and always:
                yield Ruled(node.otherwise.at, node.otherwise.end, everywhere & ~always)

    def _outcomes(self, test: ir.Node, frame: Frame) -> tuple[int, int]:
        """The configurations in which a test is surely false, and those in which it is true."""
        never = always = 0
        if not _may_be_set_unseen(test, frame.body):
            for value, mask in self._context.values.of(test, frame).items():
                never |= 0 if value else mask
                always |= 0 if value == 0 else mask
            return never & ~always, always & ~never
        # One operand can settle `&&` or `||`, whatever becomes of the other.
        op, pending = test.op if isinstance(test, ir.Binary) else "", [test]
        while op in ("&&", "||") and pending:
            part = pending.pop()
            if isinstance(part, ir.Binary) and part.op == op:
                pending += (part.left, part.right)
            elif not _may_be_set_unseen(part, frame.body):
                is_false, is_true = self._outcomes(part, frame)
                never, always = never | is_false, always | is_true
        return (never, 0) if op == "&&" else (0, always)

    def is_unused(self, symbol: Symbol) -> bool:
        """Whether it is a macro that no `#if` tests, and that only dead code or its like names."""
        return symbol.kind is MACRO and not self._macro_users.may_succeed(symbol)

    def _is_in_use(self, symbol: Symbol) -> bool:
        """Whether it is in use even if nothing names it."""
        is_tested = symbol.name in self._conditions.tested
        return symbol.kind is not MACRO or is_tested or symbol.name in self._expanded

    def _compiled_users(self, macro: Symbol) -> Iterator[Symbol]:
        users = self._program.mentions.of([macro.name])
        return (user for user in users if self.compiled(user.file, user.at))

    @cached_property
    def _expanded(self) -> set[str]:
        """The words of the macro uses that were replaced by what they write."""
        mentions = (written.use.definition.mentions for written in self._program.written)
        return {word.rstrip("(") for each in mentions for word in each.split()}


def _local_constants(text: str) -> Iterator[tuple[str, ...]]:
    """The locals that start from a literal, each after its `const`, if it has one."""
    for value in _LITERAL_VALUE.finditer(text):
        if found := _DECLARED.search(text, value.start() - _LONGEST_HEAD, value.start()):
            yield found.groups("")


def _is_written_again(name: str, text: str) -> bool:
    return (
        f"{name}++" in text
        or f"++{name}" in text
        or text.count(f"{name} =") > (1 + text.count(f"{name} =="))
    )


def _may_be_set_unseen(test: ir.Node, body: Body) -> bool:
    """Whether a test reads a variable that a callee, a stream or a reference may have changed."""
    names = (each for each in ir.walk(test) if isinstance(each, ir.Name))
    for local in (local for name in names for local in body.binding(name)):
        if isinstance(local, ir.Decl) and {"const", "constexpr"}.isdisjoint(local.type.words):
            for parent in map(body.parents.get, body.uses(local)):
                is_read = isinstance(parent, ir.Binary) and parent.op != ">>"
                if not is_read and not isinstance(parent, ir.If | ir.Unary | ir.Choice | ir.Index):
                    return True
    return False
