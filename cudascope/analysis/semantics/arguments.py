"""Picks out the arguments of a known API, at the positions that grammars/cuda.toml gives."""

from cudascope.analysis.semantics.frames import ExprInFrame, Frame
from cudascope.analysis.semantics.origins import Origins
from cudascope.analysis.semantics.resolver import Resolver
from cudascope.model import ir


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
    return Origins(resolver).of_field(*given[0], field) if field and given else given[:1]
