"""Hazards at the uses of an API, for the rules that need little more than the name."""

from collections.abc import Iterable, Sequence

from cudascope.analysis.apis import ApiUse
from cudascope.analysis.context import Context
from cudascope.model.hazard import Confidence, Facts, Hazard, Rule
from cudascope.model.index import Kind
from cudascope.model.location import Step
from cudascope.program.files import Symbol

_MAX_USERS = 4


def at_use(
    context: Context,
    rule: Rule,
    use: ApiUse,
    message: str,
    *,
    facts: Facts | None = None,
    subject: str = "",
    cause: str = "",
    related: Sequence[Step] = (),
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
        related=[*related, *macro_uses(context, use.frame.symbol)],
        confidence=confidence,
    )


def calls_first(uses: Iterable[ApiUse], *leading: str) -> list[ApiUse]:
    """So that a call, best one with a `leading` word, stands for the types that go with it."""
    return sorted(uses, key=lambda use: (not use.call, not any(w in use.api.name for w in leading)))


def macro_uses(context: Context, symbol: Symbol) -> list[Step]:
    """The first few places that use a macro, since its code runs there."""
    if symbol.kind is not Kind.MACRO:
        return []
    found: list[Step] = []
    for user in context.program.mentions.of([symbol.name]):
        is_code = user.kind in (Kind.FUNCTION, Kind.MACRO) and user is not symbol
        if is_code and symbol in context.program.names.macros(symbol.name, user.file):
            names = context.program.body(user).named(symbol.name)
            found += [Step(user.locate(n.at, n.end), f"`{n.id}` is used here") for n in names]
            if len(found) >= _MAX_USERS:
                break
    return found[:_MAX_USERS]


def spelled_through(context: Context, symbol: Symbol, aliases: Iterable[Symbol]) -> list[Step]:
    """The macros that a call goes through, and the uses of the macro that it is in."""
    steps = [Step(alias.location, f"`{alias.name}` is defined here") for alias in aliases]
    return steps + macro_uses(context, symbol)
