"""Masks and ballots that are kept in 32 bits."""

from faults.kernels import kernel


def masks(full):
    use = "v[t] = __shfl_xor_sync(%s, v[t], 1);"
    type = "unsigned long long" if len(full) > 10 else "unsigned"
    return {
        "device global": kernel(use % "all@", f"__device__ {type} all@ = {full};"),
        "conversion": kernel(
            use % "All@{}",
            f"struct All@ {{ __device__ operator {type}() const {{ return {full}; }} }};",
        ),
        "range": kernel(f"for (auto m : {{{full}}}) {use % 'm'}"),
        "fold": kernel(
            use % f"join@<0, {full}>()",
            f"template <{type}... M> __device__ {type} join@() {{ return (M | ...); }}",
        ),
    }


def ballots(type, popc, ffs):
    vote = "__ballot_sync(~0ull, v[t])"
    return {
        "stored": kernel(f"(({type} *)v)[t] = {vote};"),
        "tested": kernel(f"{type} b = {vote}; if (b) v[t] = 1;"),
        "chosen by": kernel(f"{type} b = {vote}; v[t] = b ? 1 : 2;"),
        "inverted": kernel(f"v[t] = {ffs}(~{vote});"),
        "accumulated": kernel(
            f"{type} b = 0; for (int i = 0; i < n; i++) b |= {vote}; v[t] = b > 0;"
        ),
        "consumed": kernel(f"{type} b = {vote}; while (b) {{ v[t]++; b &= b - 1; }}"),
        "returned": kernel(
            "v[t] = __popcll(vote@(v, t));",
            f"__device__ {type} vote@(int *v, int t) {{ return {vote}; }}",
        ),
        "returned by a lambda": kernel(
            f"auto vote = [&]() -> {type} {{ return {vote}; }}; v[t] = __popcll(vote());"
        ),
        "shared": kernel(f"__shared__ {type} s[8]; s[t / warpSize] = {vote};"),
        "of a template's type": kernel(
            f"v[t] = count@<{type}>({vote});",
            "template <class M> __device__ int count@(M m) { return __popcll(m); }",
        ),
        "trailing result": kernel(
            "v[t] = __popcll(vote@(v, t));",
            f"__device__ auto vote@(int *v, int t) -> {type} {{ return {vote}; }}",
        ),
        "in halves": kernel(f"{type} b = {vote}; v[t] = __popc(b) + __popc(b >> 32);"),
        "active": kernel(f"v[t] = {popc}(__activemask());"),
    }


def unusual_ballots(type):
    vote = "__ballot_sync(~0ull, v[t])"
    return {
        "conversion": kernel(
            f"Vote@ b{{{vote}}}; v[t] = __popcll(b);",
            "struct Vote@ { unsigned long long b;\n"
            f"__device__ operator {type}() const {{ return b; }} }};",
        ),
        "range": kernel(f"for ({type} b : {{{vote}}}) v[t] = __popcll(b);"),
        "local array": kernel(f"{type} b[2]; b[n] = {vote}; v[t] = __popcll(b[0]);"),
        "atomic": kernel(f"atomicOr(({type} *)v, {vote});"),
        "masked": kernel(f"v[t] = __popcll({vote} & ({type})-1);"),
        "coalesced group": kernel(
            f"auto g = cooperative_groups::coalesced_threads(); {type} b = g.ballot(v[t]);\n"
            "v[t] = __popcll(b);"
        ),
        "declared in a test": kernel(f"if ({type} b = {vote}; b != 0) v[t] = 1;"),
    }


WIDE = "unsigned long long"
FAULTS = {
    "mask": ({"mask-32-bit"}, masks("0xffffffff"), masks("0xffffffffffffffff")),
    "ballot": (
        {"ballot-truncated"},
        ballots("unsigned", "__popc", "__ffs"),
        ballots(WIDE, "__popcll", "__ffsll"),
    ),
    "unusual ballot": ({"ballot-truncated"}, unusual_ballots("unsigned"), unusual_ballots(WIDE)),
}
