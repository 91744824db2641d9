"""Loads and stores. Locals and their fields are tracked; other memory only reports its accesses."""

from collections.abc import Hashable, Iterator

from msgspec.structs import replace

from cudascope.analysis.dataflow.domains import lane_masks, lattice, uniformity
from cudascope.analysis.dataflow.domains.values import (
    ELEMENTS,
    EXACT_ELEMENTS,
    INT,
    NO_TERMS,
    NONE,
    NOTHING,
    REFERENCE,
    UNSET,
    UNSIGNED,
    UNTYPED,
    ZERO,
    Cell,
    Place,
    Record,
    Region,
    Scope,
    Site,
    Type,
    Value,
    constant,
    derived,
    is_exact_element,
    key_of,
    local,
    pointer_to,
    unknown,
)
from cudascope.analysis.dataflow.events import Access
from cudascope.analysis.dataflow.objects import classes, fields, fixed_fields
from cudascope.analysis.dataflow.objects.conversions import convert, is_integer_vector
from cudascope.analysis.dataflow.state.machine import Machine
from cudascope.model import ir

_CONSTANT_WORDS = frozenset({"const", "constexpr"})
Steps = tuple[str | Value, ...]


def address(place: Place) -> Value:
    flags, sources = 0 if isinstance(place.root, Cell) else place.root.flags, NONE
    for step in place.path:
        if type(step) is Value:
            flags |= step.flags
            if step.sources:
                sources |= step.sources
    return Value(pointer_to(place.type), None, flags=flags, sources=sources, content=place)


def pointee(pointer: Value) -> Place:
    if isinstance(pointer.content, Place):
        return pointer.content
    # Its flags and sources stay with the place, as those of an index do.
    return Place(Region(), pointer.type.element or UNTYPED, (lattice.depending_on([pointer]), ZERO))


def moved(m: Machine, place: Place, op: str, distance: Value) -> Place:
    """The place some elements further on."""
    path = place.path
    if distance.terms is NO_TERMS and not distance.offset:
        return place
    if path and type(last := path[-1]) is Value:
        index = distance if last is ZERO and op == "+" else m.math.binary(op, last, distance)
        return Place(place.root, place.type, (*path[:-1], index))
    return Place(place.root, place.type, (*path, distance))


def field(m: Machine, place: Place, name: str) -> Place:
    type, declared_at, declarer = fields.field(m, place.type, name)
    if type.is_array and declared_at and isinstance(place.root, Region) and place.root.is_shared:
        place.root.arrays[name] = declared_at, fields.extents(m, declared_at, declarer)
    if place.type.name == "dim3":
        type = UNSIGNED
    elif is_integer_vector(place.type):
        type = UNSIGNED if place.type.name[0] == "u" else INT
    elif isinstance(place.root, Cell) and fields.is_union(m, place.type):
        # Its fields are views of the same bytes, so a store to one changes them all.
        name = f"as {name}"
    found = Place(place.root, type, (*place.path, name), declared_at)
    if declared_at and isinstance(place.root, Cell) and is_reference(found):
        bound = held(m, found)
        return pointee(bound) if bound.type is REFERENCE else found
    return found


def is_reference(place: Place) -> bool:
    decl = place.declared_at.node if place.declared_at else None
    return isinstance(decl, ir.Decl) and "&" in decl.type.words


def reference_to(place: Place) -> Value:
    return replace(address(place), type=REFERENCE)


def read(m: Machine, place: Place, node: ir.Node) -> Value:
    """As `load`, for a node of the current scope. Most reads are of plain local variables."""
    root = place.root
    if type(root) is Cell and not (place.path or place.type.is_array or root.value is NOTHING):
        return root.value
    return load(m, place, Site(m.scope.symbol, node))


def load(m: Machine, place: Place, site: Site) -> Value:
    root, type = place.root, place.type
    if type.is_array and type.element:
        return address(Place(root, type.element, (*place.path, ZERO)))
    if isinstance(root, Cell):
        value = held(m, place)
        return unknown(type, uniformity.INPUT) if value.content is UNSET else value
    if root.alternatives:
        found = [load(m, each, site) for each in _alternatives(m, place, root)]
        return lattice.join(found, address(place))
    where = address(place)
    # Each block has shared memory of its own.
    flags = uniformity.loaded(where.flags) | (uniformity.BY_BLOCK if root.is_shared else 0)
    value = unknown(replace(type, is_volatile=False) if type.is_volatile else type, flags)
    value.sources, value.typed_at = where.sources, place.declared_at
    if m.is_host and place.declared_at and (term := value.term):
        # Like the field of an unknown local, it keeps the name that it was read from.
        term.op = f".{getattr(place.declared_at.node, 'name', '')}"
    m.events.append(Access(site, m.path, place, False, value, m.statement))
    return (root.fixed and root.fixed.get(slot_of(place))) or value


def _alternatives(m: Machine, place: Place, root: Region) -> Iterator[Place]:
    """The places that one may be, if it is reached through a pointer to either of them."""
    m.steps += len(root.alternatives)
    offset, *rest = place.path
    for each in root.alternatives if m.has_budget() else root.alternatives[:1]:
        start = moved(m, each, "+", offset) if isinstance(offset, Value) else each
        yield Place(start.root, place.type, (*start.path, *rest), place.declared_at)


def slot_of(place: Place) -> Hashable:
    """Its fields and constant indices. None stands for any other index."""
    return tuple([step if isinstance(step, str) else step.constant for step in place.path])


def held(m: Machine, place: Place) -> Value:
    """What a local, or a part of it, holds."""
    value: Value = place.root.value  # type: ignore[union-attr]
    for step in place.path:
        value = _part(m, value, step, place)
    return value


def _part(m: Machine, whole: Value, step: str | Value, place: Place) -> Value:
    record = whole.content if isinstance(whole.content, Record) else None
    is_last = step is place.path[-1]
    type = place.type if is_last else UNTYPED
    if isinstance(step, Value) or step.startswith("as "):
        if record and isinstance(step, Value) and (exact := record.fields.get(_exact(step))):
            return exact
        element = record.fields.get(ELEMENTS) if record else None
        index = step if isinstance(step, Value) else ZERO
        if element is None:
            return unknown(type, whole.flags | uniformity.loaded(index.flags), whole.sources)
        if element.terms is None or not is_last or (element.constant is not None and step is index):
            return element
        if element.sources and any(lane_masks.held(element)):
            # What a ballot has lost on its way is known only from its term.
            return element
        # Two elements are alike, but not equal.
        value = unknown(type, element.flags | index.flags, element.sources)
        if type == element.type:
            value.low, value.high, value.literals = element.low, element.high, element.literals
        return value
    if record and step in record.fields:
        return record.fields[step]
    if not is_last:
        type = fields.field(m, whole.type, step)[0]
    if record and record.is_new:
        return _initial(m, whole, step, type)
    if whole.terms is None:
        return unknown(type, whole.flags | uniformity.INPUT, whole.sources)
    is_this = whole.term is not None and whole.term.op == "this"
    if is_this and (fixed := fixed_fields.only_value(m, whole.type, step)):
        return fixed
    # A store to another field adds to the object's flags, but not to its term's.
    flags = whole.term.flags if record and whole.term else whole.flags
    value = derived(m.math.term(f".{step}", (whole,), flags), type, whole.sources)
    value.typed_at = place.declared_at
    return value


def _exact(index: Value) -> str:
    """The field for one element of a local array, or "" if it has none."""
    return "" if index.constant is None else EXACT_ELEMENTS.get(index.constant, "")


def _initial(m: Machine, owner: Value, name: str, type: Type) -> Value:
    """A field's value in a new object."""
    _, declared_at, declarer = fields.field(m, owner.type, name)
    if declared_at is None or not isinstance(decl := declared_at.node, ir.Decl):
        return NOTHING
    if decl.value is None:
        if not type.of_class:
            return NOTHING
        made = type.symbol and m.guarded(
            ("made", type, m.block_key), None, _made, type, declared_at
        )
        return made or new_object(type)
    scope = classes.scope_of(declared_at.symbol, declarer)
    key: Hashable = ("initial", declared_at, declarer, m.block_key)
    used = {each.id for each in ir.walk(decl.value) if isinstance(each, ir.Name)}
    if earlier := [each for each in used if fields.field(m, owner.type, each)[1]]:
        scope.this, key = local(owner), (key, key_of(owner))
        if declarer and declarer.local:
            scope.variables.update({each: field(m, scope.this, each) for each in earlier})
    return m.guarded(key, NOTHING, _initialiser, scope, decl.value, type, declared_at)


def _made(m: Machine, type: Type, site: Site) -> Value | None:
    return m.implicit_object(type, (), site)


def _initialiser(m: Machine, scope: Scope, node: ir.Node, type: Type, site: Site) -> Value:
    return convert(m, m.within(scope, m.evaluate, node), type, site)


def new_object(type: Type) -> Value:
    value = unknown(type, 0)
    value.content = Record({}, is_new=type.is_defined)
    return value


def store(m: Machine, place: Place, value: Value, site: Site) -> None:
    root = place.root
    if isinstance(root, Cell):
        m.write(root, updated(m, root.value, place.path, value) if place.path else value)
    elif root.alternatives:
        for each in _alternatives(m, place, root):
            old = [held(m, each)] if isinstance(each.root, Cell) else []
            store(m, each, lattice.join([value, *old], address(place)), site)
    else:
        m.events.append(Access(site, m.path, place, True, lattice.whole(value), m.statement))
        if root.fixed and (slot := slot_of(place)) in root.fixed:
            _note_fixed(root.fixed, slot, value)


def _note_fixed(fixed: dict[Hashable, Value | None], slot: Hashable, value: Value) -> None:
    """A 0 or a 1 is mostly a flag, which is tested for whether any thread has set it."""
    is_size = value.terms is not None and not value.flags & ~uniformity.SHAPE and value.high > 1
    earlier = fixed[slot]
    if is_size and (earlier is None or earlier.form == value.form):
        fixed[slot] = value
    else:
        del fixed[slot]


def updated(m: Machine, whole: Value, path: Steps, value: Value) -> Value:
    if not path:
        return value
    step, rest = path[0], path[1:]
    if isinstance(step, str) and step.startswith("as "):
        return unknown(whole.type, whole.flags | value.flags, whole.sources | value.sources)
    record = whole.content if isinstance(whole.content, Record) else Record({})
    name = step if isinstance(step, str) else ELEMENTS
    old = record.fields.get(name)
    defaults = record.defaults
    if old is None and isinstance(step, str) and record.is_new:
        old = _initial(m, whole, step, fields.field(m, whole.type, step)[0])
        # With no default, an integer is 0 in an object that was declared with braces.
        first = constant(0, value.type) if old is NOTHING and value.type.bits and not rest else old
        defaults = defaults if first is NOTHING else {**defaults, step: first}
    elif old is None and isinstance(step, str) and rest:
        old = _part(m, whole, step, Place(Cell(whole, 0), UNTYPED, path))
    elif old is None:
        is_unset = whole.content is UNSET or isinstance(step, str)
        old = NOTHING if is_unset else unknown(value.type, whole.flags, whole.sources)
    new = updated(m, old, rest, value)
    parts = {**record.fields, name: new}
    if isinstance(step, Value):
        # A store to one element leaves the others as they were.
        parts[name], own = lattice.join([old, new], step), _exact(step)
        for stale in [own] if own else [each for each in parts if is_exact_element(each)]:
            parts.pop(stale, None)
        if own and (value.type.bits or (value.type.element and not rest)):
            parts[own] = updated(m, record.fields.get(own, old), rest, value)
    flags = whole.flags | value.flags & uniformity.DIVERGENT
    return replace(whole, content=Record(parts, record.is_new, defaults), flags=flags)


def is_constant(place: Place) -> bool:
    decl = place.declared_at.node if place.declared_at else None
    return isinstance(decl, ir.Decl) and not _CONSTANT_WORDS.isdisjoint(decl.type.words)


def clobber(m: Machine, place: Place, cause: Value) -> None:
    """Forgets what a local holds, since code that isn't followed may have written to it."""
    if isinstance(root := place.root, Region):
        for each in _alternatives(m, place, root) if root.alternatives else ():
            clobber(m, each, cause)
    elif not is_constant(place):
        # What lies in an array isn't told apart, so all of it is forgotten.
        count = next((i for i, s in enumerate(place.path) if isinstance(s, Value)), len(place.path))
        type = place.type if count == len(place.path) and not place.type.is_array else UNTYPED
        value = unknown(type, cause.flags | uniformity.INPUT, cause.sources)
        m.write(root, updated(m, root.value, place.path[:count], value))
