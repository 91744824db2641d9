"""What a scan could judge, and so which of a baseline's entries it can call fixed."""

import os
import posixpath
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from hashlib import blake2b

import msgspec
from msgspec.structs import replace

from cudascope.assess.triage.fingerprints import searchable, squeeze
from cudascope.model.assessment import BlindSpot
from cudascope.model.hazard import Rule
from cudascope.model.settings import Settings
from cudascope.model.triage import Baseline, Entry, Extent
from cudascope.program.program import Program
from cudascope.sources.kinds import OUTSIDE
from cudascope.sources.tree import Tree
from cudascope.targets import Target

Lines = Callable[[str], Sequence[str]]

#: The settings that change which code is counted, or what it is taken to do.
_SCOPE_SETTINGS = (
    "all", "entries", "include", "exclude", "scopes", "defines", "launch_wrappers", "copy_wrappers",
)  # fmt: skip


def extent_of(
    program: Program,
    tree: Tree,
    targets: Sequence[Target],
    blind_spots: Sequence[BlindSpot],
    rules: Mapping[str, Rule],
) -> Extent:
    settings = program.settings
    read = frozenset(f.path for f in program.files if f.counted or f.scope == OUTSIDE)
    doubtful = {f.path for f in program.files if f.scope == OUTSIDE}
    doubtful.update(spot.file for spot in blind_spots if spot.kind == "unparsed")
    has_crashed = any(spot.kind == "check" for spot in blind_spots)
    return Extent(
        root=tree.root,
        folder=tree.prefix,
        single_file=tree.single_file,
        scope=_scope_digest(settings, tree.name if tree.single_file else ""),
        targets={target.name: _with_hardware(target) for target in targets},
        read=read,
        doubtful=read if has_crashed else frozenset(doubtful),
        unread=tuple(spot.file for spot in blind_spots if spot.kind in ("skipped", "submodule")),
        select=_rule_ids(settings.select, rules) if settings.select else None,
        ignore=_rule_ids(settings.ignore, rules),
    )


def _with_hardware(target: Target) -> str:
    is_default = target.hardware == target.hardware_names[0]
    return target.family if is_default else f"{target.family}:{target.hardware}"


def _scope_digest(settings: Settings, file: str) -> str:
    """Empty for a folder under the default settings."""
    chosen = {name: value for name in _SCOPE_SETTINGS if (value := getattr(settings, name))}
    if settings.compile_commands:
        chosen["compile_commands"] = settings.compile_commands.name
    if not chosen and not file:
        return ""
    text = ascii((file, msgspec.to_builtins(chosen, order="sorted")))
    return blake2b(text.encode(), digest_size=8).hexdigest()


def _rule_ids(names: Sequence[str], rules: Mapping[str, Rule]) -> frozenset[str]:
    return frozenset(id for id, rule in rules.items() if id in names or rule.category in names)


class Overlap:
    """How a scan relates to a baseline, which a wider, narrower or other scan may have written."""

    def __init__(self, extent: Extent, baseline: Baseline, lines: Lines) -> None:
        self._extent = extent
        self._baseline = baseline
        self._code = cache(lambda file: searchable(file, "\n".join(lines(file))))
        self._exists = cache(self._is_on_disk)
        self._lead = self._find_lead()
        #: The scanned folder, as the baseline's paths spell it.
        self.folder = self._lead + extent.folder
        self._read = {self._stored(file): file for file in extent.read}
        self._unread = tuple(self._stored(path) + "/" for path in extent.unread)
        self.has_all_targets = set(extent.targets.values()).issuperset(baseline.all_targets)
        #: Whether the scan looked at the same code as the one that wrote the baseline.
        self.is_same_scope = self._is_same_folder() and (baseline.scope or "") == extent.scope

    def rooted(self, entry: Entry) -> Entry:
        """An entry of this scan, with its path as the baseline spells it."""
        return replace(entry, file=self._lead + entry.file) if self._lead else entry

    def is_gone(self, entry: Entry) -> bool:
        """Whether this scan shows that an entry which it didn't find is no longer at its place."""
        extent = self._extent
        is_selected = extent.select is None or entry.rule in extent.select
        if not is_selected or entry.rule in extent.ignore:
            return False
        if (file := self._read.get(entry.file)) is None:
            return self._is_deleted(entry.file)
        if self.is_same_scope and self.has_all_targets and file not in extent.doubtful:
            return True
        # The hazard may need a caller, a macro or a target that this scan lacks. The excerpt
        # may have been cut within a string or a list, where it squeezes differently.
        return squeeze(entry.code).rstrip('",') not in self._code(file)

    def weeks_before(self) -> dict[str, float]:
        """The baseline's weeks that compare with this scan's, by the targets' names in results."""
        weeks = self._baseline.weeks if self.prices_same_code() else {}
        if not self._baseline.targets:  # its weeks go by those names already
            return dict(weeks)
        return {name: weeks[key] for name, key in self._extent.targets.items() if key in weeks}

    def prices_same_code(self) -> bool:
        """Whether the baseline's weeks can be compared with this scan's."""
        if self._baseline.scope is not None:
            return self.is_same_scope
        # The scope wasn't recorded, so only the entries can show that it was wider.
        files = {entry.file for entry in self._baseline.findings}
        is_covered = all(file in self._read or self._is_deleted(file) for file in files)
        return self._is_same_folder() and not self._extent.single_file and is_covered

    def _is_same_folder(self) -> bool:
        if self._baseline.folder is None:
            return all(entry.file.startswith(self.folder) for entry in self._baseline.findings)
        return self._baseline.folder == self.folder

    def _is_deleted(self, file: str) -> bool:
        is_inside = file.startswith(self.folder) and not self._extent.single_file
        is_listed = is_inside and not f"{file}/".startswith(self._unread)
        return is_listed and not self._exists(self._lead, file)

    def _stored(self, file: str) -> str:
        return posixpath.normpath(self.folder + file)

    def _find_lead(self) -> str:
        """The way from the folder that the baseline's paths start at to this scan's root.

        It is empty unless a part of the baseline's project has a root of its own, as a submodule
        has, and as any subfolder has outside version control.
        """
        files = {entry.file for entry in self._baseline.findings}
        parts = self._extent.root.parts[1:]

        def fit(lead: str) -> tuple[int, int]:
            present = [file for file in files if self._exists(lead, file)]
            return sum(file.startswith(lead) for file in present), len(present)

        starts = range(len(parts), -1, -1)
        return max(("".join(f"{part}/" for part in parts[at:]) for at in starts), key=fit)

    def _is_on_disk(self, lead: str, file: str) -> bool:
        top = self._extent.root.joinpath(*[os.pardir] * lead.count("/"))
        try:
            return os.path.lexists(os.fsencode(top) + b"/" + file.encode(errors="surrogateescape"))
        except UnicodeEncodeError:  # no file has such a name
            return False
