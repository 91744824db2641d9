"""Keeps the record of a scan's work in the cache, for the next scan of the same paths."""

from cudascope.model.packing import pack, unpack
from cudascope.model.settings import Settings
from cudascope.pipeline.cache import Cache
from cudascope.pipeline.linking import for_analysis
from cudascope.program.recall import Record
from cudascope.program.sources import Sources


class Records:
    def __init__(self, cache: Cache, sources: Sources, settings: Settings) -> None:
        self._cache = cache
        self.is_on = cache.is_on
        paths = [source.path for source in sources.files]
        self._key = cache.record_key(ascii((for_analysis(settings), paths)))
        self._stored = cache.get(self._key)

    def last(self) -> Record | None:
        try:
            last: Record = unpack(self._stored or b"", Record)
        except ValueError:
            return None
        return last

    def keep(self, record: Record) -> None:
        encoded = pack(record)
        if self._stored != memoryview(encoded):
            self._cache.put(self._key, encoded)
