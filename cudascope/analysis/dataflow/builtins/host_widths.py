"""Tells which unknowns of the host's hold the warp's width, as asked of the device."""

import re

from cudascope.analysis.dataflow.builtins.threads import width
from cudascope.analysis.dataflow.domains.uniformity import PARAMETER
from cudascope.analysis.dataflow.domains.values import Value
from cudascope.analysis.dataflow.state.machine import Machine
from cudascope.analysis.gpu.warp_names import is_named
from cudascope.model import ir
from cudascope.program.source_text import text_of

_QUERIES = ("warpSize", "cudaDevAttrWarpSize")
#: Matches `x = properties.warpSize;` and `&x, cudaDevAttrWarpSize`.
_WIDTH_STORE = re.compile(
    r"\b(\w++)\s*+(?:=[^=;]{0,80}?[.>]warpSize\s*+;)|\b(\w++)\s*+,\s*+cudaDevAttrWarpSize"
)


def named_width(m: Machine, node: ir.Node, value: Value) -> Value:
    """In host code that provides for 64, an unknown is the width if named, set or passed so."""
    while type(node) is ir.Block and len(node.items) == 1:
        node = node.items[0]
    name = getattr(node, "id", "") or getattr(node, "field", "") or getattr(node, "name", "")
    if (
        not m.is_host
        or value.constant is not None
        or "64" not in m.scope.symbol.definition.mentions.split()
    ):
        return value
    field = value.term.op[1:] if value.term and value.term.op[0] == "." else ""
    is_width = is_named(name, "width") or is_named(field, "width") or _may_be_queried(value)
    is_width = is_width or _is_cache(m, field) or _is_passed_in(m, value)
    return width(m, m.site(node), name) if is_width else value


def _may_be_queried(value: Value) -> bool:
    """As a `static` that only the first call fills."""
    joined = value.term.operands if value.term and value.term.op == "join" else ()
    return any(
        s.kind == "width" for each in joined if each.constant in (32, 64) for s in each.sources
    )


def _is_cache(m: Machine, name: str) -> bool:
    """Whether it is a field or a global that some function stores the device's width in."""
    if not name:
        return False
    if "caches of the width" not in m.facts:
        users = m.program.mentions.of(_QUERIES)
        stores = (_WIDTH_STORE.finditer(text_of(each)) for each in users)
        m.facts["caches of the width"] = {e[1] or e[2] for found in stores for e in found}
    return name in m.facts["caches of the width"]


def _is_passed_in(m: Machine, value: Value) -> bool:
    """Whether it is a parameter that some caller gives the device's width."""
    function, term = m.scope.function, value.term
    if not term or term.operands or not term.flags & PARAMETER:
        return False
    names = [each.name for each in m.code(function).params]
    if term.op not in names:
        return False
    at, asking = names.index(term.op), m.program.mentions.of(_QUERIES)
    bodies = (m.program.body(s) for s in asking if function.name in s.definition.mentions)
    calls = (call for body in bodies for call in body.all(ir.Call) if call.name == function.name)
    given = (each for call in calls for each in call.args[at : at + 1])
    words = (getattr(each, "field", "") or getattr(each, "id", "") for each in given)
    return any(word == "warpSize" or _is_cache(m, word) for word in words)
