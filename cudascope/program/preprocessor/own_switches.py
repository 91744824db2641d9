"""Finds the macros by which a project itself tells its HIP build from its CUDA build."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from cudascope.model.index import Branch
from cudascope.program.builds.facts import BuiltMacro
from cudascope.program.builds.switches import HIP, platform_switched, platforms_named
from cudascope.program.files import File
from cudascope.program.preprocessor.branch_index import BranchIndex
from cudascope.program.preprocessor.includes import Includes
from cudascope.targets.macros import MacroState

_TERM = re.compile(r"\(*\s*(?:defined\s*\(?\s*)?(\w+)[\s)]*")
#: `AMD` alone may be a CPU's maker, or a library that orders sparse matrices.
_SURELY_HIP = re.compile(r"(?i)hip|rocm|amdgpu")
_HIP_RUNTIME, _CUDA_RUNTIME = ("hip/hip_runtime",), ("cuda_runtime", "cuda.h")
_ON, _OFF, _UNKNOWN = MacroState(True, 1), MacroState(False), MacroState(None)


class Switch(NamedTuple):
    """It holds in the files whose paths start with one of the `folders`."""

    on_hip: MacroState
    elsewhere: MacroState
    folders: tuple[str, ...] = ("",)


def own_switches(
    includes: Includes, tested: set[str], built: Mapping[str, BuiltMacro]
) -> dict[str, Switch]:
    """`built` has what the HIP build's own options say of the macros on which it differs."""
    found = {
        name: Switch(_ON, _OFF)
        for name in tested
        if _SURELY_HIP.search(name) and platform_switched(name) == HIP
    }
    for file in includes.direct:
        found.update(_by_headers(file, includes))
    for name in sorted(tested.intersection(built)):
        value, folders = built[name].value, built[name].folders
        if value is None:
            found[name] = Switch(_OFF, _UNKNOWN, folders)
        elif name not in found:
            state = MacroState(True, int(value) if re.fullmatch("[0-9]{1,9}", value) else None)
            found[name] = Switch(state, _OFF if HIP in platforms_named(name) else _UNKNOWN, folders)
    return dict(sorted(found.items()))


def _by_headers(file: File, includes: Includes) -> Iterator[tuple[str, Switch]]:
    """A test that brings in HIP's runtime, and is named for AMD or turns down CUDA's runtime."""
    branches = file.unit.branches
    if not branches or not (hip := _including(file, includes, _HIP_RUNTIME) - {-1}):
        return
    cuda = _including(file, includes, _CUDA_RUNTIME) - {-1}
    for index in sorted(hip):
        earlier = list(_earlier(branches, index))
        has_rival = any(_first(branches, each) == _first(branches, index) for each in cuda)
        test = branches[index].test
        if not test and len(earlier) == 1 and branches[earlier[0]].test.startswith("!"):
            test = branches[earlier[0]].test[1:]
        for name in _alternatives(test):
            if has_rival or platform_switched(name) == HIP:
                yield name, Switch(_ON, _OFF)
        for rival in cuda.intersection(earlier):
            yield from ((n, Switch(_OFF, _UNKNOWN)) for n in _alternatives(branches[rival].test))


def _including(file: File, includes: Includes, headers: tuple[str, ...]) -> set[int]:
    """The branches that include one of the headers, or a file of the project that always does."""
    places = [each.at for each in file.unit.includes if each.path.startswith(headers)]
    for header in includes.direct[file]:
        if _always_includes(header, headers):
            places += [each.at for user, each in includes.includers[header] if user is file]
    return set(map(BranchIndex(file.unit.branches).branch_at, places)) if places else set()


def _always_includes(file: File, headers: tuple[str, ...]) -> bool:
    return any(
        all(b.test == "1" for b in file.unit.branches if b.at < include.at < b.end)
        for include in file.unit.includes
        if include.path.startswith(headers)
    )


def _earlier(branches: tuple[Branch, ...], index: int) -> Iterator[int]:
    while (index := branches[index].previous) >= 0:
        yield index


def _first(branches: tuple[Branch, ...], index: int) -> int:
    return min(_earlier(branches, index), default=index)


def _alternatives(test: str) -> list[str]:
    """The macros of a test such as `defined(A) || B`, any one of which makes it hold."""
    terms = [_TERM.fullmatch(term.strip()) for term in test.split("||")]
    return [term[1] for term in terms if term and not term[1].isdigit()] if all(terms) else []
