"""Device functions that call themselves, directly or through others.

Most calls of a function's own name go to another overload or specialisation. So a call counts only
if nothing else could take it, and a cycle only if something can end it.
"""

from collections.abc import Iterator

from cudascope.analysis.context import Context, related_at
from cudascope.analysis.gpu.call_cycles import MAX_CYCLE, possible_cycles
from cudascope.analysis.semantics.built_in_types import FLOATS, INTEGERS
from cudascope.analysis.semantics.frames import Frame
from cudascope.analysis.semantics.type_info import TypeInfo
from cudascope.model import ir
from cudascope.model.hazard import Confidence, Example, Hazard, Rule
from cudascope.model.location import RelatedLocation
from cudascope.program.body import root_name
from cudascope.program.files import Symbol
from cudascope.program.scc import components
from cudascope.program.word_index import BY_PLACE
from cudascope.rules.framework.check import check

RECURSION = Rule(
    id="device-recursion",
    category="device-language",
    title="Recursion in device code",
    explanation=(
        "SYCL and the shader languages give a thread no call stack, so a function can't call "
        "itself, directly or through others. A call of another overload, or a template that "
        "counts down while compiling, is not recursion."
    ),
    confidence=Confidence.HIGH,
    fires=(Example("__device__ int gcd(int a, int b) { return b ? gcd(b, a % b) : a; }\n"),),
    quiet=(
        Example(
            "template <int N> __device__ float power(float x) {\n"
            "  if constexpr (N == 0) return 1.f; else return x * power<N - 1>(x);\n"
            "}\n"
        ),
    ),
)

CallInFrame = tuple[ir.Call, Frame]

_MAX_EXITS = 16


@check(RECURSION, over=possible_cycles)
def recursion(context: Context, functions: tuple[Symbol, ...]) -> Iterator[Hazard]:
    group = list(functions)
    sites = list(_sites(context, group))
    if not any(_may_be_skipped(*site) for site in sites):
        return
    calls: dict[Symbol, list[tuple[Symbol, CallInFrame]]] = {symbol: [] for symbol in group}
    for call, frame in sites:
        if callee := _callee(context, call, frame, group):
            calls[frame.symbol].append((callee, (call, frame)))
    edges = {symbol: [callee for callee, _ in found] for symbol, found in calls.items()}
    for cycle in components(group, edges.__getitem__):
        cycle.sort(key=BY_PLACE)
        inner = [site for symbol in cycle for callee, site in calls[symbol] if callee in cycle]
        if any(_may_be_skipped(*site) for site in inner):
            yield _hazard(context, cycle, inner)


def _sites(context: Context, group: list[Symbol]) -> Iterator[CallInFrame]:
    names = {symbol.name for symbol in group}
    for symbol in group:
        frame = context.resolver.frame(symbol)
        for call in frame.body.all(ir.Call):
            if call.name in names and not _is_global(call, symbol):
                yield call, frame


def _callee(context: Context, call: ir.Call, frame: Frame, group: list[Symbol]) -> Symbol | None:
    """The function of the group that takes a call, if no other could."""
    callees = context.resolver.callees(call, frame)
    likely = [each for each in callees if each in group and _is_same_instance(call, frame, each)]
    fitting = [each for each in callees if _fits(context, call, frame, each)] if likely else []
    return fitting[0] if len(fitting) == 1 and fitting[0] in likely else None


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


def _may_be_skipped(call: ir.Call, frame: Frame) -> bool:
    """Whether a run-time test stands around the call, or a return before it."""
    for node in frame.body.ancestors(call):
        is_test = isinstance(node, ir.If) and node.keyword != "constexpr"
        is_lazy = isinstance(node, ir.Binary) and node.op in ("&&", "||")
        if is_test or is_lazy or isinstance(node, ir.Choice | ir.Loop):
            return True
    exits = (jump for jump in frame.body.all(ir.Jump)[:_MAX_EXITS] if jump.end <= call.at)
    around = (node for jump in exits for node in frame.body.ancestors(jump))
    return any(isinstance(node, ir.If) and node.keyword != "constexpr" for node in around)


def _hazard(context: Context, cycle: list[Symbol], calls: list[CallInFrame]) -> Hazard:
    (call, frame), *others = calls
    symbol = frame.symbol
    through = ", ".join(f"`{each.name}`" for each in cycle if each is not symbol)
    related = [related_at(scope, other, "also part of the recursion") for other, scope in others]
    return context.hazard(
        RECURSION,
        frame,
        call,
        f"`{symbol.name}` calls itself{' through ' + through if through else ''}.",
        mask=context.conditions.device,
        related=[RelatedLocation(symbol.location, "the function"), *related[:MAX_CYCLE]],
        holders=cycle,
        # A constexpr function may only ever be evaluated while compiling.
        confidence=Confidence.LOW if "constexpr" in context.program.specifiers.of(symbol) else None,
    )
