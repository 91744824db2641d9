"""Takes up the last scan's snapshot, and works out which parts of it an edit invalidates."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress

from cudascope.incremental.snapshot import Edits, FileState, IncrementalState, ScanSnapshot, digest
from cudascope.model.grammars import grammar
from cudascope.model.index import MACRO, Unit
from cudascope.program.files import File, Symbol
from cudascope.program.kernels import KERNEL_LIST
from cudascope.program.layout import LAYOUT
from cudascope.program.program import Program
from cudascope.program.rescans import settings, units
from cudascope.program.rescans.invalidation import Invalidation, UnboundedError, mark_from
from cudascope.program.rescans.views import Views
from cudascope.program.word_index import BY_PLACE, plain


def resume(
    program: Program,
    keys: Mapping[str, str],
    last: ScanSnapshot,
    unit_of: Callable[[str], Unit | None],
) -> IncrementalState:
    """`keys` holds each file's key in the cache, and `unit_of` finds a unit by its key."""
    spellers = program.specifiers.spellers().union(grammar("cuda")["words"]["keywords"])
    written = {each.use.file for each in program.written}
    written.update(each.symbol.file for each in program.revisions)
    files = {
        file.path: FileState(keys[file.path], file.id, tuple(includes), setting, file in written)
        for file, includes, setting in zip(
            program.files, program.includes.resolved, settings.of_files(program), strict=True
        )
    }
    layout = digest(([*files], program.includes.resolved, program.other_files, program.builds))
    macros = sorted(program.conditions.deciding), sorted(spellers)
    now = ScanSnapshot(files, settings.of_program(program), layout, *macros)
    state = IncrementalState(after=now)
    is_alike = len(last.files.keys() ^ files) <= len(files)
    if last.setting == now.setting and last.files and is_alike:
        with suppress(UnboundedError):
            state.before, state.edits = last, _edits(program, last, now, unit_of)
            state.edits.stem_text = plain(" ".join(state.edits.words))
    return state


def _edits(
    program: Program, last: ScanSnapshot, now: ScanSnapshot, unit_of: Callable[[str], Unit | None]
) -> Edits:
    before = _old_units(last, now, unit_of)
    changed = {f for f in program.files if f.path in before or f.path not in last.files}
    # These macros can change code that doesn't mention them.
    was, far_reaching = ({*each.deciding, *each.spellers} for each in (last, now))
    for name in was ^ far_reaching:
        if any(s.kind is MACRO and s.file.path in last.files for s in program.named(name)):
            raise UnboundedError
    invalidation = Invalidation(program, changed)
    for file in changed:
        if old := before.get(file.path):
            _compare_directives(program, file, old, was | far_reaching)
            invalidation.edited(file, old)
        else:
            invalidation.came_or_went(file.id, [s.untracked_definition for s in file.numbered])
    for path in last.files.keys() - now.files.keys():
        invalidation.came_or_went(last.files[path].id, before[path].definitions)
    if last.layout != now.layout:
        invalidation.edits.words.add(LAYOUT)
        views = Views(program, last.files, {path: old.definitions for path, old in before.items()})
        views.check_conditions()
        views.invalidate(invalidation, {*last.spellers, *now.spellers})
    return invalidation.spread()


def _old_units(
    last: ScanSnapshot, now: ScanSnapshot, unit_of: Callable[[str], Unit | None]
) -> dict[str, Unit]:
    """Those of the files that were edited or removed."""
    found = {}
    for path, was in last.files.items():
        state = now.files.get(path)
        if (was.id, was.setting) != (state.id, state.setting) if state else was.has_written:
            raise UnboundedError
        if state is None or state.key != was.key:
            if (unit := unit_of(was.key)) is None:
                raise UnboundedError
            found[path] = unit
    return found


def _compare_directives(program: Program, file: File, old: Unit, far_reaching: set[str]) -> None:
    one, other = (units.directives(u, far_reaching, program.writers) for u in (old, file.unit))
    if one != other:
        raise UnboundedError


def compare_roles(program: Program, state: IncrementalState) -> None:
    """Invalidates the users of each name that an edit elsewhere made, or unmade, a counted kernel
    or a stand-in. It must run once the kernels are settled, and before any result is reused.
    """
    roles = state.after.roles = _roles(program)
    if not state.is_resumed:
        return
    names = {name for name, _ in roles.items() ^ state.before.roles.items()}
    state.edits.words.update(names, [KERNEL_LIST] if names else [])
    if all(name.isidentifier() for name in names):
        named = (symbol for name in names for symbol in program.named(name))
        for symbol in program.mentions.among(names).union(named):
            mark_from(state.edits, symbol)
    else:
        # An operator is used without being named.
        state.edits.files = dict.fromkeys(program.files_by_id, 0)


def next_snapshot(program: Program, state: IncrementalState, last: ScanSnapshot) -> ScanSnapshot:
    was = {path: each.key for path, each in last.files.items()}
    unchanged = {path for path, each in state.after.files.items() if was.get(path) == each.key}
    state.after.lowered = program.lowered.to_keep(unchanged)
    state.keep_unasked()
    return state.after


def _roles(program: Program) -> dict[str, bytes]:
    roles: dict[Symbol, object] = dict.fromkeys(program.stand_ins)
    roles |= {s: (k.id, s in program.kernel_numbers) for s, k in program.kernel_of.items()}
    table = defaultdict(list)
    for symbol in sorted(roles, key=BY_PLACE):
        # A head tells namesakes apart, and outlasts an edit to the body.
        head = symbol.untracked_definition.text.partition("{")[0]
        role = roles[symbol] or symbol.id
        table[symbol.name].append((symbol.file.id, symbol.scope, head, role))
    return {name: digest(found) for name, found in table.items()}
