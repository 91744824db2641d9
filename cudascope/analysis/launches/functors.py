"""Works out which functors a launcher such as `cutlass::device_kernel<Op>` is given."""

from typing import NamedTuple

from cudascope.analysis.semantics.resolver import ExprInFrame, Frame, Resolver
from cudascope.model import ir
from cudascope.model.index import Kind
from cudascope.program.files import Symbol
from cudascope.program.functors import LAUNCHERS, arguments_passed_on

_MAX_STEPS = 200


class Launched(NamedTuple):
    """`frames` had a part in naming the functors; in those `open_in`, one is a bare parameter."""

    entries: list[Symbol]
    frames: list[Frame]
    open_in: list[Frame]


def launched_functors(resolver: Resolver, launcher: ir.Name, frame: Frame) -> Launched:
    program = resolver.program
    entries, frames, open_in = found = Launched([], [], [])
    pending = [ExprInFrame(launcher.args[0], frame)]
    for _ in range(_MAX_STEPS):
        if not pending:
            break
        node, scope = pending.pop()
        name = node.name if isinstance(node, ir.Type) else node
        if not isinstance(name, ir.Name):
            continue
        meaning = resolver.resolve(name, scope)
        frames.append(meaning.frame)
        for local in meaning.locals:
            if isinstance(local, ir.Alias):
                pending.append(ExprInFrame(local.type, meaning.frame))
            elif meaning.frame.site:
                pending += resolver.arguments(local, meaning.frame)
            else:
                open_in.append(meaning.frame)
        for symbol in meaning.symbols:
            if symbol.kind is Kind.ALIAS:
                inner = resolver.frame(symbol)
                pending += [ExprInFrame(each.type, inner) for each in inner.body.all(ir.Alias)]
            elif symbol.kind is Kind.TYPE:
                methods = program.names.members(symbol, LAUNCHERS[launcher.id])
                entries += [method for method in methods if method in program.kernel_of]
        if not meaning.locals:
            pending += [ExprInFrame(a, scope) for a in arguments_passed_on(name, meaning.symbols)]
    return found
