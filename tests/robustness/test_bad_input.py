"""Each bad input is scanned by the command, beside a good file, under caps on memory and CPU.

The caps are far above what a scan needs. They catch a blow-up, and measure nothing.
"""

import json
import os
import random

import pytest
from commandline import HAZARD, project, spawn

resource = pytest.importorskip("resource")

DEEP = 10_000
MB = 1_000_000


def kernel(body, name="victim"):
    return f"__global__ void {name}(int *p, int x) {{\n{body}\n}}\n"


def chain(first, link, count):
    return first + "\n" + "".join(link.format(i=i, j=i - 1) + "\n" for i in range(1, count + 1))


def noise(alphabet, size):
    return "".join(random.Random(1).choices(alphabet, k=size))


USE = "__shared__ int s[{0}]; p[threadIdx.x % {0}] = s[0] + __shfl_down_sync(~0u, x, {0});"
AFTER = kernel("p[0] = x;", "after")
JUNK = ["a", "1", "<", ">", "*", "::", ",", ";", "if", "=", "int", "?", "()", "template", "&"]

#: Past a limit, or broken. Each has the text, and words from the reason that must be given.
BLIND = {
    "binary": (lambda: random.Random(1).randbytes(MB), "binary"),
    "table of 20 MB": (lambda: "int t[] = {\n" + "1234, 56,\n" * (2 * MB) + "};", "size limit"),
    "kernel of 5 MB on one line": (lambda: kernel("p[0] += x;" * (MB // 2)), "size limit"),
    "macro of 5 MB": (lambda: "#define M " + "x + " * (MB + MB // 4) + "x\n" + AFTER, "size limit"),
    "declarations of 5 MB on one line": (lambda: AFTER + "int a;" * MB, "declarations"),
    "nested parentheses": (lambda: kernel(f"x = {'(' * DEEP}1{')' * DEEP};"), "parse"),
    "nested blocks": (lambda: kernel("{" * DEEP + "}" * DEEP), "parse"),
    "nested subscripts": (lambda: kernel(f"x = {'p[' * DEEP}1{']' * DEEP};"), "parse"),
    "nested calls": (lambda: kernel(f"{'CHECK(' * DEEP}1{')' * DEEP};"), "parse"),
    "nested namespaces": (lambda: "namespace a {\n" * DEEP + AFTER + "}\n" * DEEP, "nested"),
    "nested classes": (lambda: "struct a {\n" * DEEP + "};\n" * DEEP, "nested"),
    "nested #if": (lambda: "#if A\n" * DEEP + AFTER + "#endif\n" * DEEP, "nested"),
    "unclosed parentheses": (lambda: "f( " * MB + ")" + AFTER, "never closed"),
    "unclosed braces": (lambda: "void f() { " * 100_000 + "}" + AFTER, "never closed"),
    "unclosed #if": (lambda: "#ifdef A\n" + AFTER, "never closed"),
    "unclosed comment": (lambda: "/* note\n" + AFTER, "never closed"),
    "many unclosed comments": (lambda: "/* a " * MB, "never closed"),
    "unclosed raw string": (lambda: 'auto s = R"x(\n' * 100_000 + AFTER, "never closed"),
    "endless braced values": (lambda: "a " + "{} " * 300_000, "unbalanced"),
    "merge conflict": (
        lambda: kernel("<<<<<<< HEAD\np[0] = 1;\n=======\np[0] = 2;\n>>>>>>> topic"),
        "merge conflict",
    ),
    "junk in a kernel": (lambda: kernel(noise([f"{t} " for t in JUNK], 250_000)), "parse"),
    "ambiguous templates": (lambda: kernel("a<b," * 250_000 + ";"), "parse"),
    "unclosed launches": (lambda: kernel("k<<<1, " * 100_000), "parse"),
    "kernels written exponentially": (
        lambda: (
            chain(
                "#define K0(n) __global__ void n() {}", "#define K{i}(n) K{j}(n##a) K{j}(n##b)", 40
            )
            + "K40(k)\n"
        ),
        "size limit",
    ),
}

#: Odd, but within the limits or valid. Each has the text, and how many kernels are in it.
READ = {
    "comment of 5 MB": (lambda: "// " + "x" * (5 * MB) + "\n" + AFTER, 1),
    "string of 5 MB": (lambda: 'auto s = "' + "x" * (5 * MB) + '";\n' + AFTER, 1),
    "name of 5 MB": (lambda: "int " + "x" * (5 * MB) + ";\n" + AFTER, 1),
    "spaces of 5 MB": (lambda: "int" + " " * (5 * MB) + "x;\n" + AFTER, 1),
    "spaces in a kernel": (lambda: kernel("x =" + " " * (MB // 2) + "1;" + "\n" * (MB // 3)), 1),
    "spaces in a head": (lambda: AFTER.replace(" ", " " * 100_000), 1),
    "table of 5 MB on one line": (lambda: "int t[] = {" + "1234," * MB + "};\n" + AFTER, 1),
    "table of 15 MB": (
        lambda: (
            "__constant__ int t[] = {\n" + "1234, 56,\n" * 1_500_000 + "};" + kernel("x = t[0];")
        ),
        1,
    ),
    "table in a kernel": (lambda: kernel("const int t[] = {" + "12, " * 200_000 + "};"), 1),
    "many declarators": (
        lambda: ("int " + ", ".join(f"v{i}" for i in range(2000)) + ";\n") * 50 + AFTER,
        1,
    ),
    "many enumerators": (
        lambda: chain("enum {", "E{i},", 50_000) + "};" + kernel(USE.format("E50000")),
        1,
    ),
    "macro that names itself": (lambda: "#define A A\n" + kernel(USE.format("A")), 1),
    "macros that name each other": (
        lambda: "#define A (B + 1)\n#define B (A + 1)\n#if A\n#endif\n" + kernel(USE.format("A")),
        1,
    ),
    "macro that calls itself": (lambda: "#define F(x) F(F(x))\n" + kernel(USE.format("F(32)")), 1),
    "writer that calls itself": (lambda: "#define K(n) __global__ void n() {} K(n)\nK(k)\n", 1),
    "exponential constant": (
        lambda: (
            chain("#define M0 1", "#define M{i} (M{j} + M{j})", 60)
            + "#if M60\n#endif\n"
            + kernel(USE.format("M60"))
        ),
        1,
    ),
    "exponential function macro": (
        lambda: (
            chain("#define F0(x) (x + x)", "#define F{i}(x) F{j}(F{j}(x))", 60)
            + kernel(USE.format("F60(threadIdx.x)") + USE.format("F60(1)"))
        ),
        1,
    ),
    "exponential statements": (
        lambda: (
            chain("#define S0 __syncthreads();", "#define S{i} S{j}; S{j};", 60)
            + kernel("if (threadIdx.x) { S60; }")
        ),
        1,
    ),
    "exponential constexpr": (
        lambda: (
            chain("constexpr int c0 = 3;", "constexpr int c{i} = c{j} * c{j};", 200)
            + kernel(USE.format("c200"))
        ),
        1,
    ),
    "exponential locals": (
        lambda: kernel(
            chain("int v0 = threadIdx.x;", "int v{i} = v{j} + v{j};", 2000) + USE.format("v2000")
        ),
        1,
    ),
    "exponential calls": (
        lambda: (
            chain(
                "__device__ int f0(int x) { __syncthreads(); return x; }",
                "__device__ int f{i}(int x) {{ return f{j}(x) + f{j}(x + 1); }}",
                100,
            )
            + kernel(USE.format("f100(threadIdx.x)"))
        ),
        1,
    ),
    "recursive functions": (
        lambda: (
            "__device__ int f(int x) { return g(x); }\n__device__ int g(int x) { return f(x); }\n"
            + kernel(USE.format("f(1)"))
        ),
        1,
    ),
    "cyclic types": (
        lambda: (
            "using A = B; using B = A; struct C : D {}; struct D : C {};\n"
            + kernel("__shared__ A a[64]; __shared__ C c[64]; a[0].f(); c[0].g();")
        ),
        1,
    ),
    "deep macros": (
        lambda: (
            chain("#define M0 32", "#define M{i} M{j}", DEEP)
            + f"#if M{DEEP}\n#endif\n"
            + kernel(USE.format(f"M{DEEP}"))
        ),
        1,
    ),
    "deep calls": (
        lambda: (
            chain(
                "__device__ int f0(int x) { return __shfl_xor_sync(~0u, x, 16); }",
                "__device__ int f{i}(int x) {{ return f{j}(x); }}",
                DEEP,
            )
            + kernel(USE.format(f"f{DEEP}(x)"))
        ),
        1,
    ),
    "huge shift": (
        lambda: "#define N (1 << 9999999999)\n#if N\n#endif\n" + kernel(USE.format("N")),
        1,
    ),
    "huge numbers": (
        lambda: "".join(
            kernel(USE.format(number), f"k{i}")
            for i, number in enumerate(("9" * 50_000, "1e999", "(1 / 0)", "(1 % 0)", "(1 << -1)"))
        ),
        5,
    ),
    "nested #if expression": (lambda: f"#if {'(' * DEEP}1{')' * DEEP}\n{AFTER}#endif\n", 1),
    "long #elif chain": (
        lambda: chain("#if A == 0", "#elif A == {i}", DEEP) + AFTER + "#endif\n",
        1,
    ),
    "long else-if chain": (
        lambda: kernel(chain("if (x) {}", "else if (x == {i}) p[{i}] = 1;", 3000)),
        1,
    ),
    "long sum": (lambda: kernel("x = " + " + ".join(f"p[{i}]" for i in range(DEEP)) + ";"), 1),
    "long choice": (lambda: kernel(chain("x =", "x == {i} ? {j} :", 1000) + "0;"), 1),
    "long member chain": (lambda: kernel("a" + ".f(1)" * DEEP + ";"), 1),
    "many signs": (lambda: kernel("x = " + "- " * DEEP + "x;"), 1),
    "nested ifs without braces": (lambda: kernel("if (x) " * DEEP + "__syncthreads();"), 1),
    "empty": (lambda: "", 0),
}


def _cap():
    resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))


def capped_scan(folder):
    """The report, once it is clear that the good file came through whole."""
    project(folder, {"good.cu": HAZARD})
    done = spawn("scan", folder, "--format=json", "--no-cache", preexec_fn=_cap, timeout=600)
    assert done.returncode == 0, done.stderr.decode()[-2000:]
    report = json.loads(done.stdout)
    assert ("good.cu", 3) in {(found["file"], found["line"]) for found in report["findings"]}
    assert [k["name"] for k in report["kernels"] if k["file"] == "good.cu"] == ["mark_warps"]
    assert [spot for spot in report["coverage"]["blind_spots"] if spot["kind"] == "check"] == []
    return report


def reasons(report, file):
    return [spot["reason"] for spot in report["coverage"]["blind_spots"] if spot["file"] == file]


@pytest.mark.parametrize("name", BLIND)
def test_a_bad_file_is_a_named_blind_spot(name, tmp_path):
    make, expected = BLIND[name]
    found = reasons(capped_scan(project(tmp_path, {"bad.cu": make()})), "bad.cu")
    assert any(expected in reason for reason in found), found
    assert len(found) <= 20


@pytest.mark.parametrize("name", READ)
def test_an_odd_file_is_read(name, tmp_path):
    make, kernels = READ[name]
    report = capped_scan(project(tmp_path, {"odd.cu": make()}))
    # What is exponential or very deep is read whole, but can't be followed to its end.
    kinds = {spot["kind"] for spot in report["coverage"]["blind_spots"]}
    assert kinds <= ({"budget"} if name.startswith(("exponential", "deep")) else set())
    assert report["summary"]["kernel_count"] == kernels + 1


NUMBA = "from numba import cuda\n@cuda.jit\ndef k(a):\n    a[0] = {}\n"
#: In the other languages that are read.
OTHERS = {
    "brackets.py": lambda: NUMBA.format("(" * DEEP + "1" + ")" * DEEP),
    "sum.py": lambda: NUMBA.format("1 + " * DEEP + "1"),
    "signs.py": lambda: NUMBA.format("-" * DEEP + "1"),
    "members.py": lambda: NUMBA.format("a" + ".b" * DEEP),
    "branches.py": lambda: NUMBA.format("1\n    if a: pass" + "\n    elif a: pass" * DEEP),
    "table.py": lambda: NUMBA.format("[" + "1234," * MB + "]"),
    "nested.cmake": lambda: "project(a CUDA)\n" + "if(A)\n" * DEEP + "endif()\n" * DEEP,
    "variables.cmake": lambda: f"set(CMAKE_CUDA_FLAGS {'${' * DEEP}A{'}' * DEEP})",
    "long.cmake": lambda: "set(CMAKE_CUDA_FLAGS " + "-O2 " * MB + ")",
    "doubling.mk": lambda: chain("V0 = nvcc", "V{i} = $(V{j}) $(V{j})", 60) + "a:\n\t$(V60)\n",
    "nested.mk": lambda: f"a:\n\tnvcc {'$(' * DEEP}A{')' * DEEP}\n",
}


@pytest.mark.parametrize("name", OTHERS)
def test_a_bad_python_or_build_file_stops_nothing(name, tmp_path):
    report = capped_scan(project(tmp_path, {name: OTHERS[name]()}))
    assert not any("bug" in reason for reason in reasons(report, name))
    if name.endswith(".py"):
        assert report["summary"]["kernel_count"] == 2 or reasons(report, name)


def test_a_file_without_read_permission(scan, monkeypatch):
    """The refusal is simulated, as root may read anything."""
    real = os.open

    def refuse(path, *args, **options):
        if str(path).endswith("locked.cu"):
            raise PermissionError(13, "Permission denied")
        return real(path, *args, **options)

    monkeypatch.setattr(os, "open", refuse)
    assessment = scan({"good.cu": HAZARD, "locked.cu": AFTER})
    (spot,) = assessment.coverage.blind_spots
    assert (spot.file, spot.reason) == ("locked.cu", "it can't be read: Permission denied")
    assert assessment.summary.kernel_count == 1


def test_files_that_cannot_be_read(tmp_path):
    root = project(tmp_path / "repo", {".git/HEAD": "", "folder.cu/inner.cu": AFTER})
    project(tmp_path, {"outside/secret.cu": kernel("", "secret")})
    os.mkfifo(root / "pipe.cu")
    os.mkfifo(root / ".gitignore")
    links = {
        "dangling.cu": "absent.cu",
        "loop.cu": "loop.cu",
        "away.cu": "../outside/secret.cu",
        "away": "../outside",
        "again": ".",
    }
    for name, target in links.items():
        (root / name).symlink_to(target)
    report = capped_scan(root)
    assert sorted(k["name"] for k in report["kernels"]) == ["after", "mark_warps"]
    assert {spot["file"]: spot["reason"] for spot in report["coverage"]["blind_spots"]} == {
        "pipe.cu": "it is not a regular file",
        "dangling.cu": "it is a dangling or looping link",
        "loop.cu": "it is a dangling or looping link",
        "away.cu": "it is a link that leads out of the repository",
        "away": "it is a link that leads out of the repository",
    }


def test_includes_that_lead_out_of_the_repository_are_not_followed(tmp_path):
    secret = project(tmp_path, {"secret.cuh": kernel("", "secret")}) / "secret.cuh"
    paths = ["../secret.cuh", str(secret), "link.inc", "pipe.dat", "a\0b.h", "x" * 5000 + ".h"]
    main = "".join(f'#include "{path}"\n' for path in paths) + "void f() { secret<<<1, 1>>>(); }"
    root = project(tmp_path / "repo", {".git/HEAD": "", "main.cu": "//" + " " * 9000 + "\n" + main})
    (root / "link.inc").symlink_to(secret)
    os.mkfifo(root / "pipe.dat")
    report = capped_scan(root)
    assert report["summary"]["kernel_count"] == 1
    assert any("../secret.cuh is not in the repository" in r for r in reasons(report, "main.cu"))


def test_include_cycles_and_long_chains(tmp_path):
    files = {f"h{i}.h": f'#include "h{(i + 1) % 3000}.h"\n#include "h{i}.h"\n' for i in range(3000)}
    files["h2999.h"] += "#define TILE 4096\n"
    files["main.cu"] = '#include "h0.h"\n' + kernel("__shared__ int s[TILE]; p[0] = s[x];")
    report = capped_scan(project(tmp_path, files))
    assert [k["hand_tuned_shared"] for k in report["kernels"] if k["name"] == "victim"] == [True]
    assert report["coverage"]["blind_spots"] == []
