"""The page in Chromium. Expected figures come from the assessment, so new rates break nothing."""

import pytest
from commandline import CLEAN, DEMO
from playwright.sync_api import expect

import cudascope
from cudascope.model.hazard import Effect
from cudascope.render import words
from cudascope.render.report.causes import root_causes

SCRIPTS = pytest.mark.parametrize("scripts", [True, False], ids=["scripts", "no scripts"])


def listed(page):
    return page.locator(".kernels th summary:visible").all_text_contents()


def row(page, name):
    return page.locator(".kernels > tbody", has=page.locator(f"summary:text-is('{name}')"))


def choose(page, target):
    page.get_by_role("radio", name=target, exact=True).check()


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
    expect(kernel.locator("svg.t0")).to_be_hidden()
    kernel.locator("th summary").click()
    expect(kernel.locator("svg.t0")).to_be_visible()
    for kind, text in (
        ("launcher", "upload_normalized"),
        ("kernel", "normalize_rows"),
        ("helper", "warp_reduce_sum"),
        ("hazard", "warp-size-mixed"),
    ):
        expect(kernel.locator(f"svg.t0 .{kind}", has_text=text)).to_be_visible()
    expect(kernel.locator(".legend")).to_contain_text("launch")
    expect(kernel.locator("ol.evidence")).to_contain_text("include/vecsearch/common.cuh:8")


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
    expect(kernel.locator("svg.t0")).to_be_in_viewport()
    kernel.get_by_role("link", name="Fix").last.click()
    expect(page.locator(".cause:focus-within .fix")).to_be_in_viewport()


def test_a_link_from_outside_chooses_its_target(show, demo):
    page = show(demo)
    page.evaluate("location.hash = document.querySelector('.t2 .cause').id")
    expect(page.get_by_role("radio", name="Metal")).to_be_checked()
    expect(page.locator(".t2 .cause .fix").first).to_be_in_viewport()


def test_a_long_table_shows_more_on_request(show, scan):
    page = show(scan("".join(CLEAN.replace("fill", f"fill{n}") for n in range(50))))
    assert len(listed(page)) == 40
    page.get_by_role("button", name="Show the other 10").click()
    assert len(listed(page)) == 50


def test_the_bar_marks_the_section_that_it_led_to(show, demo):
    page = show(demo)
    page.set_viewport_size({"width": 1280, "height": 1500})
    for link in page.locator(".bar nav a").all():
        link.click()
        expect(link).to_have_attribute("aria-current", "true")


def test_the_keyboard_is_enough(show, demo):
    page = show(demo)
    for _ in range(page.locator(".bar a").count() + 1):
        page.keyboard.press("Tab")
    page.keyboard.press("ArrowRight")
    expect(page.get_by_role("radio", name="SYCL")).to_be_checked()
    page.get_by_role("button", name="Weeks").focus()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator(".picture.t1").first).to_be_visible()


@pytest.mark.parametrize("width", [360, 1280])
@SCRIPTS
def test_the_first_screen_names_the_cheapest_target(show, width, scripts):
    found = cudascope.scan(DEMO, targets=["metal", "webgpu", "sycl", "hip"], cache=False, jobs=1)
    page = show(found, width=width, java_script_enabled=scripts)
    tuned, lede = found.estimates["hip"].tuned, page.locator(".lede")
    assert lede.inner_text().startswith("HIP is the cheapest")
    assert f"range of {words.weeks(tuned.low)} to {words.weeks(tuned.high)}" in lede.inner_text()
    assert sum(lede.bounding_box()[key] for key in ("y", "height")) < 500
    expect(page.get_by_role("radio", name="HIP")).to_be_checked()
    expect(page.locator(".who b").first).to_have_text("HIP")


@SCRIPTS
def test_the_rest_of_a_list_opens(show, scan, scripts):
    helper = "__device__ int vote(int x) { unsigned votes = __ballot(x); return votes; }\n"
    kernels = (f"__global__ void k{n}(int* out) {{ out[0] = vote({n}); }}\n" for n in range(38))
    cause = (
        show(scan(helper + "".join(kernels)), java_script_enabled=scripts).locator(".cause").first
    )
    expect(cause.locator("a.name:visible")).to_have_count(8)
    cause.get_by_text("and 30 more").click()
    expect(cause.locator("a.name:visible")).to_have_count(38)


def test_the_cause_that_led_to_a_kernel_is_marked_there(show, demo):
    page = show(demo)
    cause = page.locator(".cause:visible").first
    cause.locator("a.name").first.click()
    expect(page.locator(".evidence .opened:visible a")).to_have_attribute(
        "href", f"#{cause.get_attribute('id')}"
    )


@pytest.mark.parametrize("width", [400, 1280])
def test_sticky_bars_hide_neither_the_focus_nor_the_column_heads(show, demo, width):
    page = show(demo, width=width)
    is_covered = """element => {
        const {left, top} = element.getClientRects()[0];
        return !element.contains(document.elementFromPoint(left + 4, top + 4));
    }"""
    page.locator(".ledger input:visible").last.focus()
    for _ in range(45):
        page.keyboard.press("Shift+Tab")
        assert not page.evaluate(f"({is_covered})(document.activeElement)")
    for table in page.locator(".kernels, .ledger:has(thead:visible)").all():
        table.evaluate("table => scrollBy(0, table.getBoundingClientRect().top + 150)")
        assert not table.locator("thead th").first.evaluate(is_covered)


def test_code_without_cuda(show, scan):
    page = show(scan({"main.cpp": "int main() { return 0; }\n"}))
    expect(page.locator("#kernels")).to_contain_text("no CUDA kernel")
    assert "NaN" not in page.locator("main").inner_text()
