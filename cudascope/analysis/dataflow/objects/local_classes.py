"""Declares a class inside a function, and binds its methods to an object."""

from msgspec.structs import replace

from cudascope.analysis.dataflow.domains.values import (
    UNTYPED,
    VOID,
    Class,
    Function,
    LocalClass,
    Place,
    Value,
    local,
    type_value,
)
from cudascope.analysis.dataflow.objects import classes, memory, types
from cudascope.analysis.dataflow.state.machine import Machine
from cudascope.model import ir


def declare(m: Machine, node: ir.Class) -> Value:
    bases = tuple([types.named(m.evaluate(each)) for each in node.bases])
    own, scope = LocalClass(node, {}, {}, bases), m.scope.copy()
    type = classes.as_type(Class(None, (), scope.variables, m.scope.of_class, own, own))
    named = scope.variables[m.word(node.name)] = local(type_value(type))
    m.within(scope, _declare_members, m, own)
    for method in node.methods:
        assert isinstance(method.value, ir.Lambda)
        function = Function(method.name, closure=(method.value, scope))
        own.methods.setdefault(method.name, []).append(function)
        m.uncalled[function] = None
    m.declare(m.word(node.name), named)
    return VOID


def _declare_members(m: Machine, own: LocalClass) -> None:
    for member in own.node.members:
        if isinstance(member, ir.Decl) and {"static", "constexpr"}.isdisjoint(member.type.words):
            if member.name:
                own.fields[member.name] = types.declared(m, member)[0], m.site(member)
            elif (inner := types.written(m, member.type)).name in ("struct", "union"):
                # An anonymous member takes up room, though its own fields aren't found.
                own.fields[f"{inner.name} {member.at}"] = inner, m.site(member)
        elif isinstance(member, ir.Decl | ir.Alias | ir.Class):
            m.run_apart(member)


def static_member(of_class: Class, name: str) -> Place | None:
    """A constant or a type that a local class declares."""
    own = of_class.local
    is_own = own and any(getattr(each, "name", "") == name for each in own.node.members)
    return of_class.bindings.get(name) if own and is_own and name not in own.fields else None


def methods(m: Machine, owner: Place, name: str) -> tuple[Function, ...]:
    """The overloads of a local class's method, each with the object's members in scope."""
    of_class = owner.type.of_class
    for each in classes.lineage(m, of_class) if of_class and of_class.local else ():
        if each.local and name in each.local.methods:
            return tuple([_bound(m, one, owner, each.local) for one in each.local.methods[name]])
    return ()


def _bound(m: Machine, method: Function, owner: Place, own: LocalClass) -> Function:
    assert method.closure
    m.uncalled.pop(method, None)
    node, scope = method.closure[0], method.closure[1].copy()
    scope.this = owner
    for name in {each.id for each in ir.walk(node.body) if type(each) is ir.Name}:
        if (field := memory.field(m, owner, name)).declared_at or name in own.fields:
            scope.variables[name] = field
        elif name in own.methods and name not in (method.name, own.node.name):
            # It is bound when it is called, since two methods may call each other.
            unbound = replace(own.methods[name][0], this=owner)
            scope.variables[name] = local(Value(UNTYPED, None, content=(unbound,)))
    return replace(method, closure=(node, scope))
