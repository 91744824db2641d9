"""Finds the parts of shared and constant memory that only ever hold one value."""

from collections import Counter
from collections.abc import Hashable

from cudascope.analysis.dataflow.domains.values import Type, Value
from cudascope.analysis.dataflow.objects import classes, fields
from cudascope.analysis.dataflow.objects.fixed_globals import is_read
from cudascope.analysis.dataflow.state.machine import Machine
from cudascope.model import ir
from cudascope.model.index import FUNCTION
from cudascope.program.body import Body, without_address, without_casts
from cudascope.program.files import Symbol

Slots = dict[Hashable, Value | None]
_UPLOADS = ("cudaMemcpyToSymbol", "cudaMemcpyToSymbolAsync")


def stored_once(m: Machine, decl: ir.Decl, type: Type) -> Slots | None:
    """The parts of a function's shared variable that one assignment alone writes to."""
    if m.scope.symbol.kind is not FUNCTION or not (type.bits > 1 or type.is_defined):
        return None
    if (key := ("stored once", decl)) not in m.facts:
        stores = _stores(m, m.program.body(m.scope.symbol), decl) or {}
        m.facts[key] = [slot for slot in stores if not fields.is_union(m, type)]
    return dict.fromkeys(m.facts[key])


def _stores(
    m: Machine, body: Body, decl: ir.Decl, upload: ir.Node | None = None
) -> dict[Hashable, ir.Assign] | None:
    """The only assignment to a variable or to each field, or None if other code may write to it."""
    found: list[tuple[tuple[str, ...], ir.Assign]] = []
    for name in body.uses(decl):
        slot, use = _slot(body, name)
        if isinstance(store := body.parents.get(use), ir.Assign) and store.target is use:
            found.append((slot, store))
        elif name is not upload and not is_read(m.program, body, use):
            return None
    counts = Counter(slot[:1] for slot, _ in found)
    if body.code.unparsed or body.all(ir.Asm) or (counts[()] and len(found) > 1):
        return None
    if any(store.op != "=" for _, store in found) and upload:
        return None
    return {slot: store for slot, store in found if counts[slot[:1]] == 1 and store.op == "="}


def _slot(body: Body, name: ir.Node) -> tuple[tuple[str, ...], ir.Node]:
    """The fields that follow a name, and the node of the last."""
    path: list[str] = []
    while isinstance(member := body.parents.get(name), ir.Member) and member.base is name:
        path.append(member.field)
        name = member
    return tuple(path), name


def uploaded(m: Machine, symbol: Symbol, decl: ir.Decl, type: Type) -> Slots | None:
    """The constants in a global that one copy from a host function's local alone writes to."""
    if decl.value or symbol.owner or not (type.bits > 1 or type.symbol):
        return None
    users = [each for each in m.program.mentions.of([symbol.name]) if each is not symbol]
    hosts = [each for each in users if any(name in each.definition.mentions for name in _UPLOADS)]
    if len(hosts) != 1 or hosts[0].kind is not FUNCTION:
        return None
    body = m.program.body(hosts[0])
    copies = [c for c in body.all(ir.Call) if c.name in _UPLOADS and _is_to(c, symbol.name)]
    slots = _copied(m, body, copies[0]) if len(copies) == 1 else None
    if not slots:
        return None
    target = without_address(copies[0].args[0])
    for user in map(m.program.body, users):
        uses = (_slot(user, each)[1] for each in user.named(symbol.name) if each is not target)
        if user.code.unparsed or not all(is_read(m.program, user, each) for each in uses):
            return None
    return slots


def _is_to(copy: ir.Call, name: str) -> bool:
    return len(copy.args) > 2 and getattr(without_address(copy.args[0]), "id", "") == name


def _copied(m: Machine, body: Body, copy: ir.Call) -> Slots | None:
    source = without_address(copy.args[1])
    has_offset = copy.args[3:] and getattr(copy.args[3], "value", None) != 0
    if not isinstance(source, ir.Name) or source is without_casts(copy.args[1]) or has_offset:
        return None
    match body.binding(source):
        case (ir.Decl() as decl,) if decl not in body.code.params:
            stores = _stores(m, body, decl, source)
        case _:
            return None
    if stores is None:
        return None
    given: dict[Hashable, ir.Node] = {}
    if decl.value and not body.stores.get(decl.name):
        given[()] = decl.value
    for slot, store in stores.items():
        # An assignment in a branch may not run, and one after the copy comes too late.
        if body.parents.get(store) is body.parents.get(decl) and store.at < copy.at:
            given[slot] = store.value
    values = {slot: size_in(m, body.symbol, node) for slot, node in given.items()}
    return {slot: value for slot, value in values.items() if value}


def size_in(m: Machine, symbol: Symbol, node: ir.Node) -> Value | None:
    """The value of plain arithmetic on numbers and global constants, if it is no mere flag."""
    body = m.program.body(symbol)
    for each in ir.walk(node):
        is_plain = isinstance(each, ir.Name | ir.Number | ir.Binary | ir.Cast | ir.Type)
        if not is_plain or (isinstance(each, ir.Name) and body.binding(each)):
            return None
    events = len(m.events)
    value = m.within(classes.scope_of(symbol, None), m.evaluate, node)
    m.retract(events)
    return value if (value.constant or 0) > 1 else None
