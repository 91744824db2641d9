"""A call whose name a macro pastes together is judged as if it were spelled whole."""

import pytest

CHECKED = "#define cuda(fn) do { status = (cuda##fn); if (status) goto Error; } while (0);\n"
FORMS = {
    "the call": (CHECKED, "cuda({}({}))"),
    "the name": ("#define GPU(name) cuda##name\n", "GPU({})({})"),
    "the arguments": ("#define CALL(f, ...) check(cuda##f(__VA_ARGS__))\n", "CALL({}, {})"),
}


def program(macro, form):
    calls = [
        ("HostGetDevicePointer", "&mapped, h, 0"),
        ("Memcpy", "d, h, 4096, cudaMemcpyHostToDevice"),
    ]
    body = "".join(f"  {form.format(*call)};\n" for call in calls)
    return {
        "error.h": macro,
        "main.cu": '#include "error.h"\n__global__ void k(float *v) { v[0] = 1; }\n'
        f"void run(float *d, float *h, float *mapped) {{\n{body}  k<<<1, 64>>>(d);\n}}\n",
    }


def summary(result):
    found = {(each.rule, each.location.line) for each in result.findings}
    return found, [each.transfer for each in result.kernels], result.coverage.blind_spots


@pytest.mark.parametrize("form", FORMS)
def test_a_pasted_call_gives_what_a_plain_one_does(scan, form):
    plain = summary(scan(program("", "cuda{}({})")))
    assert ("missing-overload", 4) in plain[0]
    assert plain[1] == ["staged"]
    assert summary(scan(program(*FORMS[form]))) == plain


def test_a_macro_that_the_file_does_not_include_pastes_nothing(scan):
    files = program(*FORMS["the call"])
    files["main.cu"] = files["main.cu"].replace('#include "error.h"', "")
    assert [each.transfer for each in scan(files).kernels] != ["staged"]


@pytest.mark.parametrize(
    ("shim", "is_blocked"),
    [
        (" hipHostGetDevicePointer", True),
        ("(p, h, f) hipHostGetDevicePointer((void **)p, h, f)", False),
    ],
)
def test_a_port_that_only_renames_the_call_still_lacks_the_overload(scan, shim, is_blocked):
    for_hip = f"#define cuda(fn) check(hip##fn)\n#define cudaHostGetDevicePointer{shim}\n"
    result = scan(program(f"#ifdef __HIPCC__\n{for_hip}#else\n{CHECKED}#endif\n", "cuda({}({}))"))
    assert any(each.rule == "missing-overload" for each in result.findings) == is_blocked
