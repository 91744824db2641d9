import pytest
from outside import Case

REDUCE = """
    import numpy as np
    from numba import cuda, float32

    WARP = 32

    @cuda.jit(device=True)
    def warp_sum(v):
        offset = 16
        while offset > 0:
            v += cuda.shfl_down_sync(0xFFFFFFFF, v, offset)
            offset //= 2
        return v

    @cuda.jit
    def total(data, out):
        partial = cuda.shared.array(shape=(16, 17), dtype=float32)
        lane = cuda.threadIdx.x % WARP
        v = warp_sum(data[cuda.grid(1)])
        if lane == 0:
            cuda.atomic.add(out, 0, v)

    @cuda.jit
    def clear(out):
        x, y = cuda.grid(2)
        out[x, y] = 0.5

    def run(host):
        data = cuda.to_device(host)
        out = cuda.device_array(1)
        clear[(4, 4), (16, 16)](cuda.device_array((64, 64)))
        total[8, 256](data, out)
        return out.copy_to_host()
"""


def kernel(scan, body, **options):
    lines = "".join(f"    {line}\n" for line in body.split("\n"))
    text = f"import numba as nb\nfrom numba import cuda\n@cuda.jit\ndef k(a, n):\n{lines}"
    return Case(scan, {"app.py": text}, **options)


def test_profile(scan):
    case = Case(scan, REDUCE)
    assert case.names == ["total", "clear"]
    total, clear = case.result.kernels
    assert (total.language, case.text(total.location)) == ("numba", "def total(data, out):")
    assert total.warp_intrinsics and total.hardcoded_warp_size and total.hand_tuned_shared
    assert (total.transfer, clear.transfer) == ("staged", "none")
    assert [case.text(at) for at in total.launches] == ["total[8, 256](data, out)"]
    assert not clear.warp_intrinsics and not clear.shared_memory
    assert not case.blind_spots


def test_findings(scan):
    case = Case(scan, REDUCE)
    assert case.lines("warp-size") == ["WARP = 32", "offset = 16"]
    assert case.lines("warp-mask") == ["v += cuda.shfl_down_sync(0xFFFFFFFF, v, offset)"]
    assert case.lines("transfer") == ["data = cuda.to_device(host)", "return out.copy_to_host()"]
    assert not case.findings("precision")


@pytest.mark.parametrize(
    "text",
    [
        "import numba\n@numba.cuda.jit\ndef k(a): pass",
        "import numba.cuda as nc\n@nc.jit('void(float32[:])')\ndef k(a): pass",
        "from numba.cuda import jit\n@jit(fastmath=True)\ndef k(a): pass",
        "from numba import (njit,\n  cuda as gpu)\n@gpu.jit\ndef k(a): pass\n@njit\ndef c(a): pass",
        "from numba import cuda, jit\ndef k(a): pass\nf = cuda.jit(k)\n@jit\ndef c(a): pass",
        "from numba import cuda\ndef make():\n  @cuda.jit\n  def k(a): pass\n  return k",
        "from numba import cuda\nclass A:\n  @staticmethod\n  @cuda.jit\n  def k(a): pass",
        "from numba import cuda\n@cuda.jit\ndef k(a): pass\n@cuda.jit\ndef h(a): return a",
        "from numba import cuda\n@cuda.reduce\ndef k(a, b): return a + b",
        "try:\n  from numba import cuda\n  @cuda.jit\n  def k(a): pass\nexcept OSError:\n  pass",
    ],
)
def test_ways_to_declare_a_kernel(scan, text):
    assert Case(scan, {"app.py": text + "\n"}).names == ["k"]


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        ("for d in (16, 8, 4, 2, 1):\n  n += cuda.shfl_xor_sync(-1, n, d)", "warp-size"),
        ("s = cuda.shared.array(12288, nb.float64)\na[0] = s[0]", "shared-capacity"),
        ("if cuda.grid(1) >= n:\n  return\ncuda.syncthreads()\na[0] = 1", "divergent-barrier"),
        ("while cuda.atomic.compare_and_swap(a, 0, 1) != 0:\n  pass\na[1] += 1", "spin-lock"),
        ("s = cuda.shared.array(4096, cuda.float32x4)\na[0] = s[0].x", "shared-capacity"),
        ("a[0] = cuda.ldcv(a, 1)", "unsupported-api"),
        ("a[0] = nb.float64(n) * a[1]", "precision"),
        ("a[0] = cuda.popc(cuda.ballot_sync(cuda.activemask(), n))", "ballot-truncated"),
        ("cuda.cg.this_grid().sync()", "cooperative-groups"),
        ("a[0] = cuda.ballot_sync(cuda.activemask(), n)", "warp-intrinsic"),
    ],
)
def test_rules_apply_unchanged(scan, body, kind):
    assert kernel(scan, body).findings(kind)


def test_plain_numba_is_quiet(scan):
    body = (
        "i = cuda.grid(1)\nif i < n:\n  h = a[i] % 32\nelse:\n  h = 0.0\n"
        "for j in range(i, n, cuda.gridsize(1)):\n  a[j] = h * 2.0 + cuda.laneid"
    )
    assert [f.rule for f in kernel(scan, body).result.findings] == ["nvidia-package"]


def test_dynamic_shared_memory_takes_its_size_from_the_launch(scan):
    text = """
        from numba import cuda, float32
        @cuda.jit
        def k(a):
            s = cuda.shared.array(0, float32)
            a[0] = s[0]
        k[1, 64, 0, 80000](d)
    """
    case = Case(scan, text)
    assert case.findings("shared-memory")[0].facts["dynamic"]
    assert case.findings("shared-capacity")[0].facts["bytes"] == 80000


def test_numpy_arguments_are_copied(scan):
    text = """
        import numpy as np
        from numba import cuda
        @cuda.jit
        def k(a, n):
            a[0] = n
        @cuda.jit
        def other(a, n):
            a[0] = n
        data = np.arange(100).astype(np.float32)
        size = np.int32(100)
        k[1, 64](data, size)
        other[1, 64](cuda.device_array(9), size)
    """
    assert [k.transfer for k in Case(scan, text).result.kernels] == ["staged", "none"]


@pytest.mark.parametrize("kind", ["pinned", "mapped", "managed"])
def test_special_memory(scan, kind):
    case = Case(scan, f"from numba import cuda\na = cuda.{kind}_array(64)\n")
    assert case.lines(f"{kind}-memory") == [f"a = cuda.{kind}_array(64)"]


def test_across_modules(scan):
    files = {
        "pkg/helpers.py": """
            from numba import cuda
            @cuda.jit(device=True)
            def first(v):
                return cuda.shfl_sync(cuda.activemask(), v, 0)
        """,
        "pkg/kernels.py": """
            from numba import cuda
            from .helpers import first
            @cuda.jit
            def k(a):
                a[0] = first(a[1])
        """,
        "main.py": """
            from numba import cuda
            from pkg import kernels
            kernels.k[1, 64](cuda.to_device(data))
        """,
    }
    found = Case(scan, files).kernels["k"]
    assert (found.warp_intrinsics, found.transfer) == (True, "staged")
