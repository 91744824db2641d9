"""The macros that each platform's compiler and build define."""

from collections.abc import Sequence
from functools import cache, cached_property

from msgspec import Struct

from cudascope.targets.globs import GlobTable
from cudascope.targets.schema import DATA, Macros, read


class MacroState(Struct, frozen=True):
    """`defined` is None for a macro that the platform knows nothing of; `value`, if not known."""

    defined: bool | None
    value: int | None = None
    at_least: int | None = None


_UNKNOWN = MacroState(None)
_UNDEFINED = MacroState(False)


class _Layer:
    def __init__(self, macros: Macros) -> None:
        self.values = GlobTable(macros.values.items())
        self.kinds = GlobTable(
            (pattern, kind)
            for kind in ("unknown", "device", "defined", "undefined")
            for pattern in getattr(macros, kind)
        )


class _SharedMacros(Struct, frozen=True, forbid_unknown_fields=True):
    negations: Macros
    cuda: Macros


class Platform:
    """Something that compiles the code: CUDA itself, or a target. `macros` override CUDA's."""

    def __init__(self, name: str, macros: Sequence[Macros] = ()) -> None:
        self.name = name
        self._macros = tuple(macros)
        self._states: tuple[dict[str, MacroState], ...] = ({}, {})

    def macro(self, name: str, device: bool) -> MacroState:
        """The state of a macro before the first line of a file, in the device or the host pass."""
        states = self._states[device]
        state = states.get(name)
        if state is None:
            state = states[name] = self._find(name, device)
        return state

    @cached_property
    def _layers(self) -> tuple[_Layer, ...]:
        shared = _shared_macros()
        return tuple(map(_Layer, (shared.negations, *self._macros, shared.cuda)))

    def _find(self, name: str, device: bool) -> MacroState:
        for layer in self._layers:
            kind = layer.kinds.get(name)
            if kind == "unknown":
                return _UNKNOWN
            if kind == "undefined" or (kind == "device" and not device):
                return _UNDEFINED
            if kind:
                tables = (*self._macros, _shared_macros().cuda)
                bounds = (each.at_least[name] for each in tables if name in each.at_least)
                return MacroState(True, layer.values.get(name), next(bounds, None))
        return _UNKNOWN


@cache
def _shared_macros() -> _SharedMacros:
    return read(DATA / "bases" / "macros.toml", _SharedMacros)


CUDA = Platform("cuda")
