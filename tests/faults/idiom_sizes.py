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
    "one helper for two types": kernel(
        "buf@<int>()[t] = 1; buf@<float>()[t] = 2;",
        "template <class T> __device__ T *buf@() { __shared__ T s[5000]; return s; }",
    ),
    "instantiated for 32 and 64": (
        "template <int N> __global__ void k@(int *v) { __shared__ int s[N][N][3]; *v = ***s; }\n"
        "template __global__ void k@<32>(int *);\ntemplate __global__ void k@<64>(int *);"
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
    "packed by a pragma": kernel(
        "__shared__ E@ s[3000]; s[t].tag = 1;",
        "#pragma pack(push, 1)\nstruct E@ { char tag; int x; };\n#pragma pack(pop)",
    ),
    "packed by an attribute": kernel(
        "__shared__ E@ s[3000]; s[t].tag = 1;",
        "struct E@ { char tag; int x; } __attribute__((packed));",
    ),
    "bit fields": kernel(
        "__shared__ E@ s[3000]; s[t].a = 1;", "struct E@ { unsigned a : 8, b : 8, c : 8, d : 8; };"
    ),
    "namesake of a local enumerator": kernel(
        "enum { N = 16384 }; __shared__ int s[tile@::N]; s[t] = v[N];",
        "namespace tile@ { constexpr int N = 256; }",
    ),
    "anonymous union": kernel(
        "__shared__ union { int a[3000]; float b[3000]; unsigned c[3000]; } s; s.a[t] = v[t];"
    ),
    "one helper called twice": kernel(
        "buf@()[t] = 1; __syncthreads(); v[t] = buf@()[t]; v[t] += buf@()[t];",
        "__device__ int *buf@() { __shared__ int s[3000]; return s; }",
    ),
}
BLOCK_SIZE = {
    "given to an unknown macro": launcher("int b = 2048; LOG_VALUE(b); k@<<<1, b>>>(v);"),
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
