"""What the statements in one branch of an `#if` do."""

import re
from bisect import bisect_left
from collections.abc import Iterator

from cudascope.model import ir
from cudascope.model.grammars import grammar
from cudascope.model.index import Branch
from cudascope.program.body import Body, root_name

_DATA = grammar("guards")
_REFUSAL, _ASSERTION, _HINT, _QUERY = (
    re.compile(_DATA["calls"][key], re.IGNORECASE)
    for key in ("refusals", "assertions", "hints", "queries")
)
_PTX_STORE = re.compile(_DATA["ptx"]["stores"])
_ORDERING = ("__syncthreads", "__threadfence")


def nodes_in(body: Body, branch: Branch | None) -> list[ir.Node]:
    if branch is None:
        return []
    first, last = (bisect_left(body.nodes, at, key=_start) for at in (branch.at, branch.end))
    return [node for node in body.nodes[first:last] if branch.at <= node.at < branch.end]


def _start(node: ir.Node) -> int:
    return node.at


def refuses(nodes: list[ir.Node]) -> bool:
    """Whether the nodes do nothing but stop the program."""
    return may_refuse(nodes) and not any(isinstance(n, ir.If) for n in nodes)


def may_refuse(nodes: list[ir.Node]) -> bool:
    """Whether they can stop the program, as when one thread asserts for all."""
    return any(map(_is_refusal, nodes))


def only_hints(nodes: list[ir.Node], work: list[ir.Node]) -> bool:
    """Whether their `work` is only the barriers and fences that go before a hint."""
    has_hint = any(isinstance(node, ir.Call) and _HINT.search(node.name) for node in nodes)
    return has_hint and all(isinstance(n, ir.Call) and n.name.startswith(_ORDERING) for n in work)


def _is_refusal(node: ir.Node) -> bool:
    if isinstance(node, ir.Call) and _ASSERTION.search(node.name) and node.args:
        test = node.args[0]
        first = test.left if isinstance(test, ir.Binary) and test.op == "&&" else test
        if isinstance(test, ir.Text) and node.name != "assert":
            # A macro that takes only a message has nothing to test.
            return True
        return isinstance(first, ir.Number) and first.value == 0
    if isinstance(node, ir.Asm):
        return bool(_REFUSAL.search(node.template))
    if isinstance(node, ir.Name):
        return bool(_REFUSAL.search(node.id))
    return isinstance(node, ir.Unary) and node.op == "throw"


def only_measures(nodes: list[ir.Node]) -> bool:
    """Whether the nodes ask about a kernel's occupancy or attributes, and launch nothing."""
    calls = [node.name for node in nodes if isinstance(node, ir.Call)]
    of_cuda = [name for name in calls if name.startswith("cu")]
    launches = any(isinstance(node, ir.Launch) for node in nodes)
    return bool(of_cuda) and all(map(_QUERY.search, of_cuda)) and not launches


def returns_early(body: Body, nodes: list[ir.Node]) -> bool:
    """Whether the nodes leave the function, with its work still to come."""
    jumps = [n for n in nodes if isinstance(n, ir.Jump) and body.parents.get(n) is body.code.body]
    return bool(jumps) and any(each.at > jumps[0].end for each in actions(body, body.nodes))


def results(body: Body, nodes: list[ir.Node]) -> Iterator[ir.Node]:
    """The nodes that surely have an effect: stores to memory, atomics and launches."""
    for node in nodes:
        if isinstance(node, ir.Assign):
            if _is_outside(body, node.target):
                yield node
        elif isinstance(node, ir.Asm) and node.template:
            if _PTX_STORE.search(node.template) or any(_is_outside(body, o) for o in node.outputs):
                yield node
        elif isinstance(node, ir.Launch) or (
            isinstance(node, ir.Call) and node.name.startswith(("atomic", "__syncthreads"))
        ):
            yield node


def actions(body: Body, nodes: list[ir.Node]) -> Iterator[ir.Node]:
    """The nodes that may have an effect: `results`, other calls, assignments and real returns."""
    yield from results(body, nodes)
    for node in nodes:
        is_statement = isinstance(body.parents.get(node), ir.Block | ir.If | ir.Loop)
        if isinstance(node, ir.Call):
            if is_statement and not _HINT.search(node.name):
                yield node
        elif isinstance(node, ir.Asm):
            if node.outputs and node.template:
                yield node
        elif isinstance(node, ir.Assign) or (
            isinstance(node, ir.Jump) and node.value and not _is_placeholder(body, node.value)
        ):
            yield node


def _is_placeholder(body: Body, value: ir.Node) -> bool:
    """Whether a returned value does no work of its own, as in `return 0` or `return result`."""
    if isinstance(value, ir.Name):
        locals_ = body.binding(value)
        return bool(locals_) and all(
            isinstance(each, ir.Decl)
            and each not in body.code.params
            and (each.value is None or _is_placeholder_value(each.value))
            for each in locals_
        )
    return _is_placeholder_value(value)


def _is_placeholder_value(value: ir.Node) -> bool:
    if isinstance(value, ir.Items):
        return all(map(_is_placeholder_value, value.items))
    return isinstance(value, ir.Number) and not value.value and value.text != "false"


def _is_outside(body: Body, target: ir.Node) -> bool:
    """Whether a store to a target outlives the function."""
    root = root_name(target)
    for local in body.binding(root) if root else ():
        if isinstance(local, ir.Decl):
            is_through = target is not root and (local.type.pointers or local in body.code.params)
            return bool(is_through) or bool({"&", "__shared__"} & set(local.type.words))
    return True
