"""Models the calls whose bodies aren't in the project: built-ins, libraries and assembly."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from cudascope.analysis.dataflow.builtins import collectives, launches, standard, threads
from cudascope.analysis.dataflow.calls import functions
from cudascope.analysis.dataflow.calls.functions import Argument
from cudascope.analysis.dataflow.domains import lattice, uniformity
from cudascope.analysis.dataflow.domains.values import (
    INT,
    UNSET,
    UNSIGNED,
    UNTYPED,
    VOID,
    Cell,
    Function,
    Literal,
    Pack,
    Place,
    Record,
    Site,
    Source,
    Value,
    constant,
    unknown,
)
from cudascope.analysis.dataflow.events import ExternalCall, Sync
from cudascope.analysis.dataflow.objects import memory, types
from cudascope.analysis.dataflow.objects.conversions import convert, has_fields
from cudascope.analysis.dataflow.state.machine import Machine
from cudascope.analysis.dataflow.syntax import operators
from cudascope.analysis.gpu import warp_names
from cudascope.model import ir
from cudascope.model.grammars import grammar
from cudascope.targets import lookup

_DATA = grammar("warp")
_BARRIERS = frozenset(_DATA["barriers"]["block"])
_BLOCK_CLASSES = frozenset(_DATA["barriers"]["block_classes"])
_PTX_BARRIER = re.compile(_DATA["barriers"]["ptx_block"])
_LANES = frozenset(_DATA["hardware"]["lanes"])
_WIDTHS = frozenset(_DATA["hardware"]["width_functions"])
#: Functions of an integer's bits, by the bits that they take.
_BIT_COUNTS = {name: int(bits) for bits, names in _DATA["bit_counts"].items() for name in names}
#: With no body to read, these are judged by their names.
_ORDERING = re.compile(_DATA["hints"]["orders_memory"], re.IGNORECASE)
_ROUNDING = re.compile(_DATA["hints"]["rounds"], re.IGNORECASE)
_DIVIDING = re.compile(_DATA["hints"]["divides"], re.IGNORECASE)
_OPERATORS = {f"{type}{op}": op for type in ("", "u", "ll", "ull") for op in ("min", "max")}
_OPERATORS |= {"__mul24": "*", "__umul24": "*"}
_QUOTIENTS = frozenset({"div", "ldiv", "lldiv"})
_DIV_T = {"quot": "/", "rem": "%"}
_IDENTITIES = frozenset({"forward", "move", "__builtin_expect"})
_SETTING_MACRO = re.compile(r"(?:[A-Z\d]*_)*(?:GET|SET|QUERY|READ|LOAD|INIT|PARSE)[A-Z\d_]*")
_ATOMIC = re.compile(r"atomic[A-Z]|fetch_|exchange$|compare_exchange|test_and_set$")
_REGISTER = re.compile(r"%(laneid|tid\.([xyz]))")


def is_modelled(name: str) -> bool:
    """Whether a function means the same whoever defines it."""
    return name in ("min", "max")


def function(m: Machine, called: Function, given: Sequence[Argument], site: Site) -> Value:
    name = called.name.rpartition("::")[2]
    if name in standard.NAMES and (moved := standard.function(m, called, given, site)):
        return moved
    values = [each.value(m) for each in given]
    if name in warp_names.INTRINSICS or name in _BIT_COUNTS:
        values = [m.as_number(each, site) if each.type.of_class else each for each in values]
    if name in _OPERATORS and len(values) == 2:
        return _apply(m, _OPERATORS[name], values[0], values[1], site)
    if name == "clamp" and len(values) == 3 and all(each.type.bits for each in values):
        return _apply(m, "min", _apply(m, "max", values[0], values[1], site), values[2], site)
    if name in _QUOTIENTS and len(values) == 2 and all(each.type.bits for each in values):
        parts = {k: operators.apply(m, op, values[0], values[1], site) for k, op in _DIV_T.items()}
        return replace(lattice.depending_on(values), content=Record(parts))
    if name in _IDENTITIES and values:
        return values[0]
    if name.startswith("make_") and (made := types.built_in(name[5:])) and has_fields(made, values):
        return convert(m, Value(UNTYPED, None, content=Pack(tuple(values))), made, site)
    if called.name.endswith("numeric_limits::max") and (largest := _largest(called, site)):
        return largest
    if name in _BARRIERS:
        m.events.append(Sync(site, m.path, "block"))
        return unknown(INT, uniformity.BY_BLOCK | uniformity.INPUT)
    if name in _LANES:
        return lane(m, site, name)
    if called.name in _WIDTHS:
        return threads.width(m, site, name)
    if api := launches.APIS.get(name) or m.launch_wrappers.get(name):
        return launches.report_call(m, site, api, values)
    if name == "cudaDeviceGetAttribute" and values[1:] and _is_named(values[1], "WarpSize"):
        memory.store(m, memory.pointee(values[0]), threads.width(m, site, "warpSize"), site)
        return VOID
    if (result := collectives.function(m, called, values, site)) is not None:
        return result
    if name in _BIT_COUNTS and values:
        bits = _BIT_COUNTS[name]
        counted = convert(m, values[0], UNSIGNED, site) if bits == 32 else values[0]
        if (number := _counted(name, counted.constant, bits)) is not None:
            return replace(constant(number, INT, counted.literals), sources=counted.sources)
        result = replace(unknown(INT, counted.flags, counted.sources, name), low=0, high=bits)
        m.events.append(ExternalCall(site, m.path, name, (counted,), result))
        return result if "brev" not in name else unknown(counted.type, result.flags, result.sources)
    type = types.named(Value(UNTYPED, None, content=(called,)))
    if types.constant_of(type) or name in warp_names.CUB_CLASSES or name in functions.SEQUENCES:
        return convert(m, Value(UNTYPED, None, content=Pack(())), type, site)
    is_unseen = "::" in called.name and not called.name.startswith("std::")
    return _unknown(m, name, given, values, site, is_unseen)


def _counted(name: str, constant: int | None, bits: int) -> int | None:
    """What one of the `_BIT_COUNTS` gives for a constant."""
    if constant is None:
        return None
    word = constant % (1 << bits)
    counts = {
        "pop": word.bit_count(),
        "ffs": (word & -word).bit_length(),
        "clz": bits - word.bit_length(),
    }
    return next((count for part, count in counts.items() if part in name), None)


def _apply(m: Machine, op: str, left: Value, right: Value, site: Site) -> Value:
    result = operators.apply(m, op, left, right, site)
    if op != "*" and result.constant is not None and left.constant != right.constant:
        # The smaller or larger of two constants owes nothing to the other.
        chosen = left if left.constant == result.constant else right
        result.literals, result.sources = chosen.literals, chosen.sources
    return result


def method(m: Machine, owner: Place, name: str, given: Sequence[Argument], site: Site) -> Value:
    values = [each.value(m) for each in given]
    is_array = standard.is_array(owner.type)
    if is_array and (part := standard.array_method(m, owner, name, values, site)):
        return part
    if (result := collectives.method(m, owner.type, name, values, site)) is not None:
        escape(m, given[1:], values[1:], result, site, takes_references="Warp" in owner.type.name)
        return result
    if owner.type.name in _BLOCK_CLASSES:
        m.events.append(Sync(site, m.path, "block"))
    this = memory.address(owner)
    if isinstance(owner.root, Cell):
        held = lattice.depending_on([this, memory.held(m, owner)])
        this = replace(this, flags=held.flags, sources=held.sources)
    later = [each.item for each in given[2:] if owner.type.name == "BlockScan"]
    totals = [each for each in later[-1:] if isinstance(each, Place) and _is_blank(m, each)]
    result = _unknown(m, name, given, values, site, True, this)
    for total in totals:
        # A block's scan gives every thread the same total.
        memory.store(m, total, unknown(total.type, uniformity.BY_BLOCK | uniformity.INPUT), site)
    return result


def _is_blank(m: Machine, place: Place) -> bool:
    """On the device, a variable that is to take a result starts unset, or at 0."""
    held = memory.held(m, place) if isinstance(place.root, Cell) else VOID
    return held.content is UNSET or held.constant == 0


def _unknown(
    m: Machine,
    name: str,
    given: Sequence[Argument],
    values: Sequence[Value],
    site: Site,
    is_unseen: bool,
    *this: Value,
) -> Value:
    """`is_unseen` is set for a library's code, as opposed to a built-in or a C function."""
    made = lattice.depending_on([*this, *map(lattice.whole, values)])
    if name == "memcpy" and values[1:] and isinstance(copied := values[1].content, Place):
        # Shuffles of any type go through a copy of its bytes.
        held = [memory.held(m, copied)] if isinstance(copied.root, Cell) else []
        made = lattice.depending_on([made, *held])
    if _ATOMIC.match(name):
        if made.sources and values and (word := values[0].type.element) and word.bits:
            values = [values[0], *(convert(m, each, word, site) for each in values[1:])]
        source = Source("atomic", site, name)
        result = unknown(UNTYPED, uniformity.LEVELS | uniformity.DATA, made.sources | {source})
    else:
        flags = (uniformity.returned if is_unseen else uniformity.loaded)(made.flags)
        result = unknown(UNTYPED, flags, made.sources)
        if len(values) == 2 and values[1].terms is not None and _ROUNDING.search(name):
            result = m.math.binary("*", result, values[1])
        elif len(values) == 2 and _DIVIDING.search(name):
            rounded_up = m.math.binary("+", values[0], unknown(INT, values[1].flags))
            result = operators.apply(m, "/", rounded_up, values[1], site)
    m.events.append(ExternalCall(site, m.path, name, (*this, *values), result))
    if is_unseen or _ORDERING.search(name):
        m.events.append(Sync(site, m.path, "unseen"))
    # What looks like a C function may still fill in a 0 that the host gives it.
    locals_ = (v for a, v in zip(given, values, strict=True) if isinstance(a.item, Place))
    has_blank = m.is_host and any(each.constant == 0 for each in locals_) and not lookup(name)
    escape(m, given, values, result, site, takes_references=is_unseen or has_blank)
    if site.node is m.statement and _SETTING_MACRO.fullmatch(name):
        # A macro that isn't defined here may assign to a variable, if its name says so.
        for argument, value in zip(given, values, strict=True):
            if isinstance(argument.item, Place) and value.constant is not None:
                memory.clobber(m, argument.item, VOID)
    return result


def escape(
    m: Machine,
    given: Sequence[Argument],
    values: Sequence[Value],
    result: Value,
    site: Site,
    *,
    takes_references: bool,
) -> None:
    """What code that isn't followed may do with its arguments: write to them, or call them."""
    for argument, value in zip(given, values, strict=True):
        item, content = argument.item, value.content
        if isinstance(content, Place):
            memory.clobber(m, content, result)
        elif isinstance(content, tuple) and content[0].closure:
            functions.call_closure(m, content[0], (), site)
        elif takes_references and isinstance(item, Place) and isinstance(item.root, Cell):
            is_object = m.is_host and value.type.symbol
            if is_object or ((m.is_host or _is_blank(m, item)) and content is None):
                memory.clobber(m, item, result)


def _largest(called: Function, site: Site) -> Value | None:
    """The value of `numeric_limits<T>::max()`, for an integer type."""
    arguments = called.of_class.arguments if called.of_class else ()
    type = types.named(arguments[0]) if arguments else UNTYPED
    if not type.bits:
        return None
    number = (1 << type.bits - type.is_signed) - 1
    return replace(constant(number, type, frozenset({Literal(site, number)})), typed_at=site)


def _is_named(value: Value, ending: str) -> bool:
    return isinstance(value.content, tuple) and value.content[0].name.endswith(ending)


def lane(m: Machine, site: Site, name: str) -> Value:
    return operators.apply(m, "%", threads.rank(m), threads.width(m, site, name), site)


def assembly(m: Machine, node: ir.Asm) -> Value:
    site = m.site(node)
    inputs = tuple(m.evaluate(each) for each in node.inputs)
    made = lattice.depending_on(inputs)
    result = unknown(UNTYPED, uniformity.returned(made.flags), made.sources)
    if found := warp_names.ptx_operation(node.template):
        result = collectives.report(m, site, *found, "ptx", None, result)
    elif register := _REGISTER.search(node.template):
        axis = register[2]
        result = threads.coordinate(m, "threadIdx", axis) if axis else lane(m, site, "%laneid")
    elif warp_names.is_matrix_instruction(node.template):
        collectives.report(m, site, "mma", "matrix", "matrix")
    elif inputs:
        # A store has no output, and yet it uses its operands.
        m.events.append(ExternalCall(site, m.path, "asm", inputs, result))
    kind = "block" if _PTX_BARRIER.search(node.template) else "unseen"
    m.events.append(Sync(site, m.path, kind))
    for output in node.outputs:
        if isinstance(place := m.locate(output), Place):
            value = result if len(node.outputs) == 1 else unknown(UNTYPED, result.flags)
            memory.store(m, place, convert(m, value, place.type, None), m.site(output))
    return VOID
