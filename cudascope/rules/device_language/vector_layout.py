"""Three-element vectors in memory that other code lays out as packed scalars."""

from collections.abc import Iterator

from cudascope.analysis.context import Context
from cudascope.analysis.object_parts import parts_of
from cudascope.analysis.semantics.built_in_types import FLOATS, INTEGERS, vector_of
from cudascope.analysis.semantics.frames import Frame
from cudascope.analysis.semantics.type_info import TypeInfo
from cudascope.analysis.type_users import functions_with_type
from cudascope.model import ir
from cudascope.model.hazard import Confidence, Example, Hazard, Rule
from cudascope.program.body import without_address, without_casts
from cudascope.program.files import Symbol
from cudascope.rules.framework.check import check
from cudascope.rules.framework.repeats import fold_by_cause


def _cast_to(vector: str) -> Example:
    return Example(
        "__global__ void first(const float *packed, float *out) {\n"
        f"  out[threadIdx.x] = reinterpret_cast<const {vector} *>(packed)[threadIdx.x].x;\n"
        "}\n"
    )


VECTOR_LAYOUT = Rule(
    id="vector3-layout",
    category="device-language",
    title="Three-element vector in a shared layout",
    explanation=(
        "CUDA's `float3` takes 12 bytes. In SYCL, Metal and OpenCL such a vector takes the room "
        "of four. Memory that is cast, copied or sized as packed scalars is then read at the wrong "
        "offsets, and so is a kernel's argument where the host keeps CUDA's layout."
    ),
    confidence=Confidence.HIGH,
    fires=(_cast_to("float3"),),
    quiet=(_cast_to("float4"),),
)

_ELEMENTS = ("char", "short", "int", "long", "longlong")
_VECTORS = (*(f"{sign}{name}3" for name in _ELEMENTS for sign in ("", "u")), "float3", "double3")
_COPIES = frozenset({"cudaMemcpy", "cudaMemcpyAsync", "memcpy"})
_ALLOCATIONS = frozenset({"cudaMalloc", "cudaMallocManaged", "cudaMallocAsync", "cudaMallocHost"})
_BYTES = ("unsigned char", "uint8_t", "uchar")


def _users(context: Context) -> list[Symbol]:
    """The functions that name such a vector, or an alias, a field or a class that has one."""
    found = functions_with_type(context, _VECTORS, in_classes=True)
    return list(filter(context.is_gpu_code, found))


@check(VECTOR_LAYOUT, over=_users, merge=fold_by_cause)
def vector_layouts(context: Context, symbol: Symbol) -> Iterator[Hazard]:
    frame = context.resolver.frame(symbol)
    for node, form, message in _layouts(context, frame):
        yield context.hazard(VECTOR_LAYOUT, frame, node, message, facts={"form": form})


def _layouts(context: Context, frame: Frame) -> Iterator[tuple[ir.Node, str, str]]:
    for cast in frame.body.all(ir.Cast):
        if cast.type.pointers and (mixed := _mixed(context, frame, cast, cast.value)):
            yield cast, "packed", f"Memory is cast between {mixed}."
    for call in frame.body.all(ir.Call):
        if call.name in _COPIES and len(call.args) > 2:
            to, source = map(without_casts, call.args[:2])
            if mixed := _mixed(context, frame, to, source):
                yield call, "packed", f"Memory is copied between {mixed}."
        elif call.name in _ALLOCATIONS and len(call.args) > 1:
            held = _held(context, context.types.of(without_address(call.args[0]), frame))
            if held and _counts_three_scalars(context, frame, call.args[1]):
                yield call, "packed", f"Room for each {held} is counted as three scalars."
    for param in frame.body.code.params if frame.symbol in context.program.kernel_of else ():
        found = context.types.of(param, frame)
        # A lone vector that is passed by value has its elements at the same offsets.
        if held := _held(context, [each for each in found if each.pointers or each.symbol]):
            yield param, "argument", f"The host lays out `{param.name}`, which holds {held}."


def _mixed(context: Context, frame: Frame, one: ir.Node, other: ir.Node) -> str:
    """Names the two types, if one pointer is to an array of such vectors and one to scalars."""
    for vectors, scalars in ((one, other), (other, one)):
        found = [each for each in context.types.of(vectors, frame) if each.pointers == 1]
        held = _held(context, found)
        # The first three elements of one vector lie where they did.
        if held and not _is_one_object(vectors, scalars is one and isinstance(one, ir.Cast)):
            names = [each.name for each in _pointees(context, frame, scalars)]
            # Colours come as unsigned bytes, while a cast back to bytes steps over a row's pitch.
            is_image = held == "`uchar3`" and vectors is one and _is_plain_pointer(scalars)
            if names and all(_is_scalar(n) or (is_image and n in _BYTES) for n in names):
                return f"{held} and packed `{names[0]}`"
    return ""


def _is_plain_pointer(pointer: ir.Node) -> bool:
    return not any(isinstance(each, ir.Cast) for each in ir.walk(pointer))


def _is_one_object(pointer: ir.Node, is_cast: bool) -> bool:
    # `vectors + n` is one of them, or the end of their array.
    if is_cast and isinstance(pointer, ir.Binary) and pointer.op == "+":
        return True
    if not isinstance(pointer, ir.Unary) or pointer.op != "&":
        return False
    return is_cast or not isinstance(pointer.operand, ir.Index)


def _pointees(context: Context, frame: Frame, pointer: ir.Node) -> list[TypeInfo]:
    """A library's accessor, such as `tensor.data_ptr<float>()`, names its element's type."""
    found = context.types.of(pointer, frame)
    callee = pointer.callee if isinstance(pointer, ir.Call) else None
    if not found and isinstance(callee, ir.Member) and "data" in callee.field and callee.args:
        return context.types.named(callee.args[0], frame)
    return [each for each in found if each.pointers == 1]


def _is_scalar(name: str) -> bool:
    """Pointers to bytes are left out: they are mostly arenas, which are cut up by `sizeof`."""
    return (FLOATS.get(name) or INTEGERS.get(name, 0)) > 1


def _held(context: Context, types: list[TypeInfo]) -> str:
    """Names the vector of three that one of the types is, or has among its fields."""
    for whole in types:
        for part in parts_of(context, whole):
            if part.name in _VECTORS and vector_of(part.name):
                return f"`{part.name}`" if part is whole else f"`{part.name}` in `{whole.name}`"
    return ""


def _counts_three_scalars(context: Context, frame: Frame, size: ir.Node) -> bool:
    nodes = list(ir.walk(size))
    sized = [each.operand for each in nodes if isinstance(each, ir.Unary) and each.op == "sizeof"]
    has_three = any(isinstance(each, ir.Number) and each.value == 3 for each in nodes)
    return has_three and bool(sized) and all(context.types.is_arithmetic(e, frame) for e in sized)
