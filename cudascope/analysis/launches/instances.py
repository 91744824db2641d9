"""Kernel instances: each distinct set of template arguments, constant arguments and block shape
that a launch gives a kernel. Values from different launches never meet.

A kernel is first evaluated once for all its launches, with what differs between them unknown. That
shows which of those inputs decide anything, and only they tell instances apart.
"""

from collections import defaultdict
from collections.abc import Container, Hashable, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from cudascope.analysis.dataflow.domains.values import Function, Site
from cudascope.analysis.dataflow.engine import Engine, Inputs, are_complete, may_go_on
from cudascope.analysis.dataflow.events import Evaluation
from cudascope.analysis.kernel_context import KernelContext
from cudascope.analysis.launches import inputs
from cudascope.analysis.launches.inputs import Given
from cudascope.analysis.launches.launch_values import LaunchValues
from cudascope.analysis.launches.relevance import Relevance, relevance
from cudascope.analysis.launches.roots import active_code, kernels_with_helpers
from cudascope.program.files import Symbol
from cudascope.program.kernels import KernelDefinition


class Evaluated(NamedTuple):
    """It isn't `complete` if the budget left something unknown that a finding may depend on."""

    evaluations: list[Evaluation]
    entered: set[Symbol]
    is_complete: bool


def evaluate(context: KernelContext, root: Symbol) -> Evaluated:
    """Evaluates each instance of a kernel, or other device code with unknown arguments."""
    kernel = context.program.kernel_of.get(root)
    engine = Engine(context, active=active_code(context))
    if kernel is None:
        return _evaluated(list(engine.run(root, context.conditions.device)))
    launches = LaunchValues(context, kernel)
    given, runs = launches.alone(), _Runs(engine, kernel)
    general, _ = runs.of(_instances(given, ()), launches.has_unknown)
    wanted = relevance(general, root in kernels_with_helpers(context))
    if not wanted.inputs:
        return _evaluated(general)
    if any(each.open & wanted.inputs for each in given):
        given = launches.as_called(wanted.inputs)
    given = [each for launch in given for each in launch.choices(wanted.sizes)]
    instances = _most_novel_first(_instances(given, wanted.inputs), wanted)
    found, is_spent = runs.of(instances, launches.has_unknown)
    if not is_spent and launches.is_complete:
        return _evaluated(found)
    is_complete = not wanted.sizes and are_complete(general)
    return _evaluated([*found, *general])._replace(is_complete=is_complete)


def _evaluated(runs: list[Evaluation]) -> Evaluated:
    """What one configuration's run had no budget left for doesn't count as entered."""
    by_configs: dict[int, set[Symbol]] = defaultdict(set)
    for run in runs:
        by_configs[run.configs] |= run.entered
    entered: set[Symbol] = set().union(*by_configs.values())
    for short in {run.configs for run in runs if run.is_exhausted}:
        entered &= set().union(*(found for configs, found in by_configs.items() if configs & short))
    return Evaluated(runs, entered, are_complete(runs))


def _instances(launches: Sequence[Given], deciding: Container[Hashable]) -> list[list[Given]]:
    """Groups the launches that agree on the deciding inputs."""
    groups: dict[Hashable, list[Given]] = {}
    for each in launches:
        keys = tuple(key for position, key in each.keys.items() if position in deciding)
        groups.setdefault((tuple(each.keys), keys), []).append(each)
    return list(groups.values())


class _Runs:
    """Evaluates a kernel's instances. One whose inputs were evaluated before isn't run again."""

    def __init__(self, engine: Engine, kernel: KernelDefinition) -> None:
        self._engine = engine
        self._kernel = kernel
        self._known: dict[Hashable, list[Evaluation]] = {}

    def of(self, instances: list[list[Given]], has_unknown: bool) -> tuple[list[Evaluation], bool]:
        """The evaluations, and whether the budget was spent before the last instance.

        A kernel with no visible launch, in some configuration, has one unknown instance there.
        """
        program, symbol = self._engine.machine.program, self._kernel.symbol
        site, rest = Site(symbol, program.body(symbol).code.body), 0
        swept = inputs.swept([each for launches in instances for each in launches])
        found: list[Evaluation] = []
        for launches in instances:
            if not may_go_on(found):
                return found, True
            template, block, arguments = inputs.common(launches, site)
            configs = inputs.configs_of(launches)
            rest |= configs
            key = frozenset(tuple(each.keys.items()) for each in launches)
            for run in self._run(
                key, configs, Inputs(Function("", (), template), arguments, block)
            ):
                own = [
                    (e.launch, e.host)
                    for e in launches
                    if e.configs & run.configs and e.launch.grid
                ]
                found.append(replace(run, launches=own, swept=swept))
        unlaunched = program.conditions.device & (-1 if has_unknown else ~rest)
        return found + self._run(None, unlaunched, Inputs()), False

    def _run(self, key: Hashable, configs: int, given: Inputs) -> list[Evaluation]:
        if (key, configs) not in self._known:
            runs = (self._engine.run(each, configs, given) for each in self._kernel.symbols)
            self._known[key, configs] = list(chain.from_iterable(runs))
        return self._known[key, configs]


def _most_novel_first(instances: list[list[Given]], wanted: Relevance) -> list[list[Given]]:
    """In case the budget runs out: those with a new 32 or 64, then with any other new value."""
    seen: set[Hashable] = set()
    ranks = []
    for first, *_ in instances:
        new = {(at, first.keys[at]) for at in wanted.inputs if at in first.keys} - seen
        seen |= new
        is_width = any(first.values[at].constant in (32, 64) for at, _ in new)
        ranks.append((not is_width, not new))
    return [instances[at] for at in sorted(range(len(instances)), key=ranks.__getitem__)]
