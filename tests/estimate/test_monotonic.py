"""Adding a hazard never lowers an estimate."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from commandline import DEMO
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

import cudascope
from cudascope.estimate import estimates
from cudascope.estimate.rates import load_rates
from cudascope.model.hazard import Confidence, Effect, Verdict
from cudascope.model.location import Location
from cudascope.targets import load_targets

DEVICE = (
    "p[1] = __shfl_down_sync(0xffffffff, p[0], 1);",
    "{ unsigned v = __ballot_sync(0xffffffff, p[0] > 0); p[2] = __popc(v); }",
    "p[threadIdx.x / warpSize] = threadIdx.x % 32;",
    "{ __shared__ float tile[64][64]; tile[0][threadIdx.x] = p[0]; }",
    "{ __shared__ float big[20000]; big[threadIdx.x] = p[0]; }",
    'asm volatile("mov.u32 %0, %%laneid;" : "=r"(n));',
    "{ double d = p[0]; p[3] = d * d; }",
    "atomicAdd(p, 1.0f);",
    "p[4] = tex1Dfetch<float>(n, 0);",
    "cooperative_groups::this_grid().sync();",
    "{ nvcuda::wmma::fragment<nvcuda::wmma::accumulator, 16, 16, 16, float> c; }",
    'printf("%d", n);',
    "if (threadIdx.x > n) return; __syncthreads();",
)
HOST = (
    "cudaMemcpy(p, h, 4096, cudaMemcpyHostToDevice);",
    "cudaMemcpy(h, p, sizeof(float), cudaMemcpyDeviceToHost);",
    "cublasSscal(0, 64, h, p, 1);",
    "cudnnCreate(0);",
    "\n#ifdef USE_BLAS\ncublasSaxpy(0, 64, h, p, 1, p, 1);\n#endif",
    "cudaMallocManaged(&p, 64);",
)
SKELETON = """\
__device__ void helper(float* p, int n) {{
{0}
}}
__global__ void first(float* p, int n) {{
  helper(p, n);
{1}
}}
__global__ void second(float* p, int n) {{
  helper(p + 1, n);
{2}
}}
void run(float* p, float* h) {{
  first<<<1, 64>>>(p, 1);
  second<<<1, 64>>>(p, 2);
{3}
}}
"""
ADDITIONS = st.one_of(
    st.tuples(st.integers(0, 2), st.sampled_from(DEVICE)),
    st.tuples(st.just(3), st.sampled_from(HOST)),
)


def figures(found):
    return {
        (target, name): value
        for target, e in found.items()
        for name, value in (
            ("lines", e.changed_lines),
            ("correct", e.correct.likely),
            ("tuned", e.tuned.likely),
            ("risk", e.risk),
        )
    }


def lowered(before, after):
    return {key: (old, after[key]) for key, old in before.items() if after[key] < old - 1e-9}


def scanned(additions):
    slots = ["\n".join(line for where, line in additions if where == n) for n in range(4)]
    with TemporaryDirectory() as folder:
        (Path(folder) / "main.cu").write_text(SKELETON.format(*slots))
        return cudascope.scan(folder, targets=["all"], cache=False, jobs=1)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(ADDITIONS, max_size=6), ADDITIONS)
def test_in_the_source(present, added):
    before, after = scanned(present), scanned([*present, added])
    assert not lowered(figures(before.estimates), figures(after.estimates))
    assert after.estimates["metal"].tuned.likely > before.estimates["metal"].tuned.likely


def test_folding_a_crowd_of_findings_into_one_does_not_lower_it(scan):
    helper = '__device__ void lane{0}(int n) {{ asm("mov.u32 %0, %%laneid;" : "=r"(n)); }}\n'
    scans = [scan("".join(map(helper.format, range(count)))) for count in (6, 7)]
    assert len(scans[0].findings) > len(scans[1].findings)
    assert not lowered(*(figures(each.estimates) for each in scans))


@pytest.fixture(scope="module")
def demo():
    return cudascope.scan(DEMO, targets=["all"], cache=False)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.data())
def test_among_the_findings_whatever_the_pace(demo, data):
    targets = load_targets([data.draw(st.sampled_from(list(demo.estimates)))])
    name = targets[0].name
    variants = st.builds(
        lambda finding, effect, confidence, line, option, new_cause: replace(
            finding,
            verdicts={name: Verdict(effect)},
            confidence=confidence,
            location=Location(finding.location.file, line),
            option=option,
            cause=finding.cause + "2" * (new_cause and finding.category != "library"),
        ),
        st.sampled_from(demo.findings),
        st.sampled_from(Effect),
        st.sampled_from(Confidence),
        st.integers(1, 9),
        st.sampled_from(["", "EXTRA"]),
        st.booleans(),
    )
    present = [*demo.findings, *data.draw(st.lists(variants, max_size=8))]
    more = data.draw(st.permutations([*present, data.draw(variants)]))
    # Causes are ranked at the shipped rates, so a cost model must keep their proportions.
    pace, shipped = data.draw(st.floats(0, 3)), load_rates(name, {}).values
    rates = {f"{name}.fix.{effect}": pace * shipped[f"fix.{effect}"] for effect in Effect}
    before, after = (
        figures(estimates(replace(demo, priced=each), targets, rates)) for each in (present, more)
    )
    assert not lowered(before, after)
