import json

import pytest
from commandline import HAZARD, commit, git, project, run, scan_json

import cudascope

SOURCES = {
    "src/a.cu": '#include "size.h"\n'
    "__global__ void a(float *v) { __shared__ float s[COUNT * SCALE]; v[0] = s[0]; }\n",
    "src/b.cu": "__global__ void b() {}\n",
    "src/small/size.h": "#define COUNT 10\n",
    "wide/include/size.h": "#define COUNT 10000\n",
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


#: Wrong on HIP, unless NDEBUG is defined.
GUARDED = HAZARD.replace(
    "    int lane = threadIdx.x % 32;\n",
    "#ifdef NDEBUG\n    int lane = threadIdx.x % warpSize;\n"
    "#else\n    int lane = threadIdx.x % 32;\n#endif\n",
)
BUILT = "build/compile_commands.json"


@pytest.mark.parametrize("ignored", ["build/", ""])
def test_an_untracked_database_is_used_only_when_named(tmp_path, ignored):
    root = commit(project(tmp_path, {"src/a.cu": GUARDED, ".gitignore": ignored}))
    project(root, {BUILT: database("-DNDEBUG")})
    gate = ("scan", root, "--fail-on=wrong")
    assert run(*gate).exit_code == 1
    (note,) = scan_json(root)["coverage"]["notes"]
    assert BUILT in note and "--compile-commands" in note
    assert run(*gate, "--compile-commands", root / BUILT).exit_code == 0
    assert run(*gate, "--compile-commands", root / "build").exit_code == 0
    project(root, {"cudascope.toml": f'compile-commands = "{BUILT}"'})
    assert run(*gate).exit_code == 0
    (root / "cudascope.toml").unlink()
    git(root, "add", "--force", BUILT)
    assert run(*gate).exit_code == 0


def test_a_tracked_link_to_an_untracked_database_is_not_used(tmp_path):
    project(tmp_path, {"src/a.cu": GUARDED, ".gitignore": "build/", BUILT: database("-DNDEBUG")})
    (tmp_path / "compile_commands.json").symlink_to(BUILT)
    assert run("scan", commit(tmp_path), "--fail-on=wrong").exit_code == 1


@pytest.mark.parametrize("text", [None, "{", '[{"file": "/else/z.cu"}]'])
def test_a_bad_database_that_is_named_is_an_error(tmp_path, text):
    project(tmp_path, {**SOURCES, **({"db.json": text} if text else {})})
    result = run("scan", tmp_path, "--compile-commands", tmp_path / "db.json")
    assert result.exit_code == 2
    assert "can't use the compile database" in result.stderr


RESPONSE = "CMakeFiles/t.dir/includes_CUDA.rsp"


@pytest.mark.parametrize("option", ["--options-file ", "--options-file=", "-optf ", "@"])
def test_response_files(scan, option):
    files = {
        BUILT: database(option + RESPONSE),
        f"build/{RESPONSE}": f'-I"/ci/job/wide/include"\n@more.rsp @{RESPONSE}\n',
        "build/more.rsp": "-DSCALE=2",
    }
    assert shared_bytes(scan({**SOURCES, **files})) == [80000]


def test_a_build_outside_the_repository(tmp_path):
    root = commit(project(tmp_path / "job", SOURCES))
    entry = {"directory": "/b", "file": "/ci/job/src/a.cu", "command": f"nvcc -optf {RESPONSE}"}
    files = {"db.json": json.dumps([entry]), RESPONSE: "-I/ci/job/wide/include -DSCALE=2"}
    named = project(tmp_path / "build", files) / "db.json"
    assert shared_bytes(cudascope.scan(root, compile_commands=named, cache=False)) == [80000]


def test_a_response_file_that_is_untracked_or_outside_is_a_blind_spot(tmp_path):
    project(tmp_path, {"away.rsp": "-DSCALE=2"})
    text = database(f"-I../wide/include @own.rsp @{tmp_path}/away.rsp")
    root = commit(project(tmp_path / "job", {**SOURCES, BUILT: text}))
    result = cudascope.scan(project(root, {"build/own.rsp": "-DSCALE=2"}), cache=False)
    assert not any(shared_bytes(result))
    assert ["response file" in spot.reason for spot in result.coverage.blind_spots] == [True] * 2


@pytest.mark.parametrize(
    "options",
    [
        "-I../none,../wide/include -DOTHER=1,SCALE=2",
        "--system-include ../wide/include --define-macro OTHER,SCALE=2",
        "-I../wide/include -Xcompiler=-fPIC,-DSCALE=2",
        "-I../wide/include --pre-include /ci/job/scale.h",
        "-I../wide/include -I.. -include scale.h",
    ],
)
def test_the_options_of_nvcc(scan, options):
    files = {"scale.h": "#define SCALE 2\n", BUILT: database(options)}
    assert shared_bytes(scan({**SOURCES, **files})) == [80000]


def test_the_options_of_msvc(scan):
    command = r'"C:\Program Files\VC\cl.exe" /I"..\wide\include" /DSCALE=2 /c C:\job\src\a.cu'
    entry = {"directory": "C:/job/build", "file": "C:/job/src/a.cu", "command": command}
    assert shared_bytes(scan({**SOURCES, BUILT: json.dumps([entry])})) == [80000]


@pytest.mark.parametrize(
    ("command", "defines"),
    [
        ("g++ -DA=1,B=2 /Users/me/a.o", {"A": "1,B=2"}),
        (r"ccache nvcc '-DA=1\,2' -UB,C", {"A": "1,2", "B": None, "C": None}),
        (r"nvcc -DA=\"x,y\"", {"A": '"x,y"'}),
        (r"C:\cuda\nvcc.exe -DNAME=\"x\" -DC=\'a\'", {"NAME": '"x"', "C": r"\'a\'"}),
    ],
)
def test_quotes_and_commas_in_values(command, defines):
    from cudascope.frontend.build.commands import Entry, read_command

    assert read_command(Entry("a.cu", command=command), str).defines == defines
