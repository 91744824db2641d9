"""`graph`: the dependency graph, for Graphviz, Mermaid, graph editors and scripts."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

from cudascope.render.escape import dot_string, mermaid_string, printable
from cudascope.render.jsontext import SCHEMA_VERSION, dumps

if TYPE_CHECKING:
    import networkx as nx

#: Mermaid's default `maxEdges`; it draws nothing for a larger graph.
MERMAID_EDGES = 500


class _Look(NamedTuple):
    """Shapes differ as well as colours, so a graph can be read in grey."""

    shape: str
    fill: str
    opening: str
    closing: str


_PLAIN = _Look("note", "#f3f4f6", "[", "]")
_LOOKS = {
    "kernel": _Look("box3d", "#bfdbfe", "[[", "]]"),
    "launcher": _Look("tab", "#e5e7eb", "([", "])"),
    "function": _Look("box", "#ffffff", "(", ")"),
    "macro": _Look("note", "#f3f4f6", "{{", "}}"),
    "buffer": _Look("cylinder", "#d1fae5", "[(", ")]"),
    "copy": _Look("folder", "#fef3c7", "[/", "/]"),
    "library": _Look("component", "#ede9fe", ">", "]"),
}
_HAZARD_COLOR = "#b91c1c"


def as_dot(graph: nx.DiGraph[str]) -> str:
    names = _names(graph)
    lines = [
        "digraph cudascope {",
        "  rankdir=LR;",
        '  node [fontname="Helvetica", fontsize=10, style=filled, margin="0.15,0.1"];',
        '  edge [fontname="Helvetica", fontsize=9, color="#6b7280", fontcolor="#4b5563"];',
    ]
    for node, name in names.items():
        data = graph.nodes[node]
        look = _LOOKS.get(data["kind"], _PLAIN)
        outline = f', color="{_HAZARD_COLOR}", penwidth=2' if data.get("hazards") else ""
        style = f'shape={look.shape}, fillcolor="{look.fill}"{outline}'
        lines.append(f"  {name} [label={dot_string(*_label(data))}, {style}];")
    for source, target, kind in _edges(graph):
        style = ", style=dashed, dir=none, constraint=false" if kind == "shares" else ""
        lines.append(f"  {names[source]} -> {names[target]} [label={dot_string(kind)}{style}];")
    return "\n".join([*lines, "}\n"])


def as_mermaid(graph: nx.DiGraph[str]) -> str:
    names = _names(graph)
    lines = ["flowchart LR"]
    for node, name in names.items():
        data = graph.nodes[node]
        look = _LOOKS.get(data["kind"], _PLAIN)
        lines.append(f"  {name}{look.opening}{mermaid_string(*_label(data))}{look.closing}")
    for source, target, kind in _edges(graph):
        arrow = "-.-" if kind == "shares" else "-->"
        lines.append(f"  {names[source]} {arrow}|{mermaid_string(kind)}| {names[target]}")
    if flagged := [name for node, name in names.items() if graph.nodes[node].get("hazards")]:
        lines.append(f"  classDef hazard stroke:{_HAZARD_COLOR},stroke-width:2px")
        lines.append(f"  class {','.join(flagged)} hazard")
    return "\n".join(lines) + "\n"


def as_graphml(graph: nx.DiGraph[str]) -> str:
    import networkx as nx

    # XML can't hold control characters at all, even as references.
    clean: nx.DiGraph[str] = nx.DiGraph()
    for node in sorted(graph):
        data = {k: printable(v) if isinstance(v, str) else v for k, v in _data(graph, node).items()}
        clean.add_node(printable(node), **data)
    for source, target, kind in _edges(graph):
        clean.add_edge(printable(source), printable(target), kind=kind)
    lines = nx.generate_graphml(clean, named_key_ids=True)
    return "\n".join(['<?xml version="1.0" encoding="utf-8"?>', *lines, ""])


def as_json(graph: nx.DiGraph[str]) -> str:
    """The node-link form, which `networkx.node_link_graph` reads."""
    nodes = [{"id": node, **_data(graph, node)} for node in sorted(graph)]
    return dumps({
        "schema_version": SCHEMA_VERSION,
        "directed": True,
        "multigraph": False,
        "nodes": [node | {"hazards": node["hazards"].split()} for node in nodes],
        "edges": [{"source": s, "target": t, "kind": kind} for s, t, kind in _edges(graph)],
    })  # fmt: skip


def _names(graph: nx.DiGraph[str]) -> dict[str, str]:
    """Ids hold paths and source text, so DOT and Mermaid get plain ones."""
    return {node: f"n{number}" for number, node in enumerate(sorted(graph))}


def _edges(graph: nx.DiGraph[str]) -> list[tuple[str, str, str]]:
    return sorted((source, target, data["kind"]) for source, target, data in graph.edges(data=True))


def _data(graph: nx.DiGraph[str], node: str) -> dict[str, Any]:
    defaults = {"kind": "", "label": "", "file": "", "line": 0, "hazards": ""}
    return {key: graph.nodes[node].get(key, default) for key, default in defaults.items()}


def _label(data: dict[str, Any]) -> list[str]:
    place = [f"{data['file']}:{data['line']}"] if data.get("file") else []
    return [data["label"], *place, *(f"! {rule}" for rule in data.get("hazards", "").split())]
