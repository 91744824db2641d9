"""Instantiates templates, and finds the members of classes."""

from collections.abc import Hashable, Iterator, Sequence

from msgspec.structs import replace

from cudascope.analysis.dataflow.domains.uniformity import PARAMETER
from cudascope.analysis.dataflow.domains.values import (
    A_TYPE,
    UNTYPED,
    Cell,
    Class,
    Pack,
    Place,
    Scope,
    Type,
    Value,
    key_of,
    local,
    type_value,
    unknown,
)
from cudascope.analysis.dataflow.objects import types
from cudascope.analysis.dataflow.state.machine import Machine
from cudascope.model import ir, limits
from cudascope.model.index import FUNCTION, TYPE
from cudascope.program.files import Symbol
from cudascope.program.source_text import is_qualified, text_of

_NO_BASES: Sequence[Class] = ()


def scope_of(symbol: Symbol, of_class: Class | None, this: Place | None = None) -> Scope:
    return Scope(symbol, symbol, dict(of_class.bindings) if of_class else {}, of_class, this)


def as_type(of_class: Class) -> Type:
    named = of_class.local.node if of_class.local else of_class.symbol
    return Type(named.name if named else "", of_class=of_class)


def bind(m: Machine, params: Sequence[ir.Decl], arguments: Sequence[Value]) -> None:
    """Declares template parameters in the current scope, as far as there are arguments."""
    for position, param in enumerate(params[: len(arguments)]):
        value = arguments[position]
        if "..." in param.type.words:
            value = Value(UNTYPED, None, content=Pack(tuple(arguments[position:])))
        elif param.type.name.id == "typename" and value.content is not A_TYPE:
            value = Value(
                types.named(value), None, flags=value.flags, sources=value.sources, content=A_TYPE
            )
        m.scope.variables[param.name] = local(value, None, m.site(param))


def bind_defaults(m: Machine, params: Sequence[ir.Decl], is_root: bool = False) -> None:
    """Declares the template parameters that have no argument yet."""
    for param in params:
        if param.name not in m.scope.variables:
            if param.value and is_root:
                value = m.evaluate(param.value)
                value = replace(value, flags=value.flags | PARAMETER)
            elif param.value:
                value = m.evaluate(param.value)
            else:
                value = unknown(UNTYPED, PARAMETER if is_root else 0, name=param.name)
            bind(m, [param], [value])


def instantiate(
    m: Machine, forms: Sequence[Symbol], arguments: tuple[Value, ...], outer: Class | None
) -> Type:
    """The class that some arguments choose among a template and its specialisations."""
    key = (forms[0], tuple(map(key_of, arguments)), outer)
    return m.guarded(key, UNTYPED, _instance, forms, arguments, outer, key)


def _instance(
    m: Machine,
    forms: Sequence[Symbol],
    arguments: tuple[Value, ...],
    outer: Class | None,
    key: Hashable,
) -> Type:
    chosen = choose(m, forms, arguments, outer)
    if len(chosen) > 1 and all(_declares_shared(m, each.symbol) for each in chosen[1:]):
        # A class that hands out dynamic shared memory is specialised only to rename that array.
        chosen = chosen[1:2]
    if len(chosen) != 1:
        return UNTYPED
    scope = chosen[0]
    return as_type(Class(scope.symbol, arguments, scope.variables, outer, key))


def _declares_shared(m: Machine, form: Symbol) -> bool:
    members = m.names.all_members(form)
    return len(members) < 4 and any("extern __shared__" in text_of(each) for each in members)


def choose(
    m: Machine, forms: Sequence[Symbol], arguments: tuple[Value, ...], outer: Class | None
) -> list[Scope]:
    """The forms of a template that the arguments may mean, each with its parameters bound."""
    sure: list[Scope] = []
    unsure: list[Scope] = []
    primary: list[Scope] = []
    for form in forms:
        scope = scope_of(form, outer)
        code = m.code(form)
        if code.specialised:
            fits = m.within(scope, _matches, m, code, arguments)
            (sure if fits else unsure if fits is None else []).append(scope)
        else:
            given = (*_of_class(m, form, outer), *arguments) if code.template else arguments
            m.within(scope, bind, m, code.template, given)
            primary.append(scope)
    # Of the specialisations that fit, the one with the fewest parameters left is the most special.
    chosen = sorted(sure, key=lambda each: len(each.variables))[:1] or primary
    for scope in chosen if forms[0].kind is TYPE else ():
        m.within(scope, bind_defaults, m, m.code(scope.symbol).template)
    return chosen + unsure


def _of_class(m: Machine, member: Symbol, owner: Class | None) -> list[Value]:
    """A member that is defined outside its class template has that template's parameters first."""
    if not (owner and owner.symbol and owner.bindings) or not is_qualified(member):
        return []
    places = (owner.bindings.get(each.name) for each in m.code(owner.symbol).template)
    return [each.root.value for each in places if each and isinstance(each.root, Cell)]


def _matches(m: Machine, code: ir.Code, arguments: tuple[Value, ...]) -> bool | None:
    """Whether a specialisation is for these arguments, or None if that can't be told."""
    params = {param.name: param for param in code.template}
    fits: bool | None = True if len(arguments) >= len(code.specialised) else None
    for pattern, argument in zip(code.specialised, arguments, strict=False):
        is_same = _unify(m, pattern, argument, params)
        if is_same is False:
            return False
        fits = fits and is_same
    return fits


def _unify(
    m: Machine, pattern: ir.Node, argument: Value, params: dict[str, ir.Decl]
) -> bool | None:
    """Whether an argument fits a pattern such as `T *`. Binds the parameters in the pattern."""
    if isinstance(pattern, ir.Type) and pattern.pointers and not pattern.words:
        pointed = types.named(argument)
        for _ in range(pattern.pointers):
            if pointed.element is None:
                return False if pointed.size or pointed.symbol else None
            pointed = pointed.element
        return _unify(m, pattern.name, type_value(pointed), params)
    if isinstance(pattern, ir.Name) and pattern.id in params and not pattern.args:
        if earlier := m.scope.variables.get(pattern.id):
            return are_same(earlier.root.value, argument) if type(earlier.root) is Cell else None
        bind(m, [params[pattern.id]], [argument])
        return True
    names = {node.id for node in ir.walk(pattern) if type(node) is ir.Name}
    return are_same(m.evaluate(pattern), argument) if names.isdisjoint(params) else None


def are_same(one: Value, other: Value) -> bool | None:
    """Whether two template arguments are one type or one number, or None if that can't be told."""
    if one.constant is not None and other.constant is not None:
        return one.constant == other.constant
    first, second = types.named(one), types.named(other)
    if not first.name or not second.name:
        return None
    if first.element and second.element:
        return are_same(type_value(first.element), type_value(second.element))
    if first.name == second.name and first.of_class and second.of_class:
        pairs = zip(first.of_class.arguments, second.of_class.arguments, strict=False)
        verdicts = {are_same(*pair) for pair in pairs}
        return False if False in verdicts else None if None in verdicts else True
    if first.bits and second.bits:
        return (first.bits, first.is_signed) == (second.bits, second.is_signed)
    return first.name.strip("_") == second.name.strip("_")


def lineage(m: Machine, start: Class) -> Iterator[Class]:
    """A class, then its bases. Those of a template that derives from itself may have no end."""
    found = [start]
    for each in found:
        yield each
        if not (each.local or (each.symbol and m.code(each.symbol).bases and m.has_budget())):
            continue
        m.steps += 1
        if len(found) > limits.EXPANSION_DEPTH:
            m.is_exhausted = True
        else:
            found += [base for base in bases(m, each) if base not in found]


def bases(m: Machine, derived: Class) -> Sequence[Class]:
    """The direct ones, as far as they are known."""
    if derived.symbol is None:
        return [b.of_class for b in derived.local.bases if b.of_class] if derived.local else ()
    if not m.code(derived.symbol).bases:
        return ()
    return m.guarded(("bases", derived), _NO_BASES, _bases, derived, derived.symbol)


def _bases(m: Machine, derived: Class, symbol: Symbol) -> Sequence[Class]:
    # A base is named from outside the class, whose members it decides.
    scope = Scope(symbol, symbol, dict(derived.bindings), derived.outer)
    names = (m.within(scope, m.evaluate, name) for name in m.code(symbol).bases)
    return [base for name in names if (base := types.named(name).of_class)]


def members(m: Machine, owner: Class, name: str) -> tuple[tuple[Symbol, ...], Class]:
    """What a name means in a class or its bases, and the class that declares it."""
    if name in m.names.by_name:
        for each in lineage(m, owner):
            found = m.names.own_members(each.symbol, name) if each.symbol else ()
            if found and (found := m.compiled(found)):
                return found, each
    return (), owner


def constant_of(m: Machine, type: Type) -> Value | None:
    """The `value` of a `std::integral_constant`, or of a class that is derived from one."""
    if not type.symbol or not type.of_class or members(m, type.of_class, "value")[0]:
        return types.constant_of(type)
    named = (Type(each.name, of_class=each) for each in lineage(m, type.of_class))
    return next(filter(None, map(types.constant_of, named)), None)


def constructors(m: Machine, of_class: Class) -> tuple[Symbol, ...]:
    """Those that a class declares, if the project defines any of them."""
    symbol = of_class.symbol
    found = m.compiled(m.names.own_members(symbol, symbol.name)) if symbol else ()
    return found if any(each.kind is FUNCTION for each in found) else ()


def may_have_destructor(m: Machine, of_class: Class) -> bool:
    if own := of_class.local:
        return f"~{own.node.name}" in own.methods
    return of_class.symbol is not None and f"~{of_class.symbol.name}" in m.names.by_name


def holder(m: Machine, member: Symbol, inside: Class | None) -> Class | None:
    """The instance of its class that a member belongs to, when it is named inside another."""
    if inside and member.owner and inside.symbol is member.owner:
        return inside
    owners = m.names.owners(member)
    if not owners:
        return None
    while inside:
        for each in lineage(m, inside):
            if each.symbol and each.symbol.qualified == member.scope:
                return each
        inside = inside.outer
    return generic(m, owners[0])


def is_generic(symbol: Symbol) -> bool:
    """Whether it is a template, or a member of one."""
    return bool(symbol.definition.template or (symbol.owner and is_generic(symbol.owner)))


def generic(m: Machine, symbol: Symbol) -> Class:
    """A class whose template arguments aren't known."""
    return m.guarded(("generic", symbol), Class(symbol, (), {}, None, symbol), _generic, symbol)


def _generic(m: Machine, symbol: Symbol) -> Class:
    outer = generic(m, symbol.owner) if symbol.owner else None
    scope = scope_of(symbol, outer)
    m.within(scope, bind_defaults, m, m.code(symbol).template, True)
    return Class(symbol, (), scope.variables, outer, symbol)


def derives_from(m: Machine, derived: Type, base: Type) -> bool:
    found = lineage(m, derived.of_class) if derived.of_class and base.is_defined else ()
    return any(
        each.symbol is base.symbol if base.symbol else each == base.of_class for each in found
    )
