"""Code whose halves of a 64-lane warp don't disturb each other, each beside its nearest fault."""

from spellings import rules_in_each

from cudascope.model import limits

WRONG = {"warp-size-mixed", "cub-default-width", "ballot-truncated"}


def kernel(body):
    return (
        "__global__ void k@(int *v, int n) {\n"
        f"const int t = threadIdx.x; int x = v[t];\n{body}\n}}\n"
        "void run@(int *v, int n) { k@<<<2, 256>>>(v, n); }\n"
    )


TREE = "for (int d = 16; d; d /= 2) x += __shfl_xor_sync(~0ull, x, d);"
WIDE_TREE = "for (int d = warpSize / 2; d; d /= 2) x += __shfl_down_sync(~0ull, x, d);"
SLOTS = "__shared__ int s[32]; if (t % W == 0) s[t / W] = x; __syncthreads();"
WIDE_SLOTS = WIDE_TREE + SLOTS.replace("W", "warpSize")
TAKE = "if (t % 32 == 0) x = atomicAdd(v, 1);"
CUB = "using R = cub::WarpReduce<int>; __shared__ R::TempStorage s[8]; v[t] = R(s[t / 32])"

#: A template, what makes it right, and what makes it wrong.
PAIRS = {
    "slots of warps": (
        WIDE_SLOTS + "v[t] = $ ? s[t % warpSize] : 0;",
        "t < blockDim.x / warpSize",
        "n",
    ),
    "count of warps": (
        WIDE_SLOTS + "for (int i = 0; i < blockDim.x / $; i++) v[t] += s[i];",
        "warpSize",
        "32",
    ),
    "a block's total": (
        TREE + SLOTS.replace("W", "32") + f"x = $; {TREE} v[t] = __shfl_sync(~0ull, x, 0);",
        "s[t % 32]",
        "s[t / 32]",
    ),
    "the first warp": (f"if (t / 32 == $) {{ {TAKE} v[t] = __shfl_sync(~0ull, x, 0); }}", "0", "1"),
    "the leader's number": (TAKE + "v[t] = __shfl_sync(~0ull, x, $);", "t - t % 32", "t % 4"),
    "a vote that repeats a loop": (
        "for (int i = t % 32; __any_sync(~0ull, i < v[t / 32]); i += 32) v[i] = $;",
        "0",
        "__all_sync(~0ull, v[i])",
    ),
    "a vote on one value": ("v[t / 32] = __all_sync(~0ull, $);", "n", "x"),
    "a ballot's own half": (
        "unsigned b = __ballot_sync(~0ull, x) >> $; if (t % 32 == 0) v[t / 32] = b;",
        "(t & 32)",
        "0",
    ),
    "a choice of halves": (
        "auto b = __ballot_sync(~0ull, x); unsigned h = t % warpSize < 32 ? b : $;\n"
        "if (t % 32 == 0) v[t / 32] = h;",
        "b >> 32",
        "b",
    ),
    "a shift by a variable after a `<`": (
        "const int half = 32; auto b = __ballot_sync(~0ull, x);\n"
        "unsigned h = t % warpSize < half ? b : $; v[t] = h;",
        "b >> half",
        "b",
    ),
    "a transposition": (
        "int a[2] = {x, n}; a[1] $ __shfl_xor_sync(~0ull, a[1], 16); v[__lane_id()] = a[1];",
        "=",
        "+=",
    ),
    "a step for wide warps only": (
        f"if (warpSize $) x += __shfl_xor_sync(~0ull, x, 32); {TREE} v[t / warpSize] = x;",
        "== 64",
        "> 64",
    ),
    "lanes below 32": ("if (t % warpSize $) v[t] = 0;", "< 32", "== 31"),
    "segments": (CUB + ".$;", "HeadSegmentedSum(x, t % 32 % n == 0)", "Sum(x)"),
}


def flagged(scan, side):
    sources = {name: kernel(pair[0].replace("$", pair[side])) for name, pair in PAIRS.items()}
    return {name for name, rules in rules_in_each(scan, sources).items() if rules & WRONG}


def test_the_harmless_ones_pass(scan):
    assert flagged(scan, 1) == set()


def test_the_faults_are_found(scan):
    assert flagged(scan, 2) == set(PAIRS)


def test_what_is_lost_is_a_blind_spot(scan):
    lead = "if (t % $ == 0) x = atomicAdd(v, 1); v[t] = __shfl_sync(~0ull, x, 0);"
    bodies = {
        "size": "__shared__ int w; w = 16; w *= 2; " + lead.replace("$", "w"),
        "distance": "for (int d = 1;; d *= 2) { x += __shfl_down_sync(~0ull, x, d);\n"
        "if (d == 16) break; } v[t / warpSize] = x;",
        "jump": "{ again: x = atomicCAS(v, 0, 1); } if (x) goto again;",
        "subtraction": "int l = t; while (l >= 32) l -= 32; " + lead.replace("t % $", "l"),
        "character": lead.replace("$", "' '"),
        "assembly": 'asm("shfl.sync.bfly.b32 %0, %1, 16, 31, -1;" : "=r"(x) : "r"(x));\n'
        "v[t / warpSize] = x;",
        "argument": lead.replace("$", "n"),
        "constant": lead.replace("$", "32"),
    }
    result = scan({f"{name}.cu": kernel(body).replace("@", name) for name, body in bodies.items()})
    spots = {spot.file for spot in result.coverage.blind_spots if spot.kind == "value"}
    assert spots == {f"{name}.cu" for name in bodies.keys() - {"argument", "character", "constant"}}


def test_more_writes_than_a_read_is_compared_with_are_a_blind_spot(scan):
    def exchange(rows):
        stores = "".join(f"s[{row}][t] = 1; " for row in range(rows))
        return kernel(f"__shared__ char s[{rows}][257]; {stores} v[t] = s[0][t + 1];")

    sources = {"within": limits.SHARED_WRITES, "past": limits.SHARED_WRITES + 1}
    result = scan({f"{name}.cu": exchange(n).replace("@", name) for name, n in sources.items()})
    found = {f.location.file for f in result.findings if f.rule == "unsynced-shared-exchange"}
    assert found == {"within.cu"}
    assert {spot.file for spot in result.coverage.blind_spots} == {"past.cu"}


def test_launch_bounds_limit_a_block_with_no_launch(scan):
    sources = {
        bound: f"__global__ void __launch_bounds__({bound}) k@(int *v) {{\n"
        f"int x = v[threadIdx.x]; {TREE} v[threadIdx.x] = __shfl_sync(~0ull, x, 0); }}"
        for bound in (32, 64)
    }
    assert [bound for bound, rules in rules_in_each(scan, sources).items() if rules & WRONG] == [64]


def test_a_64_is_wrong_only_on_32_lanes(scan):
    code = kernel(TREE.replace("16", "32") + "v[t] = x;").replace("@", "")
    for target, wanted in (("hip:rdna", ["warp-size-64"]), ("hip", [])):
        found = scan(code, targets=[target]).findings
        assert [each.rule for each in found if each.category == "warp-size"] == wanted


def test_more_targets_than_a_call_is_followed_into_are_a_blind_spot(scan):
    def through_pointer(count):
        targets = "".join(f"__device__ int f{n}@() {{ return {n}; }}\n" for n in range(count))
        choices = " ".join(f"if (n == {n}) p = f{n}@;" for n in range(1, count))
        return targets + kernel(f"auto p = f0@; {choices} v[t] = __shfl_sync(~0ull, x, p());")

    sources = {"within": limits.ALTERNATIVES, "past": limits.ALTERNATIVES + 1}
    result = scan({f"{k}.cu": through_pointer(n).replace("@", k) for k, n in sources.items()})
    spots = {(spot.file, spot.kind) for spot in result.coverage.blind_spots}
    assert spots == {("past.cu", "budget")}
