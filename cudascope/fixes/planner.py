"""Makes the fix for each root cause of a scan."""

import posixpath
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

from cudascope.analysis.context import Context
from cudascope.fixes import dialect, directives, header, literals, stand_ins, syncs
from cudascope.fixes.nested_includes import NestedIncludes
from cudascope.fixes.run_time import compiled_at_run_time
from cudascope.fixes.source import NoFixError
from cudascope.fixes.warps import causes as warps
from cudascope.fixes.workbench import Draft, Fixer, Workbench
from cudascope.frontend.lines import line_starts
from cudascope.model.assessment import Finding, RootCause
from cudascope.model.fix import (
    COMPAT_HEADER,
    Edit,
    Fix,
    PlacedEdit,
    is_compat_header,
    merged,
    overlap,
)
from cudascope.model.hazard import Confidence, Hazard
from cudascope.model.location import Location
from cudascope.program.files import File
from cudascope.sources.kinds import OUTSIDE, PRODUCT
from cudascope.sources.read import UnreadableError
from cudascope.sources.tree import Tree

#: By rule. Those for HIP alone write its macros and headers, and the rest write plain CUDA.
HIP_FIXERS: dict[str, Fixer] = warps.FIXERS | directives.FIXERS | stand_ins.FIXERS
FIXERS: dict[str, Fixer] = dialect.FIXERS | literals.FIXERS | syncs.FIXERS

BUG = "a bug in cudascope stopped it"
_QUOTED = "It changes the text that a failed assertion prints, and so NVIDIA's PTX."


@dataclass(frozen=True, eq=False)
class _Checked:
    """A draft that is ready to be a fix. Root causes that take the same edits share one."""

    edits: tuple[Edit, ...]
    uses: tuple[tuple[File, int, str], ...]
    reviews: tuple[str, ...]


class Planner:
    """`text` reads a scanned file, and raises `UnreadableError` if it is no longer as scanned."""

    def __init__(
        self,
        context: Context,
        hazards: Sequence[Hazard],
        causes: Sequence[RootCause],
        tree: Tree,
        text: Callable[[str], str],
    ) -> None:
        self._bench = Workbench(context, hazards, text)
        self._causes = causes
        self._tree = tree
        self._drafts: dict[tuple[str, str], _Checked] = {}
        self._line_starts = cache(lambda path: line_starts(self._text(path) or ""))
        self._shared = cache(self._check_shared)
        self._placed: dict[_Checked, list[PlacedEdit]] = {}
        self._obstacles: dict[str, str] = {}
        self._texts: dict[str, str | None] = {}

    def of(self, cause: str) -> Sequence[Fix]:
        return self._fixes.get(cause, ())

    def obstacle(self, cause: str) -> str:
        return "" if self.of(cause) else self._obstacles.get(cause, "")

    def out_of_scope(self) -> list[str]:
        files = (each for each in self._bench.program.files if each.has_cuda and not each.counted)
        return [f.path for f in files if f.scope != OUTSIDE and not is_compat_header(f.path)]

    def edits(self, fixes: Sequence[Fix]) -> list[Edit]:
        edits = [edit for fix in fixes for edit in fix.edits]
        names: dict[str, set[str]] = defaultdict(set)
        for fix in fixes:
            for file, _, name in self._drafts[fix.cause, fix.target].uses:
                path, inclusion = self._inclusions[file]
                names[path].add(name)
                edits += inclusion
        for path, needed in names.items():
            old = self._text(path)
            if text := header.addition(needed, old):
                edits.append(Edit(path, len(old or ""), len(old or ""), 0, text))
        return edits

    def placed(self, fix: Fix) -> list[PlacedEdit]:
        checked = self._drafts[fix.cause, fix.target]
        if checked not in self._placed:
            self._placed[checked] = list(map(self._place, merged(self.edits([fix]))))
        return self._placed[checked]

    def _place(self, edit: Edit) -> PlacedEdit:
        text, starts = self._text(edit.file), self._line_starts(edit.file)
        place = (*_position(starts, edit.start), *_position(starts, edit.end))
        return PlacedEdit(Location(edit.file, *place), edit.text, text is None)

    @cached_property
    def _fixes(self) -> dict[str, list[Fix]]:
        fixes: dict[str, list[Fix]] = defaultdict(list)
        families = {target.name: target.family for target in self._bench.context.targets}
        for cause in self._causes:
            for target in cause.effects:
                fixers = HIP_FIXERS if families[target] == "hip" else {}
                fixer = fixers.get(cause.rule) or FIXERS.get(cause.rule)
                findings = [each for each in cause.findings if is_fixable(each, target)]
                if not fixer or not findings:
                    continue
                try:
                    draft = self._draft(fixer, findings)
                    checked = self._drafts[cause.id, target] = self._checked(draft)
                except (NoFixError, UnreadableError) as error:
                    self._obstacles[cause.id] = str(error)
                    continue
                except Exception as error:
                    # One fixer's fault mustn't cost a scan its output.
                    self._obstacles[cause.id] = f"{BUG} ({error!r}); please report it"
                    continue
                fix = Fix(
                    cause=cause.id,
                    target=target,
                    title=draft.title,
                    edits=checked.edits,
                    review=" ".join(dict.fromkeys((*draft.reviews, *checked.reviews))),
                )
                fixes[cause.id].append(fix)
        return dict(fixes)

    def _draft(self, fixer: Fixer, findings: Sequence[Finding]) -> Draft:
        bench, draft = self._bench, Draft()
        for finding in findings:
            for hazard in self._hazards[finding.rule, finding.location]:
                for each in hazard.members or (hazard,):
                    fixer(bench, each, draft)
        return draft

    def _checked(self, draft: Draft) -> _Checked:
        parts = list(dict.fromkeys(draft.shared))
        if len(parts) == 1 and parts[0].edits:
            checked, edits = self._shared(parts[0])
            if edits.issuperset(draft.edits):
                return checked
        return self._check([draft, *parts])

    def _check_shared(self, draft: Draft) -> tuple[_Checked, set[Edit]]:
        return self._check([draft]), set(draft.edits)

    def _check(self, parts: Sequence[Draft]) -> _Checked:
        bench, draft = self._bench, Draft()
        for part in parts:
            draft.add(part)
        if not (draft.edits or draft.uses) or overlap(draft.edits):
            raise NoFixError
        for file, _, name in list(draft.uses):
            for user, at in bench.shared(NestedIncludes).of(file):
                draft.need(bench.source(user), at, name)
        around = 0
        for file, _, _ in draft.uses:
            around |= bench.program.includes.around[file]
        for name in sorted({name for _, _, name in draft.uses}):
            # Any counted file may come to include the header.
            files = (each.file for each in bench.program.named(name))
            own = (file.path for file in files if file.counted or around & file.bit)
            if path := next((path for path in own if not is_compat_header(path)), None):
                raise NoFixError(f"{path} has a `{name}` of its own")
            draft.reviews += filter(None, [header.parts()[name].review])
        for file in dict.fromkeys(file for file, _, _ in draft.uses):
            if loader := bench.shared(compiled_at_run_time).get(file):
                draft.reviews.append(
                    f"{loader} may compile {file.path} at run time, and must find the header."
                )
            if link := self._tree.links_elsewhere.get(file.path):
                draft.reviews.append(f"{link} links to {file.path}, and must find the header too.")
        places = {(bench.files[each.file], each.start) for each in draft.edits}
        if any(bench.is_quoted(file, bench.source(file).analysed(at)) for file, at in places):
            draft.reviews.append(_QUOTED)
        return _Checked(tuple(sorted(set(draft.edits))), tuple(draft.uses), tuple(draft.reviews))

    @cached_property
    def _hazards(self) -> dict[tuple[str, Location], list[Hazard]]:
        table = defaultdict(list)
        for hazard in self._bench.hazards:
            table[hazard.rule, hazard.location].append(hazard)
        return table

    @cached_property
    def _inclusions(self) -> dict[File, tuple[str, list[Edit]]]:
        """Each file's header, and the edit that includes it. All the fixes agree on both."""
        first: dict[File, int] = {}
        made = (fix for fixes in self._fixes.values() for fix in fixes)
        for checked in dict.fromkeys(self._drafts[fix.cause, fix.target] for fix in made):
            for file, at, _ in checked.uses:
                first[file] = min(at, first.get(file, at))
        existing = [path for path in self._tree.files if is_compat_header(path)]
        if self._tree.single_file and self._tree.locate(COMPAT_HEADER):
            existing = [COMPAT_HEADER]
        found, new = {}, header.new_header(first) if first else COMPAT_HEADER
        for file, at in first.items():
            folder = posixpath.dirname(file.path)
            own = (posixpath.normpath(posixpath.join(folder, i.path)) for i in file.unit.includes)
            near = (p for p in existing if self._may_include(file, p))
            path = header.header_for(file, [p for p in own if p in existing] or list(near), new)
            found[file] = path, list(header.inclusion(self._bench.source(file), path, at))
        return found

    def _may_include(self, file: File, path: str) -> bool:
        """The product doesn't take its header from tests, vendored code or what is excluded."""
        other = self._bench.files.get(path)
        return other is None or (other.counted and other.scope in (PRODUCT, file.scope))

    def _text(self, path: str) -> str | None:
        """None for a header that is yet to be made."""
        if path not in self._texts:
            if is_compat_header(path):
                self._texts[path] = self._tree.text(path) if self._tree.locate(path) else None
            else:
                source = self._bench.source(self._bench.files[path])
                self._texts[path] = source.written(0, len(source.text))
        return self._texts[path]


def is_fixable(finding: Finding, target: str) -> bool:
    """A finding of low confidence is no ground for changing code."""
    return target in finding.effects and finding.confidence is not Confidence.LOW


def _position(starts: Sequence[int], at: int) -> tuple[int, int]:
    line = bisect_right(starts, at)
    return line, at - starts[line - 1] + 1
