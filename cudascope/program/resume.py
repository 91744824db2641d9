"""Takes up the last scan's snapshot, and works out which parts of it an edit invalidates."""

from collections import defaultdict
from collections.abc import Callable, Mapping

from cudascope.incremental.snapshot import IncrementalState, ScanSnapshot, digest
from cudascope.model.index import Unit
from cudascope.program.files import Symbol
from cudascope.program.invalidation import far_reaching_macros, find_edits
from cudascope.program.kernels import KERNEL_LIST
from cudascope.program.program import Program
from cudascope.program.word_index import BY_ID, plain


def resume(
    program: Program,
    keys: Mapping[str, str],
    last: ScanSnapshot,
    unit_of: Callable[[str], Unit | None],
) -> IncrementalState:
    """`keys` holds each file's key in the cache, and `unit_of` finds a unit by its key."""
    far_reaching = far_reaching_macros(program)
    contents = {file.path: keys[file.path] for file in program.files}
    state = IncrementalState(after=ScanSnapshot(contents, _layout(program, far_reaching)))
    if last.layout != state.after.layout or last.contents.keys() != contents.keys():
        return state
    before = {}
    for file in program.files:
        if contents[file.path] != last.contents[file.path]:
            if (unit := unit_of(last.contents[file.path])) is None:
                return state
            before[file] = unit
    if (edits := find_edits(program, before, far_reaching)) is not None:
        edits.stem_text = plain(" ".join(edits.words))
        state.before, state.edits = last, edits
    return state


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
        state.edits.files.update(s.file.id for s in program.mentions.among(names).union(named))
    else:
        # An operator is used without being named.
        state.edits.files.update(range(len(program.files)))


def next_snapshot(program: Program, state: IncrementalState, last: ScanSnapshot) -> ScanSnapshot:
    unchanged = {path for path, _ in state.after.contents.items() & last.contents.items()}
    state.after.lowered = program.lowered.to_keep(unchanged)
    state.keep_unasked()
    return state.after


def _roles(program: Program) -> dict[str, bytes]:
    roles: dict[Symbol, object] = dict.fromkeys(program.stand_ins)
    roles |= {s: (k.id, s in program.kernel_numbers) for s, k in program.kernel_of.items()}
    table = defaultdict(list)
    for symbol in sorted(roles, key=BY_ID):
        # A head tells namesakes apart, and outlasts an edit to the body.
        head = symbol.untracked_definition.text.partition("{")[0]
        role = roles[symbol] or symbol.id
        table[symbol.name].append((symbol.file.id, symbol.scope, head, role))
    return {name: digest(found) for name, found in table.items()}


def _layout(program: Program, far_reaching: set[str]) -> bytes:
    """What any piece of work may rest on without a trace."""
    names = program.names
    files = [(file.scope, file.counted, file.has_cuda) for file in program.files]
    free = {symbol.scope: symbol for named in names.free.values() for symbol in named}
    classes = sorted(scope for scope, symbol in free.items() if names.is_member(symbol))
    written = [
        (
            use.file.id,
            use.untracked_definition.text,
            None if definitions is None else [(d.scope, d.start, d.text) for d in definitions],
            expansion.starts,
            [origin.file.id for origin in expansion.origins],
        )
        for use, definitions, expansion in program.written
    ]
    preprocessor = sorted(far_reaching), written, program.builds, program.conditions.switches
    options = [program.options.of_file(file) for file in program.files]
    specifiers = program.specifiers
    declared = [(s.id, specifiers.space(s)) for s in specifiers.declarations]
    return digest((declared, files, program.includes.resolved, classes, preprocessor, options))
