"""The reads and writes of shared memory in a function."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from cudascope.analysis.context import Context
from cudascope.analysis.gpu.shared_arrays import shared_in, shared_words
from cudascope.analysis.semantics import def_use
from cudascope.analysis.semantics.resolver import Frame
from cudascope.model import ir
from cudascope.model.index import Kind
from cudascope.program.body import root_name, without_casts
from cudascope.program.files import Symbol
from cudascope.program.source_text import text_of

#: A volatile pointer. The word alone would also bring in every `asm volatile`.
_VOLATILE_POINTER = re.compile(r"volatile\b[\w\s:<>]{0,60}\*")
_MAX_HELPERS = 2


class Access(NamedTuple):
    """`array` is the declaration behind it; `when` orders a statement's write after its reads."""

    node: ir.Node
    array: ir.Decl
    indices: tuple[ir.Node, ...]
    is_write: bool
    is_volatile: bool
    when: int


def shared_variables(context: Context) -> dict[Symbol, dict[ir.Decl, None]]:
    """For each function, its declarations that are shared memory or point to it."""
    resolver = context.resolver
    found: dict[Symbol, dict[ir.Decl, None]] = {}
    for symbol in context.symbols(shared_words(resolver)):
        for array in shared_in(resolver, symbol):
            users = context.symbols([symbol.name]) if symbol.kind is Kind.VARIABLE else [symbol]
            for user in users:
                if user is symbol or symbol in context.reach.uses(user):
                    found.setdefault(user, {})[array.decl] = None
    for symbol in context.symbols(["volatile"]):
        if _VOLATILE_POINTER.search(text_of(symbol)) and context.is_device(symbol):
            for decl in context.program.body(symbol).all(ir.Decl):
                is_pointer = decl.type.pointers or decl.dims
                if "volatile" in decl.type.words and is_pointer:
                    found.setdefault(symbol, {})[decl] = None
    level = [symbol for symbol in found if symbol.kind is Kind.FUNCTION]
    for _ in range(_MAX_HELPERS + 1):
        passed = [each for symbol in level for each in _follow(context, symbol, found[symbol])]
        level = list(dict.fromkeys(s for s, param in passed if param not in found.get(s, ())))
        for symbol, param in passed:
            found.setdefault(symbol, {})[param] = None
    return {symbol: each for symbol, each in found.items() if symbol.kind is Kind.FUNCTION}


def _follow(
    context: Context, symbol: Symbol, known: dict[ir.Decl, None]
) -> Iterator[tuple[Symbol, ir.Decl]]:
    """Adds the function's pointers into what is known, and yields the parameters that it fills."""
    frame = context.resolver.frame(symbol)
    names = {decl.name for decl in known if decl.dims or decl.type.pointers}

    def is_shared(node: ir.Node) -> bool:
        node = without_casts(node)
        while isinstance(node, ir.Binary) and node.op == "+":
            node = without_casts(node.left)
        root = root_name(node)
        return bool(root and root.id in names) and not isinstance(node, ir.Member)

    for decl in frame.body.all(ir.Decl):
        if decl.type.pointers and decl.value and is_shared(decl.value):
            known[decl] = None
            names.add(decl.name)
    for call in frame.body.all(ir.Call):
        for arg in filter(is_shared, call.args):
            for param, inner in def_use.parameters(context.resolver, call, arg, frame):
                if (param.type.pointers or param.dims) and inner.symbol.kind is Kind.FUNCTION:
                    yield inner.symbol, param


def accesses(frame: Frame, shared: dict[ir.Decl, None]) -> Iterator[Access]:
    body = frame.body
    own = set(body.all(ir.Decl))
    for decl in shared:
        uses = (
            body.uses(decl)
            if decl in own
            else [n for n in body.named(decl.name) if not body.binding(n)]
        )
        array = _aliased(frame, decl, shared)
        for use in uses:
            node: ir.Node = use
            indices: list[ir.Node] = []
            parent = body.parents.get(node)
            while isinstance(parent, ir.Index) and parent.base is node:
                indices.append(parent.index)
                node, parent = parent, body.parents.get(parent)
            is_address = isinstance(parent, ir.Unary) and parent.op in ("&", "sizeof")
            is_whole = len(indices) == len(decl.dims) + decl.type.pointers
            # What a method or a reference parameter does with it isn't known.
            if is_address or not is_whole or isinstance(parent, ir.Member):
                continue
            is_volatile = "volatile" in decl.type.words
            store = parent if isinstance(parent, ir.Assign) and parent.target is node else None
            if store is None or store.op != "=":
                yield Access(node, array, tuple(indices), False, is_volatile, node.end)
            if store:
                yield Access(node, array, tuple(indices), True, is_volatile, store.end + 1)


def _aliased(frame: Frame, decl: ir.Decl, shared: dict[ir.Decl, None]) -> ir.Decl:
    """The array that a pointer is just another name for, or else the pointer itself."""
    if isinstance(decl.value, ir.Name) and not frame.body.assignments(decl):
        for local in frame.body.binding(decl.value):
            if isinstance(local, ir.Decl) and local in shared:
                return local
    return decl
