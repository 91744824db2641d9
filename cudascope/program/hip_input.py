"""Tells the HIP that is the code to assess from the HIP that is a port of the CUDA beside it."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping

from cudascope.frontend.views.hip import conditional_spans, platform_spans
from cudascope.model.index import FUNCTION
from cudascope.program.existing_ports import PORTS, family_of_extension
from cudascope.program.sources import Source
from cudascope.sources.kinds import EXCLUDED, PRODUCT, VENDORED, Scopes, language_of
from cudascope.targets import library_of_header, lookup

_HIP_WORDS = frozenset({*PORTS["hip"]["folders"], "amd", "hipified"})
_PLATFORM_WORDS = _HIP_WORDS | {"cuda", "cu", "nvidia"}
_CALL = re.compile(r"\b(cu\w++)\(")
_PLATFORM = re.compile("(?i)cuda|hip|rocm|_")


def is_hip_file(path: str) -> bool:
    return family_of_extension(path) == "hip" and language_of(path) == "cuda"


def hip_inputs(sources: Mapping[str, Source], scopes: Scopes) -> set[str]:
    """The paths of the files to read as HIP."""
    hip = {path for path, source in sources.items() if _is_hip(source)}
    if not hip:
        return hip
    users = _users(sources)
    cuda = [s for path, s in sources.items() if path not in hip and _is_cuda(s, scopes)]
    if any(scopes.of(path) == PRODUCT for path in hip):
        cuda = [source for source in cuda if scopes.of(source.path) == PRODUCT]
    # A header that has no name to change looks like CUDA, even if only HIP includes it.
    rivals = [s for s in cuda if not (s.path in users and users[s.path].keys() <= hip)]
    if not any(_is_surely_cuda(source, source.path in users) for source in rivals):
        return hip
    ported = _ported([sources[path] for path in hip], rivals)
    ported |= {path for path in hip if scopes.of(path) == VENDORED}
    # A header belongs to the port if only the port, or only a branch for HIP, includes it.
    while more := {
        path
        for path in (hip & users.keys()) - ported
        if all(is_guarded or user in ported for user, is_guarded in users[path].items())
    }:
        ported |= more
    # What the code to assess always includes is part of it, whatever it is called.
    while shared := {
        path
        for path in ported & users.keys()
        if any(user in hip and user not in ported and not g for user, g in users[path].items())
    }:
        ported -= shared
    return {path for path in hip if path not in ported or scopes.is_assigned(path)}


def _is_hip(source: Source) -> bool:
    if is_hip_file(source.path):
        return True
    # A project's own `cuda_bf16.h` is a shim, which lets its CUDA code build with HIP.
    name = posixpath.basename(source.path)
    is_shim = name.startswith("cu") and library_of_header(name) is not None
    return not is_shim and any(note.kind == "hip" for note in source.unit.notes)


def _is_cuda(source: Source, scopes: Scopes) -> bool:
    unit = source.unit
    has_cuda = unit.language == "cuda" or (unit.language == "cpp" and bool(unit.cuda_lines))
    return has_cuda and scopes.of(source.path) != EXCLUDED


def _is_surely_cuda(source: Source, is_included: bool) -> bool:
    if source.unit.language == "cuda" and (not is_included or _kernels(source)):
        return True
    calls = _CALL.findall(" ".join(each.mentions for each in source.unit.definitions))
    return any((api := lookup(name)) and api.listed for name in set(calls))


def _users(sources: Mapping[str, Source]) -> dict[str, dict[str, bool]]:
    """Each header's includers, and whether they include it only for some platform."""
    users: dict[str, dict[str, bool]] = defaultdict(dict)
    for path, source in sources.items():
        spans = list(platform_spans(source.unit.branches))
        spans += [] if _is_hip(source) else conditional_spans(source.unit.branches)
        for include, header in zip(source.unit.includes, source.includes, strict=True):
            is_guarded = any(start <= include.at < end for start, end in spans)
            users[header][path] = is_guarded and users[header].get(path, True)
    return dict(users)


def _ported(hip: Iterable[Source], cuda: list[Source]) -> set[str]:
    """The files that are named for HIP or repeat a CUDA file, and those among mostly such."""
    stems = {_stem(source.path) for source in cuda}
    beside = {(posixpath.dirname(source.path), _stem(source.path)) for source in cuda}
    kernels = {name for source in cuda for name in _kernels(source)}
    above = set.intersection(*(_words(posixpath.dirname(source.path)) for source in cuda))
    folders: dict[str, dict[str, bool]] = defaultdict(dict)
    for source in hip:
        path, own = source.path, _kernels(source)
        is_named = not _HIP_WORDS.isdisjoint(_words(posixpath.splitext(path)[0]) - above)
        folder, stem = posixpath.dirname(path), _stem(path)
        is_twin = 2 * len(own & kernels) > len(own) if own else stem in stems
        folders[folder][path] = is_named or is_twin or (folder, stem) in beside
    every = {path: is_port for files in folders.values() for path, is_port in files.items()}
    ported = {path for path, is_port in every.items() if is_port}
    for files in (*folders.values(), every):
        if 2 * sum(files.values()) > len(files):
            ported.update(files)
    return ported


def _kernels(source: Source) -> set[str]:
    functions = (each for each in source.unit.definitions if each.kind is FUNCTION)
    return {_PLATFORM.sub("", each.name) for each in functions if "__global__" in each.header}


def _words(text: str) -> set[str]:
    return set(re.findall("[a-z0-9]+", text.lower()))


def _stem(path: str) -> tuple[bool, frozenset[str]]:
    """What `scan.cu`, `scan.hip` and `scan.cu.hip` share, and `scan.cuh` doesn't."""
    name, _, extensions = posixpath.basename(path).lower().partition(".")
    is_header = extensions.rpartition(".")[2] in ("h", "hh", "hpp", "hxx", "cuh", "inl")
    return is_header, frozenset(_words(name) - _PLATFORM_WORDS)
