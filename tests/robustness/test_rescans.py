"""A rescan redoes what an edit can change, no less and not much more."""

import json
import random
import re
import shutil
from collections import Counter

import pytest
from commandline import DEMO, HAZARD, ROOT, project
from edits import differences, edited, outcome, rearrange, taken_apart
from msgspec.structs import replace
from projects import Project

from cudascope.incremental import runner
from cudascope.incremental.snapshot import ScanSnapshot
from cudascope.model.serialization import pack, unpack
from cudascope.pipeline.indexing import Indexer
from cudascope.pipeline.snapshots import Snapshots


@pytest.fixture(autouse=True)
def _each_file_its_own_batch(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDASCOPE_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(runner, "FILES_PER_BATCH", 1)


@pytest.fixture
def rescan(monkeypatch):
    """Scans with the cache's snapshot and without it, and returns what both agree on."""

    def run(root, **options):
        found, context = outcome(root, **options)
        with monkeypatch.context() as patch:
            patch.setattr(Snapshots, "last", lambda self: ScanSnapshot())
            patch.setattr(Snapshots, "keep", lambda self, snapshot: None)
            assert differences(found, outcome(root, **options)[0]) == []
        assert [spot for spot in context.program.blind_spots if spot.kind == "check"] == []
        return found, context

    return run


@pytest.fixture
def batches_run(monkeypatch):
    names, real = [], runner.Runner.run

    def run(self, task, items):
        names.append(task.name.rpartition(".")[2])
        return real(self, task, items)

    monkeypatch.setattr(runner.Runner, "run", run)
    return names


def chained(*texts):
    """Files 0.cuh, 1.cuh and so on, each of which includes the one before."""
    return {
        f"{i}.cuh": f'#include "{i - 1}.cuh"\n' * bool(i) + text + "\n"
        for i, text in enumerate(texts)
    }


VOTE = "__device__ int f(int v) { return __any_sync(~0u, v); }"
PLAIN = "__device__ int f(int v) { return v; }"
CALLS_F = "__global__ void k(int *p) { *p = f(*p); }"
CLASSES = f"struct A {{ static {PLAIN} }};\nstruct B {{ static {VOTE} }};"
FILL = "__global__ void k(int *p) { p[threadIdx.x] = 0; }"
TILE = "__global__ void k(int *p) { __shared__ int s[N]; *p = s[*p]; }"
LIMIT = "cudaFuncAttributeMaxDynamicSharedMemorySize"
INLINED = chained(VOTE.replace("__device__", "INLINED"), CALLS_F)

#: In each, `[before|after]` marks the edit, and what it changes is in another file.
EDITS = {
    "a macro that comes to hold a function": chained(
        '#define SAY(f) [__launch_bounds__(2048)|void f() { printf("x"); }]', f"SAY(a)\n{FILL}"
    ),
    "a pasted prefix": chained(
        "#define CALL(f) check([own|cuda]##f)",
        "void run(float *d, float *h) { CALL(HostGetDevicePointer(&d, h, 0)); }",
    ),
    "a constant's value": chained("constexpr int N = [16|64];", TILE),
    "an instantiation appears": chained(
        f"template <int N> {TILE}", "[|template void k<20000>(int *);]"
    ),
    "an instantiation's argument": chained(
        f"template <int N> {TILE}", "#define MAKE(n) template void k<n>(int *);", "MAKE([16|20000])"
    ),
    "a macro comes to instantiate": chained(
        f"template <int N> {TILE}", "#define MAKE(n) [|template void k<n>(int *);]", "MAKE(20000)"
    ),
    "a table gains an instance": chained(
        f"template <int N> {TILE}", "void (*table[])(int *) = {0[|, k<20000>]};"
    ),
    "an opt-in's size": chained(
        "__global__ void k() {}", f"void run() {{ cudaFuncSetAttribute(k, {LIMIT}, [10|90]000); }}"
    ),
    "an opt-in appears": chained(
        "__global__ void k() {}", f"void run() {{ [|cudaFuncSetAttribute(k, {LIMIT}, 90000);] }}"
    ),
    "a helper gains a vote": chained(f"[{PLAIN}|{VOTE}]", CALLS_F),
    "a comment speaks of warps": chained(
        "__device__ int f(int v) { return threadIdx.x < 32; } // One [part|warp].", CALLS_F
    ),
    "a launched kernel gains a vote": chained(
        f"[{PLAIN}|{VOTE}]", CALLS_F, "void run(int *p, int n) { p += 32 / n; k<<<1, 64>>>(p); }"
    ),
    "a declaration gains a default": chained(
        "__device__ uint64_t f(uint64_t mask[| = 0xffffffff]);",
        "__device__ uint64_t f(uint64_t mask) { return mask; }",
        "__global__ void k(int *p) { *p = __any_sync(f(), *p); }",
    ),
    "a helper appears": chained(f"[|{VOTE}]", CALLS_F),
    "a helper becomes device code": chained(VOTE.replace("__device__", "[|__device__]"), CALLS_F),
    "a symbol moves up": chained(f"[|int pad;]{VOTE}", CALLS_F),
    "an alias of an alias": chained(
        CLASSES, "using C = [A|B];", "using D = C;", CALLS_F.replace("f(", "D::f(")
    ),
    "a base class": chained(
        CLASSES, "struct C : [A|B] {};", "struct D : C {};", CALLS_F.replace("f(", "D::f(")
    ),
    "a global's class": chained(
        CLASSES, "using C = [A|B];", "__device__ C g;", CALLS_F.replace("f(", "g.f(")
    ),
    "a result's class": chained(
        CLASSES, "using C = [A|B];", "__device__ C get();", CALLS_F.replace("f(", "get().f(")
    ),
    "a method that a template calls": chained(
        "template <class T> __global__ void k(T t, int *p) { *p = t.f(*p); }",
        f"struct A {{ [|{VOTE}] }};",
        "void run(A a, int *p) { k<A><<<1, 1>>>(a, p); }",
    ),
    "a free operator": chained(
        "struct V {};",
        "[|__device__ int operator+(V a, V b) { return __any_sync(~0u, 1); }]",
        "__global__ void k(V a, int *p) { *p = a + a; }",
    ),
    "a definition for the linker": {
        "f.h": "__device__ int f(int v);",
        "k.cu": f'#include "f.h"\n{CALLS_F}',
        "f.cu": f"__device__ int other();\n[|{VOTE}]",
    },
    "what an includer defines": {
        "k.cuh": CALLS_F,
        "main.cu": f'[|{VOTE}]\n#include "k.cuh"',
    },
    "a word in capitals that stops being a specifier": {
        "k.cu": f"INLINED int f(int v) {{ return __any_sync(~0u, v); }}\n{CALLS_F}",
        "other.cpp": "int a;\n[|int INLINED;]",
    },
    "such a word in a header": {**INLINED, "other.cpp": "int a;\n[|int INLINED;]"},
    "such a word as a member": {**INLINED, "other.cpp": "struct S { [|int INLINED;] };"},
    "such a word in two files at once": {
        **INLINED, "a.cpp": "int a;\n[|int INLINED;]", "b.cpp": "int b;\n[|int INLINED;]",
    },
    "such a word on a free operator": {
        **chained(
            "struct V {};",
            "INLINED int operator+(V a, V b) { return __any_sync(~0u, 1); }",
            "__global__ void k(V a, int *p) { *p = a + a; }",
        ),
        "other.cpp": "int a;\n[|int INLINED;]",
    },
    "a kernel turns to another helper of one header": chained(
        f"{PLAIN}\n__device__ int g(int i) {{ __shared__ int s[10000]; return s[i]; }}",
        CALLS_F.replace("f(", "[f|g]("),
    ),
    "a base's method gains a caller": chained(
        "struct B { __device__ int g(int v, unsigned long long m) { return __any_sync(m, v); } };",
        "struct A [|: B] { __device__ int f(int v) { return g(v, 0xffffffffull); } };",
    ),
    "a nested class's call finds a base's launch": chained(
        FILL + "\nstruct B { static void go(int *p, int n) { k<<<1, n>>>(p); } };",
        "struct A [|: B] { struct Inner { void f(int *p) { go(p, 2048); } }; };",
    ),
    "a using-directive": chained(
        f"namespace a {{ {VOTE} }}\nnamespace b {{ {PLAIN} }}\nnamespace c {{ {PLAIN} }}",
        "using namespace [b|a];",
        CALLS_F,
    ),
    "a pasted name": chained(
        "[|constexpr int size_big = 64;]",
        "#define SIZE(x) size_##x",
        TILE.replace("N", "SIZE(big) / 4"),
    ),
    "a macro": chained("#define N [16|64]", TILE),
    "a macro appears": chained("int pad;\n[|#define N 64]", TILE),
    "a macro in a macro": chained("#define M [16|64]", "#define N (M + 0)", TILE),
    "a macro moves out of a branch": chained(
        "#if [0|1]\n#define VOTE(v) __any_sync(~0u, v)\n#endif", CALLS_F.replace("f(", "VOTE(")
    ),
    "a stand-in for a built-in moves under a switch": chained(
        "#if [1|defined(DEBUG)]\n#define __vote(v) __any_sync(~0u, v)\n#endif",
        *(CALLS_F.replace("f(", "__vote(").replace(" k(", f" {name}(") for name in "ab"),
    ),
    "such a stand-in behind a helper": chained(
        "#if [1|defined(DEBUG)]\n#define __f(v) __reduce_add_sync(~0u, v + warpSize)\n#endif",
        "__device__ int f(int v) { return __f(v); }",
        *(f"__global__ void {name}(int *p) {{ *p = f(p[threadIdx.x / 32]); }}" for name in "ab"),
    ),
    "a macro that an includer defines": {
        "k.cuh": TILE, "main.cu": '[|#define N 64]\n#include "k.cuh"',
    },
    "a macro for a base class": chained(
        CLASSES, "#define BASE [A|B]", "struct C : BASE {};", CALLS_F.replace("f(", "C::f(")
    ),
    "an alias behind a macro for a base class": chained(
        CLASSES, "using T = [A|B];", "#define BASE T", "struct C : BASE {};",
        CALLS_F.replace("f(", "C::f("),
    ),
    "a macro hides an API's name": chained(
        "[|#define cublasSgemm(p, n) (n)]",
        f"{FILL}\nvoid run(int *p) {{ cublasSgemm(p, 1); }}",
    ),
    "a macro becomes a specifier": chained(
        "#define on_gpu [|__device__]", "#define gpu on_gpu", VOTE.replace("__device__", "gpu"),
        CALLS_F,
    ),
    "a macro for a keyword": chained(
        "[|#define float double]", "__global__ void k(float *p) { *p = *p * *p; }"
    ),
    "a macro that pastes a kernel's name": chained(
        "#define JOIN(a) a##_[one|two]",
        "#define MAKE(n) __global__ void JOIN(n)(int *p) { *p = __any_sync(~0u, 1); }",
        "MAKE(k)",
    ),
    "a library's header is first included": {
        "a.cu": f"#ifdef CUSPARSEAPI\n{HAZARD}#endif",
        "b.cu": "int pad;\n[|#include <cusparse.h>]",
    },
    "a macro's branch": chained("#if [0|1]\n#define ON\n#endif", f"#ifdef ON\n{HAZARD}#endif"),
    "the line of a macro that writes a kernel": chained(
        "[|\n]#define MAKE(n) __global__ void n(int *p) { *p = __any_sync(~0u, 1); }", "MAKE(k)"
    ),
    "a caller's argument": chained(
        "__device__ int f(int v, unsigned long long m) { return __any_sync(m, v); }",
        "__global__ void k(int *p) { *p = [0|f(*p, 0xffffffffull)]; }",
    ),
    "a launch's block": chained(
        "__global__ void k(int *p) { if (threadIdx.x >= 64) return; __syncthreads(); }",
        "void run(int *p) { k<<<1, [64|128]>>>(p); }",
    ),
    "a first launch": chained(
        "__global__ void k(int *p) { if (threadIdx.x / 64) return; __syncthreads(); }",
        "void run(int *p) { [|k<<<1, 64>>>(p);] }",
    ),
    "a kernel reaches a helper": chained(
        "__host__ __device__ void f() { printf(\"x\"); }", "__global__ void k() { [|f();] }"
    ),
    "another kernel reaches a helper": chained(
        "__device__ void f() { if (threadIdx.x / 64) return; __syncthreads(); }",
        "__global__ void k() { f(); }\nvoid run() { k<<<1, 64>>>(); }",
        "__global__ void other() { [|f();] }",
    ),
    "a barrier deep in a helper": chained(
        "__device__ void inner() { [|__syncthreads();] }",
        "__device__ void outer() { inner(); }",
        "__global__ void k() { __syncthreads(); if (threadIdx.x < 7) outer(); }",
    ),
    "a warp operation deep in a helper": chained(
        "__device__ void inner() { [|__syncwarp();] }",
        "__device__ void outer() { inner(); }",
        "__global__ void k(int *p) { p[threadIdx.x / 32] = 1; outer(); }",
    ),
    "PTX that becomes a vote": chained(
        '__device__ void f() { asm("[mov.b32|vote.any.pred] p, q;"); }',
        "__global__ void k(int *p) { p[threadIdx.x / 32] = 1; f(); }",
    ),
    "a wrapper starts to copy": chained(
        "void inner(int *d, int *h) { [|cudaMemcpy(d, h, 400, cudaMemcpyHostToDevice);] }",
        "void upload(int *d, int *h) { inner(d, h); }",
        FILL,
        "void run(int *d, int *h) { upload(d, h); k<<<1, 100>>>(d); }",
    ),
    "a wrapper starts to launch": chained(
        "template <class K> void inner(K kernel, int *d) { [|kernel<<<1, 2048>>>(d);] }",
        "template <class K> void go(K kernel, int *d) { inner(kernel, d); }",
        FILL,
        "void run(int *d, int *h) { cudaMemcpy(d, h, 400, cudaMemcpyHostToDevice); go(k, d); }",
    ),
    "a new word for the width": chained(
        FILL, "[|constexpr int kWaveSize = 32;]", "__device__ int f() { return kWaveSize; }"
    ),
    "a namespace alias": chained(
        "namespace t = [std|thrust];", "void f(int *p) { t::sort(p, p); }"
    ),
    "the first use of a library": chained(FILL, "void f(int *p) { [|thrust::sort(p, p);] }"),
    "a test of a feature macro": chained(
        "#if __CUDA_ARCH__ >= 800\n#define FAST 1\n#endif",
        "__global__ void k(int *p) {\n#if [FAST_TOO|FAST]\n*p = 1;\n#endif\n}",
        "#if 0 && FAST\n#endif",
    ),
    "an include": {"f.h": VOTE, "k.cu": f'[|#include "f.h"]\n{CALLS_F}'},
    "an includer's include": {
        "f.h": VOTE, "k.cuh": CALLS_F, "main.cu": '[|#include "f.h"]\n#include "k.cuh"',
    },
    "an include for a macro's words": {
        "f.h": VOTE, "m.h": "#define CALL(v) f(v)", "k.cuh": CALLS_F.replace("f(", "CALL("),
        "main.cu": '[|#include "f.h"]\n#include "m.h"\n#include "k.cuh"',
    },
    "an include of what an `#if` tests": {
        "on.h": "#define N 0", "k.cuh": f"#if N\n{HAZARD}#endif", "a.cu": '#include "on.h"',
        "main.cu": '[|#include "on.h"]\n#include "k.cuh"',
    },
    "an include of a specifier": {
        "gpu.h": "#define gpu __device__", "f.cuh": VOTE.replace("__device__", "gpu"),
        "main.cu": f'[|#include "gpu.h"]\n#include "f.cuh"\n{CALLS_F}',
    },
    "a cycle of calls": chained(
        "__device__ int f(int n);\n__device__ int g(int n);",
        "__device__ int f(int n) { return n ? g(n - 1) : 0; }",
        "__device__ int g(int n) { return [n|f(n)]; }",
    ),
}  # fmt: skip


def side(files, number):
    def choose(text):
        start, found, rest = text.partition("[")
        while found and "|" not in rest.partition("]")[0]:
            more, found, rest = rest.partition("[")
            start += "[" + more
        choices, _, end = rest.partition("]")
        return start + choices.split("|")[number] + end if found else text

    return {name: choose(text) for name, text in files.items()}


@pytest.mark.parametrize("files", EDITS.values(), ids=EDITS)
def test_an_edit_changes_another_file(tmp_path, rescan, files):
    reports = [rescan(project(tmp_path / "p", side(files, n)))[0]["report"] for n in (0, 1, 0)]
    assert reports[0] == reports[2] != reports[1]


def test_a_written_kernel_moves_within_its_expansion(tmp_path, rescan):
    files = chained(
        '#define MAKE(n) static_assert(true, "[x|a message that is much longer]"); \\\n'
        "__global__ void n(int *p) { \\\n*p = __ldg(p); }",
        "MAKE(k)",
    )
    for number in (0, 1, 0):
        report = json.loads(rescan(project(tmp_path / "p", side(files, number)))[0]["report"])
        (use,) = (n for each in report["libraries"] for n in each["names"] if n["name"] == "__ldg")
        assert (use["file"], use["line"]) == ("0.cuh", 3)


@pytest.mark.parametrize("seed", range(6))
def test_random_edits(tmp_path, rescan, seed):
    chance = random.Random(seed)
    if seed % 2:
        root = shutil.copytree(DEMO, tmp_path / "p")
    else:
        case = chance.choice(sorted((ROOT / "fixtures" / "cases").glob("*/*.cu")))
        root = project(tmp_path / "p", taken_apart(case.read_text()))
    files, resumed = sorted(root.rglob("*.cu*")), 0
    outcome(root)
    for _ in range(12):
        file = chance.choice(files)
        file.write_text(edited(file.read_text(), chance))
        resumed += rescan(root)[1].runner.state.is_resumed
    assert resumed > 6


@pytest.mark.parametrize("seed", range(4))
def test_random_changes_of_files_and_includes(tmp_path, rescan, seed):
    chance = random.Random(seed)
    if seed % 4 == 0:
        root = shutil.copytree(DEMO, tmp_path / "p")
    elif seed % 4 == 1:
        root = project(tmp_path / "p", Project(chance).files())
    else:
        case = chance.choice(sorted((ROOT / "fixtures" / "cases").glob("*/*.cu")))
        files = taken_apart(case.read_text())
        if seed % 2:
            # Each part then sees the others only through their includer.
            files = {name: re.sub('#include "part.*', "", text) for name, text in files.items()}
            files["main.cu"] = "".join(f'#include "{name}"\n' for name in files)
        root = project(tmp_path / "p", files)
    outcome(root)
    resumed = 0
    for _ in range(8):
        rearrange(root, chance)
        resumed += rescan(root)[1].runner.state.is_resumed
    assert resumed


@pytest.mark.parametrize("seed", range(11))
def test_edits_to_a_generated_project(tmp_path, rescan, seed):
    made = Project(random.Random(seed))
    outcome(project(tmp_path / "p", made.files()))
    for _ in range(3):
        before = made.files()
        made.edit()
        for files in (made.files(), before):
            rescan(project(tmp_path / "p", files))
        outcome(project(tmp_path / "p", made.files()))


def test_an_unchanged_project_runs_no_batch(batches_run):
    first, _ = outcome(DEMO)
    batches_run.clear()
    assert outcome(DEMO)[0] == first
    assert batches_run == []


def test_an_edit_to_one_kernel_leaves_the_others_batches_alone(tmp_path, batches_run):
    root = project(tmp_path / "p", {f"{i}.cu": HAZARD.replace("mark", f"k{i}") for i in range(8)})
    outcome(root)
    assert list(Counter(batches_run).values()).count(8) >= 6
    batches_run.clear()
    outcome(project(root, {"3.cu": HAZARD + FILL}))
    assert set(Counter(batches_run).values()) == {1}


def test_an_edit_to_a_macro_redoes_only_the_batches_of_its_users(tmp_path, batches_run):
    files = {f"{i}.cu": HAZARD.replace("mark", f"k{i}") for i in range(8)}
    root = project(tmp_path / "p", {**files, "n.h": "", "user.cu": f'#include "n.h"\n{TILE}'})
    outcome(root)
    for text in ("#define N 32", "#define N 64", "#define N 64\n#undef N", ""):
        batches_run.clear()
        outcome(project(root, {"n.h": text}))
        # The header and its user.
        assert 0 < max(Counter(batches_run).values()) <= 2


@pytest.mark.parametrize(
    "options", [{"defines": {"N": "64"}}, {"targets": ["metal"]}, {"exclude": ["a.cu"]}]
)
def test_other_settings_reuse_nothing(tmp_path, rescan, options):
    root = project(tmp_path / "p", {"a.cu": HAZARD, "b.cu": TILE})
    before, _ = outcome(root)
    after, context = rescan(root, **options)
    assert after["report"] != before["report"] and not context.runner.state.is_resumed


def test_a_new_file(tmp_path, rescan):
    root = project(tmp_path / "p", {"src/k.cu": f'#include "f.h"\n{CALLS_F}'})
    before, _ = outcome(root)
    assert rescan(project(root, {"src/f.h": VOTE}))[0]["report"] != before["report"]


@pytest.mark.parametrize(
    "change",
    [
        {"new.cu": f'#include "common.h"\n{FILL}'},
        {"3.cu": None},
        {"3.cu": '#include "other.h"\n#include "common.h"\n' + CALLS_F.replace(" k(", " k3(")},
        {"common.h": f"{VOTE}\n__device__ int unused(int v) {{ return v; }}\n"},
        {"common.h": f"{VOTE}\n{FILL}\n"},
    ],
    ids=["a new file", "a removed file", "a new include", "a new helper", "a new kernel"],
)
def test_a_change_that_no_kernel_sees_leaves_their_instances_alone(
    tmp_path, rescan, batches_run, change
):
    kernels = {i: CALLS_F.replace(" k(", f" k{i}(") for i in range(8)}
    files = {f"{i}.cu": f'#include "common.h"\n{text}' for i, text in kernels.items()}
    root = project(tmp_path / "p", {**files, "common.h": f"{VOTE}\n", "other.h": "int other();\n"})

    def instances_run():
        batches_run.clear()
        outcome(root)
        return sum(name.startswith("_judge_root") for name in batches_run)

    assert instances_run() >= 8
    for name, text in change.items():
        (root / name).write_text(text) if text else (root / name).unlink()
    assert instances_run() <= 1
    rescan(root)


def test_a_file_that_changes_during_a_scan_leaves_no_snapshot(tmp_path, rescan, monkeypatch):
    root, real = project(tmp_path / "p", {"a.cu": HAZARD}), Indexer.text

    def text(self, file):
        project(root, {"a.cu": HAZARD.replace("lane", "seat")})
        return real(self, file)

    with monkeypatch.context() as patch:
        patch.setattr(Indexer, "text", text)
        outcome(root)
    assert not rescan(project(root, {"a.cu": HAZARD}))[1].runner.state.is_resumed


@pytest.mark.parametrize("result", [b"", pack([]), pack([[10**15]]), b"\xc1{"])
def test_a_snapshot_with_results_that_do_not_fit(monkeypatch, result):
    expected, real = outcome(DEMO)[0], Snapshots.last

    def last(self):
        snapshot = unpack(pack(real(self)), ScanSnapshot)
        for results in snapshot.results.values():
            results.update({key: replace(each, encoded=result) for key, each in results.items()})
        snapshot.edges = result
        return snapshot

    monkeypatch.setattr(Snapshots, "last", last)
    assert outcome(DEMO)[0]["report"] == expected["report"]


def test_names_and_numbers_that_messagepack_cannot_hold(tmp_path, rescan):
    launch = "\nvoid run(int *p) { k<<<dim3(1ull << 62, 1ull << 62), 256>>>(p); }"
    try:
        root = project(tmp_path / "p", {"\udcff.cu": FILL + launch, "b.cu": HAZARD})
    except (OSError, UnicodeError):
        pytest.skip("the file system takes only Unicode names")
    assert "grid-size" in outcome(root)[0]["report"]
    assert rescan(project(root, {"b.cu": "\n" + HAZARD}))[1].runner.state.is_resumed


def test_hip_becomes_input_and_a_port_again_as_its_twin_goes_and_comes(tmp_path, rescan):
    hip = f"#include <hip/hip_runtime.h>\n{HAZARD}void f(int *p) {{ hipMallocManaged(&p, 4); }}\n"
    root = project(tmp_path / "code", {"a.hip": hip, "b.cu": FILL})
    for twin, counted in ((FILL, "a.hip"), (HAZARD, "b.cu"), (FILL, "a.hip")):
        _, context = rescan(project(root, {"b.cu": twin}))
        files = {kernel.symbol.name: kernel.symbol.file.path for kernel in context.program.kernels}
        assert files["mark_warps"] == counted
