"""Turning `--target` values into targets."""

from collections import Counter
from collections.abc import Iterator, Sequence

from cudascope.model.errors import CudascopeError
from cudascope.targets.schema import DATA, TargetFile, read_layers
from cudascope.targets.target import Target

# Only the order in which targets are listed: any other data file follows, by name.
_ORDER = (
    "hip", "sycl", "metal", "opencl", "vulkan", "directx", "webgpu", "openmp", "openacc", "triton",
)  # fmt: skip
_FOUND = {path.stem for path in DATA.glob("*.toml")}

TARGET_NAMES = (*(name for name in _ORDER if name in _FOUND), *sorted(_FOUND.difference(_ORDER)))


def load_targets(specs: Sequence[str]) -> tuple[Target, ...]:
    """The targets for specs such as `hip`, `hip:rdna` and `all`, in order and without repeats.

    A target is named for its family, unless that is asked for on several kinds of hardware.
    `all` adds the families that no other spec names.
    """
    words = [word.strip() for spec in specs for word in spec.split(",") if word.strip()]
    if not words:
        raise CudascopeError("no target was given", _choices())
    chosen: dict[tuple[str, str], str] = {}
    for spec in _expand_all(words):
        chosen.setdefault(_resolve(spec), spec)
    counts = Counter(family for family, _ in chosen)
    return tuple(
        Target(spec if counts[family] > 1 else family, family, hardware, _layers(family))
        for (family, hardware), spec in chosen.items()
    )


def _expand_all(specs: Sequence[str]) -> Iterator[str]:
    for spec in specs:
        if spec.lower() != "all":
            yield spec
            continue
        for family in TARGET_NAMES:
            yield from [s for s in specs if s.lower().partition(":")[0] == family] or [family]


def _layers(family: str) -> tuple[TargetFile, ...]:
    return read_layers(DATA / f"{family}.toml")


def _resolve(spec: str) -> tuple[str, str]:
    family, colon, hardware = spec.lower().partition(":")
    if family not in TARGET_NAMES:
        raise CudascopeError(f"unknown target '{spec}'{_suggest_target(family)}", _choices())
    variants = _layers(family)[0].hardware
    if not colon:
        return family, next(iter(variants))
    names = _hardware_names(family)
    if hardware not in names:
        raise CudascopeError(
            f"unknown hardware '{hardware}' for {family}"
            + _suggest(hardware, {name: f"{family}:{name}" for name in names}),
            f"Choose from {', '.join(f'{family}:{name}' for name in variants)}.",
        )
    return family, names[hardware]


def _hardware_names(family: str) -> dict[str, str]:
    variants = _layers(family)[0].hardware
    return {alias: name for name, variant in variants.items() for alias in (name, *variant.aliases)}


def _suggest_target(word: str) -> str:
    """Also knows what else people call a target, and hardware given without its family."""
    specs = {name: name for name in (*TARGET_NAMES, "all")}
    for family in TARGET_NAMES:
        specs.update(dict.fromkeys(_layers(family)[0].known_as, family))
        for name in _hardware_names(family):
            specs.setdefault(name, f"{family}:{name}")
    return _suggest(word, specs)


def _suggest(word: str, specs: dict[str, str]) -> str:
    from difflib import get_close_matches

    nearest = get_close_matches(word, specs, n=1)
    return f"; did you mean '{specs[nearest[0]]}'?" if nearest else ""


def _choices() -> str:
    return f"Choose from {', '.join(TARGET_NAMES)} or all."
