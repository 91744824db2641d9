"""Runs a loop once, from a state that covers every turn.

Counters are recognised beforehand, so most loops need no second pass. If a turn leaves a variable
outside what was assumed of it, that is widened and the body runs again.
"""

from typing import NamedTuple

from msgspec.structs import replace

from cudascope.analysis.dataflow.domains import lattice
from cudascope.analysis.dataflow.domains.paths import Guard
from cudascope.analysis.dataflow.domains.thread_facts import is_index
from cudascope.analysis.dataflow.domains.uniformity import INPUT, LEVELS
from cudascope.analysis.dataflow.domains.values import (
    INT,
    ONE,
    VOID,
    Cell,
    Value,
    next_serial,
    unknown,
)
from cudascope.analysis.dataflow.events import Counter, Loop
from cudascope.analysis.dataflow.objects import memory
from cudascope.analysis.dataflow.state.control import converge, guards_since
from cudascope.analysis.dataflow.state.flow import Exit, Mark, Target
from cudascope.analysis.dataflow.state.machine import Machine
from cudascope.analysis.dataflow.syntax import induction, operators, unrolling
from cudascope.analysis.dataflow.syntax.statements import run
from cudascope.model import ir

_LEAVING = ("break", "return")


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
    heads, counters = ({}, {}) if runs_once else induction.assume(m, node)
    returns = m.targets["return"].exits if "return" in m.targets else []
    first_event, first_return, entered = len(m.events), len(returns), m.entered.copy()
    # The variables that were taken for counters once, and so aren't again.
    tried = {slot.cell for slot in counters}
    while True:
        for cell, head in heads.items():
            m.write(cell, head)
        turn = _turn(m, node, mark, counters)
        m.rewind(mark)
        is_repeated = not runs_once and turn.back.path.dead == mark.path.dead
        if not is_repeated or not _widen(m, turn.back, heads, counters, serial, tried):
            break
        m.retract(first_event)
        del returns[first_return:]
        # The next pass may have no budget left for a callee, which is then judged on its own.
        m.entered &= entered
    if is_repeated:
        _carry_over(turn, heads)
    if not runs_once:
        counted, length = tuple(counters.values()), len(m.events) - first_event
        m.events.append(
            Loop(m.statement_site(node), m.path, turn.guard, turn.again, counted, serial, length)
        )
    exits = [*turn.breaks, *turn.exits]
    is_tested_first = node.test is not None and node.keyword != "do"
    if m.is_host and node.test and is_tested_first and turn.exits and heads:
        # A size skips a loop that cuts it down only if it is small enough already.
        first = m.math.truth(induction.quietly(m, node.test))
        skipping = mark.path.under(Guard(turn.guard.statement, first, False))
        exits[len(turn.breaks)] = Exit({}, skipping)
    tests = (turn.again, *(each.test for each in turn.guard.exits))
    if is_repeated and not is_tested_first and any(each.flags & LEVELS for each in tests):
        # Threads leave at different turns, so a variable that changes differs between them, even
        # at a single exit. Joining it with its value before the loop makes it depend on the tests.
        exits += [Exit({}, each.path) for each in exits[:1]]
    converge(m, mark, exits, ("break", "continue"), turn.guard.test, turn.again)
    m.forget(count)
    return VOID


def _turn(m: Machine, node: ir.Loop, mark: Mark, counters: induction.Counters) -> _Turn:
    is_tested_first = node.keyword != "do"
    test = _test(m, node) if is_tested_first else VOID
    if node.test:
        induction.bound_counter(m, node.test, counters)
    for slot, counter in () if is_tested_first else counters.items():
        # The first turn of a `do` hasn't passed the test.
        head, start = slot.value(), counter.start
        slot.write(m, replace(head, low=min(head.low, start.low), high=max(head.high, start.high)))
    guard = Guard(m.statement_site(node), test)
    m.path = m.path.under(guard)
    outer, inside = m.targets, m.mark()
    breaks, continues = Target(mark), Target(inside)
    repeats = ("continue", node.start.label) if type(node.start) is ir.Case else ("continue",)
    m.targets = {**outer, "break": breaks, **dict.fromkeys(repeats, continues)}
    m.evaluate(node.body)
    m.targets = outer
    guard.exits = tuple(g for g in guards_since(inside.path, [m.path]) if g.jump)
    if (last := m.path.jump) and continues.exits and getattr(last.node, "keyword", "") in _LEAVING:
        # As in `if (more) continue; break;`, where the test decides who leaves.
        guard.exits = tuple(
            replace(g, outcome=not g.outcome, jump=last) if g.destination in repeats else g
            for g in guard.exits
        )
    if continues.exits:
        converge(m, inside, [*continues.exits, m.exit(inside)], repeats)
    if node.step:
        run(m, node.step)
    back, events = m.exit(mark), len(m.events)
    again = _test(m, node)
    if is_tested_first:
        m.retract(events)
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
    start = node.start
    if not isinstance(start, ir.Decl) or type(start.value) is not ir.Index or node.step:
        return ONE
    place = m.scope.variables.get(m.word(start.name))
    item = memory.held(m, place) if place and isinstance(place.root, Cell) else VOID
    if item.term and item.term.op == "loop" and is_index(item):
        # Each thread counts from its own index, up to an end that isn't known.
        return m.math.binary("<", item, unknown(INT, INPUT))
    return VOID


def _widen(
    m: Machine,
    back: Exit,
    heads: dict[Cell, Value],
    counters: induction.Counters,
    serial: int,
    tried: set[Cell],
) -> bool:
    """Makes the heads cover the state after a turn. Returns whether the body must run again."""
    is_stable = True
    for cell, changed in back.changes.items():
        head, after = heads.get(cell, cell.value), changed
        if cell not in tried and (found := induction.observed(cell.value, head, after)):
            tried.add(cell)
            counters[induction.Slot(cell)], heads[cell], is_stable = found, found.value, False
            continue
        for slot in [each for each in counters if each.cell is cell]:
            if _has_advanced(m, slot.within(head), slot.within(after), counters[slot]):
                after = memory.updated(m, after, slot.path, slot.within(head))
            else:
                head = heads[cell] = memory.updated(m, head, slot.path, counters.pop(slot).start)
                is_stable = False
        if (widened := lattice.widen(head, after, serial)) is not head:
            heads[cell], is_stable = widened, False
    return not is_stable and m.has_budget()


def _has_advanced(m: Machine, head: Value, after: Value, counter: Counter) -> bool:
    expected = induction.advanced(m, head, counter.op, counter.step)
    return lattice.widen(expected, after, next_serial()) is expected
