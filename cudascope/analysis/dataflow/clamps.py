"""Narrows a choice of sizes by the test that clamps it, as in `n > 64 ? 64 : n`."""

from msgspec.structs import replace

from cudascope.analysis.dataflow.paths import Path, conjuncts
from cudascope.analysis.dataflow.values import NO_TERMS, Value, unknown


def narrowed(value: Value, test: Value, outcome: bool) -> Value:
    """A counter that doubles or halves, within the bounds that a test against a constant gives."""
    for part, holds in conjuncts(test, outcome):
        if part.term and part.term.op == "<":
            lesser, greater = part.term.operands if holds else part.term.operands[::-1]
            if lesser.term is value.term and greater.constant is not None:
                high = greater.constant - holds
                if value.low <= high < value.high:
                    value = replace(value, high=high, literals=value.literals | greater.literals)
    return value


def clamped(value: Value, path: Path, since: Path | None = None) -> Value:
    """A joined value with the upper bound that the tests between two paths give it."""
    term = value.term
    is_literal = value.terms is NO_TERMS and bool(value.literals)
    if path is since or not (is_literal or (term and term.op == "join")):
        return value
    certain = (guard for guard in path.guards(since) if guard.is_certain)
    for test, outcome in (fact for g in certain for fact in conjuncts(g.test, g.outcome)):
        if test.term and test.term.op == "<":
            lesser, greater = test.term.operands if outcome else test.term.operands[::-1]
            high = greater.high - outcome
            if is_literal and lesser is value and greater.terms and since:
                # As in `if (n > limit) n = limit`: the number stays only if the limit allows it.
                allowed = unknown(value.type, greater.flags)
                return replace(allowed, low=value.low, high=value.high, literals=value.literals)
            if term and lesser.term is term and value.low <= high < value.high:
                value = replace(value, high=high)
    return value
