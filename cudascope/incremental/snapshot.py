"""What one scan keeps for the next, and how much of that an edit leaves valid."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from hashlib import blake2b

from msgspec import Struct


class CachedResult(Struct, frozen=True, eq=False, array_like=True, gc=False):
    """A batch's encoded results, with the fields of its `Reads`.

    `keys` holds the labels that it looked up in each table, and `answers` is a digest of the
    entries that it got.
    """

    encoded: bytes
    files: dict[int, int]
    words: list[str]
    stems: list[str]
    damaged: list[int]
    cut_short: list[int]
    keys: dict[str, list[str]]
    answers: bytes


class FileState(Struct, frozen=True, array_like=True, gc=False):
    """`key` is the file's in the cache, and `includes` has the path behind each of its includes.

    `setting` is a digest of what the rest of the project decides about it.
    """

    key: str
    id: int
    includes: tuple[str, ...]
    setting: bytes
    #: Whether macros write definitions in it, which its unit doesn't hold.
    has_written: bool


class ScanSnapshot(Struct):
    #: By path.
    files: dict[str, FileState] = {}
    #: A digest of what any piece of work may rest on. With another one, nothing is reused.
    setting: bytes = b""
    #: A digest of the files' paths, their includes and their builds.
    layout: bytes = b""
    #: The macros that some `#if` depends on, and those that may be a specifier or a keyword.
    deciding: list[str] = []
    spellers: list[str] = []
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

    #: By a file's id, the offset from which it may read differently.
    files: dict[int, int] = field(default_factory=dict)
    #: The files in which an id may now stand for another symbol.
    renumbered: set[int] = field(default_factory=set)
    #: The words that may have other users or definitions.
    words: set[str] = field(default_factory=set)
    #: Those words in one string, spelled as stems are.
    stem_text: str = ""

    def mark(self, file: int, start: int = 0) -> None:
        self.files[file] = min(start, self.files.get(file, start))

    def touch(self, read: Mapping[int, int]) -> bool:
        """Whether any of the files has changed in the part that was read."""
        return any(self.files[id] <= read[id] for id in self.files.keys() & read.keys())

    def invalidate(self, result: CachedResult) -> bool:
        """Whether a file or a word that the result was made from has changed."""
        return (
            self.touch(result.files)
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
        return bool(self.before.files)

    @property
    def has_news(self) -> bool:
        """Whether `after` holds anything that `before` doesn't."""
        if not self.is_resumed or self.edits.files or self.edits.words:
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


def note_reads(total: dict[int, int], read: Mapping[int, int]) -> None:
    """Adds to a record of how far each file was read."""
    for id, end in read.items():
        if total.get(id, -1) < end:
            total[id] = end


def digest(value: object) -> bytes:
    data = value if isinstance(value, bytes) else ascii(value).encode()
    return blake2b(data, digest_size=12).digest()
