"""Kernel instances: each distinct set of template arguments, constant arguments and block shape
that a launch gives a kernel. Values from different launches never meet.

A kernel is first evaluated once for all its launches, with what differs between them unknown. That
shows which of those inputs decide anything, and only they tell instances apart.
"""

from collections.abc import Container, Hashable, Iterator, Sequence
from typing import NamedTuple

from cudascope.analysis.dataflow.engine import Engine, Inputs
from cudascope.analysis.dataflow.events import Evaluation
from cudascope.analysis.dataflow.values import Function, Site
from cudascope.analysis.kernel_context import KernelContext
from cudascope.analysis.launches import inputs
from cudascope.analysis.launches.inputs import Given
from cudascope.analysis.launches.launch_values import LaunchValues
from cudascope.analysis.launches.relevance import Relevance, relevance
from cudascope.analysis.launches.roots import active_code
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
    active = active_code(context)
    engine = Engine(context.program, context.wide, active=active)
    if kernel is None:
        found = list(engine.run(root, context.conditions.device))
        return Evaluated(found, engine.entered, not engine.is_exhausted)
    launches = LaunchValues(context, kernel)
    given = launches.alone()
    general = list(_run(engine, kernel, _instances(given, ()), launches.has_unknown))
    wanted = relevance(general)
    if not wanted.inputs:
        return Evaluated(general, engine.entered, not engine.is_exhausted)
    if any(each.open & wanted.inputs for each in given):
        given = launches.as_called()
    exact = Engine(context.program, context.wide, active=active)
    instances = _most_novel_first(_instances(given, wanted.inputs), wanted)
    found = list(_run(exact, kernel, instances, launches.has_unknown))
    if not exact.is_spent and launches.is_complete:
        return Evaluated(found, exact.entered, not exact.is_exhausted)
    is_complete = not wanted.sizes and not engine.is_exhausted
    return Evaluated([*found, *general], exact.entered | engine.entered, is_complete)


def _instances(launches: Sequence[Given], deciding: Container[Hashable]) -> list[list[Given]]:
    """Groups the launches that agree on the deciding inputs."""
    groups: dict[Hashable, list[Given]] = {}
    for each in launches:
        keys = tuple(key for position, key in each.keys.items() if position in deciding)
        groups.setdefault((tuple(each.keys), keys), []).append(each)
    return list(groups.values())


def _run(
    engine: Engine, kernel: KernelDefinition, instances: list[list[Given]], has_unknown: bool
) -> Iterator[Evaluation]:
    """A kernel with no visible launch, in some configuration, has one unknown instance there."""
    program = engine.machine.program
    site, rest = Site(kernel.symbol, program.body(kernel.symbol).code.body), 0
    swept = inputs.swept([each for launches in instances for each in launches])
    for number, launches in enumerate(instances):
        if number and not engine.may_go_on():
            return
        template, block, arguments = inputs.common(launches, site)
        configs = inputs.configs_of(launches)
        rest |= configs
        for symbol in kernel.symbols:
            for run in engine.run(
                symbol, configs, Inputs(Function("", (), template), arguments, block)
            ):
                run.launches = [(e.launch, e.host) for e in launches if e.configs & run.configs]
                run.swept = swept
                yield run
    for symbol in kernel.symbols:
        yield from engine.run(symbol, program.conditions.device & (-1 if has_unknown else ~rest))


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
