"""Interpreter settings for the length of a scan."""

import gc
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

Function = TypeVar("Function", bound=Callable[..., object])

#: The analyses recurse over expressions, each within a depth limit, and call one another.
_RECURSION_LIMIT = 20_000
#: A frame with this many slots takes 1 MiB, so CPython gives it a block of 2 MiB.
_STACK_SLOTS = 1 << 17


@contextmanager
def analysis_runtime() -> Iterator[None]:
    """Raises the recursion limit, and stops the garbage collector.

    A scan builds millions of objects that all stay alive, so collecting would only cost time.
    """
    limit, was_collecting = sys.getrecursionlimit(), gc.isenabled()
    sys.setrecursionlimit(max(limit, _RECURSION_LIMIT))
    gc.disable()
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)
        if was_collecting:
            gc.enable()


def with_large_stack(function: Function) -> Function:
    """Leaves room after a function's frame for those of all that it calls.

    CPython keeps frames in blocks of 16 KiB, and hands each back to the system as soon as it is
    empty. A recursion that keeps crossing their edges spends a quarter of its time on that.
    """
    function.__code__ = function.__code__.replace(co_stacksize=_STACK_SLOTS)
    return function
