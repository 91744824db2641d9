"""Exchanges and locks that are written with the idioms of ordinary C++."""

from faults.kernels import kernel

UNSYNCED_SHARED_EXCHANGE = {
    "std::array in shared memory": kernel(
        "__shared__ cuda::std::array<int, 257> s; s[t] = v[t]; v[t] = s[t + 1];"
    ),
    "write that seven others follow": kernel(
        "__shared__ int s[9][257]; s[0][t] = 1; s[1][t] = 1; s[2][t] = 1; s[3][t] = 1; "
        "s[4][t] = 1; s[5][t] = 1; s[6][t] = 1; s[7][t] = 1; v[t] = s[0][t + 1];"
    ),
    "pointer to a row": kernel(
        "__shared__ int s[8][33]; int (*row)[33] = s + t / 32; (*row)[t % 32] = v[t]; "
        "v[t] = (*row)[t % 32 + 1];"
    ),
    "parameter that points at rows": kernel(
        "__shared__ int s[16][17]; v[t] = flip@(s, v[t]);",
        "__device__ int flip@(int (*s)[17], int x) { s[threadIdx.y][threadIdx.x] = x; "
        "return s[threadIdx.x][threadIdx.y]; }",
        blocks=("dim3(16, 16)",),
    ),
    "span over shared memory": kernel(
        "__shared__ int s[257]; cuda::std::span<int> w(s, 257); w[t] = v[t]; v[t] = w[t + 1];"
    ),
    "iterator-like wrapper": kernel(
        "__shared__ int s[257]; It@ mine{s + t}; *mine = v[t]; v[t] = *(mine + 1);",
        "struct It@ { int *p; __device__ int &operator*() const { return *p; } "
        "__device__ It@ operator+(int d) const { return {p + d}; } };",
    ),
}
NO_UNSYNCED_SHARED_EXCHANGE = {
    "buffers that swap between barriers": kernel(
        "__shared__ int a[257], b[257]; int *in = a, *out = b; in[t] = v[t]; "
        "__syncthreads(); for (int i = 0; i < n; i++) { out[t] = in[t + 1]; __syncthreads(); "
        "int *x = in; in = out; out = x; }"
    ),
    "own slot by two spellings": kernel(
        "__shared__ int s[8][32]; s[t / 32][t % 32] = v[t]; v[t] = s[t >> 5][t & 31];"
    ),
}
SPIN_LOCK = {
    "retry by a goto": kernel(
        "retry: if (atomicCAS(v, 0, 1) != 0) goto retry; v[1] += t; atomicExch(v, 0);"
    ),
    "local struct as a lock": kernel(
        "struct Lock { int *m; __device__ void take() { while (atomicCAS(m, 0, 1)); } "
        "__device__ void give() { atomicExch(m, 0); } } l{v}; l.take(); v[1] += t; l.give();"
    ),
}
WARP_SYNCHRONOUS = {
    "field as the distance": kernel(
        "__shared__ int s[256]; s[t] = v[t]; __syncthreads(); for (S@ k{16}; k.d > 0; "
        "k.d >>= 1) if (t < k.d) s[t] += s[t + k.d];",
        "struct S@ { int d; };",
    ),
}
FAULTS = {
    "unsynced-shared-exchange by an idiom": (
        {"unsynced-shared-exchange"},
        UNSYNCED_SHARED_EXCHANGE,
        NO_UNSYNCED_SHARED_EXCHANGE,
    ),
    "spin-lock by an idiom": ({"spin-lock"}, SPIN_LOCK, {}),
    "warp-synchronous by an idiom": ({"warp-synchronous"}, WARP_SYNCHRONOUS, {}),
}
