"""Device functions that call themselves, directly or through others.

Most calls of a function's own name go to another overload or specialisation. So a call counts only
if nothing else could take it, and a cycle only if something can end it.
"""

import re
from collections.abc import Iterator
from functools import cache

from cudascope.analysis.context import Context, step
from cudascope.analysis.device import is_run_on_device
from cudascope.analysis.types import FLOATS, INTEGERS, TypeInfo
from cudascope.model import ir
from cudascope.model.hazard import Confidence, Hazard
from cudascope.model.index import Kind
from cudascope.model.location import Step
from cudascope.program.body import root_name
from cudascope.program.closure import components
from cudascope.program.files import Symbol
from cudascope.program.flow import Frame
from cudascope.rules.device_language.rules import RECURSION

Calls = dict[Symbol, list[tuple[Symbol, ir.Call]]]

_CALLED = re.compile(r"\b(\w++)\s*+(?:<[\w\s,]*+>\s*+)?\(")
_MAX_OVERLOADS = 4
_MAX_CYCLE = 12


def recursion(context: Context) -> Iterator[Hazard]:
    calls: Calls = {}
    for group in _suspects(context):
        calls |= {symbol: list(_calls(context, symbol, group)) for symbol in group}
    for cycle in components(calls, lambda symbol: [callee for callee, _ in calls[symbol]]):
        cycle.sort(key=lambda symbol: symbol.id)
        inner = [(s, call) for s in cycle for callee, call in calls[s] if callee in cycle]
        frames = [(call, context.flow.frame(symbol)) for symbol, call in inner]
        if any(_may_be_skipped(*each) for each in frames):
            yield _hazard(context, cycle, frames)


def _suspects(context: Context) -> Iterator[list[Symbol]]:
    """Groups of functions whose mentions allow a cycle, found without reading their IR."""
    program, reach = context.program, context.reach

    @cache
    def is_plain(symbol: Symbol) -> bool:
        if symbol.kind is not Kind.FUNCTION or not is_run_on_device(context, symbol):
            return False
        return len(program.names.lookup(symbol.name, symbol)) <= _MAX_OVERLOADS

    def callees(symbol: Symbol) -> list[Symbol]:
        return [each for each in reach.uses(symbol) if is_plain(each)]

    # Outside a class, a longer cycle needs a forward declaration.
    declared = {s.qualified for s in program.symbols if s.kind is Kind.PROTOTYPE}
    functions = [s for s in program.symbols if s.kind is Kind.FUNCTION and context.is_analysed(s)]
    roots = [
        s
        for s in functions
        if (s in reach.masks or s.qualified in declared or _repeats_name(s)) and is_plain(s)
    ]
    for group in components(roots, callees):
        if len(group) <= _MAX_CYCLE and (len(group) > 1 or _repeats_name(group[0])):
            yield group


def _repeats_name(function: Symbol) -> bool:
    """Whether its name is called in it, besides standing in its head."""
    name, text = function.name, function.definition.text
    if text.count(name) < 2 or not name.isidentifier():
        return False
    return _CALLED.findall(text).count(name) > 1


def _calls(
    context: Context, symbol: Symbol, group: list[Symbol]
) -> Iterator[tuple[Symbol, ir.Call]]:
    frame = context.flow.frame(symbol)
    names = {each.name for each in group}
    for call in frame.body.all(ir.Call):
        if call.name in names and not _is_global(call, symbol):
            callees = context.flow.callees(call, frame)
            fitting = [each for each in callees if _fits(context, call, frame, each)]
            if (
                len(fitting) == 1
                and fitting[0] in group
                and _is_same_instance(call, frame, fitting[0])
            ):
                yield fitting[0], call


def _is_global(call: ir.Call, caller: Symbol) -> bool:
    """Whether it is `::f()` in a scope. The IR shows that only by the name's length."""
    name = call.callee
    is_plain = isinstance(name, ir.Name) and not name.owner and not name.args
    return is_plain and bool(caller.scope) and name.end - name.at > len(call.name)


def _fits(context: Context, call: ir.Call, frame: Frame, callee: Symbol) -> bool:
    inner = context.flow.frame(callee)
    params = inner.body.code.params
    if not sum(not param.value for param in params) <= len(call.args) <= len(params):
        return False
    for param, arg in zip(params, call.args, strict=False):
        taken, given = context.types.of(param, inner), context.types.of(arg, frame)
        if taken and given and not any(_converts(a, b, arg) for a in given for b in taken):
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
    """A template that is given other types or numbers is another function."""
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
    """Whether it is arithmetic on something declared like the parameter, or a link from it."""
    while isinstance(arg, ir.Binary):
        arg = arg.left
    name = root_name(arg) if param.type.pointers else arg
    declared = frame.body.binding(name) if isinstance(name, ir.Name) else ()
    return any(each.type.name.id == param.type.name.id for each in declared)


def _may_be_skipped(call: ir.Call, frame: Frame) -> bool:
    """Whether a run-time test stands around the call, or a return before it."""
    for node in frame.body.ancestors(call):
        is_test = isinstance(node, ir.If) and node.keyword != "constexpr"
        is_lazy = isinstance(node, ir.Binary) and node.op in ("&&", "||")
        if is_test or is_lazy or isinstance(node, ir.Choice | ir.Loop):
            return True
    tests = (node for node in frame.body.all(ir.If) if node.keyword != "constexpr")
    return any(
        test.end <= call.at and any(isinstance(node, ir.Jump) for node in ir.walk(test))
        for test in tests
    )


def _hazard(context: Context, cycle: list[Symbol], calls: list[tuple[ir.Call, Frame]]) -> Hazard:
    (call, frame), *others = calls
    symbol = frame.symbol
    through = ", ".join(f"`{each.name}`" for each in cycle if each is not symbol)
    related = [step(scope, other, "also part of the recursion") for other, scope in others]
    return context.hazard(
        RECURSION,
        frame,
        call,
        f"`{symbol.name}` calls itself{' through ' + through if through else ''}.",
        mask=context.conditions.device,
        related=[Step(symbol.location, "the function"), *related[:_MAX_CYCLE]],
        holders=cycle,
        # It may only ever be evaluated while compiling.
        confidence=Confidence.LOW if "constexpr" in context.program.specifiers.of(symbol) else None,
    )
