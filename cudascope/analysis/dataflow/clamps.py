"""Narrows a choice of sizes by the test that clamps it, as in `n > 64 ? 64 : n`."""

from msgspec.structs import replace

from cudascope.analysis.dataflow.paths import Path, conjuncts
from cudascope.analysis.dataflow.values import Value


def clamped(value: Value, path: Path, since: Path | None = None) -> Value:
    """A joined value with the upper bound that the tests between two paths give it."""
    term = value.term
    if term is None or term.op != "join":
        return value
    certain = (guard for guard in path.guards(since) if guard.is_certain)
    for test, outcome in (fact for g in certain for fact in conjuncts(g.test, g.outcome)):
        if test.term and test.term.op == "<":
            lesser, greater = test.term.operands if outcome else test.term.operands[::-1]
            high = greater.high - outcome
            if lesser.term is term and value.low <= high < value.high:
                value = replace(value, high=high)
    return value
