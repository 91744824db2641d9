"""Compares what a project's CUDA build compiles with what its HIP build does."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from msgspec import Struct

from cudascope.model.build import Test
from cudascope.model.grammars import grammar
from cudascope.model.index import Unit
from cudascope.program.builds.files import BuildFiles
from cudascope.program.builds.paths import SourcePaths
from cudascope.program.builds.run import Run
from cudascope.program.builds.switches import CUDA, HIP, platform_switched, platforms_named
from cudascope.program.builds.variables import OutOfBudgetError

_CUDA_SWITCH = re.compile(grammar("cuda")["patterns"]["cuda_switch"])


class BuiltMacro(Struct, frozen=True):
    """`value` is None if the macro is undefined. It holds for paths that start with a folder."""

    value: str | None
    folders: tuple[str, ...]


class BuildFacts(Struct, frozen=True):
    """Paths are the scan's.

    `built` has the sources that a HIP build compiles, and `unbuilt` those that it leaves to CUDA's.
    `hip_macros` has the macros on which the two differ, and `always` those that the CUDA build
    defines whatever its options.
    `options` has, for a source that the build compiles only on request, the switch to set.
    `partners` has, for a source, a macro that the build defines exactly when it compiles that.
    """

    built: tuple[str, ...] = ()
    unbuilt: tuple[str, ...] = ()
    hip_macros: dict[str, BuiltMacro] = {}
    always: dict[str, BuiltMacro] = {}
    options: dict[str, str] = {}
    partners: dict[str, str] = {}


def read_builds(
    units: Mapping[str, Unit],
    other_files: Iterable[str],
    prefix: str,
    outside: Callable[[str], Unit | None],
) -> BuildFacts:
    """`prefix` is the scanned folder in its repository, and `outside` indexes a file beyond it."""
    files = BuildFiles(units, prefix, outside)
    paths = SourcePaths(map(files.rooted, (*units, *other_files)))
    cuda_runs: list[Run] = []
    pairs: list[tuple[Run, Run]] = []
    entered: set[str] = set()
    for tops in files.tops():
        tops = [path for path in tops if path not in entered]
        if not any(map(files.may_build_cuda, tops)):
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
        if cuda.gpu_sources and hip.gpu_sources and any(map(files.builds_hip, hip.entered)):
            pairs.append((cuda, hip))
    built = {path for _, hip in pairs for path in hip.sources}
    unbuilt = {path for cuda, _ in pairs for path in cuda.sources} - built
    # A setup.py that does the same for both platforms may only mention ROCm, and not support it.
    meant = [
        hip
        for cuda, hip in pairs
        if _compiled(cuda) != _compiled(hip) or not any(p.endswith(".py") for p in hip.entered)
    ]
    ported = {path for hip in meant for path in hip.sources}
    options, partners = _switches(cuda_runs)
    differing = ((*each, cuda) for cuda, hip in pairs for each in _hip_macros(cuda, hip))
    macros = ((name, given, run) for run in cuda_runs for name, given in run.macros.items())
    always = ((name, "", run) for name, given, run in macros if _is_sure(given))
    return BuildFacts(
        tuple(sorted(map(files.relative, ported))),
        tuple(sorted(map(files.relative, unbuilt))),
        _by_folder(differing, files),
        _by_folder(always, files),
        {files.relative(path): name for path, name in sorted(options.items())},
        {files.relative(path): name for path, name in sorted(partners.items())},
    )


def _is_for_hip(path: str) -> bool:
    return HIP in platforms_named(posixpath.basename(path))


def _run(
    platform: str, tops: list[str], files: BuildFiles, paths: SourcePaths, shared: set[str]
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


def _hip_macros(cuda: Run, hip: Run) -> Iterator[tuple[str, str | None]]:
    yield from ((name, None) for name in cuda.macros if name not in hip.macros and name[0] != "_")
    for name, given in hip.macros.items():
        if name not in cuda.macros and _is_sure(given):
            values = {value for value, _ in given}
            yield name, values.pop() if len(values) == 1 else ""


def _by_folder(
    macros: Iterable[tuple[str, str | None, Run]], files: BuildFiles
) -> dict[str, BuiltMacro]:
    """A repository may hold many builds. A macro on which they disagree stays unknown."""
    values: dict[str, set[str | None]] = defaultdict(set)
    folders: dict[str, set[str]] = defaultdict(set)
    for name, value, run in macros:
        values[name].add(value)
        folders[name].add(files.prefix_of([*run.entered, *run.sources]))
    return {
        name: BuiltMacro(values[name].pop(), tuple(sorted(folders[name])))
        for name in sorted(values)
        if len(values[name]) == 1
    }


def _switches(runs: Sequence[Run]) -> tuple[dict[str, str], dict[str, str]]:
    options: dict[str, str] = {}
    partners: dict[str, str] = {}
    for run in runs:
        beside = {
            given[0].needs: name for name, given in sorted(run.macros.items(), reverse=True)
            if given[0].needs and len(set(given)) == 1
        }  # fmt: skip
        needed = {path: _options_needed(uses, run) for path, uses in run.sources.items()}
        # An option that all of the GPU code needs is the switch for CUDA itself.
        for_all = run.options.intersection(*(needed[path] for path in run.gpu_sources))
        for path, uses in run.sources.items():
            option = min(needed[path] - for_all, default="")
            options[path] = min(options.get(path, option), option)
            partner = beside.get(uses[0], "") if len(set(uses)) == 1 else ""
            partners[path] = min(partners.get(path, partner), partner)
    return (
        {path: name for path, name in options.items() if name},
        {path: name for path, name in partners.items() if name},
    )


def _options_needed(uses: Sequence[tuple[Test, ...]], run: Run) -> set[str]:
    required = ({name for test in needs for name in _required(test)} for needs in uses)
    return set(filter(_is_option, run.options.intersection(*required)))


def _required(test: Test) -> Iterator[str]:
    """The variables that have to be on for a test to hold."""
    if test.op == "on" or (test.op == "is" and test.value in ("1", "ON", "true", "yes")):
        yield test.name
    for part in test.parts if test.op == "and" else ():
        yield from _required(part)


def _is_option(name: str) -> bool:
    return not platform_switched(name) and not _CUDA_SWITCH.fullmatch(name)
