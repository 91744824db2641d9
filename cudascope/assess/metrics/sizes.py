"""Measures each file. A line is counted in one piece, however many kernels reach it."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence

from msgspec import Struct

from cudascope.analysis.context import Context
from cudascope.analysis.dead_code import DeadCode
from cudascope.assess.metrics.loops import irregular_loop
from cudascope.assess.metrics.measures import api_counts, device_counts
from cudascope.assess.metrics.stamps import Stamps
from cudascope.incremental.query import query
from cudascope.model.assessment import FileSize
from cudascope.model.index import FUNCTION, MACRO
from cudascope.model.location import Location
from cudascope.model.pieces import Piece
from cudascope.program.files import HOST, File, Symbol
from cudascope.program.source_text import text_of
from cudascope.sources.kinds import EXCLUDED, OUTSIDE

Counts = dict[str, int]
#: A file, the API calls of its symbols, the own lines of each further use of a macro that writes
#: functions, and the lines that mention CUDA but are no host code.
_Item = tuple[File, list[tuple[Symbol, Counts]], list[tuple[Symbol, int]], list[int]]


class HelperGroup(Struct, array_like=True):
    """The device functions of a file that the same kernels reach and one build switch turns on."""

    largest: Symbol
    #: The live lines of `largest`.
    longest: int
    option: str
    counts: Counts
    irregular: Location | None


class Measured(Struct, array_like=True):
    """`size` is None for a file that isn't counted, and in which no device code is reached."""

    size: FileSize | None
    kernels: list[tuple[Symbol, Counts]] = []
    helpers: list[HelperGroup] = []
    host: list[Piece] = []


def measure_files(context: Context, stamped: Stamps) -> Callable[[], list[Measured]]:
    """Queues the counted files, and those in which a kernel reaches something."""
    dead = context.analysis(DeadCode)
    files = [f for f in context.program.files if f.counted or context.reach.has_any(f)]
    items: dict[File, _Item] = {}
    skipped = set(stamped.firsts)
    for file in files:
        lines, idle = stamped.device_lines.get(file, set()), set[int]()
        for macro in (s for s in file.symbols if s.kind is MACRO) if file.has_cuda else ():
            inside = _within(file.cuda_lines, macro)
            if not lines.isdisjoint(inside) or (inside and _is_idle(context, dead, macro)):
                skipped.add(macro)
                idle.update(inside)
        items[file] = (file, [], [], sorted(lines | idle))
    for symbol, counts in api_counts(context, skipped.__contains__).items():
        items[symbol.file][1].append((symbol, counts))
    for symbol, count in stamped.own_lines.items():
        items[symbol.file][2].append((symbol, count))
    return _measure.submit(context, list(items.values()))


def _is_idle(context: Context, dead: DeadCode, macro: Symbol) -> bool:
    # A kernel may reach a macro by a pasted name, which no definition mentions.
    return not context.reach.has(macro) and dead.is_unused(macro)


@query
def _measure(context: Context, item: _Item) -> Measured:
    file, calls = item[0], dict(item[1])
    left = _live_lines(context, file).difference(item[3])
    device = dict(_device_code(context, file, left, dict(item[2])))
    lines = sum(counts["device-line"] for counts in device.values())
    size = FileSize(
        file=file.path,
        code_lines=file.unit.code_lines if file.counted else lines,
        device_lines=lines,
        cuda_lines=len(left) if file.counted else 0,
    )
    found = Measured(size if file.counted or lines else None)
    if file.counted or _is_own(file):
        for symbol in calls.keys() & device.keys():
            add(device[symbol], calls.pop(symbol))
        kernels = context.program.kernel_numbers
        found.kernels = [(s, device.pop(s)) for s in list(device) if s in kernels]
        found.helpers = list(_helpers(context, device))
        found.host = list(_host_code(context, file, sorted(left), calls) if file.counted else ())
    return found


def add(total: Counts, counts: Mapping[str, int]) -> None:
    for measure, count in counts.items():
        total[measure] = total.get(measure, 0) + count


def _is_own(file: File) -> bool:
    """Whether a port rewrites a file. Plain C++ outside the scanned folder is a library's."""
    if file.scope == OUTSIDE:
        return file.unit.language == "cuda"
    return file.scope not in ("vendored", EXCLUDED)


def _live_lines(context: Context, file: File) -> set[int]:
    """The lines that mention CUDA, less those in dead code."""
    dead, starts, cuda = context.analysis(DeadCode), file.line_starts, context.conditions.cuda
    lines = {line for line in file.cuda_lines if dead.compiled(file, starts[line - 1]) & cuda}
    for symbol in file.symbols if lines else ():
        is_spelled = symbol.kind is FUNCTION and not symbol.expansion
        if is_spelled and context.is_analysed(symbol) and _within(file.cuda_lines, symbol):
            # The function's first line stays, since more than the dead branch stands on it.
            first = file.line(symbol.definition.at)
            for at, end in dead.spans(symbol):
                lines.difference_update(range(max(file.line(at), first + 1), file.line(end) + 1))
    return lines


def _device_code(
    context: Context, file: File, left: set[int], uses: Mapping[Symbol, int]
) -> Iterator[tuple[Symbol, Counts]]:
    """The counts of each device function. Its lines are taken out of `left`."""
    space, dead, done = context.program.specifiers.space, context.analysis(DeadCode), -1
    for symbol in file.symbols:
        is_device = symbol.kind is FUNCTION and space(symbol) != HOST
        if not (is_device and context.is_analysed(symbol) and symbol.at > done):
            continue
        if dead.is_dead(symbol):
            continue
        counts = {"device-line": uses[symbol]} if symbol in uses else device_counts(context, symbol)
        if not symbol.expansion:
            done = symbol.definition.end
            inside = left.intersection(_within(file.cuda_lines, symbol))
            left -= inside
            counts["device-cuda-line"] = len(inside)
        yield symbol, counts


def _within(lines: Sequence[int], symbol: Symbol) -> Sequence[int]:
    first, last = map(symbol.file.line, (symbol.definition.start, symbol.definition.end))
    return lines[bisect_left(lines, first) : bisect_right(lines, last)]


def _helpers(context: Context, device: Mapping[Symbol, Counts]) -> Iterator[HelperGroup]:
    program = context.program
    groups: dict[tuple[int, str], list[Symbol]] = defaultdict(list)
    for symbol in device:
        groups[context.reach.mask([symbol]), program.option(symbol)].append(symbol)
    for (mask, option), symbols in groups.items():
        counts: Counts = {}
        for symbol in symbols:
            add(counts, device[symbol])
        # Lowering every helper would be slow, and a `for` in one is rarely irregular.
        looping = (s for s in symbols if mask and "while" in text_of(s))
        irregular = next(filter(None, (irregular_loop(context, s) for s in looping)), None)
        largest = max(symbols, key=lambda symbol: device[symbol]["device-line"])
        yield HelperGroup(largest, device[largest]["device-line"], option, counts, irregular)


def _host_code(
    context: Context, file: File, lines: list[int], calls: Mapping[Symbol, Counts]
) -> Iterator[Piece]:
    """One piece of host code for each build switch, placed at its first line."""
    program = context.program
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    firsts: dict[str, int] = {}
    for line in lines:
        offset = file.line_starts[line - 1]
        option = program.options.at(file, offset)
        firsts.setdefault(option, line)
        counts[option]["host-line"] += 1
    for symbol in filter(calls.__contains__, file.symbols):
        option = program.option(symbol)
        firsts.setdefault(option, symbol.location.line)
        counts[option].update(calls[symbol])
    for option, line in firsts.items():
        where = Location(file.path, line)
        yield Piece(kind="host", location=where, counts=dict(counts[option]), option=option)
