"""Masks and ballots that pass through the idioms of ordinary C++."""

from faults.kernels import kernel

BALLOT_TRUNCATED = {
    "field of a local struct": kernel(
        "struct Vote { unsigned bits; }; Vote b{__ballot_sync(~0ull, v[t])}; "
        "v[t] = __popcll(b.bits);"
    ),
    "vector type's field": kernel(
        "uint2 b; b.x = __ballot_sync(~0ull, v[t]); b.y = 0; v[t] = __popcll(b.x);"
    ),
    "enumeration with an underlying type": kernel(
        "auto m = static_cast<Mask@>(__ballot_sync(~0ull, v[t])); "
        "v[t] = __popcll(static_cast<uint64_t>(m));",
        "enum class Mask@ : uint32_t {};",
    ),
    "bit field": kernel(
        "M@ m; m.bits = __ballot_sync(~0ull, v[t]); v[t] = __popcll(m.bits);",
        "struct M@ { unsigned long long bits : 32; };",
    ),
    "forwarded through a variadic template": kernel(
        "v[t] = call@(__ballot_sync(~0ull, v[t]));",
        "__device__ int pop@(unsigned m) { return __popcll(m); }\n"
        "template <class... A> __device__ int call@(A &&...a) { "
        "return pop@(std::forward<A>(a)...); }",
    ),
}
NO_BALLOT_TRUNCATED = {
    "count chosen by overloads": kernel(
        "v[t] = pop@(__ballot_sync(~0ull, v[t]));",
        "__device__ int pop@(unsigned m) { return __popc(m); }\n"
        "__device__ int pop@(uint64_t m) { return __popcll(m); }",
    ),
}
MASK_SHIFT_32_BIT = {
    "lane mask in a member": kernel(
        "W@ w; v[t] = __popcll(__ballot_sync(~0ull, v[t]) & w.below);",
        "struct W@ { int lane = threadIdx.x % warpSize; "
        "unsigned long long below = (1 << lane) - 1; };",
    ),
}
NO_MASK_32_BIT = {
    "enumerator of a 64-bit enumeration": kernel(
        "v[t] = __shfl_sync(kLow@, v[t], 0, 16);", "enum : unsigned long long { kLow@ = 0xffff };"
    ),
}
FAULTS = {
    "ballot-truncated by an idiom": ({"ballot-truncated"}, BALLOT_TRUNCATED, NO_BALLOT_TRUNCATED),
    "mask-shift-32-bit by an idiom": ({"mask-shift-32-bit"}, MASK_SHIFT_32_BIT, {}),
    "mask-32-bit by an idiom": ({"mask-32-bit"}, {}, NO_MASK_32_BIT),
}
