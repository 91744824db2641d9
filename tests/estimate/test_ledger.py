"""What every estimate must add up to, and what is charged once."""

import pytest
from commandline import CLEAN, DEMO, HAZARD, project, scan_json
from msgspec.structs import replace

import cudascope
from cudascope.estimate import estimates
from cudascope.targets import TARGET_NAMES, load_targets

BALLOT = "__device__ int votes(int p) { unsigned v = __ballot_sync(0xffffffff, p); return v; }\n"
LONG = """\
__global__ void NAME(float* out, const float* a, const float* b, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    BODY
}
"""


@pytest.fixture(scope="module")
def demo():
    return cudascope.scan(DEMO, targets=["all"], cache=False)


@pytest.mark.parametrize("target", TARGET_NAMES)
def test_the_figures_add_up(demo, target):
    estimate = demo.estimates[target]
    rows, rates = estimate.ledger, {rate.key: rate.value for rate in estimate.rates}
    assert all(row.weeks == row.quantity * rates[row.rate] and row.locations for row in rows)
    correct = sum(row.weeks for row in rows if row.stage == "correct")
    assert 0 < correct == pytest.approx(estimate.correct.likely)
    assert correct < sum(row.weeks for row in rows) == pytest.approx(estimate.tuned.likely)
    assert sum(step.weeks for step in estimate.plan) == pytest.approx(estimate.tuned.likely)
    planned = [kernel for step in estimate.plan for kernel in step.kernels]
    assert sorted(planned) == sorted(estimate.kernels) == sorted(k.id for k in demo.kernels)
    bound = sum(estimate.kernels[k.id].weeks for k in demo.kernels if k.memory_model_bound)
    assert 0 < bound == pytest.approx(estimate.memory_model_bound.likely)
    assert bound < sum(each.weeks for each in estimate.kernels.values()) < estimate.tuned.likely
    spread = estimate.tuned.high / estimate.tuned.likely
    assert 1 < spread <= (4 if target in ("hip", "sycl") else 5.001)
    for span in (estimate.correct, estimate.tuned, estimate.memory_model_bound):
        assert (span.low * spread, span.high / spread) == pytest.approx((span.likely,) * 2)


def test_a_target_costs_the_same_whatever_else_is_asked_for(demo):
    for target in ("hip", "metal", "triton"):
        alone = cudascope.scan(DEMO, targets=[target], cache=False)
        assert alone.estimates[target] == demo.estimates[target]


def test_targets_without_a_timed_port_are_all_assumed(demo):
    bases = {target: {row.basis for row in e.ledger} for target, e in demo.estimates.items()}
    assert bases["sycl"] == bases["hip"] == {"fitted", "anchored", "assumed"}
    assert bases["metal"] == {"anchored", "assumed"}
    for target in ("vulkan", "directx", "webgpu", "openmp", "openacc", "triton"):
        assert bases[target] == {"assumed"}


def test_a_root_cause_is_charged_once(scan):
    def rows(count):
        calls = (
            f"__global__ void k{n}(int* p) {{ p[0] = votes(p[{n}]); }}\n" for n in range(count)
        )
        ledger = scan(BALLOT + "".join(calls)).estimates["hip"].ledger
        return [row for row in ledger if row.cause.startswith("ballot-truncated")]

    (one,), (many,) = rows(1), rows(9)
    assert (one.weeks, len(many.kernels), many.locations[0].line) == (many.weeks, 9, 1)


def test_near_identical_kernels_cost_less_than_distinct_ones(scan):
    def cost(*bodies):
        text = "".join(
            LONG.replace("NAME", f"k{n}").replace("BODY", body) for n, body in enumerate(bodies)
        )
        return scan(text).estimates["metal"]

    first = "float x = a[i] * 2.0f + b[i]; out[i] = x > 0.0f ? x : x * 0.5f;"
    other = "for (int j = 1; j < 9; j++) { float w = b[j] / (j - n); out[j] -= w * w / a[j]; }"
    alike, distinct = cost(first, first.replace("2.0f", "3.0f")), cost(first, other)
    assert alike.changed_lines == pytest.approx(distinct.changed_lines)
    assert alike.correct.likely < distinct.correct.likely
    assert alike.kernels["main.cu::k1"].weeks < alike.kernels["main.cu::k0"].weeks / 2


def test_optional_code_has_rows_of_its_own(scan):
    host = "#ifdef USE_CUDNN\nvoid start(cudnnHandle_t* h) { cudnnCreate(h); }\n#endif\n"
    estimate = scan(CLEAN + host).estimates["sycl"]
    options = {row.option for row in estimate.ledger if "cuDNN" in row.item}
    assert options == {"USE_CUDNN"}
    assert estimate.plan[-1].title == "Optional: the code behind `USE_CUDNN`"
    assert any("optional code, behind `USE_CUDNN`" in note for note in estimate.notes)


def test_a_fast_path_that_a_target_never_compiles_is_rebuilt_when_tuning(scan):
    kernel = """__global__ void product(float* c) {
#if __CUDA_ARCH__ >= 700
    nvcuda::wmma::fragment<nvcuda::wmma::accumulator, 16, 16, 16, float> sum;
#else
    c[0] = 0.0f;
#endif
}
"""
    found = scan(kernel, targets=["hip"])
    assert "tensor-core" not in {finding.category for finding in found.findings}
    (row,) = (row for row in found.estimates["hip"].ledger if row.rate == "hip.tune.matrix")
    assert (row.stage, row.locations[0].line) == ("tuned", 3)


def test_a_library_is_priced_by_its_functions_and_its_counterpart(scan):
    def weeks(*calls):
        body = "".join(f"  {call}(h);\n" for call in calls)
        found = scan(f"void f(cusparseHandle_t h) {{\n{body}}}\n").estimates
        return [
            sum(row.weeks for row in estimate.ledger if ".library." in row.rate)
            for estimate in (found["hip"], found["metal"])
        ]

    hip, metal = weeks("cusparseCreate")
    assert 0 < hip < metal
    assert weeks(*["cusparseCreate"] * 5) == [hip, metal]
    assert weeks("cusparseCreate", "cusparseDestroy")[0] > hip


def test_hidden_findings_still_count(tmp_path):
    def totals(text, *flags):
        found = scan_json(project(tmp_path, {"a.cu": text}), *flags)
        return len(found["findings"]), found["targets"]

    shown, priced = totals(HAZARD)
    assert shown and any(row["rate"] == "hip.fix.wrong" for row in priced["hip"]["ledger"])
    assert totals(HAZARD, "--ignore=warp-size") == totals(HAZARD, "--select=texture") == (0, priced)
    assert totals(HAZARD.replace("32;", "32; // cudascope: ignore[warp-size] known")) == (0, priced)


def test_many_causes_of_one_rule_share_a_row_and_get_cheaper(scan):
    def rows(count):
        helpers = "".join(BALLOT.replace("votes", f"votes{n}") for n in range(count))
        ledger = scan(helpers).estimates["hip"].ledger
        return [row for row in ledger if row.rate == "hip.fix.wrong"]

    (one,), many = rows(1), rows(40)
    assert (len(many), sum(row.count for row in many)) == (6, 40)
    assert 5 * one.weeks < sum(row.weeks for row in many) < 10 * one.weeks


def test_code_without_cuda_costs_nothing(scan):
    for estimate in scan({"a.cpp": "int main() { return 0; }\n"}).estimates.values():
        assert (estimate.tuned.high, estimate.risk, estimate.ledger) == (0, 0, ())


def test_host_code_without_cuda_adds_nothing(scan):
    plain = "".join(f"int f{n}(int x) {{ return x + {n}; }}\n" for n in range(500))
    assert scan({"main.cu": CLEAN, "rest.cpp": plain}).estimates == scan(CLEAN).estimates


def test_says_when_the_code_is_larger_than_any_fitted_port(demo):
    def notes(lines):
        pieces = (*demo.pieces, replace(demo.pieces[-1], counts={"host-line": lines}))
        found = estimates(replace(demo, pieces=pieces), load_targets(["hip"]), {})
        return " ".join(found["hip"].notes)

    assert "extrapolation" in notes(100_000)
    assert "extrapolation" not in notes(1000)


def test_a_port_of_the_cuda_does_not_cover_python_beside_it(scan):
    python = "import torch\nif torch.cuda.get_device_capability()[0] >= 9:\n    fast()\n"
    files = {"main.cu": CLEAN, "pick.py": python}
    result = scan(files)
    ported = scan({**files, "cudascope.toml": 'ported.hip.files = ["*.cu"]'}).estimates["hip"]

    def weeks(estimate):
        return sum(row.weeks for row in estimate.ledger if ".fix." in row.rate)

    assert weeks(ported) == weeks(result.estimates["hip"]) > 0
    assert ported.risk == result.estimates["hip"].risk > 0


@pytest.mark.parametrize(
    ("name", "is_gap"), [("cudnnConvolutionBackwardFilter", True), ("cudnnCreate", False)]
)
def test_a_cudnn_name_that_hipify_skips_is_priced_as_a_gap(scan, name, is_gap):
    ledger = scan(f"void f() {{ {name}(0); }}\n").estimates["hip"].ledger
    assert any(row.rate == "hip.library.gap" for row in ledger) == is_gap


def weeks_at(estimate, rate):
    return sum(row.weeks for row in estimate.ledger if row.rate.partition(".")[2] == rate)


def tiled(size, head="__global__ void flip", lines=0):
    work = "".join(f"  tile[threadIdx.x] += v[{n}];\n" for n in range(lines))
    return (
        f"{head}(float* v) {{\n  __shared__ float tile[{size}];\n"
        f"  tile[threadIdx.x] = v[threadIdx.x];\n{work}  __syncthreads();\n"
        "  v[threadIdx.x] = tile[255 - threadIdx.x];\n}\n"
    )


def test_only_a_tile_that_does_not_suit_the_target_is_retiled(scan):
    fits, too_large = (scan(tiled(size)).estimates for size in (256, 20000))
    for target, share in (("hip", 0.25), ("metal", 0.5)):
        whole = weeks_at(too_large[target], "tune.shared")
        assert weeks_at(fits[target], "tune.shared") == pytest.approx(share * whole) != 0
        assert any(row.item.startswith("Retile") for row in too_large[target].ledger)
        assert not any(row.item.startswith("Retile") for row in fits[target].ledger)


def test_the_storage_of_cub_is_no_tile_to_resize(scan):
    found = scan(
        "#include <cub/cub.cuh>\n__global__ void total(float* v) {\n"
        "  using Sum = cub::BlockReduce<float, 256>;\n  __shared__ typename Sum::TempStorage s;\n"
        "  v[blockIdx.x] = Sum(s).Sum(v[threadIdx.x]);\n}\n"
    )
    assert found.kernels[0].hand_tuned_shared
    assert not any(weeks_at(estimate, "tune.shared") for estimate in found.estimates.values())
    assert "resized" not in " ".join(found.estimates["metal"].notes)


def test_a_shell_around_a_long_helper_is_tuned_as_the_helper_would_be(scan):
    shell = (
        tiled(256, "__device__ void body", 200) + "__global__ void flip(float* v) { body(v); }\n"
    )
    inline, called = (scan(code).estimates["metal"] for code in (tiled(256, lines=200), shell))
    for rate in ("tune.kernel", "tune.shared"):
        assert weeks_at(called, rate) == pytest.approx(weeks_at(inline, rate))


def test_the_calls_that_set_a_library_up_cost_less_than_those_that_work(scan):
    def cost(*names):
        calls = "".join(f"cublas{name}(h);" for name in names)
        return weeks_at(scan(f"void f(H h) {{ {calls} }}\n").estimates["hip"], "library.swap")

    assert cost("Create", "Destroy", "SetStream", "GetStream") == pytest.approx(cost("Sgemm"))


def test_kernels_that_are_built_on_cutlass_are_rewritten_by_the_line(scan):
    def priced(call, lines):
        work = "".join(f"  v[{n}] += v[{n + 1}];\n" for n in range(lines))
        return scan(f"__global__ void k(float* v) {{\n  {call};\n{work}}}\n").estimates

    short, long = (priced("cute::gemm(v, v, v)", lines) for lines in (7, 97))
    assert weeks_at(long["hip"], "rewrite") == pytest.approx(10 * weeks_at(short["hip"], "rewrite"))
    assert weeks_at(short["hip"], "rewrite") and not weeks_at(short["hip"], "library.gap")
    # Metal's lines are all restated, and a utility doesn't shape a kernel.
    assert not weeks_at(long["metal"], "rewrite")
    assert not weeks_at(priced("v[0] = cute::ceil_div(5, 2)", 97)["hip"], "rewrite")


def test_says_that_the_weeks_leave_out_kernels_in_other_languages(scan):
    triton = "import triton\n@triton.jit\ndef add(x):\n    pass\nadd[(1,)](0)\n"
    found = scan({"a.cu": tiled(256), "b.py": triton}).estimates
    assert "leave out 1 kernel in Triton" in found["metal"].notes[0]
    assert not any("leave out" in note for note in found["hip"].notes)
