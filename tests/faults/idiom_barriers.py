"""Barriers and shuffles that threads part before, by way of the idioms of ordinary C++."""

from faults.kernels import kernel

DIVERGENT_BARRIER = {
    "reference to either of two": kernel(
        "int a = 0, b = 0; int &r = n > 4 ? a : b; r = t; if (a < 5) __syncthreads();"
    ),
    "return in a case": kernel(
        "switch (t & 3) { case 0: return; default: break; } __syncthreads(); v[t] = 1;"
    ),
}
FAULTS = {
    "divergent-barrier by an idiom": ({"divergent-barrier"}, DIVERGENT_BARRIER, {}),
}
