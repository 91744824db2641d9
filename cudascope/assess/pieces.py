"""Measures the code to port. Each line is counted in one piece, however many kernels reach it."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator

from cudascope.analysis.context import Context
from cudascope.assess.loops import irregular_loop
from cudascope.model.index import Kind
from cudascope.model.location import Location
from cudascope.model.pieces import Piece
from cudascope.program.closure import bits
from cudascope.program.files import HOST, File, Symbol


def pieces(context: Context) -> tuple[Piece, ...]:
    program = context.program
    reached = {symbol.file for symbol in context.reach.masks}
    device: dict[Symbol, Counter[str]] = {}
    host = []
    for file in program.files:
        if file.counted or file in reached:
            left = set(file.cuda_lines) if file.counted else set()
            device.update(_device_code(context, file, left))
            host += _host_code(context, file, left)
    kernels = list(_kernels(context, device))
    return (*kernels, *_helpers(context, device), *host)


def _device_code(
    context: Context, file: File, left: set[int]
) -> Iterator[tuple[Symbol, Counter[str]]]:
    """Takes the lines of each device function out of `left`."""
    space, marked, done = context.program.specifiers.space, file.cuda_lines, -1
    for symbol in file.symbols:
        is_device = symbol.kind is Kind.FUNCTION and space(symbol) != HOST
        if not (is_device and context.is_analysed(symbol) and symbol.at > done):
            continue
        definition = symbol.definition
        counts = Counter({"device-line": definition.lines})
        if not symbol.expansion:
            done = definition.end
            first, last = file.line(definition.start), file.line(done)
            inside = marked[bisect_left(marked, first) : bisect_right(marked, last)]
            left.difference_update(inside)
            counts["device-cuda-line"] = len(inside)
        yield symbol, counts


def _kernels(context: Context, device: dict[Symbol, Counter[str]]) -> Iterator[Piece]:
    """Takes the kernels out of `device`."""
    program = context.program
    for kernel in program.kernels:
        counts = Counter({"kernel": 1, "launch": len(context.launches.locations(kernel))})
        for symbol in kernel.symbols:
            counts.update(device.pop(symbol, {"device-line": symbol.definition.lines}))
        yield Piece(
            kind="kernel",
            location=kernel.symbol.location,
            counts=dict(+counts),
            kernels=(kernel.id,),
            option=min(program.option(twin) for twin in kernel.symbols),
            irregular=irregular_loop(program.body(kernel.symbol)),
        )


def _helpers(context: Context, device: dict[Symbol, Counter[str]]) -> Iterator[Piece]:
    program = context.program
    groups: dict[tuple[int, str], list[Symbol]] = defaultdict(list)
    for symbol in device:
        groups[context.reach.masks.get(symbol, 0), program.option(symbol)].append(symbol)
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


def _host_code(context: Context, file: File, lines: set[int]) -> Iterator[Piece]:
    options = dict.fromkeys(lines, "")
    marked = sorted(lines)
    for symbol in file.symbols if lines else ():
        if symbol.kind is Kind.FUNCTION and not symbol.expansion:
            first, last = file.line(symbol.definition.start), file.line(symbol.definition.end)
            for line in marked[bisect_left(marked, first) : bisect_right(marked, last)]:
                options[line] = context.program.option(symbol, file.line_starts[line - 1])
    groups: dict[str, list[int]] = defaultdict(list)
    for line in marked:
        groups[options[line]].append(line)
    for option, group in groups.items():
        where = Location(file.path, group[0])
        yield Piece(kind="host", location=where, counts={"host-line": len(group)}, option=option)
