"""Which names belong to CUDA's runtime, driver and libraries."""

import re
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from typing import Literal, TypeAlias

from msgspec import Struct

from cudascope.targets.globs import GlobTable
from cudascope.targets.schema import DATA, read

Kind: TypeAlias = Literal["function", "type", "constant"]

#: CUDA itself, as opposed to the libraries built on it.
CORE_LIBRARIES = frozenset({"runtime", "driver", "device"})


class ApiName(Struct, frozen=True):
    """A name of one of NVIDIA's APIs.

    `listed` is False if only its prefix or namespace was recognised; `kind` is then a guess.
    `topic` names the family of features that it belongs to, such as `texture`, if any.
    """

    name: str
    library: str
    kind: Kind = "function"
    listed: bool = True
    topic: str = ""


class _Library(Struct, frozen=True, forbid_unknown_fields=True):
    title: str
    names: str = ""
    headers: str = ""
    links: str = ""


class _Index(Struct, frozen=True, forbid_unknown_fields=True):
    lookalikes: str
    topics: dict[str, str]
    libraries: dict[str, _Library]


def _table(patterns: Mapping[str, str]) -> GlobTable[str]:
    return GlobTable((glob, key) for key, globs in patterns.items() for glob in globs.split())


_INDEX = read(DATA / "catalog" / "libraries.toml", _Index)

#: Each library's title, by id.
LIBRARIES: Mapping[str, str] = {key: library.title for key, library in _INDEX.libraries.items()}

_PREFIXES = _table({key: library.names for key, library in _INDEX.libraries.items()})
_HEADERS = _table({key: library.headers for key, library in _INDEX.libraries.items()})
_LINKS = _table({key: library.links for key, library in _INDEX.libraries.items()})
_LOOKALIKES = _table({"lookalike": _INDEX.lookalikes})
_TOPICS = _table(_INDEX.topics)


@cache
def _listed() -> dict[str, tuple[str, Kind]]:
    rows: dict[str, tuple[str, Kind]] = {}
    file = read(DATA / "catalog" / "names.toml", dict[str, dict[Kind, str]])
    for library, kinds in file.items():
        for kind, names in kinds.items():
            rows.update(dict.fromkeys(names.split(), (library, kind)))
    return rows


def listed_names() -> Iterable[str]:
    """Every name that the catalog spells out."""
    return _listed().keys()


@lru_cache(maxsize=1 << 16)
def lookup(name: str) -> ApiName | None:
    """The API that a plain or qualified name, without template arguments, belongs to."""
    name = name.removeprefix("::")
    if row := _listed().get(name):
        return ApiName(name, *row, topic=_TOPICS.get(name) or "")
    library = _PREFIXES.get(name)
    if library is None or ("::" not in name and _is_lookalike(name)):
        return None
    return ApiName(name, library, _guess_kind(name), False, _TOPICS.get(name) or "")


@cache
def members_of(namespace: str) -> frozenset[str]:
    """The listed names in a namespace, as a using-directive would spell them."""
    prefix = f"{namespace}::"
    return frozenset(name.removeprefix(prefix) for name in _listed() if name.startswith(prefix))


def _is_lookalike(name: str) -> bool:
    """Projects name their error checks after a library, and their variables after its types."""
    return _LOOKALIKES.get(name) is not None or f"{name}_t" in _listed()


def _guess_kind(name: str) -> Kind:
    last = name.rpartition("::")[2]
    if last.isupper():
        return "constant"
    return "type" if last.endswith("_t") or last[:1].isupper() else "function"


def library_of_header(path: str) -> str | None:
    """The library of a header, given as it stands in an `#include`."""
    path = path.strip('<>"').replace("\\", "/")
    return _HEADERS.get(path.rpartition("include/")[2])


def library_of_link_name(name: str) -> str | None:
    """The library that `cublas`, `-lcublas`, `libcublas.so.12` or `CUDA::cublas` links."""
    name = re.split(r"[/\\]", name.lower())[-1].removeprefix("-l").removeprefix(":")
    if variable := re.fullmatch(r"\$[({](?:cuda_)?(\w+?)_(?:library|libraries|libs?)[)}]", name):
        name = variable[1]
    name = re.sub(r"\.(?:so[.\d]*|a|lib|dll|dylib)$", "", name).rpartition("::")[2]
    return _LINKS.get(re.sub(r"^lib|_static(?:_nocallback)?$", "", name))
