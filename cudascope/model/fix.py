"""Edits that remove a root cause."""

from collections.abc import Iterable, Sequence
from itertools import groupby, pairwise
from pathlib import Path
from typing import Protocol

from msgspec import Struct

from cudascope.model.location import Location

#: The file that holds what the fixed code needs. A scan knows it by this name.
COMPAT_HEADER = "cudascope_compat.h"


def is_compat_header(path: str) -> bool:
    return path.rpartition("/")[2] == COMPAT_HEADER


class Edit(Struct, frozen=True, order=True):
    """`text` replaces a range of offsets in a file's decoded text, with line ends made LF.

    `order` sorts the insertions at one offset, so that brackets nest.
    """

    file: str
    start: int
    end: int
    order: int
    text: str


class Fix(Struct, frozen=True, kw_only=True):
    """The edits that remove one root cause on one target. They are applied all or none.

    `review` says why the fix isn't safe, and is "" for one that is.
    """

    cause: str
    target: str
    title: str
    edits: tuple[Edit, ...]
    review: str = ""


class PlacedEdit(Struct, frozen=True):
    """An edit by line and column, for other tools. With `creates`, it is a whole new file."""

    location: Location
    text: str
    creates: bool = False


class Change(Struct, frozen=True):
    """A file's bytes before and after the fixes. `old` is None for a new file."""

    file: str
    path: Path
    old: bytes | None
    new: bytes


class Fixes(Protocol):
    """The fixes of a scan, worked out on request, because most runs need none."""

    def of(self, cause: str) -> Sequence[Fix]:
        """A root cause's fix for each target that has one."""

    def obstacle(self, cause: str) -> str:
        """What kept a cause of a fixable kind from having a fix, or ""."""

    def out_of_scope(self) -> list[str]:
        """The files with GPU code that aren't counted, and so are never edited."""

    def edits(self, fixes: Sequence[Fix]) -> list[Edit]:
        """The fixes' edits, with those that make and include the compatibility header."""

    def placed(self, fix: Fix) -> list[PlacedEdit]:
        """As `edits` for one fix, by line and column."""


def overlap(edits: Iterable[Edit]) -> bool:
    """Whether some of the edits can't be made together. Equal edits are one."""
    return any(a.file == b.file and b.start < a.end for a, b in pairwise(sorted(set(edits))))


def merged(edits: Iterable[Edit]) -> list[Edit]:
    """The edits in order, with those that start at one offset joined."""
    joined = []
    for (file, start), group in groupby(sorted(set(edits)), lambda edit: (edit.file, edit.start)):
        parts = list(group)
        joined.append(Edit(file, start, parts[-1].end, 0, "".join(part.text for part in parts)))
    return joined


def applied(text: str, edits: Iterable[Edit]) -> str:
    """A text after its edits, which are in order."""
    pieces: list[str] = []
    done = 0
    for edit in edits:
        pieces += (text[done : edit.start], edit.text)
        done = edit.end
    return "".join(pieces) + text[done:]
