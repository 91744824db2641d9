"""Masks and ballots that pass through the idioms of ordinary C++."""

from faults.kernels import kernel

BALLOT_TRUNCATED = {
    "field of a local struct": kernel(
        "struct Vote { unsigned bits; }; Vote b{__ballot_sync(~0ull, v[t])}; "
        "v[t] = __popcll(b.bits);"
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
FAULTS = {
    "ballot-truncated by an idiom": ({"ballot-truncated"}, BALLOT_TRUNCATED, NO_BALLOT_TRUNCATED),
    "mask-shift-32-bit by an idiom": ({"mask-shift-32-bit"}, MASK_SHIFT_32_BIT, {}),
}
