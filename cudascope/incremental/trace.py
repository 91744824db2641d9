"""Records what the running query reads."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from contextlib import contextmanager

from cudascope.incremental.snapshot import CachedResult


class Reads:
    """The inputs of one query or batch. Files and symbols stand as their ids."""

    __slots__ = ("cut_short", "damaged", "files", "inner", "keys", "stems", "words")

    def __init__(self) -> None:
        #: For each file, the offset up to which it was read, beyond the names and heads that it
        #: declares. An edit further down changes nothing for the reader.
        self.files: dict[int, int] = {}
        #: The words whose users or definitions were asked for.
        self.words: set[str] = set()
        #: The stems that words were searched by.
        self.stems: set[str] = set()
        #: The keys that were looked up, by the name of their table.
        self.keys: defaultdict[str, set[Hashable]] = defaultdict(set)
        #: The definitions that were read although part of them didn't parse.
        self.damaged: set[int] = set()
        #: The definitions about which a question ran out of budget.
        self.cut_short: set[int] = set()
        #: The reads of the queries whose answers were used. A reference makes a hit cheap.
        self.inner: set[Reads | CachedResult] = set()

    def with_inner(self) -> "set[Reads | CachedResult]":
        """These reads, and those of every query that was used, however indirectly."""
        found: set[Reads | CachedResult] = {self}
        pending = [self]
        while pending:
            new = pending.pop().inner - found
            found |= new
            pending += (each for each in new if isinstance(each, Reads))
        return found


class Trace:
    """The program's accessors add to `reads`, which belongs to the innermost running query."""

    __slots__ = ("reads",)

    def __init__(self) -> None:
        self.reads = Reads()

    @contextmanager
    def recording(self) -> Iterator[Reads]:
        """Keeps the reads of a block apart from those of the code around it."""
        outer, self.reads = self.reads, Reads()
        try:
            yield self.reads
        finally:
            self.reads = outer
