"""The sizes of launches and of shared memory, and waits between blocks."""

from faults.routes import routed

KERNEL = "__global__ void k@(int *v) { extern __shared__ int s[]; v[0] = s[0]; }\n"


def sized(launch, value):
    return routed(f"{KERNEL}void run@(int *v, int n) {{ SETUP {launch} }}", "int", value)


def opt_ins(attribute):
    use = f"{KERNEL}void run@(int n) {{ SETUP cudaFuncSetAttribute(k@, USED, n * 512); }}"
    return routed(use, "cudaFuncAttribute", f"cudaFuncAttribute{attribute}")


def in_kernel(body, type, value):
    use = f"__global__ void k@(int *v, volatile int *flag, int n) {{ SETUP {body} }}"
    return routed(use, type, value, "__device__")


def polls(index):
    return in_kernel(f"int i = 0; while ((USED)[{index}] == 0) {{}}", "volatile int *", "flag")


BLOCK, GRID, SHARED = (
    "k@<<<1, USED>>>(v);",
    "k@<<<USED, 256>>>(v);",
    "k@<<<1, 64, USED>>>(v);",
)
FAULTS = {
    "block": ({"block-size"}, sized(BLOCK, "1024"), sized(BLOCK, "128")),
    "grid": ({"grid-size"}, sized(GRID, "(1 << 25)"), sized(GRID, "1024")),
    "shared bytes": ({"shared-capacity"}, sized(SHARED, "40000"), sized(SHARED, "4000")),
    "opt-in": (
        {"shared-opt-in"},
        opt_ins("MaxDynamicSharedMemorySize"),
        opt_ins("PreferredSharedMemoryCarveout"),
    ),
    "wait for a block": ({"block-wait"}, polls("blockIdx.x"), polls("i++")),
}
