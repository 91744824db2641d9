"""Calls the functions that no call names: destructors, conversions and overloaded operators.

Template libraries have these by the thousand, so one is followed only if it is `active`, or is a
conversion of a class that is no template.
"""

import re
from collections.abc import Sequence

from cudascope.analysis.dataflow import calls, classes, types
from cudascope.analysis.dataflow.conversions import convert
from cudascope.analysis.dataflow.functions import Argument
from cudascope.analysis.dataflow.machine import TO_POINTER, Machine
from cudascope.analysis.dataflow.values import Function, Place, Site, Type, Value, local
from cudascope.model.index import FUNCTION
from cudascope.program.files import Symbol
from cudascope.program.source_text import text_of

_CONVERSION = re.compile(r"\boperator\s+(?:const\s+)?(?:std::)?(\w+(?: \w+)*)\s*\(")


def call(m: Machine, name: str, owner: Place | Value, site: Site, *given: Value) -> Value | None:
    """The result of an object's member, or None if it has none to follow.

    `name` is `~`, an operator, "" for the conversion to an integer, or `TO_POINTER`.
    """
    symbol, of_class = owner.type.symbol, owner.type.of_class
    if symbol is None or m.is_host:
        return None
    key = ("special members", symbol)
    if key not in m.facts:
        m.facts[key] = _members(m, symbol)
    members, result = m.facts[key].get(name, ((), None))
    if not members or not (members := m.compiled(members)):
        return _free_operator(m, name, [owner, *given], site) if given else None
    this = owner if isinstance(owner, Place) else local(owner)
    function = Function(members[0].name, members, (), of_class, this)
    value = calls.invoke(m, function, [Argument(site, each) for each in given], site)
    if name:
        return value
    # An object that converts to another one is left as it is.
    return None if value.type.of_class else convert(m, value, result, site)


def _free_operator(m: Machine, op: str, operands: list[Place | Value], site: Site) -> Value | None:
    """The result of an operator that is no member, and that names its first operand's class."""
    owner = operands[0].type.name
    if (key := ("free operator", op, owner)) not in m.facts:
        found = (s for s in m.program.named(f"operator{op}") if s in m.active and not s.owner)
        m.facts[key] = tuple(s for s in found if owner in s.definition.mentions.split())
    if not m.facts[key] or not (symbols := m.compiled(m.facts[key])):
        return None
    given = [Argument(site, each) for each in operands]
    return calls.invoke(m, Function(symbols[0].name, symbols), given, site)


def _members(m: Machine, owner: Symbol) -> dict[str, tuple[tuple[Symbol, ...], Type | None]]:
    found: dict[str, tuple[tuple[Symbol, ...], Type | None]] = {}
    names = {each.name for each in m.names.all_members(owner)}
    for name in sorted(each for each in names if each.startswith(("~", "operator"))):
        members = tuple(s for s in m.names.own_members(owner, name) if s.kind is FUNCTION)
        is_active = any(each in m.active for each in members)
        if name.endswith("*") and name != "operator*":
            if is_active:
                found.setdefault(TO_POINTER, (members, None))
        elif name[0] == "~" or (not name[-1].isalnum() and name[-1] != "_"):
            if is_active:
                found["~" if name[0] == "~" else name.removeprefix("operator")] = members, None
        elif members and (is_active or not classes.is_generic(owner)):
            written = _CONVERSION.search(text_of(members[0]))
            if (type := written and types.built_in(written[1])) and type.bits:
                # Which of two conversions applies depends on the context, so neither is followed.
                found[""] = (() if "" in found else members), type
    return found


def implicit_object(m: Machine, type: Type, given: Sequence[Value], site: Site) -> Value | None:
    """What a constructor makes of a braced list or a number, where no code names it."""
    # A copy constructor's parameter would ask for the same conversion again, without end.
    if type.symbol in m.converting:
        return None
    m.converting.add(type.symbol)
    try:
        return calls.by_constructor(m, type, [Argument(site, each) for each in given], site)
    finally:
        m.converting.discard(type.symbol)
