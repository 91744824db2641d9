"""The form of the data files, which CONTRIBUTING.md describes."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any, Literal, TypeAlias, TypeVar

import msgspec
from msgspec import Struct

from cudascope.model.errors import CudascopeError
from cudascope.model.hazard import Effect

DATA = Path(__file__).parent / "data"

T = TypeVar("T")
Status: TypeAlias = Literal["available", "similar", "none", "unknown"]
#: What the target's translator does with a name. `stub`: it deletes the call or fakes its result.
#: `experimental`: it renames it only when asked to.
Translation: TypeAlias = Literal["automatic", "experimental", "stub", "none", "unknown"]


class _Table(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Limits(_Table, frozen=True):
    """A device's limits. 0 means that the figure varies, isn't known or doesn't apply.

    `grid_x`, `grid_y` and `grid_z` count blocks, and `grid_threads` the threads in one dimension.
    `unverified` names the fields that were not checked against a source.
    """

    simd_width: int = 0
    mask_bits: int = 0
    shared_bytes: int = 0
    banks: int = 0
    threads_per_block: int = 0
    block_z: int = 0
    grid_x: int = 0
    grid_y: int = 0
    grid_z: int = 0
    grid_threads: int = 0
    fp64: bool = True
    unverified: tuple[str, ...] = ()


class Bound(_Table, frozen=True):
    """A strict comparison with a number, or with the limit of that name."""

    above: int | str | None = None
    below: int | str | None = None


Test: TypeAlias = bool | int | str | tuple[str, ...] | Bound


class Case(_Table, frozen=True):
    """One outcome of a rule. The first case whose `when` holds decides.

    `routine` marks a fault whose fix is a routine edit, and is priced as one.
    """

    fix: str
    effect: Effect | None = None
    when: dict[str, Test] = {}
    verified: bool = True
    routine: bool = False


class Macros(_Table, frozen=True):
    """Names or globs. Those in `device` exist in the device pass only; `values` gives numbers.

    `at_least` gives the lowest value of a macro whose value isn't known.
    """

    unknown: tuple[str, ...] = ()
    device: tuple[str, ...] = ()
    defined: tuple[str, ...] = ()
    undefined: tuple[str, ...] = ()
    values: dict[str, int] = {}
    at_least: dict[str, int] = {}


class Support(_Table, frozen=True):
    """What replaces the whitespace-separated `names`: `name`, or what follows a name's `=`."""

    names: str
    status: Status
    name: str = ""
    version: str = ""
    translation: Translation = "unknown"
    verified: bool = True


class SupportTable(_Table, frozen=True):
    """Support name by name. `renames` swaps the prefix of available names that have no `=`."""

    groups: tuple[Support, ...]
    renames: dict[str, str] = {}


class LibrarySupport(_Table, frozen=True):
    """What replaces a library. With `renames`, the whole API carries over under those prefixes."""

    status: Status
    name: str = ""
    version: str = ""
    verified: bool = True
    renames: dict[str, str] = {}
    #: It doesn't mirror NVIDIA's, so a name with no mapping has to be worked out.
    own_api: bool = False


class Hardware(_Table, frozen=True):
    """A variant of a target, whose limits and macros override the target's.

    `chips` has the other names of each processor that defines a macro of its own name, such as
    `__gfx942__`. The first is the default.
    """

    title: str
    aliases: tuple[str, ...] = ()
    chips: dict[str, tuple[str, ...]] = {}
    limits: dict[str, Any] = {}
    macros: Macros = Macros()


class TargetFile(_Table, frozen=True):
    """A target, or a base that targets extend. The first `hardware` is the default."""

    title: str = ""
    known_as: tuple[str, ...] = ()
    extends: str = ""
    support: str = ""
    limits: dict[str, Any] = {}
    macros: Macros = Macros()
    hardware: dict[str, Hardware] = {}
    libraries: dict[str, LibrarySupport] = {}
    names: tuple[Support, ...] = ()
    rules: dict[str, tuple[Case, ...]] = {}


def read(path: Path, form: type[T]) -> T:
    try:
        return msgspec.convert(tomllib.loads(path.read_text(encoding="utf-8")), form)
    except (OSError, tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
        raise CudascopeError(f"can't load {path}: {error}") from error


@cache
def read_layers(path: Path) -> tuple[TargetFile, ...]:
    """A target's file and the bases that it extends, most specific first."""
    file = read(path, TargetFile)
    if not file.extends:
        return (file,)
    return (file, *read_layers(DATA / "bases" / f"{file.extends}.toml"))
