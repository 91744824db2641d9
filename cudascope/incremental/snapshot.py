"""What one scan keeps for the next, and how much of that an edit leaves valid."""

from dataclasses import dataclass, field
from hashlib import blake2b

from msgspec import Struct


class CachedResult(Struct, frozen=True, eq=False, array_like=True, gc=False):
    """A batch's encoded results, with the fields of its `Reads`.

    `keys` holds the labels that it looked up in each table, and `answers` is a digest of the
    entries that it got.
    """

    encoded: bytes
    files: list[int]
    words: list[str]
    stems: list[str]
    damaged: list[int]
    keys: dict[str, list[str]]
    answers: bytes


class ScanSnapshot(Struct):
    #: Each file's key in the cache, by its path.
    contents: dict[str, str] = {}
    #: A digest of how the files fit together. With another one, nothing is reused.
    layout: bytes = b""
    #: By name, a digest of what linking made of the name's definitions.
    roles: dict[str, bytes] = {}
    #: By the query's name, and then by a digest of the batch's items.
    results: dict[str, dict[bytes, CachedResult]] = {}
    #: The encoded edges of the call graph.
    edges: bytes = b""
    #: The IR that was parsed on demand.
    lowered: dict[str, dict[bytes, bytes]] = {}


@dataclass
class Edits:
    """What may differ from the last scan."""

    #: The ids of the files that may read differently.
    files: set[int] = field(default_factory=set)
    #: The files in which an id may now stand for another symbol.
    renumbered: set[int] = field(default_factory=set)
    #: The words that may have other users or definitions.
    words: set[str] = field(default_factory=set)
    #: Those words in one string, spelled as stems are.
    stem_text: str = ""

    def invalidate(self, result: CachedResult) -> bool:
        """Whether a file or a word that the result was made from has changed."""
        return (
            not self.files.isdisjoint(result.files)
            or not self.words.isdisjoint(result.words)
            or (bool(self.words) and any(stem in self.stem_text for stem in result.stems))
        )


@dataclass
class IncrementalState:
    """`before` is the last scan's snapshot, or an empty one if none fits. `after` is this one's."""

    before: ScanSnapshot = field(default_factory=ScanSnapshot)
    after: ScanSnapshot = field(default_factory=ScanSnapshot)
    edits: Edits = field(default_factory=Edits)

    @property
    def is_resumed(self) -> bool:
        return bool(self.before.contents)

    @property
    def has_news(self) -> bool:
        """Whether `after` holds anything that `before` doesn't."""
        if not self.is_resumed or self.edits.files:
            return True
        return any(
            self.before.results.get(name, {}).get(key) is not result
            for name, results in self.after.results.items()
            for key, result in results.items()
        )

    def keep_unasked(self) -> None:
        """Carries over the results of queries that this scan didn't ask, as of a skipped rule."""
        for name in self.before.results.keys() - self.after.results.keys():
            results = self.before.results[name].items()
            self.after.results[name] = {k: r for k, r in results if not self.edits.invalidate(r)}


def digest(value: object) -> bytes:
    data = value if isinstance(value, bytes) else ascii(value).encode()
    return blake2b(data, digest_size=12).digest()
