"""What an expression is made from, for messages and related locations."""

from collections.abc import Iterable, Iterator
from itertools import islice

from cudascope.analysis.semantics.frames import ExprInFrame, Frame
from cudascope.analysis.semantics.origins import Origins
from cudascope.analysis.semantics.resolver import Resolver
from cudascope.model import ir
from cudascope.model.index import Kind
from cudascope.model.location import RelatedLocation
from cudascope.program.walks import unreported

#: These only keep a message short.
_MAX_NAMES = 40
_MAX_PLACES = 6
_MAX_LENGTH = 90
_PRECEDENCE = {
    op: rank
    for rank, ops in enumerate(
        ("||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %")
    )
    for op in ops.split()
}


def names_behind(
    resolver: Resolver, node: ir.Node, frame: Frame
) -> Iterator[tuple[ir.Name, Frame]]:
    """The names in an expression, then those in what they were given, callers' arguments too."""
    found = Origins(resolver, merge_callers=True).behind(ExprInFrame(node, frame))
    return ((each, scope) for each, scope in found if isinstance(each, ir.Name))


def definitions_behind(resolver: Resolver, node: ir.Node, frame: Frame) -> list[RelatedLocation]:
    """Where the variables and constants that decide a value are defined, nearest first."""
    # Each instance of a kernel asks about the same sizes.
    known = resolver.provenance
    if (node, frame) not in known:
        with unreported(frame.symbol):
            names = islice(names_behind(resolver, node, frame), _MAX_NAMES)
            known[node, frame] = _definitions(resolver, names)
    return list(known[node, frame])


def _definitions(
    resolver: Resolver, names: Iterable[tuple[ir.Name, Frame]]
) -> list[RelatedLocation]:
    found: dict[RelatedLocation, None] = {}
    for name, scope in names:
        meaning = resolver.resolve(name, scope)
        places = [
            meaning.frame.symbol.locate(local.at, local.end)
            for local in meaning.locals
            if isinstance(local, ir.Decl) and not resolver.is_parameter(local, meaning.frame)
        ]
        places += [s.location for s in meaning.symbols if s.kind in (Kind.CONSTANT, Kind.MACRO)]
        found.update(
            (RelatedLocation(place, f"`{name.id}` is defined here"), None) for place in places[:2]
        )
        if len(found) >= _MAX_PLACES:
            break
    return list(found)


def expanded(resolver: Resolver, node: ir.Node, frame: Frame) -> str:
    """An expression as text, with each variable that is set once replaced by its value."""
    for _ in range(_MAX_PLACES):
        if isinstance(node, ir.Cast):
            node = node.value
        elif isinstance(node, ir.Name) and resolver.resolve(node, frame).locals:
            given = list(resolver.definitions(node, frame))
            if len(given) != 1 or len(spelled(given[0].node, 0)) > _MAX_LENGTH:
                break
            node, frame = given[0]
    text = spelled(node)
    return text if len(text) <= _MAX_LENGTH else text[: _MAX_LENGTH - 3] + "..."


def spelled(node: ir.Node, outer: int = 0) -> str:
    """An expression as C++, without its casts. `outer` is the precedence around it."""
    match node:
        case ir.Name():
            owner = f"{spelled(node.owner)}::" if node.owner else ""
            return owner + node.id + (f"<{_listed(node.args)}>" if node.args else "")
        case ir.Type():
            return spelled(node.name) + " *" * node.pointers
        case ir.Number():
            return node.text
        case ir.Member():
            return f"{spelled(node.base, len(_PRECEDENCE))}.{node.field}"
        case ir.Index():
            return f"{spelled(node.base, len(_PRECEDENCE))}[{spelled(node.index)}]"
        case ir.Call():
            return f"{spelled(node.callee)}({_listed(node.args)})"
        case ir.Unary(op="sizeof"):
            return f"sizeof({spelled(node.operand)})"
        case ir.Unary():
            return node.op + spelled(node.operand, len(_PRECEDENCE))
        case ir.Cast(value=inner) | ir.Items(items=(inner,)):
            return spelled(inner, outer)
        case ir.Binary():
            rank = _PRECEDENCE.get(node.op, 0)
            text = f"{spelled(node.left, rank)} {node.op} {spelled(node.right, rank + 1)}"
            return f"({text})" if rank < outer else text
        case ir.Choice():
            text = f"{spelled(node.test)} ? {spelled(node.then)} : {spelled(node.otherwise)}"
            return f"({text})" if outer else text
    return "..."


def _listed(nodes: tuple[ir.Node, ...]) -> str:
    return ", ".join(map(spelled, nodes))
