"""Interpreter settings for the length of a scan."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

#: The analyses recurse over expressions, each within a depth limit, and call one another.
_RECURSION_LIMIT = 20_000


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
