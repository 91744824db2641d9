"""Recognises the counters of a loop, and narrows them to what its tests allow."""

from math import inf

from msgspec.structs import replace

from cudascope.analysis.dataflow import lattice, memory
from cudascope.analysis.dataflow.events import Counter
from cudascope.analysis.dataflow.machine import Machine
from cudascope.analysis.dataflow.uniformity import COUNTER
from cudascope.analysis.dataflow.values import (
    INT,
    UNSET,
    Cell,
    Place,
    Value,
    constant,
    unknown,
)
from cudascope.model import ir

_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "!=": "!="}
_GROWING, _SHRINKING = ("*", "<<"), ("/", ">>")


def assume(m: Machine, node: ir.Loop) -> tuple[dict[Cell, Value], dict[Cell, Counter]]:
    """The values at the head of the variables that the loop visibly assigns to."""
    heads, counters = {}, {}
    turns = replace(unknown(INT, COUNTER, name="turns"), low=0)
    for name, update in _updates(m, node).items():
        place = m.scope.variables.get(m.word(name))
        if place is None or place.path or not isinstance(cell := place.root, Cell):
            continue
        entry = cell.value
        if entry.content is UNSET or (entry.terms is None and not isinstance(entry.content, Place)):
            continue
        if update and (counter := _counter(m, entry, *update, turns)):
            counters[cell], heads[cell] = counter, counter.value
        elif entry.content is None:
            heads[cell] = lattice.varying(entry)
    return heads, counters


def _updates(m: Machine, node: ir.Loop) -> dict[str, tuple[str, ir.Node | None] | None]:
    """Each variable that is assigned to, with its operator and step if it may be a counter."""
    key = ("updates", node)
    if key not in m.syntax:
        stores: dict[str, list[ir.Assign]] = {}
        changed = set()
        for each in ir.walk(node.test, node.step, node.body):
            if type(each) is ir.Assign and type(each.target) is ir.Name:
                stores.setdefault(each.target.id, []).append(each)
            elif type(each) is ir.Decl:
                changed.add(each.name)
        changed.update(stores)
        m.syntax[key] = {
            name: _update(name, found[0], changed) if len(found) == 1 else None
            for name, found in stores.items()
        }
    updates: dict[str, tuple[str, ir.Node | None] | None] = m.syntax[key]
    return updates


def _update(name: str, store: ir.Assign, changed: set[str]) -> tuple[str, ir.Node | None] | None:
    op, step = store.op[:-1], store.value
    if not op and isinstance(step, ir.Binary):
        op = step.op
        if getattr(step.left, "id", "") == name:
            step = step.right
        elif getattr(step.right, "id", "") == name and op in ("+", "*"):
            step = step.left
        else:
            return None
    if op == "+" and getattr(step, "id", "") == name:
        return "*", None
    words = {each.id for each in ir.walk(step) if type(each) is ir.Name}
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
    if start.terms is None:
        return None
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
    del m.events[events:]
    return value


def bound_counter(m: Machine, test: ir.Node, counters: dict[Cell, Counter]) -> None:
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
        place = m.scope.variables.get(m.word(name.id)) if type(name) is ir.Name else None
        cell = place.root if place else None
        if not isinstance(cell, Cell) or not (counter := counters.get(cell)):
            continue
        if op in _MIRRORED:
            counter.bound = quietly(m, other)
            m.write(cell, _bounded(cell.value, counter, op, counter.bound))
            _bound_companions(m, cell.value, counter, counters)
        elif op == "&" and counter.start.constant == 1 and _doubles(counter):
            # As `d & 31`, which holds until the bit has left the mask.
            mask = quietly(m, other)
            if mask.constant and (mask.constant + 1).bit_count() == 1:
                m.write(cell, _bounded(cell.value, counter, "<=", mask))


def _bound_countdown(m: Machine, test: ir.Node, counters: dict[Cell, Counter]) -> None:
    """A test of `i` or `i--` ends a count down by ones before it turns negative."""
    name = test.target if type(test) is ir.Assign else test
    place = m.scope.variables.get(m.word(name.id)) if type(name) is ir.Name else None
    if place and isinstance(cell := place.root, Cell) and (counter := counters.get(cell)):
        is_countdown = (counter.op, counter.step.constant) == ("-", 1) and counter.start.low > 0
        if is_countdown and cell.value.terms:
            m.write(cell, replace(cell.value, low=int(name is test)))


def _doubles(counter: Counter) -> bool:
    return (counter.op, counter.step.constant) in (("*", 2), ("<<", 1))


def _bound_companions(
    m: Machine, value: Value, own: Counter, counters: dict[Cell, Counter]
) -> None:
    """A counter that doubles beside one that counts a few turns gets no further than they allow."""
    if len(counters) > 1 and own.op == "+" and own.step.constant == 1 and own.bound:
        turns = value.high - own.start.low
        for cell, other in counters.items() if 0 <= turns < 32 else ():
            if other.start.constant and _doubles(other):
                last = constant(other.start.constant << int(turns), INT, own.bound.literals)
                m.write(cell, _bounded(cell.value, other, "<=", last))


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
