"""The types and functions that a launch hands to a template kernel."""

from collections.abc import Iterator

from cudascope.analysis.launches.index import Launches
from cudascope.analysis.semantics.context import SemanticContext
from cudascope.analysis.semantics.frames import ExprInFrame
from cudascope.analysis.semantics.resolver import Resolution, Resolver
from cudascope.incremental.query import query
from cudascope.model import ir
from cudascope.model.assessment import BlindSpot
from cudascope.model.index import Kind
from cudascope.program.body import root_name
from cudascope.program.files import Symbol
from cudascope.program.kernels import KernelDefinition
from cudascope.program.walks import closure

_PASSED = (Kind.TYPE, Kind.ALIAS, Kind.FUNCTION)


@query
def passed_to(context: SemanticContext, kernel: KernelDefinition) -> list[Symbol]:
    resolver = context.resolver
    found: dict[Symbol, None] = {}
    for launch in context.analysis(Launches).of(kernel):
        if not launch.kernel.symbol.definition.template and not launch.kernel.functor:
            continue
        node, frame = launch.named
        written = node.args if isinstance(node, ir.Name) else ()
        found.update(dict.fromkeys(_named(resolver, [ExprInFrame(arg, frame) for arg in written])))
        code = resolver.program.body(launch.kernel.symbol).code
        deduced = {param.name for param in code.template[len(written) :]}
        for param, arg in zip(code.params, launch.args, strict=False):
            if param.type.name.id in deduced and not param.type.pointers:
                found.update(dict.fromkeys(_named(resolver, [arg])))
    return list(found)


def _named(resolver: Resolver, starts: list[ExprInFrame]) -> Iterator[Symbol]:
    """What the expressions name, through local aliases and the arguments of the callers."""

    def meanings(place: ExprInFrame) -> Iterator[tuple[ir.Name, Resolution]]:
        names = (each for each in ir.walk(place.node) if isinstance(each, ir.Name))
        return ((name, resolver.resolve(name, place.frame)) for name in names)

    def steps(place: ExprInFrame) -> Iterator[ExprInFrame]:
        for name, (scope, locals_, _) in meanings(place):
            for local in locals_:
                yield ExprInFrame(local.type, scope)
                is_template = local in scope.body.code.template
                if isinstance(local, ir.Decl) and (is_template or local.type.name.id == "auto"):
                    yield from resolver.definitions(name, place.frame, merge_callers=is_template)
                elif local in scope.body.code.params and scope.body.binding(local.type.name):
                    yield from resolver.arguments(local, scope, merge_callers=True)

    for place in closure(starts[0].frame.symbol, starts, steps) if starts else ():
        yield from (s for _, each in meanings(place) for s in each.symbols if s.kind in _PASSED)


def unresolved_call(
    resolver: Resolver, kernel: KernelDefinition, passed: list[Symbol]
) -> BlindSpot | None:
    """A call through a template parameter that no launch is seen to fill."""
    symbol = kernel.symbol
    if passed or not symbol.definition.template:
        return None
    body = resolver.program.body(symbol)
    open_types = {
        p.name for p in body.code.template if p.type.name.id == "typename" and not p.value
    }
    for call in body.all(ir.Call):
        name = root_name(call.callee)
        if name is None or resolver.program.names.macros(name.id, symbol.file):
            continue
        through = name.qualified.partition("::")[0] if name.owner else ""
        for local in body.binding(name):
            is_object = isinstance(local, ir.Decl) and local not in body.code.template
            through = local.type.name.id if is_object else through
        if through in open_types:
            where = symbol.locate(call.at, call.end)
            reason = f"{symbol.name} calls through `{through}`, a template type that wasn't traced"
            return BlindSpot("template-call", where.file, where.line, reason)
    return None
