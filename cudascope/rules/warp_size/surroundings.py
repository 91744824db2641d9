"""What the code around a 32 does with warps."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from cudascope.analysis.context import Context
from cudascope.analysis.gpu.warps import INTRINSICS, WarpOperation
from cudascope.analysis.semantics.resolver import Frame
from cudascope.analysis.semantics.shims import native_mask
from cudascope.incremental.query import table_query
from cudascope.model import ir
from cudascope.model.index import ALIAS, FUNCTION, MACRO
from cudascope.program.files import Symbol

_PYTORCH_SHUFFLES = ("WARP_SHFL", "WARP_SHFL_XOR", "WARP_SHFL_UP", "WARP_SHFL_DOWN")
_WARP_WIDE_WORDS = (
    "warpSize",
    "mma_sync",
    "load_matrix_sync",
    "store_matrix_sync",
    *_PYTORCH_SHUFFLES,
)
_CODE = (FUNCTION, MACRO)
_LEADING = (*_CODE, ALIAS)
_CALL_DEPTH = 3
_WORD = re.compile(r"\w+")


class HardwareWidth(NamedTuple):
    """Something that spans the hardware's warp, however wide that is, under `mask`."""

    node: ir.Node
    frame: Frame
    label: str
    mask: int


@table_query()
def _wide_users(context: Context) -> Mapping[Symbol, None]:
    return dict.fromkeys(context.program.mentions.of(_WARP_WIDE_WORDS))


@table_query()
def _leads_to_warps(context: Context) -> Mapping[str, None]:
    """Filters by identifier first, to avoid parsing every function."""
    level = {*_wide_users(context), *context.warps.candidates}
    names = {each.name for each in level}
    for _ in range(_CALL_DEPTH - 1):
        users = context.program.mentions.among({each.name for each in level})
        level = {each for each in users if each.kind in _LEADING} - level
        names.update(each.name for each in level)
    return dict.fromkeys(sorted(names))


class Surroundings:
    def __init__(self, context: Context) -> None:
        self._context = context
        self.wide_users = _wide_users(context)
        self._aware: dict[tuple[Symbol, int], bool] = {}
        self._own: dict[Symbol, list[HardwareWidth]] = {}
        self._near: dict[Symbol, list[HardwareWidth]] = {}
        self._below: dict[Symbol, dict[Symbol, None]] = {}
        self._callees: dict[Symbol, list[Symbol]] = {}
        self._callers: dict[Symbol, list[Symbol]] = {}
        self._leads_to_warps = _leads_to_warps(context)

    def callees(self, symbol: Symbol) -> list[Symbol]:
        """Those that may lead to an operation on warps."""
        if symbol not in self._callees:
            names = self._leads_to_warps
            may_lead = any(map(names.__contains__, _WORD.findall(symbol.definition.mentions)))
            found = self._context.reach.uses(symbol) if may_lead else ()
            self._callees[symbol] = [s for s in found if s.kind in _LEADING and s.name in names]
        return self._callees[symbol]

    def is_aware(self, symbol: Symbol, depth: int = _CALL_DEPTH) -> bool:
        """Whether it, or something that it calls, acts on whole warps."""
        if (symbol, depth) not in self._aware:
            found = bool(self._context.warps.of(symbol)) or symbol in self.wide_users
            self._aware[symbol, depth] = found or (
                depth > 0 and any(self.is_aware(each, depth - 1) for each in self.callees(symbol))
            )
        return self._aware[symbol, depth]

    def below(self, symbol: Symbol) -> dict[Symbol, None]:
        """It, and what it calls."""
        if symbol not in self._below:
            near = level = dict.fromkeys([symbol])
            for _ in range(_CALL_DEPTH):
                level = dict.fromkeys(
                    c for each in level for c in self.callees(each) if c not in near
                )
                near = near | level
            self._below[symbol] = near
        return self._below[symbol]

    def hardware_widths(self, symbol: Symbol) -> list[HardwareWidth]:
        """Those in it, in what it calls, and in the functions that call it."""
        if symbol not in self._near:
            callers = self.callers_of(symbol)
            near = self.below(symbol) | dict.fromkeys(
                [*callers, *(c for each in callers for c in self.callers_of(each))]
            )
            self._near[symbol] = [found for each in near for found in self.own_widths(each)]
        return self._near[symbol]

    def callers_of(self, symbol: Symbol) -> list[Symbol]:
        if symbol not in self._callers:
            context = self._context
            users = [s for s in context.symbols([symbol.name]) if s.kind in _CODE]
            # A name as common as `load` says too little about who calls which.
            users = users if len(users) <= 200 else []
            named = set(context.program.users([symbol])) if users else ()
            self._callers[symbol] = [
                s
                for s in users
                if s in named and context.is_device(s) and symbol in context.reach.uses(s)
            ]
        return self._callers[symbol]

    def own_widths(self, symbol: Symbol) -> list[HardwareWidth]:
        if not self._context.warps.is_candidate(symbol) and symbol not in self.wide_users:
            return []
        if symbol.name in INTRINSICS:
            # A shim is judged where it is called, under the tests around that call.
            return []
        if symbol not in self._own:
            self._own[symbol] = list(self._find(self._context.resolver.frame(symbol)))
        return self._own[symbol]

    def _find(self, frame: Frame) -> Iterator[HardwareWidth]:
        context, symbol = self._context, frame.symbol
        compiled = context.program.compiled
        for name in frame.body.named("warpSize"):
            mask = native_mask(context.resolver, name, frame) & compiled(symbol, name.at)
            if mask and not self._is_overridden(name, frame):
                yield HardwareWidth(name, frame, "`warpSize`", mask)
        for found in context.warps.of(symbol):
            if not _spans_hardware_warp(found) or _only_makes_a_mask(found, frame):
                continue
            if not self._is_guarded(found.node, frame):
                mask = compiled(symbol, found.node.at)
                yield HardwareWidth(found.node, frame, f"`{found.name}`", mask)

    def _is_overridden(self, name: ir.Name, frame: Frame) -> bool:
        """Whether it is a default argument that every caller replaces."""
        param, params = frame.body.parents.get(name), frame.body.code.params
        if not isinstance(param, ir.Decl) or param not in params:
            return False
        given = self._context.resolver.arguments(param, frame, merge_callers=True)
        return all(node is not name for node, _ in given)

    def _is_guarded(self, node: ir.Node, frame: Frame) -> bool:
        """Whether it runs only once a width has been compared with the hardware's."""
        tests = (a.test for a in frame.body.ancestors(node) if isinstance(a, ir.If))
        return any(
            (isinstance(side, ir.Name) and side.id == "warpSize")
            or {32, 64} <= self._context.values.of(side, frame).keys()
            for test in tests
            if isinstance(test, ir.Binary) and test.op in ("==", "!=")
            for side in (test.left, test.right)
        )


def _only_makes_a_mask(found: WarpOperation, frame: Frame) -> bool:
    """A ballot that just names the lanes of later calls is right at any width."""
    holder = frame.body.parents.get(found.node)
    if found.op != "ballot" or not isinstance(holder, ir.Decl):
        return False
    calls = ((use, frame.body.parents.get(use)) for use in frame.body.uses(holder))
    return all(
        isinstance(call, ir.Call) and call.name in INTRINSICS and call.args[:1] == (use,)
        for use, call in calls
    )


def _spans_hardware_warp(found: WarpOperation) -> bool:
    """Shuffles by a distance stay inside each 32 lanes that a reduction reads; the rest don't."""
    if found.source == "cub":
        return found.op == "collective" and found.width is None
    if found.source != "intrinsic" or found.op in ("sync", "activemask"):
        return False
    return found.op != "shuffle" or (
        found.name.removesuffix("_sync") == "__shfl" and not found.width
    )
