"""Reads Jitify's launches: `program.kernel("name").instantiate().configure(g, b).launch(args)`."""

from collections.abc import Iterable

from cudascope.analysis.semantics.frames import ExprInFrame, Frame
from cudascope.analysis.semantics.origins import Origins
from cudascope.analysis.semantics.resolver import Resolver
from cudascope.model import ir
from cudascope.model.grammars import grammar
from cudascope.program.walks import closure

JITIFY = grammar("cuda")["jitify"]


def configuration(call: ir.Call) -> ir.Call | None:
    """The call of `configure` that a launch is made on."""
    match call.callee:
        case ir.Member(base=ir.Call(callee=ir.Member()) as configure, field=method):
            if method in JITIFY["launches"] and configure.name == JITIFY["configure"]:
                return configure
    return None


def kernel_name(resolver: Resolver, configure: ir.Call, frame: Frame) -> ExprInFrame:
    """The expression that names the kernel, or else the link at which the chain is lost."""

    def earlier(link: ExprInFrame) -> Iterable[ExprInFrame]:
        match link.node:
            case ir.Call(callee=ir.Member(base=base)):
                return [ExprInFrame(base, link.frame)]
            case ir.Name() as name:
                return Origins(resolver).of(name, link.frame)
        return ()

    for link in closure(frame.symbol, [ExprInFrame(configure, frame)], earlier):
        if isinstance(link.node, ir.Call) and link.node.name in JITIFY["kernel"] and link.node.args:
            return ExprInFrame(link.node.args[0], link.frame)
    return link
