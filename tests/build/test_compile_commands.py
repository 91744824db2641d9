import json

import pytest

SOURCES = {
    "src/a.cu": '#include "size.h"\n'
    "__global__ void a(float *v) { __shared__ float s[COUNT * SCALE]; v[0] = s[0]; }\n",
    "src/b.cu": "__global__ void b() {}\n",
    "src/small/size.h": "#define COUNT 10\n",
    "wide/include/size.h": "#define COUNT 10000\n",
    ".gitignore": "build/\n",
}


def database(*options, root="/ci/job"):
    return json.dumps(
        [
            {"directory": f"{root}/build", "file": f"../src/{name}.cu", "command": f"nvcc {each}"}
            for name, each in zip("ab", options, strict=False)
        ]
    )


def shared_bytes(result):
    return [f.facts.get("bytes") for f in result.findings if f.rule == "shared-capacity"]


@pytest.mark.parametrize(
    "place",
    ["compile_commands.json", "build/compile_commands.json", "build/x/compile_commands.json"],
)
def test_defines_and_include_paths_from_another_machine(scan, place):
    result = scan({**SOURCES, place: database("-I/usr/include -I /ci/job/wide/include -DSCALE=2")})
    assert shared_bytes(result) == [80000]
    assert f"Defines and include paths come from {place}." in result.coverage.notes


def test_windows_paths_and_argument_lists(scan):
    entry = {
        "directory": "C:\\job\\build",
        "file": "C:\\job\\src\\a.cu",
        "arguments": ["nvcc", "-I..\\wide\\include", "-D", "SCALE=2"],
    }
    assert shared_bytes(scan({**SOURCES, "compile_commands.json": json.dumps([entry])})) == [80000]


def test_flags_win(scan):
    files = {**SOURCES, "compile_commands.json": database("-I../wide/include -DSCALE=2")}
    assert shared_bytes(scan(files, defines={"SCALE": "3"})) == [120000]


def test_a_macro_that_commands_disagree_on_is_unknown(scan):
    text = database("-I../wide/include -DSCALE=2", "-DSCALE=3")
    assert not any(shared_bytes(scan({**SOURCES, "compile_commands.json": text})))


def test_the_switch_for_cuda_is_not_forced_on_other_targets(scan):
    source = "#ifdef USE_CUDA\n__global__ void a() {}\n#else\n__global__ void b() {}\n#endif\n"
    result = scan({"src/a.cu": source, "compile_commands.json": database("-DUSE_CUDA")})
    assert result.summary.kernel_count == 2


def test_paths_outside_the_repository_are_not_read(scan, tmp_path):
    (tmp_path / "size.h").write_text("#define COUNT 10000\n")
    text = database(f"-I{tmp_path} -I../../{tmp_path.name} -DSCALE=2")
    assert not any(shared_bytes(scan({**SOURCES, "compile_commands.json": text})))


@pytest.mark.parametrize(
    "text",
    ["{", "{}", '[{"file": 1}]', "[" * 100_000, database('-D"open'), '[{"file": "/else/z.cu"}]'],
    ids=range(6),
)
def test_a_bad_database_is_a_blind_spot(scan, text):
    result = scan({**SOURCES, "compile_commands.json": text})
    assert result.summary.kernel_count == 2
    assert [spot.file for spot in result.coverage.blind_spots] == ["compile_commands.json"]
