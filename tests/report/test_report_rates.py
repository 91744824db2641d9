"""Editing rates in Chromium: every figure follows, and a rescan with the saved file agrees."""

import tomllib

import pytest
from commandline import CLEAN, DEMO, HAZARD, project
from playwright.sync_api import expect

import cudascope
from cudascope.model.estimate import Rate
from cudascope.render import words
from cudascope.render.report import numbers
from cudascope.render.report.figures import Figure, Terms

#: The text of each part of the page. A rescan sorts the ledger's rows again, so those are apart.
TEXTS = """() => {
    const texts = (s) => [...document.querySelectorAll(s)].map((e) => e.textContent.trim());
    const cells = '.ledger [data-basis] > :is(th, .num, .basis), .ledger :is(.stage, tfoot)';
    return {
        lede: document.querySelector('.lede').innerText,
        ordered: texts(`.figure, .chart-row, .axis, .cause > summary, .plan > li, #plan .intro,
            #folders .intro, .totals dl, #ledger .key, [data-share]`),
        unordered: texts(`${cells}, .kernels > tbody > tr:first-child, #folders tr`).sort(),
        bars: [...document.querySelectorAll('.track i')].map((e) => parseFloat(e.style.width)),
    };
}"""
EARLIER = """version = 1
hip.setup = 2.125
hip.spread = 2
hip.weight.ballot-truncated = 9
metal.lines.launch = 40
vulkan.setup = 9
"""


def scan(cost_model=None, **options):
    return cudascope.scan(DEMO, cost_model=cost_model, cache=False, jobs=1, **options)


def field(page, key):
    page.locator(f".switch [value='{key.partition('.')[0]}']").check()
    return page.locator(f"input[name='{key}']").first


def save(page, folder):
    with page.expect_download() as download:
        page.get_by_role("button", name="Save the rates").click()
    download.value.save_as(saved := folder / download.value.suggested_filename)
    return saved


def assert_same(page, other):
    ours = page.evaluate(TEXTS)
    for part, expected in other.items():
        assert ours[part] == (pytest.approx(expected, abs=0.1) if part == "bars" else expected)


@pytest.mark.parametrize("earlier", ["", EARLIER], ids=["shipped", "earlier cost model"])
def test_the_edited_page_is_the_page_of_a_rescan(show, tmp_path, earlier):
    (tmp_path / "earlier.toml").write_text(earlier)
    found = scan(tmp_path / "earlier.toml")
    page = show(found)
    before = page.evaluate(TEXTS)
    edits = {"hip.fix.manual": "3", "hip.fix.wrong": "0.001", "hip.debug": "7.3"}
    edits |= {"metal.fix.blocked": "0", "metal.fix.manual": "0.9", "sycl.tune.shared": "0.01"}
    for key, text in edits.items():
        field(page, key).fill(text)
    expect(page.locator("#summary .edited")).to_be_visible()
    saved = save(page, tmp_path)
    assert ("vulkan" in tomllib.loads(saved.read_text())) == bool(earlier)
    rescanned = show(scan(saved))
    rescanned.locator(".switch [value='sycl']").check()
    assert_same(page, rescanned.evaluate(TEXTS))

    page.get_by_role("button", name="Reset").click()
    expect(page.locator("#summary .edited")).to_be_hidden()
    page.locator(".switch [checked]").check()
    assert_same(page, before)


def test_the_weeks_from_scratch_follow_too(show, tmp_path):
    files = {"a.cu": CLEAN, "b.cu": HAZARD, "cudascope.toml": "ported.metal.files = ['b.cu']\n"}
    options = {"targets": ["metal"], "cache": False, "jobs": 1}
    folder = project(tmp_path / "code", files)
    page = show(cudascope.scan(folder, **options))
    scratch = page.locator(".parts li", has_text="from scratch")
    before = scratch.inner_text()
    field(page, "metal.debug").fill("50")
    assert scratch.inner_text() != before
    rescanned = cudascope.scan(folder, cost_model=save(page, tmp_path), **options)
    assert_same(page, show(rescanned).evaluate(TEXTS))


def test_the_pace_of_records_without_planned_weeks_survives_the_rescan(show, tmp_path):
    done = "".join(
        f'[[done]]\ntarget = "metal"\nitem = "{item}"\nweeks = 2\n'
        for item in ("setup", "kernels:a.cu")
    )
    files = {"a.cu": CLEAN + CLEAN.replace("fill", "again"), "b.cu": HAZARD, "cudascope.toml": done}
    options = {"targets": ["metal"], "cache": False, "jobs": 1}
    found = cudascope.scan(folder := project(tmp_path / "code", files), **options)
    page = show(found)
    field(page, "metal.debug").fill("50")
    rescanned = cudascope.scan(folder, cost_model=save(page, tmp_path), **options)
    assert rescanned.estimates["metal"].uncertainty.records == 2
    assert rescanned.estimates["metal"].uncertainty == found.estimates["metal"].uncertainty
    assert_same(page, show(rescanned).evaluate(TEXTS))


def test_weeks_at_a_rate_that_has_no_field_stay_fixed():
    terms = Terms([Rate("hip.line", 0.5, "line", "fitted")])
    assert terms.of(Figure(5.0, {"hip.line": 4.0, "hip.setup": 1.0})) == "0:4 3"


def test_the_script_prints_figures_as_python_does(show, demo):
    values = [0, 0.004, 0.005, 0.049, 0.05, 0.125, 0.25, 0.35, 0.995, 2.675, 9.95, 10.5, 1234.5]
    page = show(demo)
    assert page.evaluate("v => v.map(weeks)", values) == [words.weeks(v) for v in values]
    assert page.evaluate("v => v.map(amount)", values) == [numbers.amount(v) for v in values]
    shares = [value for value in values if value <= 1]
    assert page.evaluate("v => v.map(percent)", shares) == [words.percent(v) for v in shares]
    for value in values:
        assert page.evaluate("v => ticks(v)", value) == pytest.approx(numbers.ticks(value))


def test_a_bad_rate_is_explained_at_its_field_and_neither_priced_nor_saved(show, demo):
    page = show(demo)
    before, rate = page.evaluate(TEXTS), field(page, "hip.setup")
    for typed in ("", "-1", "1e9", "0x10", "two", "1,5"):
        rate.clear()
        rate.press_sequentially(typed)
        expect(rate).to_have_value(typed)
        message = page.locator("td", has=rate).get_by_role("alert")
        expect(message).to_contain_text("a point" if "," in typed else "a number from 0")
        expect(page.get_by_role("button", name="Save the rates")).to_be_disabled()
        assert_same(page, before)
    rate.fill("1.5")
    expect(page.get_by_role("alert")).to_have_count(0)


def test_arrow_keys_step_in_proportion(show, demo):
    page = show(demo)
    rate = field(page, "hip.setup")
    for start, up in (("0.0004", "0.00041"), ("9.9", "10"), ("40", "41"), ("1000", "1100")):
        rate.fill(start)
        for key, expected in (("ArrowUp", up), ("ArrowDown", start)):
            rate.press(key)
            expect(rate).to_have_value(expected)


def test_the_team_divides_the_calendar(show, demo):
    page = show(demo)
    team = page.get_by_label("Engineers")
    team.fill("3")
    team.press("ArrowUp")
    page.get_by_role("radio", name="SYCL").check()
    expected = words.weeks(demo.estimates["sycl"].tuned.likely / 4)
    expect(page.locator("#calendar b")).to_have_text(expected)
    for typed, said in (("0", "a number from 0.1"), ("1,5", "a point")):
        team.fill(typed)
        expect(page.locator("dd", has=team).get_by_role("alert")).to_contain_text(said)
        expect(page.locator("#calendar b")).not_to_contain_text(expected)


def test_two_kinds_of_hardware_share_their_rates(show):
    page = show(scan(targets=["hip", "hip:rdna"]))
    assert len(set(page.locator(".switch label").all_inner_texts())) == 2
    page.locator("input[name='hip.setup']:visible").fill("3")
    for twin in page.locator("input[name='hip.setup']").all():
        expect(twin).to_have_value("3")
