"""Chooses the device code that is evaluated on its own, where no kernel instance runs it."""

from cudascope.analysis.gpu.shared_arrays import shared_words
from cudascope.analysis.gpu.warp_names import WRAPPERS
from cudascope.analysis.kernel_context import KernelContext
from cudascope.model.grammars import grammar
from cudascope.model.index import ALIAS, CONSTANT, FUNCTION, MACRO, VARIABLE
from cudascope.program.files import Symbol
from cudascope.program.word_index import BY_ID

_DATA = grammar("warp")
_WORDS = (
    *WRAPPERS, *_DATA["barriers"]["block"], *_DATA["locks"]["attempts"],
    *_DATA["hardware"]["widths"], *_DATA["hardware"]["lanes"], "this_thread_block", "thread_block",
)  # fmt: skip
_INDICES = ("threadIdx", "thread_rank")


def other_roots(context: KernelContext) -> list[Symbol]:
    """Filters by identifier first, to avoid parsing every function of a large library."""
    mentions = context.program.mentions
    found = {*context.warps.candidates, *mentions.among([*_WORDS, *shared_words(context.resolver)])}
    found |= mentions.among(["volatile"]) - mentions.among(["asm", "__asm__", "__asm"])
    found |= mentions.among(_INDICES)
    # A caller may give a helper its mask, or use the lane that it returns.
    helpers = {s.name for s in found if len(context.program.named(s.name)) < 3}
    found |= {s for s in mentions.among(helpers) if s.kind is FUNCTION}
    kinds = (FUNCTION, MACRO, ALIAS, CONSTANT, VARIABLE)
    wanted = [s for s in found if s.kind in kinds and s not in context.program.kernel_of]
    return [s for s in sorted(wanted, key=BY_ID) if context.is_analysed(s) and _is_gpu(context, s)]


def _is_gpu(context: KernelContext, symbol: Symbol) -> bool:
    if symbol.kind is not FUNCTION:
        return context.is_gpu_code(symbol)
    is_marked = symbol in context.warps.candidates or symbol in context.program.lambda_hosts
    return is_marked or context.is_device(symbol) or (symbol.file.has_cuda and _has_index(symbol))


def _has_index(symbol: Symbol) -> bool:
    """A function whose specifier is an unknown macro may still be device code."""
    return "threadIdx" in symbol.definition.mentions
