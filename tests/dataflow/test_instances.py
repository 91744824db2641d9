"""Kernel instances: values from different launches never meet, and the budget is never silent."""

import pytest
from commandline import output, project, run

from cudascope.analysis.dataflow.objects import classes
from cudascope.model import limits

LEADER = """
  int job = 0;
  if (%s == 0) job = atomicAdd(v, 1);
  v[threadIdx.x] = __shfl_sync(~0ull, job, 0);
"""
TEMPLATE = "template <int W> __global__ void k(int *v) {%s}\n" % (LEADER % "threadIdx.x % W")


def launched(*launches):
    return "".join(f"void run{n}(int *v) {{ {each}; }}\n" for n, each in enumerate(launches))


def effects(result, rule, target="hip"):
    return [each.effects.get(target) for each in result.findings if each.rule == rule]


def test_a_width_that_is_assigned(scan):
    code = "__global__ void k(int *v) { int w; w = 32; %s }" % (LEADER % "threadIdx.x % w")
    assert effects(scan(code), "warp-size-mixed") == ["wrong"]


def test_an_index_from_a_long_helper(scan):
    helper = "__device__ int rank() {\n%s return threadIdx.x; }\n" % ("assert(blockDim.x);\n" * 12)
    code = helper + "__global__ void k(int *v) {%s}" % (LEADER % "rank() % 32")
    assert effects(scan(code), "warp-size-mixed") == ["wrong"]


@pytest.mark.parametrize("widths", [(32,), (32, 16), (16, 8, 32)])
def test_other_launches_hide_no_fault(scan, widths):
    result = scan(TEMPLATE + launched(*(f"k<{w}><<<1, 256>>>(v)" for w in widths)))
    assert effects(result, "warp-size-mixed") == ["wrong"]


@pytest.mark.parametrize(
    ("member", "use"),
    [
        ("int f(int i) { return i % N; }", "P().f(threadIdx.x)"),
        ("int f() { return threadIdx.x % N; }", "P().f()"),
        ("static int f() { return N; }", "threadIdx.x % P::f()"),
    ],
)
def test_a_width_in_a_class_that_a_caller_chooses(scan, member, use):
    result = scan(f"""template <int N> struct Policy {{ __device__ {member} }};
    template <class P> __global__ void k(int *v) {{ if ({use} == 0) v[0] = 1; }}
    template <class P> void launch(int *v) {{ k<P><<<1, 256>>>(v); }}
    void run(int *v) {{ launch<Policy<32>>(v); }}""")
    assert effects(result, "warp-size-fixed") == ["slow"]


@pytest.mark.parametrize(("flags", "expected"), [(["false"], []), (["false", "true"], ["blocked"])])
def test_a_branch_counts_only_if_a_launch_compiles_it(scan, flags, expected):
    code = """template <bool W> __global__ void k(int *v) {
      if constexpr (W) v[0] = __shfl_sync(0xffffffff, v[1], 0);
    }\n"""
    result = scan(code + launched(*(f"k<{flag}><<<1, 256>>>(v)" for flag in flags)))
    assert effects(result, "mask-32-bit") == expected


@pytest.mark.parametrize("name", ["plus", "round_up"])
def test_a_helper_is_judged_by_its_body_and_not_its_name(scan, name):
    result = scan(f"""__device__ int {name}(int a, int b) {{ return a + b; }}
    __global__ void k(int n) {{
      for (int i = threadIdx.x; i < {name}(64, 3); i += blockDim.x) __syncthreads();
    }}""")
    assert effects(result, "divergent-barrier", "metal") == ["wrong"]


@pytest.mark.parametrize(
    ("pairs", "count"), [([(64, 64), (256, 256)], 0), ([(64, 256), (256, 64)], 1)]
)
def test_a_block_meets_only_its_own_launchs_arguments(scan, pairs, count):
    code = "template <int N> __global__ void k(int *v) { if (threadIdx.x < N) __syncthreads(); }\n"
    result = scan(code + launched(*(f"k<{n}><<<1, {block}>>>(v)" for n, block in pairs)))
    assert len(effects(result, "divergent-barrier")) == count


def test_instances_with_one_fault_give_one_finding(scan):
    code = "__global__ void k(int *v) {%s}\n" % (LEADER % "threadIdx.x % 32")
    result = scan(code + launched(*(f"k<<<1, {block}>>>(v)" for block in (32, 64, 128))))
    assert effects(result, "warp-size-mixed") == ["wrong"]
    assert effects(scan(code + launched("k<<<1, 32>>>(v)")), "warp-size-mixed") == []


def budget_spots(result):
    return [(each.file, each.line) for each in result.coverage.blind_spots if each.kind == "budget"]


def test_a_helper_that_one_target_has_no_budget_for_is_still_judged(scan, monkeypatch):
    monkeypatch.setattr(limits, "INTERPRETER_STEPS", 400)
    result = scan(
        "__device__ int first(int n) { return __shfl_sync(0xffffffff, n, 0); }\n"
        "__global__ void k(int *v) {\n#ifdef __HIP_PLATFORM_AMD__\n"
        + "v[1] += v[2];\n" * 100
        + "#endif\n*v = first(*v);\n}\n",
        jobs=1,
    )
    assert budget_spots(result) == [("main.cu", 2)]
    assert effects(result, "mask-32-bit") == ["blocked"]


def test_too_many_instances_are_a_blind_spot_and_32_goes_first(scan, monkeypatch):
    code = TEMPLATE + launched(*(f"k<{w}><<<1, 256>>>(v)" for w in range(1, 33)))
    assert budget_spots(scan(code, jobs=1)) == []
    monkeypatch.setattr(limits, "INTERPRETER_STEPS", 400)
    result = scan(code, jobs=1)
    assert budget_spots(result) == [("main.cu", 1)]
    assert effects(result, "warp-size-mixed") == ["wrong"]


def test_calls_nested_too_deeply_are_a_blind_spot(scan):
    depth = limits.EXPANSION_DEPTH + 2
    code = "__device__ int f0() { return threadIdx.x; }\n"
    code += "".join(f"__device__ int f{n + 1}() {{ return f{n}(); }}\n" for n in range(depth))
    result = scan(code + f"__global__ void k() {{ if (f{depth}()) __syncthreads(); }}\n")
    assert ("main.cu", depth + 2) in budget_spots(result)


def test_inspect_prints_the_ir_and_each_instance(tmp_path):
    code = TEMPLATE + launched("k<32><<<1, 256>>>(v)", "k<16><<<1, 64>>>(v)")
    text = output("inspect", "k", project(tmp_path, {"main.cu": code}))
    assert text.startswith("== IR of k at main.cu:1")
    assert "Binary %" in text
    first, second = text.split("== Evaluation")[1:]
    assert "input: 32 (int, from the 32 at main.cu:6" in first
    assert "(threadIdx.x % 32) (unsigned, 0 to 31, divergent" in first
    assert "(threadIdx.x % 16)" in second and "block: 64" in second


def test_inspect_shows_a_host_functions_launches(tmp_path):
    folder = project(tmp_path, {"main.cu": TEMPLATE + launched("k<32><<<1, 4 * 64>>>(v)")})
    assert "block: 256" in output("inspect", "run0", folder)


def test_inspect_suggests_a_name(tmp_path):
    result = run("inspect", "run", project(tmp_path, {"main.cu": launched("")}))
    assert result.exit_code == 2
    assert "no function is named run" in result.stderr and "run0" in result.stderr


def test_a_launch_for_other_hardware_is_no_instance(scan):
    choice = "if (p.warpSize == 64) k<64><<<1, 256>>>(v); else k<32><<<1, 256>>>(v)"
    code = TEMPLATE + launched(f"cudaDeviceProp p; cudaGetDeviceProperties(&p, 0); {choice}")
    assert "wrong" not in effects(scan(code), "warp-size-mixed")


def test_a_method_launches_with_its_member(scan):
    code = "__global__ void k(int *v, int g) {%s}\n" % (LEADER % "threadIdx.x % g")
    code += "struct Op { int g; Op() : g(32) {} void run(int *v) { k<<<1, 256>>>(v, g); } };\n"
    assert effects(scan(code + launched("Op op; op.run(v)")), "warp-size-mixed") == ["wrong"]


@pytest.mark.parametrize("leader", ["threadIdx.x & 32", "threadIdx.x % warpSize & ~31"])
def test_a_leader_in_the_same_half_of_the_warp(scan, leader):
    body = (LEADER % "threadIdx.x % 32").replace("job, 0", f"job, {leader}")
    assert effects(scan(f"__global__ void k(int *v) {{{body}}}"), "warp-size-mixed") == []


@pytest.mark.parametrize(("threads", "expected"), [(32, []), (64, ["wrong"])])
def test_a_block_of_one_warp_has_one_leader_at_either_width(scan, threads, expected):
    code = """__global__ void k(int *v) {
      int x = v[threadIdx.x];
      for (int d = 16; d; d /= 2) x += __shfl_xor_sync(~0ull, x, d);
      if (threadIdx.x % warpSize == 0) atomicAdd(v, x);
    }
    """
    result = scan(code + launched(f"k<<<1, {threads}>>>(v)"))
    assert effects(result, "warp-size-mixed") == expected


def test_a_ballot_is_compared_with_32_ones(scan):
    code = "__global__ void k(int *v) { *v = __ballot_sync(~0ull, v[threadIdx.x]) == %s; }"
    assert effects(scan(code % "0xffffffffu"), "ballot-truncated") == ["wrong"]
    assert effects(scan(code % "~0ull"), "ballot-truncated") == []


@pytest.mark.parametrize(("head", "expected"), [("lane % 9 == 0", []), ("v[lane] > 0", ["wrong"])])
def test_segments_that_start_anew_at_lane_32(scan, head, expected):
    code = """__global__ void k(int *v) {
      __shared__ cub::WarpReduce<int>::TempStorage room;
      const int lane = threadIdx.x %% 32;
      v[threadIdx.x] = cub::WarpReduce<int>(room).HeadSegmentedSum(v[lane], %s);
    }"""
    assert effects(scan(code % head), "warp-size-mixed") == expected


def test_instantiations_of_namesakes_are_no_callers(scan):
    layer = (
        "template <class T> __global__ void k@(T *v) { v[0] = 0; }\n"
        "template <class T> struct Op@ { void go(T *v); };\n"
        "template <class T> void Op@<T>::go(T *v) { k@<T><<<1, 1>>>(v); }\n"
        "template void Op@<float>::go(float *);\n"
    )
    result = scan({f"{n}.cu": layer.replace("@", str(n)) for n in range(60)})
    assert result.coverage.blind_spots == ()


def test_a_template_that_derives_from_itself_ends_in_a_blind_spot(scan, monkeypatch):
    lengths, real = [], classes.lineage

    def lineage(m, start):
        found = list(real(m, start))
        lengths.append(len(found))
        return found

    monkeypatch.setattr(classes, "lineage", lineage)
    result = scan(
        "template <int N> struct Layer : Layer<N + 1> {};\n__device__ int size();\n"
        "__global__ void k(int *v) { v[threadIdx.x] = Layer<0>::size(); }\n"
    )
    assert [spot.kind for spot in result.coverage.blind_spots] == ["budget"]
    assert max(lengths) == limits.EXPANSION_DEPTH + 1
