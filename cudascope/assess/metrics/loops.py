"""Finds loops whose trip count depends on the data, which tiles and directives fit badly."""

from cudascope.analysis.context import Context
from cudascope.analysis.dead_code import DeadCode
from cudascope.model import ir
from cudascope.model.location import Location
from cudascope.program.body import Body
from cudascope.program.files import Symbol


def irregular_loop(context: Context, symbol: Symbol) -> Location | None:
    body = context.program.body(symbol)
    for loop in body.all(ir.Loop):
        if _is_irregular(loop, body) and not context.analysis(DeadCode).is_dead(symbol, loop.at):
            return symbol.locate(loop.at, loop.at + len(loop.keyword))
    return None


def _is_irregular(loop: ir.Loop, body: Body) -> bool:
    test = loop.test
    if test is None or isinstance(test, ir.Number):
        # `do … while (0)` is no loop, and an endless one leaves by a test on the data.
        return test is None or bool(test.value)
    names = [node for node in ir.walk(test) if isinstance(node, ir.Name)]
    if _comes_from_data(test, body):
        return True
    if loop.keyword == "for":
        return False
    stepped = {
        node.target.id
        for node in ir.walk(test, loop.body)
        if isinstance(node, ir.Assign) and node.op != "=" and isinstance(node.target, ir.Name)
    }
    return not any(name.id in stepped for name in names)


def _comes_from_data(test: ir.Node, body: Body) -> bool:
    """Whether an expression holds a load, itself or through the locals that it is computed from."""
    pending, seen = [test], set()
    while pending:
        for node in ir.walk(pending.pop()):
            if _is_load(node):
                return True
            for local in body.binding(node) if isinstance(node, ir.Name) else ():
                if isinstance(local, ir.Decl) and local.value and local not in seen:
                    seen.add(local)
                    pending.append(local.value)
    return False


def _is_load(node: ir.Node) -> bool:
    """Whether a node reads data, as `rows[i]` does. `shape[0]` reads a size."""
    return isinstance(node, ir.Index) and not isinstance(node.index, ir.Number)
