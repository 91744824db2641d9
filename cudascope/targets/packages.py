"""What replaces a Python package that needs an NVIDIA GPU."""

from functools import cache
from typing import Literal

from cudascope.model.hazard import Facts
from cudascope.targets.schema import DATA, read

_Status = Literal["available", "similar", "optional", "none"]
_NOTHING: tuple[_Status, str] = ("none", "Write what you use of it, or run that part on the CPU")

PACKAGE_FACTS = frozenset({"package_status", "package_advice"})


@cache
def replacements() -> dict[str, dict[str, tuple[_Status, str]]]:
    """By package, and then by target family or `any`."""
    return read(DATA / "catalog" / "packages.toml", dict[str, dict[str, tuple[_Status, str]]])


def package_facts(package: str, family: str) -> Facts:
    known = replacements().get(package, {})
    status, advice = known.get(family) or known.get("any", _NOTHING)
    return {"package_status": status, "package_advice": advice}
