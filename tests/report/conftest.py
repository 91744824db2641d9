import os
import shutil
from itertools import count

import pytest
from commandline import DEMO
from playwright.sync_api import sync_playwright

import cudascope
from cudascope.render.report import html

_OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
]


@pytest.fixture(scope="session")
def demo():
    return cudascope.scan(DEMO, cache=False, jobs=1)


# Only one Playwright can run at a time, so it doesn't outlive the module.
@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=_OFFLINE)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report, or a text of HTML. Any request, console message or dialog fails the test."""
    contexts, trouble, numbers = [], [], count()

    def open_page(report, *, width=1280, **options):
        file = tmp_path / f"page{next(numbers)}.html"
        file.write_bytes((report if isinstance(report, str) else html.render(report)).encode())
        viewport = {"width": width, "height": 900}
        contexts.append(browser.new_context(viewport=viewport, offline=True, **options))
        page = contexts[-1].new_page()
        page.on("request", lambda r: r.url == file.as_uri() or trouble.append(r.url))
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        page.goto(file.as_uri())
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert trouble == []
