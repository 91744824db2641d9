"""Each fault of the warp rules in other words, beside code that looks like it and is right."""

import pytest
from spellings import rules_in_each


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


def summed(tree, before=""):
    return kernel(f"int x = v[t];\n{tree}\nif (t % warpSize == 0) atomicAdd(v, x);", before)


def down(distance):
    return f"x += __shfl_down_sync(~0ull, x, {distance});"


def widths(w):
    """Lanes and trees for a warp of `w` lanes."""
    half, log = w // 2, w.bit_length() - 1
    steps = [w >> n for n in range(1, log + 1)]
    fold = "__device__ int fold@(int x"
    return {
        "counting down": summed(f"int d = {half}; while (d) {{ {down('d')} d >>= 1; }}"),
        "do loop": summed(f"int d = {half}; do {{ {down('d')} d /= 2; }} while (d > 0);"),
        "step in the test": summed(f"int d = {w}; while (d >>= 1) {down('d')}"),
        "step before the shuffle": summed(f"int d = {w}; while (d > 1) {{ d /= 2; {down('d')} }}"),
        "step in a do's test": summed(f"int d = {half}; do {down('d')} while ((d /= 2) > 0);"),
        "doubling": summed(f"for (int d = 1; d < {w}; d += d) {down('d')}"),
        "doubling up to half": summed(f"for (int d = 1; d <= {half}; d = 2 * d) {down('d')}"),
        "doubling until equal": summed(f"for (int d = 1; d != {w}; d <<= 1) {down('d')}"),
        "doubling in a do": summed(f"int d = 1; do {{ {down('d')} d *= 2; }} while (d < {w});"),
        "exponent": summed(f"for (int i = 0; i < {log}; ++i) {down('1 << i')}"),
        "falling exponent": summed(f"for (int i = {log - 1}; i >= 0; i--) {down('1 << i')}"),
        "shifted half": summed(f"for (int i = 0; i < {log}; ++i) {down(f'{half} >> i')}"),
        "break": summed(f"for (int d = {half};; d /= 2) {{ if (!d) break; {down('d')} }}"),
        "unrolled": summed("".join(map(down, steps))),
        "unrolled upwards": summed("".join(map(down, steps[::-1]))),
        "unrolled by a macro": summed(
            " ".join(f"STEP@({d})" for d in steps), f"#define STEP@(d) {down('d')}"
        ),
        "recursive function": summed(
            f"x = fold@(x, {half});",
            f"{fold}, int d) {{ if (!d) return x; {down('d')} return fold@(x, d / 2); }}",
        ),
        "recursive template": summed(
            f"x = fold@<{half}>(x);",
            f"template <int D> {fold}) {{ {down('D')} return fold@<D / 2>(x); }}\n"
            f"template <> __device__ int fold@<0>(int x) {{ return x; }}",
        ),
        "recursive class": summed(
            f"Fold@<{w}>::run(x);",
            "template <int W> struct Fold@ { static __device__ void run(int &x) {\n"
            f"{down('W / 2')} Fold@<W / 2>::run(x); }} }};\n"
            "template <> struct Fold@<1> { static __device__ void run(int &) {} };",
        ),
        "operator as a functor": summed(
            "x = fold@(x, Add@());",
            "struct Add@ { __device__ int operator()(int a, int b) { return a + b; } };\n"
            f"template <class F> {fold}, F f) {{ for (int d = {half}; d; d /= 2)\n"
            "x = f(x, __shfl_xor_sync(~0ull, x, d)); return x; }",
        ),
        "array of sums": summed(
            f"int a[2] = {{x, x}}; for (int d = {half}; d; d /= 2) for (int i = 0; i < 2; i++)\n"
            "a[i] += __shfl_down_sync(~0ull, a[i], d); x = a[0] + a[1];"
        ),
        "vector of sums": summed(
            f"float2 a = make_float2(x, x); for (int d = {half}; d; d /= 2)\n"
            "a.x += __shfl_down_sync(~0ull, a.x, d); x = a.x;"
        ),
    }


def lanes(w):
    return {
        "compound remainder": leader(f"int lane = t; lane %= {w};"),
        "compound and": leader(f"int lane = t; lane &= {w} - 1;"),
        "mask first": leader(f"int lane = ({w} - 1) & t;"),
        "by subtraction": leader(f"int lane = t - t / {w} * {w};"),
        "by a quotient": leader(f"int warp = t / {w}; int lane = t - {w} * warp;"),
        "by rounding down": leader(f"int lane = t - (t & ~({w} - 1));"),
        "by negation": leader(f"int first = t & -{w};", "t == first"),
        "negated": leader("", f"!(t % {w})"),
        "less than one": leader(f"unsigned char lane = t % {w};", "lane < 1"),
        "global index": leader(f"size_t lane = (blockIdx.x * (size_t)blockDim.x + t) % {w};"),
        "flattened": leader(f"int lane = (threadIdx.y * blockDim.x + t) % {w};"),
        "copied vector": leader(f"const uint3 id = threadIdx; int lane = id.x % {w};"),
        "rank": leader(f"int lane = cooperative_groups::this_thread_block().thread_rank() % {w};"),
        "flag": leader(f"const bool is_first = t % {w} == 0;", "is_first"),
        "computed": leader(f"const int threads = 8 * {w} / 16 * 16; int lane = t % (threads / 8);"),
        "second launch": leader(f"int lane = t % {w};", blocks=("32", "256")),
    }


def layouts(w):
    lane = "const int lane = t % warpSize, warp = t / warpSize;"
    return {
        "tile": kernel(f"{lane} v[blockIdx.x * {4 * w} + lane * 4] = 0;"),
        "row by a pointer": kernel(f"{lane} int *row = v + warp * n * {w}; row[lane] = 0;"),
        "count of warps": kernel(f"{lane} if ((n + {w - 1}) / {w} > warp) v[t] = 0;"),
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


def barriers(i):
    wait = "__syncthreads();"
    return {
        "return in a helper": kernel(
            f"step@({i}, n);",
            f"__device__ void step@(int i, int n) {{ if (i > n) return; {wait} }}",
        ),
        "flag": kernel(f"bool go = false; if ({i} < n) go = true; if (go) {wait}"),
        "flag by &&": kernel(f"int go = 0; {i} < n && (go = 1); if (go) {wait}"),
        "while": kernel(f"int i = {i}; while (i < n) {{ {wait} i += 7; }}"),
        "do": kernel(f"int i = {i}; do {{ {wait} }} while (--i > 0);"),
        "break": kernel(f"for (int i = 0;; i++) {{ if (i > {i}) break; {wait} }}"),
        "continue": kernel(f"for (int i = 0; i < n; i++) {{ if (i == {i}) continue; {wait} }}"),
        "goto": kernel(f"if ({i} > n) goto end; {wait} end: v[0] = 1;"),
        "goto past a store": kernel(f"int a = 0; if ({i} > n) goto end; a = 1; end: if (a) {wait}"),
        "after a label": kernel(f"if (t > n) goto end; v[t] = 1; end: if ({i}) {wait}"),
        "turns of a do": kernel(
            f"int c = 0, i = {i}; do c += 2; while (--i > 0); if (c > 2) {wait}"
        ),
        "turns before a break": kernel(
            f"int c = 0; for (;;) {{ c++; if (v[c + {i}]) break; }} if (c > 2) {wait}"
        ),
        "zeroed member": kernel(
            f"S@ s = {{}}; if ({i} < n) s.a = 5; if (s.a) {wait}", "struct S@ { int a; };"
        ),
        "vector": kernel(f"int2 p = {{t, (int){i}}}; if (p.y < n) {wait}"),
        "made vector": kernel(f"int2 p = make_int2(t, {i}); if (p.y < n) {wait}"),
        "other member": kernel(
            f"S@ s = ((S@ *)v)[{i}]; s.a = t; if (s.b) {wait}", "struct S@ { int a, b; };"
        ),
        "switch": kernel(f"switch ({i} % 3) {{ case 0: {wait} break; default: break; }}"),
        "choice": kernel(f"v[t] = {i} < n ? __syncthreads_count(1) : 0;"),
        "operand": kernel(f"v[t] = {i} < n && __syncthreads_or(1);"),
        "lambda": kernel(f"auto wait = [] {{ {wait} }}; if ({i} < n) wait();"),
        "macro": kernel(
            f"GUARD@({i}); {wait}", "#define GUARD@(i) do { if (i > n) return; } while (0)"
        ),
        "group": kernel(
            f"auto g = cooperative_groups::this_thread_block(); if ({i} < n) g.sync();"
        ),
        "count of turns": kernel(
            f"int c = 0; for (int i = {i}; i > 0; i /= 2) c++; if (c > 2) {wait}"
        ),
        "carried to the next turn": kernel(
            f"int a = 0, b = 0; for (int i = 0; i < n; i++) {{ if (a) {wait} a = b; b = {i}; }}"
        ),
        "member carried to the next turn": kernel(
            f"S@ s; for (int i = 0; i < n; i++) {{ if (s.a) {wait} s.a = {i}; }}",
            "struct S@ { int a = 0; };",
        ),
        "loaded": kernel(f"const int *p = v + {i}; if (*p) {wait}"),
        "table": kernel(f"const int on[2] = {{0, 1}}; if (on[{i} & 1]) {wait}"),
        "least": kernel(f"for (int i = 0; i < min(n, (int){i}); i++) {wait}"),
    }


def exchanges(sync):
    shared = "__shared__ int s[300];"
    return {
        "pointers": kernel(f"{shared} int *p = s + t; *p = n; {sync} v[t] = p[1];"),
        "reference": kernel(f"{shared} int &own = s[t]; own = n; {sync} v[t] = s[t ^ 1];"),
        "helpers": kernel(
            f"{shared} put@(s, t); {sync} v[t] = get@(s, t + 1);",
            "__device__ void put@(int *s, int i) { s[i] = i; }\n"
            "__device__ int get@(const int *s, int i) { return s[i]; }",
        ),
        "view": kernel(
            f"{shared} View@ w{{s}}; w[t] = n; {sync} v[t] = w[t + 1];",
            "struct View@ { int *p; __device__ int &operator[](int i) { return p[i]; } };",
        ),
        "member": kernel(
            f"__shared__ S@ s; if (!t) s.n = n; {sync} v[t] = s.n;", "struct S@ { int n; };"
        ),
        "dynamic": kernel(
            f"extern __shared__ char raw[]; int *s = (int *)raw; s[t] = n; {sync} v[t] = s[t + 1];"
        ),
        "lambda": kernel(
            f"{shared} auto put = [&] {{ s[t] = n; }}; put(); {sync} v[t] = s[t + 1];"
        ),
        "while tree": kernel(
            f"{shared} int d = 16; while (d) {{ if (t < d) s[t] += s[t + d]; {sync} d /= 2; }}"
        ),
        "unrolled tree": kernel(
            f"{shared} if (t < 4) {{ s[t] += s[t + 2]; {sync} s[t] += s[t + 1]; }}"
        ),
    }


def locks(guard):
    def locked(take, before=""):
        return kernel(f"if ({guard}) {{ {take} v[1] += t; atomicExch(v, 0); }}", before)

    return {
        "guarded by a flag": kernel(
            f"bool go = false; if ({guard}) go = true; if (go) {{ while (atomicCAS(v, 0, 1)); }}"
        ),
        "exchange": locked("while (atomicExch(v, 1));"),
        "do": locked("int old; do { old = atomicCAS(v, 0, 1); } while (old);"),
        "break": locked("for (;;) if (!atomicCAS(v, 0, 1)) break;"),
        "flag": locked("bool got = false; while (!got) got = atomicCAS(v, 0, 1) == 0;"),
        "flag in a for": locked("for (bool got = false; !got;) got = !atomicCAS(v, 0, 1);"),
        "helper": locked(
            "while (!take@(v)) {}", "__device__ bool take@(int *p) { return !atomicCAS(p, 0, 1); }"
        ),
        "return": locked(
            "take@(v);",
            "__device__ void take@(int *p) { while (true) if (!atomicCAS(p, 0, 1)) return; }",
        ),
        "guard object": locked(
            "Hold@ hold(v);",
            "struct Hold@ { int *p; __device__ Hold@(int *p) : p(p) {\n"
            "while (atomicCAS(this->p, 0, 1)) {} } };",
        ),
    }


WIDE = "unsigned long long"
#: The rules, the inputs at fault, and their twins.
FAULTS = {
    "tree": ({"warp-size-mixed"}, widths(32), widths(64)),
    "lane": ({"warp-size-mixed"}, lanes("32"), lanes("warpSize")),
    "layout": ({"warp-size-mixed"}, layouts(32), layouts(64)),
    "ballot": (
        {"ballot-truncated"},
        ballots("unsigned", "__popc", "__ffs"),
        ballots(WIDE, "__popcll", "__ffsll"),
    ),
    "barrier": ({"divergent-barrier"}, barriers("threadIdx.x"), barriers("blockIdx.x")),
    "exchange": (
        {"unsynced-shared-exchange", "warp-synchronous"},
        exchanges(""),
        exchanges("__syncwarp();"),
    ),
    "lock": ({"spin-lock"}, locks("n"), locks("t == 0")),
}


@pytest.mark.parametrize("name", FAULTS)
def test_the_fault_is_found(scan, name):
    rules, faults, _ = FAULTS[name]
    missed = [each for each, found in rules_in_each(scan, faults).items() if not found & rules]
    assert not missed, ", ".join(missed)


@pytest.mark.parametrize("name", FAULTS)
def test_the_twin_is_not(scan, name):
    rules, _, twins = FAULTS[name]
    flagged = [each for each, found in rules_in_each(scan, twins).items() if found & rules]
    assert not flagged, ", ".join(flagged)


def test_an_enumerator_with_no_value_is_counted(scan):
    code = """enum class Mode { plain, shuffled };
    enum { kLast = 31, kCrew };
    template <Mode M> __global__ void k(int *v) {
      if constexpr (M == Mode::shuffled) v[0] = __shfl_sync(0xffffffff, v[1], 0);
      if (threadIdx.x % kCrew == 0) v[threadIdx.x / warpSize] = 1;
    }
    void run(int *v) { k<Mode::plain><<<1, 256>>>(v); }"""
    assert [(each.rule, each.location.line) for each in scan(code).findings] == [
        ("warp-size-mixed", 2)
    ]


def test_the_largest_unsigned_is_a_narrow_mask(scan):
    use = "v[t] = __shfl_sync(std::numeric_limits<%s>::max(), v[t], 0);"
    found = rules_in_each(scan, {type: kernel(use % type) for type in ("uint32_t", "uint64_t")})
    assert [type for type, rules in found.items() if "mask-32-bit" in rules] == ["uint32_t"]
