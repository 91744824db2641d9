"""One name for each idea, and an explanation for each name."""

import re

import pytest
from commandline import DEMO, HAZARD, output, project, run

from cudascope.model.hazard import CATEGORIES
from cudascope.render.escape import markdown
from cudascope.render.glossary import TERMS, find_term
from cudascope.rules import RULES

#: The JSON's names, and other synonyms of what the outputs call something else.
SYNONYMS = (
    r"memory-model-bound|\bstaged\b(?!-)|fixed warp size|read a value back|hazard"
    # Only a kernel has a verdict, and only a range has a spread.
    r"|(?:#|to the) verdict|spread\.|(?<!root )\bcauses\b"
)
TWO_ON_A_LINE = "void open(cublasHandle_t *h) { cublasCreate(h); cublasDestroy(*h); }\n"


@pytest.mark.parametrize(
    "command",
    [
        "scan -v",
        "kernels",
        "why normalize_rows",
        "memo",
        "plan",
        "report --format=markdown",
        "report",
    ],
)
def test_no_output_uses_a_synonym(command):
    text = output(*command.split(), DEMO)
    if command == "report":
        text = re.sub(r"<(style|script).*?</\1>|<[^>]*>", " ", text, flags=re.DOTALL)
    assert re.findall(SYNONYMS, text, re.IGNORECASE) == []


@pytest.mark.parametrize(
    ("word", "said"),
    [
        ("risk", "not a probability"),
        ("Blocked", "doesn't build"),
        ("memory_model_bound", "transfer-heavy"),
        ("root causes", "one fix"),
        ("GPU lines", "device code"),
        ("anchored", "how long real ports took"),
    ],
)
def test_a_term_is_explained(word, said):
    assert said in " ".join(output("explain", word).split())


def test_no_term_hides_a_rule_and_each_is_in_the_help():
    assert [name for name in (*RULES, *CATEGORIES) if find_term(name)] == []
    assert all(term in output("explain", "--help").replace("-\n  ", "-") for term in TERMS)
    assert "Did you mean `risk`?" in run("explain", "risq").stderr


def test_with_a_baseline_the_columns_count_what_is_new(tmp_path):
    folder = project(tmp_path / "code", {"a.cu": HAZARD})
    assert re.search(r"Risk +Wrong +Blocked", output("scan", folder))
    output("scan", folder, "--write-baseline", tmp_path / "known.json")
    text = output("scan", folder, "--baseline", tmp_path / "known.json")
    assert re.search(r"Risk +New wrong +New blocked", text)


def test_what_a_baseline_accepts_is_what_the_next_scan_knows(tmp_path):
    call = "void f(cublasHandle_t *h) { check(cublasCreate(h), cublasDestroy(*h)); }\n"
    folder, file = project(tmp_path / "code", {"a.cu": call}), tmp_path / "known.json"
    assert "Wrote 2 findings" in run("scan", folder, "--write-baseline", file).stderr
    assert file.read_text().count('"hash"') == 1
    assert "2 known" in output("scan", folder, "--baseline", file)


def test_the_gate_names_a_place_once(tmp_path):
    said = run("scan", project(tmp_path, {"a.cu": TWO_ON_A_LINE}), "--fail-on=manual").stderr
    assert said.count("a.cu:1") == 1
    assert said.count("2 findings") == 2


def test_markdown_escapes_a_number_only_where_it_would_start_a_list():
    assert markdown("1. Metal (19) takes 2. Then") == "1\\. Metal (19) takes 2. Then"
