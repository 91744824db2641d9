"""Names, paths and comments stay text: in a made-up assessment, and from real files."""

import csv
import io
import re
import subprocess
import sys
import unicodedata
from html.parser import HTMLParser
from xml.etree import ElementTree

import hostile
import networkx as nx
import pytest
from commandline import HAZARD, output, project, tool
from markdown_it import MarkdownIt
from msgspec.structs import replace

from cudascope.model.assessment import ApiUse, ExistingPort, Library, Replacement
from cudascope.model.estimate import PlanStep, Rate
from cudascope.model.location import Location, RelatedLocation
from cudascope.render.escape import printable
from cudascope.render.report import html, markdown

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
TEXTS = (*hostile.TEXTS, "\" onfocus='alert(1)' autofocus \"", "</title></style></svg><!--", "```")
FILE = "=SUM(1) \"'><img src=x onerror=alert(1)> `|` [a](b) \x1b[31m.cu"
COMMENT = "</script></code><script>alert(1)</script> ``` \x1b]0;title\x07 \u202e {{ 7 * 7 }}"


class _Evidence:
    def __init__(self, inner):
        self._inner = inner
        self.lines = inner.lines

    def near(self, kernel):
        return self._inner.graph(kernel), 9

    def launches(self, kernel):
        return [RelatedLocation(Location(kernel, 1), kernel)]

    def chain(self, kernel, finding):
        first, last = self._inner.chain(kernel, finding)
        return first, first, last


def assessment(text):
    """The shared one, with the parts that only the report shows."""
    found = hostile.assessment(text)
    at = found.findings[0].location
    estimate = found.estimates["hip"]
    (row,) = estimate.ledger
    row = replace(row, rate=text, option=text, locations=(at, at))
    estimate = replace(
        estimate,
        title=text,
        ledger=(row, row),
        rates=(Rate(text, 1.0, text, "assumed", text),),
        plan=(PlanStep(title=text, weeks=1.0, kernels=(text,), causes=("0",)),),
        trial_kernel=text,
        assumptions=((text, text),),
    )
    gap = {"hip": Replacement("none", text, text)}
    use = ApiUse(name=text, library=text, count=1, location=at, replacements=gap, gap_on={"hip"})
    similar = {"hip": Replacement("similar", text)}
    return replace(
        found,
        estimates={"hip": estimate},
        cost_model={text: 1.0},
        evidence=_Evidence(found.evidence),
        libraries=(Library(id=text, title=text, replacements=similar, names=(use,), option=text),),
        ports=(ExistingPort(target=text, kind="in-place", reason=text, locations=(at,)),),
    )


def skeleton(page):
    """Tags and their attributes' names, but for those that text may add: code and line breaks."""
    tags = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, [*dict(attributes)]))
    parser.handle_comment = tags.append
    parser.feed(page)
    return [tag for tag in tags if tag not in (("code", []), ("wbr", []))]


def assert_inert(text):
    text.encode()
    odd = {c for c in text if unicodedata.category(c) in ("Cc", "Cf")}
    assert odd <= {"\n"}


def assert_plain_mermaid(source):
    label = r'"(?:[^"<>`%&\\]|<br/>)*"'
    statement = rf"n\d+[\[({{/>]+{label}[\])}}/]+|n\d+ [-.>]+(\|({label}|via \d+ more)\|)? n\d+"
    for line in source.splitlines()[1:]:
        assert re.fullmatch(rf"  ({statement}|class(Def)? [\w ,:#-]+)", line)


@pytest.mark.parametrize("text", TEXTS, ids=range(len(TEXTS)))
def test_html(text):
    page = html.render(assessment(text))
    assert_inert(page)
    assert skeleton(page) == skeleton(html.render(assessment("plain")))


@pytest.mark.parametrize("text", TEXTS, ids=range(len(TEXTS)))
def test_markdown(text):
    page = markdown.render(assessment(text))
    assert_inert(page)
    plain = markdown.render(assessment("plain"))
    assert skeleton(MARKDOWN.render(page)) == skeleton(MARKDOWN.render(plain))
    (graph,) = (token.content for token in MARKDOWN.parse(page) if token.info == "mermaid")
    assert_plain_mermaid(graph)


def test_a_browser_shows_it_as_text(show):
    text = " ".join(TEXTS)
    page = show(assessment(text))
    page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
    page.locator(".ledger input").fill("2")  # the script redraws the drivers
    for selector in ("h1", ".kernels th summary"):
        assert page.locator(selector).text_content() == printable(text)
    assert page.locator("script").count() == 1
    assert page.locator("img, .drivers span :not(code, .item, .option)").count() == 0


@pytest.fixture
def written(tmp_path):
    """What a command prints for a folder with a hostile name, file name and comment."""
    if sys.platform == "win32":
        pytest.skip("Windows allows no such file name")
    source = HAZARD.replace("% 32;", f"% 32; // {COMMENT}") + '#include "<b>`absent.cuh"\n'
    folder = project(tmp_path / "<i>*x*\x1b[2J", {FILE: source})

    def write(*command):
        text = output(*command, folder, "--no-cache", "--jobs=1")
        assert_inert(text)
        return text

    return write


def test_real_files_in_html(written, show):
    page = show(written("report"))
    assert printable(COMMENT) in page.locator(".source .hit").first.text_content()
    assert page.locator(".kernels .under").text_content() == f"{printable(FILE)}:1"
    assert page.locator("script").count() == 1
    assert page.locator("img").count() == 0


def test_real_files_in_markdown(written):
    page = written("report", "--format=markdown")
    assert not {"a", "img", "script", "i", "b"} & {
        tag for tag, _ in skeleton(MARKDOWN.render(page))
    }
    fences = {token.info: token.content for token in MARKDOWN.parse(page) if token.type == "fence"}
    assert printable(COMMENT) in fences["cpp"]
    assert_plain_mermaid(fences["mermaid"])


def test_real_files_in_graphs(written):
    assert_plain_mermaid(written("graph", "--format=mermaid"))
    graph = nx.parse_graphml(written("graph", "--format=graphml"))
    assert {file for _, file in graph.nodes(data="file")} == {printable(FILE)}
    dot = written("graph", "--format=dot").encode()
    drawn = subprocess.run([tool("dot"), "-Tsvg"], input=dot, capture_output=True, check=True)
    texts = [node.text for node in ElementTree.fromstring(drawn.stdout).findall(".//{*}text")]
    assert f"{printable(FILE)}:1" in texts


def test_real_files_in_a_spreadsheet(written):
    (row,) = csv.DictReader(io.StringIO(written("kernels", "--format=csv")))
    assert row["file"] == "'" + printable(FILE)
    assert not any(cell.startswith(("=", "+", "-", "@")) for cell in row.values())


@pytest.mark.parametrize("command", ["scan -v", "kernels", "why mark_warps"])
def test_real_files_in_a_terminal(written, command):
    assert "\\x1b[31m.cu" in written(*command.split())


def test_real_files_in_the_memo(written):
    for page in (written("memo", "--format=html"), MARKDOWN.render(written("memo"))):
        assert not {"img", "script", "i"} & {tag for tag, _ in skeleton(page)}
