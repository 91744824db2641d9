"""One small interface to a tab in Chromium and in Firefox.

Playwright drives only its own build of Firefox, so Selenium drives Debian's.
"""

from contextlib import contextmanager

from commandline import tool
from selenium import webdriver
from selenium.webdriver.common.by import By

#: The pages are files, so Firefox has no business on the network.
_OFFLINE = {
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.trr.mode": 5,
}


class ChromiumTab:
    def __init__(self, page):
        self._page = page
        self.open, self.reload = page.goto, page.reload
        self.back, self.forward = page.go_back, page.go_forward

    def run(self, expression):
        return self._page.evaluate(expression)

    def click(self, selector):
        self._page.locator(f"{selector} >> visible=true").first.click()

    def type(self, selector, text):
        self._page.locator(f"{selector} >> visible=true").first.fill(text)


class FirefoxTab:
    def __init__(self, driver):
        self._driver = driver
        self.open, self.reload = driver.get, driver.refresh
        self.back, self.forward = driver.back, driver.forward

    def run(self, expression):
        return self._driver.execute_script(f"return {expression}")

    def click(self, selector):
        self._reach(selector).click()

    def type(self, selector, text):
        field = self._reach(selector)
        self._driver.execute_script("arguments[0].select()", field)
        field.send_keys(text)

    def _reach(self, selector):
        """Selenium would scroll the first that shows to the window's edge, under a sticky bar."""
        found = self._driver.find_elements(By.CSS_SELECTOR, selector)
        script = """const element = arguments[0].find((each) => each.checkVisibility());
            if (!element.closest('.bar')) element.scrollIntoView({block: 'center'});
            return element"""
        return self._driver.execute_script(script, found)


@contextmanager
def firefox():
    options = webdriver.FirefoxOptions()
    options.binary_location = tool("firefox-esr")
    for argument in ("--headless", "--width=1280", "--height=900"):
        options.add_argument(argument)
    for name, value in _OFFLINE.items():
        options.set_preference(name, value)
    with webdriver.Firefox(options, webdriver.FirefoxService(tool("geckodriver"))) as driver:
        yield FirefoxTab(driver)
