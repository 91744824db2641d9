"""A capability test or an FP8 value is only `wrong` where the code does something with it."""

import pytest
from marked import only

KERNELS = "__global__ void a() {}\nvoid start() { a<<<1, 1>>>(); }\nvoid elsewhere();\n"
USES = {
    "if (p.major >= 9) a<<<1, 1>>>();": "wrong",
    "if (p.major >= 9) start();": "wrong",
    "if (p.major >= 9) elsewhere();": "wrong",
    "const bool is_new = p.major >= 9; if (n && is_new) start();": "wrong",
    'if (p.major < 9) { puts("too old"); exit(1); } start();': "manual",
    "if (p.major >= 9) n = 8; a<<<n, 1>>>();": "manual",
    "a<<<p.major >= 9 ? 8 : 2, 1>>>();": "manual",
    "int cc = p.major * 100; if (cc < 0x1000000 && cc >= 900) start();": "manual",
}
FP8 = {
    "__global__ void k(__nv_fp8_e4m3 *q, float *v) { v[0] = float(q[0]); }": "manual",
    "__global__ void k(__nv_fp8_e4m3 *q, float v) { *q = __nv_fp8_e4m3(v * 448.f); }": "wrong",
    "constexpr float kTop = 448.0f;\n"
    "__global__ void k(__nv_fp8_e4m3 *q, float v) { *q = __nv_fp8_e4m3(v * kTop); }": "wrong",
    "__global__ void k(char *q, float v) { *q = __nv_fp8_e4m3(v).__x; }": "wrong",
    "__global__ void k(char *q, float *v) { __nv_fp8_e4m3 e; e.__x = *q; *v = e; }": "wrong",
    "__global__ void k(char *q, half *v) { *v = __nv_cvt_fp8_to_halfraw(*q, 0); }": "wrong",
    "__global__ void k(char *q) { *q = __nv_cvt_float_to_fp8(1, 0, 0); }": "wrong",
    "__device__ char pack(float v) { return __nv_cvt_float_to_fp8(v, 0, 0); }": "manual",
    "int exponent_of_e4m3(char b) { return (b >> 3) - 7; }\n"
    "__device__ char pack(float v) { return __nv_cvt_float_to_fp8(v, 0, 0); }": "wrong",
    "__global__ void k(half *q) {\n"
    "  *q = __nv_cvt_fp8_to_halfraw(__nv_cvt_float_to_fp8(1, 0, 0), 0);\n}": "manual",
}


@pytest.mark.parametrize(("use", "effect"), USES.items())
def test_a_capability_test_is_wrong_where_it_picks_kernels(scan, use, effect):
    result = scan(f"{KERNELS}void run(cudaDeviceProp p, int n) {{ {use} }}\n")
    effects = only(result, "capability-test").effects
    assert (effects["hip"], effects["sycl"]) == (effect, effect)


@pytest.mark.parametrize(("use", "effect"), [("start();", "wrong"), ('puts("new");', "manual")])
def test_a_predicate_is_judged_by_its_callers(scan, use, effect):
    code = "bool is_new(cudaDeviceProp p) { return p.major >= 9; }\n"
    code += f"void run(cudaDeviceProp p) {{ if (is_new(p)) {use} }}\n"
    assert only(scan(KERNELS + code), "capability-test").effects["hip"] == effect


@pytest.mark.parametrize(("code", "effect"), FP8.items())
def test_fp8_is_wrong_where_its_limit_or_its_bytes_show(scan, code, effect):
    assert only(scan(code), "fp8-encoding").effects["hip"] == effect


@pytest.mark.parametrize(
    ("code", "effect"),
    [
        ("if NEW:\n    dtype = torch.float8_e4m3fn", "wrong"),
        ("if not NEW:\n    print('too old')\n    sys.exit(1)", "manual"),
        ("assert NEW", "manual"),
        ("@pytest.mark.skipif(not NEW, reason='old')\ndef test(): pass", "manual"),
        ("def is_new():\n    return NEW\nif not is_new():\n    raise OSError", "manual"),
        ("fast = NEW\nassert fast\nrun(fast)", "manual"),
        ("tile = 128 if NEW else 64", "manual"),
        ("if NEW:\n    tile = 128\nscale_kernel[grid](x, tile)", "manual"),
        ("if NEW:\n    scale[grid](x)", "wrong"),
        ("fast = NEW\nif fast:\n    y = x\nelse:\n    y = torch.ops.mine.scale(x)", "wrong"),
        ("op = GemmSm90() if NEW else Gemm()", "wrong"),
        ("ok = NEW and torch.cuda.get_device_capability()[0] < 11", "manual"),
    ],
)
def test_python_is_wrong_only_where_it_visibly_picks_kernels(scan, code, effect):
    text = code.replace("NEW", "torch.cuda.get_device_capability()[0] >= 9")
    result = scan({"app.py": f"import torch\n{text}\n"})
    assert only(result, "capability-test").effects["hip"] == effect
