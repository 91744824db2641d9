"""Narrows a choice of sizes by the tests around it, as in `n > 64 ? 64 : n`."""

from collections.abc import Sequence

from msgspec.structs import replace

from cudascope.analysis.dataflow.domains.paths import Path, conjuncts
from cudascope.analysis.dataflow.domains.thread_facts import exclude_each_other
from cudascope.analysis.dataflow.domains.values import NO_TERMS, Record, Value, constant, unknown


def note_arrivals(joined: Value, values: Sequence[Value], paths: Sequence[Path]) -> None:
    """Tells a new join, or those in an object's fields, which path each of its values came by."""
    if isinstance(joined.content, Record):
        records = [each.content.fields for each in values if isinstance(each.content, Record)]
        for name, part in joined.content.fields.items() if joined not in values else ():
            if len(parts := [each[name] for each in records if name in each]) == len(paths):
                note_arrivals(part, parts, paths)
    elif (term := joined.term) and term.op == "join" and all(e.term is not term for e in values):
        term.arrivals = tuple(zip(values, paths, strict=True))


def on_path(value: Value, path: Path) -> Value:
    """A join, without what came by a branch that a later test of the same thing rules out."""
    if not value.terms or len(value.terms) > 1:
        return value
    ((term, factor),) = value.terms.items()
    left = [each for each, way in term.arrivals if not exclude_each_other(way, path)]
    if len(left) != 1 or (only := on_path(left[0], path)).constant is None:
        return value
    return replace(
        constant(only.constant * factor + value.offset, value.type),
        literals=only.literals,
        sources=only.sources,
    )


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
