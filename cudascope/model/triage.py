"""What suppressions and a baseline made of the findings."""

from collections.abc import Mapping
from pathlib import Path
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
    """Accepted findings, and the likely tuned weeks per target when they were accepted.

    `folder` and `scope` are those of the `Extent` that the weeks hold for, if they were recorded.
    `causes` counts the findings' root causes that have an effect, if one scan saw them all.
    """

    findings: tuple[Entry, ...]
    weeks: Mapping[str, Annotated[float, Meta(ge=0, le=1e9)]] = {}
    folder: str | None = None
    scope: str | None = None
    targets: tuple[str, ...] = ()
    causes: Annotated[int, Meta(ge=0)] | None = None

    @property
    def all_targets(self) -> tuple[str, ...]:
        """The targets that the findings were judged for. A file may name them in `weeks` alone."""
        return self.targets or tuple(self.weeks)


class Extent(Struct, frozen=True, kw_only=True):
    """What a scan could judge. `folder` is relative to `root`, and the files to `folder`."""

    root: Path = Path()
    folder: str = ""
    single_file: bool = False
    #: A digest of the settings that choose the code; "" for a folder under the defaults.
    scope: str = ""
    #: Each target's name in results, and in a baseline, which spells out hardware: `hip:rdna`.
    targets: Mapping[str, str] = {}
    #: The files that findings could be in, and those of them where some may have been missed.
    read: frozenset[str] = frozenset()
    doubtful: frozenset[str] = frozenset()
    #: The files and folders that were skipped or are absent.
    unread: tuple[str, ...] = ()
    #: The ids of the rules to report (all, if None), and of those to leave out.
    select: frozenset[str] | None = None
    ignore: frozenset[str] = frozenset()


class Changes(Struct, frozen=True, kw_only=True):
    """A scan against a baseline. The findings that are still shown are the new ones.

    `unseen` counts the entries that the scan doesn't cover, and `targets` are the baseline's.
    `causes_left` of its `causes_before` root causes remain. Both are None if that isn't known.
    """

    known: int
    fixed: tuple[Entry, ...]
    unseen: int = 0
    weeks_before: Mapping[str, float]
    causes_before: int | None = None
    causes_left: int | None = None
    targets: tuple[str, ...] = ()


class BadSuppression(Struct, frozen=True, order=True):
    """A suppression comment, or one name in it, that hides nothing."""

    location: Location
    kind: Literal["stale", "unknown", "malformed"]
    message: str


class Triage(Struct, frozen=True, kw_only=True):
    """`entries` is what a new baseline would hold, and `changes` is None without a baseline.

    `causes` counts the root causes of the entries that have an effect.
    """

    suppressed: int = 0
    bad_suppressions: tuple[BadSuppression, ...] = ()
    entries: tuple[Entry, ...] = ()
    causes: int = 0
    changes: Changes | None = None
    extent: Extent = Extent()
