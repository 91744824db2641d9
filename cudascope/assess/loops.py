"""Finds loops whose trip count depends on the data, which tiles and directives fit badly."""

from cudascope.model import ir
from cudascope.model.location import Location
from cudascope.program.body import Body


def irregular_loop(body: Body) -> Location | None:
    for loop in body.all(ir.Loop):
        if _is_irregular(loop, body):
            return body.symbol.locate(loop.at, loop.at + len(loop.keyword))
    return None


def _is_irregular(loop: ir.Loop, body: Body) -> bool:
    test = loop.test
    if test is None or isinstance(test, ir.Number):
        # `do … while (0)` is no loop, and an endless one leaves by a test on the data.
        return test is None or bool(test.value)
    names = [node for node in ir.walk(test) if isinstance(node, ir.Name)]
    values = [
        local.value for name in names for local in body.binding(name) if isinstance(local, ir.Decl)
    ]
    if any(_is_load(node) for node in ir.walk(test, *values)):
        return True
    if loop.keyword == "for":
        return False
    stepped = {
        node.target.id
        for node in ir.walk(test, loop.body)
        if isinstance(node, ir.Assign) and node.op != "=" and isinstance(node.target, ir.Name)
    }
    return not any(name.id in stepped for name in names)


def _is_load(node: ir.Node) -> bool:
    """`shape[0]` is a size, where `rows[i]` is data."""
    return isinstance(node, ir.Index) and not isinstance(node.index, ir.Number)
