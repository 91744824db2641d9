"""Uses of the runtime and the driver that rest on more than their names."""

from collections.abc import Iterator

from cudascope.analysis.context import Context
from cudascope.analysis.dialect.translators import is_gpu_source
from cudascope.analysis.semantics.built_in_types import INTEGERS
from cudascope.analysis.semantics.frames import Frame
from cudascope.analysis.type_users import functions_with_type
from cudascope.model import ir
from cudascope.model.hazard import Confidence, Example, Hazard, Rule
from cudascope.program.files import DEVICE, KERNEL, Symbol
from cudascope.rules.framework.check import check
from cudascope.rules.framework.repeats import fold_by_cause

DEVICE_POINTER = Rule(
    id="device-pointer-integer",
    category="dialect",
    title="Driver's device pointer used as an integer",
    explanation=(
        "`CUdeviceptr` is an integer, so code adds offsets to it and stores it in other integers. "
        "HIP's `hipDeviceptr_t` is a `void *`. In files that the host's compiler builds the "
        "confidence is medium, since GCC allows addition to a `void *`."
    ),
    confidence=Confidence.HIGH,
    fires=(
        Example("void clear(CUdeviceptr base, size_t skip) { cuMemsetD8(base + skip, 0, 4); }\n"),
    ),
    quiet=(Example("void clear(CUdeviceptr base) { if (base != 0) cuMemsetD8(base, 0, 4); }\n"),),
)
DEVICE_RUNTIME = Rule(
    id="device-runtime-call",
    category="runtime-api",
    title="Runtime call in device code",
    explanation=(
        "CUDA's device runtime lets a kernel allocate, copy, make streams and ask for the last "
        "error. On every other target the runtime is for the host alone."
    ),
    confidence=Confidence.HIGH,
    fires=(Example("__global__ void probe(int *bad) { *bad = cudaGetLastError(); }\n"),),
    quiet=(Example("void probe(int *bad) { *bad = cudaGetLastError(); }\n"),),
)

_POINTER = "CUdeviceptr"
_ARITHMETIC = frozenset({"+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>"})


@check(DEVICE_POINTER, over=lambda c: functions_with_type(c, [_POINTER]), merge=fold_by_cause)
def device_pointers(context: Context, symbol: Symbol) -> Iterator[Hazard]:
    frame = context.resolver.frame(symbol)
    for node in frame.body.nodes:
        if does := _as_integer(context, node, frame):
            yield context.hazard(
                DEVICE_POINTER,
                frame,
                node,
                f"This {does} a `{_POINTER}`, which is an integer only in CUDA.",
                subject=_POINTER,
                cause=symbol.file.path,
                confidence=None if is_gpu_source(context, symbol.file) else Confidence.MEDIUM,
            )


def _as_integer(context: Context, node: ir.Node, frame: Frame) -> str:
    def kind(value: ir.Node) -> str:
        names = {"" if t.pointers else t.name for t in context.types.of(value, frame)}
        return names.pop() if len(names) == 1 else ""

    match node:
        case ir.Binary(op=op, left=one, right=other) if op in _ARITHMETIC:
            return "computes with" if _POINTER in (kind(one), kind(other)) else ""
        case ir.Assign(op=op, target=one, value=other) if op != "=":
            return "computes with" if _POINTER in (kind(one), kind(other)) else ""
        case ir.Assign(target=one, value=other):
            pass
        case ir.Decl(value=other) if other is not None:
            one = node
        case _:
            return ""
    # A sum is reported by itself, and a literal 0 is a null pointer.
    if isinstance(other, ir.Binary | ir.Number | ir.Items):
        return ""
    kinds = {kind(one), kind(other)}
    return "mixes an integer with" if _POINTER in kinds and kinds & INTEGERS.keys() else ""


@check(DEVICE_RUNTIME)
def device_runtime_calls(context: Context) -> Iterator[Hazard]:
    space, hazards = context.program.specifiers.space, []
    for api, spelling, symbol, mask, _ in context.apis.mentions(
        lambda api: api.library == "runtime" and api.kind == "function"
    ):
        facts = {"name": api.name}
        if space(symbol) not in (KERNEL, DEVICE) or not any(context.effects(DEVICE_RUNTIME, facts)):
            continue
        frame = context.resolver.frame(symbol)
        hazards += [
            context.hazard(
                DEVICE_RUNTIME,
                frame,
                name,
                f"`{api.name}` is called in device code.",
                mask=mask & context.conditions.device,
                facts=facts,
            )
            for name in frame.body.named(spelling)
        ]
    return iter(fold_by_cause(context, hazards))
