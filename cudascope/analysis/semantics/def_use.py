"""Where a value goes: the one forward walk, through variables, fields, calls and macros."""

from collections.abc import Container, Iterator, Sequence

from cudascope.analysis.semantics.frames import ExprInFrame, Frame
from cudascope.analysis.semantics.resolver import Resolver, is_value
from cudascope.analysis.semantics.stores import fields_of
from cudascope.model import ir, limits
from cudascope.model.index import Kind
from cudascope.program.body import Local, without_address
from cudascope.program.files import Symbol
from cudascope.program.walks import alternatives, closure


def destinations(
    resolver: Resolver, starts: list[ExprInFrame], operators: Container[str] = ()
) -> list[ExprInFrame]:
    """Every expression that may hold a value, or what the operators make of it, nearest first."""

    def onward(place: ExprInFrame) -> Iterator[ExprInFrame]:
        parent = place.frame.body.parents.get(place.node)
        if isinstance(parent, ir.Binary | ir.Unary) and parent.op in operators:
            yield ExprInFrame(parent, place.frame)
        yield from carried(resolver, *place)

    # A value that was passed to a function returns only to that call, so frames keep their sites.
    found = closure(starts[0].frame.symbol, starts, onward) if starts else ()
    return list(dict.fromkeys(ExprInFrame(node, _alone(resolver, frame)) for node, frame in found))


def _alone(resolver: Resolver, frame: Frame) -> Frame:
    return frame if frame.symbol.kind is Kind.MACRO else resolver.frame(frame.symbol)


def carried(resolver: Resolver, node: ir.Node, frame: Frame) -> Iterator[ExprInFrame]:
    """One step: where a value turns up again once it is stored, returned or passed on."""
    body, symbol = frame.body, frame.symbol
    parent = body.parents.get(node)
    if node is body.value and is_value(symbol):
        yield from _readers(resolver, symbol, symbol.name)
    elif node is body.value or (isinstance(parent, ir.Jump) and node in body.results):
        for entered in [frame] if frame.site else resolver.every_caller(symbol):
            if entered.site and entered.caller:
                yield ExprInFrame(entered.site, entered.caller)
    elif isinstance(parent, ir.Jump):
        own = next((each for each in body.ancestors(node) if isinstance(each, ir.Lambda)), None)
        yield from (
            ExprInFrame(c, frame) for c in body.all(ir.Call) if own in body.lambdas_called(c)
        )
    elif isinstance(parent, ir.Decl) and parent.value is node:
        yield from (ExprInFrame(use, frame) for use in body.uses(parent))
    elif isinstance(parent, ir.Assign) and parent.value is node:
        yield from reads_of(resolver, parent.target, frame)
    elif isinstance(parent, ir.Call) and node in parent.args:
        yield from _passed(resolver, parent, parent.args.index(node), frame)
    elif isinstance(parent, ir.Items):
        yield from _listed(resolver, parent, parent.items.index(node), frame)
    else:
        match parent:
            case ir.Cast(value=inner) | ir.Index(base=inner) | ir.Unary(op="*", operand=inner):
                yield from [ExprInFrame(parent, frame)] if inner is node else ()
            case ir.Choice(test=test) if test is not node:
                yield ExprInFrame(parent, frame)


def _passed(
    resolver: Resolver, call: ir.Call, position: int, frame: Frame
) -> Iterator[ExprInFrame]:
    """The uses of the parameter that takes an argument."""
    takers = [(each.params, frame) for each in frame.body.lambdas_called(call)]
    takers += ((each.body.code.params, each) for each in resolver.entered(call, frame))
    for params, inner in takers:
        for param in params[position : position + 1]:
            yield from (ExprInFrame(use, inner) for use in inner.body.uses(param))


def _listed(
    resolver: Resolver, items: ir.Items, position: int, frame: Frame
) -> Iterator[ExprInFrame]:
    """Where an item of a list goes: to a constructor, to a field, or along with the list."""
    made, names = frame.body.type_made(items), resolver.program.names
    kinds = resolver.classes(made.name, frame) if made else ()
    array = frame.body.parents.get(items)
    if not kinds and isinstance(array, ir.Decl) and len(array.dims) == 1:
        uses = (ExprInFrame(use, frame) for use in frame.body.uses(array))
        yield from (use for use in uses if _subscript(*use) in (position, None))
    elif not kinds:
        yield ExprInFrame(items, frame)
    for kind in kinds:
        makers = [each for each in names.members(kind, kind.name) if each.kind is Kind.FUNCTION]
        for inner in map(resolver.frame, resolver.fitting(makers, len(items.items))):
            for param in inner.body.code.params[position : position + 1]:
                yield from (ExprInFrame(use, inner) for use in inner.body.uses(param))
        for field in () if makers else fields_of(resolver, kind)[position : position + 1]:
            yield from _reads_of_field(resolver, kind, field.name, [kind])


def reads_of(resolver: Resolver, target: ir.Node, frame: Frame) -> Iterator[ExprInFrame]:
    """The uses of a variable or a field that has just been set, and of what it refers to."""
    reads = _reads_of_whole(resolver, target, frame)
    if isinstance(target, ir.Index) and (position := _subscript(target.base, frame)) is not None:
        # Another function may hold a pointer into the array, so its subscripts say nothing.
        own = [use for local in _locals(target.base, frame) for use in frame.body.uses(local)]
        return (r for r in reads if r.node not in own or _subscript(*r) in (position, None))
    return reads


def _locals(node: ir.Node, frame: Frame) -> Sequence[Local]:
    return frame.body.binding(node) if isinstance(node, ir.Name) else ()


def _subscript(array: ir.Node, frame: Frame) -> float | None:
    """The literal that picks an element right at this use of an array."""
    parent = frame.body.parents.get(array)
    index = parent.index if isinstance(parent, ir.Index) and parent.base is array else None
    return index.value if isinstance(index, ir.Number) else None


def _reads_of_whole(resolver: Resolver, target: ir.Node, frame: Frame) -> Iterator[ExprInFrame]:
    start = ExprInFrame(target, frame)
    for node, scope in closure(frame.symbol, [start], lambda e: _referents(resolver, *e)):
        if isinstance(node, ir.Member):
            owners = resolver.classes_of_value(node.base, scope)
            yield from _reads_of_field(resolver, scope.symbol, node.field, owners)
        elif isinstance(node, ir.Name):
            meaning = resolver.resolve(node, scope)
            uses = (use for local in meaning.locals for use in meaning.frame.body.uses(local))
            yield from (ExprInFrame(use, meaning.frame) for use in uses if use is not node)
            for variable in (s for s in _symbols(resolver, node, scope) if s.kind is Kind.VARIABLE):
                for name, user in _readers(resolver, scope.symbol, node.id):
                    if variable in _symbols(resolver, name, user):
                        yield ExprInFrame(name, user)
                if resolver.program.names.is_member(variable):
                    owners = resolver.program.names.owners(variable)
                    yield from _reads_of_field(resolver, scope.symbol, node.id, owners)


def _symbols(resolver: Resolver, name: ir.Node, frame: Frame) -> Sequence[Symbol]:
    """What a name means outside its function. In `size(size)`, the first is the member."""
    assert isinstance(name, ir.Name)
    if frame.body.is_initialised_member(name):
        return resolver.program.names.lookup(name.id, frame.symbol)
    return resolver.resolve(name, frame).symbols


def _referents(resolver: Resolver, target: ir.Node, frame: Frame) -> Iterator[ExprInFrame]:
    """What else a store changes: the array of an element, or what a reference is bound to."""
    match target:
        case ir.Index(base=inner) | ir.Unary(op="*", operand=inner):
            yield ExprInFrame(inner, frame)
        case ir.Name():
            is_through = isinstance(frame.body.parents.get(target), ir.Index | ir.Unary | ir.Call)
            for local in frame.body.binding(target):
                if isinstance(local, ir.Decl) and (is_through or "&" in local.type.words):
                    is_given = resolver.is_parameter(local, frame)
                    given = resolver.arguments(local, frame, True) if is_given else []
                    given += [ExprInFrame(local.value, frame)] if local.value else []
                    yield from (ExprInFrame(without_address(n), scope) for n, scope in given)


def _reads_of_field(
    resolver: Resolver, asker: Symbol, field: str, owners: Sequence[Symbol]
) -> Iterator[ExprInFrame]:
    for member, scope in _readers(resolver, asker, f".{field}"):
        assert isinstance(member, ir.Member)
        others = resolver.classes_of_value(member.base, scope)
        if not owners or not others or not set(owners).isdisjoint(others):
            yield ExprInFrame(member, scope)


def _readers(resolver: Resolver, asker: Symbol, mention: str) -> Iterator[ExprInFrame]:
    """The uses of a name that is no local, or of a `.field`."""
    users = resolver.program.mentions.exactly(mention)
    code = [user for user in users if user.kind in (Kind.FUNCTION, Kind.MACRO)]
    for frame in map(resolver.frame, alternatives(asker, code, limits.READERS)):
        body = frame.body
        found: list[ir.Node] = [name for name in body.named(mention) if not body.binding(name)]
        found += (each for each in body.all(ir.Member) if f".{each.field}" == mention)
        yield from (ExprInFrame(each, frame) for each in found)
