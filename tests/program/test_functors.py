"""A class that a library's generic kernel runs is a kernel."""

import pytest
from outside import Case

import cudascope

FUNCTOR = """
template <class Op> struct {name} {{
  struct Params {{ float *v; }};
  CUTLASS_DEVICE void operator()(Params const &p, char *smem) {{ {body} }}
}};
"""
LIBRARY = """
namespace cutlass {
template <class Op> __global__ void device_kernel(typename Op::Params p) {
  extern __shared__ char smem[];
  Op op;
  op(p, smem);
}
template <class K, class P> void kernel_launch(dim3 g, dim3 b, int n, int s, P p, bool) {
  device_kernel<K><<<g, b, n, s>>>(p);
}
}
"""


def project(host, body="p.v[0] = Op::of(smem[0]);"):
    functors = FUNCTOR.format(name="Scan", body=body) + FUNCTOR.format(
        name="Fill", body="*p.v = 0;"
    )
    return {
        "ops.h": '#include "cutlass/device_kernel.h"\n' + functors,
        "run.cu": f"""#include "ops.h"
struct Sum {{ static __device__ float of(float v) {{ return __shfl_xor_sync(~0u, v, 1); }} }};
template <class K> struct only_sm90 : K {{
  template <class... A> CUTLASS_DEVICE void operator()(A... a) {{ K::operator()(a...); }}
}};
{host}""",
    }


@pytest.mark.parametrize(
    "host",
    [
        "void run(P p) { cutlass::kernel_launch<Scan<Sum>>(1, 64, 256, 0, p, false); }",
        "void run(P p) { cutlass::device_kernel<Scan<Sum>><<<1, 64, 256>>>(p); }",
        "using K = Scan<Sum>;\nvoid run(P p) { cutlass::Kernel<K><<<1, 64, 256>>>(p); }",
        "void run(P p) { using K = only_sm90<Scan<Sum>>; auto k = cutlass::device_kernel<K>;"
        " cutlass::launch_kernel_on_cluster(config, (void *)k, p); }",
        "template <int A> void run(P p) { using K = std::conditional_t<A >= 90, Scan<Sum>, void>;"
        " CHECK(cutlass::kernel_launch<K>(1, 64, 256, 0, p, false)); }",
        "template <class K> void go(P p) { cutlass::kernel_launch<K>(1, 64, 256, 0, p, false); }\n"
        "void run(P p) { go<Scan<Sum>>(p); }",
    ],
)
def test_a_functor_is_a_kernel_with_its_launch_and_profile(scan, host):
    case = Case(scan, project(host))
    scans, fills = case.kernels["Scan"], case.kernels["Fill"]
    assert case.names == ["Scan", "Fill"]
    assert (scans.id, case.text(scans.location)) == (
        "ops.h::Scan",
        "template <class Op> struct Scan {",
    )
    assert (len(scans.launches), scans.warp_intrinsics, scans.hand_tuned_shared) == (1, True, True)
    assert (len(fills.launches), fills.warp_intrinsics, fills.shared_memory) == (0, False, False)
    assert [r for r in case.blind_spots if "launch" in r] == []


def test_a_vendored_launcher_is_not_counted_beside_its_functor(scan):
    files = project("void run(P p) { cutlass::kernel_launch<Scan<Sum>>(1, 64, 256, 0, p, false); }")
    case = Case(scan, files | {"third_party/cutlass/device_kernel.h": LIBRARY})
    assert case.names == ["Scan", "Fill"]
    assert len(case.kernels["Scan"].launches) == 1


def test_a_launched_class_counts_whatever_its_form(scan):
    text = """
        struct Op { static __device__ void invoke(Arguments a, Tile &t) { a.v[0] = 1; } };
        void run(Arguments a) { cutlass::Kernel2<Op><<<1, 64>>>(a); }
        """
    assert Case(scan, {"run.cu": text}).names == ["Op"]


def test_a_functor_that_is_out_of_sight_is_a_blind_spot(scan):
    host = "void run(P p) { cutlass::kernel_launch<cutlass::gemm::Gemm<float>>(1, 64, 0, 0, p); }"
    case = Case(scan, {"run.cu": host})
    assert case.names == []
    assert [reason for reason in case.blind_spots if "a launch is unresolved" in reason]


def test_other_functors_are_not_kernels(scan):
    text = (
        FUNCTOR.format(name="Op", body="*p.v = 0;")
        + """
        template <class F> __global__ void Kernel(F f) { f({}, 0); }
        void run() { Kernel<Op<int>><<<1, 64>>>({}); }
        """
    )
    assert Case(scan, {"run.cu": text}).names == ["Kernel"]


def test_a_rescan_sees_a_class_become_a_kernel(tmp_path):
    (tmp_path / "op.h").write_text(
        "struct Op { __device__ void operator()(A a) { __syncwarp(); } };"
    )
    for body in ("", "cutlass::device_kernel<Op><<<1, 64>>>(a);", "Op op;"):
        (tmp_path / "run.cu").write_text(f'#include "op.h"\nvoid run(A a) {{ {body} }}')
        again, fresh = cudascope.scan(tmp_path), cudascope.scan(tmp_path, cache=False)
        assert (again.kernels, again.findings) == (fresh.kernels, fresh.findings)
        assert len(fresh.kernels) == ("cutlass" in body)
