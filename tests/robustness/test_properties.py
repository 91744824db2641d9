"""Seeded properties: edits that change no meaning change no count, and any bytes give a result."""

import random
import re
from collections import Counter

import pytest
from commandline import DEMO, ROOT
from fuzzing.targets import TARGETS
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from cudascope.pipeline.runtime import analysis_runtime
from cudascope.sources.decode import decode
from cudascope.targets import lookup

seeded = settings(derandomize=True, database=None, deadline=None)
CASES = ROOT / "fixtures" / "cases"
PROJECTS = [DEMO, *sorted(path for path in CASES.iterdir() if path.is_dir())]

#: Comments, strings and directives stay whole. So do numbers and operators.
TOKEN = re.compile(
    r"""^[ \t]*\#(?:\\\n|.)*\n | //(?:\\\n|.)*\n | /\*(?s:.*?)\*/ | R"(\w*)\((?s:.*?)\)\1"
    | "(?:\\.|[^"\\])*" | '(?:\\.|[^'\\])' | \.?\d(?:[eE][-+]|[\w.'])*
    | \w+ | [-+*/%&|^!=<>:.]+ | \S""",
    re.MULTILINE | re.VERBOSE,
)
COMMENTS = [
    "/* __global__ void ghost() { __shfl_down_sync(~0u, v, 16); } */",
    "// cudaMemcpy(a, b, n, cudaMemcpyHostToDevice); k<<<1, 32>>>(a); {\n",
    "/* don't \" ( \n#endif\n */",
]


def read(folder):
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): decode(path.read_bytes()) for path in paths}


def is_cpp(name):
    return name.endswith((".cu", ".cuh", ".h", ".cpp"))


def counts(assessment):
    rules = Counter(finding.rule for finding in assessment.findings)
    # This rule speaks once a line, so joining lines joins its findings.
    rules["double-literal"] = min(rules["double-literal"], 1)
    spots = sorted(spot.kind for spot in assessment.coverage.blind_spots)
    return assessment.summary, rules, spots


def between_tokens(files, filler):
    def join(text):
        tokens = [match[0] for match in TOKEN.finditer(text)]
        return "".join(("\n" if t.lstrip()[0] == "#" else filler()) + t for t in tokens)

    return {name: join(text) if is_cpp(name) else text for name, text in files.items()}


def reformatted(files, rng):
    return between_tokens(files, lambda: rng.choice([" ", " ", " ", "\t", "\n", "\n\n    "]))


def on_one_line(files, rng):
    return between_tokens(files, lambda: " ")


def commented(files, rng):
    return between_tokens(files, lambda: f" {rng.choice(COMMENTS)} " if rng.random() < 0.2 else " ")


def renamed(files, rng):
    """Kernels and device functions get names that say nothing, unless they overload CUDA's."""
    defined = re.findall(r"__(?:global|device)__[^(;=]*?\b(?!__)(\w+)\(", "".join(files.values()))
    names = {name: f"f{rng.getrandbits(32):x}" for name in defined if not lookup(name)}
    return {
        name: re.sub(r"(?<![\w/\"])\w+(?![\w.\"])", lambda m: names.get(m[0], m[0]), text)
        for name, text in files.items()
    }


def reordered(files, rng):
    """Files are read in the order of their names, so sources get new ones."""
    return {
        re.sub(r"(\w+\.(?:cu|cpp))$", rf"{rng.getrandbits(16)}_\1", name): text
        for name, text in files.items()
    }


@pytest.mark.parametrize("folder", PROJECTS, ids=lambda folder: folder.name)
def test_edits_without_meaning_change_no_count(folder, scan):
    files = read(folder)
    expected = counts(scan(files))
    for edit in (reformatted, on_one_line, commented, renamed, reordered):
        assert counts(scan(edit(files, random.Random(folder.name)))) == expected, edit.__name__


PIECES = [
    *"(){}[]<>;,:=*&#\"'\\\n \0é",
    *("/*", "*/", "//", "<<<", ">>>", "::", "##", 'R"(', "...", "32", "0x", "x", "MACRO "),
    *("CHECK(", "if", "else ", "for", "asm(", "decltype("),
    *("__global__ void k(", "template <", "struct S ", "namespace ", "operator", "enum ", "using "),
    *("\n#if ", "\n#else\n", "\n#endif\n", "\n#define M(x) ", "\n#include ", "\n=======\n"),
    *("__shared__ int s[", "__shfl_sync(", "threadIdx.x", "__syncthreads();", "cudaMemcpy("),
]
soup = st.lists(st.sampled_from(PIECES), max_size=40).map(lambda parts: "".join(parts).encode())


@pytest.mark.parametrize("target", TARGETS)
@settings(seeded, max_examples=150)
@given(data=soup | st.binary(max_size=200))
def test_what_the_fuzzer_checks(target, data):
    """Among these: masking and repair preserve length."""
    with analysis_runtime():
        TARGETS[target](data)


@settings(seeded, max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(data=soup | st.binary(), at=st.integers(0, 3000), cut=st.integers(0, 40))
def test_any_bytes_give_a_result(scan, data, at, cut):
    whole = (DEMO / "src" / "kmeans.cu").read_bytes()
    names = ("a.cu", "b.py", "CMakeLists.txt", "Makefile", ".gitignore", ".gitmodules")
    files = {f"any/{name}": data for name in names}
    files |= {
        "spliced.cu": whole[:at] + data + whole[at + cut :],
        "good.cu": "__global__ void k() {}",
    }
    assert scan(files).summary.kernel_count >= 1
