"""No output replaces an input, or follows a link out of the repository."""

import json
import os

import pytest
from commandline import HAZARD, commit, output, project, run

FILES = {
    "src/a.cu": '#include "../shared/table.def"\n' + HAZARD,
    "shared/table.def": "#define ROWS 4\n",
    "other/b.cu": HAZARD,
    "CMakeLists.txt": "project(a CUDA)\n",
    ".gitignore": "*.o\n",
    "cudascope.toml": 'cost-model = "rates.toml"\nbaseline = "known.json"\n',
    "rates.toml": "version = 1\n",
    "known.json": '{"baseline_version": 1, "findings": []}',
    "compile_commands.json": "[]",
}
WRITERS = [
    ("scan", "src", "-o"),
    ("scan", "src", "--sarif-file"),
    ("scan", "src", "--summary-file"),
    ("scan", "src", "--write-baseline"),
    ("kernels", "src", "-o"),
    ("why", "mark_warps", "src", "-o"),
    ("graph", "src", "-o"),
    ("report", "src", "-o"),
    ("memo", "src", "-o"),
    ("plan", "src", "-o"),
]


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.chdir(commit(project(tmp_path / "repository", FILES)))
    return tmp_path / "repository"


def refused(root, *args):
    """The error of a run that must change no file, in the repository or beside it."""

    def contents():
        return {path: path.read_bytes() for path in root.parent.rglob("*") if path.is_file()}

    before = contents()
    result = run(*args)
    assert (result.exit_code, result.stdout) == (2, "")
    assert contents() == before
    return result.stderr


@pytest.mark.parametrize("writer", WRITERS, ids=" ".join)
@pytest.mark.parametrize("file", ["src/a.cu", "shared/table.def", "rates.toml"])
def test_no_command_replaces_what_it_reads(root, writer, file):
    assert file in refused(root, *writer, file)


@pytest.mark.parametrize("file", [*FILES, ".git/config", "absent/../rates.toml"])
def test_every_kind_of_input_is_kept(root, file):
    assert "would replace" in refused(root, "scan", "src", "--sarif-file=new.sarif", "-o", file)


@pytest.mark.parametrize("command", [("rules",), ("explain", "warp-mask")])
def test_a_command_that_scans_nothing_keeps_sources_too(root, command):
    assert "source file" in refused(root, *command, "-o", "src/a.cu")


@pytest.mark.parametrize(
    ("flag", "like"),
    [("--baseline", "known.json"), ("--cost-model", "rates.toml"), ("--config", "rates.toml")],
)
def test_a_file_that_a_flag_names_is_kept(root, flag, like):
    project(root, {"mine": FILES[like]})
    assert "would replace the" in refused(root, "scan", flag, "mine", "-o", root / "mine")


@pytest.mark.parametrize("link", [os.symlink, os.link])
@pytest.mark.parametrize("file", ["src/a.cu", "shared/table.def", "known.json"])
def test_another_name_for_an_input_is_no_way_round(root, link, file):
    link(root / file, root / "out.json")
    assert "would replace" in refused(root, "scan", "-o", "out.json")


@pytest.mark.parametrize("path", ["cudascope.toml", "shared/settings.toml"])
def test_a_config_behind_a_link_is_kept(root, path):
    (root / "cudascope.toml").rename(root / "shared" / "settings.toml")
    (root / "cudascope.toml").symlink_to("shared/settings.toml")
    assert "would replace" in refused(root, "scan", "-o", path)


def test_a_named_compile_database_and_its_response_file_are_kept(root):
    command = {"directory": str(root), "file": "src/a.cu", "command": "nvcc @a.rsp -c src/a.cu"}
    project(root, {"database.json": json.dumps([command]), "a.rsp": "-DA\n"})
    for path in ("database.json", "a.rsp"):
        flags = ("--compile-commands=database.json", "-o", path)
        assert "would replace" in refused(root, "scan", *flags)


def test_two_names_for_one_output(root):
    (root / "same").symlink_to("out")
    assert "same file" in refused(root, "scan", "-o", "src/../out", "--sarif-file=same")


@pytest.mark.parametrize(
    ("links", "path"),
    [
        ({"out.json": "../theirs/kept"}, "out.json"),
        ({"out.json": "../theirs/absent"}, "out.json"),
        ({"out": "../theirs"}, "out/deeper/new.json"),
        ({"out.json": "next", "next": "../theirs/kept"}, "out.json"),
        ({"../mine": "repository/out", "out": "../theirs/kept"}, "../mine"),
        ({"out.json": ".git/hooks/new"}, "out.json"),
    ],
)
def test_a_link_is_not_followed_out_of_the_repository(root, links, path):
    project(root.parent, {"theirs/kept": "kept"})
    for name, target in links.items():
        (root / name).symlink_to(target)
    assert "out of the scanned repository" in refused(root, "scan", "src", "-o", path)


def test_a_link_within_the_repository_or_outside_it_is_followed(root):
    (root.parent / "alias").symlink_to(root)
    (root / "out.json").symlink_to("other/result.json")
    output("scan", "-o", root.parent / "alias" / "out.json")
    assert json.loads((root / "other" / "result.json").read_text())["kernels"]


@pytest.mark.parametrize(
    "writer",
    [
        *(("scan", "-v", "-o", name) for name in ("out.txt", "out.json", "out.sarif", "out")),
        *(("report", "-o", name) for name in ("out.html", "out.md")),
        ("graph", "-o", "out.dot"),
        ("scan", "--baseline=known.json", "--write-baseline", "known.json"),
    ],
    ids=" ".join,
)
def test_an_earlier_output_is_replaced(root, writer):
    output(*writer)
    first = (root / writer[-1]).stat()
    output(*writer)
    assert not os.path.samestat(first, (root / writer[-1]).stat())
