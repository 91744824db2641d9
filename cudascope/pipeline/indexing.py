"""Indexes the files of a scan, and the repository's headers that they include.

A unit depends only on its file's content and language, so that is all that the cache goes by.
Whatever joins files, such as a header's macro or the config, is worked out anew on every scan.
"""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing

import msgspec
from msgspec.structs import replace

from cudascope.model.assessment import BlindSpot
from cudascope.model.index import Definition, Unit
from cudascope.model.settings import Settings
from cudascope.pipeline.cache import Cache, cache_folder
from cudascope.pipeline.pool import index_files
from cudascope.pipeline.worker import Job
from cudascope.program.body import Body
from cudascope.program.includes import IncludeResolver
from cudascope.sources.kinds import language_of
from cudascope.sources.read import UnreadableError, read_bytes
from cudascope.sources.tree import Tree

Progress = Callable[[str, int, int], None]

_UNIT = msgspec.msgpack.Decoder(Unit)


class Indexer:
    def __init__(self, tree: Tree, settings: Settings) -> None:
        self._tree = tree
        self._workers = settings.jobs
        self._cache = Cache(cache_folder(settings, tree.folder))
        self._keys: dict[str, str] = {}

    def index(
        self, resolver: IncludeResolver, progress: Progress
    ) -> tuple[dict[str, Unit], list[BlindSpot]]:
        units: dict[str, Unit] = {}
        skipped: list[BlindSpot] = []
        seen = set(self._tree.files)
        pending = self._tree.files
        while pending:
            found: set[str | None] = set()
            with closing(self._units(pending)) as results:
                for done, (file, unit) in enumerate(results, 1):
                    progress("Reading", done, len(pending))
                    if isinstance(unit, str):
                        skipped.append(BlindSpot("skipped", file, 0, unit))
                    else:
                        units[file] = unit
                        found.update(resolver.resolve(each, file) for each in unit.includes)
            pending = sorted(file for file in found if file and file not in seen)
            seen.update(pending)
        self._cache.prune()
        return dict(sorted(units.items())), sorted(skipped)

    def remember(self, bodies: Iterable[Body]) -> None:
        """Adds the IR that was lowered on demand to the cached units, to spare the next scan."""
        if not self._cache.is_on:
            return
        units: dict[str, Unit] = {}
        lowered: dict[str, dict[int, bytes]] = defaultdict(dict)
        places: dict[str, dict[Definition, int]] = {}
        for body in bodies:
            symbol, file = body.symbol, body.symbol.file
            if symbol.definition.code or symbol.expansion:
                continue
            if file.path not in places:
                places[file.path] = {each: i for i, each in enumerate(file.unit.definitions)}
            if (place := places[file.path].get(symbol.definition)) is not None:
                key = self._keys[file.path]
                units[key] = file.unit
                lowered[key][place] = msgspec.msgpack.encode(body.code)
        for key, unit in units.items():
            definitions = list(unit.definitions)
            for place, code in lowered[key].items():
                definitions[place] = replace(definitions[place], code=code)
            encoded = msgspec.msgpack.encode(replace(unit, definitions=tuple(definitions)))
            self._cache.put(key, encoded)
        self._cache.prune()

    def _units(self, files: Sequence[str]) -> Generator[tuple[str, Unit | str]]:
        """Each file's unit, or why it has none. Files with the same content are read once."""
        jobs: dict[str, Job] = {}
        waiting: dict[str, list[str]] = defaultdict(list)
        for file in files:
            try:
                data = read_bytes(self._tree.path(file))
            except UnreadableError as error:
                yield file, str(error)
                continue
            # What a source file includes is C++, whatever it is called.
            language = language_of(posixpath.basename(file)) or "cpp"
            key = self._keys[file] = self._cache.key(data, language)
            if unit := self._cached(key):
                yield file, unit
            else:
                jobs[key] = data, language
                waiting[key].append(file)
        with closing(index_files(jobs, self._workers)) as outcomes:
            for key, outcome in outcomes:
                if isinstance(outcome, bytes):
                    self._cache.put(key, outcome)
                # Definitions compare by identity, so no two files may share theirs.
                for file in waiting[key]:
                    yield file, _UNIT.decode(outcome) if isinstance(outcome, bytes) else outcome

    def _cached(self, key: str) -> Unit | None:
        encoded = self._cache.get(key)
        try:
            return None if encoded is None else _UNIT.decode(encoded)
        except msgspec.DecodeError:
            return None
