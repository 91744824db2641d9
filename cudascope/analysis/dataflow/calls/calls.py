"""Evaluates a call: of a macro, a function, a lambda, a constructor or something external."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import TypeVar

from msgspec.structs import replace

from cudascope.analysis.dataflow.builtins import externals, half_waves, launches
from cudascope.analysis.dataflow.calls import callees, functions, template_calls
from cudascope.analysis.dataflow.calls.functions import Argument
from cudascope.analysis.dataflow.domains import lattice, uniformity
from cudascope.analysis.dataflow.domains.values import (
    A_TYPE,
    REFERENCE,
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
    local,
    unknown,
)
from cudascope.analysis.dataflow.events import Call, Sync
from cudascope.analysis.dataflow.objects import classes, local_classes, memory, types
from cudascope.analysis.dataflow.objects.conversions import convert
from cudascope.analysis.dataflow.state.machine import COPY, Machine
from cudascope.analysis.dataflow.syntax import aggregates, expressions, names, statements
from cudascope.analysis.semantics.jitify import configuration
from cudascope.model import ir, limits
from cudascope.model.index import MACRO
from cudascope.program.files import Symbol
from cudascope.program.source_text import text_of

Choice = TypeVar("Choice")
#: With more overloads left than this, a call's result is unknown.
_MOST_OVERLOADS = 3
#: These make an object, and a pointer that owns it.
_OWNERS = ("make_unique", "make_shared")


def call(m: Machine, node: ir.Call) -> Value:
    result = _result(m, node)
    return memory.read(m, memory.pointee(result), node) if result.type is REFERENCE else result


def locate_call(m: Machine, node: ir.Call) -> Place | Value:
    return referent(_result(m, node))


def assembly(m: Machine, node: ir.Asm) -> Value:
    externals.assembly(m, node)
    if node.template.strip(" ;\n\t") == "exit":
        statements.jump(m, ir.Jump(node.at, node.end, "return"))
    return VOID


def referent(result: Value) -> Place | Value:
    return memory.pointee(result) if result.type is REFERENCE else result


def _result(m: Machine, node: ir.Call) -> Value:
    site, callee = Site(m.scope.symbol, node), node.callee
    if isinstance(callee, ir.Member):
        if m.is_host and (configure := configuration(node)):
            sizes = [each.value(m) for each in arguments(m, configure.args)]
            return launches.report(m, site, VOID, sizes, ())
        name = m.word(callee.field)
        owner = expressions.owner(m, callee.base, name)
        if name == "operator()" and (closure := _closure_in(m, owner)):
            m.uncalled.pop(closure, None)
            closure = replace(closure, arguments=names.template_arguments(m, callee.args))
            return invoke(m, closure, arguments(m, node.args), site)
        found = names.member(m, callee, owner, name)
        if (
            isinstance(found, Value)
            and isinstance(found.content, tuple)
            and found.content[0].closure
        ):
            return call_method(m, owner, name, arguments(m, node.args), site) or VOID
        if isinstance(found, Place) and not found.declared_at:
            _note_unresolved(m, owner)
            return externals.method(m, owner, name, arguments(m, node.args), site)
    else:
        found = m.locate(callee)
    value = memory.load(m, found, site) if isinstance(found, Place) else found
    if value.sources:
        m.unresolved.append(value)
    if isinstance(value.content, tuple):
        return m.either(site, _call, _few(m, value.content), node, site, flags=value.flags)
    given = arguments(m, node.args)
    if value.content is A_TYPE:
        return _temporary(m, construct(m, value.type, given, site), site)
    owner = found if isinstance(found, Place) else local(value)
    if owner.type.of_class:
        if result := call_method(m, owner, "operator()", given, site):
            return result
        symbols, declarer = classes.members(m, owner.type.of_class, "operator()")
        if symbols:
            return invoke(m, Function("operator()", symbols, (), declarer, owner), given, site)
    return externals.method(m, owner, "operator()", given, site)


def _temporary(m: Machine, made: Value, site: Site) -> Value:
    """An object that no variable takes is destroyed when its statement ends."""
    of_class, statement = made.type.of_class, m.statement
    is_dropped = (
        isinstance(statement, ir.Call | ir.Cast) and statement.at <= site.node.at < statement.end
    )
    if of_class and is_dropped and classes.may_have_destructor(m, of_class):
        m.temporaries.append((statement, made, site))
    return made


def _few(m: Machine, choices: Sequence[Choice]) -> Sequence[Choice]:
    """As many of a pointer's targets, or of a macro's definitions, as the budget allows."""
    m.is_exhausted |= len(choices) > limits.ALTERNATIVES
    return choices[: limits.ALTERNATIVES]


def _closure_in(m: Machine, place: Place) -> Function | None:
    content = memory.held(m, place).content if isinstance(place.root, Cell) else None
    return content[0] if isinstance(content, tuple) and content[0].closure else None


def _note_unresolved(m: Machine, owner: Place) -> None:
    if not owner.type.name and isinstance(owner.root, Cell):
        m.unresolved.append(owner.root.value)


def _call(m: Machine, function: Function, node: ir.Call, site: Site) -> Value:
    macros = function.symbols
    if macros and macros[0].kind is MACRO:
        first = len(m.events)
        macros = tuple({text_of(each): each for each in macros}.values()) if macros[1:] else macros
        value = m.either(site, _expand, _few(m, macros), m.spread(node.args), site)
        if m.is_host:
            launches.note_macro(m, first, site)
        return value
    if any(type(each) is ir.Choice for each in node.args) and callees.writes_to_arguments(
        m, function
    ):
        return invoke(
            m, function, _located(m, m.spread(node.args), expressions.locate_target), site
        )
    return invoke(m, function, arguments(m, node.args), site)


def _expand(m: Machine, macro: Symbol, given: list[tuple[ir.Node, Scope]], site: Site) -> Value:
    bound = {
        param.name: tuple(given[at:] if "..." in param.type.words else given[at : at + 1])
        for at, param in enumerate(m.code(macro).params)
    }
    if macro.name in half_waves.MACROS and half_waves.is_for_amd(macro):
        return half_waves.result(macro.name, [each.value(m) for each in _located(m, given)], site)
    return m.expand(macro, bound)


def arguments(m: Machine, nodes: Sequence[ir.Node]) -> list[Argument]:
    return _located(m, m.spread(nodes)) if nodes else []


def _located(
    m: Machine,
    nodes: list[tuple[ir.Node, Scope]],
    locate: Callable[[Machine, ir.Node], Place | Value] = Machine.locate,
) -> list[Argument]:
    found, outer = [], m.scope
    for node, scope in nodes:
        m.scope = scope
        site, item = Site(scope.symbol, node), locate(m, node)
        is_pack = type(node) is ir.Unary and node.op == "..."
        if is_pack and isinstance(item, Value) and isinstance(item.content, Pack):
            found += [Argument(site, each) for each in item.content.located()]
        else:
            found.append(Argument(site, item))
    m.scope = outer
    return found


def call_method(
    m: Machine, owner: Place, name: str, given: list[Argument], site: Site
) -> Value | None:
    """The result of a local class's method, or None if it has no such method."""
    found = local_classes.methods(m, owner, name)
    fitting = [f for f in found if f.closure and callees.takes(f.closure[0].params, len(given))]
    return m.either(site, functions.call_closure, fitting, given, site) if fitting else None


def invoke(m: Machine, function: Function, given: list[Argument], site: Site) -> Value:
    if function.closure and function.this:
        return call_method(m, function.this, function.name, given, site) or VOID
    if function.closure:
        return functions.call_closure(m, function, given, site)
    if not function.symbols:
        function = callees.among_friends(m, function.name, given) or function
    if m.is_host and function.arguments and function.name.endswith(_OWNERS):
        return memory.address(local(construct(m, types.named(function.arguments[0]), given, site)))
    if not function.symbols or externals.is_modelled(function.name):
        return externals.function(m, function, given, site)
    if callees.is_vector_meant(m, function, len(given)):
        return externals.function(m, function, given, site)
    given = given + _declared_defaults(m, function, len(given))
    is_followed = not template_calls.is_passed_over(m, function, given)
    is_followed = is_followed and (not m.is_host or callees.is_needed_on_host(m, function, given))
    scopes = callees.overloads(m, function, given) if is_followed and m.has_budget() else []
    scopes = [each for each in scopes if callees.may_enter(m, each.symbol, function, given)]
    if m.is_host:
        values = tuple(each.value(m) for each in given)
        is_local = function.this and isinstance(function.this.root, Cell)
        this = local(memory.held(m, function.this)) if function.this and is_local else None
        m.events.append(Call(site, m.path, replace(function, this=this), values))
    if callees.is_intrinsic_meant(m, function, scopes, given):
        return externals.function(m, function, given, site)
    if 0 < len(scopes) <= _MOST_OVERLOADS:
        return m.either(site, functions.enter, scopes, given, site)
    if not scopes and function.name.startswith("atomic"):
        return externals.function(m, function, given, site)
    values = tuple(each.value(m) for each in given)
    # One overload shows what the call does with threads. The others are judged on their own.
    sample = [
        functions.enter(m, s, given, site) for s in [s for s in scopes if s.symbol in m.active][:1]
    ]
    made = lattice.depending_on((*function.arguments, *values, *map(lattice.whole, sample)))
    result = unknown(UNTYPED, uniformity.returned(made.flags), made.sources)
    externals.escape(m, given, values, result, site, takes_references=not m.is_host)
    for place in callees.lent_locals(m, function, given):
        memory.clobber(m, place, result)
    if function.this and not (m.is_host and callees.is_const_method(function)):
        memory.clobber(m, function.this, result)
    m.events.append(Sync(site, m.path, "unseen"))
    return result


def _declared_defaults(m: Machine, function: Function, count: int) -> list[Argument]:
    """The default arguments of a function that is defined apart from its declaration."""
    if (key := ("declaration", function.symbols, count, m.scope.function.file)) not in m.facts:
        m.facts[key] = callees.declaration_with_defaults(m, function.symbols, count)
    if (declaration := m.facts[key]) is None:
        return []
    scope = classes.scope_of(declaration, function.of_class)
    defaults = (each.value for each in m.code(declaration).params[count:])
    return _located(m, [(each, scope) for each in defaults if each])


def construct(m: Machine, type: Type, given: list[Argument], site: Site) -> Value:
    """`T(arguments)`, or a variable that is declared so."""
    is_copy = len(given) == 1 and given[0].item.type == type
    if type.is_defined and not is_copy and (made := by_constructor(m, type, given, site)):
        return made
    values = tuple(each.value(m) for each in given)
    is_from_variable = is_copy and type.of_class and isinstance(given[0].item, Place)
    if is_from_variable and (made := m.special_member(COPY, values[0], site)):
        return made
    if type.is_defined and not is_copy:
        values = tuple(aggregates.with_references(m, type, given, values))
    if not type.name and len(values) == 1:
        return values[0]
    pack = lattice.depending_on(values)
    pack.content = Pack(values)
    return convert(m, pack, type, site) if type.name else unknown(type, pack.flags, pack.sources)


def by_constructor(m: Machine, type: Type, given: list[Argument], site: Site) -> Value | None:
    """An object, if its class has a constructor. One that has none runs or inherits its base's."""
    for owner in classes.lineage(m, type.of_class) if type.of_class else ():
        if owner.local and owner.local.node.name in owner.local.methods:
            made = local(memory.new_object(type))
            call_method(m, made, owner.local.node.name, given, site)
            return memory.held(m, made)
        if symbols := classes.constructors(m, owner):
            made = local(memory.new_object(type))
            run_constructor(m, Function(symbols[0].name, symbols, (), owner, made), given, site)
            return memory.held(m, made)
    return None


def run_constructor(m: Machine, function: Function, given: list[Argument], site: Site) -> None:
    """First runs the default constructors of the bases that no initialiser names."""
    assert function.of_class
    lists = (m.code(s).body.items[: m.code(s).initialisers] for s in function.symbols)
    bases = classes.bases(m, function.of_class)
    named = {n.id for n in ir.walk(*chain(*lists)) if isinstance(n, ir.Name)} if bases else set()
    for base in bases:
        symbols = callees.default_constructors(m, base)
        if symbols and symbols[0].name not in named and m.has_budget():
            m.calls.append(None)
            run_constructor(
                m, Function(symbols[0].name, symbols, (), base, function.this), [], site
            )
            m.calls.pop()
    invoke(m, function, given, site)


def launch(m: Machine, node: ir.Launch) -> Value:
    kernel = m.evaluate(node.callee)
    config = [each.value(m) for each in arguments(m, node.config)]
    given = [each.value(m) for each in arguments(m, node.args)]
    return launches.report(m, m.site(node), kernel, config, given)
