"""Compares what a project's CUDA build compiles with what its HIP build does."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from msgspec import Struct

from cudascope.model.build import Step, Test
from cudascope.model.grammars import grammar
from cudascope.model.index import Unit
from cudascope.program.builds.paths import SourcePaths
from cudascope.program.builds.run import Run
from cudascope.program.builds.switches import CUDA, HIP, platform_switched, platforms_named
from cudascope.program.builds.variables import OutOfBudgetError

_TOP_FILES = grammar("build")["top_files"]["names"]
_CUDA_SWITCH = re.compile(grammar("cuda")["patterns"]["cuda_switch"])


class BuildFacts(Struct, frozen=True):
    """Paths are the scan's.

    `built` has the sources that a HIP build compiles, and `unbuilt` those that it leaves to CUDA's.
    `hip_macros` has the macros on which the two differ: HIP's value, or None if it has none.
    `always` has the macros that the CUDA build defines whatever its options.
    `options` has, for a source that the build compiles only on request, the switch to set.
    `partners` has, for a source, a macro that the build defines exactly when it compiles that.
    """

    built: tuple[str, ...] = ()
    unbuilt: tuple[str, ...] = ()
    hip_macros: dict[str, str | None] = {}
    always: tuple[str, ...] = ()
    options: dict[str, str] = {}
    partners: dict[str, str] = {}


def read_builds(
    units: Mapping[str, Unit],
    other_files: Iterable[str],
    prefix: str,
    outside: Callable[[str], Unit | None],
) -> BuildFacts:
    """`prefix` is the scanned folder in its repository, and `outside` indexes a file beyond it."""
    files = _Files(units, prefix, outside)
    paths = SourcePaths(map(files.rooted, (*units, *other_files)))
    cuda_runs: list[Run] = []
    pairs: list[tuple[Run, Run]] = []
    entered: set[str] = set()
    for tops in files.tops():
        if not (tops := [path for path in tops if path not in entered]):
            continue
        had_hip, own = files.has_hip, [path for path in tops if not _is_for_hip(path)]
        cuda = _run(CUDA, own, files, paths, set())
        if files.has_hip != had_hip:
            # A file beyond the scan builds for HIP, so this time functions are followed.
            cuda = _run(CUDA, own, files, paths, set())
        entered |= cuda.entered
        cuda_runs.append(cuda)
        builders = [path for path in tops if files.may_build_hip(path, cuda.entered)]
        hip = _run(HIP, builders, files, paths, cuda.shared)
        entered |= hip.entered
        # A HIP build that compiles none of the scanned GPU code was misread, or is another's.
        if hip.gpu_sources and any(map(files.builds_hip, hip.entered)):
            pairs.append((cuda, hip))
    built = {path for _, hip in pairs for path in hip.sources}
    unbuilt = {path for cuda, _ in pairs for path in cuda.sources} - built
    # A script that does the same for both platforms may only mention ROCm, and not support it.
    unlike = [hip for cuda, hip in pairs if _compiled(cuda) != _compiled(hip)]
    ported = {path for hip in unlike for path in hip.sources}
    options, partners = _switches(cuda_runs)
    always = (n for run in cuda_runs for n, given in run.macros.items() if _is_sure(given))
    return BuildFacts(
        tuple(sorted(map(files.relative, ported))),
        tuple(sorted(map(files.relative, unbuilt))),
        dict(sorted(_hip_macros(pairs))),
        tuple(sorted(set(always))),
        {files.relative(path): name for path, name in sorted(options.items())},
        {files.relative(path): name for path, name in sorted(partners.items())},
    )


class _Files:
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

    def may_build_hip(self, path: str, entered: set[str]) -> bool:
        """A CMake build may turn to HIP in any of its files, and a lone Makefile only in itself."""
        has_parts = path.endswith(".txt") or any(each.endswith(".mk") for each in entered)
        return self.builds_hip(path) or (has_parts and self.has_hip)


def _is_for_hip(path: str) -> bool:
    return HIP in platforms_named(posixpath.basename(path))


def _run(
    platform: str, tops: list[str], files: _Files, paths: SourcePaths, shared: set[str]
) -> Run:
    """A build that can't be read to its end is taken to say nothing."""
    # Following functions takes most of the time, and matters only in comparing two builds.
    run = Run(platform, files.steps, paths, shared, follows_calls=files.has_hip)
    try:
        for path in tops:
            run.start(path)
    except (OutOfBudgetError, RecursionError):
        entered, run = run.entered, Run(platform, files.steps, paths, shared, follows_calls=False)
        run.entered = entered
    return run


def _compiled(run: Run) -> tuple[set[str], set[str]]:
    return set(run.sources), set(run.macros)


def _is_sure(given: Iterable[tuple[str, tuple[Test, ...]]]) -> bool:
    return any(not needs for _, needs in given)


def _hip_macros(pairs: Sequence[tuple[Run, Run]]) -> Iterator[tuple[str, str | None]]:
    on_cuda = {name for cuda, _ in pairs for name in cuda.macros}
    on_hip = {name: given for _, hip in pairs for name, given in hip.macros.items()}
    yield from ((name, None) for name in on_cuda - on_hip.keys() if not name.startswith("_"))
    for name, given in on_hip.items():
        if name not in on_cuda and _is_sure(given):
            values = {value for value, _ in given}
            yield name, values.pop() if len(values) == 1 else ""


def _switches(runs: Sequence[Run]) -> tuple[dict[str, str], dict[str, str]]:
    options: dict[str, str] = {}
    partners: dict[str, str] = {}
    for run in runs:
        beside = {
            given[0].needs: name for name, given in sorted(run.macros.items(), reverse=True)
            if given[0].needs and len(set(given)) == 1
        }  # fmt: skip
        for path, uses in run.sources.items():
            needed = [
                {n for test in needs for n in _required(test)} & run.options for needs in uses
            ]
            option = min(filter(_is_option, set.intersection(*needed)), default="")
            options[path] = min(options.get(path, option), option)
            partner = beside.get(uses[0], "") if len(set(uses)) == 1 else ""
            partners[path] = min(partners.get(path, partner), partner)
    return (
        {path: name for path, name in options.items() if name},
        {path: name for path, name in partners.items() if name},
    )


def _required(test: Test) -> Iterator[str]:
    """The variables that have to be on for a test to hold."""
    if test.op == "on" or (test.op == "is" and test.value in ("1", "ON", "true", "yes")):
        yield test.name
    for part in test.parts if test.op == "and" else ():
        yield from _required(part)


def _is_option(name: str) -> bool:
    return not platform_switched(name) and not _CUDA_SWITCH.fullmatch(name)
