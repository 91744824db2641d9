"""Follows a value forwards, one step at a time: the opposite of `Flow.definitions`."""

from collections.abc import Callable, Iterable, Iterator

from cudascope.model import ir
from cudascope.model.index import Kind
from cudascope.program.flow import Bound, Flow, Frame, is_value

#: Places for one value, which bounds the work on a name that is used everywhere.
_MAX_PLACES = 2000
_MAX_USERS = 200


def spread(start: Bound, successors: Callable[[Bound], Iterable[Bound]]) -> list[Bound]:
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


def carried(flow: Flow, node: ir.Node, frame: Frame) -> Iterator[Bound]:
    """Where a value turns up again once it is stored, returned or passed to the project's code."""
    body, symbol = frame.body, frame.symbol
    parent = body.parents.get(node)
    if node is body.value and is_value(symbol):
        yield from _readers(flow, symbol.name, ir.Name)
    elif isinstance(parent, ir.Decl) and parent.value is node:
        yield from (Bound(use, frame) for use in body.uses(parent))
    elif isinstance(parent, ir.Assign) and parent.value is node:
        yield from reads_of(flow, parent.target, frame)
    elif node is body.value or (isinstance(parent, ir.Jump) and node in body.results):
        for entered in [frame] if frame.site else flow.callers(symbol):
            if entered.site and entered.caller:
                yield Bound(entered.site, entered.caller)
    elif isinstance(parent, ir.Call) and node in parent.args:
        for param, inner in parameters(flow, parent, node, frame):
            yield from (Bound(use, inner) for use in inner.body.uses(param))


def parameters(
    flow: Flow, call: ir.Call, argument: ir.Node, frame: Frame
) -> Iterator[tuple[ir.Decl, Frame]]:
    """The parameters of the project's functions and macros that take an argument."""
    position = call.args.index(argument)
    for callee in flow.callees(call, frame)[:4] if frame.depth < 4 else ():
        inner = flow.enter(callee, call, frame)
        for param in inner.body.code.params[position : position + 1]:
            yield param, inner


def reads_of(flow: Flow, target: ir.Node, frame: Frame) -> Iterator[Bound]:
    """The uses of a variable or a field that has just been set."""
    if isinstance(target, ir.Name):
        meaning = flow.meaning(target, frame)
        for local in meaning.locals:
            uses = meaning.frame.body.uses(local)
            yield from (Bound(use, meaning.frame) for use in uses if use is not target)
        if any(symbol.kind is Kind.VARIABLE for symbol in meaning.symbols):
            for name, scope in _readers(flow, target.id, ir.Name):
                assert isinstance(name, ir.Name)
                if set(flow.meaning(name, scope).symbols) & set(meaning.symbols):
                    yield Bound(name, scope)
    elif isinstance(target, ir.Member):
        owners = set(flow.classes_of_value(target.base, frame))
        for member, scope in _readers(flow, target.field, ir.Member):
            assert isinstance(member, ir.Member)
            others = flow.classes_of_value(member.base, scope)
            if not owners or not others or owners.intersection(others):
                yield Bound(member, scope)


def _readers(flow: Flow, word: str, kind: type[ir.Name | ir.Member]) -> Iterator[Bound]:
    spelled = word if kind is ir.Name else f".{word}"
    users = flow.program.mentions.exactly(spelled)
    for user in users if len(users) <= _MAX_USERS else ():
        if user.kind in (Kind.FUNCTION, Kind.MACRO):
            frame = flow.frame(user)
            if kind is ir.Name:
                names = frame.body.named(word)
                yield from (Bound(name, frame) for name in names if not frame.body.binding(name))
            else:
                yield from (Bound(m, frame) for m in frame.body.all(ir.Member) if m.field == word)
