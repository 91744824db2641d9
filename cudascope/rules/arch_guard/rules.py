"""The rules for `#if` guards."""

from cudascope.model.hazard import Confidence, Example, Rule


def _guarded(test: str) -> Example:
    return Example(
        f"__global__ void twice(float *v) {{\n#if {test}\n  v[threadIdx.x] *= 2.f;\n#endif\n}}\n"
    )


ARCHITECTURE = Rule(
    id="cuda-arch-guard",
    category="arch-guard",
    title="Code is chosen by `__CUDA_ARCH__`",
    explanation=(
        "Only NVIDIA's compilers define `__CUDA_ARCH__`. Elsewhere it counts as 0, so the branch "
        "for the host or for the oldest GPU is compiled, with no warning. Where there is no such "
        "branch the work vanishes, and the kernel still launches."
    ),
    confidence=Confidence.HIGH,
    fires=(_guarded("__CUDA_ARCH__ >= 800"),),
    quiet=(_guarded("!defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 800"),),
)
TOOLKIT = Rule(
    id="toolkit-version-guard",
    category="arch-guard",
    title="Code is chosen by the toolkit's version",
    explanation=(
        "`CUDART_VERSION` and its relatives count as 0 without CUDA's headers, so a port compiles "
        "the code that was meant for the oldest toolkit, or none."
    ),
    confidence=Confidence.HIGH,
    fires=(_guarded("CUDART_VERSION >= 11000"),),
    quiet=(_guarded("!defined(CUDART_VERSION) || CUDART_VERSION >= 11000"),),
)
RULES = (ARCHITECTURE, TOOLKIT)
