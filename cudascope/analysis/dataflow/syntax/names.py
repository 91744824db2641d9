"""What a name stands for: a variable, a constant, a macro, a type or something to call."""

from collections.abc import Sequence

from msgspec.structs import replace

from cudascope.analysis.dataflow.builtins import threads
from cudascope.analysis.dataflow.domains import lattice
from cudascope.analysis.dataflow.domains.values import (
    A_TYPE,
    BOOL,
    UNSIGNED,
    UNTYPED,
    VOID,
    Class,
    Function,
    Literal,
    Pack,
    Place,
    Scope,
    Site,
    Value,
    constant,
    derived,
    key_of,
    local,
    type_value,
    unknown,
)
from cudascope.analysis.dataflow.events import Instantiation, TemplateUse
from cudascope.analysis.dataflow.objects import classes, local_classes, memory, types, variables
from cudascope.analysis.dataflow.state.machine import Machine
from cudascope.analysis.semantics.shims import unshimmed
from cudascope.model import ir
from cudascope.model.grammars import grammar
from cudascope.model.index import FUNCTION, MACRO, PROTOTYPE, TYPE, VARIABLE
from cudascope.program.files import Symbol
from cudascope.program.preprocessor.conditions import in_force_at

_WIDTHS = frozenset(grammar("warp")["hardware"]["widths"])
_RESERVED = frozenset({"decltype", "this", *threads.VECTORS})
_ALL_ONES = frozenset({"UINT_MAX", "UINT32_MAX"})
#: With more definitions of one name than this, which one is meant is left unknown.
MOST_ALTERNATIVES = 8


def resolve(m: Machine, node: ir.Name) -> Place | Value:
    scope, word = m.scope, node.id
    if node.owner is not None:
        return _qualified(m, node, node.owner)
    if scope.arguments:
        given = scope.arguments.get(word)
        if given is not None and not node.args:
            return m.within(given[0][1], m.locate, given[0][0]) if given else VOID
        word = m.word(word) if given is not None or "#" in word else word
    if (place := scope.variables.get(word)) is not None and not node.is_global:
        if node.args and (template := place.type.symbol) and m.code(template).template:
            # A template that was passed as a template's argument now gets its own.
            forms = m.compiled(m.lookup(template.name, template)) or (template,)
            return _defined(m, node, forms, None)
        return place
    if word in _RESERVED and (reserved := _reserved(m, node, word)) is not None:
        return reserved
    if (type := types.built_in(word)) is not None:
        return type_value(type)
    if word in m.program.conditions.defines:
        number = m.program.conditions.user_value(word)
        return constant(number) if isinstance(number, int) else _external(m, node, word)
    symbols = _visible(m, word, node) if word in m.names.by_name else ()
    if not symbols:
        return _external(m, node, word)
    of_class = classes.holder(m, symbols[-1], scope.of_class) if symbols[-1].scope else None
    return _defined(m, node, symbols, of_class)


def _reserved(m: Machine, node: ir.Name, word: str) -> Value | None:
    if word == "decltype":
        return type_value(m.evaluate(node.args[0]).type) if node.args else VOID
    if word == "this":
        return memory.address(m.scope.this) if m.scope.this else None
    return threads.vector(m, word)


def _visible(m: Machine, word: str, node: ir.Name) -> tuple[Symbol, ...]:
    scope = m.scope
    user = scope.function
    found = m.lookup(word, user)
    if not found and scope.symbol is not user:
        found = m.lookup(word, scope.symbol)
    if found and m.is_host and found[0].kind is MACRO and _is_ported_api(m, word, found[0]):
        return ()
    if not found or (word[:2] == "__" and m.holds(unshimmed(m.program, word, found))):
        return ()
    if found[0].kind is not MACRO:
        return m.compiled(found)
    if len(found) == 1 and found[0] not in m.calls and found[0] is not scope.symbol:
        return m.compiled(found)
    macros: Sequence[Symbol] = [each for each in found if each.kind is MACRO]
    if len(macros) > 1:
        at = node.at if scope.symbol is user and not user.expansion else user.at
        macros = in_force_at(macros, user.file, at) or macros
    outer: Scope | None = scope
    while outer:
        # A macro isn't expanded inside itself.
        macros = [each for each in macros if each is not outer.symbol]
        outer = outer.outer
    return m.compiled(tuple(macros)) or m.compiled(tuple([s for s in found if s.kind is not MACRO]))


def _is_ported_api(m: Machine, word: str, symbol: Symbol) -> bool:
    """A port's name for an API computes no size, and following it would take another run."""
    is_api = word[:2] in ("cu", "CU") and "WarpSize" not in word
    return is_api and not m.program.branch_mask(symbol) & m.program.conditions.cuda


def _qualified(m: Machine, node: ir.Name, qualifier: ir.Name) -> Place | Value:
    word = m.word(node.id)
    if qualifier.id == "std" and (type := types.built_in(word)):
        return type_value(type)
    is_class = _may_be_class(m, qualifier)
    named = m.evaluate(qualifier) if is_class else VOID
    type = types.named(named)
    if word == "value" and (number := classes.constant_of(m, type)):
        return number
    if word == "digits" and (digits := types.digits_of(type)):
        return constant(digits)
    is_trait = word in ("value", "type") and not type.symbol
    if is_trait and type.of_class and (answer := _trait(type.name, type.of_class.arguments)):
        return answer
    if type.of_class and type.of_class.local:
        return member(
            m, ir.Member(node.at, node.end, qualifier, word), local(unknown(type, 0)), word
        )
    if type.of_class and type.of_class.symbol:
        symbols, declarer = classes.members(m, type.of_class, word)
        if symbols:
            return _defined(m, node, symbols, declarer)
    path = f"{_namespace(m, qualifier)}::{word}"
    is_dependent = qualifier.qualified.partition("::")[0] in m.scope.variables
    found = () if is_dependent else m.compiled(m.lookup(path, m.scope.function))
    # Where it isn't known which form of a template is meant, neither is its member.
    if found and not (found[0].owner and qualifier.args):
        return _defined(m, node, found, classes.holder(m, found[0], m.scope.of_class))
    if not is_class and (own := m.scope.variables.get(word)) and _is_enumerator(own):
        return own
    value = _external(m, node, path, type.of_class)
    value.flags |= named.flags
    value.sources |= named.sources
    return value


def _is_enumerator(place: Place) -> bool:
    """One that a function declares has no written type."""
    decl = place.declared_at.node if place.declared_at else None
    return (
        isinstance(decl, ir.Decl)
        and decl.type.at == decl.type.end
        and "constexpr" in decl.type.words
    )


def _namespace(m: Machine, qualifier: ir.Name) -> str:
    """A qualifier's spelling, or that of the project's namespace which a local alias gives it."""
    for alias in () if qualifier.owner else m.program.body(m.scope.function).all(ir.Alias):
        if alias.name == qualifier.id and alias.name not in m.scope.variables:
            return alias.type.name.qualified
    return qualifier.qualified


def _trait(name: str, arguments: tuple[Value, ...]) -> Value | None:
    """The answer of one of the standard library's traits, where its arguments settle it."""
    if name in ("conditional", "conditional_t") and len(arguments) == 3:
        test, then, otherwise = arguments
        return None if test.truth is None else then if test.truth else otherwise
    if name in ("is_same", "is_same_v") and len(arguments) == 2:
        first, second = map(types.named, arguments)
        # A name that the project doesn't define may be an alias of the other type.
        is_defined = all(each.size or each.symbol for each in (first, second))
        is_same = classes.are_same(*arguments) if is_defined else None
        # Two integer types of one size may still differ, as `long` and `long long` do.
        if is_same is False or (is_same and first.name == second.name):
            return constant(int(is_same), BOOL)
    return None


def member(m: Machine, node: ir.Member, owner: Place, name: str) -> Place | Value:
    """What `owner.name` stands for: a field, a method or a static member."""
    if (of_class := owner.type.of_class) and of_class.local:
        if methods := local_classes.methods(m, owner, name):
            return Value(UNTYPED, None, content=methods)
        if static := local_classes.static_member(of_class, name):
            return static
    if of_class and owner.type.is_defined:
        symbols, declarer = classes.members(m, of_class, name)
        if symbols and symbols[0].kind is not VARIABLE:
            return _defined(m, node, symbols, declarer, owner)
    return memory.field(m, owner, name)


def _may_be_class(m: Machine, name: ir.Name) -> bool:
    word = m.word(name.id)
    return bool(name.args) or word in m.scope.variables or word in m.names.by_name


def template_arguments(m: Machine, nodes: Sequence[ir.Node]) -> tuple[Value, ...]:
    values: list[Value] = []
    for node, scope in m.spread(nodes):
        value = m.within(scope, m.evaluate, node)
        values += value.content.items if isinstance(value.content, Pack) else (value,)
    return tuple(values)


def _external(m: Machine, node: ir.Name, name: str, of_class: Class | None = None) -> Value:
    """A name that the project doesn't define. It may be a constant, a type or a function."""
    site = m.site(node)
    if name in _WIDTHS:
        return threads.width(m, site, name)
    if name in threads.ALIASES:
        return replace(threads.coordinate(m, *threads.ALIASES[name]))
    if name in _ALL_ONES:
        ones = (1 << 32) - 1
        return replace(constant(ones, UNSIGNED, frozenset({Literal(site, ones)})), typed_at=site)
    if name == "CHAR_BIT":
        return constant(8)
    if name.startswith("__AMDGCN") and (number := m.built_in_macro(name)) is not None:
        return constant(number)
    arguments = template_arguments(m, node.args) if node.args else ()
    if name.endswith(("_t", "_v")) and (answer := _trait(name.rpartition("::")[2], arguments)):
        return replace(answer)
    value = derived(m.math.term(name, arguments, 0, of_class), UNTYPED)
    value.content = (Function(name, (), arguments, of_class),)
    if arguments:
        m.events.append(Instantiation(site, m.path, types.named(value), arguments))
    return value


def _defined(
    m: Machine,
    node: ir.Name | ir.Member,
    symbols: tuple[Symbol, ...],
    of_class: Class | None,
    this: Place | None = None,
) -> Place | Value:
    first = symbols[0]
    arguments = template_arguments(m, node.args) if node.args else ()
    if first.kind is TYPE:
        if first.definition.header and (integer := types.underlying(first)):
            return type_value(integer)
        forms = [each for each in symbols if each.kind is TYPE]
        own = m.scope.of_class
        if not node.args and own and own.symbol is first:
            return type_value(classes.as_type(own))
        if node.args and own and own.symbol and own.symbol.qualified == first.qualified:
            # Inside a template, its name still leads to its specialisations.
            forms = list(m.compiled(m.names.specialisations(first))) or forms
        is_few = len(forms) <= MOST_ALTERNATIVES * 4
        type = classes.instantiate(m, forms, arguments, of_class) if is_few else UNTYPED
        return replace(lattice.depending_on(arguments), type=type, content=A_TYPE)
    if first.kind in (FUNCTION, PROTOTYPE) or (first.kind is MACRO and first.definition.header):
        is_implicit = not this and isinstance(node, ir.Name) and not node.owner
        this = this or (m.scope.this if of_class else None)
        if is_implicit and this and this.type.of_class and "virtual" in first.definition.header:
            overriders, declarer = classes.members(m, this.type.of_class, first.name)
            symbols, of_class = (overriders, declarer) if overriders else (symbols, of_class)
        function = Function(first.name, symbols, arguments, of_class, this)
        if m.is_host and arguments:
            m.events.append(TemplateUse(m.site(node), m.path, function))
        return Value(UNTYPED, None, content=(function,))
    is_field = first.kind is VARIABLE and "static" not in first.definition.header.split()
    if is_field and of_class and m.scope.this and first.owner:
        return memory.field(m, m.scope.this, first.name)
    if len(symbols) > MOST_ALTERNATIVES:
        return VOID
    if first.kind is MACRO:
        found = _expanded(m, symbols, m.site(node))
        if arguments and isinstance(found, Value) and isinstance(found.content, tuple):
            functions = tuple(replace(each, arguments=arguments) for each in found.content)
            return replace(found, content=functions)
        return found
    if first.kind is VARIABLE:
        nowhere: Place | Value = VOID
        return m.guarded((first, of_class), nowhere, variables.variable, first, of_class)
    key = tuple(map(key_of, arguments)) if arguments else ()
    if len(symbols) == 1:
        return m.guarded(
            (first, of_class, key), VOID, variables.value_of, first, of_class, arguments
        )
    return lattice.join(
        [
            m.guarded((s, of_class, key), VOID, variables.value_of, s, of_class, arguments)
            for s in symbols
        ]
    )


def _expanded(m: Machine, macros: tuple[Symbol, ...], site: Site) -> Place | Value:
    value = m.program.body(macros[0]).value
    if len(macros) == 1 and isinstance(value, ir.Name | ir.Member | ir.Index | ir.Unary):
        if not m.has_budget():
            return VOID
        m.entered.add(macros[0])
        m.calls.append(macros[0])
        found = m.within(m.macro_scope(macros[0], {}), m.locate, value)
        m.calls.pop()
        return found
    return m.either(site, Machine.expand, macros, {})
