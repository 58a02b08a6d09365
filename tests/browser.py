"""Debian's Chromium, driven by Playwright."""

import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright
from project import needs

HOSTILE = "</script><img src=x onerror=\"document.title='run'\"><!--{{ 1 }}\x1b[2J\u202e"
AS_SHOWN = HOSTILE.replace("\x1b", "\\x1b").replace("\u202e", "\\u202e")
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "color_scheme": "dark"}
# Chromium would otherwise spend more on its own toolbar and spare processes than on our pages.
_LEAN = [
    "--disable-gpu",
    "--disable-software-rasterizer",
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI,"
    "PreloadTopChromeWebUI,SpareRendererForSitePerProcess",
]
_VIOLATIONS = """async () => (await axe.run({resultTypes: ["violations"], selectors: false}))
    .violations.map(({id, nodes}) => [id, nodes.slice(0, 3).map(({html}) => html)])"""

# A notice goes after some seconds, which a loaded machine may take to look at it.
_NO_LONG_TIMERS = """{
    const usual = setTimeout;
    window.setTimeout = (act, delay, ...rest) => (delay > 5000 ? 0 : usual(act, delay, ...rest));
}"""

in_browser = needs("chromium")
expect.set_options(timeout=60_000)  # patient enough for a loaded machine


@pytest.fixture(scope="module")
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_LEAN)
        yield browser
        browser.close()


@pytest.fixture
def visit(chromium):
    """Opens a URL as a new person. No page may throw, break its policy, or fetch from elsewhere."""
    contexts, faults = [], []

    def visit(url, **options):
        contexts.append(chromium.new_context(**options))
        page, own = contexts[-1].new_page(), (url.partition("#")[0], "data:")
        page.set_default_timeout(60_000)
        page.add_init_script(_NO_LONG_TIMERS)
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", lambda said: "Policy" in said.text and faults.append(said.text))
        page.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent.url))
        page.goto(url)
        return page

    yield visit
    for context in contexts:
        context.close()
    assert faults == []


def assert_accessible(page):
    """By axe-core's rules, and with nothing that makes the page scroll sideways."""
    if not page.evaluate("'axe' in window"):
        page.evaluate(Axe().axe_script)
    assert page.evaluate(_VIOLATIONS) == []
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
