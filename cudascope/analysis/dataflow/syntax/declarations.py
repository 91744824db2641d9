"""Declares a variable, and gives it its first value."""

from msgspec.structs import replace

from cudascope.analysis.dataflow.calls import calls
from cudascope.analysis.dataflow.domains.uniformity import INPUT
from cudascope.analysis.dataflow.domains.values import (
    NOTHING,
    VOID,
    Cell,
    Pack,
    Place,
    Region,
    Site,
    Type,
    Value,
    local,
    unknown,
)
from cudascope.analysis.dataflow.events import Declaration
from cudascope.analysis.dataflow.objects import classes, fields, fixed_slots, memory, types
from cudascope.analysis.dataflow.objects.conversions import convert
from cudascope.analysis.dataflow.objects.fixed_globals import only_reads
from cudascope.analysis.dataflow.state.machine import COPY, Machine
from cudascope.analysis.dataflow.syntax import expressions
from cudascope.model import ir


def declare(m: Machine, node: ir.Decl) -> Value:
    name, site, words = m.word(node.name), m.site(node), node.type.words
    type, extents = types.declared(m, node)
    specifiers = m.program.specifiers.among(words, site.symbol.file) if words else ()
    if "__shared__" in specifiers:
        extents += types.inner_extents(m, node, type)
        fixed = fixed_slots.stored_once(m, node, type)
        place = Place(Region(name, site, 0, True, extents, fixed=fixed), type, (), site)
        is_dynamic = "extern" in specifiers or bool(extents and extents[0].content)
        size = fields.size_of(m, type)
        is_open = size is None and fields.holds_array(m, type)
        m.events.append(
            Declaration(site, m.path, place, extents, is_dynamic, size, is_open, _instance(m))
        )
    elif "&" in words and node.value and isinstance(found := _bound(m, node.value, words), Place):
        place = found if found.type.name else replace(found, type=type)
    elif "&" in words and node.value:
        place = local(convert(m, found, type, site), None, site)  # type: ignore[arg-type]
    else:
        value = _first_value(m, node, type, site)
        place = local(value, type if type.name else None, site)
        if place.type.of_class and classes.may_have_destructor(m, place.type.of_class):
            m.declare(f"~{name}", place)
            m.has_destructors = True
    m.declare(name, place)
    # A declaration may be the test of a branch.
    return memory.held(m, place) if place.declared_at is site and not specifiers else VOID


def _instance(m: Machine) -> tuple[int | str, ...]:
    places = (m.scope.variables.get(each.name) for each in m.code(m.scope.function).template)
    given = (each.root.value for each in places if each and isinstance(each.root, Cell))
    return tuple([types.named(e).name if e.constant is None else e.constant for e in given])


def _bound(m: Machine, node: ir.Node, words: tuple[str, ...]) -> Place | Value:
    """A `const` reference to a choice is as good as a copy."""
    return m.locate(node) if "const" in words else expressions.locate_target(m, node)


def _first_value(m: Machine, node: ir.Decl, type: Type, site: Site) -> Value:
    given, words = node.value, node.type.words
    if "static" in words and "const" not in words and "constexpr" not in words:
        # It keeps its value from one call to the next.
        is_fixed = given and type.bits and only_reads(m.program, site.symbol, node)
        # A table of the host's may name the instances of a template.
        is_table = m.is_host and isinstance(given, ir.Items)
        first = m.evaluate(given) if given and (is_fixed or is_table) else VOID
        value = convert(m, first, type, site) if is_fixed else VOID
        return unknown(type, INPUT) if value.constant is None or value.flags else value
    if type.is_defined and (given is None or isinstance(given, ir.Items)):
        items = given.items if isinstance(given, ir.Items) else ()
        if not any(isinstance(each, ir.Assign) for each in items):
            return calls.construct(m, type, calls.arguments(m, items), site)
    named = m.scope.variables.get(node.type.name.id) if given is None and not type.name else None
    if named and isinstance(named.root, Cell):
        # An object of a template's type that isn't known.
        return unknown(type, 0, memory.held(m, named).sources)
    if given is None:
        is_object = type.name == "dim3" or type.of_class
        return convert(m, replace(VOID, content=Pack(())), type, site) if is_object else NOTHING
    value = m.evaluate(given)
    if value.type.of_class and isinstance(given, ir.Name | ir.Member | ir.Index):
        value = m.special_member(COPY, value, site) or value
    if node.type.at == node.type.end and "constexpr" in words:
        # An enumerator has no written type, and is as wide as its value needs.
        return value
    if not type.name and isinstance(value.content, Pack) and len(value.content.items) == 1:
        return value.content.items[0]
    return convert(m, value, type, site)
