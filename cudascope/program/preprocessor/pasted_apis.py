"""Calls of an API whose name a macro pastes together, as `cuda(Malloc(&p, n))` with `cuda##fn`.

Each function with such a call gets IR and mentions that spell the name whole, so no analysis has
to know of the macro.
"""

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from msgspec import msgpack
from msgspec.structs import astuple, replace

from cudascope.frontend.units import decoded
from cudascope.model import ir
from cudascope.model.index import FUNCTION
from cudascope.program.files import Symbol
from cudascope.program.ir_cache import IrCache
from cudascope.program.preprocessor.macros import Macros
from cudascope.program.preprocessor.revisions import Revision
from cudascope.program.word_index import WordIndex
from cudascope.targets import lookup

_PASTE = re.compile(r"\b((?:cu|CU|nv|nccl|npp)\w*+)\s*+##\s*+(\w++)(?!\s*+##)(\(__VA_ARGS__\))?")
_FIRST_PARAMETER = re.compile(r"\w++")


class _Paster(NamedTuple):
    """A macro that puts `prefix` before its first argument.

    With `is_name`, that is all that it does. With `forwards`, it calls the result on the rest.
    """

    prefix: str
    is_name: bool
    forwards: bool


def spell_pasted_apis(macros: Macros, mentions: WordIndex, lowered: IrCache) -> Iterator[Revision]:
    pasters = {macro: paster for macro in macros.all if (paster := _paster(macro))}
    names = {macro.name for macro in pasters}
    for symbol in (each for each in mentions.of(names) if each.kind is FUNCTION):
        called = names.intersection(symbol.untracked_definition.mentions.replace("(", "").split())
        visible = (macro for name in sorted(called) for macro in macros.visible(name, symbol.file))
        own = {macro.name: pasters[macro] for macro in visible if macro in pasters}
        if own and (revision := _spelled(symbol, own, lowered)):
            yield revision


def _paster(macro: Symbol) -> _Paster | None:
    definition = macro.untracked_definition
    first = _FIRST_PARAMETER.search(definition.header) if "##" in definition.text else None
    for paste in _PASTE.finditer(definition.text) if first else ():
        if first and paste[2] == first[0]:
            is_name = not paste[3] and definition.text.strip("\\ \t\n()") == paste[0]
            return _Paster(paste[1], is_name, bool(paste[3]))
    return None


def _spelled(symbol: Symbol, pasters: dict[str, _Paster], lowered: IrCache) -> Revision | None:
    words: dict[str, None] = {}

    def spell(node: ir.Node) -> ir.Node:
        if not isinstance(node, ir.Call) or node.name not in pasters or not node.args:
            return node
        paster, (first, *rest) = pasters[node.name], node.args
        tail = first.callee if isinstance(first, ir.Call) else first
        if not isinstance(tail, ir.Name) or not lookup(paster.prefix + tail.id):
            return node
        name = replace(tail, id=paster.prefix + tail.id)
        if isinstance(first, ir.Call):
            whole: ir.Node = replace(node, args=(replace(first, callee=name), *rest))
        elif paster.forwards:
            whole = replace(node, callee=name, args=tuple(rest))
        elif paster.is_name:
            whole = name
        else:
            return node
        words[name.id if whole is name and not _is_function(name.id) else f"{name.id}("] = None
        return whole

    code, definition = decoded(lowered.code(symbol)), symbol.untracked_definition
    code = replace(code, body=_rewritten(code.body, spell))
    if not words:
        return None
    mentions = " ".join(dict.fromkeys([*definition.mentions.split(), *words]))
    # The text no longer spells the IR, so no fix may edit it.
    spelled = replace(definition, mentions=mentions, code=msgpack.encode(code), is_verbatim=False)
    return Revision(symbol, spelled, (sorted(words), pasters))


def _is_function(name: str) -> bool:
    api = lookup(name)
    return api is not None and api.kind == "function"


def _rewritten(part: Any, change: Callable[[ir.Node], ir.Node]) -> Any:
    """A copy of a node, or of one of its fields, with each node changed, children first."""
    if isinstance(part, tuple):
        return tuple(_rewritten(each, change) for each in part)
    if not isinstance(part, ir.Node):
        return part
    return change(type(part)(*_rewritten(astuple(part), change)))
