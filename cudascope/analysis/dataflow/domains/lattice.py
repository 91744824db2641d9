"""Joins and widens abstract values, where control flow meets."""

from collections.abc import Sequence
from operator import attrgetter

from msgspec.structs import replace

from cudascope.analysis.dataflow.domains.uniformity import COUNTER, DIVERGENT
from cudascope.analysis.dataflow.domains.values import (
    A_TYPE,
    MOST_LITERALS,
    NONE,
    NOTHING,
    UNSET,
    UNTYPED,
    VOID,
    ZERO,
    Cell,
    Function,
    Place,
    Record,
    Region,
    Source,
    Term,
    Value,
    is_exact_element,
    next_serial,
    unknown,
)

#: Alternatives that are kept for a function pointer.
_MOST_FUNCTIONS = 256
#: Of two types, a join has the one that ranks higher.
_rank = attrgetter("is_float", "bits", "size")


def join(values: Sequence[Value], decision: Value = VOID) -> Value:
    """A value that is one of several. If they differ, it also depends on the `decision`."""
    values = [each for each in dict.fromkeys(values) if each.content is not UNSET] or values[:1]
    first = values[0]
    if len(values) == 1:
        return first
    flags, sources, literals, type = 0, first.sources, first.literals, first.type
    low, high, is_same, is_plain = first.low, first.high, True, True
    for each in values:
        flags |= each.flags
        if not each.sources <= sources:
            sources |= each.sources
        if len(literals) <= MOST_LITERALS and not each.literals <= literals:
            literals |= each.literals
        if each.type is not type and _rank(each.type) > _rank(type):
            type = each.type
        low, high = each.low if each.low < low else low, each.high if each.high > high else high
        is_same = is_same and each.terms == first.terms and each.offset == first.offset
        is_plain = is_plain and each.content is None
    literals = literals if len(literals) <= MOST_LITERALS else first.literals
    if is_plain and is_same and first.terms is not None:
        return replace(first, low=low, high=high, literals=literals, sources=sources)
    flags |= decision.flags
    sources |= decision.sources
    joined = Value(type, None, 0, low, high, flags, literals, sources, None, first.typed_at)
    if first.content is A_TYPE and all(each.content is A_TYPE for each in values):
        joined.content = A_TYPE
    elif not is_plain:
        joined.content = _join_contents(values, decision)
    if is_same:
        joined.terms = first.terms
    elif not type.is_float and not type.element:
        joined.terms = {Term("join", flags, next_serial(), tuple(values)): 1}
    return joined


def _join_contents(
    values: Sequence[Value], decision: Value
) -> Place | Record | tuple[Function, ...] | None:
    contents = [each.content for each in values]
    if functions := [f for each in contents if isinstance(each, tuple) for f in each]:
        return tuple(dict.fromkeys(functions))[:_MOST_FUNCTIONS]
    if records := [each for each in contents if isinstance(each, Record)]:
        return _join_records(records, len(records) == len(values), decision)
    places = [each for each in contents if isinstance(each, Place)]
    if not places or any(_shape(each) != _shape(places[0]) for each in places):
        return _either(places, decision)
    steps = zip(*(each.path for each in places), strict=True)
    path = [
        step[0] if isinstance(step[0], str) else join(_indices(step), decision) for step in steps
    ]
    return replace(places[0], path=tuple(path))


def _either(places: Sequence[Place], decision: Value) -> Place | None:
    """One of several places. If a local is among them, a store to it must not be lost."""
    if not any(isinstance(each.root, Cell) or each.root.alternatives for each in places):
        return None
    return Place(
        Region("", None, decision.flags, alternatives=tuple(places)), places[0].type, (ZERO,)
    )


def _join_records(records: Sequence[Record], is_every_path: bool, decision: Value) -> Record:
    is_new = is_every_path and all(each.is_new for each in records)
    defaults = {name: value for each in records for name, value in each.defaults.items()}
    fields = {}
    for name in dict.fromkeys(name for each in records for name in each.fields):
        found = [each.fields[name] for each in records if name in each.fields]
        if len(found) < len(records) or not is_every_path:
            if is_exact_element(name):
                continue
            found.append(
                defaults.get(name, NOTHING) if is_new else unknown(found[0].type, decision.flags)
            )
        fields[name] = join(found, decision)
    return Record(fields, is_new, defaults)


def _indices(steps: Sequence[str | Value]) -> list[Value]:
    return [each for each in steps if isinstance(each, Value)]


def _shape(place: Place) -> object:
    return place.root, [each if isinstance(each, str) else None for each in place.path]


def widen(head: Value, after: Value, loop: int) -> Value:
    """A value for the head of a loop that covers `after` too, or `head` itself if that does.

    Terms with a serial from `loop` on are the loop's own. A float's flags are left to the join
    after the loop: running the body again for each accumulator would double the work.
    """
    content, other = head.content, after.content
    if head is after or content is UNSET:
        return head
    if isinstance(other, Record):
        before = content if isinstance(content, Record) else Record({})
        widened = _widen_record(before, other, loop)
        return head if widened.fields == before.fields else replace(head, content=widened)
    if isinstance(content, Place) and isinstance(other, Place) and _shape(content) == _shape(other):
        path = tuple(
            widen(one, two, loop) if isinstance(one, Value) and isinstance(two, Value) else one
            for one, two in zip(content.path, other.path, strict=True)
        )
        if path == content.path:
            return head
        return replace(head, flags=head.flags | after.flags, content=replace(content, path=path))
    if (head.terms is None and not isinstance(content, Place)) or _is_opaque_object(head):
        return head
    term = head.term
    if head.terms is None or (term and term.op == "loop" and term.serial >= loop):
        newly_divergent = after.flags & ~head.flags & DIVERGENT and _is_integer_or_pointer(after)
        is_covered = bool(head.flags & COUNTER) and not newly_divergent
    else:
        is_covered = head.form == after.form
    return head if is_covered else varying(head, after.flags, after.sources)


def _is_integer_or_pointer(value: Value) -> bool:
    return bool(value.type.bits or value.type.element)


def _is_opaque_object(value: Value) -> bool:
    return value.type.of_class is not None and value.content is None and value.constant is None


def _widen_record(head: Record, after: Record, loop: int) -> Record:
    fields = {n: v for n, v in head.fields.items() if n in after.fields or not is_exact_element(n)}
    for name, value in after.fields.items():
        if known := head.fields.get(name) or after.defaults.get(name):
            widened = widen(known, value, loop)
            if widened is not known:
                fields[name] = widened
        elif value.terms is not None and not head.is_new and not is_exact_element(name):
            fields[name] = varying(value)
    return Record(fields, head.is_new, after.defaults)


def varying(entry: Value, flags: int = 0, sources: frozenset[Source] = NONE) -> Value:
    """A variable that a loop changes in no known way."""
    value = unknown(entry.type, entry.flags | flags | COUNTER, entry.sources | sources, "loop")
    if term := value.term:
        term.operands = (entry,)
    value.typed_at = entry.typed_at
    return value


def renewed(value: Value, since: int) -> Value:
    """A summary's value for another call, in which each unknown that the call made is a new one."""
    if isinstance(value.content, Record):
        fields = {name: renewed(each, since) for name, each in value.content.fields.items()}
        value = replace(value, content=replace(value.content, fields=fields))
    if not value.terms or all(term.serial < since for term in value.terms):
        return value
    terms = {
        term if term.serial < since else replace(term, serial=next_serial()): factor
        for term, factor in value.terms.items()
    }
    return replace(value, terms=terms)


def depending_on(values: Sequence[Value]) -> Value:
    """A value that stands for all that several depend on."""
    flags, sources = 0, NONE
    for each in values:
        flags |= each.flags
        if each.sources:
            sources |= each.sources
    return Value(UNTYPED, None, flags=flags, sources=sources)


def whole(value: Value) -> Value:
    """An object that is used as one piece, and so depends on all that its fields do."""
    if type(value.content) is not Record:
        return value
    parts = [value, *map(whole, value.content.fields.values())]
    return replace(value, sources=depending_on(parts).sources)
