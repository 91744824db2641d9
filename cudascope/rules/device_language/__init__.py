"""C++ that CUDA allows on the device and other targets don't."""

from collections.abc import Iterator

from cudascope.analysis.context import Context
from cudascope.model.hazard import Hazard
from cudascope.rules.device_language.hosted import heap_and_printf
from cudascope.rules.device_language.indirect import PointerSpellers, function_pointers, virtuals
from cudascope.rules.device_language.recursion import recursion
from cudascope.rules.device_language.rules import RULES
from cudascope.rules.device_language.suspects import Suspects
from cudascope.rules.framework.steps import as_one_job

__all__ = ["RULES", "STEPS", "check"]

STEPS = (PointerSpellers, Suspects, virtuals, heap_and_printf)


def check(context: Context) -> Iterator[Hazard]:
    yield from recursion(context)
    yield from as_one_job(context, function_pointers, PointerSpellers.found(context))
    yield from as_one_job(context, virtuals)
    yield from as_one_job(context, heap_and_printf)
