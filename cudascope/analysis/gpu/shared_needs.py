"""How much shared memory a kernel instance asks for: in arrays, at launches and by opting in."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cudascope.analysis.context import Context
from cudascope.analysis.dataflow.domains.values import A_TYPE, Function, Site, Value
from cudascope.analysis.dataflow.events import Declaration, Evaluation
from cudascope.analysis.gpu.shared_arrays import shared_in, shared_words
from cudascope.analysis.launches.opt_ins import asked, opt_ins_of
from cudascope.analysis.launches.sizes import SizedLaunch, names, paired, sized_launches
from cudascope.analysis.semantics.frames import ExprInFrame
from cudascope.incremental.query import query
from cudascope.model.bitsets import ConfigSet
from cudascope.program.kernels import KernelDefinition


class Request(NamedTuple):
    """A launch or an opt-in at `place`, whose `expression` asks for `size` dynamic bytes.

    `rank` orders a kernel's requests as they are written, with launches first.
    """

    place: ExprInFrame
    expression: ExprInFrame
    size: Value
    block: tuple[Value, ...]
    configs: ConfigSet
    rank: int


def static_arrays(run: Evaluation) -> list[tuple[int, Declaration]]:
    """Those of a known size, with their bytes, largest first."""
    # Namesakes in one function are alternatives, in the branches of an `#if` or `if constexpr`.
    found: dict[tuple[str, str, int], tuple[int, Declaration]] = {}
    instances: dict[Site, list[tuple[int | str, ...]]] = {}
    for each in run.all(Declaration):
        # Each instance of a helper that threads get to has an array of its own.
        seen = instances.setdefault(each.site, [])
        if not each.path.dead and each.instance not in seen:
            seen.append(each.instance)
        number = 0 if each.path.dead else seen.index(each.instance)
        key = (each.site.symbol.qualified, each.name, number)
        if each.size and not each.is_dynamic and each.size > found.get(key, (0,))[0]:
            found[key] = each.size, each
    return sorted(found.values(), key=lambda pair: -pair[0])


def launch_requests(context: Context, run: Evaluation, kernel: KernelDefinition) -> list[Request]:
    launches = context.launches.of(kernel)
    if not any("shared" in each.config for each in launches):
        return []
    found: list[SizedLaunch] = list(paired(launches, run.launches))
    if not run.launches:
        # The instance stands for the launches that gave it no values.
        found = [each for each in sized_launches(context, kernel) if not names(each.event, kernel)]
    both_passes = context.conditions.both_passes
    return [
        Request(
            ExprInFrame(written.node, written.frame),
            written.config["shared"],
            event.shared_bytes,
            event.block,
            configs,
            launches.index(written),
        )
        for written, event, host in found
        if "shared" in written.config and (configs := both_passes(host.configs) & run.configs)
    ]


def opt_in_requests(
    context: Context, run: Evaluation, kernel: KernelDefinition
) -> Iterator[Request]:
    for rank, opt_in in enumerate(opt_ins_of(context, kernel), len(context.launches.of(kernel))):
        for each in asked(context, opt_in):
            configs = context.conditions.both_passes(each.configs) & run.configs
            if configs and not each.is_dead and _may_mean(each.functions, run):
                yield Request(opt_in.place, opt_in.size, each.size, (), configs, rank)


def _may_mean(functions: Sequence[Function], run: Evaluation) -> bool:
    """Whether an opt-in names this instance, as far as its template's arguments are known."""
    return not functions or any(
        not any(map(_differ, each.arguments, run.inputs)) for each in functions
    )


def _differ(one: Value, other: Value) -> bool:
    if one.content is A_TYPE and other.content is A_TYPE:
        return bool(one.type.size and other.type.size) and one.type.size != other.type.size
    return None not in (one.constant, other.constant) and one.constant != other.constant


def has_dynamic_array(context: Context, run: Evaluation, kernel: KernelDefinition) -> bool:
    is_seen = any(each.is_dynamic for each in run.all(Declaration))
    number = context.program.kernel_numbers[kernel.symbol]
    return is_seen or bool(_with_dynamic_arrays(context) >> number & 1)


@query
def _with_dynamic_arrays(context: Context) -> int:
    """The kernels that reach one, also through calls that the interpreter can't follow."""
    symbols = context.symbols(shared_words(context.resolver))
    return context.reach.mask(
        [s for s in symbols if any(each.dynamic for each in shared_in(context.resolver, s))]
    )
