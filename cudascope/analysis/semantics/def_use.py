"""Follows a value forwards, one step at a time: the opposite of `Resolver.definitions`."""

from collections.abc import Callable, Iterable, Iterator

from cudascope.analysis.semantics.resolver import ExprInFrame, Frame, Resolver, is_value
from cudascope.model import ir
from cudascope.model.index import Kind

#: The most places that one value is followed to, which bounds the work on a common name.
_MAX_PLACES = 2000
_MAX_USERS = 200


def closure(
    start: ExprInFrame, successors: Callable[[ExprInFrame], Iterable[ExprInFrame]]
) -> list[ExprInFrame]:
    """Every place that `successors` leads to, nearest first."""
    found, seen = [start], {start}
    for place in found:
        if len(found) > _MAX_PLACES:
            break
        for each in successors(place):
            if each not in seen:
                seen.add(each)
                found.append(each)
    return found


def carried(resolver: Resolver, node: ir.Node, frame: Frame) -> Iterator[ExprInFrame]:
    """Where a value turns up again once it is stored, returned or passed to the project's code."""
    body, symbol = frame.body, frame.symbol
    parent = body.parents.get(node)
    if node is body.value and is_value(symbol):
        yield from _readers(resolver, symbol.name, ir.Name)
    elif isinstance(parent, ir.Decl) and parent.value is node:
        yield from (ExprInFrame(use, frame) for use in body.uses(parent))
    elif isinstance(parent, ir.Assign) and parent.value is node:
        yield from reads_of(resolver, parent.target, frame)
    elif node is body.value or (isinstance(parent, ir.Jump) and node in body.results):
        for entered in [frame] if frame.site else resolver.callers(symbol):
            if entered.site and entered.caller:
                yield ExprInFrame(entered.site, entered.caller)
    elif isinstance(parent, ir.Call) and node in parent.args:
        for param, inner in parameters(resolver, parent, node, frame):
            yield from (ExprInFrame(use, inner) for use in inner.body.uses(param))


def parameters(
    resolver: Resolver, call: ir.Call, argument: ir.Node, frame: Frame
) -> Iterator[tuple[ir.Decl, Frame]]:
    """The parameters of the project's functions and macros that take an argument."""
    position = call.args.index(argument)
    for callee in resolver.callees(call, frame)[:4] if frame.depth < 4 else ():
        inner = resolver.enter(callee, call, frame)
        for param in inner.body.code.params[position : position + 1]:
            yield param, inner


def reads_of(resolver: Resolver, target: ir.Node, frame: Frame) -> Iterator[ExprInFrame]:
    """The uses of a variable or a field that has just been set."""
    if isinstance(target, ir.Name):
        meaning = resolver.resolve(target, frame)
        for local in meaning.locals:
            uses = meaning.frame.body.uses(local)
            yield from (ExprInFrame(use, meaning.frame) for use in uses if use is not target)
        if any(symbol.kind is Kind.VARIABLE for symbol in meaning.symbols):
            for name, scope in _readers(resolver, target.id, ir.Name):
                assert isinstance(name, ir.Name)
                if set(resolver.resolve(name, scope).symbols) & set(meaning.symbols):
                    yield ExprInFrame(name, scope)
    elif isinstance(target, ir.Member):
        owners = set(resolver.classes_of_value(target.base, frame))
        for member, scope in _readers(resolver, target.field, ir.Member):
            assert isinstance(member, ir.Member)
            others = resolver.classes_of_value(member.base, scope)
            if not owners or not others or owners.intersection(others):
                yield ExprInFrame(member, scope)


def _readers(
    resolver: Resolver, word: str, kind: type[ir.Name | ir.Member]
) -> Iterator[ExprInFrame]:
    spelled = word if kind is ir.Name else f".{word}"
    users = resolver.program.mentions.exactly(spelled)
    for user in users if len(users) <= _MAX_USERS else ():
        if user.kind in (Kind.FUNCTION, Kind.MACRO):
            frame = resolver.frame(user)
            if kind is ir.Name:
                names = frame.body.named(word)
                yield from (
                    ExprInFrame(name, frame) for name in names if not frame.body.binding(name)
                )
            else:
                yield from (
                    ExprInFrame(m, frame) for m in frame.body.all(ir.Member) if m.field == word
                )
