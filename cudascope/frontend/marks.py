"""Finds the next of several characters, many times as fast as a regular expression's set does."""

from collections.abc import Callable
from functools import cache, partial


@cache
def _table(marks: str) -> bytes:
    return bytes(chr(code) in marks for code in range(256))


def finder(text: str, marks: str) -> Callable[[int], int]:
    """A function from an offset to that of the next mark, or -1. A mark is ASCII, and not `?`."""
    return partial(text.encode("ascii", "replace").translate(_table(marks)).find, 1)
