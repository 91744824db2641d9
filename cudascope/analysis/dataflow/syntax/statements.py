"""Runs blocks, branches and jumps."""

from itertools import groupby

from msgspec.structs import replace

from cudascope.analysis.dataflow.builtins import host_widths
from cudascope.analysis.dataflow.domains import lattice
from cudascope.analysis.dataflow.domains.clamps import narrowed
from cudascope.analysis.dataflow.domains.paths import Guard
from cudascope.analysis.dataflow.domains.uniformity import BY_WARP, COUNTER
from cudascope.analysis.dataflow.domains.values import (
    NOTHING,
    VOID,
    Cell,
    Place,
    Site,
    Value,
    local,
    type_value,
)
from cudascope.analysis.dataflow.events import Branch, Sync
from cudascope.analysis.dataflow.objects import memory, types
from cudascope.analysis.dataflow.objects.conversions import convert
from cudascope.analysis.dataflow.state import macro_heads
from cudascope.analysis.dataflow.state.control import converge
from cudascope.analysis.dataflow.state.flow import Exit, Target
from cudascope.analysis.dataflow.state.machine import DeadlineError, Machine
from cudascope.analysis.dataflow.state.macro_heads import Trailing
from cudascope.analysis.dataflow.syntax import gotos, operators, switches
from cudascope.analysis.dataflow.syntax.dead_paths import is_judged_if_dead
from cudascope.model import ir
from cudascope.program.body import is_fatal

_Group = tuple[int, list[ir.Node]]


def block(m: Machine, node: ir.Block) -> Value:
    count, trailing = len(m.declared), m.trailing
    if trailing and macro_heads.is_missing(m.scope.symbol, node):
        value = _trailing(m, trailing)
    else:
        value = run(m, node)
    if m.has_destructors:
        m.destroy(count)
    m.forget(count)
    return value


def _trailing(m: Machine, trailing: Trailing) -> Value:
    """Runs the body of a macro's loop or branch, in which that macro may be used again."""
    calls, m.calls, m.trailing = m.calls, trailing.calls, trailing.outer
    value = m.within(trailing.scope, _statement, m, trailing.statement)
    m.calls, m.trailing = calls, trailing
    return value


def _after_macro(m: Machine, node: ir.If) -> Value:
    """Runs a macro's use, and the next statement: as its body, or else after it."""
    outer = m.trailing
    m.trailing = trailing = Trailing(node.test, node.then, m.scope, list(m.calls), outer)
    _statement(m, node.test)
    m.trailing = outer
    return VOID if trailing.is_taken else _statement(m, node.then)


def run(m: Machine, node: ir.Node) -> Value:
    """Runs a block's statements in the scope around it. Gives the last one's value."""
    if type(node) is not ir.Block:
        return m.evaluate(node)
    value, first = VOID, len(m.declared)
    for branch, items in _groups(m, node):
        if branch < 0:
            for item in items:
                value = _statement(m, item)
        else:
            value = _conditional(m, branch, items, first) or value
    return value


def _statement(m: Machine, node: ir.Node) -> Value:
    if node in m.skipped or (m.path.dead and not _matters_if_dead(m, node)):
        return VOID
    if m.steps > m.deadline:
        raise DeadlineError
    outer, m.statement = m.statement, node
    value = m.evaluate(node)
    while m.temporaries and m.temporaries[-1][0] is node:
        m.special_member("~", *m.temporaries.pop()[1:])
    m.statement = outer
    if m.is_host and is_fatal(node):
        m.path = m.path.ended(m.site(node))
    if type(node) is ir.Name and type(value.content) is tuple and m.scope.outer is None:
        # A macro that isn't defined here stands as a statement.
        m.events.append(Sync(m.site(node), m.path, "unseen"))
    return value


def _matters_if_dead(m: Machine, node: ir.Node) -> bool:
    # A macro in a `switch` may hold its next label.
    return is_judged_if_dead(m, node) or ("case" in m.targets and switches.is_macro(m, node))


def _groups(m: Machine, node: ir.Block) -> list[_Group]:
    """Runs of statements, each with the branch of an `#if` that it is in, or -1."""
    found: list[_Group] | None = m.syntax.get(node)
    if found is None:
        symbol, branch_at = m.scope.symbol, m.program.conditions.branch_at
        statements = gotos.structured(node)
        found = [(-1, statements)]
        if symbol.file.untracked_unit.branches and not symbol.expansion:
            own = branch_at(symbol.file, node.at)
            runs = groupby(statements, lambda item: branch_at(symbol.file, item.at))
            found = [(-1 if branch == own else branch, list(items)) for branch, items in runs]
        found = m.syntax[node] = [(at, macro_heads.paired(symbol, items)) for at, items in found]
    return found


def _conditional(m: Machine, branch: int, items: list[ir.Node], first: int) -> Value | None:
    """Runs the statements under an `#if`, as a branch if its test isn't known."""
    symbol, value = m.scope.symbol, None
    if not m.holds(m.program.branch_mask(symbol, items[0].at)):
        return None
    is_sure = m.holds(m.program.conditions.truth(symbol.file, branch).sure)
    mark, count = m.mark(), len(m.declared)
    if not is_sure:
        branches, chain = symbol.file.untracked_unit.branches, [branch]
        while branches[chain[-1]].previous >= 0:
            chain.append(branches[chain[-1]].previous)
        group = (symbol.file, chain[-1])
        m.path = m.path.under(m.alternative(m.site(items[0]), group, len(chain) - 1))
    for item in items:
        value = _statement(m, item)
    if not is_sure:
        converge(m, mark, [m.exit(mark), Exit({}, mark.path)], ())
        earlier = {name for name, _ in m.declared[first:count]}
        for name, twin in m.declared[count:]:
            if twin and name in earlier:
                _join_twins(m.scope.variables[name], twin)
    return value


def _join_twins(place: Place, twin: Place) -> None:
    """Two branches of an `#if` declare one variable."""
    if isinstance(place.root, Cell) and isinstance(twin.root, Cell):
        place.root.value = lattice.join([place.root.value, twin.root.value])


def alias(m: Machine, node: ir.Alias) -> Value:
    value = types.aliased(m, node)
    if node.name and value is not VOID:
        is_import = node.name == node.type.name.id
        type = types.named(value)
        is_namespace = not (node.type.name.args or type.symbol or type.size or node.dims)
        if is_import or not (is_namespace and isinstance(value.content, tuple)):
            named = value if is_import or not type.name or type.is_array else type_value(type)
            m.declare(m.word(node.name), local(named))
    return VOID


def branch(m: Machine, node: ir.If) -> Value:
    if node.keyword == "goto":
        return _up_to_label(m, node)
    if node.keyword == "macro":
        return _after_macro(m, node)
    count = len(m.declared)
    test = run(m, node.test)
    if node.keyword == "switch":
        switches.switch(m, node, host_widths.named_width(m, node.test, test))
    else:
        _if(m, node, m.path.settled(operators.condition(m, test, node.test)))
    m.forget(count)
    return VOID


def _up_to_label(m: Machine, node: ir.If) -> Value:
    """Runs the statements that a `goto` may skip. What they declare stays in scope."""
    assert isinstance(node.test, ir.Case)
    label, outer, target = node.test.label, m.targets, Target(m.mark())
    m.targets = {**outer, label: target}
    run(m, node.then)
    m.targets = outer
    converge(m, target.mark, [*target.exits, m.exit(target.mark)], (label,))
    return VOID


def _if(m: Machine, node: ir.If, test: Value) -> None:
    # A table of constants is often a long series of tests that fail.
    is_skipped = test.truth is False and node.otherwise is None and node.keyword != "constexpr"
    if is_skipped and not _matters_if_dead(m, node.then):
        return
    mark, site = m.mark(), m.statement_site(node)
    guards, exits = [], []
    for outcome, side in ((True, node.then), (False, node.otherwise)):
        guards.append(Guard(site, test, outcome))
        m.path = mark.path.under(guards[-1])
        if test.flags & COUNTER and not test.flags & BY_WARP:
            _narrow_counters(m, node.test, test, outcome)
        is_discarded = node.keyword == "constexpr" and test.truth is (not outcome)
        if side and node.keyword == "constexpr":
            m.events.append(Branch(m.site(side), m.path, is_discarded))
        if side and not is_discarded:
            _statement(m, side)
        exits.append(m.exit(mark))
        m.rewind(mark)
    before = {cell: cell.value for each in exits for cell in each.changes}
    converge(m, mark, exits, (), test)
    if test.truth is not None:
        return
    jumps = [_jump_from(each, guard) for each, guard in zip(exits, guards, strict=True)]
    if test.terms and not any(jumps):
        _keep_flags(m, before, exits, test)
    for guard, own, jump in zip(guards, exits, reversed(jumps), strict=True):
        if jump and own.path.dead == mark.path.dead:
            is_certain = all(each is own or each.path.dead > own.path.dead for each in exits)
            m.path = m.path.under(Guard(site, test, guard.outcome, jump, is_certain))


def _narrow_counters(m: Machine, node: ir.Node, test: Value, outcome: bool) -> None:
    for name in node.children() if type(node) is ir.Binary else ():
        place = m.scope.variables.get(name.id) if type(name) is ir.Name else None
        if place and not place.path and isinstance(cell := place.root, Cell):
            is_geometric = cell.value.term and cell.value.term.op == "loop"
            if is_geometric and (value := narrowed(cell.value, test, outcome)) is not cell.value:
                m.write(cell, value)


def _keep_flags(m: Machine, before: dict[Cell, Value], exits: list[Exit], test: Value) -> None:
    """A variable that is 1 on one side of a branch and 0 on the other equals the test."""
    for cell, old in before.items():
        sides = tuple(each.changes.get(cell, old).constant for each in exits)
        if sides in ((1, 0), (0, 1)):
            flag = test if sides[0] else m.math.unary("!", test)
            m.write(cell, replace(flag, type=cell.value.type, typed_at=cell.value.typed_at))


def _jump_from(exit: Exit, guard: Guard) -> Site | None:
    """A jump that some threads take on one side of a branch."""
    if exit.path.jump:
        return exit.path.jump
    for each in exit.path.guards():
        if each is guard or each.jump:
            return each.jump
    return None


def _returned(m: Machine, node: ir.Node, target: Target | None) -> Value:
    if target is None:
        return m.evaluate(node)
    found = m.locate(node) if target.is_reference else m.evaluate(node)
    if isinstance(found, Place):
        return memory.reference_to(found)
    return convert(m, found, target.value.type, target.subject)


def jump(m: Machine, node: ir.Jump) -> Value:
    target = m.targets.get(node.label or node.keyword)
    value = _returned(m, node.value, target) if node.value else NOTHING
    if target is not None:
        if m.has_destructors and node.keyword == "return":
            m.destroy(0)
        if m.path.dead == target.mark.path.dead:
            target.exits.append(m.exit(target.mark, value))
        m.path = m.path.ended(m.site(node))
    return VOID
