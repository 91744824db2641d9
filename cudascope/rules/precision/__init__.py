"""Number formats and maths that other targets lack, or compute differently."""

from collections.abc import Iterator

from cudascope.analysis.context import Context
from cudascope.model.hazard import Hazard
from cudascope.rules.framework.steps import as_one_job
from cudascope.rules.precision.doubles import double_arithmetic
from cudascope.rules.precision.formats import bfloat16_types, fast_math, fp8_encodings
from cudascope.rules.precision.literals import BareDots, double_literals, double_spellers
from cudascope.rules.precision.rules import RULES

__all__ = ["RULES", "STEPS", "check"]

_SINGLE = (double_arithmetic, fp8_encodings, bfloat16_types, fast_math)
STEPS = (BareDots, *_SINGLE)


def check(context: Context) -> Iterator[Hazard]:
    yield from as_one_job(context, double_literals, double_spellers(context))
    for find in _SINGLE:
        yield from as_one_job(context, find)
