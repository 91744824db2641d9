"""Keeps the record of a scan's work in the cache, for the next scan of the same project."""

from cudascope.model.serialization import pack, unpack
from cudascope.model.settings import Settings
from cudascope.pipeline.cache import Cache
from cudascope.pipeline.linking import for_analysis
from cudascope.program.recall import Record
from cudascope.program.sources import Sources


class Records:
    """A project is known by its top-level names, which outlast a fresh checkout and most commits.

    Should two have the same, each finds a record that doesn't fit.
    """

    def __init__(self, cache: Cache, sources: Sources, settings: Settings) -> None:
        self._cache = cache
        names = sorted({source.path.partition("/")[0] for source in sources.files})
        self._key = cache.record_key(ascii((for_analysis(settings), names)))

    def last(self) -> Record:
        try:
            last: Record = unpack(self._cache.get(self._key) or b"", Record)
        except ValueError:
            return Record()
        return last

    def keep(self, record: Record) -> None:
        self._cache.put(self._key, pack(record))
