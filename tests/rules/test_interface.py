"""What a rule can see, what its hazards carry, and when it is skipped."""

import ast
import json
from pathlib import Path

import pytest
from commandline import DEMO, HAZARD, output, project, run

import cudascope
from cudascope import rules
from cudascope.assess.findings import merge_hazards
from cudascope.pipeline import run as pipeline

#: The ways around the import contracts: to the machinery, and to a definition's text.
HIDDEN = {
    "runner", "trace", "note_read", "note_pasted", "lowered", "untracked_definition", "numbered",
}  # fmt: skip


def test_no_rule_reaches_for_the_machinery_or_the_text():
    found = [
        f"{path.name}:{node.lineno}"
        for path in Path(rules.__path__[0]).rglob("*.py")
        if path.parent.name != "framework"
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Attribute)
        and (node.attr in HIDDEN or ast.unparse(node).endswith("unit.definitions"))
    ]
    assert found == []


@pytest.fixture
def scans(monkeypatch):
    """The ids of the rules that each scan ran, and its hazards."""
    found, real = [], pipeline.find_hazards

    def find_hazards(context, checks):
        found.append(({rule.id for check in checks for rule in check.rules}, real(context, checks)))
        return found[-1][1]

    monkeypatch.setattr(pipeline, "find_hazards", find_hazards)
    return found


def test_a_span_holds_the_offsets_of_its_location(scans):
    cudascope.scan(DEMO, cache=False, all=True)
    ((_, hazards),) = scans
    assert len(hazards) > 20
    for hazard in hazards:
        text = (DEMO / hazard.location.file).read_text(encoding="utf-8")
        before = text[: hazard.span.start].split("\n")
        assert (len(before), len(before[-1]) + 1) == (hazard.location.line, hazard.location.column)


VOTE = "__global__ void NAME(int *p) { /* é */ *p = __any_sync(~0u, *p); }"


@pytest.mark.parametrize(
    ("name", "text", "is_literal"),
    [
        ("a.cu", VOTE, True),
        ("a.cu", f"#define MAKE(NAME) {VOTE}\nMAKE(k)", False),
        ("a.cpp", 'auto source = "' + VOTE.replace("{", '{" "') + '";', False),
        ("a.py", f"import cupy\nk = cupy.RawKernel('{VOTE}', 'NAME')", False),
    ],
)
def test_a_span_says_whether_it_is_literal_source(scan, scans, name, text, is_literal):
    scan({name: text})
    (span,) = {
        hazard.span for hazard in merge_hazards(scans[0][1]) if hazard.rule == "warp-intrinsic"
    }
    assert span.is_literal is is_literal
    assert text[span.start : span.end] == "__any_sync(~0u, *p)"


@pytest.mark.parametrize("format_", ["concise", "github", "gitlab"])
def test_a_selection_skips_the_other_rules(scans, monkeypatch, format_):
    arguments = ("scan", DEMO, "--select=warp-mask,transfer", f"--format={format_}")
    skipping = output(*arguments)
    monkeypatch.setattr(pipeline, "_needed_checks", lambda program: pipeline.CHECKS)
    assert output(*arguments) == skipping
    assert "staged-copy" in scans[0][0] and "texture" not in scans[0][0]


def test_a_selection_changes_no_weeks(tmp_path, scans):
    whole, part = (
        json.loads(output("scan", DEMO, "--format=json", *more))
        for more in ([], ["--select=atomic"])
    )
    assert part["targets"] == whole["targets"] and part["kernels"] == whole["kernels"]
    for flag in ("--summary-file", "--write-baseline"):
        output("scan", DEMO, "--select=atomic", "--format=sarif", flag, tmp_path / flag[2:])
    assert all(ids == rules.RULES.keys() for ids, _ in scans)


def test_a_suppression_of_an_unselected_rule_is_not_called_stale(tmp_path):
    text = HAZARD.replace("% 32;", "% 32;  // cudascope: ignore[warp-size] why")
    result = run("scan", project(tmp_path, {"a.cu": text}), "--select=atomic", "--format=github")
    assert "stale" not in result.stderr
