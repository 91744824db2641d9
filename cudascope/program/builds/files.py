"""The build files of a scan, and those above it that build its sources."""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence

from cudascope.model.build import Enter, Step
from cudascope.model.grammars import grammar
from cudascope.model.index import Unit
from cudascope.program.builds.switches import HIP

_TOP_FILES = grammar("build")["top_files"]["names"]


class BuildFiles:
    """The build files, by their paths from the repository's top."""

    def __init__(
        self, units: Mapping[str, Unit], prefix: str, outside: Callable[[str], Unit | None]
    ) -> None:
        self._top = posixpath.normpath(f"/{prefix}")
        self._outside = outside
        self._units: dict[str, Unit | None] = {
            self.rooted(path): unit for path, unit in units.items() if unit.steps
        }
        self._inside = list(self._units)
        self.has_hip = any(map(self.builds_hip, self._inside))

    def rooted(self, path: str) -> str:
        return posixpath.normpath(posixpath.join(self._top, path))

    def relative(self, path: str) -> str:
        return posixpath.relpath(path, self._top)

    def prefix_of(self, paths: Sequence[str]) -> str:
        """How the scan's paths start in the folder that holds all of these."""
        folder = self.relative(posixpath.commonpath(list(map(posixpath.dirname, paths))))
        return f"{folder}/" if folder.strip("./") else ""

    def tops(self) -> Iterator[list[str]]:
        """The files that a build may start at, a folder at a time, outermost first."""
        parts = self._top.strip("/").split("/")
        above = ["/" + "/".join(parts[:depth]) for depth in range(len(parts)) if parts[0]]
        found = [posixpath.join(folder, name) for folder in above for name in _TOP_FILES]
        folders = defaultdict(list)
        for path in (*filter(self.steps, found), *self._inside):
            if not path.endswith((".cmake", ".mk", ".mak")):
                folders[posixpath.dirname(path)].append(path)
        return (folders[f] for f in sorted(folders, key=lambda f: (f.rstrip("/").count("/"), f)))

    def steps(self, path: str) -> Sequence[Step]:
        if path not in self._units:
            folder, name = posixpath.split(path)
            is_inside = f"{folder}/".startswith(self._top.rstrip("/") + "/")
            is_above = f"{self._top}/".startswith(folder.rstrip("/") + "/")
            # The folders beside the scanned one may be thousands, and build sources of their own.
            is_wanted = not is_inside and (is_above or name != "CMakeLists.txt") and "*" not in path
            self._load(path, self._outside(self.relative(path)) if is_wanted else None)
        unit = self._units[path]
        return unit.steps if unit else ()

    def builds_hip(self, path: str) -> bool:
        unit = self._units.get(path)
        return bool(unit and any(n.kind == "builds" and n.value == HIP for n in unit.notes))

    def _load(self, path: str, unit: Unit | None) -> None:
        self._units[path] = unit
        self.has_hip |= self.builds_hip(path)

    def may_build_cuda(self, path: str) -> bool:
        """A Makefile has to show a sign of CUDA or HIP, or include one that may."""
        unit = self._units.get(path)
        if unit is None or unit.language != "make" or self.builds_hip(path):
            return True
        return bool(unit.code_lines) or any(isinstance(step, Enter) for step in unit.steps)

    def may_build_hip(self, path: str, entered: set[str]) -> bool:
        """A CMake build may turn to HIP in any of its files, and a lone Makefile only in itself."""
        has_parts = path.endswith(".txt") or any(each.endswith(".mk") for each in entered)
        return self.builds_hip(path) or (has_parts and self.has_hip)
