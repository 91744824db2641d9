"""A target's rates: the common ones, then its own, the fitted ones, and the user's."""

import tomllib
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any, Literal

from msgspec import Struct, convert
from msgspec.structs import replace

from cudascope.model.estimate import Basis, MeasuredPort, Quantities, Rate
from cudascope.targets.schema import DATA

FOLDER = DATA / "rates"


class Rates(Struct, frozen=True, kw_only=True):
    """`values` is keyed as in a cost-model file, less the target's name.

    `bases` has the keys that aren't assumed. `changed` has those that the user set, each with the
    value that it had before, if it had one.
    `runs` has the other kernel languages that need no port for the target's hardware.
    `largest` is the GPU lines of the largest port with a known duration, and
    `measured_spread` the factor within which four in five of the durations were predicted.
    """

    family: str
    style: Literal["translated", "shader", "loops", "tiles"]
    unified_memory: bool
    ceiling: str
    runs: tuple[str, ...]
    values: Mapping[str, float]
    bases: Mapping[str, Basis] = {}
    changed: Mapping[str, float] = {}
    largest: int = 0
    measured_spread: float = 1.0

    def basis(self, key: str) -> Basis:
        return self.bases.get(key, "assumed")

    def shipped(self, key: str) -> float:
        """A rate without the cost model. Ranking by this keeps quantities independent of rates."""
        return self.changed.get(key, self.values[key])

    def weeks(self, quantities: Quantities, *, shipped: bool = False) -> float:
        value = self.shipped if shipped else self.values.__getitem__
        return sum((value(key.partition(".")[2]) * n for key, n in quantities.items()), 0.0)

    def weight(self, *names: str) -> float:
        """That of the first rule, category or library that has one."""
        found = (self.values.get(f"weight.{name}") for name in names)
        return next((weight for weight in found if weight is not None), 1.0)

    def rate(self, key: str) -> Rate:
        unit, description = meanings()[key]
        if key in self.changed:
            description += " (from the cost model)"
        return Rate(f"{self.family}.{key}", self.values[key], unit, self.basis(key), description)

    def with_values(self, values: Mapping[str, float], basis: Basis) -> "Rates":
        bases = {**self.bases, **dict.fromkeys(values, basis)}
        return replace(self, values={**self.values, **values}, bases=bases)


def meanings() -> dict[str, list[str]]:
    """The unit and the description of each rate that a ledger row can have."""
    return dict(_read("common")["meanings"])


def kernel_libraries() -> dict[str, list[str]]:
    """The libraries that kernels are written in, each with globs for the names of its utilities."""
    return {name: globs.split() for name, globs in _read("common")["kernel-libraries"].items()}


def assumed_rates(family: str) -> Rates:
    """The rates before any fitting. A target without a file has the common ones."""
    common, own = _read("common"), _read(family)
    target = common["target"] | own.get("target", {})
    return Rates(
        family=family,
        style=target["style"],
        unified_memory=target.get("unified-memory", False),
        ceiling=target["ceiling"],
        runs=tuple(target["runs"]),
        values=dict((*flatten(common["rates"]), *flatten(own.get("rates", {})))),
    )


def load_rates(family: str, overrides: Mapping[str, float]) -> Rates:
    """`overrides` is a cost model, which may name other targets too."""
    fitted = _read("fitted")
    rates = replace(
        assumed_rates(family), largest=fitted["largest"], measured_spread=fitted["spread"]
    )
    bases: tuple[Basis, ...] = ("fitted", "anchored")
    for basis in bases:
        rates = rates.with_values(dict(flatten(fitted.get(family, {}).get(basis, {}))), basis)
    prefix = f"{family}."
    given = {k.removeprefix(prefix): v for k, v in overrides.items() if k.startswith(prefix)}
    changed = {key: value for key, value in given.items() if value != rates.values.get(key)}
    before = {key: rates.values.get(key, value) for key, value in changed.items()}
    return replace(rates.with_values(changed, "assumed"), changed=before)


@cache
def measured_ports() -> tuple[MeasuredPort, ...]:
    return convert(_read("fitted")["ports"], tuple[MeasuredPort, ...])


def agent_hours() -> Mapping[str, float]:
    """The spread of the hours that coding agents took for HIP ports."""
    return dict(_read("fitted")["agents"])


def flatten(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """An empty table is kept as a value, so that a misspelt one can be refused."""
    for key, value in table.items():
        if value and isinstance(value, dict):
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


@cache
def _read(name: str) -> dict[str, Any]:
    path = FOLDER / f"{name}.toml"
    return tomllib.loads(path.read_text(encoding="utf-8")) if path.is_file() else {}
