"""Source text stays text. Each output is read back by a parser of its format where one exists."""

import csv
import io
import json
import re
import subprocess
import unicodedata
from urllib.parse import unquote
from xml.etree import ElementTree

import hostile
import networkx as nx
import pytest
from commandline import tool
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from cudascope.model.hazard import Confidence
from cudascope.render import escape, graph, scan_json
from cudascope.render.ci import concise, github, gitlab, job_summary, sarif
from cudascope.render.ci.alerts import alerts
from cudascope.render.terminal import kernel_table, scan_text, why
from cudascope.render.terminal.page import Screen

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


@pytest.fixture(params=range(len(hostile.TEXTS)))
def found(request):
    return hostile.assessment(hostile.TEXTS[request.param])


def reported(found):
    return alerts(found, Confidence.LOW)


def assert_inert(output):
    output.encode()
    assert not {c for c in output if unicodedata.category(c) in ("Cc", "Cf")} - {"\n"}
    assert "##[" not in output


@pytest.mark.parametrize("width", [30, 100])
def test_terminal_text(found, width):
    screen = Screen(width)
    for output in (
        scan_text.render(found, reported(found), screen),
        scan_text.render(found, reported(found), screen, verbose=True),
        concise.render(reported(found), "."),
        kernel_table.as_text(found, found.kernels, screen),
        why.render(found, found.kernels, screen),
    ):
        assert_inert(output)
        assert not re.search(r"^\s*::", output, re.MULTILINE)


def test_subscripts_survive_in_colour():
    found = hostile.assessment("[red]smem[tid]")
    assert "[red]smem[tid]" in why.render(found, found.kernels, Screen(color=True))


def test_json_keeps_the_exact_text(found):
    output = scan_json.render(found)
    assert_inert(output)
    assert json.loads(output)["kernels"][0]["file"] == found.name
    assert json.loads(gitlab.render(found, reported(found)))[0]["location"]["path"] == found.name


def test_csv(found):
    output = kernel_table.as_csv(found, found.kernels)
    header, row = csv.reader(io.StringIO(output))
    assert len(row) == len(header)
    assert row[1].lstrip("'") == escape.printable(found.name)
    assert not any(cell.startswith(("=", "+", "-", "@")) for cell in row)


def test_dot(found):
    source = graph.as_dot(found.evidence.graph()).encode()
    drawn = subprocess.run([tool("dot"), "-Tsvg"], input=source, capture_output=True, check=True)
    svg = ElementTree.fromstring(drawn.stdout)
    assert len(svg.findall(".//*[@class='node']")) == 2
    assert escape.printable(found.name) in [node.text for node in svg.findall(".//{*}text")]


def test_mermaid(found):
    _, *nodes, edge = graph.as_mermaid(found.evidence.graph()).splitlines()
    assert len(nodes) == 2
    assert re.fullmatch(r'  n\d -->\|"calls"\| n\d', edge)
    for node in nodes:
        label = re.fullmatch(r'  n\d[\[(]+"([^"<>`%&\\]*)<br/>[^"<>`%&\\]*"[\])]+', node)[1]
        assert re.sub(r"#(\d+);", lambda m: chr(int(m[1])), label) == escape.printable(found.name)


def test_graphml(found):
    read = nx.parse_graphml(graph.as_graphml(found.evidence.graph()))
    assert [label for _, label in read.nodes(data="label")] == [escape.printable(found.name)] * 2


def test_job_summary(found):
    def tags(assessment):
        html = MARKDOWN.render(job_summary.render(assessment, reported(assessment)))
        return [tag for tag in re.findall(r"</?(\w+)", html) if tag != "code"]

    assert tags(found) == tags(hostile.assessment("plain"))


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.text("a1 `\\|*_[]()<>!&#~-+=.:@/", min_size=1))
def test_markdown_escapers_make_no_markup(source):
    html = MARKDOWN.render("x " + escape.markdown(source))
    assert "".join(ElementTree.fromstring(html).itertext()).replace("\u2060", "") == (
        f"x {source.strip()}".strip()
    )
    for cell in (escape.markdown_prose(source, cell=True), escape.markdown_code(source, cell=True)):
        table = ElementTree.fromstring(MARKDOWN.render(f"|a|b|\n|-|-|\n| {cell} | end |"))
        first, last = table.findall(".//td")
        assert {child.tag for child in first} <= {"code"}
        assert last.text == "end"


def test_a_fence_outlasts_its_content():
    (block,) = MARKDOWN.parse(escape.markdown_block("a\n````\n<b>"))
    assert block.content == "a\n````\n<b>\n"


def test_workflow_commands(found):
    output = github.render(found, reported(found))
    assert_inert(output)
    finding, suppression = output.splitlines()
    assert suppression.startswith("::warning file=")
    properties = re.fullmatch(r"::error (.*?)::.*", finding)[1]
    keys = [pair.partition("=")[0] for pair in properties.split(",")]
    assert keys == ["file", "line", "col", "endColumn", "title"]


def test_sarif(found):
    log, _ = sarif.render(found, reported(found), lambda rule: [])
    (result,) = json.loads(log)["runs"][0]["results"]
    uri = result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
    assert re.fullmatch(r"[\w%/.~-]+", uri, re.ASCII)
    assert unquote(uri, errors="surrogateescape") == found.name
    message = result["message"]["text"]
    assert "{" not in message.replace("{{", "")
    assert re.findall(r"\]\((.*?)\)", re.sub(r"\\.", "", message)) == ["1"]
