"""Applies a binary operator at a place in the code, and reports it."""

from msgspec.structs import replace

from cudascope.analysis.dataflow.domains import lane_masks, lattice
from cudascope.analysis.dataflow.domains.arithmetic import splitting
from cudascope.analysis.dataflow.domains.uniformity import DATA, INPUT, THREAD
from cudascope.analysis.dataflow.domains.values import (
    BOOL,
    LONG,
    NONE,
    ZERO,
    Cell,
    Place,
    Record,
    Site,
    Source,
    Value,
    constant,
    local,
    unknown,
)
from cudascope.analysis.dataflow.events import Operation
from cudascope.analysis.dataflow.objects import memory
from cudascope.analysis.dataflow.objects.conversions import is_integer_vector
from cudascope.analysis.dataflow.state.machine import Machine
from cudascope.model import ir

_SPLITS = frozenset({"/", "%", ">>", "&"})
_WIDTHS = (32, 64)


def apply(m: Machine, op: str, left: Value, right: Value, site: Site) -> Value:
    if type(left.content) is Place or type(right.content) is Place:
        return _on_pointer(m, op, left, right)
    if left.type.of_class or right.type.of_class:
        if overloaded := m.special_member(op, left, site, right):
            return overloaded
        left, right = (lattice.whole(m.as_number(each, site)) for each in (left, right))
    has_fields = type(left.content) is Record or type(right.content) is Record
    if has_fields and op in ("+", "-", "*", "/") and (v := _by_component(m, op, left, right, site)):
        return v
    if has_fields:
        left, right = lattice.whole(left), lattice.whole(right)
    if op in ("|", "<<") and left.flags & THREAD and (done := _as_split(m, op, left, right, site)):
        return done
    result = m.math.binary(op, left, right)
    result.typed_at = site
    if left.terms is None or right.terms is None:
        return result
    if op in _SPLITS and (split := splitting(op, left, right)):
        part, index, size = split
        if size in _WIDTHS and index.flags & THREAD and not index.flags & DATA:
            divisor = left if index is right else right
            kind = "lane" if part == "%" else "warp"
            result.sources |= {Source(kind, site, "", size, divisor.literals)}
    if op == "-" and right.term and "clz" in right.term.op and not right.sources:
        # In `31 - __clz(n)` the 31 numbers a word's last bit, and owes nothing to a warp.
        result.literals = NONE
    if left.literals or right.literals or result.sources or op == "<<":
        m.events.append(Operation(site, m.path, op, left, right, result))
    return result


def _by_component(m: Machine, op: str, left: Value, right: Value, site: Site) -> Value | None:
    """Arithmetic on `int2` and its like. The product of two may be that of complex numbers."""
    if op in "*/" and left.type == right.type:
        return None
    vector = next((each for each in (left, right) if is_integer_vector(each.type)), None)
    if vector is None or not all(
        each.type.bits or each.type == vector.type for each in (left, right)
    ):
        return None
    parts = {}
    for axis in "xyzw"[: int(vector.type.name[-1])]:
        one, other = (
            each if each.type.bits else memory.held(m, memory.field(m, local(each), axis))
            for each in (left, right)
        )
        parts[axis] = apply(m, op, one, other, site)
    made = lattice.depending_on([left, right])
    return replace(unknown(vector.type, made.flags, made.sources), content=Record(parts))


def _as_split(m: Machine, op: str, index: Value, right: Value, site: Site) -> Value | None:
    """`i | 31` is the last thread of a warp, and an unsigned `i << 27` keeps only the lane."""
    if index.terms is None or index.flags & DATA or (number := right.constant) is None:
        return None
    if op == "|" and number + 1 in _WIDTHS:
        result = m.math.binary("+", apply(m, "&", index, m.math.unary("~", right), site), right)
    elif op == "<<" and number in (26, 27) and index.type.bits == 32 and not index.type.is_signed:
        result = m.math.binary("<<", apply(m, "%", index, constant(1 << 32 - number), site), right)
    else:
        return None
    result.typed_at = site
    return result


def _on_pointer(m: Machine, op: str, left: Value, right: Value) -> Value:
    if not isinstance(left.content, Place):
        left, right = right, left
    place = left.content
    assert isinstance(place, Place)
    if op in ("+", "-") and right.terms is not None:
        return memory.address(memory.moved(m, place, op, right))
    if isinstance(other := right.content, Place) and (indices := _indices(place, other)):
        return m.math.binary(op, *indices)
    if op in ("==", "!=") and (not isinstance(right.content, Place) or not right.flags):
        return is_set(left)
    type = LONG if op == "-" else BOOL
    return unknown(type, left.flags | right.flags, left.sources | right.sources)


def _indices(one: Place, other: Place) -> tuple[Value, Value] | None:
    """Those of two elements of one array."""
    if one.root is not other.root or one.type != other.type or one.path[:-1] != other.path[:-1]:
        return None
    first, second = (each.path[-1] if each.path else "" for each in (one, other))
    if isinstance(first, Value) and isinstance(second, Value):
        return (first, second) if first.terms is not None and second.terms is not None else None
    return None


def is_set(pointer: Value) -> Value:
    """A pointer that each thread has offset is null for all of them, or for none."""
    assert isinstance(pointer.content, Place)
    root = pointer.content.root
    return unknown(BOOL, INPUT if isinstance(root, Cell) else root.flags | INPUT)


def condition(m: Machine, value: Value, node: ir.Node) -> Value:
    """The value of `node` as a test."""
    if type(value.content) is Place:
        return is_set(value)
    if value.type.of_class:
        value = m.as_number(value, m.site(node))
    if value.sources and any(lane_masks.held(value)):
        # Testing a ballot is a use of all its bits.
        return apply(m, "!=", value, ZERO, m.site(node))
    return m.math.truth(value)
