"""Indexes the files of a scan, and the repository's headers that they include.

A unit depends only on its file's content and language, so that is all that the cache goes by.
"""

from collections import defaultdict
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing

import msgspec

from cudascope.model.assessment import BlindSpot
from cudascope.model.index import Include, Unit
from cudascope.model.settings import Settings
from cudascope.pipeline.cache import Cache
from cudascope.pipeline.workers.index_pool import index_files
from cudascope.pipeline.workers.index_worker import Job
from cudascope.program.builds.facts import read_builds
from cudascope.program.hip_input import hip_inputs, is_hip_file
from cudascope.program.preprocessor.includes import IncludeResolver
from cudascope.program.sources import Source, Sources
from cudascope.sources.decode import decode
from cudascope.sources.kinds import Scopes, language_of
from cudascope.sources.read import UnreadableError
from cudascope.sources.tree import Tree

Progress = Callable[[str, int, int], None]

_UNIT = msgspec.msgpack.Decoder(Unit)


class Indexer:
    def __init__(self, tree: Tree, cache: Cache, settings: Settings) -> None:
        self._tree = tree
        self._workers = settings.jobs
        self._scopes = Scopes(settings)
        #: The files that aren't read in the language that their names give.
        self._languages: dict[str, str] = {}
        self._cache = cache
        self.is_cached = cache.is_on
        self.keys: dict[str, str] = {}
        self.is_disturbed = False

    def index(
        self, resolver: IncludeResolver, forced: Mapping[str, Sequence[str]], progress: Progress
    ) -> tuple[Sources, list[BlindSpot]]:
        """`forced` holds, for a source, the headers that its compile command includes."""
        tree = self._tree
        sources: dict[str, Source] = {}
        skipped: list[BlindSpot] = []
        inside, seen = {*tree.files, *tree.other_files, *tree.hidden_files}, {"", *tree.files}

        def read(pending: Sequence[str]) -> None:
            with closing(self._units(pending)) as results:
                for done, (file, unit) in enumerate(results, 1):
                    progress("Reading", done, len(pending))
                    sources.pop(file, None)
                    if isinstance(unit, str):
                        skipped.append(BlindSpot("skipped", file, 0, unit))
                    else:
                        unit = _with_includes(unit, forced.get(file, ()))
                        headers = tuple([resolver.resolve(i, file) or "" for i in unit.includes])
                        sources[file] = Source(file, unit, file in inside, headers)

        read(tree.files)
        hip = hip_inputs(sources, self._scopes)
        # A port's .hip files are only measured, so that its definitions never stand in for CUDA's.
        ported = {file for file in sources if is_hip_file(file)} - hip
        for file in ported:
            del sources[file], self.keys[file]
            seen.remove(file)
            self._languages[file] = "cpp"
        self._languages |= {file: f"{self._language(file)} as hip" for file in hip}
        read(sorted(hip))
        while pending := sorted({h for each in sources.values() for h in each.includes} - seen):
            seen.update(pending)
            read(pending)
        others = sorted([*tree.other_files, *ported]) if ported else tree.other_files
        self._cache.prune()
        files = [sources[file] for file in sorted(sources)]
        units = {source.path: source.unit for source in files if source.is_inside}
        builds = read_builds(units, others, tree.prefix, self._outside)
        return Sources(files, others, tree.single_file, builds=builds), sorted(skipped)

    def _outside(self, path: str) -> Unit | None:
        """A build file of the repository that lies beyond the scanned path."""
        found = self._tree.locate_own(path)
        units = [unit for _, unit in self._units([found])] if found else []
        return next((unit for unit in units if isinstance(unit, Unit)), None)

    def text(self, file: str) -> str:
        """A file's text, read again. Should it have changed since, `is_disturbed` is set."""
        try:
            data = self._tree.read(file)
        except UnreadableError:
            self.is_disturbed = True
            raise
        self.is_disturbed |= self._key(file, data) != self.keys.get(file)
        return decode(data)

    def scanned_text(self, file: str) -> str:
        """As `text`, where offsets must be exact: a file that has changed is unreadable."""
        data = self._tree.read(file)
        if self._key(file, data) != self.keys.get(file):
            raise UnreadableError(f"{file} changed after it was read")
        return decode(data)

    def cached(self, key: str) -> Unit | None:
        encoded = self._cache.get(key)
        try:
            return None if encoded is None else _UNIT.decode(encoded)
        except msgspec.DecodeError:
            return None

    def _language(self, file: str) -> str:
        """What a source file includes is C++, whatever it is called."""
        return self._languages.get(file) or language_of(file) or "cpp"

    def _key(self, file: str, data: bytes) -> str:
        return self._cache.key(data, self._language(file))

    def _units(self, files: Sequence[str]) -> Generator[tuple[str, Unit | str]]:
        """Each file's unit, or why it has none. Files with the same content are read once."""
        jobs: dict[str, Job] = {}
        waiting: dict[str, list[str]] = defaultdict(list)
        for file in files:
            try:
                data = self._tree.read(file)
            except UnreadableError as error:
                yield file, str(error)
                continue
            key = self.keys[file] = self._key(file, data)
            if unit := self.cached(key):
                yield file, unit
            else:
                jobs[key] = data, self._language(file)
                waiting[key].append(file)
        with closing(index_files(jobs, self._workers)) as outcomes:
            for key, outcome in outcomes:
                if isinstance(outcome, bytes):
                    self._cache.put(key, outcome)
                # Definitions compare by identity, so no two files may share theirs.
                for file in waiting[key]:
                    yield file, _UNIT.decode(outcome) if isinstance(outcome, bytes) else outcome


def _with_includes(unit: Unit, headers: Sequence[str]) -> Unit:
    if not headers:
        return unit
    first = [Include(header, quoted=True, at=-1) for header in headers]
    return msgspec.structs.replace(unit, includes=(*first, *unit.includes))
