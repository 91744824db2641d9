"""Sizes of launches and of shared memory that come from the idioms of ordinary C++."""

from faults.kernels import kernel, launcher

SHARED_CAPACITY = {
    "local struct": kernel(
        "struct S { int a[8192]; float b[2048]; }; __shared__ S s; s.a[t] = v[t];"
    ),
    "anonymous struct": kernel(
        "__shared__ struct { int a[8192]; float b[2048]; } s; s.a[t] = v[t];"
    ),
    "sum of two helpers": kernel(
        "buf@<5000>()[t] = 1; buf@<5001>()[t] = 2;",
        "template <int N> __device__ int *buf@() { __shared__ int s[N]; return s; }",
    ),
    "padding in a struct": kernel(
        "__shared__ E@ s[2500]; s[t].tag = 1;", "struct E@ { char tag; double x; };"
    ),
    "nested local structs": kernel(
        "struct Tile { float a[64][65]; }; struct All { Tile x, y; union { Tile z; int flag; "
        "}; }; __shared__ All s; s.x.a[0][t] = 1;"
    ),
}
NO_SHARED_CAPACITY = {
    "anonymous union": kernel(
        "__shared__ union { int a[3000]; float b[3000]; unsigned c[3000]; } s; s.a[t] = v[t];"
    ),
    "one helper called twice": kernel(
        "buf@()[t] = 1; __syncthreads(); v[t] = buf@()[t]; v[t] += buf@()[t];",
        "__device__ int *buf@() { __shared__ int s[3000]; return s; }",
    ),
}
BLOCK_SIZE = {
    "dim3 at file scope": launcher("k@<<<1, block@>>>(v);", "const dim3 block@(64, 32);"),
    "options object with a chained setter": launcher(
        "auto o = O@().threads(64, 32); k@<<<1, o.b>>>(v);",
        "struct O@ { dim3 b{128}; O@ &threads(int x, int y) { b = dim3(x, y); return *this; } };",
    ),
}
NO_BLOCK_SIZE = {
    "halved in a loop": launcher(
        "cudaDeviceProp p; cudaGetDeviceProperties(&p, 0); int b = 4096; "
        "while (b > p.maxThreadsPerBlock) b /= 2; k@<<<1, b>>>(v);"
    ),
    "halved by a goto": launcher(
        "int b = 4096; again: if (b > n) { b /= 2; goto again; } k@<<<1, b>>>(v);"
    ),
    "each size with its own kernel": launcher(
        "int b = n > 5 ? 2048 : 128; if (n > 5) other@<<<b / 128, 128>>>(v); else k@<<<1, b>>>(v);",
        "__global__ void other@(int *v) {}",
    ),
    "smallest candidate that fits": launcher(
        "int b = 2048; for (int c : {128, 256}) if (c >= n || c == 256) { b = c; break; } "
        "k@<<<1, b>>>(v);"
    ),
}
FAULTS = {
    "shared-capacity by an idiom": ({"shared-capacity"}, SHARED_CAPACITY, NO_SHARED_CAPACITY),
    "block-size by an idiom": ({"block-size"}, BLOCK_SIZE, NO_BLOCK_SIZE),
}
