"""Chooses the fixes to apply: it tries them in memory, and scans the result."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, groupby
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from cudascope.fixes.verify import Harm, harms, ineffective
from cudascope.model.assessment import Assessment
from cudascope.model.fix import Change, Edit, Fix, is_compat_header, merged, overlap
from cudascope.model.fix_run import FixedCause, FixRun
from cudascope.model.settings import Settings
from cudascope.pipeline.indexing import Progress
from cudascope.pipeline.run import run
from cudascope.sources.checkout import is_checkout
from cudascope.sources.edited import EditedTree
from cudascope.sources.rewrite import LossyError, rewritten
from cudascope.sources.write import why_unwritable


class _State(NamedTuple):
    """The files that differ from the disk's, and the scan of that."""

    edited: dict[str, bytes]
    assessment: Assessment


def fix(
    path: Path, settings: Settings, *, unsafe: bool, write: bool, progress: Progress | None = None
) -> FixRun:
    """Changes no file. With `write`, the changes keep to the files that can be replaced."""
    fixer = _Fixer(path, replace(settings, baseline=None), unsafe, write, progress)
    result = fixer.settle()
    # A file may change while the scans run. The causes that don't touch it are still fixed.
    while stale := {c.file: why for c in result.changes if (why := fixer.why_left_alone(c.file))}:
        fixer.left_alone |= stale
        result = fixer.settle()
    return result


class _Fixer:
    def __init__(
        self, path: Path, settings: Settings, unsafe: bool, write: bool, progress: Progress | None
    ) -> None:
        self._path = path
        self._settings = settings
        self._unsafe = unsafe
        self._write = write
        self._progress = progress
        self._originals: dict[str, bytes] = {}
        self._withheld: dict[str, str] = {}
        self._tree = EditedTree(path, self._originals, {})
        self._first = self._scan({})
        #: Why each of these files is not to be changed.
        self.left_alone: dict[str, str] = {}

    def settle(self) -> FixRun:
        """Fixes in rounds until none is left, so that a second run has nothing to do."""
        state, fixed = self._first, list[FixedCause]()
        first = {cause.id: cause for cause in state.assessment.causes}
        while True:
            self._withheld = {}
            done = {each.cause.id for each in fixed}
            accepted, after = self._accept(state, [], state, self._candidates(state, done))
            if not accepted:
                break
            causes = {cause.id: cause for cause in state.assessment.causes} | first
            fixed += [FixedCause(causes[each.cause], each) for each in accepted]
            state = after
        changes = [
            Change(file, self._tree.path(file), self._originals.get(file), data)
            for file, data in state.edited.items()
        ]
        return FixRun(
            before=self._first.assessment,
            after=state.assessment,
            fixed=tuple(fixed),
            withheld=self._withheld,
            left_alone=dict(self.left_alone),
            # The header comes first, so that no file ever includes one that isn't there.
            changes=tuple(sorted(changes, key=lambda c: (not is_compat_header(c.file), c.file))),
            prefix=self._tree.prefix if is_checkout(self._tree.root) else "",
        )

    def why_left_alone(self, file: str) -> str:
        reason = why_unwritable(self._tree.path(file), self._originals.get(file))
        # A patch is applied later, by someone who may be able to write more.
        return reason if self._write or not reason.endswith(("read-only", "hard links")) else ""

    def _scan(self, edited: dict[str, bytes]) -> _State:
        tree = EditedTree(self._path, self._originals, edited)
        return _State(edited, run(self._path, self._settings, self._progress, tree))

    def _candidates(self, state: _State, done: set[str]) -> list[Fix]:
        """The fixes that can be made together. One that collides waits for the next round."""
        fixes, chosen = state.assessment.fixes, list[Fix]()
        taken: dict[str, set[Edit]] = defaultdict(set)
        offered = (fix for cause in state.assessment.causes for fix in fixes.of(cause.id))
        for fix in sorted(offered, key=lambda fix: bool(fix.review)):
            if (fix.review and not self._unsafe) or fix.cause in done:
                continue
            edits = fixes.edits([fix])
            files = sorted({edit.file for edit in edits})
            if barred := [file for file in files if self._is_left_alone(state, file)]:
                self._withheld[fix.cause] = f"{barred[0]} is left alone"
            elif overlap(chain(edits, *(taken[file] for file in files))):
                self._withheld[fix.cause] = "its edits collide with another fix's"
            else:
                chosen.append(fix)
                for edit in edits:
                    taken[edit.file].add(edit)
        return chosen

    def _is_left_alone(self, state: _State, file: str) -> bool:
        if file not in self.left_alone and file not in state.edited:
            reason = self.why_left_alone(file)
            try:
                rewritten(self._originals.get(file, b""), [])
            except LossyError:
                reason = "its bytes wouldn't survive decoding and encoding"
            if reason:
                self.left_alone[file] = reason
        return file in self.left_alone

    def _accept(
        self, base: _State, kept: list[Fix], best: _State, fixes: list[Fix]
    ) -> tuple[list[Fix], _State]:
        """Adds to `kept`, whose result is `best`, those of the fixes that a scan bears out."""
        if not fixes:
            return kept, best
        trial = self._scan(_edited(base, self._originals, [*kept, *fixes]))
        added = harms(base.assessment, trial.assessment, trial.edited)
        if not added:
            idle = ineffective(fixes, trial.assessment)
            if not idle:
                return [*kept, *fixes], trial
            self._withheld |= {each.cause: "a scan still finds the fault after it" for each in idle}
            return self._accept(base, kept, best, [each for each in fixes if each not in idle])
        if culprits := _culprits(base, fixes, added):
            for each, harm in culprits.items():
                self._withheld[each.cause] = f"it would add {harm.what} to {harm.file}"
            return self._accept(base, kept, best, [each for each in fixes if each not in culprits])
        for half in (fixes[: len(fixes) // 2], fixes[len(fixes) // 2 :]):
            kept, best = self._accept(base, kept, best, half)
        return kept, best


def _culprits(base: _State, fixes: list[Fix], added: list[Harm]) -> dict[Fix, Harm]:
    """The fixes that alone edit a harmed file. Finding any other takes further scans."""
    found: dict[Fix, Harm] = {}
    for harm in added:
        editors = [fix for fix in fixes if any(edit.file == harm.file for edit in fix.edits)]
        if len(suspects := editors if fixes[1:] else fixes) == 1:
            found.setdefault(suspects[0], harm)
    return found


def _edited(base: _State, originals: dict[str, bytes], fixes: Sequence[Fix]) -> dict[str, bytes]:
    edited = dict(base.edited)
    for file, edits in groupby(merged(base.assessment.fixes.edits(fixes)), lambda e: e.file):
        edited[file] = rewritten(edited.get(file, originals.get(file, b"")), list(edits))
    return edited
