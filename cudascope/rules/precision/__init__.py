"""Number formats and maths that other targets lack, or compute differently."""

from collections.abc import Iterator

from cudascope.analysis.context import Context
from cudascope.model.hazard import Hazard
from cudascope.rules.precision.doubles import double_arithmetic
from cudascope.rules.precision.formats import bfloat16_types, fast_math, fp8_encodings
from cudascope.rules.precision.literals import BareDots, double_literals
from cudascope.rules.precision.rules import RULES

__all__ = ["RULES", "STEPS", "check"]

STEPS = (BareDots,)


def check(context: Context) -> Iterator[Hazard]:
    for find in (double_arithmetic, double_literals, fp8_encodings, bfloat16_types, fast_math):
        yield from find(context)
