"""Reductions whose steps are for one width of warp."""

from faults.kernels import kernel, summed


def down(distance):
    return f"x += __shfl_down_sync(~0ull, x, {distance});"


def step(distance):
    return f"(x += __shfl_down_sync(~0ull, x, {distance}))"


def trees(w):
    """Trees for a warp of `w` lanes."""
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


def unusual_trees(w):
    log = w.bit_length() - 1
    steps = ", ".join(str(w >> n) for n in range(1, log + 1))
    each = f"for (int i = 0; i < {log}; i++) {step('kSteps@[i]')};"
    pack = "template <int... D> __device__ void fold@(int &x"
    return {
        "constant table": summed(each, f"__device__ const int kSteps@[] = {{{steps}}};"),
        "table in constant memory": summed(each, f"__constant__ int kSteps@[] = {{{steps}}};"),
        "local table": summed(f"constexpr int kSteps@[] = {{{steps}}}; {each}"),
        "std::array": summed(f"constexpr std::array<int, {log}> kSteps@{{{steps}}}; {each}"),
        "range of a list": summed(f"for (int d : {{{steps}}}) {step('d')};"),
        "range of an array": summed(f"int a[] = {{{steps}}}; for (auto &d : a) {step('d')};"),
        "right fold": summed(f"fold@<{steps}>(x);", f"{pack}) {{ ({step('D')}, ...); }}"),
        "left fold": summed(f"fold@<{steps}>(x);", f"{pack}) {{ (..., {step('D')}); }}"),
        "fold of exponents": summed(
            f"fold@<{', '.join(map(str, range(log)))}>(x);",
            f"{pack}) {{ ({step('1 << D')}, ...); }}",
        ),
        "fold of arguments": summed(
            f"fold@(x, {steps});",
            "template <class... T> __device__ void fold@(int &x, T... d) "
            f"{{ ({step('d')}, ...); }}",
        ),
        "fold of a sequence": summed(
            f"fold@(x, std::integer_sequence<int, {steps}>{{}});",
            f"{pack}, std::integer_sequence<int, D...>) {{ ({step('D')}, ...); }}",
        ),
        "fold of a made sequence": summed(
            f"fold@(x, std::make_integer_sequence<int, {log}>());",
            f"{pack}, std::integer_sequence<int, D...>) {{ ({step('1 << D')}, ...); }}",
        ),
        "masked counter": summed(f"for (int d = 1; d & {w - 1}; d <<= 1) {step('d')};"),
        "count down in the test": summed(f"for (int i = {log}; i--;) {step('1 << i')};"),
        "least of two": summed(f"for (int d = std::min({w}, 256) / 2; d; d /= 2) {step('d')};"),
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
            f"for (int d = {w // 2}; d; d /= 2) {step('d')}; s.x = x; }}",
        ),
        "through memcpy": summed(
            f"for (int d = {w // 2}; d; d /= 2) {{ int y = __shfl_xor_sync(~0ull, x, d), z;\n"
            "memcpy(&z, &y, 4); x += z; }"
        ),
        "CUB with a width": summed(
            f"using R = cub::WarpReduce<int, {w}>; __shared__ R::TempStorage s; x = R(s).Sum(x);"
        ),
        "comma in the step": summed(f"for (int d = {w // 2}; d; {step('d')}, d /= 2);"),
        "two counters": summed(f"for (int i = 0, d = 1; i < {log}; i++, d *= 2) {step('d')};"),
        "destructor": kernel(
            "Sum@ sum{v, v[t]};",
            "struct Sum@ { int *to; int x; __device__ ~Sum@() {\n"
            f"for (int d = {w // 2}; d; d /= 2) {step('d')};\n"
            "if (threadIdx.x % warpSize == 0) atomicAdd(to, x); } };",
        ),
        "compound operator": summed(
            "Sum@ s; s += x; x = s.x;",
            "struct Sum@ { int x; __device__ void operator+=(int y) {\n"
            f"x = y; for (int d = {w // 2}; d; d /= 2) {step('d')}; }} }};",
        ),
    }


FAULTS = {
    "tree": ({"warp-size-mixed"}, trees(32), trees(64)),
    "unusual tree": ({"warp-size-mixed"}, unusual_trees(32), unusual_trees(64)),
}
