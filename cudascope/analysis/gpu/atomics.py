"""Finds atomic operations, with the type of their operand."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from cudascope.analysis.context import Context
from cudascope.analysis.dialect.operands import canonical
from cudascope.analysis.semantics.built_in_types import FLOATS, INTEGERS, vector_of
from cudascope.analysis.semantics.frames import Frame
from cudascope.analysis.semantics.type_info import TypeInfo
from cudascope.model import ir
from cudascope.model.bitsets import ConfigSet
from cudascope.model.index import Kind
from cudascope.program.files import Symbol

_OPS = ("Add", "Sub", "Min", "Max", "Exch", "CAS", "Inc", "Dec", "And", "Or", "Xor")
_SCOPES = {"": "device", "_block": "block", "_system": "system"}
#: Each function's operation and scope.
_FUNCTIONS = {f"atomic{op}{end}": (op.lower(), s) for op in _OPS for end, s in _SCOPES.items()}
#: The operation of each method of `cuda::atomic` and `cuda::atomic_ref`.
_METHODS = {f"fetch_{op}": op for op in ("add", "sub", "min", "max", "and", "or", "xor")} | {
    "exchange": "exch", "compare_exchange_weak": "cas", "compare_exchange_strong": "cas",
}  # fmt: skip
#: nvcc's built-in atomics, by the part of their name after `__nv_atomic_`.
_BUILT_INS = (
    {name: op for name, op in _METHODS.items() if op != "cas"}
    | {op: op for op in ("add", "sub", "min", "max", "and", "or", "xor")}
    | {"exchange_n": "exch", "compare_exchange": "cas", "compare_exchange_n": "cas"}
)
_FUNCTIONS |= {f"__nv_atomic_{name}": (op, "device") for name, op in _BUILT_INS.items()}
_ATOMIC_CLASS = re.compile(r"cuda::(std::)?atomic(_ref)?")
_INTEGER_KINDS = {2: "int16", 4: "int32", 8: "int64"}
_FLOAT_KINDS = {2: "half", 4: "float", 8: "double"}


class Atomic(NamedTuple):
    """`operand` is the pointer, or for a method its object. `types` gives each kind's mask."""

    name: str
    op: str
    scope: str
    call: ir.Call
    operand: ir.Node
    frame: Frame
    types: dict[str, int]
    aliases: tuple[Symbol, ...] = ()
    #: The kinds that the operand has only under a build switch, each with its switch.
    options: tuple[tuple[str, str], ...] = ()


def atomics(context: Context) -> list[Atomic]:
    return [*_functions(context), *_methods(context)]


def _functions(context: Context) -> Iterator[Atomic]:
    for site in context.apis.calls(_FUNCTIONS, overloaded=True):
        call, frame = site.call, site.frame
        if len(call.args) < 2 or not context.is_gpu_code(frame.symbol):
            continue
        types: dict[str, int] = {}
        options: dict[str, str] = {}
        for operand in _operand_types(context, call, frame):
            options[kind_of(operand)] = min(
                operand.option, options.get(kind_of(operand), operand.option)
            )
            mask = site.mask & operand.mask & _without_overload(context, call, frame, operand)
            types[kind_of(operand)] = types.get(kind_of(operand), 0) | mask
        yield Atomic(
            site.name,
            *_FUNCTIONS[site.name],
            call,
            call.args[0],
            frame,
            types,
            site.aliases,
            tuple(options.items()),
        )


def _methods(context: Context) -> Iterator[Atomic]:
    if not context.apis.mentions(lambda api: _ATOMIC_CLASS.fullmatch(api.name)):
        return
    for frame in context.device_frames(_METHODS):
        for call in frame.body.all(ir.Call):
            if call.name in _METHODS and isinstance(call.callee, ir.Member):
                holders = context.types.of(call.callee.base, frame, merge_callers=True)
                held = [
                    t.arguments[0]
                    for t in holders
                    if t.arguments and _ATOMIC_CLASS.fullmatch(t.name)
                ]
                if held:
                    types = {
                        kind_of(t): t.mask for e in held for t in context.types.named(*e, True)
                    }
                    op = _METHODS[call.name]
                    yield Atomic(call.name, op, "device", call, call.callee.base, frame, types)


def _operand_types(context: Context, call: ir.Call, frame: Frame) -> list[TypeInfo]:
    """The types that an atomic's pointer points at or, if unknown, those of its value."""
    pointers = context.types.of(call.args[0], frame, merge_callers=True)
    if found := [each._replace(pointers=0) for each in pointers if each.pointers == 1]:
        return found
    values = context.types.of(call.args[-1], frame)
    is_literal = isinstance(call.args[-1], ir.Number)
    telling = [
        t for t in values if not t.pointers and not (is_literal and t.name in ("int", "double"))
    ]
    return telling or [TypeInfo("", 0, -1)]


def kind_of(operand: TypeInfo) -> str:
    if vector_of(operand.name):
        return "vector"
    integer = _INTEGER_KINDS.get(INTEGERS.get(operand.name, 0))
    return integer or _FLOAT_KINDS.get(FLOATS.get(operand.name, 0), "unknown")


def _without_overload(
    context: Context, call: ir.Call, frame: Frame, operand: TypeInfo
) -> ConfigSet:
    """The configurations in which a call goes to NVIDIA's atomic, not the project's overload.

    An overload is judged by the atomics that it calls. One for old GPUs only, under `#if
    __CUDA_ARCH__ < 600`, takes the call only on the targets that surely compile it.
    """
    program, mask = context.program, context.conditions.everywhere
    for overload in context.resolver.callees(call, frame):
        if overload.kind is Kind.FUNCTION and _takes(context, overload, operand):
            branch = context.conditions.branch_at(overload.file, overload.at)
            sure = context.conditions.truth(overload.file, branch).sure
            is_port = not program.branch_mask(overload) & context.conditions.cuda
            is_always = sure & context.conditions.cuda == context.conditions.cuda
            on_hip = context.conditions.both_passes(sure & context.conditions.device)
            on_hip &= context.conditions.hip
            mask &= ~(program.branch_mask(overload) if is_always or is_port else on_hip)
    return mask


def _takes(context: Context, overload: Symbol, operand: TypeInfo) -> bool:
    frame = context.resolver.frame(overload)
    taken = (t for param in frame.body.code.params[:1] for t in context.types.of(param, frame))
    return any(canonical(each.name) == canonical(operand.name) for each in taken)
