"""Keeps the snapshot of a scan's work in the cache, for the next scan of the same project."""

from msgspec.structs import replace

from cudascope.incremental.snapshot import ScanSnapshot
from cudascope.model.serialization import pack, unpack
from cudascope.model.settings import Settings
from cudascope.pipeline.cache import Cache
from cudascope.program.files import file_ids
from cudascope.program.sources import Sources


class Snapshots:
    """Keys a project by the least id of its files, which outlasts a checkout and most commits.

    If two projects share that path, each finds a snapshot that doesn't fit, and ignores it.
    """

    def __init__(self, cache: Cache, sources: Sources, settings: Settings) -> None:
        self._cache = cache
        least = min(file_ids(source.path for source in sources.files), default=0)
        self._key = cache.snapshot_key(ascii((_for_analysis(settings), least)))

    def last(self) -> ScanSnapshot:
        try:
            last: ScanSnapshot = unpack(self._cache.get(self._key) or b"", ScanSnapshot)
        except ValueError:
            return ScanSnapshot()
        return last

    def keep(self, snapshot: ScanSnapshot) -> None:
        self._cache.put(self._key, pack(snapshot))


def _for_analysis(settings: Settings) -> Settings:
    """The settings, without those that have no part in what a query answers."""
    return replace(
        settings,
        select=(),
        ignore=(),
        findings_only=False,
        compile_commands=None,
        ported={},
        done=(),
        cost_model=None,
        baseline=None,
        jobs=None,
        cache_dir=None,
    )
