"""The support for other targets that the code already has, and how much of it that covers."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from cudascope.analysis.context import Context
from cudascope.assess.existing_ports.back_ends import back_ends
from cudascope.assess.existing_ports.extensions import Hipified, hipified, pytorch_include
from cudascope.frontend.cpp.conditions import macro_names
from cudascope.model.assessment import ExistingPort, FileSize
from cudascope.model.grammars import grammar
from cudascope.model.index import MACRO
from cudascope.model.location import Location
from cudascope.program.existing_ports import PORTS
from cudascope.program.files import File, Symbol
from cudascope.program.program import Program
from cudascope.sources.tree import Tree
from cudascope.targets import CUDA, LIBRARIES, Target

#: A port needs at least this many `#if`s for its target, and one in so many lines of CUDA.
_LEAST_BRANCHES = 3
_LINES_PER_BRANCH = 1000
#: A file with this many macros that stand for HIP's names is a shim.
_LEAST_RENAMES = 3
_LEAST_COVERAGE = 0.15
_MOST_LOCATIONS = 5
_UNTRANSLATED = frozenset(grammar("ports")["words"]["pytorch_untranslated"])


class _Signs(NamedTuple):
    """What the CUDA sources and their build do for one target."""

    branches: list[tuple[File, int]]
    renames: list[Symbol]
    builds: list[Location]


def existing_ports(
    context: Context, tree: Tree, targets: Sequence[Target], sizes: Sequence[FileSize]
) -> tuple[ExistingPort, ...]:
    program = context.program
    amounts = {size.file: size.device_lines + size.cuda_lines for size in sizes}
    weights = {f: amounts[f.path] for f in program.files if f.counted and amounts.get(f.path)}
    cuda = [f for f in program.files if f in weights or (f.counted and f.unit.language == "cuda")]
    if not weights:
        return ()
    translated = hipified(program, tree, cuda)
    found = [*back_ends(program, tree, cuda), *_written_for(program, weights)]
    for family, target in {target.family: target for target in reversed(targets)}.items():
        signs = _signs(program, target)
        # PyTorch defines USE_ROCM when it hipifies, so its build script need not be in sight.
        is_implied = family == "hip" and not translated.files and _tests(signs, "USE_ROCM")
        if is_implied and (place := pytorch_include(cuda)):
            translated = Hipified(set(cuda), [place], set())
        if not any(port.target == family and port.kind == "in-place" for port in found):
            renamed = translated.files if family == "hip" else set()
            found += _in_place(context, target, signs, weights, renamed)
    found += _hipified(context, translated, weights)
    return tuple(sorted(found, key=lambda port: (port.target, -port.coverage, port.kind)))


def _share(files: set[File], weights: Mapping[File, int]) -> float:
    return sum(weights.get(file, 0) for file in files) / sum(weights.values())


def _port(
    family: str, kind: str, reason: str, places: Sequence[Location], coverage: float
) -> Iterator[ExistingPort]:
    if coverage >= _LEAST_COVERAGE:
        yield ExistingPort(
            target=family,
            kind=kind,
            reason=reason,
            locations=tuple(places[:_MOST_LOCATIONS]),
            coverage=round(coverage, 2),
        )


def _written_for(program: Program, weights: Mapping[File, int]) -> Iterator[ExistingPort]:
    """The port that a scan consists of, where the scanned sources are a port's own."""
    own = [f for f, family in program.ported.items() if family == "hip" and f in weights]
    places = sorted(Location(file.path, 1) for file in own)
    return _port("hip", "in-place", "The code is written in HIP.", places, _share({*own}, weights))


def _hipified(
    context: Context, found: Hipified, weights: Mapping[File, int]
) -> Iterator[ExistingPort]:
    builders = " and ".join(f"`{name}`" for name in sorted(found.builders)) or "PyTorch's build"
    reason = (
        f"With {builders} the sources are hipified at build time, "
        "which does the renames and fixes no hazard."
    )
    uses = [use.api.library for use in context.apis.places if use.symbol.file in found.files]
    left = [library for library in uses if library in _UNTRANSLATED]
    if left:
        titles = " and ".join(LIBRARIES[library] for library in sorted(set(left)))
        reason += f" It leaves the calls to {titles} as they are."
    coverage = _share(found.files, weights) * (1 - len(left) / max(len(uses), 1))
    return _port("hip", "hipified", reason, found.locations, coverage)


def _signs(program: Program, target: Target) -> _Signs:
    def is_own(name: str) -> bool:
        is_defined = any(target.macro(name, device).defined for device in (False, True))
        return is_defined and CUDA.macro(name, True).defined is False

    signs = _Signs([], [], [])
    seen = program.includes.closure(file for file in program.files if file.counted)
    verdicts: dict[str, bool] = {}
    for file in program.files:
        # A vendored library's support for a target says nothing of the code that uses it.
        if not seen >> file.id & 1 or file.scope == "vendored" or file in program.ported:
            continue
        for index, branch in enumerate(file.unit.branches):
            if branch.test not in verdicts:
                verdicts[branch.test] = any(map(is_own, macro_names(branch.test)))
            if verdicts[branch.test] and not branch.error:
                signs.branches.append((file, index))
        notes = (n for n in file.unit.notes if n.kind == "builds" and n.value == target.family)
        signs.builds.extend([file.locate(note.at, note.end) for note in notes][:1])
        if target.family == "hip":
            macros = (symbol for symbol in file.symbols if symbol.kind is MACRO)
            renames = [m for m in macros if m.definition.mentions.startswith(("hip", "HIP"))]
            signs.renames.extend(renames if len(renames) >= _LEAST_RENAMES else ())
    return signs


def _tests(signs: _Signs, macro: str) -> bool:
    return any(macro in file.unit.branches[index].test for file, index in signs.branches)


def _in_place(
    context: Context, target: Target, signs: _Signs, weights: Mapping[File, int], renamed: set[File]
) -> Iterator[ExistingPort]:
    """Coverage is the share of the code that sees the branches, times that of its usable calls."""
    needed = max(_LEAST_BRANCHES, sum(weights.values()) // _LINES_PER_BRANCH)
    if not (signs.renames or len(signs.branches) >= needed or (signs.branches and signs.builds)):
        return
    adapted = {file for file, _ in signs.branches} | {macro.file for macro in signs.renames}
    mask = sum(1 << file.id for file in adapted)
    around = context.program.includes.around
    # A build for the target takes in the files that needed no branch, too.
    built = renamed if signs.builds or len(adapted) > 1 else set()
    covered = {file for file in weights if around[file] & mask} | built
    if target.family == "hip":
        covered = _in_hip_build(context.program, covered)
    if not covered:
        return
    coverage = _share(covered, weights) * _usable_share(context, target, signs, covered, renamed)
    title = PORTS[target.family]["title"] if target.family in PORTS else target.short_title
    count = len(signs.branches)
    parts = [f"{count:,} `#if` test{'s' * (count != 1)} for {title}"] if count else []
    parts += [f"a shim of {len(signs.renames):,} names"] if signs.renames else []
    parts += [f"a {title} build"] if signs.builds else []
    places = [macro.location for macro in signs.renames[:1]] + signs.builds[:1]
    places += [Location(f.path, f.line(f.unit.branches[i].at)) for f, i in signs.branches]
    listed = " and ".join(filter(None, (", ".join(parts[:-1]), parts[-1])))
    reason = f"The CUDA sources have {listed}."
    yield from _port(target.family, "in-place", reason, places, coverage)


def _in_hip_build(program: Program, files: set[File]) -> set[File]:
    """Where the HIP build is seen to leave sources out, a port covers only what that compiles."""
    if not program.unbuilt:
        return files
    built = set(program.builds.built)
    read = program.includes.closure(file for file in program.files if file.path in built)
    return {file for file in files if read & file.bit} - program.unbuilt


def _usable_share(
    context: Context, target: Target, signs: _Signs, covered: set[File], renamed: set[File]
) -> float:
    """The share of CUDA's names and kernels that the target's compiler gets past."""
    program = context.program
    own = context.conditions.of_target(target.name)
    mapped = {macro.name for macro in signs.renames}
    is_hip = target.family == "hip"
    usable = [
        use.symbol.file in renamed
        or use.api.name in mapped
        or (is_hip and (use.api.library in ("device", "thrust") or use.api.name == "dim3"))
        or not use.mask & own
        for use in context.apis.places
        if use.symbol.file in covered
    ]
    share = sum(usable) / len(usable) if usable else 1.0
    if is_hip or not program.kernels:
        return share
    # Only HIP compiles a `__global__` function as it stands.
    replaced = [not program.branch_mask(kernel.symbol) & own for kernel in program.kernels]
    return min(share, sum(replaced) / len(replaced))
