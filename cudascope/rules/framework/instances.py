"""Runs the checks of kernel instances. Each instance is evaluated once, for all of them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

from msgspec import Struct

from cudascope.analysis.context import Context
from cudascope.analysis.dataflow.events import Branch, Evaluation
from cudascope.analysis.dataflow.facts.lost_values import lost_values
from cudascope.analysis.launches.instances import evaluate
from cudascope.analysis.launches.roots import other_roots
from cudascope.incremental.query import task_of
from cudascope.model.assessment import BlindSpot
from cudascope.model.hazard import Hazard
from cudascope.model.location import Location
from cudascope.program.files import Symbol
from cudascope.program.word_index import BY_PLACE
from cudascope.rules.framework.check import Check
from cudascope.rules.framework.merging import distinct


class _Judged(Struct, array_like=True):
    """What the checks made of one root. Each has a list of `hazards`, and an error or ""."""

    hazards: list[list[Hazard]]
    errors: list[str]
    entered: list[Symbol]
    #: The branches of `if constexpr`, each with its function and whether any instance compiles it.
    branches: list[tuple[Location, Symbol, bool]]
    is_complete: bool
    lost: list[BlindSpot]


class InstanceChecks:
    """First every kernel is judged, and then the device code that no instance ran."""

    def __init__(self, context: Context, checks: Sequence[Check]) -> None:
        self._context = context
        self.checks = checks
        task = task_of(_judge_root)
        names = " ".join(check.rules[0].id for check in checks)
        function = partial(_judge, checks)
        self._task = replace(task, name=f"{task.name} {names}", function=function, is_costly=True)
        self._kernels = [kernel.symbol for kernel in context.program.kernels]
        self._of_kernels = context.runner.submit(self._task, self._kernels)
        self._judged: list[_Judged] = []
        self._discarded: dict[str, list[Location]] = defaultdict(list)

    def run(self) -> None:
        context = self._context
        of_kernels = self._of_kernels()
        roots = self._left_over(of_kernels)
        of_roots = context.runner.submit(self._task, roots)()
        own = _outermost(dict(zip(roots, of_roots, strict=True)))
        for root, judged in (*zip(self._kernels, of_kernels, strict=True), *own):
            self._judged.append(judged)
            if not judged.is_complete:
                context.program.blind_spots.append(_over_budget(root))
        context.program.blind_spots += {spot for judged in self._judged for spot in judged.lost}
        for location in _never_compiled(self._judged):
            self._discarded[location.file].append(location)

    def hazards(self, check: Check) -> list[Hazard]:
        position = self.checks.index(check)
        for judged in self._judged:
            if error := judged.errors[position]:
                raise RuntimeError(error)
        return [hazard for judged in self._judged for hazard in judged.hazards[position]]

    def is_discarded(self, hazard: Hazard) -> bool:
        """Whether it lies in a branch of an `if constexpr` that no instance compiles."""
        at = (hazard.location.line, hazard.location.column)
        return not hazard.members and any(
            (each.line, each.column) <= at < (each.end_line, each.end_column)
            for each in self._discarded.get(hazard.location.file, ())
        )

    def _left_over(self, of_kernels: Sequence[_Judged]) -> list[Symbol]:
        """The code that no instance ran, or that a kernel reaches in a way that wasn't followed."""
        entering: dict[Symbol, int] = defaultdict(int)
        for number, judged in enumerate(of_kernels):
            for symbol in judged.entered:
                entering[symbol] |= 1 << number
        pruned = {s for judged in of_kernels for _, s, is_kept in judged.branches if not is_kept}
        reaching = self._context.reach.mask
        unsure = [s for s in pruned if reaching([s]) & ~entering[s]]
        unseen = [s for s in other_roots(self._context) if s not in entering]
        return sorted({*unseen, *unsure}, key=BY_PLACE)


def _outermost(roots: dict[Symbol, _Judged]) -> list[tuple[Symbol, _Judged]]:
    """A helper is judged as its callers call it. Each of two that call each other is kept.

    So is one whose callers, as they were called themselves, never got to it.
    """
    kept: set[Symbol] = set()
    left = roots
    while left:
        callers: dict[Symbol, list[Symbol]] = defaultdict(list)
        for root, judged in left.items():
            for callee in judged.entered:
                callers[callee].append(root)
        outer = {r for r, judged in left.items() if set(judged.entered).issuperset(callers[r])}
        kept |= outer or left.keys()
        covered = kept.union(*(left[each].entered for each in outer))
        left = {root: judged for root, judged in left.items() if root not in covered}
    return [(root, judged) for root, judged in roots.items() if root in kept]


def _judge_root(context: Context, root: Symbol) -> _Judged:
    """Gives the task its name, and the types of its item and its result."""
    return _judge((), context, root)


def _judge(checks: Sequence[Check], context: Context, root: Symbol) -> _Judged:
    judged = _Judged([[] for _ in checks], [""] * len(checks), [], [], True, [])
    try:
        runs, entered, judged.is_complete = evaluate(context, root)
    except MemoryError:
        raise
    except Exception as error:
        # One kernel that trips the interpreter mustn't cost the other kernels' findings.
        reason = f"a bug in cudascope left `{root.title}` unjudged ({error!r}); please report it"
        judged.lost.append(BlindSpot("check", root.location.file, root.location.line, reason))
        return judged
    branches: dict[tuple[Location, Symbol], bool] = defaultdict(bool)
    for evaluation in runs:
        for branch in evaluation.all(Branch):
            branches[branch.site.location, branch.site.symbol] |= not branch.is_discarded
        _apply(checks, context, evaluation, judged)
        for site, reason in lost_values(context.program, evaluation):
            judged.lost.append(BlindSpot("value", site.location.file, site.location.line, reason))
    judged.hazards = [distinct(found) for found in judged.hazards]
    judged.entered = sorted(entered, key=BY_PLACE)
    judged.branches = [(*key, is_kept) for key, is_kept in branches.items()]
    return judged


def _apply(checks: Sequence[Check], context: Context, run: Evaluation, judged: _Judged) -> None:
    for position, check in enumerate(checks):
        try:
            judged.hazards[position] += check.function(context, run)
        except MemoryError:
            raise
        except Exception as error:
            # One check's fault mustn't cost the others' findings.
            judged.errors[position] = repr(error)


def _never_compiled(results: Iterable[_Judged]) -> list[Location]:
    is_compiled: dict[Location, bool] = defaultdict(bool)
    for judged in results:
        for location, _, is_kept in judged.branches:
            is_compiled[location] |= is_kept or not judged.is_complete
    return [location for location, is_kept in is_compiled.items() if not is_kept]


def _over_budget(root: Symbol) -> BlindSpot:
    reason = (
        f"`{root.title}` has too many instances or calls to follow, "
        "so some were judged without their arguments"
    )
    return BlindSpot("budget", root.location.file, root.location.line, reason)
