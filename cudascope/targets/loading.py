"""Turning `--target` values into targets."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cudascope.model.errors import CudascopeError
from cudascope.targets.schema import DATA, TargetFile, read_layers
from cudascope.targets.target import Target

# Only the order in which targets are listed: any other data file follows, by name.
_ORDER = (
    "hip", "sycl", "metal", "opencl", "vulkan", "directx", "webgpu", "openmp", "openacc", "triton",
)  # fmt: skip
_FOUND = {path.stem for path in DATA.glob("*.toml")}

TARGET_NAMES = (*(name for name in _ORDER if name in _FOUND), *sorted(_FOUND.difference(_ORDER)))


class _Device(NamedTuple):
    family: str
    hardware: str
    chip: str


def load_targets(specs: Sequence[str]) -> tuple[Target, ...]:
    """The targets for specs such as `hip`, `hip:rdna`, `mi300x` and `all`, without repeats.

    A target is named for its family, unless that is asked for on several kinds of hardware.
    `all` adds the families that no other spec names.
    """
    words = [word.strip() for spec in specs for word in spec.split(",") if word.strip()]
    if not words:
        raise CudascopeError("no target was given", _choices())
    chosen: dict[_Device, str] = {}
    for spec in _expand_all(words):
        chosen.setdefault(_resolve(spec), spec)
    counts = Counter(device.family for device in chosen)
    return tuple(
        Target(spec if counts[family] > 1 else family, family, hardware, _layers(family), chip)
        for (family, hardware, chip), spec in chosen.items()
    )


def _expand_all(specs: Sequence[str]) -> Iterator[str]:
    for spec in specs:
        if spec.lower() != "all":
            yield spec
            continue
        named = [s for s in specs if s.lower() != "all"]
        for family in TARGET_NAMES:
            yield from [s for s in named if _resolve(s).family == family] or [family]


def _layers(family: str) -> tuple[TargetFile, ...]:
    return read_layers(DATA / f"{family}.toml")


def _resolve(spec: str) -> _Device:
    family, colon, hardware = spec.lower().partition(":")
    if family not in TARGET_NAMES:
        found = [d for name in TARGET_NAMES if (d := _hardware_names(name).get(_plain(spec)))]
        if len(found) == 1:
            return found[0]
        raise CudascopeError(f"unknown target '{spec}'{_suggest_target(family)}", _choices())
    names, variants = _hardware_names(family), _layers(family)[0].hardware
    if device := names.get(_plain(hardware if colon else next(iter(variants)))):
        return device
    raise CudascopeError(
        f"unknown hardware '{hardware}' for {family}"
        + _suggest(hardware, {name: f"{family}:{name}" for name in names}),
        f"Choose from {', '.join(f'{family}:{name}' for name in variants)}.",
    )


def _plain(hardware: str) -> str:
    """`m3max` for `M3 Max`, and `gfx90a` for clang's `gfx90a:xnack-`."""
    return re.sub(r"(?::\w+[-+])+$|[-_ ]", "", hardware.lower())


def _hardware_names(family: str) -> dict[str, _Device]:
    names: dict[str, _Device] = {}
    for hardware, variant in _layers(family)[0].hardware.items():
        default = _Device(family, hardware, next(iter(variant.chips), ""))
        names |= dict.fromkeys(map(_plain, (hardware, *variant.aliases)), default)
        for chip, aliases in variant.chips.items():
            names |= dict.fromkeys(map(_plain, (chip, *aliases)), default._replace(chip=chip))
    return names


def _suggest_target(word: str) -> str:
    """Also knows what else people call a target, and the names of hardware."""
    specs = {name: name for name in (*TARGET_NAMES, "all")}
    for family in TARGET_NAMES:
        specs.update(dict.fromkeys(_layers(family)[0].known_as, family))
        for name in _hardware_names(family):
            specs.setdefault(name, f"{family}:{name}")
    return _suggest(word, specs)


def _suggest(word: str, specs: dict[str, str]) -> str:
    from difflib import get_close_matches

    # One digit off is another generation of hardware, and no misspelling.
    digits = re.findall(r"\d", word)
    nearest = get_close_matches(word, [s for s in specs if re.findall(r"\d", s) == digits], n=1)
    return f"; did you mean '{specs[nearest[0]]}'?" if nearest else ""


def _choices() -> str:
    return f"Choose from {', '.join(TARGET_NAMES)} or all."
