"""Runs a `switch`, whose labels each lead into its body."""

from cudascope.analysis.dataflow.domains.paths import Guard
from cudascope.analysis.dataflow.domains.values import (
    BOOL,
    VOID,
    Value,
    unknown,
)
from cudascope.analysis.dataflow.state.control import converge
from cudascope.analysis.dataflow.state.flow import Exit, Target
from cudascope.analysis.dataflow.state.machine import Machine
from cudascope.model import ir


def switch(m: Machine, node: ir.If, value: Value) -> None:
    outer, mark = m.targets, m.mark()
    target = Target(mark, [], m.site(node), value)
    m.targets = {**outer, "break": target, "case": target}
    # Only its labels lead into the body. Where unknown macros hide them, all of it counts.
    items = node.then.items if isinstance(node.then, ir.Block) else ()
    if items and (type(items[0]) is ir.Case or is_macro(m, items[0])):
        m.path = mark.path.ended()
    m.evaluate(node.then)
    _note_departure(m, target)
    exits = [*target.exits, m.exit(mark), *([] if target.is_covered else [Exit({}, mark.path)])]
    m.targets = outer
    converge(m, mark, exits, ("break",), value)
    for guard in target.departures if value.constant is None else ():
        m.path = m.path.under(guard)


def _note_departure(m: Machine, target: Target) -> None:
    """Where a case has ended in a `return`, the other threads go on without its own."""
    jump, mark = m.path.jump, target.mark
    if jump and getattr(jump.node, "keyword", "break") != "break":
        label = next((g for g in m.path.guards(mark.path) if g.statement == target.subject), None)
        if label and m.path.dead == mark.path.dead + 1:
            target.departures.append(Guard(label.statement, label.test, False, jump, False))


def case(m: Machine, node: ir.Case) -> Value:
    target = m.targets.get("case")
    if node.label or target is None or target.subject is None:
        return VOID
    _note_departure(m, target)
    mark, subject = target.mark, target.value
    if node.value:
        test = m.math.binary("==", subject, m.evaluate(node.value))
    else:
        test = unknown(BOOL, subject.flags, subject.sources)
    entry = mark.path.under(Guard(target.subject, test))
    is_open = not (target.is_covered and subject.constant is not None)
    falls_through = m.path.dead == mark.path.dead
    exits = [m.exit(mark), Exit({}, entry if is_open else entry.ended())]
    m.merge(mark, exits, subject)
    if falls_through:
        # Threads also arrive from the label before, so this label's test says nothing of them.
        m.path = mark.path.under(Guard(target.subject, unknown(BOOL, subject.flags)))
    else:
        m.path = exits[1].path
    target.is_covered |= node.value is None or test.truth is True
    return VOID


def is_macro(m: Machine, node: ir.Node) -> bool:
    if type(node) is ir.If and node.keyword == "macro":
        return is_macro(m, node.test) or is_macro(m, node.then)
    name = node.name if isinstance(node, ir.Call) else getattr(node, "id", "")
    return bool(m.names.macros(m.word(name), m.scope.function.file))
