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


def repeat(template, n):
    return "".join(template.format(i=i + 1, j=i) for i in range(n))


def files(n):
    return {f"d{i // 50}/k{i}.cu": KERNEL.format(i=i) for i in range(n)}


def length(n):
    return {"main.cu": repeat(KERNEL, n)}


def shared_helpers(n):
    """Kernels and helpers both grow, and every kernel reaches every helper.

    Only one helper has a hazard: a finding lists its kernels, so the output would be quadratic.
    """
    helpers = SHUFFLE.replace("step_0", "leaf_0") + repeat(LEAF, n // 10)
    calls = "".join(f"    v += leaf_{i}(v);\n" for i in range(n // 10))
    hub = f"__device__ int step_0(int v) {{\n{calls}    return v;\n}}\n"
    return {"main.cu": helpers + hub + "".join(CALLER.format(i=i, j=0) for i in range(n))}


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
    "kernels that share helpers": (shared_helpers, 500),
    "depth of calls": (call_depth, 1000),
    "depth of includes": (include_depth, 1000),
    "depth of macros": (macro_depth, 5000),
}
