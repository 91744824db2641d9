"""Evaluates a call: of a macro, a function, a lambda, a constructor or something external."""

from collections.abc import Sequence

from msgspec.structs import replace

from cudascope.analysis.dataflow import (
    callees,
    classes,
    expressions,
    externals,
    fields,
    functions,
    half_waves,
    lattice,
    launches,
    local_classes,
    memory,
    names,
    statements,
    types,
    uniformity,
)
from cudascope.analysis.dataflow.conversions import convert
from cudascope.analysis.dataflow.events import Call, Sync
from cudascope.analysis.dataflow.functions import Argument
from cudascope.analysis.dataflow.machine import Machine
from cudascope.analysis.dataflow.values import (
    A_TYPE,
    REFERENCE,
    UNTYPED,
    VOID,
    Cell,
    Function,
    Pack,
    Place,
    Record,
    Scope,
    Site,
    Type,
    Value,
    local,
    unknown,
)
from cudascope.analysis.semantics.jitify import configuration
from cudascope.model import ir
from cudascope.model.index import FUNCTION, MACRO
from cudascope.program.files import Symbol

#: With more overloads left than this, a call isn't followed.
_MOST_OVERLOADS = 3
#: These make an object, and a pointer that owns it.
_OWNERS = ("make_unique", "make_shared")


def call(m: Machine, node: ir.Call) -> Value:
    result = _result(m, node)
    return memory.read(m, memory.pointee(result), node) if result.type is REFERENCE else result


def locate_call(m: Machine, node: ir.Call) -> Place | Value:
    return _referent(_result(m, node))


def assembly(m: Machine, node: ir.Asm) -> Value:
    externals.assembly(m, node)
    if node.template.strip(" ;\n\t") == "exit":
        statements.jump(m, ir.Jump(node.at, node.end, "return"))
    return VOID


def _referent(result: Value) -> Place | Value:
    return memory.pointee(result) if result.type is REFERENCE else result


def index(m: Machine, node: ir.Index) -> Value:
    found = locate_index(m, node)
    return memory.read(m, found, node) if isinstance(found, Place) else found


def locate_index(m: Machine, node: ir.Index) -> Place | Value:
    base = m.locate(node.base)
    if isinstance(base, Place) and local_classes.methods(m, base, "operator[]"):
        given = arguments(m, [node.index])
        return _referent(call_method(m, base, "operator[]", given, m.site(node)) or VOID)
    if base.type.of_class and base.type.of_class.symbol:
        owner = base if isinstance(base, Place) else local(base)
        symbols, declarer = classes.members(m, base.type.of_class, "operator[]")
        if symbols and not _is_local_container(m, owner):
            method = Function("operator[]", symbols, (), declarer, owner)
            return _referent(invoke(m, method, arguments(m, [node.index]), m.site(node)))
    return expressions.element(m, node, base)


def _is_local_container(m: Machine, owner: Place) -> bool:
    """Following the subscript of a class that wraps an array of registers would only cost time."""
    type = owner.type
    if not isinstance(owner.root, Cell):
        return False
    return any(fields.field(m, type, name)[0].is_array for name in fields.names(m, type))


def _result(m: Machine, node: ir.Call) -> Value:
    site, callee = Site(m.scope.symbol, node), node.callee
    if isinstance(callee, ir.Member):
        if m.is_host and (configure := configuration(node)):
            sizes = [each.value(m) for each in arguments(m, configure.args)]
            return launches.report(m, site, VOID, sizes, ())
        owner, name = expressions.owner(m, callee.base), m.word(callee.field)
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
        return m.either(site, _call, value.content[:4], node, site)
    given = arguments(m, node.args)
    if value.content is A_TYPE:
        return construct(m, value.type, given, site)
    owner = found if isinstance(found, Place) else local(value)
    if owner.type.of_class:
        if result := call_method(m, owner, "operator()", given, site):
            return result
        symbols, declarer = classes.members(m, owner.type.of_class, "operator()")
        if symbols:
            return invoke(m, Function("operator()", symbols, (), declarer, owner), given, site)
    return externals.method(m, owner, "operator()", given, site)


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
        value = m.either(site, _expand, macros[:_MOST_OVERLOADS], m.spread(node.args), site)
        if m.is_host:
            launches.note_macro(m, first, site)
        return value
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


def _located(m: Machine, nodes: list[tuple[ir.Node, Scope]]) -> list[Argument]:
    found, outer = [], m.scope
    for node, scope in nodes:
        m.scope = scope
        site, item = Site(scope.symbol, node), m.locate(node)
        is_pack = type(node) is ir.Unary and node.op == "..."
        if is_pack and isinstance(item, Value) and isinstance(item.content, Pack):
            found += [Argument(site, each) for each in item.content.items]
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
    is_followed = not _is_passed_over(m, function, given)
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
    made = lattice.depending_on((*function.arguments, *values))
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


def _is_passed_over(m: Machine, function: Function, given: Sequence[Argument]) -> bool:
    """Whether a call of a template isn't worth its cost: template libraries go on without end."""
    first = function.symbols[0]
    if not classes.is_generic(first) or (
        m.is_host and any(callees.is_kernel(m, a.item) for a in given)
    ):
        return False
    is_active = any(each in m.active for each in function.symbols)
    items = (*(each.item for each in given), *([function.this] if function.this else ()))
    if is_active:
        m.is_exhausted |= m.steps > m.template_steps
        return m.steps > m.template_steps
    if all(_is_number(m, each) for each in items):
        return first.kind is FUNCTION and any("..." in p.type.words for p in m.code(first).params)
    # A template that deduces its result from objects only builds types.
    is_deduced = not {"auto", "decltype"}.isdisjoint(first.definition.header.split())
    is_idle = bool(given) and (is_deduced or not any(_is_tracked(m, each) for each in items))
    return is_idle or m.steps > m.template_steps


def _is_number(m: Machine, item: Place | Value) -> bool:
    is_local = isinstance(item, Place) and isinstance(item.root, Cell)
    value = memory.held(m, item) if isinstance(item, Place) and is_local else item
    return bool(value.type.bits or (isinstance(value, Value) and value.literals))


def _is_tracked(m: Machine, item: Place | Value) -> bool:
    """Whether it is an integer, a function or shared memory, or holds one."""
    if item.type.bits:
        return True
    if isinstance(item, Place):
        root = item.root
        return _is_tracked(m, memory.held(m, item)) if isinstance(root, Cell) else root.is_shared
    content = item.content
    if isinstance(content, Record):
        return any(each.type.bits for each in content.fields.values())
    if isinstance(content, Place):
        return bool(content.type.bits) if isinstance(content.root, Cell) else content.root.is_shared
    return isinstance(content, tuple) and bool(content[0].closure or content[0].symbols)


def construct(m: Machine, type: Type, given: list[Argument], site: Site) -> Value:
    """`T(arguments)`, or a variable that is declared so."""
    is_copy = len(given) == 1 and given[0].item.type == type
    if type.is_defined and not is_copy and (made := by_constructor(m, type, given, site)):
        return made
    values = tuple(each.value(m) for each in given)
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
            invoke(m, Function(symbols[0].name, symbols, (), owner, made), given, site)
            return memory.held(m, made)
    return None


def launch(m: Machine, node: ir.Launch) -> Value:
    kernel = m.evaluate(node.callee)
    config = [each.value(m) for each in arguments(m, node.config)]
    given = [each.value(m) for each in arguments(m, node.args)]
    return launches.report(m, m.site(node), kernel, config, given)
