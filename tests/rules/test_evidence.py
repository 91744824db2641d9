"""A finding is `wrong` only where the code shows the harm. Where it can't tell, it is `manual`."""

import pytest
from marked import only

UP = "8, cudaMemcpyHostToDevice, 0"
SEND = f"void send(int *d, const std::vector<int> &v) {{ cudaMemcpyAsync(d, v.data(), {UP}); }}\n"


def test_a_predicate_with_no_caller_needs_a_look(scan):
    result = scan("bool is_new(cudaDeviceProp p) { return p.major >= 9 && p.major < 11; }\n")
    effects = only(result, "capability-test").effects
    assert (effects["hip"], effects["sycl"]) == ("manual", "manual")


@pytest.mark.parametrize(
    ("code", "effect"),
    [
        (SEND, "manual"),
        (SEND + "void run(int *d) { std::vector<int> h(2); send(d, h); }", "wrong"),
        (f"int h[2];\nvoid run(int *d) {{ cudaMemcpyAsync(d, h, {UP}); }}", "manual"),
        (f"int h[2];\nvoid run(int *d) {{ cudaMemcpyAsync(d, h, {UP}); h[0] = 1; }}", "wrong"),
        (f"void run(int *d, long n) {{ cudaMemcpyAsync(d, &n, {UP}); }}", "wrong"),
    ],
)
def test_an_upload_is_wrong_where_its_buffer_dies_or_changes(scan, code, effect):
    assert only(scan(code), "async-pageable-copy").effects["sycl"] == effect


def test_a_size_beside_a_pointer_is_no_buffer(scan):
    code = "struct View { int *at; int size; int *data() { return at; } };\n"
    code += f"void put(int *d, View v) {{ cudaMemcpyAsync(d, v.data(), {UP}); }}\n"
    code += "void run(int *d, int *h, int n) { put(d, {h, n}); }\n"
    assert "async-pageable-copy" not in {each.rule for each in scan(code).findings}


@pytest.mark.parametrize(
    ("head", "effect"),
    [
        ("for (int i = threadIdx.x; i < n; i += m)", "wrong"),
        ("int end = roundDown(n, m); for (int i = threadIdx.x; i < end; i += m)", "manual"),
        ("for (int i = threadIdx.x; i < ceil_div(n, m) * m; i += m)", "manual"),
        ("if (library::work(threadIdx.x, n))", "manual"),
        ("if (library::work(threadIdx.x, n) && threadIdx.x < n)", "wrong"),
        ("if (blockIdx.z * blockDim.z + threadIdx.z < n)", "manual"),
    ],
)
def test_a_barrier_that_all_threads_may_agree_on_needs_a_look(scan, head, effect):
    result = scan(f"__global__ void k(int n, int m) {{ {head} {{ __syncthreads(); }} }}\n")
    effects = only(result, "divergent-barrier").effects
    assert (effects["sycl"], effects["metal"]) == (effect, effect)


@pytest.mark.parametrize(("use", "effect"), [("MY_ASSERT", "manual"), ("store", "wrong")])
def test_fast_math_in_an_assertion_changes_no_result(scan, use, effect):
    result = scan(f"__global__ void k(float x) {{ {use}(isfinite(x)); }}\n")
    assert only(result, "fast-math").effects["metal"] == effect
