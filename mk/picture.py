"""Takes a picture of a report's summary: `picture.py REPORT PICTURE`."""

import shutil
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

WIDTH = 1200
MARGIN = 16


def take(report: Path, picture: Path) -> None:
    chromium = shutil.which("chromium") or sys.exit("chromium is not on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=["--disable-lcd-text", "--font-render-hinting=none"]
        )
        page = browser.new_page(viewport={"width": WIDTH, "height": 1200})
        page.goto(report.resolve().as_uri())
        bottom = page.evaluate("document.querySelector('.key').getBoundingClientRect().bottom")
        clip = {"x": 0, "y": 0, "width": WIDTH, "height": round(bottom) + MARGIN}
        page.screenshot(path=picture, clip=clip)


if __name__ == "__main__":
    take(Path(sys.argv[1]), Path(sys.argv[2]))
