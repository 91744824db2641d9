"""The page on a phone, in the dark and on paper."""

import re
import subprocess

import pytest
from commandline import DEMO, output, tool

import cudascope

SECTIONS = [
    "summary",
    "scope",
    "causes",
    "libraries",
    "kernels",
    "folders",
    "plan",
    "ledger",
    "assumptions",
]
OPEN_ALL = "document.querySelectorAll('details').forEach(details => details.open = true)"
#: The texts whose contrast with the nearest background is below WCAG's 4.5.
FAINT_TEXTS = """() => {
    const light = color => {
        const [r, g, b] = color.match(/[\\d.]+/g).map(v => v / 255)
            .map(v => v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4);
        return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
    };
    const behind = e => {
        const color = getComputedStyle(e).backgroundColor;
        return color === 'rgba(0, 0, 0, 0)' ? behind(e.parentElement) : color;
    };
    return [...document.querySelectorAll('body :not(script, svg *, :disabled)')]
        .filter(e => [...e.childNodes].some(n => n.nodeType === 3 && n.data.trim()))
        .filter(e => Math.abs(Math.log(light(getComputedStyle(e).color) / light(behind(e))))
            < Math.log(4.5))
        .map(e => e.textContent);
}"""


def printed(page, tmp_path, paper="A4"):
    """The text of each page."""
    page.pdf(path=tmp_path / "out.pdf", format=paper)
    command = [tool("pdftotext"), "-layout", tmp_path / "out.pdf", "-"]
    text = subprocess.run(command, capture_output=True, check=True).stdout.decode()
    return [re.sub(r"\s+", " ", sheet) for sheet in text.split("\f")[:-1]]


def test_the_sections_stand_in_order(show, demo):
    assert show(demo).eval_on_selector_all("section", "all => all.map(s => s.id)") == SECTIONS


@pytest.mark.parametrize("width", [340, 760])
@pytest.mark.parametrize("targets", [None, ["all"]], ids=["three", "ten"])
def test_nothing_widens_a_narrow_page(show, width, targets):
    page = show(cudascope.scan(DEMO, targets=targets, cache=False, jobs=1), width=width)
    page.evaluate(OPEN_ALL)
    assert page.evaluate("document.documentElement.scrollWidth") == width


def test_text_stands_out_in_light_and_dark(show, demo):
    papers = set()
    for scheme in ("light", "dark"):
        page = show(demo, color_scheme=scheme)
        assert page.evaluate(FAINT_TEXTS) == []
        papers.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(papers) == 2


def test_paper_keeps_the_team_and_whole_numbers(show, demo, tmp_path):
    page = show(demo)
    page.get_by_label("Engineers").fill("12.5")
    page.locator("input[name='hip.line']").fill("0.000123456789")
    text = " ".join(printed(page, tmp_path))
    assert re.search(r"Engineers.*12\.5", text)
    assert "0.000123456789" in text
    page.set_viewport_size({"width": 680, "height": 900})
    page.emulate_media(media="print")
    page.evaluate(OPEN_ALL)
    clipped = """() => [...document.querySelectorAll('main :is(input, .num, .place, figure, td)')]
        .filter(e => e.clientWidth && e.scrollWidth > e.clientWidth + 1).map(e => e.outerHTML)"""
    assert page.evaluate(clipped) == []


def test_no_dead_control_shows_without_scripts(show, demo):
    page = show(demo, java_script_enabled=False)
    assert page.locator("main :is(button, select, input:enabled):visible").count() == 0


def test_paper_has_the_summary_first_and_every_fix(show, demo, tmp_path):
    page = show(demo, color_scheme="dark")
    causes = page.locator("#causes .t0 > .cause").count()
    first, *rest = printed(page, tmp_path)
    assert "Largest costs" in first
    text = " ".join([first, *rest])
    assert text.count("Fix on HIP") == causes > 3
    assert "Fix on SYCL" not in text
    assert "Save the rates" not in text
    assert all(kernel.name in text for kernel in demo.kernels)
    page.emulate_media(media="print")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(255, 255, 255)"


@pytest.mark.parametrize("paper", ["A4", "Letter"])
@pytest.mark.parametrize("answers", [[], ["--hardware=nvidia,apple", "--performance=peak"]])
def test_the_printed_memo_is_one_page(show, tmp_path, paper, answers):
    memo = output("memo", DEMO, *answers, "--format=html", "--no-cache", "--jobs=1")
    assert len(printed(show(memo), tmp_path, paper)) == 1
