"""What suppressions and a baseline made of the findings."""

from collections.abc import Mapping
from typing import Annotated, Literal

from msgspec import Meta, Struct

from cudascope.model.location import Location


class Entry(Struct, frozen=True, order=True, gc=False):
    """A finding as a baseline records it. `file` is relative to the repository's root.

    `hash` covers the rule and the statement. `near` covers the statement before, and only tells
    equal statements apart. `effect` is the worst that was accepted, or `none`.
    `code` is for whoever reviews the file.
    """

    file: str
    symbol: str
    rule: str
    hash: str
    near: str = ""
    effect: str = "wrong"
    code: str = ""


class Baseline(Struct, frozen=True):
    """Accepted findings, and the likely tuned weeks per target when they were accepted."""

    findings: tuple[Entry, ...]
    weeks: Mapping[str, Annotated[float, Meta(ge=0, le=1e9)]] = {}


class Changes(Struct, frozen=True, kw_only=True):
    """A scan against a baseline. The findings that are still shown are the new ones."""

    known: int
    fixed: tuple[Entry, ...]
    weeks_before: Mapping[str, float]


class BadSuppression(Struct, frozen=True, order=True):
    """A suppression comment, or one name in it, that hides nothing."""

    location: Location
    kind: Literal["stale", "unknown", "malformed"]
    message: str


class Triage(Struct, frozen=True, kw_only=True):
    """`entries` is what a new baseline would hold, and `changes` is None without a baseline."""

    suppressed: int = 0
    bad_suppressions: tuple[BadSuppression, ...] = ()
    entries: tuple[Entry, ...] = ()
    changes: Changes | None = None
