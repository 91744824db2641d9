"""A link, a reload and Back return to the same view, in Chromium and in Firefox."""

import browsers
import pytest

from cudascope.render.report import html

#: What the reader sees, but for the scroll.
VIEW = """(() => {
    const shown = (s) => [...document.querySelectorAll(s)].filter((e) => e.checkVisibility());
    return {
        target: document.querySelector('.switch :checked').value,
        open: shown('.cause[open], .kernels > tbody:has(th > [open])').map((e) => e.id),
        listed: shown('.kernels th summary').map((e) => e.textContent),
        fields: shown('main :is(input, select)').map((e) => e.value),
        lede: document.querySelector('.lede').innerText,
        calendar: document.querySelector('#calendar').textContent,
    };
})()"""
KERNEL = ".kernels > tbody[id^='k-select_above']"
NEIGHBOUR = ".kernels > tbody[id^='k-normalize_rows']"
#: What to click first, and then the link.
LINKS = {
    "bar to section": ([], "nav a:nth-child(7)"),
    "summary to section": ([], ".parts li:last-child a"),
    "heat map to kernel": ([], ".heat tr:nth-child(2) a"),
    "cause to kernel": ([], ".cause[open] a.name"),
    "kernel to cause": ([f"{KERNEL} summary"], f"{KERNEL} .evidence a"),
    "kernel to kernel": ([f"{NEIGHBOUR} summary"], f"{NEIGHBOUR} dd a.name"),
    "library to cause": ([], ".libraries td.t2 a"),
    "plan to cause": ([], ".plan .under > a"),
    "plan to kernel": ([], "#plan .notice a.name"),
}


@pytest.fixture(scope="module")
def firefox():
    with browsers.firefox() as tab:
        yield tab


@pytest.fixture(scope="module")
def report(demo):
    return html.render(demo)


@pytest.fixture(params=["chromium", "firefox"])
def tab(request, report, tmp_path):
    if request.param == "chromium":
        return browsers.ChromiumTab(request.getfixturevalue("show")(report))
    (tmp_path / "port.html").write_bytes(report.encode())
    found = request.getfixturevalue("firefox")
    found.open((tmp_path / "port.html").as_uri())
    return found


def view(tab):
    return tab.run(VIEW) | {"scroll": pytest.approx(tab.run("scrollY"), abs=2)}


def assert_shows(tab, expected):
    assert tab.run(VIEW) | {"scroll": tab.run("scrollY")} == expected


def open_afresh(tab, address):
    """As whoever is sent the link does, with nothing remembered."""
    tab.open("about:blank")
    tab.open(address)


def select(tab, selector, value):
    field = f"Object.assign(document.querySelector('{selector}'), {{value: '{value}'}})"
    tab.run(f"{field}.dispatchEvent(new Event('input', {{bubbles: true}}))")


def scroll_to(tab, selector):
    shown = f'[...document.querySelectorAll("{selector}")].find((e) => e.checkVisibility())'
    tab.run(f"{shown}.closest('main *')?.scrollIntoView({{block: 'center'}})")


def top(tab, selector):
    return tab.run(f'document.querySelector("{selector}").getBoundingClientRect().top')


@pytest.mark.parametrize("kind", LINKS)
def test_reload_and_back_from_a_link(tab, kind):
    first, link = LINKS[kind]
    for selector in ("#t2", *first):
        tab.click(selector)
    scroll_to(tab, link)
    before = view(tab)
    tab.click(link)
    after, address = view(tab), tab.run("location.href")
    assert after["target"] == "metal"
    assert tab.run("scrollY") != before["scroll"]
    tab.reload()
    assert_shows(tab, after)
    tab.back()
    assert_shows(tab, before)
    tab.forward()
    assert_shows(tab, after)
    open_afresh(tab, address)
    assert_shows(tab, after)


def test_the_address_holds_the_table_and_the_open_kernel(tab):
    tab.click("#t1")
    tab.type("#kernel-search", "src")
    select(tab, "#kernel-trait", "warp")
    tab.click("[data-sort='name'] button")
    tab.click(f"{KERNEL} summary")
    expected, address = view(tab), tab.run("location.href")
    assert 1 < len(expected["listed"]) < 10
    assert expected["listed"] == sorted(expected["listed"])
    tab.reload()
    assert_shows(tab, expected)
    open_afresh(tab, address)
    assert tab.run(VIEW) | {"scroll": expected["scroll"]} == expected
    assert 0 < top(tab, KERNEL) < 200


def test_a_closed_kernel_stays_closed(tab):
    tab.click(".heat a[href*='select_above']")
    tab.click(f"{KERNEL} summary")
    expected = view(tab)
    tab.reload()
    assert_shows(tab, expected)
    assert not any(name.startswith("k-") for name in expected["open"])


def test_back_undoes_a_change_of_target_and_keeps_the_edited_rates(tab):
    before = view(tab)
    tab.click("#t1")
    tab.type("[name='sycl.setup']", "0")
    tab.type("#team", "3")
    tab.click("#t0")
    tab.type("[name='hip.setup']", "40")
    edited = view(tab)
    assert edited["lede"].startswith("SYCL") and before["lede"].startswith("HIP")
    tab.reload()
    assert_shows(tab, edited)
    for step in (tab.back, tab.reload):
        step()
        assert (view(tab)["target"], view(tab)["lede"]) == ("sycl", edited["lede"])


def test_the_open_kernel_stays_in_view_when_the_target_changes(tab):
    select(tab, "#kernel-effect", "wrong")
    tab.click(f"{KERNEL} summary")
    before = top(tab, KERNEL)
    for target in ("#t2", "#t1", "#t0"):
        tab.click(target)
        assert "select_above" in view(tab)["listed"]
        assert top(tab, KERNEL) == pytest.approx(before, abs=2)


def test_an_address_that_names_nothing_shows_the_first_view(tab):
    expected, address = view(tab), tab.run("location.href").partition("#")[0]
    for fragment in ("target=cuda&open=k-gone,%22&at=nowhere&sort=x&profile=x&no.rate=1", "k3"):
        open_afresh(tab, f"{address}#{fragment}")
        assert_shows(tab, expected)
