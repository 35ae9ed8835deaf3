import shutil
from urllib.parse import quote

import pytest

# Drawing the figures is most of a page's cost, and waiting for the clip most of its time.
HASTEN = """
addEventListener("DOMContentLoaded", () => {
  document.querySelector("audio").defaultPlaybackRate = 8;
  for (const canvas of document.querySelectorAll("canvas")) canvas.hidden = true;
});
"""


class Tab:
    """The voting page, used as a rater would."""

    def __init__(self, page):
        self.page = page

    def wait(self):
        self.page.wait_for_selector("body[aria-busy=false]")
        if self.page.is_visible("#play"):
            self.page.click("#play")
            self.page.wait_for_selector("#answers button:enabled")

    def press(self, key):
        self.wait()
        self.page.keyboard.press(key)
        self.wait()

    def answer(self, key="ArrowLeft", attentive=True):
        self.wait()
        if "Attention check" in (question := self.page.inner_text("#question")):
            key = f"Arrow{question.split()[-1]}" if attentive else "ArrowDown"
        self.press(key)

    def finish(self):
        while self.page.inner_text("#count") != "Finished":
            self.answer()

    def sees(self, selector, text):
        self.page.locator(selector, has_text=text).wait_for()

    def call_oneself(self, name):
        self.page.fill("#rater", name)
        with self.page.expect_response("**/api/name"):
            self.page.keyboard.press("Enter")

    def raters(self):
        return [row.split("\t") for row in self.page.locator("#raters tbody tr").all_inner_texts()]


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])
        yield browser
        browser.close()


@pytest.fixture
def visit(browser):
    """Opens a study in a fresh profile, or `beside` another tab. No page may raise or call out."""
    faults = []

    def open_tab(link, rater=None, phone=False, beside=None, hastened=True):
        size = {"width": 360, "height": 640} if phone else {"width": 800, "height": 500}
        context = beside.page.context if beside else None
        page = (context or browser.new_context(viewport=size, has_touch=phone)).new_page()
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda r: r.url.startswith((link, "data:", "blob:")) or faults.append(r))
        if hastened:
            page.add_init_script(HASTEN)
        page.goto(f"{link}?rater={quote(rater)}" if rater else link)
        tab = Tab(page)
        tab.wait()
        return tab

    yield open_tab
    for context in browser.contexts:
        context.close()
    assert not faults
