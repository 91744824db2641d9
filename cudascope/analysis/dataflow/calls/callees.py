"""Decides which definitions a call means, and whether they are worth following."""

from collections.abc import Iterator, Sequence

from cudascope.analysis.dataflow.calls.functions import Argument, deduce
from cudascope.analysis.dataflow.domains.values import (
    Cell,
    Class,
    Function,
    Place,
    Record,
    Scope,
    Type,
    Value,
    type_value,
)
from cudascope.analysis.dataflow.objects import classes, fields, memory, types
from cudascope.analysis.dataflow.state.machine import Machine
from cudascope.analysis.dataflow.syntax import names
from cudascope.analysis.gpu.warp_names import INTRINSICS
from cudascope.model import ir
from cudascope.model.index import FUNCTION, MACRO
from cudascope.program.files import KERNEL, Symbol
from cudascope.program.source_text import text_of

#: Host functions with such a result compute no size.
_NO_NUMBER = frozenset(
    {"void", "bool", "float", "double", "string", "Status"}
    | {"cudaError_t", "cudaStream_t", "cudaEvent_t", "cublasHandle_t"}
)

_ENABLERS = ("enable_if", "enable_if_t")


def overloads(m: Machine, function: Function, given: Sequence[Argument]) -> list[Scope]:
    """The definitions that a call may mean, each with its explicit template arguments bound."""
    defined = [each for each in function.symbols if each.kind is FUNCTION]
    if len(defined) > 4 * names.MOST_ALTERNATIVES:
        m.is_exhausted |= any(each in m.active for each in defined)
        return []
    if not defined:
        return []
    counted = [each for each in defined if takes(m.code(each).params, len(given))] or defined
    scopes = classes.choose(m, counted, function.arguments, function.of_class)
    for scope in scopes:
        scope.this = function.this
    if len(scopes) < 2 and not function.name.startswith("atomic"):
        return scopes
    scores = [m.within(scope, _fit, m, given) for scope in scopes]
    best = [scope for scope, score in zip(scopes, scores, strict=True) if 0 <= score == max(scores)]
    # A `const` method reads what its twin does, and only the twin can be written through.
    writing = [each for each in best if not _is_const(each.symbol)] if function.this else []
    return writing if len(best) == 2 and _are_twins(m, *best) and writing else best


def _are_twins(m: Machine, one: Scope, other: Scope) -> bool:
    first, second = ([p.type.name.id for p in m.code(s.symbol).params] for s in (one, other))
    return first == second


def is_intrinsic_meant(
    m: Machine, function: Function, scopes: Sequence[Scope], given: Sequence[Argument]
) -> bool:
    """A project's overloads of a shuffle are for its own types, and others still go to CUDA's."""
    if function.name not in INTRINSICS or not function.name.endswith("_sync") or len(given) < 3:
        return False
    for scope in scopes:
        code = m.code(scope.symbol)
        is_port = not m.program.branch_mask(scope.symbol) & m.program.conditions.cuda
        if is_port or code.template or len(code.params) < 2:
            return False
        if m.within(scope, types.written, m, code.params[1].type).name == given[1].item.type.name:
            return False
    return bool(scopes)


def is_vector_meant(m: Machine, function: Function, count: int) -> bool:
    """A project's overloads of `make_int3` and its like stand beside CUDA's own."""
    is_maker = function.name.startswith("make_") and types.built_in(function.name[5:])
    return bool(is_maker) and not any(takes(m.code(s).params, count) for s in function.symbols)


def takes(params: Sequence[ir.Decl], count: int) -> bool:
    needed = sum(not each.value and "..." not in each.type.words for each in params)
    is_variadic = bool(params) and "..." in params[-1].type.words
    return needed <= count and (count <= len(params) or is_variadic)


def declaration_with_defaults(m: Machine, symbols: Sequence[Symbol], count: int) -> Symbol | None:
    """The declaration that has the defaults for a call, if no definition takes so few arguments."""
    # Few declarations have a default, and that is quicker to see in their text.
    found = [s for s in m.names.prototypes(symbols[0], m.scope.function) if "=" in text_of(s)]
    defined = [m.code(s).params for s in symbols if s.kind is FUNCTION] if found else []
    if any(takes(params, count) for params in defined):
        return None
    fits = (s for s in found if takes(m.code(s).params, count))
    return next((s for s in fits if len(m.code(s).params) in map(len, defined)), None)


def _fit(m: Machine, given: Sequence[Argument]) -> int:
    """How closely the arguments have their parameters' types, or -1 if one can't be passed."""
    code, score = m.code(m.scope.symbol), 0
    generic = {each.name for each in code.template}
    if code.template and _is_disabled(m, code, given):
        return -1
    for param, argument in zip(code.params, given, strict=False):
        if param.type.name.args and _is_other_tag(m, param, argument.item.type, generic):
            return -1
        if param.type.name.id in generic or param.type.name.args or param.dims:
            continue
        wanted, actual = types.written(m, param.type), argument.item.type
        if wanted.of_class and _differ_in_value(m, wanted, actual):
            return -1
        if wanted.element and actual.element:
            wanted, actual = wanted.element, actual.element
            are_known = actual.size and wanted.size
            if are_known and (actual.size, actual.bits) != (wanted.size, wanted.bits):
                return -1
        if actual.name and wanted.name:
            is_number = [bool(each.bits or each.is_float) for each in (wanted, actual)]
            if is_number[0] != is_number[1] and wanted.size and actual.size:
                return -1
            # `uint64_t` and `unsigned long long` are both closer than a narrower type.
            is_as_wide = (wanted.bits, wanted.is_signed) == (actual.bits, actual.is_signed)
            score += 2 if wanted.name == actual.name else is_as_wide and wanted.bits > 0
    return score


def _differ_in_value(m: Machine, one: Type, other: Type) -> bool:
    """As `std::true_type` and `std::bool_constant<false>`."""
    first, second = (classes.constant_of(m, each) for each in (one, other))
    return bool(first and second and classes.are_same(first, second) is False)


def _is_other_tag(m: Machine, param: ir.Decl, actual: Type, generic: set[str]) -> bool:
    """Whether a parameter is a `Tag<0>`, and its argument a `Tag<1>`."""
    written = param.type.name
    if not all(type(each) is ir.Number for each in written.args) or written.id in generic:
        return False
    wanted = types.written(m, param.type)
    is_other = classes.are_same(type_value(wanted), type_value(actual)) is False
    return (is_other and wanted.name == actual.name) or _differ_in_value(m, wanted, actual)


def _is_disabled(m: Machine, code: ir.Code, given: Sequence[Argument]) -> bool:
    """Whether an `enable_if` or a `requires` surely rules a template out."""
    if (tests := m.syntax.get(key := ("constraints", code))) is None:
        named = ir.walk(*code.template, code.result, *code.params)
        tests = [n.args[0] for n in named if type(n) is ir.Name and n.id in _ENABLERS and n.args]
        tests += (each.args[0] for each in code.attributes if each.name == "requires" and each.args)
        m.syntax[key] = tests
    if not tests:
        return False
    outer, m.scope = m.scope, m.scope.copy()
    events = len(m.events)
    deduce(m, code, given)
    classes.bind_defaults(m, code.template)
    is_disabled = any(m.evaluate(each).truth is False for each in tests)
    m.scope = outer
    m.retract(events)
    return is_disabled


def may_enter(m: Machine, symbol: Symbol, function: Function, given: Sequence[Argument]) -> bool:
    """Recursion is followed only on constants, which bring it to an end."""
    if symbol not in m.calls:
        return m.is_host or m.program.may_run_on_device(symbol)
    values = function.arguments or [
        memory.held(m, each.item) if isinstance(each.item, Place) else each.item
        for each in given
        if not isinstance(each.item, Place) or isinstance(each.item.root, Cell)
    ]
    numbers = [each for each in values if each.content is None]
    is_constant = bool(numbers) and all(each.constant is not None for each in numbers)
    is_static = bool(function.arguments or (function.of_class and function.of_class.arguments))
    return not m.path.dead and (is_constant or is_static) and m.calls.count(symbol) < 16


def lent_locals(m: Machine, function: Function, given: Sequence[Argument]) -> Iterator[Place]:
    """The locals with known contents that a callee gets by a reference that it can write to."""
    for position, item in enumerate([each.item for each in given]):
        if isinstance(item, Place) and isinstance(item.root, Cell):
            held = memory.held(m, item)
            is_known = held.constant is not None or (m.is_host and type(held.content) is Record)
            if is_known and _may_write(m, function, position, item):
                yield item


def default_constructors(m: Machine, of_class: Class) -> tuple[Symbol, ...]:
    """Those that take no arguments. A template's are worth a run only if they are active."""
    symbol = of_class.symbol
    found = (each for each in classes.constructors(m, of_class) if each.kind is FUNCTION)
    wanted = (s for s in found if symbol and (s in m.active or not classes.is_generic(symbol)))
    return tuple([each for each in wanted if takes(m.code(each).params, 0)])


def is_friend(function: Symbol) -> bool:
    return "friend" in function.definition.header.split()


def among_friends(m: Machine, name: str, given: Sequence[Argument]) -> Function | None:
    """A function that an argument's class defines as its friend, which only such a call finds."""
    for each in given if name in m.names.by_name else ():
        type = each.item.type.element or each.item.type
        if type.symbol and type.of_class:
            members, declarer = classes.members(m, type.of_class, name)
            if friends := tuple([s for s in members if s.kind is FUNCTION and is_friend(s)]):
                return Function(name, friends, (), declarer)
    return None


def writes_to_arguments(m: Machine, function: Function) -> bool:
    """Whether it takes an integer by a reference that it can write to."""
    params = (p for each in function.symbols[:1] for p in m.code(each).params)
    lent = (p.type for p in params if _is_lent(p))
    return any((type := types.built_in(each.name.id)) and type.bits for each in lent)


def _is_lent(param: ir.Decl) -> bool:
    return "&" in param.type.words and "const" not in param.type.words


def is_const_method(function: Function) -> bool:
    return all(map(_is_const, function.symbols))


def _is_const(method: Symbol) -> bool:
    return method.definition.header.removesuffix(" noexcept").endswith("const")


def _may_write(m: Machine, function: Function, position: int, item: Place) -> bool:
    if fields.has_mutable(m, item.type):
        return True
    if memory.is_constant(item):
        return False
    params = m.code(function.symbols[0]).params
    is_in_pack = params[-1:] and "..." in params[-1].type.words and position >= len(params)
    params = params[-1:] if is_in_pack else params[position : position + 1]
    return bool(params) and _is_lent(params[0])


def is_needed_on_host(m: Machine, function: Function, given: Sequence[Argument]) -> bool:
    """Whether a host function may compute a launch's sizes, test the width, or launch its input."""
    first = function.symbols[0]
    if _NO_NUMBER.isdisjoint(first.definition.header.split()) and first.name != "main":
        result = m.code(first).result if first.kind is FUNCTION else None
        if result is None or not result.pointers:
            return True
    if "bool" in first.definition.header and "warpSize" in first.definition.mentions:
        return True
    values = list(function.arguments)
    for position, item in enumerate([each.item for each in given]):
        if isinstance(item, Value):
            values.append(item)
        elif isinstance(item.root, Cell):
            values.append(held := memory.held(m, item))
            is_known = held.constant is not None or held.content is not None
            if is_known and not item.type.element and _may_write(m, function, position, item):
                return True
    this = function.this
    is_known = this is not None and isinstance(this.root, Cell) and _is_new(m, this)
    return is_known or any(_leads_to_launch(m, value) for value in values)


def _is_new(m: Machine, place: Place) -> bool:
    return getattr(memory.held(m, place).content, "is_new", False)


def _leads_to_launch(m: Machine, value: Value) -> bool:
    """Whether it is a function or a lambda, or points at a local that may size a launch."""
    content = value.content
    if isinstance(content, Place):
        is_size = bool(content.type.bits) or content.type.name == "dim3"
        return isinstance(content.root, Cell) and (is_size or _is_new(m, content))
    if not isinstance(content, tuple):
        return False
    return bool(content[0].closure) or any(s.kind is not MACRO for s in content[0].symbols[:1])


def is_kernel(m: Machine, item: Place | Value) -> bool:
    if isinstance(item, Place):
        return isinstance(item.root, Cell) and is_kernel(m, memory.held(m, item))
    symbols = item.content[0].symbols[:1] if isinstance(item.content, tuple) else ()
    return any(m.program.specifiers.space(each) == KERNEL for each in symbols)
