"""What replaces a Python package that needs an NVIDIA GPU."""

from functools import cache
from typing import Literal

from msgspec import Struct

from cudascope.targets.schema import DATA, read


class Counterpart(Struct, frozen=True, array_like=True):
    status: Literal["available", "similar", "optional", "none"]
    advice: str
    verified: bool = False


_NOTHING = Counterpart("none", "Write what you use of it, or run that part on the CPU")

PACKAGE_FACTS = frozenset({"package_status", "package_advice"})


@cache
def replacements() -> dict[str, dict[str, Counterpart]]:
    """By package, and then by target family or `any`."""
    return read(DATA / "catalog" / "packages.toml", dict[str, dict[str, Counterpart]])


def counterpart(package: str, family: str) -> Counterpart:
    known = replacements().get(package, {})
    return known.get(family) or known.get("any", _NOTHING)
