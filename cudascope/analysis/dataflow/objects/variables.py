"""What a constant, an alias or a global variable stands for."""

from msgspec.structs import replace

from cudascope.analysis.dataflow.domains.uniformity import INPUT
from cudascope.analysis.dataflow.domains.values import (
    INT,
    UNTYPED,
    VOID,
    Class,
    Literal,
    Place,
    Region,
    Site,
    Value,
    constant,
    derived,
    local,
    type_value,
)
from cudascope.analysis.dataflow.objects import classes, fixed_slots, memory, types
from cudascope.analysis.dataflow.objects.fixed_globals import is_never_written
from cudascope.analysis.dataflow.state.machine import Machine
from cudascope.model import ir
from cudascope.model.index import ALIAS, CONSTANT
from cudascope.program.files import Symbol


def variable(m: Machine, symbol: Symbol, of_class: Class | None) -> Place | Value:
    """Only the type is known of a global that some thread, or the host, may have written to."""
    decl = m.program.body(symbol).declaration
    if decl is None:
        return VOID
    scope = classes.scope_of(symbol, of_class)
    if "__shared__" in m.program.specifiers.of(symbol):
        m.entered.add(symbol)
        m.within(scope, m.run_apart, decl)
        return scope.variables[decl.name]
    if decl.value and "const" in symbol.definition.header.split() and not decl.type.pointers:
        return value_of(m, symbol, of_class, ())
    if symbol.owner and not decl.value and {"static", "const"} <= set(decl.type.words):
        for outside in m.compiled(tuple(m.program.named(symbol.name))):
            qualifier = outside.definition.header.split()[-2:-1]
            if outside.kind is CONSTANT and qualifier == [symbol.owner.name]:
                return value_of(m, outside, of_class, ())
    site = Site(symbol, decl)
    type, _ = m.within(scope, types.declared, m, decl)
    is_integer = (type.element or type).bits > 1 and not decl.type.pointers
    is_object = type.symbol and not m.is_host and "__constant__" in m.program.specifiers.of(symbol)
    if decl.value and (is_integer or is_object) and is_never_written(m.program, symbol, decl):
        return value_of(m, symbol, of_class, ())
    fixed = None if m.is_host else fixed_slots.uploaded(m, symbol, decl, type)
    return Place(Region(symbol.name, site, INPUT, fixed=fixed), type, (), site)


def value_of(
    m: Machine, symbol: Symbol, of_class: Class | None, arguments: tuple[Value, ...]
) -> Value:
    """The value of a constant, or the type that an alias stands for."""
    code, scope = m.code(symbol), classes.scope_of(symbol, of_class)
    item = next(iter(code.body.items), None)
    for name, argument in zip(symbol.definition.template.split(), arguments, strict=False):
        scope.variables[name] = local(argument)
    if defaults := [each for each in code.template[len(arguments) :] if each.value]:
        m.within(scope, classes.bind_defaults, m, defaults)
    m.entered.add(symbol)
    if isinstance(item, ir.Alias) and symbol.kind is ALIAS:
        value = m.within(scope, types.aliased, m, item)
        named = types.named(value)
        return type_value(named) if named.name and not named.is_array else value
    if item and (counted := symbol.definition.header.partition("enum=")[2]):
        number = int(counted)
        return constant(number, INT, frozenset({Literal(Site(symbol, item), number)}))
    if not isinstance(item, ir.Decl) or item.value is None:
        return derived(m.math.term(symbol.name, (), 0, symbol), UNTYPED)
    if symbol.definition.header == "enum":
        # An enumeration is as wide as its values need.
        return _as_logarithm(m.within(scope, m.evaluate, item.value), of_class)
    m.within(scope, m.run_apart, item)
    return _as_logarithm(memory.load(m, scope.variables[item.name], Site(symbol, item)), of_class)


def _as_logarithm(value: Value, of_class: Class | None) -> Value:
    """A recursive `Log2<32>::value` only adds up ones, and yet it comes from the 32."""
    if of_class and not value.literals and value.constant in (4, 5, 6):
        for argument in of_class.arguments:
            if argument.constant == 1 << value.offset:
                return replace(value, literals=argument.literals)
    return value
