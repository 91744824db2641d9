"""Weighs the evidence that a number stands for the warp's width, where values don't prove it.

The weights started from a logistic regression on model-labelled lines of public projects.
What is found here has no `Use`, so it never meets the hardware's width as a `warp-size-mixed`.
"""

from collections.abc import Iterator
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from cudascope.analysis.context import Context
from cudascope.analysis.gpu.warp_names import is_about_warps, is_matrix_code
from cudascope.analysis.widths.forms import by_number, is_assertion, name_of
from cudascope.analysis.widths.quantities import Quantity, of_name
from cudascope.analysis.widths.roles import Part, Role, Roles
from cudascope.analysis.widths.surroundings import Setting, is_commented, setting_of
from cudascope.model import ir
from cudascope.program.files import Symbol

#: The total weight that makes a number a width, and the one that leaves little doubt.
ENOUGH, PLENTY = 8, 11

_THREAD, _LANE, _WARPS = Quantity.THREAD, Quantity.LANE, Quantity.WARPS
_THREADS = Quantity.THREADS | Quantity.BLOCK_SIZE
_NONE = Quantity.NONE


class _Fit(NamedTuple):
    """A role's own weight, and what its operand and its result count if the number is a width."""

    weight: int
    operands: Quantity = _NONE
    results: Quantity = _NONE


class Sign(Enum):
    #: The line's comment, or its assertion's message, speaks of warps.
    REMARK = auto()
    #: `row * 32 + lane`
    BESIDE_LANE = auto()
    #: `4 * 32`
    PLAIN_FACTOR = auto()
    #: `blockIdx.x * 32`, or any product in a sum with a block's position.
    BLOCK_FACTOR = auto()
    #: `warp_size * 32`, and `if (warp_size == 32)`, which is right for any width. A test that
    #: rejects the other widths is no such sign.
    BESIDE_WIDTH = auto()
    #: `assert(peers <= 32)`
    ASSERTED_MOST = auto()
    #: `<<<1, 32>>>`, where a kernel with warps is launched.
    ONE_BLOCK = auto()
    IN_INDEX = auto()
    #: It is written in a launch, where its value has been judged.
    IN_LAUNCH = auto()
    OF_BITS = auto()
    #: Another 32 in the definition is the bits of a word.
    AMONG_WORDS = auto()
    #: The definition multiplies or quantises matrices, whose tiles often have a side of 32.
    AMONG_TILES = auto()
    #: The definition has no warp operation, and scales two of a block's coordinates by 32.
    SQUARE_TILES = auto()


_SETTINGS = {
    Setting.OPERATIONS: 6,
    Setting.SCOPE: 6,
    Setting.LAUNCHER: 4,
    Setting.COMMENTS: 4,
    Setting.NAMES: 3,
    Setting.CALLER: 3,
    Setting.CALLEE: 3,
    Setting.NONE: 0,
}
_ROLES = {
    Role.LAST_STEP: _Fit(8),
    Role.SPAN: _Fit(10),
    Role.ROUNDING: _Fit(4, _THREAD | _THREADS, _THREADS | _WARPS),
    Role.PRODUCT: _Fit(4, _WARPS, _THREADS),
    Role.SHARE: _Fit(4, _LANE | _THREADS, _LANE | _THREADS | Quantity.PORTION),
    Role.REMAINDER: _Fit(2, _THREAD | _THREADS | _LANE, _LANE),
    Role.LOOP: _Fit(1, _LANE),
    Role.LENGTH: _Fit(2, _NONE, _WARPS | _LANE),
    Role.BLOCK: _Fit(2, _WARPS),
    Role.QUOTIENT: _Fit(1, _THREAD | _THREADS, _WARPS | Quantity.PORTION),
    Role.LIMIT: _Fit(1, _THREAD | _THREADS | _LANE | Quantity.WIDTH),
    Role.OFFSET: _Fit(1, _THREAD | _LANE, _LANE),
    Role.VALUE: _Fit(-2),
    Role.SERIES: _Fit(-4),
    Role.BITS: _Fit(-2, _LANE | _THREADS),
    Role.OTHER: _Fit(-8),
}
#: What an operand adds, and what the name that takes the result adds, if they fit the role.
_FITS = {
    Quantity.WIDTH: (7, 0),
    Quantity.THREADS: (7, 7),
    Quantity.LANE: (7, 6),
    Quantity.WARPS: (5, 7),
    Quantity.THREAD: (5, 0),
    Quantity.BLOCK_SIZE: (4, 5),
    Quantity.PORTION: (0, 2),
}
_SIGNS = {
    Sign.REMARK: 5,
    Sign.BESIDE_LANE: 4,
    Sign.ASSERTED_MOST: 3,
    Sign.ONE_BLOCK: 2,
    Sign.PLAIN_FACTOR: -4,
    Sign.BLOCK_FACTOR: -5,
    Sign.IN_INDEX: -3,
    Sign.AMONG_WORDS: -3,
    Sign.AMONG_TILES: -3,
    Sign.IN_LAUNCH: -3,
    Sign.OF_BITS: -4,
    Sign.BESIDE_WIDTH: -14,
    Sign.SQUARE_TILES: -14,
}


class Evidence:
    """The evidence about the numbers of one definition."""

    def __init__(self, context: Context, symbol: Symbol) -> None:
        self._symbol = symbol
        self._setting = setting_of(context, symbol)
        body = context.program.body(symbol)
        self._roles = roles = Roles(body)
        self._quantity = roles.quantity
        numbers = (each for each in body.all(ir.Number) if isinstance(each.value, int))
        self.parts = {n: roles.part_of(n) for n in numbers if n.value in (32, 31, 5)}

    def weight(self, number: ir.Number) -> int:
        return sum(weight for _, weight in self.clues(number))

    def clues(self, number: ir.Number) -> Iterator[tuple[Enum, int]]:
        part = self.parts[number]
        fit = _ROLES[part.role]
        operand, result = self._quantity(part.other), of_name(part.holder)
        signs = list(self._signs(part, operand, result))
        setting = self._setting
        if is_commented(self._symbol, number.at, number.end) or _has_message(part.outer):
            signs.append(Sign.REMARK)
            setting = max(setting, Setting.COMMENTS, key=_SETTINGS.__getitem__)
        yield setting, _SETTINGS[setting]
        yield part.role, fit.weight
        operand, result = operand & fit.operands, result & fit.results
        if operand:
            yield operand, max(_FITS[each][0] for each in operand)
        if result:
            yield result, _FITS[result][1]
        if not operand and not result and Sign.BESIDE_LANE not in signs:
            # With nothing beside the number to go by, the other 32s in the code count.
            signs += self._signs_nearby
        yield from ((sign, _SIGNS[sign]) for sign in signs)

    def _signs(self, part: Part, operand: Quantity, result: Quantity) -> Iterator[Sign]:
        is_row = _LANE in self._quantity(part.whole) & ~operand
        if part.role is Role.PRODUCT and is_row:
            yield Sign.BESIDE_LANE
        elif isinstance(part.outer, ir.Index) and part.role is not Role.REMAINDER:
            yield Sign.IN_INDEX
        if part.role is Role.PRODUCT:
            if isinstance(part.other, ir.Number):
                yield Sign.PLAIN_FACTOR
            if Quantity.BLOCK in operand | self._quantity(part.whole):
                yield Sign.BLOCK_FACTOR
        is_demanded = part.is_asserted or self._roles.rejects_others(part)
        if Quantity.WIDTH in operand and not is_demanded:
            yield Sign.BESIDE_WIDTH
        if Quantity.BITS in operand | result:
            yield Sign.OF_BITS
        if isinstance(part.outer, ir.Launch):
            is_one_block = getattr(part.outer.config[0], "value", 0) == 1
            is_one_block &= self._setting is Setting.LAUNCHER
            yield Sign.ONE_BLOCK if is_one_block and part.role is Role.BLOCK else Sign.IN_LAUNCH
        if part.is_asserted and by_number(part.whole) == ("<=", 32):
            yield Sign.ASSERTED_MOST
        if self._has_square_tiles:
            yield Sign.SQUARE_TILES

    @cached_property
    def _signs_nearby(self) -> list[Sign]:
        shifts = (part.other for part in self.parts.values() if part.role is Role.BITS)
        has_words = any(_LANE not in self._quantity(each) for each in shifts)
        is_matrix = is_matrix_code(self._symbol.definition.mentions)
        has_tiles = is_matrix and self._setting is not Setting.LAUNCHER
        return [Sign.AMONG_WORDS] * has_words + [Sign.AMONG_TILES] * has_tiles

    @cached_property
    def _has_square_tiles(self) -> bool:
        scaled = (part.other for part in self.parts.values() if part.role is Role.PRODUCT)
        axes = {n.field for n in scaled if isinstance(n, ir.Member) and name_of(n) == "blockIdx"}
        return len(axes) > 1 and self._setting is not Setting.OPERATIONS


def _has_message(call: ir.Node | None) -> bool:
    texts = (each.value for each in ir.walk(call) if isinstance(each, ir.Text))
    return is_assertion(call) and any(map(is_about_warps, texts))
