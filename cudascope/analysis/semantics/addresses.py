"""Names an expression and its frame in plain data, which outlasts the IR that it points into."""

from cudascope.analysis.semantics.frames import ExprInFrame, Frame
from cudascope.analysis.semantics.resolver import Resolver
from cudascope.model import ir
from cudascope.program.files import Symbol

#: The frames from the outermost inwards. Each is a symbol and a position among its nodes: that of
#: the call into the next frame or, in the last, that of the expression.
Address = tuple[tuple[Symbol, int], ...]


def address_of(node: ir.Node, frame: Frame) -> Address:
    own = (frame.symbol, frame.body.positions[node])
    return (*address_of(frame.site, frame.caller), own) if frame.site and frame.caller else (own,)


def expr_at(resolver: Resolver, address: Address) -> ExprInFrame:
    (symbol, position), *inner = address
    frame = resolver.frame(symbol)
    node = frame.body.nodes[position]
    for symbol, position in inner:
        assert isinstance(node, ir.Call | ir.Launch | ir.Name)
        frame = resolver.enter(symbol, node, frame)
        node = frame.body.nodes[position]
    return ExprInFrame(node, frame)
