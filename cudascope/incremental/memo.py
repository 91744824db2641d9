"""Keeps the answers of queries for the length of a scan."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any

from cudascope.incremental.codec import Codec
from cudascope.incremental.snapshot import CachedResult
from cudascope.incremental.table import Summary, Table
from cudascope.incremental.trace import Reads, Trace

#: Every table query by its name, which is how a cached result refers to it.
TABLES: dict[str, tuple[Callable[[Any], Mapping[Any, Any]], Summary]] = {}


class QueryMemo:
    """Each query runs in a new context, so no answer depends on what was asked before it."""

    def __init__(self, trace: Trace, codec: Codec, new_context: Callable[[], Any]) -> None:
        self.trace = trace
        self.codec = codec
        self._new_context = new_context
        self._answers: dict[tuple[object, ...], tuple[Any, Reads]] = {}
        self._tables: dict[str, tuple[Table[Any, Any], Reads]] = {}
        #: How many queries and batches are running, one inside another.
        self.depth = 0

    @contextmanager
    def isolated(self) -> Iterator[tuple[Any, Reads]]:
        """A context with empty memos, and the record of what is read while it is open."""
        self.depth += 1
        try:
            with self.trace.recording() as reads, closing(self._new_context()) as context:
                yield context, reads
        finally:
            self.depth -= 1

    def ask(self, function: Callable[..., Any], args: tuple[Hashable, ...]) -> Any:
        """The function's answer. Its reads count as the caller's, on a hit too."""
        known = self._answers.get((function, args))
        if known is None:
            with self.isolated() as (context, reads):
                known = self._answers[function, args] = function(context, *args), reads
        self.trace.reads.inner.add(known[1])
        return known[0]

    def table(self, name: str) -> Table[Any, Any]:
        """A table query's answer. Its reads stay its own, since every scan computes it anew."""
        if name not in self._tables:
            function, summary = TABLES[name]
            with self.isolated() as (context, reads):
                data = function(context)
            self._tables[name] = Table(name, data, summary, self.trace, self.codec), reads
        return self._tables[name][0]

    def all_reads(self) -> Iterator[Reads | CachedResult]:
        """The reads that the answers used so far were made from."""
        pending, tables = [self.trace.reads], set[str]()
        while pending:
            for reads in pending.pop().with_inner():
                yield reads
                for name in reads.keys.keys() - tables:
                    tables.add(name)
                    self.table(name)
                    pending.append(self._tables[name][1])
