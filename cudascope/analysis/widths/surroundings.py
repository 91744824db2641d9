"""How much the code around a number shows of warps, judged without reading any IR."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping
from enum import Enum, auto

from cudascope.analysis.context import Context
from cudascope.analysis.gpu.warp_names import WRAPPERS, is_named
from cudascope.incremental.query import table_query
from cudascope.model.grammars import grammar
from cudascope.model.index import CONSTANT, FUNCTION, MACRO
from cudascope.program.files import WHOLE, Symbol
from cudascope.program.program import Program

_HARDWARE = grammar("warp")["hardware"]
_WORDS = (*WRAPPERS, *_HARDWARE["widths"], *_HARDWARE["lanes"], *_HARDWARE["matrix"])
_SUFFIXES = ("", "u", "U", "L", "UL")
NUMBERS = [f"{n}{u}" for n in ("32", "31", "0x1f", "0x1F", "0x20", "5") for u in _SUFFIXES]
#: A name with more definitions than this, such as `run`, says little about which one is called.
_MOST_NAMESAKES = 8


class Setting(Enum):
    """The plainest sign of warps in or near a definition."""

    #: It has a shuffle, a vote or the like, or reads the hardware's width.
    OPERATIONS = auto()
    #: It is a constant of a class or a namespace that is named for warps.
    SCOPE = auto()
    #: It launches a kernel that reaches such operations or names.
    LAUNCHER = auto()
    #: A comment in it, or just above it, speaks of warps.
    COMMENTS = auto()
    #: A name in it, or that of its class or namespace, speaks of warps or lanes.
    NAMES = auto()
    #: It calls or launches code with such operations or names, or calls what does.
    CALLER = auto()
    #: A kernel with such operations runs it.
    CALLEE = auto()
    NONE = auto()


@table_query()
def _shown_by_code(context: Context) -> Mapping[Symbol, Setting]:
    """For the definitions that hold one of the `NUMBERS`."""
    program, mentions = context.program, context.program.mentions
    operations = {*context.warps.candidates, *mentions.among(_WORDS)}
    names = mentions.among(mentions.words(("warp", "lane"), lambda word: is_named(word, "warp")))
    callers = _callers(program, operations | names)
    callers |= _callers(program, callers - operations - names)
    kernels = context.reach.mask(operations)
    in_warps = kernels | context.reach.mask(names)
    launched = (k for k in context.launches.kernels if context.reach.mask(k.symbols) & in_warps)
    launchers = {each.frame.symbol for k in launched for each in context.launches.of(k)}
    found = {}
    for symbol in mentions.among(NUMBERS):
        if symbol in operations:
            found[symbol] = Setting.OPERATIONS
        elif symbol.kind is CONSTANT and is_named(symbol.scope, "warp"):
            found[symbol] = Setting.SCOPE
        elif symbol in launchers:
            found[symbol] = Setting.LAUNCHER
        elif symbol in names or is_named(symbol.scope, "warp"):
            found[symbol] = Setting.NAMES
        elif symbol in callers:
            found[symbol] = Setting.CALLER
        elif symbol.kind is FUNCTION and context.reach.mask([symbol]) & kernels:
            found[symbol] = Setting.CALLEE
    return found


def _callers(program: Program, symbols: Iterable[Symbol]) -> set[Symbol]:
    called = (s for s in symbols if s.kind in (FUNCTION, MACRO))
    return set(program.users(s for s in called if len(program.named(s.name)) <= _MOST_NAMESAKES))


def setting_of(context: Context, symbol: Symbol) -> Setting:
    found = _shown_by_code(context).get(symbol, Setting.NONE)
    if found in (Setting.OPERATIONS, Setting.SCOPE, Setting.LAUNCHER):
        return found
    definition = symbol.definition
    return Setting.COMMENTS if is_commented(symbol, definition.start, definition.end) else found


def is_commented(symbol: Symbol, start: int, end: int) -> bool:
    """Whether a comment speaks of warps on some lines of a definition, or just above them."""
    file = symbol.file
    comments = file.warp_comments
    if symbol.expansion:
        return False
    first, last = file.line(start), file.line(end)
    file.note_read(file.line_starts[last] if last < len(file.line_starts) else WHOLE)
    position = bisect_left(comments, first + _follows_on_line(symbol, first))
    return position < len(comments) and comments[position] <= last


def _follows_on_line(symbol: Symbol, line: int) -> bool:
    """Whether another function ends on a line before it. The line's comment is then that one's."""
    file = symbol.file
    position = symbol.id - file.numbered[0].id
    before = file.numbered[position - 1] if position else None
    return bool(before and before.kind is FUNCTION and file.line(before.definition.end - 1) == line)
