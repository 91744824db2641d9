"""A macro that is used with no `;` before a function may be its attribute, or no part of it."""

import pytest

from cudascope.frontend.cpp.index import index_cpp
from cudascope.model.index import Kind

MAKE = (
    "__global__ void child(float *p) {}\n#define MAKE(f) void f(float *p) { child<<<1, 1>>>(p); }\n"
)


@pytest.mark.parametrize(
    ("before", "own"),
    [
        ("MAKE(a)\nMAKE(b)\n\n", ""),
        ("MAKE(a)\n\n// Copies.\n", ""),
        ("MAKE(a)\n", "template <class T> "),
        ("MAKE(a)\n\n", "BOUNDS(128)\n"),
        ("", "BOUNDS(128)\n"),
        ("", "template <class T> BOUNDS(128)\n\n"),
    ],
)
def test_an_empty_line_or_a_template_sets_a_macro_apart(before, own):
    kernel = f"{own}__global__ void k(float *p) {{}}"
    found = index_cpp(before + kernel, "cuda").definitions
    assert [each.text for each in found if each.kind is Kind.FUNCTION] == [kernel]
    assert sum(each.kind is Kind.OTHER for each in found) == bool(before)


def test_a_directive_is_no_empty_line():
    source = "#if 1\nBOUNDS(128)\n#endif\n__global__ void k(float *p) {}"
    (kernel,) = index_cpp(source, "cuda").definitions
    assert kernel.text.startswith("BOUNDS(128)")


@pytest.mark.parametrize("gap", ["\n", "\n\n"])
def test_the_launch_of_a_stamped_host_function_is_not_the_next_kernel_s(scan, gap):
    result = scan(f"{MAKE}MAKE(a){gap}__global__ void k(float *p) {{ *p = 1; }}\n")
    assert len(result.kernels) == 2
    assert not [each for each in result.findings if each.rule == "device-launch"]
