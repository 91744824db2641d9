"""Joins the files' measures into the pieces that are priced."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from cudascope.analysis.context import Context
from cudascope.analysis.dead_code import DeadCode
from cudascope.assess.metrics.loops import irregular_loop
from cudascope.assess.metrics.measures import device_counts
from cudascope.assess.metrics.sizes import Counts, HelperGroup, Measured, add
from cudascope.assess.metrics.stamps import Stamps
from cudascope.model.assessment import FileSize
from cudascope.model.location import Location
from cudascope.model.pieces import Piece
from cudascope.program.files import Symbol
from cudascope.program.scc import bits


def sizes(files: Sequence[Measured]) -> tuple[FileSize, ...]:
    """The sizes of the counted files, and of the reached device code in other files."""
    return tuple(found.size for found in files if found.size)


def pieces(context: Context, files: Sequence[Measured], stamped: Stamps) -> tuple[Piece, ...]:
    """The kernels in their order, then the helpers, then the host code."""
    return (
        *_kernels(context, dict(each for file in files for each in file.kernels), stamped),
        *_helpers(context, (each for file in files for each in file.helpers)),
        *(piece for file in files for piece in file.host),
    )


def _kernels(
    context: Context, measured: Mapping[Symbol, Counts], stamped: Stamps
) -> Iterator[Piece]:
    program, dead = context.program, context.analysis(DeadCode)
    launched: dict[Symbol, set[Location]] = defaultdict(set)
    for kernel in program.kernels:
        symbol = kernel.symbol
        seen = launched[stamped.firsts.get(symbol, symbol)]
        made = context.launches.of(kernel)
        launches = {x.location for x in made if not dead.is_dead(x.frame.symbol, x.node.at)} - seen
        seen |= launches
        if symbol in stamped.firsts:
            counts = {"launch": len(launches), "device-line": stamped.own_lines[symbol]}
        else:
            # A kernel that is launched out of sight, as from Python, still has a launch to port.
            counts = {"kernel": 1, "launch": len(launches) or 1}
            counts["parameter"] = len(program.body(symbol).code.params)
            twins = [measured[twin] for twin in kernel.symbols if twin in measured]
            for twin in twins or [device_counts(context, symbol)]:
                add(counts, twin)
            counts.pop("thread-helper", None)
        yield Piece(
            kind="kernel",
            location=kernel.location,
            counts=_without_zeros(counts),
            kernels=(kernel.id,),
            option=min(program.option(twin) for twin in kernel.symbols),
            irregular=irregular_loop(context, symbol),
        )


def _helpers(context: Context, measured: Iterable[HelperGroup]) -> Iterator[Piece]:
    groups: dict[tuple[int, str], list[HelperGroup]] = defaultdict(list)
    for each in measured:
        groups[context.reach.mask([each.largest]), each.option].append(each)
    for (mask, option), group in groups.items():
        counts: Counts = {}
        for each in group:
            add(counts, each.counts)
        leader = max(group, key=lambda each: each.longest)
        yield Piece(
            kind="helpers",
            location=leader.largest.location,
            longest=leader.longest,
            counts=_without_zeros(counts),
            kernels=tuple(context.program.kernels[number].id for number in bits(mask)),
            option=option,
            irregular=next((each.irregular for each in group if each.irregular), None),
        )


def _without_zeros(counts: Counts) -> Counts:
    return {measure: count for measure, count in counts.items() if count}
