"""Finds the cycles of calls within a group of functions, from their IR.

Most calls of a function's own name go to another overload or specialisation. So a call counts only
if nothing else could take it, and a cycle only if something can end it.
"""

from collections.abc import Collection, Iterator
from functools import cache
from itertools import islice
from typing import NamedTuple

from cudascope.analysis.context import Context
from cudascope.analysis.gpu.call_cycles import has_test
from cudascope.analysis.semantics.built_in_types import FLOATS, INTEGERS
from cudascope.analysis.semantics.frames import Frame
from cudascope.analysis.semantics.type_info import TypeInfo
from cudascope.model import ir, limits
from cudascope.program.body import Body, root_name
from cudascope.program.files import Symbol
from cudascope.program.scc import components
from cudascope.program.walks import at_most
from cudascope.program.word_index import BY_PLACE


class Cycle(NamedTuple):
    """Functions that call one another, in source order, and those calls."""

    functions: list[Symbol]
    calls: list[tuple[ir.Call, Frame]]


def cycles_among(context: Context, functions: Collection[Symbol]) -> Iterator[Cycle]:
    group, names = set(functions), {symbol.name for symbol in functions}
    frame_of = context.resolver.frame

    def sites(caller: Symbol) -> Iterator[ir.Call]:
        calls = frame_of(caller).body.all(ir.Call)
        return (call for call in calls if call.name in names and not _is_global(call, caller))

    @cache
    def callees(caller: Symbol) -> dict[ir.Call, Symbol]:
        found = {call: _callee(context, call, frame_of(caller), group) for call in sites(caller)}
        return {call: callee for call, callee in found.items() if callee}

    # A cycle that can end has a call that may be skipped, so the search starts from those.
    skipped = {
        caller: found
        for caller in filter(has_test, functions)
        if (found := _may_be_skipped(list(sites(caller)), frame_of(caller).body))
    }
    for cycle in components(skipped, lambda caller: callees(caller).values()):
        members = set(cycle)
        cycle.sort(key=BY_PLACE)
        calls = [(c, frame_of(s)) for s in cycle for c, to in callees(s).items() if to in members]
        if any(call in skipped.get(frame.symbol, ()) for call, frame in calls):
            yield Cycle(cycle, calls)


def _callee(context: Context, call: ir.Call, frame: Frame, group: set[Symbol]) -> Symbol | None:
    """The function of the group that takes a call, if no other could."""
    callees = context.resolver.callees(call, frame)
    if not any(each in group and _is_same_instance(call, frame, each) for each in callees):
        return None
    overloads = at_most(frame.symbol, callees, limits.READERS)
    fitting = list(islice((each for each in overloads if _fits(context, call, frame, each)), 2))
    is_sole = len(fitting) == 1 and len(callees) <= limits.READERS and fitting[0] in group
    return fitting[0] if is_sole and _is_same_instance(call, frame, fitting[0]) else None


def _is_global(call: ir.Call, caller: Symbol) -> bool:
    """Whether a call is `::f()` inside a scope. The IR shows that only by the name's length."""
    name = call.callee
    is_plain = isinstance(name, ir.Name) and not name.owner and not name.args
    return is_plain and bool(caller.scope) and name.end - name.at > len(call.name)


def _fits(context: Context, call: ir.Call, frame: Frame, callee: Symbol) -> bool:
    inner = context.resolver.frame(callee)
    params = inner.body.code.params
    if not sum(not param.value for param in params) <= len(call.args) <= len(params):
        return False
    for param, arg in zip(params, call.args, strict=False):
        taken = context.types.of(param, inner)
        given = context.types.of(arg, frame) if taken else []
        if given and not any(_converts(a, b, arg) for a in given for b in taken):
            return False
    return True


def _converts(given: TypeInfo, taken: TypeInfo, arg: ir.Node) -> bool:
    if given.pointers != taken.pointers or isinstance(arg, ir.Number):
        return isinstance(arg, ir.Number) or given.name in ("nullptr", "NULL")
    if given.symbol and taken.symbol:
        return True
    is_number = not given.pointers and any(
        {given.name, taken.name} <= t.keys() for t in (INTEGERS, FLOATS)
    )
    return given.name == taken.name or is_number


def _is_same_instance(call: ir.Call, frame: Frame, callee: Symbol) -> bool:
    """Whether a call stays in one instance. Other template arguments make another function."""
    template = callee.definition.template.split()
    named = call.callee
    if (
        isinstance(named, ir.Name)
        and named.owner
        and (named.owner.args or frame.symbol.scope != callee.scope)
    ):
        return not named.owner.args and not template
    if not template:
        return True
    code = frame.body.code
    own = {param.name for param in code.template}
    written = named.args if isinstance(named, ir.Name | ir.Member) else ()
    if "<>" in template or not all(isinstance(a, ir.Name) and a.id in own for a in written):
        return False
    if len(written) == len(template) or callee is not frame.symbol:
        return True
    deduced = own - {a.id for a in written if isinstance(a, ir.Name)}
    for param, arg in zip(code.params, call.args, strict=False):
        is_deduced = any(isinstance(n, ir.Name) and n.id in deduced for n in ir.walk(param.type))
        if is_deduced and ("..." in param.type.words or not _keeps_type(arg, param, frame)):
            return False
    return True


def _keeps_type(arg: ir.Node, param: ir.Decl, frame: Frame) -> bool:
    """Whether an argument has the parameter's type, as `n - 1` and `node->next` do."""
    while isinstance(arg, ir.Binary):
        arg = arg.left
    name = root_name(arg) if param.type.pointers else arg
    declared = frame.body.binding(name) if isinstance(name, ir.Name) else ()
    return any(each.type.name.id == param.type.name.id for each in declared)


def _may_be_skipped(calls: list[ir.Call], body: Body) -> set[ir.Call]:
    """Those of the calls that have a run-time test around them, or a tested jump before them."""
    jumps = body.all(ir.Jump) if calls else ()
    first_exit = next((jump for jump in jumps if any(map(_is_branch, body.ancestors(jump)))), None)
    return {
        call
        for call in calls
        if (first_exit and first_exit.end <= call.at) or any(map(_is_test, body.ancestors(call)))
    }


def _is_branch(node: ir.Node) -> bool:
    return isinstance(node, ir.If) and node.keyword != "constexpr"


def _is_test(node: ir.Node) -> bool:
    is_lazy = isinstance(node, ir.Binary) and node.op in ("&&", "||")
    return is_lazy or _is_branch(node) or isinstance(node, ir.Choice | ir.Loop)
