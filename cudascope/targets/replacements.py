"""What takes the place of a CUDA name or library on a target."""

from collections.abc import Mapping, Sequence
from functools import cache

from cudascope.model.assessment import Replacement
from cudascope.targets.catalog import ApiName
from cudascope.targets.globs import GlobTable
from cudascope.targets.schema import (
    DATA,
    LibrarySupport,
    Support,
    SupportTable,
    TargetFile,
    Translation,
    read,
)

_UNKNOWN = LibrarySupport("unknown", verified=False)


class Replacements:
    """Asks the target's own entries, then its support table, then the name's library."""

    def __init__(self, layers: Sequence[TargetFile]) -> None:
        self._support = layers[0].support
        self._libraries = {k: v for layer in reversed(layers) for k, v in layer.libraries.items()}
        self._names = GlobTable(
            (pattern, (group, new or group.name))
            for layer in layers
            for group in layer.names
            for pattern, _, new in (entry.partition("=") for entry in group.names.split())
        )

    def of_library(self, library: str) -> Replacement:
        entry = self._libraries.get(library, _UNKNOWN)
        return Replacement(entry.status, entry.name, entry.version, entry.verified)

    def is_gap(self, api: ApiName) -> bool:
        found, translation = self.of_name(api)
        own_api = self._libraries.get(api.library, _UNKNOWN).own_api
        return found.status == "none" or (own_api and translation == "none")

    def of_name(self, api: ApiName) -> tuple[Replacement, Translation]:
        if row := self._names.get(api.name) or self._tabled(api.name):
            group, name = row
            return Replacement(group.status, name, group.version, group.verified), group.translation
        library = self._libraries.get(api.library, _UNKNOWN)
        if library.status != "available":
            return self.of_library(api.library), "unknown"
        if name := _rename(api.name, library.renames):
            return Replacement("available", name, library.version, library.verified), "automatic"
        # That the library exists says nothing of a name that no table lists.
        return Replacement("unknown", verified=False), "unknown"

    def _tabled(self, name: str) -> tuple[Support, str] | None:
        if not self._support:
            return None
        rows, renames = support_table(self._support)
        # A member with no row of its own shares the fate of its class.
        while name and name not in rows:
            name = name.rpartition("::")[0]
        if not name:
            return None
        group, new = rows[name]
        if renames and group.status == "available":
            new = new or _rename(name, renames) or name
        return group, new or group.name


def _rename(name: str, renames: Mapping[str, str]) -> str:
    """The name with the first matching prefix swapped, or "" if none matches."""
    for old, new in renames.items():
        if name.startswith(old):
            return new + name.removeprefix(old)
    return ""


@cache
def support_table(name: str) -> tuple[dict[str, tuple[Support, str]], dict[str, str]]:
    table = read(DATA / "catalog" / f"{name}.toml", SupportTable)
    rows = {}
    for group in table.groups:
        for entry in group.names.split():
            old, _, new = entry.partition("=")
            rows[old] = (group, new)
    return rows, table.renames
