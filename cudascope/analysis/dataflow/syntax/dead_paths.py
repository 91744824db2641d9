"""Tells which code is evaluated although no thread gets to it."""

from cudascope.analysis.dataflow.builtins.launches import OPT_IN
from cudascope.analysis.dataflow.state.machine import Machine
from cudascope.analysis.gpu.warp_names import INTRINSICS
from cudascope.model import ir

_JUDGED_NAMES = frozenset({*INTRINSICS, "threadIdx", *OPT_IN["setters"]})


def is_judged_if_dead(m: Machine, node: ir.Node) -> bool:
    """No thread runs it, but it is still compiled. What it calls is then judged on its own."""
    found: bool | None = m.syntax.get(key := ("compiled", node))
    if found is None:
        found = m.syntax[key] = any(map(_is_judged, ir.walk(node)))
    return found


def _is_judged(node: ir.Node) -> bool:
    if type(node) is ir.Name:
        return node.id in _JUDGED_NAMES or bool(node.args)
    if type(node) is ir.Decl:
        return "__shared__" in node.type.words
    return type(node) in (ir.Launch, ir.Case) or getattr(node, "keyword", "") == "constexpr"
