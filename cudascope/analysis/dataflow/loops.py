"""Runs a loop once, from a state that covers every turn.

Counters are recognised beforehand, so most loops need no second pass. If a turn leaves a variable
outside what was assumed of it, that is widened and the body runs again.
"""

from math import inf
from typing import NamedTuple

from msgspec.structs import replace

from cudascope.analysis.dataflow import lattice, memory, operators, unrolling
from cudascope.analysis.dataflow.control import converge, guards_since
from cudascope.analysis.dataflow.events import Counter, Loop
from cudascope.analysis.dataflow.flow import Exit, Mark, Target
from cudascope.analysis.dataflow.machine import Machine
from cudascope.analysis.dataflow.paths import Guard
from cudascope.analysis.dataflow.statements import run
from cudascope.analysis.dataflow.uniformity import COUNTER, LEVELS
from cudascope.analysis.dataflow.values import (
    INT,
    ONE,
    UNSET,
    VOID,
    Cell,
    Place,
    Value,
    constant,
    next_serial,
    unknown,
)
from cudascope.model import ir

_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "!=": "!="}
_GROWING, _SHRINKING = ("*", "<<"), ("/", ">>")


class _Turn(NamedTuple):
    guard: Guard
    again: Value
    #: The state at the end of the body, and the ways out of the loop: by `break`, and by its test.
    back: Exit
    breaks: list[Exit]
    exits: list[Exit]


def loop(m: Machine, node: ir.Loop) -> Value:
    if not node.test and unrolling.range_loop(m, node):
        return VOID
    count = len(m.declared)
    if node.start:
        run(m, node.start)
    if not m.path.dead and unrolling.constant_loop(m, node):
        m.forget(count)
        return VOID
    serial, mark = next_serial(), m.mark()
    # `do { ... } while (0)` only wraps a macro's statements.
    runs_once = node.keyword == "do" and type(node.test) is ir.Number and not node.test.value
    heads, counters = ({}, {}) if runs_once else _assume(m, node)
    returns = m.targets["return"].exits if "return" in m.targets else []
    first_event, first_return = len(m.events), len(returns)
    while True:
        for cell, head in heads.items():
            m.write(cell, head)
        turn = _turn(m, node, mark, counters)
        m.rewind(mark)
        is_repeated = not runs_once and turn.back.path.dead == mark.path.dead
        if not is_repeated or not _widen(m, turn.back, heads, counters, serial):
            break
        del m.events[first_event:], returns[first_return:]
    if is_repeated:
        _carry_over(turn, heads)
    if not runs_once:
        counted, length = tuple(counters.values()), len(m.events) - first_event
        m.events.append(
            Loop(m.statement_site(node), m.path, turn.guard, turn.again, counted, serial, length)
        )
    exits = [*turn.breaks, *turn.exits]
    is_tested_first = node.test is not None and node.keyword != "do"
    tests = (turn.again, *(each.test for each in turn.guard.exits))
    if is_repeated and not is_tested_first and any(each.flags & LEVELS for each in tests):
        # Threads leave at different turns, so a variable that changes differs between them, even
        # at a single exit. Joining it with its value before the loop makes it depend on the tests.
        exits += [Exit({}, each.path) for each in exits[:1]]
    converge(m, mark, exits, ("break", "continue"), turn.guard.test, turn.again)
    m.forget(count)
    return VOID


def _turn(m: Machine, node: ir.Loop, mark: Mark, counters: dict[Cell, Counter]) -> _Turn:
    is_tested_first = node.keyword != "do"
    test = _test(m, node) if is_tested_first else VOID
    if node.test:
        _bound_counter(m, node.test, counters)
    for cell, counter in () if is_tested_first else counters.items():
        # The first turn of a `do` hasn't passed the test.
        head, start = cell.value, counter.start
        m.write(cell, replace(head, low=min(head.low, start.low), high=max(head.high, start.high)))
    guard = Guard(m.statement_site(node), test)
    m.path = m.path.under(guard)
    outer, inside = m.targets, m.mark()
    breaks, continues = Target(mark), Target(inside)
    m.targets = {**outer, "break": breaks, "continue": continues}
    m.evaluate(node.body)
    m.targets = outer
    guard.exits = tuple(g for g in guards_since(inside.path, [m.path]) if g.jump)
    if continues.exits:
        converge(m, inside, [*continues.exits, m.exit(inside)], ("continue",))
    if node.step:
        run(m, node.step)
    back, events = m.exit(mark), len(m.events)
    again = _test(m, node)
    if is_tested_first:
        del m.events[events:]
    exits: list[Exit] = []
    if is_tested_first and test.truth is not True:
        exits += [Exit({}, mark.path), m.exit(mark)]
    elif again.truth is not True:
        exits.append(m.exit(mark))
    return _Turn(guard, again, back if is_tested_first else m.exit(mark), breaks.exits, exits)


def _carry_over(turn: _Turn, heads: dict[Cell, Value]) -> None:
    """A `break` before a variable's update leaves with what the turn before gave it."""
    for exit in turn.breaks:
        for cell, after in turn.back.changes.items():
            head = heads.get(cell, cell.value)
            if exit.changes.get(cell, head) is head:
                exit.changes[cell] = lattice.join([head, after])


def _test(m: Machine, node: ir.Loop) -> Value:
    if node.test:
        return operators.condition(m, run(m, node.test), node.test)
    # A loop over a range has a start and no test.
    is_range = type(node.start) is ir.Decl and type(node.start.value) is ir.Index and not node.step
    return VOID if is_range else ONE


def _assume(m: Machine, node: ir.Loop) -> tuple[dict[Cell, Value], dict[Cell, Counter]]:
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
    step = _quietly(m, node) if node else constant(2)
    if step.terms is None:
        return None
    if op in ("+", "-"):
        return Counter(start, op, step, _advanced(m, start, op, m.math.binary("*", step, turns)))
    if start.terms is None:
        return None
    value = lattice.varying(start, step.flags)
    if start.low >= 0 and step.low >= 0:
        is_growing = op in _GROWING
        value.low, value.high = (start.low, inf) if is_growing else (0, start.high)
    value.literals = start.literals
    return Counter(start, op, step, value)


def _advanced(m: Machine, value: Value, op: str, step: Value) -> Value:
    if isinstance(value.content, Place):
        return memory.address(memory.moved(m, value.content, op, step))
    result = m.math.binary(op, value, step)
    result.type = value.type
    # An unsigned counter is taken not to wrap around.
    result.low = max(result.low, value.low) if op == "+" and step.low >= 0 else result.low
    return result


def _quietly(m: Machine, node: ir.Node) -> Value:
    """Evaluates an expression that the loop's own pass reports."""
    mark, events = m.mark(), len(m.events)
    value = m.evaluate(node)
    m.rewind(mark)
    del m.events[events:]
    return value


def _bound_counter(m: Machine, test: ir.Node, counters: dict[Cell, Counter]) -> None:
    """Narrows a counter's interval to what passes the loop's test."""
    if not isinstance(test, ir.Binary):
        _bound_countdown(m, test, counters)
        return
    if test.op == "&&":
        _bound_counter(m, test.left, counters)
        _bound_counter(m, test.right, counters)
    for name, op, other in (
        (test.left, test.op, test.right),
        (test.right, _MIRRORED.get(test.op), test.left),
    ):
        place = m.scope.variables.get(m.word(name.id)) if type(name) is ir.Name else None
        cell = place.root if place else None
        if not isinstance(cell, Cell) or not (counter := counters.get(cell)):
            continue
        if op in _MIRRORED:
            counter.bound = _quietly(m, other)
            m.write(cell, _bounded(cell.value, counter, op, counter.bound))
            _bound_companions(m, cell.value, counter, counters)
        elif op == "&" and counter.start.constant == 1 and _doubles(counter):
            # As `d & 31`, which holds until the bit has left the mask.
            mask = _quietly(m, other)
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


def _widen(
    m: Machine, back: Exit, heads: dict[Cell, Value], counters: dict[Cell, Counter], serial: int
) -> bool:
    """Makes the heads cover the state after a turn. Returns whether the body must run again."""
    is_stable = True
    for cell, after in back.changes.items():
        head = heads.get(cell, cell.value)
        if counter := counters.get(cell):
            expected = _advanced(m, head, counter.op, counter.step)
            if lattice.widen(expected, after, next_serial()) is expected:
                continue
            del counters[cell]
            head = heads[cell] = cell.value
            is_stable = False
        if (widened := lattice.widen(head, after, serial)) is not head:
            heads[cell], is_stable = widened, False
    return not is_stable and m.has_budget()
