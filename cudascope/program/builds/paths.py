"""Finds the sources that a build's word names. Paths here start with `/`, the repository's top."""

import posixpath
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from fnmatch import fnmatchcase

_SOURCES = (".cu", ".hip", ".cpp", ".cc", ".cxx", ".c")
#: An object file, or a hipified copy, stands for the source of the same stem.
_NAMED = (*_SOURCES, ".o", ".obj", ".lo", "*")
_MADE = re.compile(r"(?:\.(?:cu|hip|cpp|cc|cxx|c|o|obj|lo))+$")


class SourcePaths:
    def __init__(self, paths: Iterable[str]) -> None:
        self._by_stem: dict[str, list[str]] = defaultdict(list)
        self._paths = sorted(path for path in paths if path.endswith(_SOURCES))
        for path in self._paths:
            self._by_stem[_stem(path)].append(path)
        self._found: dict[tuple[str, str], list[str]] = {}

    def named(self, word: str, folder: str) -> list[str]:
        """`*` matches within a folder, and `**` across them."""
        if not word.endswith(_NAMED) or word.startswith("-") or not word.strip("*"):
            return []
        if word.startswith("**/"):
            # The word starts with a folder that the build computes.
            folder, word = "/", "**/" + word.rpartition("../")[2].removeprefix("**/")
        path = joined(folder, word)
        if (path, folder) not in self._found:
            self._found[path, folder] = self._search(path, folder)
        return self._found[path, folder]

    def _search(self, path: str, folder: str) -> list[str]:
        stem = _stem(path)
        if "*" in stem:
            is_made = not path.endswith(_SOURCES)
            glob = _MADE.sub(".*", path) if is_made else path
            start = glob.partition("*")[0]
            first, last = (bisect_left(self._paths, start + end) for end in ("", "\U0010ffff"))
            return [each for each in self._paths[first:last] if _matches(each, glob)]
        namesakes = self._by_stem.get(stem, [])
        if path in namesakes:
            return [path]
        bare = _MADE.sub("", path)
        near = namesakes if "*" in bare else [each for each in namesakes if each.startswith(bare)]
        beside = [each for each in near if _matches(_MADE.sub("", each), bare)]
        # Objects are often put in a folder of their own, and make may search for their sources.
        anywhere = [] if path.endswith(_SOURCES) and "*" not in path else namesakes
        return beside or [each for each in anywhere if each.startswith(folder.rstrip("/") + "/")]


def joined(folder: str, path: str) -> str:
    return posixpath.normpath("/" + posixpath.join(folder, path).lstrip("/"))


def _stem(path: str) -> str:
    return _MADE.sub("", posixpath.basename(path))


def _matches(path: str, glob: str) -> bool:
    if "**" in glob:
        return fnmatchcase(path, glob.replace("**/", "*"))
    return path.count("/") == glob.count("/") and fnmatchcase(path, glob)
