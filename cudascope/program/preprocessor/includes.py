"""Finds the file behind each `#include`, with no build to give the search path."""

import os
import posixpath
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property, partial

from cudascope.model.grammars import grammar
from cudascope.model.index import Include
from cudascope.program.files import TEMPLATE_SUFFIXES, File
from cudascope.program.scc import propagate
from cudascope.sources.tree import Tree

_SYSTEM = frozenset(grammar("files")["headers"]["system"])


class IncludeResolver:
    def __init__(
        self, tree: Tree, search_path: Sequence[str] = (), is_local_build: bool = False
    ) -> None:
        """Only for a build that the user named, `is_local_build`, are git-ignored headers read."""
        self._tree = tree
        self._locate = tree.locate if is_local_build else tree.locate_own
        self._search_path = search_path
        self._listed = frozenset(tree.files)
        self._known: dict[tuple[str, str, bool], str | None] = {}
        self._endings: dict[str, list[str]] = {}

    def resolve(self, include: Include, includer: str) -> str | None:
        key = (includer.rpartition("/")[0], include.path, include.quoted)
        if key not in self._known:
            self._known[key] = self._search(*key) or self._template(key[0], include.path)
        return self._known[key]

    def _search(self, folder: str, path: str, quoted: bool) -> str | None:
        if _is_system(path) and not quoted:
            return None
        path = posixpath.normpath(path)
        direct = [posixpath.normpath(posixpath.join(f, path)) for f in (folder, *self._search_path)]
        for candidate in direct:
            if candidate in self._listed:
                return candidate
        if posixpath.isabs(path):
            return None
        if quoted and (beside := self._locate(direct[0])):
            return beside
        named = self._by_name.get(posixpath.basename(path).lower(), [])
        matches = [f for f in direct if f in named] or self._ending_in(path)
        if _is_system(path) or not matches:
            # Code written on Windows may spell a name in any case.
            matches = [f for f in named if f.lower() == direct[0].lower()]
        if not matches:
            return None
        origin = f"{folder}/" if folder else ""
        best = min(matches, key=partial(distance, origin)) if matches[1:] else matches[0]
        return best if best in self._listed else self._tree.locate(best)

    def _template(self, folder: str, path: str) -> str | None:
        """The template that the build makes a header from, as `config.h.in` for `config.h`."""
        named = () if _is_system(path) else self._templates.get(posixpath.basename(path), ())
        return min(named, key=partial(distance, f"{folder}/"), default=None)

    @cached_property
    def _templates(self) -> dict[str, list[str]]:
        table = defaultdict(list)
        for file in self._tree.files:
            if file.endswith(TEMPLATE_SUFFIXES):
                table[posixpath.basename(file).rpartition(".")[0]].append(file)
        return table

    def _ending_in(self, path: str) -> list[str]:
        if path not in self._endings:
            tail, prefix = "/" + path.rpartition("../")[2], self._tree.prefix
            named = self._by_name.get(posixpath.basename(path).lower(), [])
            rooted = (f for f in named if posixpath.normpath(f"/{prefix}{f}").endswith(tail))
            self._endings[path] = list(rooted)
        return self._endings[path]

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        table = defaultdict(list)
        for file in self._tree.repository_files:
            table[posixpath.basename(file).lower()].append(file)
        return table


def _is_system(path: str) -> bool:
    return path in _SYSTEM or "." not in path or path.split("/")[0] + "/" in _SYSTEM


def distance(origin: str, path: str) -> tuple[int, int, int, str]:
    """Sorts paths by how near they are to `origin`: shared folders, then a shared spelling."""
    shared = os.path.commonprefix([origin, path])  # noqa: RUF071  letters matter too
    return -shared.count("/"), path.count("/"), -len(shared), path


class Includes:
    """The include graph. Sets of files are bit masks over their numbers."""

    def __init__(self, files: Sequence[File], resolved: Iterable[Sequence[str]]) -> None:
        """`resolved` holds, for each file, the path behind each of its includes."""
        by_path = {file.path: file for file in files}
        self.direct: dict[File, list[File]] = {file: [] for file in files}
        self.includers: dict[File, list[tuple[File, Include]]] = {file: [] for file in files}
        self.missing: list[tuple[File, Include]] = []
        self.resolved = list(resolved)
        for file, paths in zip(files, self.resolved, strict=True):
            for include, path in zip(file.unit.includes, paths, strict=True):
                if found := by_path.get(path):
                    self.direct[file].append(found)
                    self.includers[found].append((file, include))
                elif not _is_system(include.path):
                    self.missing.append((file, include))
        upward = {file: [user for user, _ in users] for file, users in self.includers.items()}
        #: For each file, itself and all that it includes.
        self.below = propagate({file: file.bit for file in files}, upward.__getitem__)

    @cached_property
    def around(self) -> dict[File, int]:
        """For each file, all that is compiled with it: a header may use its includer's names."""
        return propagate(self.below, self.direct.__getitem__)

    def closure(self, roots: Iterable[File]) -> int:
        mask = 0
        for root in roots:
            mask |= self.below[root]
        return mask
