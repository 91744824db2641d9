"""Finds the operations that act on a whole warp, however they are spelled."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from cudascope.analysis.gpu.ptx import ASM_WORDS
from cudascope.analysis.gpu.warp_names import (
    COLLECTIVES,
    CUB_CLASSES,
    CUB_FUNCTIONS,
    INTRINSICS,
    TILE_METHODS,
    TILES,
    ptx_operation,
)
from cudascope.analysis.semantics.context import SemanticContext
from cudascope.analysis.semantics.frames import Frame
from cudascope.analysis.semantics.shims import native_mask
from cudascope.incremental.query import table_query
from cudascope.model import ir
from cudascope.program.files import Symbol
from cudascope.program.source_text import text_of
from cudascope.program.word_index import BY_PLACE


class WarpOperation(NamedTuple):
    """`source` is `intrinsic`, `tile`, `cub` or `ptx`; `native` is where no shim replaces it.

    `lanes`, `lane` and `width` are the mask, the lane or distance, and the width, where given.
    """

    node: ir.Node
    name: str
    op: str
    source: str
    native: int
    lanes: ir.Node | None = None
    lane: ir.Node | None = None
    width: ir.Node | None = None


@table_query()
def _candidates(context: SemanticContext) -> Mapping[Symbol, bool]:
    mentions = context.program.mentions
    distinct = [name for name in TILE_METHODS if name not in ("any", "all")]
    ptx = [s for s in mentions.among(ASM_WORDS) if ptx_operation(text_of(s))]
    with_tiles = mentions.among([*TILES, "thread_group"])
    words = [*INTRINSICS, *CUB_CLASSES, *CUB_FUNCTIONS, *distinct]
    collectives = (
        user
        for word in COLLECTIVES
        for mention, users in mentions.spelled(word)
        if mention.rstrip("(").rpartition("::")[2] == word and mention.startswith(("cg::", "coop"))
        for user in users
    )
    found = sorted({*mentions.among(words), *ptx, *with_tiles, *collectives}, key=BY_PLACE)
    return {symbol: symbol in with_tiles for symbol in found}


class Warps:
    def __init__(self, context: SemanticContext) -> None:
        self._resolver = context.resolver
        self._everywhere = context.conditions.everywhere
        self._known: dict[Symbol, list[WarpOperation]] = {}
        #: The definitions that may hold a warp operation, in order, and whether each names a tile.
        self.candidates = _candidates(context)

    def is_candidate(self, symbol: Symbol) -> bool:
        return symbol in self.candidates

    def of(self, symbol: Symbol) -> list[WarpOperation]:
        if not self.is_candidate(symbol):
            return []
        if symbol not in self._known:
            self._known[symbol] = list(self._find(self._resolver.frame(symbol)))
        return self._known[symbol]

    def _find(self, frame: Frame) -> Iterator[WarpOperation]:
        for call in frame.body.all(ir.Call):
            if found := self._call(call, frame):
                yield found
        for name in frame.body.all(ir.Name):
            if name.id in CUB_CLASSES and name.args and self._is_library(name, frame, "cub"):
                width = name.args[CUB_CLASSES[name.id] :]
                spelled = f"cub::{name.id}"
                yield WarpOperation(
                    name,
                    spelled,
                    "collective",
                    "cub",
                    self._everywhere,
                    width=next(iter(width), None),
                )
        for asm in frame.body.all(ir.Asm):
            if instruction := ptx_operation(asm.template):
                yield WarpOperation(asm, *instruction, "ptx", self._everywhere)

    def _call(self, call: ir.Call, frame: Frame) -> WarpOperation | None:
        name, callee, args = call.name, call.callee, call.args
        if isinstance(callee, ir.Member):
            is_tile = self.candidates[frame.symbol] and self._is_tile(callee.base, frame)
            op = TILE_METHODS.get(name, "sync" if name == "sync" else "")
            is_distinct = op not in ("vote", "sync") and not self._resolver.callees(call, frame)
            if op and (is_tile or is_distinct):
                lane = args[1] if op == "shuffle" and len(args) > 1 else None
                return WarpOperation(call, f"tile.{name}", op, "tile", self._everywhere, lane=lane)
        elif not isinstance(callee, ir.Name):
            return None
        elif name in INTRINSICS and (native := native_mask(self._resolver, callee, frame)):
            has_mask = name.endswith("_sync") or name == "__syncwarp"
            parts: list[ir.Node | None] = [*([] if has_mask else [None]), *args, *[None] * 4]
            lane, width = parts[2:4] if INTRINSICS[name] == "shuffle" else (None, None)
            return WarpOperation(
                call, name, INTRINSICS[name], "intrinsic", native, parts[0], lane, width
            )
        elif name in CUB_FUNCTIONS and self._is_library(callee, frame, "cub"):
            return WarpOperation(call, f"cub::{name}", CUB_FUNCTIONS[name], "cub", self._everywhere)
        elif name in COLLECTIVES and args and not self._resolver.resolve(callee, frame).symbols:
            is_qualified = callee.qualified.startswith(("cg::", "cooperative_groups::"))
            if is_qualified or self._is_tile(args[0], frame):
                spelled = f"cooperative_groups::{name}"
                return WarpOperation(call, spelled, "collective", "tile", self._everywhere)
        return None

    def _is_library(self, name: ir.Name, frame: Frame, namespace: str) -> bool:
        if name.owner:
            return name.owner.id.endswith(namespace)
        meaning = self._resolver.resolve(name, frame)
        return not meaning.locals and not meaning.symbols

    def _is_tile(self, node: ir.Node, frame: Frame) -> bool:
        locals_ = frame.body.binding(node) if isinstance(node, ir.Name) else ()
        return any(isinstance(n, ir.Name) and n.id in TILES for n in ir.walk(node, *locals_))
