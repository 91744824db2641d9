"""Made-up projects that grow in one direction. Each maps a size to its files."""

KERNEL = """
__global__ void sum_{i}(const float *in, float *out, int n) {{
    __shared__ float part[64];
    float v = threadIdx.x < n ? in[blockIdx.x * blockDim.x + threadIdx.x] : 0.0f;
    for (int d = 16; d > 0; d /= 2) v += __shfl_down_sync(0xffffffff, v, d);
    if (threadIdx.x % 32 == 0) part[threadIdx.x / 32] = v;
    __syncthreads();
    if (threadIdx.x == 0) out[blockIdx.x] = part[0] + {i};
}}
void run_{i}(const float *host, float *in, float *out, int n) {{
    cudaMemcpy(in, host, n * sizeof(float), cudaMemcpyHostToDevice);
    sum_{i}<<<(n + 255) / 256, 256>>>(in, out, n);
}}
"""
SHUFFLE = "__device__ int step_0(int v) { return __shfl_xor_sync(0xffffffff, v, 16); }\n"
STEP = "__device__ int step_{i}(int v) {{ return step_{j}(v) + {i}; }}\n"
LEAF = "__device__ int leaf_{i}(int v) {{ return v * v + {i}; }}\n"
CALLER = "__global__ void top_{i}(int *p) {{ p[threadIdx.x] = step_{j}(p[threadIdx.x]); }}\n"
USER = "__global__ void top(int *p) {{ *p = __shfl_down_sync(~0u, *p, WIDTH_{n} / 2); }}\n"
APPEND = '''source += """
extern "C" __global__ void sum_{i}(float *p) {{
    p[threadIdx.x] += __shfl_down_sync(0xffffffff, p[threadIdx.x], {i} % 16);
}}
"""
'''
ROUND = """\
    cudaMemcpy(buffer, host, n * sizeof(float), cudaMemcpyHostToDevice);
    scale_{kernel}<<<(n + 255) / 256, 256>>>(buffer, {i}.0f);
    cudaMemcpy(host, buffer, n * sizeof(float), cudaMemcpyDeviceToHost);
"""
SCALE = "__global__ void scale_{i}(float *p, float by) {{ p[threadIdx.x] *= by; }}\n"
VOTE = "__device__ int leaf_{j}(int v) {{ unsigned m = __ballot(v > {i}); return __popc(m); }}\n"


def repeat(template, n):
    return "".join(template.format(i=i + 1, j=i) for i in range(n))


def files(n):
    return {f"d{i // 50}/k{i}.cu": KERNEL.format(i=i) for i in range(n)}


def length(n):
    return {"main.cu": repeat(KERNEL, n)}


def _around_hub(helpers, count, kernels):
    calls = "".join(f"    v += leaf_{i}(v);\n" for i in range(count))
    hub = f"__device__ int step_0(int v) {{\n{calls}    return v;\n}}\n"
    callers = "".join(CALLER.format(i=i, j=0) for i in range(kernels))
    return {"main.cu": helpers + hub + callers}


def shared_helpers(n):
    """Kernels and helpers both grow, and every kernel reaches every helper. One has a hazard."""
    return _around_hub(SHUFFLE.replace("step_0", "leaf_0") + repeat(LEAF, n // 10), n // 10, n)


def shared_hazards(n):
    """As many kernels as helpers. Every kernel reaches every helper, and each has a hazard."""
    return _around_hub(repeat(VOTE, n), n, n)


def appended_kernels(n):
    """One Python string that grows by a kernel with each `+=`."""
    text = f'import cupy\n\nsource = ""\n{repeat(APPEND, n)}module = cupy.RawModule(code=source)\n'
    return {"kernels.py": text}


def _rounds(kernels):
    """One function with a round of copy, launch, copy on one buffer for each of `kernels`."""
    defined = "".join(SCALE.format(i=i) for i in dict.fromkeys(kernels))
    body = "".join(ROUND.format(i=i, kernel=kernel) for i, kernel in enumerate(kernels))
    return {"main.cu": f"{defined}void run(float *host, float *buffer, int n) {{\n{body}}}\n"}


def rounds_of_one_kernel(n):
    return _rounds([0] * n)


def rounds_of_many_kernels(n):
    return _rounds(range(n))


def call_depth(n):
    return {"main.cu": SHUFFLE + repeat(STEP, n) + CALLER.format(i=0, j=n)}


def include_depth(n):
    link = '#pragma once\n#include "h{j}.h"\nconstexpr int WIDTH_{i} = WIDTH_{j};\n'
    headers = {f"h{i + 1}.h": link.format(i=i + 1, j=i) for i in range(n)}
    main = f'#include "h{n}.h"\n' + USER.format(n=n)
    return {**headers, "h0.h": "constexpr int WIDTH_0 = 32;\n", "main.cu": main}


def macro_depth(n):
    macros = "#define WIDTH_0 32\n" + repeat("#define WIDTH_{i} (WIDTH_{j})\n", n)
    return {"main.cu": macros + USER.format(n=n)}


#: Each with its smaller size, chosen to keep the whole benchmark to a few minutes.
SHAPES = {
    "files": (files, 200),
    "length of one file": (length, 200),
    "kernels that share helpers": (shared_helpers, 200),
    "depth of calls": (call_depth, 1000),
    "depth of includes": (include_depth, 1000),
    "depth of macros": (macro_depth, 5000),
}
#: These pair each of many things with each of many others, so they are measured in every output.
#: Each has its smaller size, and the name of one of its kernels.
PAIRED_SHAPES = {
    "kernels appended to one Python string": (appended_kernels, 100, "sum_1"),
    "rounds of copy, launch, copy with one kernel": (rounds_of_one_kernel, 50, "scale_0"),
    "rounds of copy, launch, copy, each with its own kernel": (
        rounds_of_many_kernels,
        50,
        "scale_0",
    ),
    "kernels, and the helpers with hazards that they share": (shared_hazards, 30, "top_0"),
}
#: Every command that scans, in each of its formats.
OUTPUTS = [
    "scan --verbose",
    *(f"scan --format={name}" for name in ("json", "sarif", "github", "gitlab")),
    "scan --summary-file=/dev/stdout --write-baseline=/dev/stdout",
    *(f"kernels --format={name}" for name in ("text", "csv", "json")),
    *(f"graph --format={name}" for name in ("dot", "mermaid", "graphml", "json")),
    *(f"report --format={name}" for name in ("html", "markdown")),
    *(f"memo --format={name}" for name in ("markdown", "html", "json")),
    "why {kernel}",
]
