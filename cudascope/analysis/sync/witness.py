"""Looks for a witness that a test splits a block: two threads that disagree, or their own data.

Without one, the analysis has only failed to prove that they agree.
"""

from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from itertools import product

from cudascope.analysis.dataflow.builtins.threads import AXES
from cudascope.analysis.dataflow.domains.affine import inner_terms
from cudascope.analysis.dataflow.domains.paths import Guard
from cudascope.analysis.dataflow.domains.uniformity import DATA, OPAQUE, PARAMETER, THREAD
from cudascope.analysis.dataflow.domains.values import Term, Value
from cudascope.analysis.dataflow.events import Access, Evaluation, Launch, Loop, Sync
from cudascope.analysis.sync.divergence import divergent_parts
from cudascope.analysis.sync.trials import TURNS, NoNumberError, Position, Samples, Trial
from cudascope.model import limits
from cudascope.program.walks import at_most

#: Odd sizes below, near and above a block's, since a round size hides a remainder.
_SAMPLES = (
    Samples(256, 5, 2, (0, 1)),
    Samples(1024, 37, -2, (1, 1)),
    Samples(256, 1031, 6, (0, 0)),
    Samples(32, 1031, -6, (1, 0)),
)
#: The last block, or turn, that is searched where nothing limits them.
_FAR = 1 << 24


def has_witness(run: Evaluation, guard: Guard, loop: Loop | None) -> bool:
    for test in divergent_parts(run, guard, loop):
        if test.flags & DATA and _tests_own_data(run, guard, test, bool(loop)):
            return True
        if test.flags & THREAD and not test.flags & OPAQUE and _splits(run, test, bool(loop)):
            return True
    return False


def _tests_own_data(run: Evaluation, guard: Guard, test: Value, is_loop: bool) -> bool:
    """After a barrier, what comes from the threads' data may be a result that they share."""
    tested, own = inner_terms([test]), set[Term | None]()
    has_synced = False
    for event in run.events:
        if isinstance(event, Access) and not event.is_write:
            indices = inner_terms(event.place.indices)
            if any(term.flags & THREAD or term in own for term in indices):
                own.add(event.value.term)
                if event.value.term in tested or event.site.is_inside(guard.site):
                    return True
        elif isinstance(event, Sync) and event.kind == "block":
            if not has_synced and not is_loop and guard in event.path.guards():
                return True
            has_synced = True
    return False


def _splits(run: Evaluation, test: Value, is_loop: bool) -> bool:
    was_tried = False
    for launches in (_distinct(run), [None]):
        for launch, samples in ((each, one) for each in launches for one in _SAMPLES):
            # A loop may be written for any block of whole warps, and 32 divides what those divide.
            samples = samples._replace(block_width=32) if is_loop else samples
            with suppress(NoNumberError):
                if _splits_in(Trial(run, samples, launch), launch and launch[0], test, is_loop):
                    return True
                was_tried = True
        # Launches that can't be worked out count as unseen.
        if was_tried:
            break
    return False


def _distinct(run: Evaluation) -> Iterator[tuple[Launch, Evaluation]]:
    """An instance's launches, one for each place and each set of constants that it gives."""
    found: dict[Hashable, tuple[Launch, Evaluation]] = {}
    for launch, host in run.launches:
        given = (*launch.grid, *launch.block, *launch.arguments)
        key = (launch.site, *(each.constant for each in given))
        found.setdefault(key, (launch, host))
    return at_most(run.root, found.values(), limits.CALLERS)


def _splits_in(trial: Trial, launch: Launch | None, test: Value, is_loop: bool) -> bool:
    trial.number(test, {})
    sizes = trial.sampled - trial.block_unknowns
    if sizes and not any(size.flags & ~PARAMETER for size in sizes):
        # A template's constant is mostly chosen to fit the block.
        return False
    last_blocks, is_sized_for_test = _grid(trial, launch, sizes)
    # A branch is written because some threads fail it. A loop has its test either way, so a
    # remainder has to show: in known numbers, or in a grid that is rounded up to cover the size.
    if is_loop and sizes and not is_sized_for_test:
        return False

    def outcome(position: Position) -> int:
        if test.term is None or test.term.op != "==":
            return trial.number(test, position)
        # Threads on either side of a number stand for the one that equals it.
        left, right = (trial.number(side, position) for side in test.term.operands)
        return (left > right) - (left < right)

    limits = {name: n for name, n in {TURNS: _FAR, **last_blocks}.items() if name in trial.moving}
    blocks = [last_blocks] if is_loop and sizes else _edges(outcome, {}, limits)
    threads = list(_some_threads(trial))
    return any(len({outcome(block | thread) for thread in threads}) > 1 for block in blocks)


def _grid(trial: Trial, launch: Launch | None, sizes: set[Term]) -> tuple[Position, bool]:
    """The last block along each axis, and whether the grid is computed from the sizes."""
    last_blocks, is_sized = dict.fromkeys((f"blockIdx.{axis}" for axis in AXES), _FAR), False
    for name, extent in zip(last_blocks, launch.grid if launch else (), strict=False):
        trial.sampled = set()
        count = trial.number(extent, {})
        # A grid limits the index only if the two are made of the same unknowns, or of none.
        own = trial.sampled - trial.block_unknowns
        if own <= sizes and (own or trial.sampled or not sizes):
            if count < 1:
                raise NoNumberError
            last_blocks[name] = count - 1
            is_sized |= name in trial.moving and bool(own)
    return last_blocks, is_sized


def _some_threads(trial: Trial) -> Iterator[Position]:
    """The first, second, middle and last along each axis that matters."""
    axes = {f"threadIdx.{axis}": extent for axis, extent in zip(AXES, trial.block, strict=True)}
    picks = {k: {0, min(1, n - 1), n // 2, n - 1} for k, n in axes.items() if k in trial.moving}
    return (dict(zip(picks, each, strict=True)) for each in product(*picks.values()))


def _edges(
    outcome: Callable[[Position], int], at: Position, limits: Position
) -> Iterator[Position]:
    """The turns and blocks worth a try: the first, the last, and where thread 0's answer flips."""
    if not limits:
        yield at
        return
    (name, last), *rest = limits.items()
    yield from _edges(outcome, at, dict(rest))
    first, low, high = outcome(at), 0, last
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if outcome(at | {name: middle}) == first else (low, middle)
    for number in {low, high, last} - {0}:
        yield from _edges(outcome, at | {name: number}, dict(rest))
