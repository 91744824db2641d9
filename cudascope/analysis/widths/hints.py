"""Finds the numbers that the code around them shows to be the warp's width, with no values."""

import re
from collections.abc import Iterator
from functools import cache

from cudascope.analysis.context import Context
from cudascope.analysis.dataflow.domains.values import Site
from cudascope.analysis.gpu.warp_names import STEMS, is_about_warps, is_named
from cudascope.analysis.semantics.resolver import is_value
from cudascope.analysis.widths.evidence import ENOUGH, PLENTY, Evidence
from cudascope.analysis.widths.forms import is_shuffle
from cudascope.analysis.widths.quantities import Quantity, of_name
from cudascope.analysis.widths.roles import Role, Roles
from cudascope.analysis.widths.surroundings import NUMBERS, Setting, setting_of
from cudascope.model import ir
from cudascope.model.index import FUNCTION, MACRO, OTHER, TYPE
from cudascope.program.files import Symbol
from cudascope.program.source_text import text_of
from cudascope.program.word_index import BY_PLACE

#: The kind of name that says that a constant with this value comes from the width.
_PROMISES = {16: "half", 5: "shift", 31: "lane_mask", 32: "width"}
_TELLING = ("lane", "warps", "block_size", "group", *_PROMISES.values())
#: A 32 in a list of template arguments, as tests have thousands of, unless it sizes `warp_sums`
#: or a launch of one block.
_LISTED = re.compile(r"[<,](?<!<<<1,)\s*+32\s*+(?=,|>(?!\W*+\w*[wW]arp))")
_NUMBER = re.compile(r"\b(?:3[12]|0x1[fF]|0x20)[uUL]*\b|[<>]{2}=?\s*+5[uU]?\b")


def candidates(context: Context) -> list[Symbol]:
    """The definitions in which the evidence may add up. Choosing them by words spares parsing."""
    program, mentions = context.program, context.program.mentions
    words = mentions.words(STEMS, lambda word: is_named(word, *_TELLING))
    telling = mentions.among([*words, "dim3", "__launch_bounds__", "threadIdx"])
    found = set()
    for symbol in mentions.among(NUMBERS):
        is_told = symbol in telling or is_named(symbol.name, *_TELLING) or is_shuffle(symbol.name)
        is_told = is_told or (symbol.file.has_cuda and _speaks_of_warps(context, symbol))
        if is_told and _NUMBER.search(_LISTED.sub("", text_of(symbol))):
            found.add(symbol)
    promising = (word for word in words if is_named(word, *_PROMISES.values()))
    found.update(s for word in promising for s in program.named(word) if is_value(s))
    wanted = (s for s in found if s.kind in (FUNCTION, MACRO, TYPE, OTHER) or is_value(s))
    return [
        s
        for s in sorted(wanted, key=BY_PLACE)
        if context.is_analysed(s) and _is_gpu_code(context, s)
    ]


def _speaks_of_warps(context: Context, symbol: Symbol) -> bool:
    """Strings are kept in a definition's text, so an assertion's message counts too."""
    text = text_of(symbol)
    return setting_of(context, symbol) is not Setting.NONE or ('"' in text and is_about_warps(text))


def _is_gpu_code(context: Context, symbol: Symbol) -> bool:
    """Whether it is GPU code, or a value that such code uses."""
    users = context.symbols([symbol.name]) if symbol.kind is MACRO or is_value(symbol) else ()
    return context.is_gpu_code(symbol) or any(map(context.is_gpu_code, users))


def likely_widths(context: Context, symbol: Symbol) -> Iterator[tuple[Site, bool]]:
    """Each with whether there is little doubt, as for a constant that is called the width."""
    evidence, body = Evidence(context, symbol), context.program.body(symbol)
    roles = Roles(body)
    for number in (each for each in body.all(ir.Number) if each.value in _PROMISES):
        part = evidence.parts.get(number) or roles.part_of(number)
        if part.role is Role.VALUE and is_named(part.holder, _PROMISES[part.value]):
            yield Site(symbol, number), True
        elif number in evidence.parts and (weight := evidence.weight(number)) >= ENOUGH:
            yield Site(symbol, number), weight >= PLENTY


class OtherNumbers:
    """Tells the numbers that the expression around them shows to be something else."""

    def __init__(self, context: Context) -> None:
        self._roles = cache(lambda symbol: Roles(context.program.body(symbol)))

    def is_in_series(self, literal: Site) -> bool:
        """Whether it is one of a series of sizes. A tree's test of a thread is none."""
        if not isinstance(literal.node, ir.Number):
            return False
        roles = self._roles(literal.symbol)
        part = roles.part_of(literal.node)
        is_test = isinstance(part.outer, ir.If | ir.Loop)
        is_of_block = roles.quantity(part.other) in (Quantity.THREADS, Quantity.BLOCK_SIZE)
        return part.role is Role.SERIES and (is_of_block or not is_test)

    def counts_bits(self, literal: Site) -> bool:
        """As in `32 - __clz(n)`."""
        if not isinstance(literal.node, ir.Number):
            return False
        roles = self._roles(literal.symbol)
        part = roles.part_of(literal.node)
        counted = (roles.quantity(part.other), of_name(part.holder))
        return part.role in (Role.SHARE, Role.BITS) and Quantity.BITS in counted


def is_another_constant(name: str, has_width: bool) -> bool:
    """Whether its name speaks against a constant for which values give only weak evidence.

    `has_width` says that the kernel has its width elsewhere.
    """
    is_of_data = of_name(name) in (Quantity.BITS, Quantity.DATA)
    return is_of_data or (has_width and not is_named(name, "warp", *_TELLING))


def host_uses(context: Context, constant: Symbol) -> list[Site]:
    """Where host code names a constant. A width that follows the hardware can't be known there."""
    users = (s for s in context.users_of(constant) if s.kind is FUNCTION)
    hosts = (s for s in users if not context.is_device(s))
    return [Site(s, name) for s in hosts for name in context.program.body(s).named(constant.name)]
