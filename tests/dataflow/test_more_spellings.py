"""The width, mask and sync faults in C++'s less common forms, each beside a twin that is right."""

import pytest
from spellings import rules_in_each


def kernel(body, before="", block="256"):
    return (
        f"{before}\n__global__ void k@(int *v, int n) {{\nconst int t = threadIdx.x;\n{body}\n}}\n"
        f"void run@(int *v, int n) {{ k@<<<2, {block}>>>(v, n); }}\n"
    )


def summed(tree, before=""):
    return kernel(f"int x = v[t];\n{tree}\nif (t % warpSize == 0) atomicAdd(v, x);", before)


def leader(lane, before="", setup=""):
    take = f"int job = 0; if (({lane}) == 0) job = atomicAdd(v, 1);"
    return kernel(f"{setup}\n{take} v[t] = __shfl_sync(~0ull, job, 0);", before)


def down(distance):
    return f"(x += __shfl_down_sync(~0ull, x, {distance}))"


def trees(w):
    log = w.bit_length() - 1
    steps = ", ".join(str(w >> n) for n in range(1, log + 1))
    each = f"for (int i = 0; i < {log}; i++) {down('kSteps@[i]')};"
    pack = "template <int... D> __device__ void fold@(int &x"
    return {
        "constant table": summed(each, f"__device__ const int kSteps@[] = {{{steps}}};"),
        "table in constant memory": summed(each, f"__constant__ int kSteps@[] = {{{steps}}};"),
        "local table": summed(f"constexpr int kSteps@[] = {{{steps}}}; {each}"),
        "std::array": summed(f"constexpr std::array<int, {log}> kSteps@{{{steps}}}; {each}"),
        "range of a list": summed(f"for (int d : {{{steps}}}) {down('d')};"),
        "range of an array": summed(f"int a[] = {{{steps}}}; for (auto &d : a) {down('d')};"),
        "right fold": summed(f"fold@<{steps}>(x);", f"{pack}) {{ ({down('D')}, ...); }}"),
        "left fold": summed(f"fold@<{steps}>(x);", f"{pack}) {{ (..., {down('D')}); }}"),
        "fold of exponents": summed(
            f"fold@<{', '.join(map(str, range(log)))}>(x);",
            f"{pack}) {{ ({down('1 << D')}, ...); }}",
        ),
        "fold of arguments": summed(
            f"fold@(x, {steps});",
            "template <class... T> __device__ void fold@(int &x, T... d) "
            f"{{ ({down('d')}, ...); }}",
        ),
        "fold of a sequence": summed(
            f"fold@(x, std::integer_sequence<int, {steps}>{{}});",
            f"{pack}, std::integer_sequence<int, D...>) {{ ({down('D')}, ...); }}",
        ),
        "fold of a made sequence": summed(
            f"fold@(x, std::make_integer_sequence<int, {log}>());",
            f"{pack}, std::integer_sequence<int, D...>) {{ ({down('1 << D')}, ...); }}",
        ),
        "masked counter": summed(f"for (int d = 1; d & {w - 1}; d <<= 1) {down('d')};"),
        "count down in the test": summed(f"for (int i = {log}; i--;) {down('1 << i')};"),
        "least of two": summed(f"for (int d = std::min({w}, 256) / 2; d; d /= 2) {down('d')};"),
        "partner by xor": summed(
            f"for (int d = {w // 2}; d; d /= 2) x += __shfl_sync(~0ull, x, t ^ d);"
        ),
        "partner by a sum": summed(
            f"for (int d = {w // 2}; d; d /= 2) x += __shfl_sync(~0ull, x, t % warpSize + d);"
        ),
        "through a union": summed(
            f"for (int d = {w // 2}; d; d /= 2) {{ union {{ int a; unsigned b; }} u; u.a = x;\n"
            "u.b = __shfl_xor_sync(~0ull, u.b, d); x += u.a; }"
        ),
        "through a named union": summed(
            f"for (int d = {w // 2}; d; d /= 2) {{ Bits@ u; u.a = x;\n"
            "u.b = __shfl_xor_sync(~0ull, u.b, d); x += u.a; }",
            "union Bits@ { int a; unsigned b; };",
        ),
        "free operator": summed(
            "Sum@ s{x}; s += x; x = s.x;",
            "struct Sum@ { int x; };\n__device__ void operator+=(Sum@ &s, int x) {\n"
            f"for (int d = {w // 2}; d; d /= 2) {down('d')}; s.x = x; }}",
        ),
        "through memcpy": summed(
            f"for (int d = {w // 2}; d; d /= 2) {{ int y = __shfl_xor_sync(~0ull, x, d), z;\n"
            "memcpy(&z, &y, 4); x += z; }"
        ),
        "CUB with a width": summed(
            f"using R = cub::WarpReduce<int, {w}>; __shared__ R::TempStorage s; x = R(s).Sum(x);"
        ),
        "comma in the step": summed(f"for (int d = {w // 2}; d; {down('d')}, d /= 2);"),
        "two counters": summed(f"for (int i = 0, d = 1; i < {log}; i++, d *= 2) {down('d')};"),
        "destructor": kernel(
            "Sum@ sum{v, v[t]};",
            "struct Sum@ { int *to; int x; __device__ ~Sum@() {\n"
            f"for (int d = {w // 2}; d; d /= 2) {down('d')};\n"
            "if (threadIdx.x % warpSize == 0) atomicAdd(to, x); } };",
        ),
        "compound operator": summed(
            "Sum@ s; s += x; x = s.x;",
            "struct Sum@ { int x; __device__ void operator+=(int y) {\n"
            f"x = y; for (int d = {w // 2}; d; d /= 2) {down('d')}; }} }};",
        ),
    }


def lanes(w):
    return {
        "device global": leader("t % crew@", f"__device__ int crew@ = {w};"),
        "constant memory": leader("t % crew@", f"__constant__ int crew@ = {w};"),
        "conversion": leader(
            "t % Crew@()", f"struct Crew@ {{ __device__ operator int() const {{ return {w}; }} }};"
        ),
        "conversion of a lane": leader(
            "lane",
            f"struct Lane@ {{ __device__ operator int() const {{ return threadIdx.x % {w}; }} }};",
            "int lane = Lane@{};",
        ),
        "by shifts": leader(f"t - (t >> {w.bit_length() - 1} << {w.bit_length() - 1})"),
        "bits of a word": leader(f"t % (8 * sizeof(uint{w}_t))"),
        "CHAR_BIT": leader(f"t % (CHAR_BIT * sizeof(uint{w}_t))"),
        "logarithm": leader(
            f"t % (1 << lg@({w}))",
            "constexpr __device__ int lg@(int n) { return n < 2 ? 0 : 1 + lg@(n / 2); }",
        ),
        "low bits": leader(f"t & ~(~0u << {w.bit_length() - 1})"),
        "bit field": leader(
            "id.lane",
            f"struct Id@ {{ unsigned other : 3, lane : {w.bit_length() - 1}; }};",
            "Id@ id; id.lane = t;",
        ),
        "div": leader(f"div(t, {w}).rem"),
        "shift out of the word": leader(f"(unsigned)t << {33 - w.bit_length()}"),
        "distance to the last lane": leader(f"(t | {w - 1}) - t"),
        "octal": leader(f"t & 0{w - 1:o}"),
        "binary": leader(f"t & 0b{w - 1:b}"),
        "product": leader(f"t % (4 * {w // 4})"),
        "destructor's caller": kernel(
            f"Take@ take{{v, t % {w}}};",
            "struct Take@ { int *v; int lane; __device__ ~Take@() {\n"
            "int job = lane == 0 ? atomicAdd(v, 1) : 0;\n"
            "v[threadIdx.x] = __shfl_sync(~0ull, job, 0); } };",
        ),
        "switch": kernel(
            f"int job = 0; switch (t % {w}) {{ case 0: job = atomicAdd(v, 1); }}\n"
            "v[t] = __shfl_sync(~0ull, job, 0);"
        ),
    }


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


def ballots(type):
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


def barriers(i):
    wait = "struct Wait@ { __device__ ~Wait@() { __syncthreads(); } };"
    return {
        "destructor": kernel(f"if ({i} < n) {{ Wait@ wait; v[t] = 1; }}", wait),
        "conversion": kernel(
            "In@ in{n}; if (in) __syncthreads();",
            f"struct In@ {{ int n; __device__ operator bool() const {{ return {i} < n; }} }};",
        ),
        "fold": kernel(
            f"if (every@(n > 0, {i} < n)) __syncthreads();",
            "template <class... T> __device__ bool every@(T... t) { return (t && ...); }",
        ),
        "exit in PTX": kernel(f'if ({i} >= n) asm("exit;"); __syncthreads(); v[t] = 1;'),
        "PTX": kernel(f'if ({i} < n) asm volatile("bar.sync 0;");'),
        "CUB": kernel(
            "using R = cub::BlockReduce<int, 256>; __shared__ R::TempStorage s;\n"
            f"if ({i} < n) v[0] = R(s).Sum(v[t]);"
        ),
        "comparison operator": kernel(
            f"At@ at{{(int){i}}}; if (at < n) __syncthreads();",
            "struct At@ { int i, j = threadIdx.x;\n"
            "__device__ bool operator<(int n) const { return i < n; } };",
        ),
    }


def exchanges(sync):
    shared = "__shared__ int s[300];"
    return {
        "destructor": kernel(
            f"{shared} {{ Wait@ wait; s[t] = n; }} v[t] = s[t + 1];",
            f"struct Wait@ {{ __device__ ~Wait@() {{ {sync} }} }};",
        ),
        "fold": kernel(
            f"{shared} if (t < 32) steps@<4, 2, 1>(s, t);",
            "__device__ void step@(int *s, int t, int d) {\n"
            f"int x = s[t + d]; {sync} s[t] += x; {sync} }}\n"
            "template <int... D> __device__ void steps@(int *s, int t) { (step@(s, t, D), ...); }",
        ),
        "halved in the test": kernel(
            f"{shared} int d = 8; while (d >>= 1) {{ if (t < d) s[t] += s[t + d]; {sync} }}"
        ),
        "odd neighbour": kernel(f"{shared} s[t] = v[t]; {sync} v[t] = s[t | 1];"),
        "first lane's slot": kernel(f"{shared} s[t] = v[t]; {sync} v[t] = s[t & ~31];"),
        "range": kernel(
            f"{shared} for (int d : {{4, 2, 1}}) {{ if (t < d) s[t] += s[t + d]; {sync} }}"
        ),
    }


def locks(test):
    def locked(take):
        return kernel(f"if ({test}) {{ {take} v[1]++; atomicExch(v, 0); }}")

    return {
        "attempt as the step": locked("for (int old = 1; old; old = atomicCAS(v, 0, 1));"),
        "backing off": locked("for (int ns = 8; atomicCAS(v, 0, 1); ns *= 2) __nanosleep(ns);"),
    }


#: The rules, the inputs at fault, and their twins.
FAULTS = {
    "tree": ({"warp-size-mixed"}, trees(32), trees(64)),
    "lane": ({"warp-size-mixed"}, lanes(32), lanes(64)),
    "mask": ({"mask-32-bit"}, masks("0xffffffff"), masks("0xffffffffffffffff")),
    "ballot": ({"ballot-truncated"}, ballots("unsigned"), ballots("unsigned long long")),
    "barrier": ({"divergent-barrier"}, barriers("threadIdx.x"), barriers("blockIdx.x")),
    "lock": ({"spin-lock"}, locks("n"), locks("t == 0")),
    "exchange": (
        {"unsynced-shared-exchange", "warp-synchronous"},
        exchanges(""),
        exchanges("__syncwarp();"),
    ),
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


def test_a_global_that_may_be_written_is_unknown(scan):
    stores = {
        "assigned": "__global__ void set@() { crew@ = warpSize; }",
        "copied to": "void set@(int w) { cudaMemcpyToSymbol(crew@, &w, 4); }",
        "by address": "__global__ void set@() { atomicMax(&crew@, warpSize); }",
        "by reference": "__device__ void to@(int &w) { w = warpSize; }\n"
        "__global__ void set@() { to@(crew@); }",
        "by a macro": "#define SET@ crew@ *= 2\n__global__ void set@() { SET@; }",
    }
    sources = {
        name: leader("t % crew@", f"__device__ int crew@ = 32;\n{store}")
        for name, store in stores.items()
    }
    found = rules_in_each(scan, sources)
    assert [name for name, rules in found.items() if "warp-size-mixed" in rules] == []
