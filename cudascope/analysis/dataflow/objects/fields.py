"""The fields of a class, and the sizes of types."""

import re
from math import prod

from cudascope.analysis.dataflow.domains.values import (
    A_TYPE,
    UNTYPED,
    Class,
    Site,
    Type,
    Value,
)
from cudascope.analysis.dataflow.objects import classes, types
from cudascope.analysis.dataflow.state.machine import Machine
from cudascope.model import ir
from cudascope.model.grammars import grammar
from cudascope.model.index import VARIABLE
from cudascope.program.files import Symbol
from cudascope.program.source_text import text_of

_PACKED = frozenset(grammar("types")["packed_templates"])
_BIT_FIELD = re.compile(r"\b(\w++)\s*+:\s*+([1-3]?[0-9])\b")
_NO_EXTENTS: tuple[Value, ...] = ()
_NO_FIELD: tuple[Type, Site | None, Class | None] = (UNTYPED, None, None)


def field(m: Machine, owner: Type, name: str) -> tuple[Type, Site | None, Class | None]:
    """The type of a field, its declaration, and the class that has it."""
    of_class = owner.of_class
    if of_class is None:
        return _NO_FIELD
    if of_class.local:
        for each in classes.lineage(m, of_class):
            if each.local and name in each.local.fields:
                return *each.local.fields[name], each
            if each.symbol and (found := field(m, classes.as_type(each), name))[1]:
                return found
        return _NO_FIELD
    if of_class.symbol is None:
        return _NO_FIELD
    return m.guarded(("field", of_class, name), _NO_FIELD, _field, of_class, name)


def _field(m: Machine, of_class: Class, name: str) -> tuple[Type, Site | None, Class | None]:
    found, declarer = classes.members(m, of_class, name)
    decl = m.program.body(found[0]).declaration if found else None
    if decl is None:
        return _NO_FIELD
    type, _ = m.within(classes.scope_of(found[0], declarer), types.declared, m, decl)
    return type, Site(found[0], decl), declarer


def extents(m: Machine, array: Site, declarer: Class | None) -> tuple[Value, ...]:
    """Those that a field is declared with."""
    return m.guarded(("extents", array, declarer), _NO_EXTENTS, _extents, array, declarer)


def _extents(m: Machine, array: Site, declarer: Class | None) -> tuple[Value, ...]:
    assert isinstance(array.node, ir.Decl)
    return m.within(classes.scope_of(array.symbol, declarer), types.declared, m, array.node)[1]


def bit_width(m: Machine, site: Site | None) -> int:
    """The bits that a bit field is declared with there, or 0 for any other declaration."""
    if site is None or site.symbol.kind is not VARIABLE:
        return 0
    if (key := ("bits", site)) not in m.facts:
        widths = dict(_BIT_FIELD.findall(text_of(site.symbol).partition("=")[0]))
        m.facts[key] = int(widths.get(site.symbol.name, 0))
    return int(m.facts[key])


def is_union(m: Machine, type: Type) -> bool:
    if (symbol := type.symbol) is None:
        own = type.of_class.local if type.of_class else None
        return (own.node.keyword if own else type.name) == "union"
    if (key := ("union", symbol)) not in m.facts:
        m.facts[key] = "union" in text_of(symbol).split()
    return bool(m.facts[key])


def names(m: Machine, type: Type) -> list[str]:
    """The fields that a class itself declares for each object, in order."""
    if (symbol := type.symbol) is None:
        return [*type.of_class.local.fields] if type.of_class and type.of_class.local else []
    variables = tuple([each for each in m.names.all_members(symbol) if each.kind is VARIABLE])
    return [each.name for each in m.compiled(variables) if "static" not in each.definition.header]


def is_aggregate(m: Machine, type: Type) -> bool:
    """Whether it is a class with fields and no constructor, which braces fill field by field."""
    if type.of_class is None or not names(m, type):
        return False
    own = type.of_class.local
    return type.name not in own.methods if own else not classes.constructors(m, type.of_class)


def holds_array(m: Machine, type: Type) -> bool:
    """Whether a class has an array among its fields, or among theirs."""
    return type.is_defined and m.guarded(("array", type), False, _holds_array, type)


def has_mutable(m: Machine, type: Type) -> bool:
    """Whether a `const` object of a class can still change."""
    if type.of_class is None or type.symbol is None:
        return False
    if (found := m.facts.get(key := ("mutable", type.symbol))) is None:
        owners = (each.symbol for each in classes.lineage(m, type.of_class))
        members = (each for owner in owners if owner for each in m.names.all_members(owner))
        found = m.facts[key] = any(
            each.kind is VARIABLE and "mutable" in each.definition.header.split()
            for each in members
        )
    return bool(found)


def _holds_array(m: Machine, type: Type) -> bool:
    held = (field(m, type, name)[0] for name in names(m, type))
    return any(each.is_array or holds_array(m, each) for each in held)


def size_of(m: Machine, type: Type) -> int | None:
    """The bytes in a type. A class has its natural padding, or none if its file packs any."""
    if type.is_array and type.element:
        element = size_of(m, type.element)
        return None if element is None or type.length is None else element * type.length
    if not type.is_defined:
        return type.size or _packed_size(m, type)
    return m.guarded(("size", type), None, _class_size, type)


def _class_size(m: Machine, type: Type) -> int | None:
    own, symbol = type.of_class, type.symbol
    assert own
    if symbol and "enum" in text_of(symbol).split():
        return 4
    parts = _parts(m, type)
    written = m.code(symbol).bases if symbol else own.local.bases if own.local else ()
    sizes = [size_of(m, each) for each in parts]
    known = [size for size in sizes if size is not None]
    if not known or len(known) < len(sizes) or len(classes.bases(m, own)) < len(written):
        return None
    widths = [bit_width(m, field(m, type, name)[1]) for name in names(m, type)]
    widths = [0] * (len(parts) - len(widths)) + widths
    is_padded, end = not (symbol and _may_be_packed(symbol)), 0
    for part, size, width in zip(parts, known, widths, strict=True):
        padding = -end % (8 * _alignment(m, part)) if is_padded and not width else 0
        bits = width or 8 * size
        end = max(end, bits) if is_union(m, type) else end + padding + bits
    return (end + -end % (8 * _alignment(m, type) if is_padded else 8)) // 8


def _may_be_packed(symbol: Symbol) -> bool:
    return any(note.kind == "packing" for note in symbol.file.unit.notes)


def _parts(m: Machine, type: Type) -> list[Type]:
    """The types of a class's bases and fields."""
    bases = classes.bases(m, type.of_class) if type.of_class else ()
    return [*map(classes.as_type, bases), *(field(m, type, name)[0] for name in names(m, type))]


def _alignment(m: Machine, type: Type) -> int:
    """The natural one, of a type whose size is known."""
    if type.is_array and type.element:
        return _alignment(m, type.element)
    if not type.is_defined:
        return min(type.size & -type.size, 16) or 1
    return m.guarded(("alignment", type), 1, _class_alignment, type)


def _class_alignment(m: Machine, type: Type) -> int:
    if type.symbol and _may_be_packed(type.symbol):
        return 1
    return max((_alignment(m, each) for each in _parts(m, type)), default=1)


def _packed_size(m: Machine, type: Type) -> int | None:
    """The bytes in a library's `vec<3, float>` or `array<int, 4>`."""
    given = type.of_class.arguments if type.of_class and type.name in _PACKED else ()
    factors = [size_of(m, each.type) if each.content is A_TYPE else each.constant for each in given]
    return prod(filter(None, factors)) if len(factors) > 1 and all(factors) else None
