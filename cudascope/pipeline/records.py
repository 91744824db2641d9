"""Keeps the record of a scan's work in the cache, for the next scan of the same paths."""

import msgspec

from cudascope.model.settings import Settings
from cudascope.pipeline.cache import Cache
from cudascope.pipeline.linking import for_analysis
from cudascope.program.recall import Record
from cudascope.program.sources import Sources


class Records:
    def __init__(self, cache: Cache, sources: Sources, settings: Settings) -> None:
        self._cache = cache
        paths = [source.path for source in sources.files]
        self._key = cache.record_key(ascii((for_analysis(settings), paths)))
        self._stored = cache.get(self._key)

    @property
    def has_one(self) -> bool:
        return self._stored is not None

    def last(self) -> Record | None:
        try:
            return msgspec.msgpack.decode(self._stored or b"", type=Record)
        except msgspec.DecodeError:
            return None

    def keep(self, record: Record) -> None:
        encoded = msgspec.msgpack.encode(record)
        if self._stored != memoryview(encoded):
            self._cache.put(self._key, encoded)
