"""The table that turns offsets into lines."""

from array import array
from collections.abc import Iterable
from io import BytesIO
from itertools import accumulate


def line_starts(text: str) -> "array[int]":
    # With one byte for each character, the lines have the same lengths and are quicker to find.
    lines = BytesIO(text.encode("ascii", "replace"))
    starts = array("I", list(accumulate(map(len, lines), initial=0)))
    # The last entry is where a further line would start, with or without a final line feed.
    if text and not text.endswith("\n"):
        starts[-1] += 1
    return starts


def pack(numbers: Iterable[int]) -> bytes:
    return array("I", numbers).tobytes()


def unpack(data: bytes) -> "array[int]":
    return array("I", data)
