"""Written types, as the interpreter sees them in one scope."""

from functools import cache

from msgspec.structs import replace

from cudascope.analysis.dataflow.domains.values import (
    A_TYPE,
    BOOL,
    INT,
    LONG,
    NONE,
    UNSIGNED,
    UNSIGNED_LONG,
    UNTYPED,
    Class,
    Type,
    Value,
    constant,
    key_of,
    pointer_to,
    type_value,
)
from cudascope.analysis.dataflow.state.machine import Machine
from cudascope.analysis.semantics.built_in_types import (
    FLOATS,
    INTEGERS,
    built_in_size,
    plain_spelling,
)
from cudascope.model import ir
from cudascope.program.files import Symbol

_COMMON = {each.name: each for each in (BOOL, INT, UNSIGNED, LONG, UNSIGNED_LONG)}
_UNSIGNED = ("u", "size_t", "byte")
#: Library classes that stand for the constant among their arguments.
_CONSTANT_CLASSES = frozenset({"integral_constant", "bool_constant"})
_TRUTHS = {"true_type": constant(1, BOOL), "false_type": constant(0, BOOL)}


@cache
def built_in(spelling: str) -> Type | None:
    name = plain_spelling(spelling)
    if name in _COMMON:
        return _COMMON[name]
    if name in INTEGERS:
        return Type(name, INTEGERS[name], 8 * INTEGERS[name], not name.startswith(_UNSIGNED))
    if size := built_in_size(name):
        return Type(name, size, is_float=name in FLOATS)
    return {"auto": UNTYPED, "void": Type("void")}.get(name)


def underlying(symbol: Symbol) -> Type | None:
    """The integer type that an enumeration is declared with."""
    type = built_in(symbol.definition.header.removeprefix("std::"))
    return type if type and type.bits else None


def of_literal(number: ir.Number) -> Type:
    text, value = number.text.lower(), int(number.value or 0)
    if text in ("true", "false"):
        return BOOL
    is_wide = "l" in text[-3:] or value >= 1 << (32 if text[0] == "0" or "u" in text else 31)
    if "u" in text[-3:] or value >= 1 << (63 if is_wide else 31):
        return UNSIGNED_LONG if is_wide else UNSIGNED
    return LONG if is_wide else INT


def library(name: str, arguments: tuple[Value, ...] = (), outer: Class | None = None) -> Type:
    """A class that the project doesn't define."""
    key = (name, tuple(map(key_of, arguments)), outer)
    return Type(name, of_class=Class(None, arguments, {}, outer, key, name=name))


def constant_of(type: Type) -> Value | None:
    """The value of a `std::integral_constant`."""
    if type.name in _CONSTANT_CLASSES and type.of_class and type.of_class.arguments:
        return type.of_class.arguments[-1]
    return _TRUTHS.get(type.name) if not type.symbol else None


def digits_of(type: Type) -> int:
    """The bits of magnitude in the integer that a `std::numeric_limits` is for, or else 0."""
    given = type.of_class.arguments if type.of_class and type.name == "numeric_limits" else ()
    integer = named(given[0]) if given else UNTYPED
    return integer.bits and integer.bits - integer.is_signed


def named(value: Value) -> Type:
    """The type that the value of a type's name stands for."""
    if value.content is A_TYPE:
        return value.type
    if isinstance(value.content, tuple) and not (first := value.content[0]).symbols:
        return library(first.name.rpartition("::")[2], first.arguments, first.of_class)
    return UNTYPED


def written(m: Machine, node: ir.Type) -> Type:
    name = node.name
    is_plain = not name.owner and name.id not in m.scope.variables
    type = (built_in(name.id) if is_plain else None) or named(m.evaluate(name))
    if "volatile" in node.words:
        type = replace(type, is_volatile=True)
    for _ in range(node.pointers):
        type = pointer_to(type)
    return type


def declared(m: Machine, node: ir.Decl | ir.Alias) -> tuple[Type, tuple[Value, ...]]:
    """A variable's type, and the extents of its dimensions."""
    type = written(m, node.type)
    if not node.dims:
        return type, ()
    extents = tuple([m.evaluate(dim) for dim in node.dims])
    is_pointer = "(*)" in node.type.words and type.element is not None
    type = type.element if is_pointer and type.element else type
    for extent in reversed(extents):
        type = Type(f"{type.name} []", element=type, is_array=True, length=extent.constant)
    return (pointer_to(type), ()) if is_pointer else (type, extents)


def evaluate_type(m: Machine, node: ir.Type) -> Value:
    # In a template's arguments the parser takes a qualified constant for a type.
    if not node.pointers and not node.words:
        return m.evaluate(node.name)
    return type_value(written(m, node))


def aliased(m: Machine, node: ir.Alias) -> Value:
    """The type that an alias stands for. An array's has the literals of its extents."""
    if not node.dims:
        return evaluate_type(m, node.type)
    type, extents = declared(m, node)
    return replace(type_value(type), literals=NONE.union(*(each.literals for each in extents)))


def inner_extents(m: Machine, node: ir.Decl, type: Type) -> tuple[Value, ...]:
    """The known lengths of an array's dimensions after the first few, which an alias gave it."""
    lengths = []
    while type.is_array and type.element:
        lengths.append(type.length)
        type = type.element
    inner = [each for each in lengths[len(node.dims) :] if each]
    given = m.evaluate(node.type.name).literals if inner else NONE
    return tuple(constant(n, INT, frozenset(e for e in given if e.value == n)) for n in inner)
