"""Calls the functions that no call names: destructors, conversions and overloaded operators.

Template libraries have these by the thousand, so one is followed only if it is `active`, or belongs
to a class that is no template and is a conversion, or an operator on an object that holds an index.
"""

import re
from collections.abc import Sequence

from cudascope.analysis.dataflow.calls import callees, calls
from cudascope.analysis.dataflow.calls.functions import Argument
from cudascope.analysis.dataflow.domains.thread_facts import is_index
from cudascope.analysis.dataflow.domains.values import (
    Cell,
    Function,
    Place,
    Record,
    Region,
    Site,
    Type,
    Value,
    local,
)
from cudascope.analysis.dataflow.objects import classes, memory, types
from cudascope.analysis.dataflow.objects.conversions import convert
from cudascope.analysis.dataflow.state.machine import COPY, TO_POINTER, Machine
from cudascope.model.index import FUNCTION
from cudascope.program.files import Symbol
from cudascope.program.source_text import text_of

_CONVERSION = re.compile(r"\boperator\s+(?:const\s+)?(?:std::)?(\w+(?: \w+)*)\s*\(")


def call(m: Machine, name: str, owner: Place | Value, site: Site, *given: Value) -> Value | None:
    """The result of an object's member, or None if it has none to follow.

    `name` is `~`, an operator, "" for the conversion to an integer, `TO_POINTER` or `COPY`.
    """
    symbol, of_class = owner.type.symbol, owner.type.of_class
    if name == COPY:
        return _copy(m, owner, site)
    if of_class and of_class.local:
        this = owner if isinstance(owner, Place) else local(owner)
        spelled = f"~{owner.type.name}" if name == "~" else f"operator{name}"
        return calls.call_method(m, this, spelled, [Argument(site, each) for each in given], site)
    if symbol is None or m.is_host:
        return _free_operator(m, name, [owner, *given], site) if _is_on_object(m, given) else None
    key = ("special members", symbol)
    if key not in m.facts:
        m.facts[key] = _members(m, symbol)
    members, result = m.facts[key].get(name, ((), None))
    is_open = not members and name not in ("", "~", TO_POINTER) and not classes.is_generic(symbol)
    is_given = name in ("=", "<<") and given[0].type.bits > 1
    if is_open and (name == "->" or is_given or _holds_index(m, owner)):
        members = m.names.own_members(symbol, f"operator{name}")
    members = tuple([each for each in members if _is_method(m, each, len(given))])
    if not members or not (members := m.compiled(members)):
        return _free_operator(m, name, [owner, *given], site) if given else None
    this = owner if isinstance(owner, Place) else local(owner)
    function = Function(members[0].name, members, (), of_class, this)
    value = calls.invoke(m, function, [Argument(site, each) for each in given], site)
    if name:
        return value
    # An object that converts to another one is left as it is.
    return None if value.type.of_class else convert(m, value, result, site)


def _copy(m: Machine, original: Place | Value, site: Site) -> Value | None:
    """What the class's own copy constructor makes of an object."""
    of_class, symbol = original.type.of_class, original.type.symbol
    if not of_class or not symbol or not _holds_index(m, original):
        return None
    if (key := ("copy constructors", symbol)) not in m.facts:
        declared = m.names.own_members(symbol, symbol.name)
        m.facts[key] = tuple([each for each in declared if _is_copy_constructor(m, each)])
    if not m.facts[key] or not (symbols := m.compiled(m.facts[key])):
        return None
    made = local(memory.new_object(original.type))
    function = Function(symbol.name, symbols, (), of_class, made)
    calls.run_constructor(m, function, [Argument(site, original)], site)
    return memory.held(m, made)


def _is_copy_constructor(m: Machine, member: Symbol) -> bool:
    if member.kind is not FUNCTION or not re.search(
        rf"\b{member.name}(?:\s+const)?\s*&(?!&)", text_of(member)
    ):
        return False
    return [each.type.name.id for each in m.code(member).params] == [member.name]


def _is_on_object(m: Machine, given: Sequence[Value]) -> bool:
    return not m.is_host and any(each.type.symbol for each in given)


def _is_method(m: Machine, member: Symbol, count: int) -> bool:
    """Whether it takes so many operands beside its object. A friend has no object."""
    is_defined = member.kind is FUNCTION and not callees.is_friend(member)
    return is_defined and callees.takes(m.code(member).params, count)


def _holds_index(m: Machine, operand: Place | Value) -> bool:
    """Whether it is an object of no template, that holds a constant, an index or shared memory."""
    symbol = operand.type.symbol
    if symbol is None or classes.is_generic(symbol):
        return False
    if isinstance(operand, Place):
        if not isinstance(operand.root, Cell):
            return False
        operand = memory.held(m, operand)
    held = operand.content.fields.values() if isinstance(operand.content, Record) else ()
    return any(map(_is_telling, held))


def _is_telling(value: Value) -> bool:
    if isinstance(value.content, Place) and isinstance(value.content.root, Region):
        return value.content.root.is_shared
    return bool(value.type.bits and (value.literals or is_index(value)))


def _free_operator(m: Machine, op: str, operands: list[Place | Value], site: Site) -> Value | None:
    """The result of an operator that is no member, and that names the class of an operand."""
    owner = next(each for each in operands if each.type.symbol)
    is_wanted = _holds_index(m, owner)
    if (key := ("free operator", op, owner.type.name, is_wanted)) not in m.facts:
        m.facts[key] = tuple(
            each
            for each in m.program.named(f"operator{op}")
            if (is_wanted or each in m.active)
            and (not each.owner or callees.is_friend(each))
            and owner.type.name in each.definition.mentions.split()
            and len(m.code(each).params) == len(operands)
        )
    if not m.facts[key] or not (symbols := m.compiled(m.facts[key])):
        return None
    inside = owner.type.of_class if symbols[0].owner else None
    given = [Argument(site, each) for each in operands]
    return calls.invoke(m, Function(symbols[0].name, symbols, (), inside), given, site)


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
    """What a constructor makes of a braced list, a number or nothing, where no code names it."""
    if not given and not (type.of_class and callees.default_constructors(m, type.of_class)):
        return None
    # A copy constructor's parameter would ask for the same conversion again, without end.
    if (key := type.symbol or type) in m.converting:
        return None
    m.converting.add(key)
    try:
        return calls.by_constructor(m, type, [Argument(site, each) for each in given], site)
    finally:
        m.converting.discard(key)
