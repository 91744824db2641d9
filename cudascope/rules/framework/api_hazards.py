"""Hazards at the uses of an API, for the rules that need little more than the name."""

from collections.abc import Iterable, Sequence

from cudascope.analysis.apis.uses import ApiReference
from cudascope.analysis.context import Context, related_at
from cudascope.analysis.semantics.frames import Frame
from cudascope.model import ir
from cudascope.model.hazard import Confidence, Facts, Hazard, Rule
from cudascope.model.index import Kind
from cudascope.model.location import RelatedLocation
from cudascope.program.files import Symbol

_MAX_USERS = 4


def at_use(
    context: Context,
    rule: Rule,
    use: ApiReference,
    message: str,
    *,
    facts: Facts | None = None,
    subject: str = "",
    cause: str = "",
    related: Sequence[RelatedLocation] = (),
    confidence: Confidence | None = None,
) -> Hazard:
    return context.hazard(
        rule,
        use.frame,
        use.name,
        message,
        mask=use.mask,
        subject=subject,
        cause=cause,
        facts={"name": use.api.name, **(facts or {})},
        related=[
            *related,
            *alias_uses(use.name, use.frame),
            *macro_uses(context, use.frame.symbol),
        ],
        confidence=confidence,
    )


def calls_first(uses: Iterable[ApiReference], *leading: str) -> list[ApiReference]:
    """Sorts calls first, led by those with a `leading` word, to stand for a folded group."""
    return sorted(uses, key=lambda use: (not use.call, not any(w in use.api.name for w in leading)))


def alias_uses(name: ir.Node, frame: Frame) -> list[RelatedLocation]:
    """Where a local alias of a library's class is used, since the work is done there."""
    parents = frame.body.parents
    written = parents.get(name)
    alias = parents.get(written) if isinstance(written, ir.Type) else None
    if not isinstance(alias, ir.Alias):
        return []
    uses = (n for n in frame.body.named(alias.name) if alias in frame.body.visible(n.id, n.at))
    lines = {frame.symbol.locate(use.at, use.end).line: use for use in uses if use is not name}
    return [related_at(frame, use, f"`{use.id}` is used here") for use in lines.values()][
        :_MAX_USERS
    ]


def macro_uses(context: Context, symbol: Symbol) -> list[RelatedLocation]:
    """The first few places that use a macro, since its code runs there."""
    if symbol.kind is not Kind.MACRO:
        return []
    found: list[RelatedLocation] = []
    for user in context.program.mentions.of([symbol.name]):
        is_code = user.kind in (Kind.FUNCTION, Kind.MACRO) and user is not symbol
        if is_code and symbol in context.program.names.macros(symbol.name, user.file):
            names = context.program.body(user).named(symbol.name)
            found += [
                RelatedLocation(user.locate(n.at, n.end), f"`{n.id}` is used here") for n in names
            ]
            if len(found) >= _MAX_USERS:
                break
    return found[:_MAX_USERS]


def spelled_through(
    context: Context, symbol: Symbol, aliases: Iterable[Symbol]
) -> list[RelatedLocation]:
    """The macros that a call goes through, and the uses of the macro that it is in."""
    steps = [
        RelatedLocation(alias.location, f"`{alias.name}` is defined here") for alias in aliases
    ]
    return steps + macro_uses(context, symbol)
