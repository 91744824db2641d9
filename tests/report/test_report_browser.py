"""The page in Chromium. Expected figures come from the assessment, so new rates break nothing."""

import tomllib

import pytest
from commandline import CLEAN, DEMO
from playwright.sync_api import expect

import cudascope
from cudascope.model.hazard import Effect
from cudascope.render import words
from cudascope.render.report import numbers
from cudascope.render.report.causes import root_causes

SCRIPTS = pytest.mark.parametrize("scripts", [True, False], ids=["scripts", "no scripts"])
#: Everything that follows the rates.
LIVE = "[data-weeks], .drivers, .axis, .ledger .weeks, [data-subtotal]"


def listed(page):
    return page.locator(".kernels summary:visible").all_text_contents()


def row(page, name):
    return page.locator(".kernels > tbody", has=page.locator(f"summary:text-is('{name}')"))


def choose(page, target):
    page.get_by_role("radio", name=target, exact=True).check()


def dearest_rate(page, estimate):
    key = max(estimate.ledger, key=lambda row: row.weeks).rate
    return page.locator(f"input[name='{key}']:visible").first


@SCRIPTS
def test_switching_the_target(show, demo, scripts):
    page = show(demo, java_script_enabled=scripts)
    for key, name in (("metal", "Metal"), ("sycl", "SYCL"), ("hip", "HIP")):
        choose(page, name)
        weeks = words.weeks(demo.estimates[key].tuned.likely)
        expect(page.locator(".big:visible").last).to_have_text(f"{weeks} engineer-weeks on {name}")
        assert page.locator("#causes h2").inner_text() == f"Root causes on {name}"
        assert set(page.locator("dt:visible:has-text('Fix on')").all_inner_texts()) == {
            f"Fix on {name}"
        }
        expect(page.locator(".ledger:visible tfoot")).to_contain_text(name)
        shown = page.locator(".cause > summary > .effect:visible").all_inner_texts()
        assert shown == sorted(shown, key=lambda effect: Effect(effect).rank)
        assert set(shown) == set(root_causes(demo, [key], 100).tally)


def test_switching_keeps_the_place(show, demo):
    page = show(demo)
    page.get_by_role("link", name="Plan", exact=True).click()
    expect(page.locator("nav [aria-current]")).to_have_text("Plan")
    before = page.locator("#plan").bounding_box()["y"]
    choose(page, "Metal")
    assert page.locator("#plan").bounding_box()["y"] == pytest.approx(before, abs=2)


@SCRIPTS
def test_a_kernel_opens_to_its_picture_and_evidence(show, demo, scripts):
    kernel = row(show(demo, java_script_enabled=scripts), "normalize_rows")
    expect(kernel.locator("svg")).to_be_hidden()
    kernel.locator("summary").click()
    expect(kernel.locator("svg")).to_be_visible()
    for kind, text in (
        ("launcher", "upload_normalized"),
        ("kernel", "normalize_rows"),
        ("helper", "warp_reduce_sum"),
        ("hazard", "warp-size-mixed"),
    ):
        expect(kernel.locator(f"svg .{kind}", has_text=text)).to_be_visible()
    expect(kernel.locator(".evidence")).to_contain_text("include/vecsearch/common.cuh:8")


def test_labels_fit_their_boxes_and_boxes_keep_apart(show, demo):
    page = show(demo)
    page.evaluate("document.querySelectorAll('.kernels details').forEach(d => d.open = true)")
    faults = page.evaluate("""() => [...document.querySelectorAll('.picture')].flatMap(svg => {
        const shown = s => [...svg.querySelectorAll(s)]
            .map(e => e.getBoundingClientRect()).filter(r => r.width);
        const boxes = shown('rect');
        const meet = (a, b) => a.left < b.right && b.left < a.right
            && a.top < b.bottom && b.top < a.bottom;
        return [
            ...boxes.filter(a => boxes.some(b => a !== b && meet(a, b))),
            ...shown('text').filter(t => !boxes.some(b => meet(t, b) && t.right < b.right)),
        ].map(() => svg.ariaLabel);
    })""")
    assert faults == []


def test_searching_and_filtering(show, demo):
    page = show(demo)
    page.get_by_label("Search").fill("KMEANS sum")
    assert listed(page) == ["sum_clusters"]
    expect(page.locator("#kernel-count")).to_have_text(f"1 of {len(demo.kernels)} kernels")
    page.get_by_label("Search").fill("no such kernel")
    expect(page.get_by_text("No kernel matches")).to_be_visible()
    page.get_by_label("Search").fill("")
    page.locator("#kernel-trait").select_option("bound")
    assert set(listed(page)) == {k.name for k in demo.kernels if k.memory_model_bound}
    page.locator("#kernel-trait").select_option("")
    page.locator("#kernel-effect").select_option("wrong")
    assert "select_above" in listed(page)
    assert "to_half" not in listed(page)
    page.locator("#kernel-effect").select_option("")
    page.locator("#kernel-verdict").select_option("adapt")
    choose(page, "Metal")
    costs = demo.estimates["metal"].kernels
    assert set(listed(page)) == {k.name for k in demo.kernels if costs[k.id].verdict == "adapt"}


def test_sorting_follows_the_target(show, demo):
    page = show(demo)
    page.get_by_role("button", name="Kernel", exact=True).click()
    assert listed(page) == sorted(kernel.name for kernel in demo.kernels)
    page.get_by_role("button", name="Kernel", exact=True).click()
    assert listed(page) == sorted((kernel.name for kernel in demo.kernels), reverse=True)
    page.get_by_role("button", name="Risk", exact=True).click()
    for key, name in (("hip", "HIP"), ("sycl", "SYCL")):
        choose(page, name)
        risks = {k.name: demo.estimates[key].kernels[k.id].risk for k in demo.kernels}
        assert [risks[name] for name in listed(page)] == sorted(risks.values(), reverse=True)


def test_links_open_what_they_point_at(show, demo):
    page = show(demo)
    page.get_by_label("Search").fill("to_half")
    page.locator(".heat a", has_text="select_above").click()
    kernel = row(page, "select_above")
    expect(kernel.locator("svg")).to_be_in_viewport()
    kernel.get_by_role("link", name="Fix").last.click()
    expect(page.locator(".cause:target .fix")).to_be_in_viewport()


def test_a_link_from_outside_chooses_its_target(show, demo):
    page = show(demo)
    page.evaluate("location.hash = document.querySelector('.t2 .cause').id")
    expect(page.get_by_role("radio", name="Metal")).to_be_checked()
    expect(page.locator(".cause:target .fix")).to_be_in_viewport()


def test_a_long_table_shows_more_on_request(show, scan):
    page = show(scan("".join(CLEAN.replace("fill", f"fill{n}") for n in range(50))))
    assert len(listed(page)) == 40
    page.get_by_role("button", name="Show the other 10").click()
    assert len(listed(page)) == 50


def test_the_keyboard_is_enough(show, demo):
    page = show(demo)
    for _ in range(10):
        page.keyboard.press("Tab")
    page.keyboard.press("ArrowRight")
    expect(page.get_by_role("radio", name="SYCL")).to_be_checked()
    page.get_by_role("button", name="Weeks").focus()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator(".picture").first).to_be_visible()


def test_edited_rates_give_what_the_saved_cost_model_gives(show, demo, tmp_path):
    page = show(demo)
    before = page.locator(LIVE).all_text_contents()
    rate = dearest_rate(page, demo.estimates["hip"])
    rate.fill("7.3")
    choose(page, "Metal")
    dearest_rate(page, demo.estimates["metal"]).fill("0")
    expect(page.locator("#verdict .edited")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("button", name="Save the rates").click()
    download.value.save_as(saved := tmp_path / download.value.suggested_filename)
    assert tomllib.loads(saved.read_text())["version"] == 1

    repriced = cudascope.scan(DEMO, cost_model=saved, cache=False, jobs=1)
    assert repriced.estimates["hip"].tuned.likely > demo.estimates["hip"].tuned.likely
    assert repriced.estimates["sycl"].ledger == demo.estimates["sycl"].ledger
    verdict = "[data-weeks], .drivers b, .axis"
    expected = show(repriced).locator(verdict).all_text_contents()
    assert page.locator(verdict).all_text_contents() == expected

    page.get_by_role("button", name="Reset").click()
    expect(page.locator("#verdict .edited")).to_be_hidden()
    assert page.locator(LIVE).all_text_contents() == before


def test_the_script_prints_figures_as_python_does(show):
    values = [0, 0.004, 0.005, 0.049, 0.05, 0.125, 0.25, 0.35, 2.675, 9.95, 10.5, 11.5, 1234.5]
    page = show(cudascope.scan(DEMO, cache=False, jobs=1, targets=["hip"]))
    assert page.evaluate("v => v.map(weeks)", values) == [words.weeks(v) for v in values]
    assert page.evaluate("v => v.map(amount)", values) == [numbers.amount(v) for v in values]
    for value in values:
        assert page.evaluate("v => ticks(v)", value) == pytest.approx(numbers.ticks(value))


@pytest.mark.parametrize("typed", ["", "-1", "1e9"])
def test_a_bad_rate_is_neither_priced_nor_saved(show, demo, typed):
    page = show(demo)
    before = page.locator(LIVE).all_text_contents()
    dearest_rate(page, demo.estimates["hip"]).fill(typed)
    expect(page.get_by_role("alert")).to_contain_text("must be a number")
    expect(page.get_by_role("button", name="Save the rates")).to_be_disabled()
    assert page.locator(LIVE).all_text_contents() == before


def test_the_team_divides_the_calendar(show, demo):
    page = show(demo)
    page.get_by_label("Engineers").fill("4")
    choose(page, "SYCL")
    expected = words.weeks(demo.estimates["sycl"].tuned.likely / 4)
    expect(page.locator("#calendar b")).to_have_text(expected)
    page.get_by_label("Engineers").fill("0")
    expect(page.locator("#calendar")).not_to_contain_text("∞")


def test_two_kinds_of_hardware_share_their_rates(show):
    page = show(cudascope.scan(DEMO, targets=["hip", "hip:rdna"], cache=False, jobs=1))
    assert len(set(page.locator(".switch label").all_inner_texts())) == 2
    fields = page.locator("input[name='hip.setup']")
    fields.first.fill("3")
    expect(fields.last).to_have_value("3")


def test_code_without_cuda(show, scan):
    page = show(scan({"main.cpp": "int main() { return 0; }\n"}))
    expect(page.locator("#kernels")).to_contain_text("no CUDA kernel")
    assert "NaN" not in page.locator("main").inner_text()
