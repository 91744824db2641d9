"""Chooses the device code that is worth evaluating, by the identifiers that it mentions.

Parsing and running every function of a template library would take many times as long as the rest
of a scan.
"""

import re
from collections.abc import Mapping

from cudascope.analysis.dataflow.objects.classes import is_generic
from cudascope.analysis.gpu.ptx import ASM_WORDS
from cudascope.analysis.gpu.shared_arrays import shared_words
from cudascope.analysis.gpu.warp_names import WRAPPERS, is_matrix_instruction
from cudascope.analysis.kernel_context import KernelContext
from cudascope.incremental.query import table_query
from cudascope.model.grammars import grammar
from cudascope.model.index import ALIAS, CONSTANT, FUNCTION, MACRO, VARIABLE
from cudascope.program.files import Symbol
from cudascope.program.source_text import text_of
from cudascope.program.word_index import BY_PLACE

_DATA = grammar("warp")
_THREAD_WORDS = (
    *WRAPPERS, *_DATA["hardware"]["widths"], *_DATA["hardware"]["lanes"], "this_thread_block",
    "thread_block",
)  # fmt: skip
_WORDS = (*_THREAD_WORDS, *_DATA["locks"]["attempts"], *_DATA["barriers"]["device_fences"])
_BARRIERS = tuple(_DATA["barriers"]["block"])
_NUMBER = re.compile(r"\b(3[12]|0x[fF]{8}|0x1[fF])[uU]?\b")
#: Host code has variables called `threadIdx` too, but those have no axes.
_COORDINATE = re.compile(r"threadIdx\s*+\.\s*+[xyz]\b")
_INDICES = ("threadIdx", "thread_rank")


#: A name with more definitions than this, such as `get`, says little about which one is called.
_MOST_NAMESAKES = 8


def _cooperating(context: KernelContext) -> set[Symbol]:
    """What mentions threads, warps or shared memory."""
    mentions = context.program.mentions
    found = {*context.warps.candidates, *mentions.among([*_WORDS, *shared_words(context.resolver)])}
    found |= mentions.among(["volatile"]) - mentions.among(["asm", "__asm__", "__asm"])
    return found | mentions.among(_INDICES)


@table_query()
def active_code(context: KernelContext) -> Mapping[Symbol, None]:
    """The definitions in which threads work together, with their callers at any depth."""
    program = context.program
    found = level = _cooperating(context) | program.mentions.among(_BARRIERS)
    while level:
        called = (s for s in level if s.kind in (FUNCTION, MACRO))
        rare = [s for s in called if len(program.named(s.name)) <= _MOST_NAMESAKES]
        # What a macro's text names depends on where it is used.
        macros = {s for s in program.mentions.among({s.name for s in rare}) if s.kind is MACRO}
        level = {*program.users(rare), *macros} - found
        found |= level
    return dict.fromkeys(sorted(found, key=BY_PLACE))


@table_query()
def kernels_with_helpers(context: KernelContext) -> Mapping[Symbol, None]:
    """The kernels that may reach other code which mentions threads, warps or shared memory."""
    program = context.program
    words = [*_THREAD_WORDS, *_INDICES, *_BARRIERS, *shared_words(context.resolver)]
    helpers = {*context.warps.candidates, *program.mentions.among(words)} - program.kernel_of.keys()
    return dict.fromkeys(program.kernels[each].symbol for each in context.reach.kernels(helpers))


@table_query()
def matrix_code(context: KernelContext) -> Mapping[Symbol, None]:
    """The definitions that hold a warp's matrix instruction in assembly, and their callers."""
    program = context.program
    found = [s for s in program.mentions.among(ASM_WORDS) if is_matrix_instruction(text_of(s))]
    return dict.fromkeys(sorted({*found, *program.users(found)}, key=BY_PLACE))


def other_roots(context: KernelContext) -> list[Symbol]:
    """The device code that is evaluated on its own, where no kernel instance runs it."""
    mentions, cooperating = context.program.mentions, _cooperating(context)
    only_barriers = mentions.among(_BARRIERS) - cooperating
    found = cooperating | only_barriers
    # A caller may give a helper its mask, or use the lane that it returns.
    helpers = {s.name for s in found if len(context.program.named(s.name)) < 3}
    callers = {s for s in mentions.among(helpers) if s.kind is FUNCTION}
    found |= {s for s in callers if not is_generic(s) or _NUMBER.search(s.definition.mentions)}
    # Which threads come to a barrier can't be told from a template alone.
    found -= {s for s in only_barriers if is_generic(s)}
    kinds = (FUNCTION, MACRO, ALIAS, CONSTANT, VARIABLE)
    wanted = [s for s in found if s.kind in kinds and s not in context.program.kernel_of]
    return [
        s for s in sorted(wanted, key=BY_PLACE) if context.is_analysed(s) and _is_gpu(context, s)
    ]


def _is_gpu(context: KernelContext, symbol: Symbol) -> bool:
    if symbol.kind is not FUNCTION:
        return context.is_gpu_code(symbol)
    is_marked = symbol in context.warps.candidates or symbol in context.program.lambda_hosts
    return is_marked or context.is_device(symbol) or (symbol.file.has_cuda and _has_index(symbol))


def _has_index(symbol: Symbol) -> bool:
    """A function whose specifier is an unknown macro may still be device code."""
    return "threadIdx" in symbol.definition.mentions and bool(_COORDINATE.search(text_of(symbol)))
