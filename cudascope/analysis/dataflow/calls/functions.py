"""Runs the project's functions, once for each distinct set of abstract arguments."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from cudascope.analysis.dataflow.domains import lattice
from cudascope.analysis.dataflow.domains.paths import Guard
from cudascope.analysis.dataflow.domains.uniformity import INPUT, PARAMETER
from cudascope.analysis.dataflow.domains.values import (
    NOTHING,
    UNSET,
    UNTYPED,
    VOID,
    Cell,
    Function,
    Pack,
    Place,
    Scope,
    Site,
    Type,
    Value,
    constant,
    key_of,
    local,
    place_key,
    pointer_to,
    type_value,
    unknown,
)
from cudascope.analysis.dataflow.objects import classes, memory, references, types
from cudascope.analysis.dataflow.objects.conversions import convert
from cudascope.analysis.dataflow.state.control import converge
from cudascope.analysis.dataflow.state.flow import Target
from cudascope.analysis.dataflow.state.machine import COPY, DeadlineError, Machine
from cudascope.analysis.dataflow.syntax.statements import run
from cudascope.model import ir, limits
from cudascope.program.files import Symbol

#: The standard library's integer sequences, with the number of types that come before the numbers.
SEQUENCES = {
    "index_sequence": 0, "integer_sequence": 1, "make_index_sequence": 0, "make_integer_sequence": 1
}  # fmt: skip


class Argument(Struct):
    """An lvalue stays a place until it is known whether a reference takes it."""

    site: Site
    item: Place | Value

    def value(self, m: Machine) -> Value:
        item = self.item
        return memory.load(m, item, self.site) if isinstance(item, Place) else item


def enter(
    m: Machine, scope: Scope, arguments: Sequence[Argument], site: Site, is_root: bool = False
) -> Value:
    """Calls `scope.symbol`, whose explicit template arguments are bound in the scope."""
    symbol = scope.symbol
    code = m.code(symbol)
    m.entered.add(symbol)
    outer, m.scope = m.scope, scope
    if code.template:
        deduce(m, code, arguments)
        classes.bind_defaults(m, code.template, is_root)
    _bind(m, code.params, arguments, is_root)
    places = [scope.variables[each.name] for each in (*code.template, *code.params)]
    # The caller's locals that the callee can change.
    lent = [scope.variables[each.name] for each in code.params if "&" in each.type.words]
    if lent and "..." in code.params[-1].type.words:
        pack = memory.held(m, scope.variables[code.params[-1].name]).content
        lent += filter(None, pack.places if isinstance(pack, Pack) else ())
    if scope.this:
        places.append(scope.this)
        lent.insert(0, scope.this)
    shared = [place for place in lent if type(place.root) is Cell] if lent else lent
    key = (symbol, scope.of_class, m.block_key, *[_key(m, each) for each in places])
    if code.result and (code.result.pointers or _is_reference(code.result)):
        # The result may point into one of them, so equal contents aren't enough.
        key += tuple((place.root, place.path) for place in shared)
    elif code.initialisers:
        # So may a member that a constructor binds to one.
        key += tuple((place.root, place.path) for place in shared if place is not scope.this)

    def compute() -> tuple[Value, list[Value]]:
        m.calls.append(symbol)
        is_costly = not is_root and _may_give_up(m, symbol, places)
        result = _try(m, symbol, places) if is_costly else _run(m, code)
        m.calls.pop()
        return result, [memory.held(m, place) for place in shared]

    path, m.path = m.path, m.path.under(Guard(site, VOID))
    summary, is_reused = m.summarised(key, compute)
    result: Value = summary.result[0]
    m.scope, m.path = outer, path
    if is_reused:
        result = lattice.renewed(result, summary.serial)
        for place, output in zip(shared, summary.result[1], strict=False):
            memory.store(m, place, lattice.renewed(output, summary.serial), site)
    return replace(result, typed_at=site) if code.result and result.type.bits else result


def _run(m: Machine, code: ir.Code | ir.Lambda) -> Value:
    body, count = code.body, code.initialisers
    if count:
        for item in body.items[:count]:
            m.initialise(item)
        rest = ir.Block(body.at, body.end, body.items[count:])
        body = m.syntax.setdefault(("after initialisers", body), rest)
    return run_body(m, body, code.result)


def _is_reference(result: ir.Type) -> bool:
    """A `const` reference is as good as a copy."""
    return "&" in result.words and "const" not in result.words


def _may_give_up(m: Machine, symbol: Symbol, places: Sequence[Place]) -> bool:
    """Whether a call is followed only for its result, and has an argument that isn't known."""
    if not m.is_host and "constexpr" not in m.program.specifiers.of(symbol):
        return False
    values = [memory.held(m, each) for each in places if isinstance(each.root, Cell)]
    if any(isinstance(each.content, tuple) and each.content[0].closure for each in values):
        return False
    return any((each.terms and not each.content) or each.type.element for each in values)


def _try(m: Machine, symbol: Symbol, places: Sequence[Place]) -> Value:
    code, mark, depth, deadline = m.code(symbol), m.mark(), len(m.calls), m.deadline
    outer = m.scope, m.targets, m.declared, m.uncalled, m.statement, m.trailing, m.calls
    # A long table of cases would only use up the steps.
    is_long = len(m.program.body(symbol).nodes) > 2 * limits.RESULT_STEPS
    is_hopeless = is_long or symbol in m.given_up
    m.deadline = min(deadline, m.steps + (0 if is_hopeless else limits.RESULT_STEPS))
    try:
        return _run(m, code)
    except DeadlineError:
        m.scope, m.targets, m.declared, m.uncalled, m.statement, m.trailing, m.calls = outer
        m.rewind(mark)
        del m.calls[depth:]
        m.given_up.add(symbol)
    finally:
        m.deadline = deadline
    held = [each for each in places if isinstance(each.root, Cell)]
    given = lattice.depending_on([memory.held(m, each) for each in held])
    for place in held:
        memory.clobber(m, place, given)
    return unknown(UNTYPED, given.flags, given.sources)


def _key(m: Machine, place: Place) -> object:
    return key_of(memory.held(m, place)) if isinstance(place.root, Cell) else place_key(place)


def call_closure(
    m: Machine, function: Function, arguments: Sequence[Argument], site: Site
) -> Value:
    assert function.closure
    node, captured = function.closure
    m.uncalled.pop(function, None)
    m.called.add(captured)
    if node in m.calls or not m.has_budget():
        return unknown(UNTYPED, INPUT)
    outer, m.scope = m.scope, captured.copy()
    path, m.path = m.path, m.path.under(Guard(site, VOID))
    classes.bind(m, node.template, function.arguments)
    for param in node.template[len(function.arguments) :]:
        classes.bind(m, [param], [unknown(UNTYPED, 0, name=param.name)])
    _bind(m, node.params, arguments, False)
    m.calls.append(node)
    result = _run(m, node)
    m.calls.pop()
    m.scope, m.path = outer, path
    return result


def run_body(m: Machine, body: ir.Block, written: ir.Type | None) -> Value:
    type = types.written(m, written) if written else UNTYPED
    mark = m.mark()
    target = Target(mark, [], m.site(written) if written else None, type_value(type))
    target.is_reference = written is not None and _is_reference(written)
    outer = m.targets, m.declared, m.uncalled
    m.targets, m.declared, m.uncalled = {"return": target}, [], {}
    run(m, body)
    if m.has_destructors:
        m.destroy(0)
    last = m.exit(mark, NOTHING)
    # A lambda that is stored or returned has to be judged too.
    while m.uncalled:
        m.rewind(mark)
        function = next(iter(m.uncalled))
        assert function.closure
        node, captured = function.closure
        if function.name == "lambda" and captured in m.called:
            # A callee has run it, with the arguments that it really gets.
            del m.uncalled[function]
        else:
            call_closure(m, function, (), Site(captured.symbol, node))
    m.targets, m.declared, m.uncalled = outer
    result = converge(m, mark, [*target.exits, last], ("return", "break", "continue"))
    m.path = mark.path
    return unknown(type, INPUT) if result.content is UNSET or result is VOID else result


def deduce(m: Machine, code: ir.Code, arguments: Sequence[Argument]) -> None:
    """Binds the template parameters that the arguments' types give."""
    variables = m.scope.variables
    missing = {param.name: param for param in code.template if param.name not in variables}
    for param, argument in zip(code.params, arguments, strict=False) if missing else ():
        written, type = param.type, argument.item.type
        match param.dims:
            case (ir.Name(id=extent), *_) if extent in missing and type.length:
                classes.bind(m, [missing.pop(extent)], [constant(type.length)])
        for _ in range(written.pointers):
            type = type.element or UNTYPED
        if type.is_array and type.element:
            type = pointer_to(type.element)
        given = type.of_class.arguments if type.of_class else ()
        pairs = [(written.name, type_value(type)), *zip(written.name.args, given, strict=False)]
        match written.name.args:
            case (*_, ir.Unary(op="...", operand=ir.Name(id=pack))) if pack in missing:
                if m.scope.symbol in m.active and (numbers := _sequence(type)):
                    classes.bind(m, [missing.pop(pack)], numbers)
        for name, value in pairs:
            is_known = type is not UNTYPED and "..." not in written.words
            if is_known and isinstance(name, ir.Name) and name.id in missing:
                classes.bind(m, [missing.pop(name.id)], [value])


def _sequence(type: Type) -> Sequence[Value]:
    """The numbers in one of the standard library's integer sequences."""
    if type.name not in SEQUENCES or type.symbol or not type.of_class:
        return ()
    given = type.of_class.arguments[SEQUENCES[type.name] :]
    if type.name.startswith("make_") and given:
        count = given[-1].constant or 0
        return [constant(n, literals=given[-1].literals) for n in range(count if count < 65 else 0)]
    return given


def _bind(
    m: Machine, params: Sequence[ir.Decl], arguments: Sequence[Argument], is_root: bool
) -> None:
    for position, param in enumerate(params):
        site, words = m.site(param), param.type.words
        type = _parameter_type(m, param)
        is_deduced = param.type.name.id in m.scope.variables
        if "..." in words:
            rest = arguments[position:]
            lent = [_lent(each.item) for each in rest if "&" in words and "const" not in words]
            pack = Pack(tuple(each.value(m) for each in rest), (), tuple(lent))
            value = Value(UNTYPED, None, content=pack)
        elif position < len(arguments):
            item = arguments[position].item
            if (
                "&" in words
                and isinstance(item, Place)
                and references.is_aliased(m, item, type, words)
            ):
                m.scope.variables[param.name] = item if item.type.name else replace(item, type=type)
                continue
            value = arguments[position].value(m)
            if value.type.of_class and "&" not in words and isinstance(item, Place):
                value = m.special_member(COPY, value, site) or value
            is_same = is_deduced and value.type == type
            value = value if is_same else convert(m, value, type, site)
        elif param.value:
            value = convert(m, m.evaluate(param.value), type, site)
            value = replace(value, flags=value.flags | PARAMETER) if is_root else value
        else:
            value = unknown(type, PARAMETER | INPUT if is_root else INPUT, name=param.name)
            value.typed_at = site
        # A reference to a base still has the derived class's virtual functions.
        is_object = "&" in words and value.type.symbol
        declared = type if type.name and not is_object else None
        m.scope.variables[param.name] = local(value, declared, site)


def _lent(item: Place | Value) -> Place | None:
    return item if isinstance(item, Place) and isinstance(item.root, Cell) else None


def _parameter_type(m: Machine, param: ir.Decl) -> Type:
    type, _ = types.declared(m, param)
    return pointer_to(type.element) if type.is_array and type.element else type
