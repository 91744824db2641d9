"""The table that turns offsets into lines."""

from array import array
from collections.abc import Iterable
from itertools import accumulate


def line_starts(text: str) -> "array[int]":
    starts = array("I", accumulate([len(line) + 1 for line in text.split("\n")], initial=0))
    # The last entry is where a further line would start, with or without a final line feed.
    if not text or text.endswith("\n"):
        starts.pop()
    return starts


def pack(numbers: Iterable[int]) -> bytes:
    return array("I", numbers).tobytes()


def unpack(data: bytes) -> "array[int]":
    return array("I", data)
