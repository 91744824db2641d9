"""Buffers whose contents are taken for granted: after an FFT, and straight after allocation."""

from collections.abc import Iterator

from cudascope.analysis.context import Context, related_at
from cudascope.analysis.semantics.frames import Frame
from cudascope.analysis.transfers.next_use import Use, is_same_buffer, next_use
from cudascope.model import ir
from cudascope.model.hazard import Confidence, Example, Hazard, Rule
from cudascope.program.body import without_address, without_casts
from cudascope.program.files import Symbol
from cudascope.rules.framework.check import check, definitions


def _transform(then: str) -> Example:
    return Example(
        "void spectrum(cufftHandle plan, float *signal, cufftComplex *bins, float *host) {\n"
        "  cufftExecR2C(plan, signal, bins);\n"
        f"  cudaMemcpy({then});\n"
        "}\n"
    )


FFT_INPUT = Rule(
    id="fft-input-reused",
    category="runtime-api",
    title="An FFT's input is read afterwards",
    explanation=(
        "cuFFT leaves the input of an out-of-place real-to-complex transform as it was. rocFFT may "
        "use it as scratch, depending on the size, so whatever reads it next gets other values."
    ),
    confidence=Confidence.MEDIUM,
    fires=(_transform("host, signal, 1024, cudaMemcpyDeviceToHost"),),
    quiet=(_transform("signal, host, 1024, cudaMemcpyHostToDevice"),),
)


def _histogram(clearing: str) -> Example:
    return Example(
        "__global__ void count(const int *keys, int *bins) { atomicAdd(&bins[keys[0]], 1); }\n"
        "void run(const int *keys) {\n"
        "  int *bins;\n"
        "  cudaMalloc(&bins, 1024);\n"
        f"{clearing}"
        "  count<<<1, 64>>>(keys, bins);\n"
        "}\n"
    )


FRESH_MEMORY = Rule(
    id="uncleared-allocation",
    category="runtime-api",
    title="A fresh allocation is taken for zero",
    explanation=(
        "A kernel adds to a buffer that nothing has set since `cudaMalloc`. CUDA doesn't promise "
        "zeros there, but often gives them. ROCm often returns what an earlier buffer held."
    ),
    confidence=Confidence.MEDIUM,
    fires=(_histogram(""),),
    quiet=(_histogram("  cudaMemset(bins, 0, 1024);\n"),),
)

_FORWARD = ("cufftExecR2C", "cufftExecD2Z")
_ALLOCATIONS = ("cudaMalloc", "cudaMallocAsync")


@check(FFT_INPUT, over=definitions(*_FORWARD))
def fft_inputs(context: Context, symbol: Symbol) -> Iterator[Hazard]:
    frame = context.resolver.frame(symbol)
    for call in frame.body.all(ir.Call):
        if call.name not in _FORWARD or len(call.args) != 3:
            continue
        source, result = map(without_casts, call.args[1:])
        use, reader = next_use(context, frame, source, call)
        if use is not Use.OTHER and not is_same_buffer(context, frame, source, result):
            message = f"The input of this `{call.name}` is read again afterwards."
            places = [related_at(frame, reader, "it is read here")]
            yield context.hazard(FFT_INPUT, frame, call, message, related=places)


@check(FRESH_MEMORY, over=definitions(*_ALLOCATIONS))
def uncleared_allocations(context: Context, symbol: Symbol) -> Iterator[Hazard]:
    frame = context.resolver.frame(symbol)
    calls, launchers = frame.body.all(ir.Call), context.launches.host_names
    may_launch = frame.body.all(ir.Launch) or any(call.name in launchers for call in calls)
    for call in calls if may_launch else ():
        buffer = without_address(call.args[0]) if call.name in _ALLOCATIONS and call.args else None
        # Any function that is called in between could clear a global or a member.
        if not isinstance(buffer, ir.Name) or not frame.body.binding(buffer):
            continue
        use, launch = next_use(context, frame, buffer, call)
        if use is Use.ACCUMULATED and not _is_thrown_away(context, frame, buffer, launch):
            message = f"A kernel adds to `{buffer.id}`, which nothing clears after it is allocated."
            places = [related_at(frame, launch, "the launch")]
            yield context.hazard(FRESH_MEMORY, frame, call, message, related=places)


def _is_thrown_away(context: Context, frame: Frame, buffer: ir.Node, launch: ir.Node) -> bool:
    """Whether the sum is cleared before anything reads it, as a warm-up's is."""
    use, last = Use.ACCUMULATED, launch
    while use is Use.ACCUMULATED:
        use, last = next_use(context, frame, buffer, last)
    return isinstance(last, ir.Call) and last.name.startswith("cudaMemset")
