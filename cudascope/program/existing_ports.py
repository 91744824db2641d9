"""Finds the sources of existing ports, which may look like CUDA but are not to be moved."""

import posixpath
import re
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from typing import Any

from cudascope.model.grammars import grammar
from cudascope.program.files import File
from cudascope.program.preprocessor.conditions import Conditions
from cudascope.program.preprocessor.includes import Includes
from cudascope.sources.kinds import EXCLUDED, OUTSIDE, PORT, Scopes
from cudascope.targets import lookup

PORTS: dict[str, dict[str, Any]] = grammar("ports")["targets"]

_FOLDER_WORDS = {word: family for family, port in PORTS.items() for word in port["folders"]}
CUDA_FOLDERS = frozenset(grammar("ports")["words"]["cuda_folders"])
_HEADERS = {family: tuple(port["headers"]) for family, port in PORTS.items()}
_ANY_HEADER = tuple(header for headers in _HEADERS.values() for header in headers)
_CUDA_CALL = re.compile(r"(?<![\w.])(cu\w+)\(")
_CUDA = "cuda"


@lru_cache(maxsize=4096)
def port_folder(folder: str) -> tuple[str, str]:
    """The innermost folder at or above this one that is named for a platform, and the platform."""
    while folder:
        above, name = posixpath.split(folder)
        words = re.split(r"[^a-z0-9]+", name.lower())
        if not CUDA_FOLDERS.isdisjoint(words):
            return folder, _CUDA
        if family := next((_FOLDER_WORDS[word] for word in words if word in _FOLDER_WORDS), ""):
            return folder, family
        folder = above.rstrip("/")
    return "", ""


def family_of_extension(path: str) -> str:
    extension = posixpath.splitext(path)[1].lower()
    return next((family for family, port in PORTS.items() if extension in port["extensions"]), "")


def port_sources(
    files: Sequence[File], other_files: Iterable[str], includes: Includes, conditions: Conditions
) -> dict[File, str]:
    """The files that belong to a port alone, each with its target's family."""
    marked = {file: family for file in files if (family := _mark(file, conditions))}
    signs = [(file.path, family) for file, family in marked.items()]
    signs += [(path, family) for path in other_files if (family := family_of_extension(path))]
    folders = {_folder_of(path) for path, family in signs if _folder_of(path)[1] == family}
    found = {file: family for file, family in marked.items() if PORTS[family].get("alone")}
    found = {f: family for f, family in found.items() if family == "hip" or not _has_kernel(f)}
    if folders:
        found |= {f: _folder_of(f.path)[1] for f in files if _folder_of(f.path) in folders}
    found = {
        file: family
        for file, family in found.items()
        if not _calls_cuda(file) and (family == "hip" or file.unit.language != _CUDA)
    }
    _add_users(found, includes, conditions)
    _drop_shared(found, includes)
    _add_private_headers(found, includes)
    return {file: family for file, family in found.items() if not file.unit.is_hip}


def set_apart(
    ported: Collection[File], files: Sequence[File], with_kernels: set[File], scopes: Scopes
) -> None:
    """Gives a port's sources a scope of their own, unless they are all that there is to scan."""
    inside = [file for file in files if file.scope not in (EXCLUDED, OUTSIDE)]
    rest = [file for file in inside if file not in ported]
    if not with_kernels.isdisjoint(ported):
        has_cuda = any(file in with_kernels or _calls_cuda(file) for file in rest)
    else:
        has_cuda = any(file.unit.cuda_lines or file.unit.language == _CUDA for file in rest)
    for file in inside if has_cuda else ():
        if file in ported and not scopes.is_assigned(file.path):
            file.scope = PORT


def _folder_of(path: str) -> tuple[str, str]:
    return port_folder(posixpath.dirname(path))


def _mark(file: File, conditions: Conditions) -> str:
    """The target whose header a file includes even under nvcc, or whose pragmas it has."""
    for include in file.unit.includes:
        if include.path.startswith(_ANY_HEADER) and _is_sure(file, include.at, conditions):
            return next(f for f, headers in _HEADERS.items() if include.path.startswith(headers))
    return next((note.value for note in file.unit.notes if note.kind == "offload"), "")


def _is_sure(file: File, at: int, conditions: Conditions) -> bool:
    return bool(conditions.truth(file, conditions.branch_at(file, at)).sure & conditions.cuda)


def _has_kernel(file: File) -> bool:
    return any("__global__" in symbol.definition.header for symbol in file.symbols)


def _calls_cuda(file: File) -> bool:
    """Whether a file calls CUDA's APIs more than HIP's. A port may keep a few, under an `#if`."""
    if not file.unit.cuda_lines:
        return False
    words = " ".join(symbol.definition.mentions for symbol in file.symbols)
    apis = (lookup(name) for name in set(_CUDA_CALL.findall(words)))
    count = sum(1 for api in apis if api and api.listed)
    return count > len(set(re.findall(r"\b(?:hip|sycl::)\w+\(", words)))


def _add_users(found: dict[File, str], includes: Includes, conditions: Conditions) -> None:
    """Adds to a port each source that always includes one of its headers, and calls no CUDA."""
    pending = [file for file, family in found.items() if family == "hip"]
    while pending:
        for user, include in includes.includers[pending.pop()]:
            is_new = user not in found and _folder_of(user.path)[1] != _CUDA
            if is_new and _is_sure(user, include.at, conditions) and not _calls_cuda(user):
                found[user] = "hip"
                pending.append(user)


def _drop_shared(found: dict[File, str], includes: Includes) -> None:
    """Takes out of a port the files that CUDA code includes, such as a shim."""
    pending = [f for f in includes.direct if f not in found and f.unit.language == _CUDA]
    seen = set(pending)
    while pending:
        for header in includes.direct[pending.pop()]:
            if header not in seen:
                seen.add(header)
                found.pop(header, None)
                pending.append(header)


def _add_private_headers(found: dict[File, str], includes: Includes) -> None:
    pending = list(found)
    while pending:
        user = pending.pop()
        for header in includes.direct[user]:
            if header in found or _folder_of(header.path)[1] == _CUDA:
                continue
            is_private = all(each in found for each, _ in includes.includers[header])
            if is_private and not header.is_compiled_alone and not _calls_cuda(header):
                found[header] = found[user]
                pending.append(header)
