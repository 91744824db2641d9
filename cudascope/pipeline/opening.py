"""The first stages of a scan: its files are indexed and linked, with what the cache holds."""

from collections.abc import Sequence

from msgspec.structs import replace

from cudascope.model.settings import Settings
from cudascope.pipeline.cache import Cache, cache_folder
from cudascope.pipeline.indexing import Indexer, Progress
from cudascope.pipeline.linking import link
from cudascope.pipeline.snapshots import Snapshots
from cudascope.program.compile_commands import read_database
from cudascope.program.preprocessor.includes import IncludeResolver
from cudascope.program.rescans.resume import next_snapshot
from cudascope.sources.tree import Tree
from cudascope.targets import Target


class Opened:
    """`skipped` names the files that couldn't be indexed."""

    def __init__(
        self, tree: Tree, settings: Settings, targets: Sequence[Target], report: Progress
    ) -> None:
        database = read_database(tree, settings.compile_commands)
        settings = replace(settings, defines={**database.defines, **settings.defines})
        self._cache = Cache(cache_folder(settings, tree.folder))
        self.indexer = Indexer(tree, self._cache, settings)
        resolver = IncludeResolver(tree, database.search_path, bool(settings.compile_commands))
        self.sources, self.skipped = self.indexer.index(resolver, database.forced_includes, report)
        report("Linking", 0, 3)
        self._snapshots = Snapshots(self._cache, self.sources, settings)
        self._last = last = self._snapshots.last()
        sources = replace(self.sources, lowered=last.lowered)
        self.context = link(sources, settings, targets, last, self.indexer)
        self.context.program.notes += database.notes
        self.context.program.blind_spots += database.blind_spots

    def keep(self) -> None:
        """Stores the work that was done since, for the next scan."""
        state = self.context.runner.state
        if self._cache.is_on and state.has_news and not self.indexer.is_disturbed:
            self._snapshots.keep(next_snapshot(self.context.program, state, self._last))
        self._cache.prune()
