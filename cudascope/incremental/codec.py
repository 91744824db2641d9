"""What the runner has to be told about the objects that stand in items and results."""

from collections.abc import Hashable, Iterable
from typing import Any, Protocol


class Codec(Protocol):
    """Items and results are msgspec data, in which the program's own objects may stand."""

    def encode(self, thing: Any) -> int:
        """The id of such an object."""

    def decode(self, kind: type, id: int) -> object:
        """The object with an id. Raises LookupError if there is none."""

    def fingerprint(self, thing: Any) -> object:
        """Plain data that is the same in two scans only if the object is."""

    def label(self, key: Hashable) -> str:
        """A name for a table's key that outlasts edits. Several keys may share one."""

    def file_of(self, item: object) -> int:
        """The id of the file that an item is about."""

    def files(self) -> Iterable[int]:
        """The ids of all files, with neighbours next to each other."""
