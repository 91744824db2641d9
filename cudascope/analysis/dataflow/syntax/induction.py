"""Recognises the counters of a loop, and narrows them to what its tests allow."""

from math import inf
from typing import NamedTuple

from msgspec.structs import replace

from cudascope.analysis.dataflow.domains import lattice
from cudascope.analysis.dataflow.domains.uniformity import COUNTER
from cudascope.analysis.dataflow.domains.values import (
    INT,
    UNSET,
    VOID,
    Cell,
    Place,
    Record,
    Value,
    constant,
    unknown,
)
from cudascope.analysis.dataflow.events import Counter
from cudascope.analysis.dataflow.objects import memory
from cudascope.analysis.dataflow.state.machine import Machine
from cudascope.model import ir

_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "!=": "!="}
_GROWING, _SHRINKING = ("*", "<<"), ("/", ">>")


class Slot(NamedTuple):
    """A local, or an integer among its fields."""

    cell: Cell
    path: memory.Steps = ()

    def within(self, whole: Value) -> Value:
        """Its part of a value of the cell. A counter's field is stored when the loop begins."""
        for step in self.path:
            parts = whole.content.fields if isinstance(whole.content, Record) else {}
            whole = parts.get(str(step), VOID)
        return whole

    def value(self) -> Value:
        return self.within(self.cell.value)

    def write(self, m: Machine, value: Value) -> None:
        m.write(self.cell, memory.updated(m, self.cell.value, self.path, value))


Counters = dict[Slot, Counter]
#: What is assigned to, with its operator and step if it may be a counter.
_Update = tuple[ir.Node, tuple[str, ir.Node | None] | None]


def assume(m: Machine, node: ir.Loop) -> tuple[dict[Cell, Value], Counters]:
    """The values at the head of the variables that the loop visibly assigns to."""
    heads: dict[Cell, Value] = {}
    counters: Counters = {}
    turns = replace(unknown(INT, COUNTER, name="turns"), low=0)
    for target, update in _updates(m, node):
        place = _place(m, target, update is not None)
        if place is None or not isinstance(cell := place.root, Cell):
            continue
        entry = memory.held(m, place)
        if entry.content is UNSET or (entry.terms is None and not isinstance(entry.content, Place)):
            continue
        if update and (counter := _counter(m, entry, *update, turns)):
            counters[Slot(cell, place.path)] = counter
            heads[cell] = memory.updated(m, heads.get(cell, cell.value), place.path, counter.value)
        elif entry.content is None and not place.path:
            heads[cell] = lattice.varying(entry)
    return heads, counters


def _place(m: Machine, node: ir.Node, may_be_field: bool) -> Place | None:
    """The local that a name stands for, or the integer field that a name or `a.b` does."""
    name, *path = _spelling(node) or ("",)
    place = m.scope.variables.get(m.word(name))
    if place and not path and not place.path:
        return place
    if not may_be_field or not name:
        return None
    if place is None:
        place, path = m.scope.this, path if name == "this" else [name, *path]
    for field in path:
        if place is None or not isinstance(place.root, Cell) or not place.type.is_defined:
            return None
        place = memory.field(m, place, field)
    is_plain = place and all(isinstance(s, str) and not s.startswith("as ") for s in place.path)
    return place if place and is_plain and place.type.bits else None


def _spelling(node: ir.Node) -> tuple[str, ...]:
    """The names in `a` or `a.b.c`, and none for any other expression."""
    if type(node) is ir.Member:
        return (*base, node.field) if (base := _spelling(node.base)) else ()
    return (node.id,) if type(node) is ir.Name else ()


def _counter_in(m: Machine, node: ir.Node, counters: Counters) -> Slot | None:
    place = _place(m, node, any(each.path for each in counters)) if counters else None
    slot = Slot(place.root, place.path) if place and isinstance(place.root, Cell) else None
    return slot if slot in counters else None


def _updates(m: Machine, node: ir.Loop) -> list[_Update]:
    key = ("updates", node)
    if key not in m.syntax:
        stores: dict[tuple[str, ...], list[ir.Assign]] = {}
        changed = set()
        for each in ir.walk(node.test, node.step, node.body):
            if type(each) is ir.Assign and (names := _spelling(each.target)):
                stores.setdefault(names, []).append(each)
            elif type(each) is ir.Decl:
                changed.add(each.name)
        changed.update(names[0] for names in stores if len(names) == 1)
        m.syntax[key] = [
            (found[0].target, _update(names, found[0], changed) if len(found) == 1 else None)
            for names, found in stores.items()
        ]
    updates: list[_Update] = m.syntax[key]
    return updates


def _update(
    names: tuple[str, ...], store: ir.Assign, changed: set[str]
) -> tuple[str, ir.Node | None] | None:
    op, step = store.op[:-1], store.value
    if not op and isinstance(step, ir.Binary):
        op = step.op
        if _spelling(step.left) == names:
            step = step.right
        elif _spelling(step.right) == names and op in ("+", "*"):
            step = step.left
        else:
            return None
    if op == "+" and _spelling(step) == names:
        return "*", None
    words = {each.id for each in ir.walk(step) if type(each) is ir.Name}
    if len(names) > 1 and any(type(each) in (ir.Call, ir.Index) for each in ir.walk(step)):
        # A field that sums what it is given is no counter.
        return None
    is_counting = op in ("+", "-", *_GROWING, *_SHRINKING) and words.isdisjoint(changed)
    return (op, step) if is_counting else None


def _counter(
    m: Machine, start: Value, op: str, node: ir.Node | None, turns: Value
) -> Counter | None:
    step = quietly(m, node) if node else constant(2)
    if step.terms is None:
        return None
    if op in ("+", "-"):
        return Counter(start, op, step, advanced(m, start, op, m.math.binary("*", step, turns)))
    return _geometric(start, op, step) if start.terms is not None else None


def observed(start: Value, head: Value, after: Value) -> Counter | None:
    """The counter that a turn shows a variable to be, whatever code halves or doubles it."""
    if head.term is None or start.terms is None or after.offset or len(after.terms or ()) != 1:
        return None
    ((term, factor),) = (after.terms or {}).items()
    if term is head.term and factor > 1:
        return _geometric(start, "*", constant(factor))
    is_quotient = factor == 1 and term.op == "/" and term.operands[0].term is head.term
    return (
        _geometric(start, "/", term.operands[1])
        if is_quotient and term.operands[1].constant
        else None
    )


def _geometric(start: Value, op: str, step: Value) -> Counter:
    value = lattice.varying(start, step.flags)
    if start.low >= 0 and step.low >= 0:
        is_growing = op in _GROWING
        value.low, value.high = (start.low, inf) if is_growing else (0, start.high)
    value.literals = start.literals
    return Counter(start, op, step, value)


def advanced(m: Machine, value: Value, op: str, step: Value) -> Value:
    if isinstance(value.content, Place):
        return memory.address(memory.moved(m, value.content, op, step))
    result = m.math.binary(op, value, step)
    result.type = value.type
    # An unsigned counter is taken not to wrap around.
    result.low = max(result.low, value.low) if op == "+" and step.low >= 0 else result.low
    return result


def quietly(m: Machine, node: ir.Node) -> Value:
    """Evaluates an expression that the loop's own pass reports."""
    mark, events = m.mark(), len(m.events)
    value = m.evaluate(node)
    m.rewind(mark)
    m.retract(events)
    return value


def bound_counter(m: Machine, test: ir.Node, counters: Counters) -> None:
    """Narrows a counter's interval to what passes the loop's test."""
    if not isinstance(test, ir.Binary):
        _bound_countdown(m, test, counters)
        return
    if test.op == "&&":
        bound_counter(m, test.left, counters)
        bound_counter(m, test.right, counters)
    for name, op, other in (
        (test.left, test.op, test.right),
        (test.right, _MIRRORED.get(test.op), test.left),
    ):
        if not (slot := _counter_in(m, name, counters)):
            continue
        counter = counters[slot]
        if op in _MIRRORED:
            counter.bound = quietly(m, other)
            slot.write(m, _bounded(slot.value(), counter, op, counter.bound))
            _bound_companions(m, slot.value(), counter, counters)
        elif op == "&" and counter.start.constant == 1 and _doubles(counter):
            # As `d & 31`, which holds until the bit has left the mask.
            mask = quietly(m, other)
            if mask.constant and (mask.constant + 1).bit_count() == 1:
                slot.write(m, _bounded(slot.value(), counter, "<=", mask))


def _bound_countdown(m: Machine, test: ir.Node, counters: Counters) -> None:
    """A test of `i` or `i--` ends a count down by ones before it turns negative."""
    name = test.target if type(test) is ir.Assign else test
    if slot := _counter_in(m, name, counters):
        counter = counters[slot]
        is_countdown = (counter.op, counter.step.constant) == ("-", 1) and counter.start.low > 0
        if is_countdown and slot.value().terms:
            slot.write(m, replace(slot.value(), low=int(name is test)))


def _doubles(counter: Counter) -> bool:
    return (counter.op, counter.step.constant) in (("*", 2), ("<<", 1))


def _bound_companions(m: Machine, value: Value, own: Counter, counters: Counters) -> None:
    """A counter that doubles beside one that counts a few turns gets no further than they allow."""
    if len(counters) > 1 and own.op == "+" and own.step.constant == 1 and own.bound:
        turns = value.high - own.start.low
        for slot, other in counters.items() if 0 <= turns < 32 else ():
            if other.start.constant and _doubles(other):
                last = constant(other.start.constant << int(turns), INT, own.bound.literals)
                slot.write(m, _bounded(slot.value(), other, "<=", last))


def _bounded(value: Value, counter: Counter, op: str, bound: Value) -> Value:
    is_rising = counter.op in ("+", *_GROWING)
    if value.terms is None or bound.terms is None:
        return value
    if op in (">", ">=") or (op == "!=" and not is_rising):
        return replace(value, low=max(value.low, bound.low + (op == ">")))
    high = min(value.high, bound.high - (op != "<="))
    start, step = counter.start.constant, counter.step.constant
    if start is not None and step and is_rising and start <= high < inf:
        # The last value that the counter really takes.
        if counter.op == "+":
            high -= (high - start) % step
        elif start > 0 and (factor := step if counter.op == "*" else 1 << min(step, 64)) > 1:
            while start * factor <= high:
                start *= factor
            high = start
    literals = value.literals | bound.literals if is_rising else value.literals
    return replace(value, high=max(high, value.low), literals=literals)
