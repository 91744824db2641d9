"""Measures the code to port. Each line is counted in one piece, however many kernels reach it."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from cudascope.analysis.context import Context
from cudascope.assess.loops import irregular_loop
from cudascope.assess.measures import api_counts, device_counts
from cudascope.model.index import Kind
from cudascope.model.location import Location
from cudascope.model.pieces import Piece
from cudascope.program.closure import bits
from cudascope.program.files import HOST, File, Symbol
from cudascope.sources.kinds import EXCLUDED, OUTSIDE

_Counts = dict[Symbol, Counter[str]]


def pieces(context: Context) -> tuple[Piece, ...]:
    """The kernels in their order, then the helpers, then the host code."""
    calls = api_counts(context)
    device: _Counts = {}
    host: list[Piece] = []
    for file in context.program.files:
        if file.counted or (context.reach.has_any(file) and _is_own(file)):
            left = set(file.cuda_lines)
            for symbol, counts in _device_code(context, file, left):
                counts.update(calls.pop(symbol, ()))
                device[symbol] = counts
            host += _host_code(context, file, sorted(left), calls) if file.counted else ()
    kernels = list(_kernels(context, device))
    return (*kernels, *_helpers(context, device), *host)


def _is_own(file: File) -> bool:
    """A port doesn't rewrite a library, which plain C++ outside the scanned folder usually is."""
    if file.scope == OUTSIDE:
        return file.unit.language == "cuda"
    return file.scope not in ("vendored", EXCLUDED)


def _device_code(
    context: Context, file: File, left: set[int]
) -> Iterator[tuple[Symbol, Counter[str]]]:
    """Takes the lines of each device function out of `left`."""
    space, marked, done = context.program.specifiers.space, file.cuda_lines, -1
    for symbol in file.symbols:
        is_device = symbol.kind is Kind.FUNCTION and space(symbol) != HOST
        if not (is_device and context.is_analysed(symbol) and symbol.at > done):
            continue
        counts = device_counts(symbol)
        if not symbol.expansion:
            done = symbol.definition.end
            inside = _within(marked, symbol)
            left.difference_update(inside)
            counts["device-cuda-line"] = len(inside)
        yield symbol, counts


def _within(lines: Sequence[int], symbol: Symbol) -> Sequence[int]:
    first, last = map(symbol.file.line, (symbol.definition.start, symbol.definition.end))
    return lines[bisect_left(lines, first) : bisect_right(lines, last)]


def _kernels(context: Context, device: _Counts) -> Iterator[Piece]:
    """Takes the kernels out of `device`."""
    program = context.program
    for kernel in program.kernels:
        body = program.body(kernel.symbol)
        counts = Counter(kernel=1, parameter=len(body.code.params))
        # One that is launched out of sight, as from Python, still has a launch to port.
        counts["launch"] = len(context.launches.locations(kernel)) or 1
        for symbol in kernel.symbols:
            counts.update(device.pop(symbol) if symbol in device else device_counts(symbol))
        del counts["thread-helper"]
        yield Piece(
            kind="kernel",
            location=kernel.symbol.location,
            counts=dict(+counts),
            kernels=(kernel.id,),
            option=min(program.option(twin) for twin in kernel.symbols),
            irregular=irregular_loop(body),
        )


def _helpers(context: Context, device: _Counts) -> Iterator[Piece]:
    program = context.program
    groups: dict[tuple[int, str], list[Symbol]] = defaultdict(list)
    for symbol in device:
        groups[context.reach.mask_of_ids([symbol.id]), program.option(symbol)].append(symbol)
    for (mask, option), symbols in groups.items():
        counts: Counter[str] = Counter()
        for symbol in symbols:
            counts.update(device[symbol])
        # Lowering every helper would be slow, and a `for` in one is rarely irregular.
        looping = (s for s in symbols if mask and "while" in s.definition.text)
        yield Piece(
            kind="helpers",
            location=max(symbols, key=lambda symbol: symbol.definition.lines).location,
            counts=dict(+counts),
            kernels=tuple(program.kernels[number].id for number in bits(mask)),
            option=option,
            irregular=next(filter(None, (irregular_loop(program.body(s)) for s in looping)), None),
        )


def _host_code(context: Context, file: File, lines: list[int], calls: _Counts) -> Iterator[Piece]:
    """One piece for each build switch. It stands at its first line."""
    program = context.program
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    firsts: dict[str, int] = {}
    for line in lines:
        offset = file.line_starts[line - 1]
        option = program.file_option(file) or program.conditions.option(file, offset)
        firsts.setdefault(option, line)
        counts[option]["host-line"] += 1
    for symbol in filter(calls.__contains__, file.symbols):
        option = program.option(symbol)
        firsts.setdefault(option, symbol.location.line)
        counts[option].update(calls[symbol])
    for option, line in firsts.items():
        where = Location(file.path, line)
        yield Piece(kind="host", location=where, counts=dict(counts[option]), option=option)
