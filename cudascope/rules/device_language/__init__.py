"""C++ that CUDA allows on the device and other targets don't."""

from collections.abc import Iterator

from cudascope.analysis.context import Context
from cudascope.model.hazard import Hazard
from cudascope.rules.device_language.hosted import heap_and_printf
from cudascope.rules.device_language.indirect import PointerSpellers, function_pointers, virtuals
from cudascope.rules.device_language.recursion import recursion
from cudascope.rules.device_language.rules import RULES

__all__ = ["RULES", "STEPS", "check"]

STEPS = (PointerSpellers,)


def check(context: Context) -> Iterator[Hazard]:
    for find in (recursion, function_pointers, virtuals, heap_and_printf):
        yield from find(context)
