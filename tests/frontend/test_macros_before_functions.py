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


SAYS = '#define SAY(f) void f() { printf("host"); }\n'
KERNEL = "__global__ void k(float *p) { *p = 1; }\n"


@pytest.mark.parametrize(
    ("macros", "uses"),
    [
        (SAYS, "SAY(a)\n"),
        (SAYS, "SAY(a) SAY(b) "),
        (SAYS, "UNKNOWN(a)\nSAY(b)\n"),
        (SAYS, "template <class T> SAY(a)\n"),
        (f"{SAYS}#define BOTH(f) SAY(f##1) \\\n  SAY(f##2)\n", "BOTH(a)\n"),
        (f"{SAYS}#define EACH(X) X(a) X(b)\n", "EACH(SAY)\n"),
        (f"#ifdef QUIET\n#define SAY(f)\n#else\n{SAYS}#endif\n", "SAY(a)\n"),
        ('#define hello void a() { printf("host"); }\n', "hello\n"),
        ('#define NOTE(n) int n = printf("host");\n', "NOTE(a)\n"),
    ],
)
def test_a_macro_that_holds_whole_declarations_is_no_part_of_the_next(scan, macros, uses):
    result = scan({"macros.h": macros, "main.cu": f'#include "macros.h"\n{uses}{KERNEL}'})
    assert [(each.name, each.lines) for each in result.kernels] == [("k", 1)]
    assert [each.rule for each in result.findings] == []
    assert result.coverage.blind_spots == ()


def test_an_attribute_after_such_a_macro_stays(scan):
    result = scan(f"{SAYS}SAY(a)\n__cluster_dims__(2, 1, 1)\n{KERNEL}")
    assert [each.location.line for each in result.findings] == [3]


def test_a_function_after_a_macro_that_writes_kernels_can_be_fixed(scan):
    writer = "#define WRITE(f) __global__ void f() {}\nWRITE(a)\n"
    result = scan(f"{writer}__global__ void k(int *p) {{ register int n = *p; *p = n; }}\n")
    assert [each.name for each in result.kernels] == ["a", "k"]
    assert [bool(result.fixes.of(each.cause)) for each in result.findings] == [True]
