"""Reads Jitify's launches: `program.kernel("name").instantiate().configure(g, b).launch(args)`."""

from cudascope.analysis.semantics.resolver import ExprInFrame, Frame, Resolver
from cudascope.model import ir
from cudascope.model.grammars import grammar

JITIFY = grammar("cuda")["jitify"]
_MAX_LINKS = 16


def configuration(call: ir.Call) -> ir.Call | None:
    """The call of `configure` that a launch is made on."""
    match call.callee:
        case ir.Member(base=ir.Call(callee=ir.Member()) as configure, field=method):
            if method in JITIFY["launches"] and configure.name == JITIFY["configure"]:
                return configure
    return None


def kernel_name(resolver: Resolver, configure: ir.Call, frame: Frame) -> ExprInFrame:
    """The expression that names the kernel, or else the link at which the chain is lost."""
    node: ir.Node = configure
    for _ in range(_MAX_LINKS):
        match node:
            case ir.Call(args=(name, *_)) if node.name in JITIFY["kernel"]:
                return ExprInFrame(name, frame)
            case ir.Call(callee=ir.Member(base=base)):
                node = base
            case ir.Name() if earlier := next(resolver.definitions(node, frame), None):
                node, frame = earlier
            case _:
                break
    return ExprInFrame(node, frame)
