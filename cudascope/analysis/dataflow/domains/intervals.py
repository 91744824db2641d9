"""The interval domain: bounds on an integer. Overflow is left to the caller, who knows the type."""

from functools import cache
from math import inf
from typing import TypeAlias

#: An integer, or an infinity.
Limit: TypeAlias = int | float
Interval: TypeAlias = tuple[Limit, Limit]

ANY: Interval = (-inf, inf)
#: Bounds are dropped past this, which keeps their arithmetic cheap.
_LARGEST = 1 << 64


@cache
def of_type(bits: int, is_signed: bool) -> Interval:
    return (-(1 << bits - 1), (1 << bits - 1) - 1) if is_signed else (0, (1 << bits) - 1)


def apply(op: str, left: Interval, right: Interval) -> Interval:
    low, high = _apply(op, *left, *right)
    return low if abs(low) <= _LARGEST else -inf, high if abs(high) <= _LARGEST else inf


def decide(op: str, left: Interval, right: Interval) -> bool | None:
    """The result of `<` or `==`, if all values in the intervals give the same."""
    (a, b), (c, d) = left, right
    if op == "<":
        return True if b < c else False if a >= d else None
    return False if b < c or d < a else True if a == b == c == d else None


def _apply(op: str, a: Limit, b: Limit, c: Limit, d: Limit) -> Interval:
    if op == "+":
        return a + c, b + d
    if op == "-":
        return a - d, b - c
    if op == "*":
        corners = [x * y if x and y else 0 for x in (a, b) for y in (c, d)]
        return min(corners), max(corners)
    if op == "min":
        return min(a, c), min(b, d)
    if op == "max":
        return max(a, c), max(b, d)
    if op == "%" and c > 0:
        return (0, min(b, d - 1)) if a >= 0 else (1 - d, d - 1)
    if op == "&" and (a >= 0 or c >= 0):
        return 0, min(b if a >= 0 else inf, d if c >= 0 else inf)
    if a < 0 or c < 0:
        return ANY
    if op == "/":
        return 0 if d == inf else a // max(d, 1), inf if b == inf else b // max(c, 1)
    if op == ">>" and d < 64:
        return int(a) >> int(d), inf if b == inf else int(b) >> int(c)
    if op == "<<" and d < 64:
        return int(a) << int(c), inf if b == inf else int(b) << int(d)
    if op in ("|", "^") and max(b, d) != inf:
        return 0, (1 << int(max(b, d)).bit_length()) - 1
    return (0, b) if op in ("%", ">>") else ANY
