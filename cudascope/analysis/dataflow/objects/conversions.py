"""Converts a value to the type of what takes it: a variable, a parameter, a cast or a result."""

from collections import deque
from collections.abc import Sequence
from itertools import chain, repeat

from msgspec.structs import replace

from cudascope.analysis.dataflow.domains import lane_masks, lattice
from cudascope.analysis.dataflow.domains.arithmetic import fitted
from cudascope.analysis.dataflow.domains.uniformity import BY_WARP
from cudascope.analysis.dataflow.domains.values import (
    ELEMENTS,
    EXACT_ELEMENTS,
    FLOAT,
    NO_TERMS,
    ONE,
    REFERENCE,
    TUPLES,
    UNSIGNED,
    UNTYPED,
    ZERO,
    Pack,
    Place,
    Record,
    Site,
    Source,
    Type,
    Value,
    unknown,
)
from cudascope.analysis.dataflow.events import Narrowing
from cudascope.analysis.dataflow.objects import classes, fields, types
from cudascope.analysis.dataflow.state.machine import TO_POINTER, Machine

_AXES = ("x", "y", "z")
#: These often hold a thread's coordinates, which differ in uniformity.
_INTEGER_VECTORS = frozenset(f"{name}{size}" for name in ("int", "uint") for size in (2, 3, 4))
_FLOAT_VECTORS = frozenset(f"{name}{size}" for name in ("float", "double") for size in (2, 3, 4))


def convert(m: Machine, value: Value, type: Type, site: Site | None) -> Value:
    content = value.content
    if not type.name:
        return value
    if type.name == "dim3":
        return as_dim3(value)
    if type.of_class and site and (made := _by_constructor(m, value, type, site)):
        return made
    if isinstance(content, Pack):
        return _from_list(m, content, type, site)
    if type.bits:
        if value.type.of_class and site:
            value = m.as_number(value, site)
        return _to_integer(m, value, type, site)
    if type.is_float:
        is_same = value.type is type
        return value if is_same else Value(type, None, flags=value.flags, sources=value.sources)
    if type.element and not isinstance(content, tuple):
        if value.type.symbol and site:
            value = m.special_member(TO_POINTER, value, site) or value
        pointed = value.content.type if isinstance(value.content, Place) else UNTYPED
        if pointed.symbol is not type.element.symbol and classes.derives_from(
            m, pointed, type.element
        ):
            # A pointer to a base still has the derived class's virtual functions.
            return value
        return _to_pointer(value, type, type.element)
    # An object keeps its own class, which may be derived from this one, or say more.
    return value if value.type.of_class else replace(value, type=type)


def _by_constructor(m: Machine, value: Value, type: Type, site: Site) -> Value | None:
    """Only integers are worth a constructor's run."""
    content = value.content
    items = content.items if isinstance(content, Pack) and not content.names else (value,)
    is_wanted = type.is_defined and any(each.type.bits for each in items)
    return m.implicit_object(type, items, site) if is_wanted else None


def _to_integer(m: Machine, value: Value, type: Type, site: Site | None) -> Value:
    if value.terms is None:
        result = unknown(type, value.flags, value.sources)
    elif type.bits == 1:
        result = replace(m.math.truth(value))
    elif type.bits <= 32 and value.sources and site and _is_whole_mask(value):
        source = Source("narrowing", site)
        m.events.append(Narrowing(site, m.path, value, source))
        result = unknown(type, value.flags, value.sources, "narrowing")
        assert result.term
        result.term.operands, result.term.source = (value,), source
    else:
        result = fitted(value, type)
        if result is value:
            result = replace(value)
        elif type.bits < 32 and value.terms is not NO_TERMS:
            result = unknown(type, value.flags, value.sources)
    result.type, result.typed_at = type, site
    return result


def _is_whole_mask(value: Value) -> bool:
    return any(narrowing is None for _, narrowing in lane_masks.held(value))


def _to_pointer(value: Value, type: Type, element: Type) -> Value:
    place = value.content
    if not isinstance(place, Place):
        return unknown(type, value.flags, value.sources)
    if place.type == element or element.name == "void" or not (element.name or element.is_volatile):
        return value
    # Indices into a view of another type can't be compared with the array's own.
    is_view = place.type.name not in ("", element.name) and place.type.size != element.size
    path = (*place.path, f"as {element.name}", ZERO) if is_view else place.path
    return replace(value, type=type, content=Place(place.root, element, path))


def as_dim3(value: Value) -> Value:
    content = value.content
    if isinstance(content, Record) or value.type.name in ("dim3", "uint3"):
        return value
    given = content.items if isinstance(content, Pack) else (value,)
    if len(given) == 1 and isinstance(content, Pack):
        return as_dim3(given[0])
    type = types.built_in("dim3")
    assert type
    if (
        not value.type.name
        and value.constant is None
        and (term := value.term)
        and not term.operands
    ):
        # It may be a number or a `dim3`.
        return replace(value, type=type)
    extents = [
        unknown(UNSIGNED, each.flags) if each.terms is None else each
        for each in (*given, ONE, ONE, ONE)[:3]
    ]
    return Value(type, None, content=Record(dict(zip(_AXES, extents, strict=True))))


def as_tuple(items: Sequence[Value], type: Type) -> Value:
    made = lattice.depending_on(items)
    value = unknown(type, made.flags, made.sources)
    value.content = Record({str(position): each for position, each in enumerate(items)})
    return value


def is_integer_vector(type: Type) -> bool:
    return type.name in _INTEGER_VECTORS


def has_fields(vector: Type, items: Sequence[Value]) -> bool:
    """Whether its items are kept apart. Floats are, if only some differ between threads."""
    if vector.name not in _FLOAT_VECTORS:
        return is_integer_vector(vector)
    return len({each.flags & BY_WARP for each in items}) > 1


def _from_list(m: Machine, pack: Pack, type: Type, site: Site | None) -> Value:
    items = pack.items
    if type.name == "array" and type.of_class and not type.symbol and type.of_class.arguments:
        inner = items[0].content if len(items) == 1 else None
        array = Type("[]", element=types.named(type.of_class.arguments[0]), is_array=True)
        made = _from_list(m, inner if isinstance(inner, Pack) else pack, array, site)
        return replace(made, type=type)
    if type.name == "span" and not type.symbol and items and isinstance(items[0].content, Place):
        # Its subscripts are those of the pointer that it is made from.
        return items[0]
    if type.is_array and type.element:
        elements = [convert(m, each, type.element, site) for each in items]
        if not elements or len(elements) < (type.length or 0):
            elements.append(convert(m, ZERO, type.element, site))
        parts = {ELEMENTS: lattice.join(elements)}
        if len(items) <= len(EXACT_ELEMENTS) and not type.element.is_float:
            parts.update(zip(EXACT_ELEMENTS.values(), elements[: len(items)], strict=False))
        return Value(type, None, content=Record(parts))
    if len(items) > 1 and has_fields(type, items):
        items = (
            items if is_integer_vector(type) else tuple(convert(m, e, FLOAT, site) for e in items)
        )
        made = lattice.depending_on(items)
        value = unknown(type, made.flags, made.sources)
        value.content = Record(dict(zip((*_AXES, "w"), items, strict=False)))
        return value
    symbol = type.symbol
    if len(items) > 1 and type.name in TUPLES and not symbol:
        wanted = [types.named(each) for each in type.of_class.arguments] if type.of_class else []
        pairs = zip(items, chain(wanted, repeat(UNTYPED)), strict=False)
        return as_tuple([convert(m, item, each, site) for item, each in pairs], type)
    if symbol is None and len(items) < 2 and not type.of_class:
        return convert(m, items[0] if items else ZERO, type, site)
    if len(items) == 1 and items[0].type.of_class == type.of_class:
        return items[0]
    if not items and (number := types.constant_of(type)):
        return replace(number, type=type)
    made = lattice.depending_on(items)
    value = unknown(type, made.flags, made.sources)
    if type.is_defined:
        value.content = Record(_aggregate(m, type, deque(items), pack.names), is_new=True)
    return value


def _aggregate(
    m: Machine, type: Type, items: deque[Value], designators: Sequence[str] = ()
) -> dict[str, Value]:
    """Takes the items for a class's bases, then for its fields. Inner braces may be left out."""
    assert type.of_class
    found: dict[str, Value] = {}
    for base in () if designators else map(classes.as_type, classes.bases(m, type.of_class)):
        if items and isinstance(made := _member(m, base, items, None).content, Record):
            found.update(made.fields)
    for name in designators or fields.names(m, type):
        if items:
            field, declared_at, _ = fields.field(m, type, name)
            found[name] = _member(m, field, items, declared_at)
    return found


def _member(m: Machine, type: Type, items: deque[Value], site: Site | None) -> Value:
    first = items[0]
    if first.type is REFERENCE:
        return items.popleft()
    is_bare = bool(first.type.bits or first.type.is_float) and m.has_budget()
    if is_bare and type.is_array and type.length:
        taken = [items.popleft() for _ in range(min(type.length, len(items)))]
        return _from_list(m, Pack(tuple(taken)), type, site)
    if is_bare and fields.is_aggregate(m, type):
        m.calls.append(None)
        made = Record(_aggregate(m, type, items), is_new=True)
        m.calls.pop()
        return replace(
            unknown(type, lattice.depending_on([*made.fields.values()]).flags), content=made
        )
    return convert(m, items.popleft(), type, site)
