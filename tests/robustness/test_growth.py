"""Ten times the input gives at most twelve times the output and the work.

Work is counted in function calls, which are the same on every machine. The benchmark has the times.
"""

import cProfile
import json
import pstats

import pytest
from commandline import output, project, scan_json

import cudascope
from benchmarks import growth
from cudascope.frontend.python import strings
from cudascope.render.caps import cap_for
from cudascope.render.report.causes import root_causes
from cudascope.render.report.kernels import Limits, kernel_rows

APPENDS = {
    "+=": 'source += "{kernel}"',
    "plain sum": 'source = source + "{kernel}"',
    "in front": 'source = "{kernel}" + source',
    "a filled template": 'source += "{kernel} // %d\\n" % {i}',
    "new names": 'source{i} = source{j} + "{kernel}"',
    "an attribute": 'module.source += "{kernel}"',
}


def pair(tmp_path, make, size):
    return [project(tmp_path / name, make(n)) for name, n in (("a", size), ("b", 10 * size))]


@pytest.mark.parametrize(
    ("make", "command"),
    [
        (growth.shared_hazards, "scan --format=json"),
        (growth.shared_hazards, "scan --format=sarif"),
        (growth.rounds_of_many_kernels, "scan --format=json"),
        (growth.rounds_of_many_kernels, "kernels --format=json"),
    ],
)
def test_output(tmp_path, make, command):
    small, large = (len(output(*command.split(), folder)) for folder in pair(tmp_path, make, 30))
    assert large <= 12 * small


@pytest.mark.parametrize("make", [growth.rounds_of_one_kernel, growth.rounds_of_many_kernels])
def test_work_on_rounds(tmp_path, make):
    def calls(folder):
        with cProfile.Profile() as profile:
            result = cudascope.scan(folder, cache=False, jobs=1)
        assert {kernel.transfer for kernel in result.kernels} == {"staged"}
        return pstats.Stats(profile).total_calls

    small, large = pair(tmp_path, make, 20)
    calls(small)  # loads the modules and the data
    assert calls(large) <= 12 * calls(small)


def test_work_on_the_reports_lists(tmp_path):
    def calls(folder):
        result = cudascope.scan(folder, cache=False, jobs=1)
        with cProfile.Profile() as profile:
            root_causes(result, ["hip"], 0)
            rows = kernel_rows(result, [["hip"]], Limits(kernels=1000, causes=5, parts=20), {})
        assert rows[-1].evidence.omitted == [len(result.causes)]
        return pstats.Stats(profile).total_calls

    small, large = pair(tmp_path, growth.shared_hazards, 20)
    calls(small)  # loads the modules and the data
    assert calls(large) <= 12 * calls(small)


@pytest.mark.parametrize("line", APPENDS.values(), ids=APPENDS)
def test_a_growing_string_is_put_together_once(scan, monkeypatch, line):
    sizes, joined = [], strings.joined

    def measured(parts):
        sizes.append(len((whole := joined(parts)).text))
        return whole

    monkeypatch.setattr(strings, "joined", measured)
    lines = ['source = source0 = module.source = "#define WIDTH 32\\n"']
    for i in range(1, 201):
        kernel = f"__global__ void k{i}(int *p) {{ *p = WIDTH; }}\\n"
        lines.append(line.format(kernel=kernel, i=i, j=i - 1))
    text = "\n".join(lines)
    found = {kernel.name: kernel.location.line for kernel in scan({"a.py": text}).kernels}
    assert found == {f"k{i}": i + 1 for i in range(1, 201)}
    assert sum(sizes) < 4 * len(text)


def test_a_string_that_doubles_ends_at_the_size_limit(scan):
    text = 's = "__global__ void k(int *p) { *p = 1; }"\n' + "s += s\n" * 100
    result = scan({"a.py": text})
    assert [kernel.name for kernel in result.kernels] == ["k"]
    assert any("size limit" in spot.reason for spot in result.coverage.blind_spots)


def test_the_json_says_how_many_were_cut(tmp_path):
    result = scan_json(project(tmp_path / "a", growth.shared_hazards(100)))
    for items in (result["findings"], result["causes"]):
        assert {len(item["kernels"]) + item["kernels_cut"] for item in items} == {100}
        assert all(item["kernels_cut"] for item in items)
    kernels = scan_json(project(tmp_path / "b", growth.rounds_of_many_kernels(100)))["kernels"]
    assert {len(kernel["copies"]) + kernel["copies_cut"] for kernel in kernels} == {200}


def test_sarif_says_how_many_were_cut(tmp_path):
    log = output("scan", project(tmp_path, growth.shared_hazards(100)), "--format=sarif")
    result = json.loads(log)["runs"][0]["results"][0]
    properties = result["properties"]
    assert len(properties["kernels"]) + properties["kernelsCut"] == 100
    assert len(result["relatedLocations"]) + properties["relatedLocationsCut"] == 100
    assert result["message"]["text"].endswith("and 95 more.")


def test_a_few_long_lists_stay_whole():
    kernels = tuple(range(1000))
    assert cap_for([kernels] * 10 + [(1,)] * 50) == 1000
    assert cap_for([kernels] * 1000) == 32


def test_the_lines_of_a_folded_finding_are_never_cut(tmp_path):
    source = "__global__ void k(int *p) {\n" + '  asm("trap;");\n' * 100 + "}\n"
    (finding,) = scan_json(project(tmp_path, {"a.cu": source}))["findings"]
    assert {place["line"] for place in (finding, *finding["related"])} == set(range(2, 102))


def test_the_uses_of_a_constant_are_never_cut(tmp_path):
    use = "__global__ void k{i}(int *p) {{ p[threadIdx.x / warpSize] = threadIdx.x % LANES; }}\n"
    source = "constexpr int LANES = 32;\n" + growth.repeat(use, 300)
    (finding,) = scan_json(project(tmp_path, {"a.cu": source}))["findings"]
    assert {place["line"] for place in finding["related"]} >= set(range(2, 302))
