"""The commands, on the demo project."""

import csv
import io
import json
import re

import networkx as nx
import pytest
from commandline import CLEAN, DEMO, HAZARD, ROOT, output, project, run, scan_json

from cudascope.cli import COMMANDS, main
from cudascope.rules import RULES

KERNELS = {
    "assign_clusters", "move_centroids", "normalize_rows", "select_above", "similarity_tiles",
    "softmax_rows", "sum_clusters", "to_half", "total_distance", "transpose_tiles",
}  # fmt: skip


@pytest.fixture(scope="module")
def demo():
    return scan_json(DEMO)


def test_text_fits_about_one_screen():
    text = output("scan", DEMO)
    lines = text.splitlines()
    assert len(lines) <= 45
    assert max(map(len, lines)) <= 100
    assert text.isascii()
    for expected in ("10 kernels", "memory model", "\n  metal ", "tests (1 file", "Blind spots"):
        assert expected in text


def test_verbose_text_names_every_reportable_finding(demo):
    text = output("scan", DEMO, "--verbose", "--min-confidence=low")
    named = {
        (file, int(line))
        for file, lines in re.findall(r"([\w/.]+):(\d+(?:,\s+\d+)*)", text)
        for line in lines.split(",")
    }
    places = {(f["file"], f["line"]) for f in demo["findings"] if f["effects"]}
    assert places
    assert places <= named


def test_json_holds_together(demo):
    assert demo["schema_version"] == 1
    assert {kernel["name"] for kernel in demo["kernels"]} == KERNELS
    assert demo["summary"]["kernel_count"] == len(KERNELS)
    ids = {kernel["id"] for kernel in demo["kernels"]}
    assert {kernel for finding in demo["findings"] for kernel in finding["kernels"]} <= ids
    assert {f["cause"] for f in demo["findings"]} == {cause["id"] for cause in demo["causes"]}
    assert len({finding["fingerprint"] for finding in demo["findings"]}) == len(demo["findings"])
    assert list(demo["targets"]) == ["hip", "sycl", "metal"]
    for target in demo["targets"].values():
        total = sum(row["weeks"] for row in target["ledger"])
        assert total == pytest.approx(target["weeks"]["tuned"]["likely"], abs=1e-3)


def test_every_json_key_is_documented(demo):
    documented = (ROOT / "docs" / "json.md").read_text(encoding="utf-8")
    hip = demo["targets"]["hip"]
    lists = (demo["kernels"], demo["findings"], demo["causes"], demo["libraries"], hip["ledger"])
    objects = (demo, demo["summary"], demo["coverage"], hip, *(items[0] for items in lists))
    assert [key for one in objects for key in one if f"`{key}`" not in documented] == []


def test_scope_flags():
    def names(*flags):
        return {kernel["name"] for kernel in scan_json(DEMO, *flags)["kernels"]}

    assert names("--all") == KERNELS | {"sum_of_ones"}
    assert names("--entry=src/select.cu") == names("--include=**/select.cu") == {"select_above"}
    assert names("--exclude=src/select.cu") == KERNELS - {"select_above"}
    assert names("-U", "VECSEARCH_TENSOR_CORES") == KERNELS - {"to_half", "similarity_tiles"}


def test_rule_selection():
    def categories(*flags):
        return {finding["category"] for finding in scan_json(DEMO, *flags)["findings"]}

    assert categories("--select=library,transfer") == {"library", "transfer"}
    assert categories("--ignore=library") == categories() - {"library"}


def test_the_kernel_table_agrees_in_every_format(demo):
    assert json.loads(output("kernels", DEMO, "--format=json"))["kernels"] == demo["kernels"]
    rows = list(csv.DictReader(io.StringIO(output("kernels", DEMO, "--format=csv", "--sort=risk"))))
    assert {row["name"] for row in rows} == KERNELS
    risks = [int(row["hip_risk"]) for row in rows]
    assert risks == sorted((kernel["risk"]["hip"] for kernel in demo["kernels"]), reverse=True)
    assert {line.split()[0] for line in output("kernels", DEMO).splitlines()[1:11]} == KERNELS


@pytest.mark.parametrize("name", ["softmax_rows", "vecsearch::softmax_rows", "src/score.cu:13"])
def test_why_follows_the_chain_to_a_helper(name):
    text = output("why", name, DEMO)
    assert text.startswith("softmax_rows  src/score.cu:13")
    assert "block_reduce_sum" in text
    assert "__shfl_xor_sync(FULL_MASK, value, offset)" in text


def test_why_shows_all_namesakes(tmp_path):
    project(tmp_path, {"a.cu": CLEAN, "b.cu": CLEAN})
    assert output("why", "fill", tmp_path).count("\nProfile\n") == 2
    assert output("why", "b.cu::fill", tmp_path).count("\nProfile\n") == 1


def test_a_kernels_graph_holds_what_it_reaches():
    document = json.loads(output("graph", DEMO, "--kernel=normalize_rows", "--format=json"))
    graph = nx.node_link_graph(document, edges="edges")
    kinds = {kind for _, kind in graph.nodes(data="kind")}
    assert {"kernel", "launcher", "function", "copy", "buffer"} <= kinds
    assert not any("block_reduce_sum" in label for _, label in graph.nodes(data="label"))
    whole = nx.parse_graphml(output("graph", DEMO, "--format=graphml"))
    assert sum(kind == "kernel" for _, kind in whole.nodes(data="kind")) == len(KERNELS)


@pytest.mark.parametrize(
    ("command", "name", "start"),
    [
        ("scan", "a.sarif", '{\n  "version": "2.1.0"'),
        ("scan", "a.JSON", '{\n  "schema_version"'),
        ("kernels", "a.csv", "id,name,"),
        ("graph", "a.mmd", "flowchart"),
        ("graph", "a.dot", "digraph"),
    ],
)
def test_the_extension_picks_the_format(tmp_path, command, name, start):
    project(tmp_path, {"a.cu": HAZARD})
    assert output(command, tmp_path, "-o", tmp_path / name) == ""
    assert (tmp_path / name).read_text().startswith(start)


@pytest.mark.parametrize(
    ("args", "says"),
    [
        (("scan", DEMO / "absent"), "does not exist"),
        (("scan", DEMO, "--target=metl"), "metal"),
        (("scan", DEMO, "--target="), "empty"),
        (("scan", DEMO, "--entry=absent.cu"), "absent.cu"),
        (("scan", DEMO, "--baseline=absent.json"), "absent.json"),
        (("scan", DEMO, "--config=absent.toml"), "absent.toml"),
        (("scan", DEMO, "--cost-model=absent.toml"), "absent.toml"),
        (("scan", DEMO, "--ignore=warp-masks"), "`warp-mask`"),
        (("scan", DEMO, "-D", "=1"), "macro name"),
        (("scan", DEMO, "-o", DEMO), "directory"),
        (("scan", DEMO, "-o", "same", "--sarif-file=same"), "same file"),
        (("why", "softmax_row", DEMO), "`softmax_rows`"),
        (("graph", DEMO, "--kernel=sum_of_ones"), "--all"),
        (("explain", "warp-size-mix"), "`warp-size-mixed`"),
        (("kernel",), "kernels"),
    ],
)
def test_bad_usage_exits_with_2(args, says):
    result = run(*args)
    assert (result.exit_code, result.stdout) == (2, "")
    assert says in result.stderr


def test_no_source_files_is_an_error(tmp_path):
    assert run("scan", tmp_path).exit_code == 2


def test_every_rule_is_listed_and_explained():
    listed = json.loads(output("rules", "--format=json"))["rules"]
    assert {rule["id"] for rule in listed} == set(RULES)
    names = set(output("rules").split())
    for rule in RULES:
        assert rule in names
        text = output("explain", rule, "--target=hip")
        assert all(part in text for part in ("Reported", "Not reported", "\n  hip\n"))


def test_the_rule_reference_is_current():
    committed = (ROOT / "docs" / "rules.md").read_text(encoding="utf-8")
    is_current = committed == output("rules", "--format=markdown")
    assert is_current, "docs/rules.md is stale: run `make docs`"


@pytest.mark.parametrize("name", COMMANDS)
def test_every_flag_is_documented(name):
    pages = "".join(page.read_text(encoding="utf-8") for page in (ROOT / "docs").glob("*.md"))
    flags = [flag for param in main.get_command(None, name).params for flag in param.opts]
    assert f"cudascope {name}" in pages
    assert [flag for flag in flags if flag.startswith("-") and f"`{flag}" not in pages] == []
