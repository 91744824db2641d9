"""Chooses the definitions that are worth reading, from the words that they mention."""

from cudascope.analysis.context import Context
from cudascope.analysis.semantics.resolver import is_value
from cudascope.model.index import Kind
from cudascope.program.files import Symbol
from cudascope.rules.warp_size.naming import STEMS, is_about_warps, promised_values

NUMBERS = ("32", "32u", "32U", "31", "31u", "31U", "0x1f", "0x1F", "0x1fu", "0x1FU", "0x20", "5")


def candidates(context: Context) -> list[Symbol]:
    """Code that handles thread indices or warps, or that has both a 32 and a warp's name."""
    mentions = context.program.mentions
    named = mentions.among(mentions.words(STEMS["index"], is_about_warps))
    threaded = mentions.among(["threadIdx", "thread_rank", "__shared__"])
    numbered = _with_numbers(context)
    kernels = context.program.kernel_numbers
    symbols = {s for s in threaded if s in numbered or s in kernels} | set(context.warps.candidates)
    # The end of a reduction through memory, in a helper that is given its thread's index.
    lockstep = mentions.among(["volatile"]).difference(mentions.among(["asm", "__asm__"]))
    symbols.update(lockstep.intersection(mentions.among(["32"]), mentions.among(["16"])))
    # Host code is full of types such as `WarpShape<32, 32>`, which hold no width.
    variables = mentions.among(mentions.words(STEMS["index"], _is_warp_variable))
    symbols.update(
        s
        for s in named.intersection(mentions.among(NUMBERS))
        if s in variables or s.kind is not Kind.FUNCTION or context.is_device(s)
    )
    kinds = (Kind.FUNCTION, Kind.MACRO, Kind.CONSTANT)
    wanted = (s for s in symbols if s.kind in kinds or context.warps.is_candidate(s))
    return [
        symbol
        for symbol in sorted(wanted, key=lambda s: s.id)
        if context.is_analysed(symbol) and context.is_gpu_code(symbol)
    ]


def _is_warp_variable(word: str) -> bool:
    is_type = word[:1].isupper() and not word.isupper()
    return is_about_warps(word) and (bool(promised_values(word)) or not (is_type or word == "warp"))


def _with_numbers(context: Context) -> set[Symbol]:
    """The definitions that hold a number of the width, or name a constant that comes from one."""
    mentions = context.program.mentions
    found = level = mentions.among([*NUMBERS, *mentions.words(STEMS["width"], promised_values)])
    for _ in range(2):
        level = mentions.among({s.name for s in level if is_value(s)}) - found
        found = found | level
    return found
