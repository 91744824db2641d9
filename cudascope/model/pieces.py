"""The code to port, measured in pieces that the estimate can price one by one."""

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct

from cudascope.model.location import Location


class Piece(Struct, frozen=True, kw_only=True):
    """A kernel's own code, the helpers that the same kernels reach, or a file's host code.

    `counts` holds the measures that docs/estimate.md lists, and leaves out those that are 0.
    `irregular` is a loop in it whose trip count depends on the data. Helpers are placed at their
    longest function, which has `longest` lines.
    """

    kind: Literal["kernel", "helpers", "host"]
    location: Location
    counts: Mapping[str, int]
    kernels: tuple[str, ...] = ()
    option: str = ""
    irregular: Location | None = None
    longest: int = 0
