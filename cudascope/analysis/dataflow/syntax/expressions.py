"""Evaluates expressions other than calls."""

from collections.abc import Callable
from itertools import chain

from msgspec.structs import replace

from cudascope.analysis.dataflow.builtins import host_widths, standard, threads
from cudascope.analysis.dataflow.domains import lattice
from cudascope.analysis.dataflow.domains.arithmetic import COMPARISONS
from cudascope.analysis.dataflow.domains.bounds import ELEMENT_SIZE
from cudascope.analysis.dataflow.domains.paths import Guard
from cudascope.analysis.dataflow.domains.uniformity import INPUT
from cudascope.analysis.dataflow.domains.values import (
    FLOAT,
    NO_TERMS,
    REFERENCE,
    TUPLES,
    UNSIGNED_LONG,
    UNTYPED,
    VOID,
    ZERO,
    Cell,
    Function,
    Literal,
    Pack,
    Place,
    Region,
    Site,
    Type,
    Value,
    constant,
    derived,
    local,
    unknown,
)
from cudascope.analysis.dataflow.objects import classes, fields, memory, types
from cudascope.analysis.dataflow.objects.conversions import convert, is_integer_vector
from cudascope.analysis.dataflow.state.flow import Exit
from cudascope.analysis.dataflow.state.machine import Machine
from cudascope.analysis.dataflow.syntax import names, operators, unrolling
from cudascope.analysis.dataflow.syntax.dead_paths import is_judged_if_dead
from cudascope.model import ir

_FLOAT = Value(FLOAT, None)
#: Smaller literals are too common to say anything of a value.
_LEAST_LITERAL = 3
#: A longer list of numbers is a table of data.
_LONGEST_LIST = 256
_PAIR = {"first": "0", "second": "1"}


def number(m: Machine, node: ir.Number) -> Value:
    value: Value | None = m.syntax.get(node)
    if value is None:
        value = _FLOAT
        if isinstance(node.value, int):
            value = constant(node.value, types.of_literal(node))
            value.typed_at = site = m.site(node)
            # The lexer spells a character such as a space in octal.
            if node.value >= _LEAST_LITERAL and not (node.text[0] == "0" and node.text.isdigit()):
                value.literals = frozenset({Literal(site, node.value)})
        m.syntax[node] = value
    return value


def name(m: Machine, node: ir.Name) -> Value:
    found = names.resolve(m, node)
    return memory.read(m, found, node) if isinstance(found, Place) else found


def member(m: Machine, node: ir.Member) -> Value:
    found = locate_member(m, node)
    return memory.read(m, found, node) if isinstance(found, Place) else found


def locate_member(m: Machine, node: ir.Member) -> Place | Value:
    base, field = node.base, m.word(node.field) if m.scope.arguments else node.field
    # Host code often has a `blockDim` of its own.
    word = base.id if type(base) is ir.Name else ""
    if word in threads.VECTORS and field in threads.AXES and word not in m.scope.variables:
        return threads.coordinate(m, word, field)
    place = owner(m, base, field)
    if field == "warpSize" and not place.type.symbol:
        return threads.width(m, m.site(node), field)
    if field.isdigit() and place.path and type(place.path[-1]) is Value and _is_number(place):
        # A structured binding of an array, which stands for its first element.
        return memory.moved(m, place, "+", constant(int(field)))
    if field.isdigit() and standard.is_array(place.type):
        return memory.moved(m, standard.first_element(place), "+", constant(int(field)))
    if field.isdigit() and place.type.is_defined:
        listed = fields.names(m, place.type)
        field = listed[int(field)] if int(field) < len(listed) else field
    elif field.isdigit() and is_integer_vector(place.type):
        field = "xyzw"[min(int(field), 3)]
    elif field in _PAIR and place.type.name in TUPLES and not place.type.symbol:
        field = _PAIR[field]
    if field == "value" and (value := classes.constant_of(m, place.type)):
        return value
    return names.member(m, node, place, field)


def owner(m: Machine, node: ir.Node, field: str) -> Place:
    """The object in `node.field` or `node->field`."""
    found = m.locate(node)
    if found.type.symbol and _is_handle(m, found.type, field):
        found = m.special_member("->", found, m.site(node)) or found
    if isinstance(found, Place):
        if not found.type.element:
            return found
        found = memory.read(m, found, node)
    return found.content if isinstance(found.content, Place) else local(found)


def _is_handle(m: Machine, type: Type, field: str) -> bool:
    """Whether a class has an `operator->`, and no such member of its own."""
    if "operator->" not in m.names.by_name or not type.symbol or not type.of_class:
        return False
    has_arrow = bool(m.names.own_members(type.symbol, "operator->"))
    return has_arrow and not classes.members(m, type.of_class, field)[0]


def element(m: Machine, node: ir.Index, base: Place | Value) -> Place:
    """The place of a built-in subscript, whose base has been located."""
    if isinstance(base, Place) and isinstance(base.root, Region) and not base.type.name:
        # A field of a class that isn't known is taken to be an array.
        first = Place(base.root, UNTYPED, (*base.path, ZERO))
    elif isinstance(base, Place) and standard.is_array(base.type):
        first = standard.first_element(base)
    else:
        value = memory.read(m, base, node.base) if isinstance(base, Place) else base
        is_array = standard.is_array(value.type)
        first = standard.first_element(local(value)) if is_array else memory.pointee(value)
    index = m.evaluate(node.index)
    if index.terms is None:
        index = unknown(UNTYPED, index.flags, index.sources)
    return memory.moved(m, first, "+", index)


def _is_number(place: Place) -> bool:
    return bool(place.type.bits or place.type.is_float)


def locate_unary(m: Machine, node: ir.Unary) -> Place | Value:
    if node.op != "*":
        return unary(m, node)
    pointer = m.evaluate(node.operand)
    if pointer.type.is_defined and (result := m.special_member("*", pointer, m.site(node))):
        return memory.pointee(result) if result.type is REFERENCE else result
    is_function = isinstance(pointer.content, tuple) and pointer.content[0].symbols
    return pointer if is_function else memory.pointee(pointer)


def unary(m: Machine, node: ir.Unary) -> Value:
    op = node.op
    if op == "*":
        found = locate_unary(m, node)
        return memory.read(m, found, node) if isinstance(found, Place) else found
    if op == "sizeof":
        return _size_of(m, node.operand)
    if op == "&":
        found = locate_target(m, node.operand)
        return memory.address(found) if isinstance(found, Place) else found
    if len(op) > 3 and op[0] == ".":
        return unrolling.fold(m, node)
    match node.operand if op == "new" and m.is_host else None:
        case ir.Block(items=(ir.Name() as made, ir.Items(items=given))):
            call = m.syntax.setdefault(node, ir.Call(node.at, node.end, made, given))
            return memory.address(local(m.evaluate(call)))
    value = m.evaluate(node.operand)
    is_overloaded = value.type.is_defined and op in ("!", "-")
    if is_overloaded and (overloaded := m.special_member(op, value, m.site(node))):
        return overloaded
    if op == "!":
        value = operators.condition(m, value, node.operand)
    elif op not in ("-", "~", "+"):
        return value if op == "..." else unknown(UNTYPED, value.flags | INPUT)
    result = m.math.unary(op, value)
    result.typed_at = site = m.site(node)
    if op != "!" and type(node.operand) is ir.Number and result.terms is NO_TERMS:
        result.literals = value.literals or frozenset({Literal(site, result.offset)})
    return result


def _size_of(m: Machine, operand: ir.Node) -> Value:
    found = m.locate(operand)
    is_name = isinstance(found, Value) and isinstance(found.content, tuple)
    type = types.named(found) if isinstance(found, Value) and is_name else found.type
    if (size := fields.size_of(m, type)) is not None:
        return constant(size, UNSIGNED_LONG)
    is_parameter = isinstance(found, Place) and not type.name
    term = m.math.term(ELEMENT_SIZE if is_parameter else "sizeof", (), 0, type)
    return replace(derived(term, UNSIGNED_LONG), low=1)


def binary(m: Machine, node: ir.Binary) -> Value:
    op, left = node.op, m.evaluate(node.left)
    if op in ("&&", "||"):
        return _short_circuit(m, node, operators.condition(m, left, node.left))
    if m.is_host and op in COMPARISONS:
        right = m.evaluate(node.right)
        if right.constant in (32, 64):
            left = host_widths.named_width(m, node.left, left)
        elif left.constant in (32, 64):
            right = host_widths.named_width(m, node.right, right)
        return operators.apply(m, op, left, right, m.site(node))
    if op == "<<" and left.type.is_defined and type(node.left) is ir.Name:
        # Such an operator often changes its object, and so needs more than a copy.
        right, site = m.evaluate(node.right), m.site(node)
        changed = m.special_member(op, m.locate(node.left), site, right)
        return changed or operators.apply(m, op, left, right, site)
    # A stream, as in `cin >> n`, writes to its operand.
    is_stream = op == ">>" and m.is_host and not left.type.bits and left.constant is None
    if is_stream and isinstance(found := m.locate(node.right), Place):
        memory.clobber(m, found, left)
    return operators.apply(m, op, left, m.evaluate(node.right), Site(m.scope.symbol, node))


def _short_circuit(m: Machine, node: ir.Binary, left: Value) -> Value:
    goes_on = node.op == "&&"
    if left.truth is (not goes_on) and not is_judged_if_dead(m, node.right):
        return m.math.binary(node.op, left, left)
    mark = m.mark()
    m.path = mark.path.under(Guard(m.site(node), left, goes_on))
    right = operators.condition(m, m.evaluate(node.right), node.right)
    if left.truth is not goes_on and (taken := m.exit(mark)).changes:
        # The right side changed a variable, but not for every thread.
        m.merge(mark, [taken, Exit({}, mark.path)], left)
    m.path = mark.path
    return m.math.binary(node.op, left, right)


def locate_target(m: Machine, node: ir.Node) -> Place | Value:
    """As `m.locate`, for what is written to or bound to a reference, which a choice may be."""
    if type(node) is not ir.Choice:
        return m.locate(node)
    found = choice(m, node, _address)
    return memory.pointee(found) if found.type is REFERENCE else found


def _address(m: Machine, node: ir.Node) -> Value:
    found = locate_target(m, node)
    return memory.reference_to(found) if isinstance(found, Place) else found


def choice(
    m: Machine, node: ir.Choice, evaluate: Callable[[Machine, ir.Node], Value] = Machine.evaluate
) -> Value:
    test = operators.condition(m, m.evaluate(node.test), node.test)
    mark, site = m.mark(), m.site(node)
    exits: list[Exit] = []
    for outcome, side in ((True, node.then), (False, node.otherwise)):
        m.path = mark.path.under(Guard(site, test, outcome))
        exits.append(m.exit(mark, evaluate(m, side)))
        m.rewind(mark)
    result = m.merge(mark, exits, test)
    m.path = mark.path
    widest = max((each.value.type for each in exits), key=lambda type: type.bits)
    is_promoted = 0 < result.type.bits < widest.bits
    return convert(m, result, widest, site) if is_promoted else result


def items(m: Machine, node: ir.Items) -> Value:
    if len(node.items) > _LONGEST_LIST and type(node.items[0]) is ir.Number:
        return Value(UNTYPED, None, content=Pack((unknown(UNTYPED, 0),)))
    designated = [each for each in node.items if type(each) is ir.Assign]
    if designated and len(designated) == len(node.items):
        values = tuple(m.evaluate(each.value) for each in designated)
        pack = Pack(values, tuple(getattr(each.target, "id", "") for each in designated))
    else:
        listed = (m.within(scope, _listed, m, each) for each, scope in m.spread(node.items))
        pack = Pack(tuple(chain.from_iterable(listed)))
    made = lattice.depending_on(pack.items)
    made.content = pack
    return made


def _listed(m: Machine, item: ir.Node) -> list[Value]:
    """The values that one item of a list stands for, which are several in `{&arguments...}`."""
    if type(item) is ir.Unary and item.op == "...":
        return list(unrolling.expansion(m, item.operand))
    return [m.evaluate(item)]


def closure(m: Machine, node: ir.Lambda) -> Value:
    scope = m.scope.copy()
    for name, place in m.scope.variables.items() if node.captures != ("&",) else ():
        is_copied = name in node.captures or (
            "=" in node.captures and f"&{name}" not in node.captures
        )
        if is_copied and isinstance(place.root, Cell):
            scope.variables[name] = local(memory.held(m, place), place.type, place.declared_at)
    for member in node.members:
        m.within(scope, m.run_apart, member)
    function = Function("lambda", closure=(node, scope))
    m.uncalled[function] = None
    return Value(UNTYPED, None, content=(function,))


def text(m: Machine, node: ir.Text) -> Value:
    return VOID
