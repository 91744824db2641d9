"""What a helper does decides, whatever its length and its name."""

import pytest
from marked import of_rules

PADDING = "  assert(true);\n" * 100
KERNEL = "__global__ void k(float *v) { v[0] = 1; }\n"


def test_a_long_wrapper_of_a_copy_adds_no_depth(scan):
    code = (
        f"void copy(float *d, float *h) {{ {PADDING}"
        "cudaMemcpy(d, h, 64, cudaMemcpyHostToDevice); }"
        "void upload(float *d, float *h) { copy(d, h); }"
        "void run(float *d, float *h) { upload(d, h); k<<<1, 1>>>(d); }"
    )
    assert [kernel.transfer for kernel in scan(KERNEL + code).kernels] == ["staged"]


def test_a_buffer_is_followed_through_a_long_accessor(scan):
    code = (
        f"float *second_half(float *d) {{ {PADDING} return d + 8; }}"
        "void run(float *d, float *h) {"
        "cudaMemcpy(second_half(d), h, 64, cudaMemcpyHostToDevice); k<<<1, 1>>>(d); }"
    )
    assert [kernel.transfer for kernel in scan(KERNEL + code).kernels] == ["staged"]


def test_a_constant_is_read_from_a_long_function(scan):
    code = (
        f"constexpr int resident() {{ {PADDING} return 1; }}"
        "__global__ void __launch_bounds__(128, resident()) k() {}"
    )
    assert not of_rules(scan(code), {"launch-bounds-occupancy"})


@pytest.mark.parametrize(
    ("helper", "name", "waits"),
    [
        ("void finish() { cudaDeviceSynchronize(); }", "finish", True),
        ("void a() { CHECK(cudaStreamSynchronize(0)); } void done() { a(); }", "done", True),
        ("void sync_if_busy() { if (busy) cudaDeviceSynchronize(); }", "sync_if_busy", True),
        ("#define gpuSync cudaDeviceSynchronize", "gpuSync", True),
        ("", "library_sync", True),
        ("void sync_log() { fflush(stdout); }", "sync_log", False),
        ("void check() { if (failed) cudaDeviceSynchronize(); }", "check", False),
        ("void check() {\n#ifdef DEBUG\ncudaDeviceSynchronize();\n#endif\n}", "check", False),
        ("void again() { again(); }", "again", False),
    ],
)
def test_a_visible_body_says_whether_a_call_waits(scan, helper, name, waits):
    code = (
        f"{helper}\nvoid run(float *d) {{ float h[16];"
        f"cudaMemcpyAsync(d, h, 64, cudaMemcpyHostToDevice); {name}(); h[0] = 1; }}"
    )
    assert bool(of_rules(scan(code), {"async-pageable-copy"})) is not waits
