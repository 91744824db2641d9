"""C's operators on constants. None is a value that isn't known, or would be absurdly large."""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from cudascope.model import limits

Value: TypeAlias = int | float | None

_ANY: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul,
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
    "==": operator.eq, "!=": operator.ne, "min": min, "max": max,
}  # fmt: skip
_INTEGER: dict[str, Callable[[int, int], int]] = {
    "&": operator.and_, "|": operator.or_, "^": operator.xor,
    "<<": operator.lshift, ">>": operator.rshift,
}  # fmt: skip


def binary(op: str, left: Value, right: Value) -> Value:
    if op in ("&&", "||"):
        decisive = op == "||"
        known = [bool(side) for side in (left, right) if side is not None]
        return int(decisive) if decisive in known else None if len(known) < 2 else int(not decisive)
    if left is None or right is None:
        return None
    result: Value = None
    if op in _ANY:
        result = _ANY[op](left, right) + 0
    elif not isinstance(left, int) or not isinstance(right, int):
        result = left / right if op == "/" and right else None
    elif op in ("/", "%") and right:
        # C rounds towards zero.
        quotient = abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)
        result = quotient if op == "/" else left - quotient * right
    elif op in _INTEGER and (op not in ("<<", ">>") or 0 <= right < limits.CONSTANT_BITS):
        result = _INTEGER[op](left, right)
    return result if result is not None and abs(result) < 1 << limits.CONSTANT_BITS else None


def unary(op: str, value: Value) -> Value:
    if value is None:
        return None
    if op == "~":
        return ~value if isinstance(value, int) else None
    return {"-": -value, "+": value, "!": int(not value)}.get(op)
