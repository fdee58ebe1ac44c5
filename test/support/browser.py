"""Chromium from PATH, driven by Playwright."""

import shutil
from contextlib import contextmanager

PHONE, PHONE_SIDEWAYS, TABLET, DESKTOP = (390, 664), (844, 340), (820, 1100), (1440, 900)
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


def chromium_path():
    return next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium_path(), args=FLAGS)
        yield browser
        browser.close()


@contextmanager
def open_page(browser, link, size=DESKTOP, touch=False):
    """Fails at its end if a script threw, or the page broke its own content security policy."""
    errors = []
    with browser.new_context(viewport={"width": size[0], "height": size[1]}, has_touch=touch) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("console", lambda line: "Content Security Policy" in line.text and errors.append(line.text))
        page.goto(link)
        yield page
    assert not errors
