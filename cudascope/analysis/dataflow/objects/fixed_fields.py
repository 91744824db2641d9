"""Finds the integer fields that hold one number in every object of their class."""

import re
from itertools import islice

from msgspec.structs import replace

from cudascope.analysis.dataflow.domains.uniformity import PARAMETER
from cudascope.analysis.dataflow.domains.values import Class, Site, Type, Value
from cudascope.analysis.dataflow.objects import classes, fields, fixed_slots
from cudascope.analysis.dataflow.objects.fixed_globals import is_read
from cudascope.analysis.dataflow.state.machine import Machine
from cudascope.model import ir, limits
from cudascope.model.index import FUNCTION, MACRO
from cudascope.program.files import Symbol
from cudascope.program.source_text import text_of


def only_value(m: Machine, owner: Type, name: str) -> Value | None:
    """The size that every constructor gives a field, if nothing else writes to it."""
    type, site, declarer = fields.field(m, owner, name)
    if type.bits < 2 or not site or not declarer or not declarer.symbol:
        return None
    return m.guarded(("only value", declarer, name), None, _only_value, type, site, declarer)


def _only_value(m: Machine, type: Type, field: Site, declarer: Class) -> Value | None:
    assert isinstance(field.node, ir.Decl) and declarer.symbol
    name, default = field.node.name, field.node.value and Site(field.symbol, field.node.value)
    constructors = [each for each in classes.constructors(m, declarer) if each.kind is FUNCTION]
    found, initialised = [], set()
    for target, given in [_initialiser(m, each, name) for each in constructors] or [(None, None)]:
        initialised.add(target)
        site = given or default
        if not site or not (value := fixed_slots.size_in(m, site.symbol, _bare(site.node))):
            return None
        found.append(value)
    if len({each.constant for each in found}) > 1:
        return None
    if not constructors and _may_be_listed(m, declarer.symbol):
        return None
    users = list(islice(m.program.mentions.of([name]), 4 * limits.CALLERS + 1))
    if len(users) > 4 * limits.CALLERS:
        return None
    others = (each for each in users if each.kind in (FUNCTION, MACRO))
    if not all(_only_reads(m, each, field.symbol, initialised) for each in others):
        return None
    # As with a default argument, a caller that is seen may still know better.
    return replace(found[0], type=type, flags=PARAMETER)


def _initialiser(m: Machine, constructor: Symbol, name: str) -> tuple[ir.Node | None, Site | None]:
    """Where a constructor sets a field, outside any branch, and what it gives it."""
    for item in m.code(constructor).body.items if name in text_of(constructor) else ():
        match item:
            case (
                ir.Assign(op="=", target=ir.Name(id=word) as target, value=value)
                | ir.Assign(
                    op="=",
                    target=ir.Member(base=ir.Name(id="this"), field=word) as target,
                    value=value,
                )
            ) if word == name:
                return target, Site(constructor, value)
            case ir.Call(callee=ir.Name() as callee, args=args) if callee.id == name:
                return callee, Site(constructor, args[0] if len(args) == 1 else item)
    return None, None


def _bare(node: ir.Node) -> ir.Node:
    return node.items[0] if isinstance(node, ir.Items) and len(node.items) == 1 else node


def _may_be_listed(m: Machine, owner: Symbol) -> bool:
    """A braced list fills a struct's fields without naming them."""
    if "struct" not in text_of(owner).split():
        return False
    users = m.program.mentions.of([owner.name])
    return any(each is not owner and owner not in m.names.owners(each) for each in users)


def _only_reads(m: Machine, user: Symbol, field: Symbol, allowed: set[ir.Node | None]) -> bool:
    name = field.name
    is_inside = user.kind is MACRO or field in m.names.view(user).get(name, ())
    if not is_inside and not re.search(rf"(?:\.|->|::)\s*{re.escape(name)}\b", text_of(user)):
        return True
    body = m.program.body(user)
    uses: list[ir.Node] = [each for each in body.all(ir.Member) if each.field == name]
    uses += (n for n in body.named(name) if (is_inside or n.owner) and not body.binding(n))
    return not body.code.unparsed and all(u in allowed or is_read(m.program, body, u) for u in uses)
