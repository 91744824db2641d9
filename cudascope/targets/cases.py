"""Matching a case's `when` against facts, and filling in its fix."""

import re
from fnmatch import translate
from functools import cache

from cudascope.model.hazard import Facts
from cudascope.targets.schema import Bound, Case, Test

_PLACEHOLDER = re.compile(r"\{([a-z_]+)\}")


def holds(key: str, test: Test, facts: Facts) -> bool:
    """Whether a fact passes a test. One that is absent passes none."""
    value = facts.get(key)
    if value is None:
        return False
    if isinstance(test, Bound):
        return isinstance(value, int) and _within(value, test, facts)
    if isinstance(test, int):
        return value == test
    return bool(_any_of((test,) if isinstance(test, str) else test).match(str(value)))


@cache
def _any_of(globs: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(map(translate, globs)) or "(?!)")


def _within(value: int, bound: Bound, facts: Facts) -> bool:
    for edge, sign in ((bound.above, 1), (bound.below, -1)):
        if edge is None:
            continue
        number = int(facts[edge]) if isinstance(edge, str) else edge
        # A limit of 0 is no limit.
        if (isinstance(edge, str) and not number) or (value - number) * sign <= 0:
            return False
    return True


def matches(case: Case, facts: Facts) -> bool:
    return all(holds(key, test, facts) for key, test in case.when.items())


def keys_of(case: Case) -> frozenset[str]:
    """The facts and limits that a case tests or quotes."""
    return _quoted(case.fix).union(case.when)


def edges_of(case: Case) -> list[str]:
    """The limits that a case compares a fact with."""
    bounds = (test for test in case.when.values() if isinstance(test, Bound))
    return [edge for each in bounds for edge in (each.above, each.below) if isinstance(edge, str)]


@cache
def _quoted(fix: str) -> frozenset[str]:
    return frozenset(_PLACEHOLDER.findall(fix))


def fill(text: str, facts: Facts) -> str:
    """Put facts in for `{key}`. An absent one is shown as `<key>`."""

    def value(match: re.Match[str]) -> str:
        fact = facts.get(match[1], f"<{match[1].replace('_', ' ')}>")
        return f"{fact:,}" if type(fact) is int and fact > 9999 else str(fact)

    return _PLACEHOLDER.sub(value, text)
