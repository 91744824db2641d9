"""Finds what makes threads wait for each other, directly or inside the project's helpers."""

import re
from collections.abc import Mapping

from cudascope.analysis.context import Context
from cudascope.analysis.gpu.warps import INTRINSICS
from cudascope.analysis.semantics.resolver import Frame
from cudascope.incremental.query import query, table_query
from cudascope.model import ir
from cudascope.model.index import Kind
from cudascope.program.files import Symbol
from cudascope.program.word_index import BY_ID

BLOCK_BARRIERS = (
    "__syncthreads", "__syncthreads_count", "__syncthreads_and", "__syncthreads_or", "CTA_SYNC",
)  # fmt: skip
_BLOCK_GROUPS = ("thread_block", "this_thread_block", "grid_group", "this_grid")
_ORDERING = re.compile(r"sync|barrier|wait|fence", re.IGNORECASE)
_CODE = (Kind.FUNCTION, Kind.MACRO)
_CALL_DEPTH = 3
#: A helper with more namesakes than this, such as `operator()`, is not followed by its name.
_MAX_NAMESAKES = 8


@query
def _find_holders(context: Context) -> list[Symbol]:
    program = context.program
    direct = context.symbols([*BLOCK_BARRIERS, *_BLOCK_GROUPS])
    found = level = {symbol for symbol in direct if symbol.kind in _CODE}
    for _ in range(_CALL_DEPTH):
        helpers = {s for s in level if s not in program.kernel_numbers}
        words = {s.name for s in helpers if len(program.named(s.name)) <= _MAX_NAMESAKES}
        level = {
            user
            for user in context.symbols(words)
            if user.kind in _CODE
            and user not in found
            and context.is_device(user)
            and not helpers.isdisjoint(context.reach.uses(user))
        }
        found = found | level
    return sorted(found, key=BY_ID)


@table_query()
def _holders(context: Context) -> Mapping[Symbol, None]:
    return dict.fromkeys(_find_holders.submit_whole(context)())


@table_query()
def _holder_names(context: Context) -> Mapping[str, None]:
    return dict.fromkeys(symbol.name for symbol in _holders(context))


class Barriers:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._in: dict[Symbol, list[ir.Node]] = {}
        self._ordering: dict[Symbol, bool] = {}
        #: The definitions that may hold a block-wide barrier, or call something that does.
        self.holders = _holders(context)
        self._holder_names = _holder_names(context)

    def block_barriers(self, symbol: Symbol) -> list[ir.Node]:
        """The barriers of the whole block in a definition, and the calls that lead to one."""
        if symbol not in self._in:
            self._in[symbol] = []
            if symbol in self.holders:
                frame = self._context.resolver.frame(symbol)
                calls = (c for c in frame.body.all(ir.Call) if self._is_barrier(c, frame))
                names = (n for n in frame.body.all(ir.Name) if self._is_barrier_macro(n, frame))
                self._in[symbol] = sorted((*calls, *names), key=lambda node: node.at)
        return self._in[symbol]

    def _is_barrier(self, call: ir.Call, frame: Frame) -> bool:
        if call.name in BLOCK_BARRIERS:
            return True
        if call.name == "sync":
            groups = [call.callee.base] if isinstance(call.callee, ir.Member) else call.args[:1]
            for group in groups:
                locals_ = frame.body.binding(group) if isinstance(group, ir.Name) else ()
                # A tile is made from the block, so only the outermost name counts.
                written = [group, *(each.type for each in locals_)]
                written += [d.value for d in locals_ if isinstance(d, ir.Decl) and d.value]
                return any(_last_name(each) in _BLOCK_GROUPS for each in written)
        if call.name not in self._holder_names:
            return False
        callees = self._context.resolver.callees(call, frame)
        return bool(callees) and all(map(self.block_barriers, callees[:_MAX_NAMESAKES]))

    def _is_barrier_macro(self, name: ir.Name, frame: Frame) -> bool:
        if name.id not in self._holder_names:
            return False
        found = self._context.resolver.resolve(name, frame).symbols
        macros = (s for s in found if s.kind is Kind.MACRO and not s.definition.header)
        return any(map(self.block_barriers, macros))

    def may_order(self, node: ir.Node, frame: Frame) -> bool:
        """Whether it could order accesses to shared memory. What can't be seen into could."""
        resolver = self._context.resolver
        if isinstance(node, ir.Call):
            is_unseen = isinstance(node.callee, ir.Member) or (
                isinstance(node.callee, ir.Name)
                and bool(node.callee.owner or frame.body.binding(node.callee))
                and not node.callee.qualified.startswith("std::")
            )
            callees = resolver.callees(node, frame)
            if node.name in INTRINSICS or _ORDERING.search(node.name):
                return True
            return any(map(self._orders, callees)) if callees else is_unseen
        if isinstance(node, ir.Name) and isinstance(frame.body.parents.get(node), ir.Block):
            # A macro that stands as a statement.
            return True
        return isinstance(node, ir.Asm)

    def _orders(self, symbol: Symbol, depth: int = 0) -> bool:
        if symbol not in self._ordering:
            mentions = symbol.definition.mentions
            self._ordering[symbol] = bool(_ORDERING.search(mentions)) or "asm" in mentions
            if not self._ordering[symbol]:
                inner = (s for s in self._context.reach.uses(symbol) if s.kind in _CODE)
                self._ordering[symbol] = any(
                    depth > _CALL_DEPTH or self._orders(each, depth + 1) for each in inner
                )
        return self._ordering[symbol]


def _last_name(node: ir.Node) -> str:
    if isinstance(node, ir.Type):
        return node.name.id
    return node.name if isinstance(node, ir.Call) else ""
