"""Path conditions: the tests that a statement runs under."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec import Struct, field

from cudascope.analysis.dataflow.domains.uniformity import BY_WARP
from cudascope.analysis.dataflow.domains.values import (
    BOOL,
    NONE,
    VOID,
    Site,
    Source,
    Value,
    constant,
)
from cudascope.model import ir


class Guard(Struct, eq=False):
    """A test that came out as `outcome` in `statement`, a branch, a loop or a call.

    With a `jump`, the statement lies behind, and threads with the other outcome left by that jump.
    Such a guard isn't `certain` if some threads never met the test. A loop's `exits` are the guards
    of the jumps in its body.
    """

    statement: Site
    test: Value = field(default_factory=lambda: VOID)
    outcome: bool = True
    jump: Site | None = None
    is_certain: bool = True
    exits: tuple[Guard, ...] = ()

    @property
    def site(self) -> Site:
        """The test, or the statement if it has none."""
        test = getattr(self.statement.node, "test", None)
        return Site(self.statement.symbol, test) if test else self.statement

    @property
    def is_call(self) -> bool:
        return not isinstance(self.statement.node, ir.If | ir.Loop) and self.test is VOID

    @property
    def keyword(self) -> str:
        """That of its jump."""
        return self.jump.node.keyword if self.jump and isinstance(self.jump.node, ir.Jump) else ""

    @property
    def destination(self) -> str:
        """The label of its jump, or else the keyword."""
        return getattr(self.jump and self.jump.node, "label", "") or self.keyword


class Path(Struct, eq=False):
    """A list of guards, innermost first. `sources` are those of their tests.

    `dead` counts the reasons why no thread gets here. Such code is still compiled, and evaluated.
    `jump` is the last such reason, if that was one.
    """

    guard: Guard | None = None
    parent: Path | None = None
    dead: int = 0
    sources: frozenset[Source] = NONE
    jump: Site | None = None

    def under(self, guard: Guard) -> Path:
        test, sources = guard.test, self.sources
        if test is VOID:
            return Path(guard, self, self.dead, sources)
        is_impossible = guard.is_certain and test.truth is (not guard.outcome)
        # A test of the hardware's width picks the code for it, and says nothing of that code.
        if not test.sources <= sources and any(each.kind != "width" for each in test.sources):
            sources |= test.sources
        return Path(guard, self, self.dead + is_impossible, sources)

    def ended(self, jump: Site | None = None) -> Path:
        return Path(None, self, self.dead + 1, self.sources, jump)

    def guards(self, since: Path | None = None) -> Iterator[Guard]:
        path: Path | None = self
        while path is not None and path is not since:
            if path.guard:
                yield path.guard
            path = path.parent

    def facts(self) -> Iterator[tuple[Value, bool]]:
        """The simple tests that surely had an outcome here, with `&&`, `||` and `!` taken apart."""
        for guard in self.guards():
            if guard.is_certain and guard.test is not VOID:
                yield from conjuncts(guard.test, guard.outcome)

    def settled(self, test: Value) -> Value:
        """A test that threads disagree on is a constant where the path has already made it."""
        if test.flags & BY_WARP and (term := test.term):
            asked, is_negated = (term.operands[0].term, True) if term.op == "!" else (term, False)
            for known, outcome in self.facts() if asked else ():
                if known.term is asked:
                    return constant(int(outcome != is_negated), BOOL)
        return test

    def moved(self, known: dict[Path, Path]) -> Path:
        """The same guards on another base. `known` maps the old base to the new, and grows."""
        chain, path = [], self
        while path not in known:
            assert path.parent
            chain.append(path)
            path = path.parent
        new = known[path]
        for path in reversed(chain):
            new = known[path] = new.under(path.guard) if path.guard else new.ended(path.jump)
        return new


def conjuncts(test: Value, outcome: bool) -> Iterator[tuple[Value, bool]]:
    pending = [(test, outcome)]
    for test, outcome in pending:
        term = test.term
        if term and term.op == "!":
            pending.append((term.operands[0], not outcome))
        elif term and term.op == ("&&" if outcome else "||") and len(pending) < 64:
            pending += ((operand, outcome) for operand in term.operands)
        else:
            yield test, outcome
