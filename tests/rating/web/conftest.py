from urllib.parse import quote

import pytest

# Drawing the figures is most of a page's cost, and waiting for the clip most of its time.
HASTEN = """
window.requestAnimationFrame = (paint) => setTimeout(paint, 500);
addEventListener("DOMContentLoaded", () => {
  document.querySelector("audio").defaultPlaybackRate = 8;
  for (const canvas of document.querySelectorAll("canvas")) canvas.hidden = %s;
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
def profile(browser):
    """Its tabs share their cookies, as a rater's do."""
    return browser.new_context(has_touch=True)


@pytest.fixture
def visit(profile):
    """Opens a study in a new tab. No page may raise an error or ask for another address."""
    faults = []

    def open_tab(link, rater=None, phone=False, drawn=False):
        page = profile.new_page()
        page.set_viewport_size({"width": 360 if phone else 800, "height": 640})
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda r: r.url.startswith((link, "data:", "blob:")) or faults.append(r))
        page.add_init_script(HASTEN % ("false" if drawn else "true"))
        page.goto(f"{link}?rater={quote(rater)}" if rater else link)
        tab = Tab(page)
        tab.wait()
        return tab

    profile.clear_cookies()
    yield open_tab
    for page in profile.pages:
        page.close()
    assert not faults
