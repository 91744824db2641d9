"""Which code really runs on the GPU, for constructs that are ordinary on the host."""

from collections.abc import Iterable, Iterator

from cudascope.analysis.context import Context
from cudascope.analysis.semantics.frames import Frame
from cudascope.model import ir
from cudascope.model.index import FUNCTION, MACRO
from cudascope.program.files import DEVICE, HOST, KERNEL, Symbol
from cudascope.program.walks import Search

_OPERATIONS = frozenset({ir.Call, ir.Launch, ir.Unary})


def is_run_on_device(context: Context, symbol: Symbol) -> bool:
    """Whether a function or macro runs on the GPU. `__host__ __device__` does only if reached."""
    if symbol.kind is MACRO:
        return context.reach.has(symbol) or context.analysis(_device_users).may_succeed(symbol)
    return symbol.kind is FUNCTION and (
        context.program.specifiers.space(symbol) in (KERNEL, DEVICE) or context.reach.has(symbol)
    )


def _device_users(context: Context) -> Search:
    """Searches a macro's users, and theirs, for a function that is for the device alone."""

    def is_used_there(macro: Symbol) -> bool:
        spaces = map(context.program.specifiers.space, context.macro_users(macro, FUNCTION))
        return any(each in (KERNEL, DEVICE) for each in spaces)

    return Search(is_used_there, lambda macro: context.macro_users(macro, MACRO))


def device_nodes(context: Context, words: Iterable[str]) -> Iterator[tuple[ir.Node, Frame]]:
    """The calls, launches and unary operations on the GPU in definitions that mention a word."""
    for symbol in context.symbols(words):
        is_whole = is_run_on_device(context, symbol)
        if is_whole or _may_hold_lambda(context, symbol):
            frame = context.resolver.frame(symbol)
            for node in frame.body.nodes:
                is_wanted = type(node) in _OPERATIONS
                if is_wanted and (is_whole or context.on_device(node, frame)):
                    yield node, frame


def _may_hold_lambda(context: Context, symbol: Symbol) -> bool:
    program = context.program
    return symbol in program.lambda_hosts and program.specifiers.space(symbol) == HOST
