"""Picks out the arguments of a known API, at the positions that grammars/cuda.toml gives."""

from cudascope.analysis.semantics.resolver import ExprInFrame, Frame, Resolver
from cudascope.model import ir
from cudascope.program.body import root_name


def arguments_at(
    resolver: Resolver, call: ir.Call, frame: Frame, position: str | None
) -> list[ExprInFrame]:
    """The arguments at a position: `2` is one, `2...` all from it on, and `2.func` its field."""
    if position is None:
        return []
    number, _, field = position.partition(".")
    given = resolver.spread(call.args, frame)[int(number) :]
    if field == "..":
        return given
    return field_values(resolver, *given[0], field) if field and given else given[:1]


def field_values(
    resolver: Resolver, node: ir.Node, frame: Frame, field: str, depth: int = 0
) -> list[ExprInFrame]:
    """What a field of a local struct is set to."""
    name = root_name(node)
    if name is None or depth > 4:
        return []
    scope = resolver.resolve(name, frame).frame
    stores = [
        store
        for store in scope.body.stores.get(name.id, ())
        if isinstance(store.target, ir.Member) and store.target.field == field
    ]
    # One struct is often filled in again for each launch.
    latest = [store for store in stores if store.end <= name.at][-1:] if scope is frame else []
    if (
        latest
        and latest[0] in scope.body.parents
        and scope.body.parents[latest[0]] in scope.body.ancestors(name)
    ):
        stores = latest
    found = [ExprInFrame(store.value, scope) for store in stores]
    for value, outer in () if found else resolver.definitions(name, frame):
        if isinstance(value, ir.Items):
            designated = (item for item in value.items if isinstance(item, ir.Assign))
            found += [
                ExprInFrame(item.value, outer)
                for item in designated
                if isinstance(item.target, ir.Name) and item.target.id == field
            ]
        else:
            found += field_values(resolver, value, outer, field, depth + 1)
    return found
