"""Reads a `--cost-model` file."""

import tomllib
from pathlib import Path

from cudascope.estimate.lines import MEASURES
from cudascope.estimate.rates import flatten, load_rates
from cudascope.model.errors import CudascopeError
from cudascope.model.hazard import CATEGORIES
from cudascope.model.suggestions import suggest
from cudascope.rules import RULES
from cudascope.sources.decode import decode
from cudascope.targets import LIBRARIES, TARGET_NAMES

VERSION = 1
#: Far above any real rate, and low enough that no total overflows.
_LARGEST = 1e6
_SEE = "docs/estimate.md lists the keys."


def read_cost_model(path: Path) -> dict[str, float]:
    """The rates that the file sets, by their dotted keys."""
    try:
        table = tomllib.loads(decode(path.read_bytes()))
        version = table.pop("version", VERSION)
        entries = list(flatten(table))
    except OSError as error:
        raise CudascopeError(f"can't read the cost model {path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise CudascopeError(f"the cost model {path} isn't valid TOML: {error}") from None
    if type(version) is not int or not 1 <= version <= VERSION:
        hint = f"This release reads version {VERSION}."
        raise CudascopeError(f"{path}: unknown `version` {version!r}", hint)
    rates: dict[str, float] = {}
    for key, value in entries:
        if value == {} and any(known.startswith(f"{key}.") for known in _keys(key)):
            continue
        _check_key(path, key)
        least = 1 if key.endswith((".spread", ".application")) else 0
        if type(value) not in (int, float) or not least <= value <= _LARGEST:
            wanted = f"a number from {least} to {_LARGEST:,.0f}"
            raise CudascopeError(f"{path}: `{key}` must be {wanted}, not {value!r}")
        if key in rates:
            raise CudascopeError(f"{path}: `{key}` is set twice")
        rates[key] = float(value)
    return rates


def _check_key(path: Path, key: str) -> None:
    keys = _keys(key)
    if not keys:
        hint = suggest(key.partition(".")[0], TARGET_NAMES)
        raise CudascopeError(
            f"{path}: unknown key `{key}`", f"A key starts with a target, as in `hip.setup`. {hint}"
        )
    if key not in keys and not key.partition(".")[2].startswith("planned."):
        raise CudascopeError(f"{path}: unknown key `{key}`", suggest(key, keys, _SEE))


def _keys(key: str) -> list[str]:
    """All of those of the target that a key starts with."""
    family = key.partition(".")[0]
    if family not in TARGET_NAMES:
        return []
    names = [
        *load_rates(family, {}).values,
        *(f"lines.{measure}" for measure in MEASURES),
        *(f"weight.{name}" for name in (*RULES, *CATEGORIES, *LIBRARIES)),
    ]
    return [f"{family}.{name}" for name in names]
