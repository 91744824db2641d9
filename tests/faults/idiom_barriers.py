"""Barriers and shuffles that threads part before, by way of the idioms of ordinary C++."""

from faults.kernels import kernel

DIVERGENT_BARRIER = {
    "reference to either of two": kernel(
        "int a = 0, b = 0; int &r = n > 4 ? a : b; r = t; if (a < 5) __syncthreads();"
    ),
    "product of complex numbers": kernel(
        "int2 c = make_int2(t, 0) * make_int2(0, 1); if (c.y < 5) __syncthreads();"
    ),
    "return in a case": kernel(
        "switch (t & 3) { case 0: return; default: break; } __syncthreads(); v[t] = 1;"
    ),
    "loop that goes on by continue": kernel(
        "while (true) { __syncthreads(); if (--v[t] > 0) continue; break; }"
    ),
    "range loop over an object of the project": kernel(
        "for (int i : Range@{1000}) { v[i] = 0; __syncthreads(); }",
        "struct It@ { int i; __device__ int operator*() const { return i; } "
        "__device__ void operator++() { i += blockDim.x; } "
        "__device__ bool operator!=(It@ o) const { return i < o.i; } };\n"
        "struct Range@ { int n; __device__ It@ begin() const { return {(int)threadIdx.x}; } "
        "__device__ It@ end() const { return {n}; } };",
    ),
    "index written by a variadic template": kernel(
        "int a = 0, b = 0; own@(a, b); if (b < 5) __syncthreads();",
        "template <class... A> __device__ void own@(A &...a) { ((a = threadIdx.x), ...); }",
    ),
    "index written by a library's out parameter": kernel(
        "typedef cub::BlockScan<int, 256> Scan; __shared__ typename Scan::TempStorage tmp; "
        "int at; Scan(tmp).ExclusiveSum(v[t], at); if (at > n) return; __syncthreads();"
    ),
    "subscript of an index class": kernel(
        "Idx@<2> i; i[0] = t; i[1] = blockIdx.x; if (i[0] >= n) return; __syncthreads();",
        "template <int N> struct Idx@ { int d[N]; __device__ int &operator[](int i) { "
        "return d[i]; } };",
    ),
    "trip count from a helper": kernel(
        "for (int k = turns@(1000); k--;) __syncthreads();",
        "__device__ int turns@(int n) { "
        "return (n - (int)threadIdx.x + blockDim.x - 1) / blockDim.x; }",
    ),
}
NO_DIVERGENT_BARRIER = {
    "total from a block scan": kernel(
        "typedef cub::BlockScan<int, 256> Scan; __shared__ typename Scan::TempStorage tmp; "
        "int at, total; Scan(tmp).ExclusiveSum(v[t], at, total); if (total == 0) return; "
        "__syncthreads(); v[at] = 1;"
    ),
    "uniform field of a float2": kernel(
        "float2 at = make_float2(t, blockIdx.y); if (at.y >= n) return; __syncthreads(); "
        "v[t] = at.x;"
    ),
    "uniform subscript of an index class": kernel(
        "Idx@<2> i; i[0] = t; i[1] = blockIdx.x; if (i[1] >= n) return; __syncthreads();",
        "template <int N> struct Idx@ { int d[N]; __device__ int &operator[](int i) { "
        "return d[i]; } };",
    ),
    "sum of coordinates whose row is uniform": kernel(
        "int2 p = make_int2(t, 0) + make_int2(0, blockIdx.y); if (p.y >= n) return; "
        "__syncthreads(); v[p.x] = 0;",
        "__device__ int2 operator+(int2 a, int2 b) { return make_int2(a.x + b.x, a.y + b.y); }",
    ),
    "inner loop left early before the barrier": kernel(
        "for (int i = 0; i < n; i++) { for (int j = 0; j < 4; j++) { "
        "if (v[t + j]) goto next; } v[t] = 0; next: __syncthreads(); }"
    ),
    "loop bound rounded up by a mask": kernel(
        "const int end = (n + 255) & ~255; for (int i = t; i < end; i += 256) __syncthreads();"
    ),
    "pointers that differ by a constant": kernel(
        "for (int *p = v + t, *e = p + 1024; p != e; p += 256) { *p = 0; __syncthreads(); }"
    ),
    "difference of two of the thread's pointers": kernel(
        "int *a = v + t, *b = a + n; for (int i = 0; i < b - a; i++) __syncthreads();"
    ),
    "field counter with a stride that divides its end": kernel(
        "for (Cur@ c{t}; c.i < 1024; c.i += 256) __syncthreads();", "struct Cur@ { int i; };"
    ),
}
FAULTS = {
    "divergent-barrier by an idiom": (
        {"divergent-barrier"},
        DIVERGENT_BARRIER,
        NO_DIVERGENT_BARRIER,
    ),
}
