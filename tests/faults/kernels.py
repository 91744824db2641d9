"""The kernels that the faults of the warp rules are set in."""


def kernel(body, before="", blocks=("256",)):
    launches = " ".join(f"k@<<<2, {block}>>>(v, n);" for block in blocks)
    return (
        f"{before}\n__global__ void k@(int *v, int n) {{\nconst int t = threadIdx.x;\n{body}\n}}\n"
        f"void run@(int *v, int n) {{ {launches} }}\n"
    )


def leader(setup, test="lane == 0", **more):
    return kernel(
        f"{setup}\nint job = 0;\nif ({test}) job = atomicAdd(v, 1);\n"
        "v[t] = __shfl_sync(~0ull, job, 0);",
        **more,
    )


def led_by(lane, before="", setup=""):
    take = f"int job = 0; if (({lane}) == 0) job = atomicAdd(v, 1);"
    return kernel(f"{setup}\n{take} v[t] = __shfl_sync(~0ull, job, 0);", before)


def summed(tree, before=""):
    return kernel(f"int x = v[t];\n{tree}\nif (t % warpSize == 0) atomicAdd(v, x);", before)


def launcher(body, before=""):
    return (
        "__global__ void k@(int *v) { extern __shared__ int s[]; v[0] = s[0]; }\n"
        f"{before}\nvoid run@(int *v, int n) {{\n{body}\n}}\n"
    )
