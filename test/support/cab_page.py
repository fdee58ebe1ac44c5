"""The cab page, as a person works it."""

import re
import time
from contextlib import contextmanager

from waiting import eventually

PATIENCE = 90  # s


def printed_link(child):
    def link():
        assert child.process.poll() is None, child.output
        return re.search(r"http://127\.0\.0\.1:\d+/[\w-]+/", child.output)

    return eventually(link, PATIENCE)[0]


class CabPage:
    """On a busy machine the page drops a hold, as it should when its link is slow, so holds are tried again."""

    def __init__(self, page):
        self.page = page
        page.set_default_timeout(1000 * PATIENCE)

    def text(self, name):
        return self.page.text_content(f"#{name}")

    @property
    def state(self):
        return self.page.get_attribute("body", "data-state")

    def within(self, seconds, condition):
        deadline = time.monotonic() + seconds
        while not (value := condition()) and time.monotonic() < deadline:
            self.page.wait_for_timeout(20)
        return value

    def until(self, condition):
        value = self.within(PATIENCE, condition)
        assert value, self.page.inner_text("body")
        return value

    def open(self, screen):
        self.page.click(f"[data-screen={screen}]")

    @contextmanager
    def holding(self, button, effect):
        """Enters once holding the button has had the effect."""
        deadline = time.monotonic() + PATIENCE
        while not self._press(button, effect):
            assert time.monotonic() < deadline, self.page.inner_text("body")
        yield
        self.page.mouse.up()

    def arm(self):
        with self.holding("arm", lambda: self.state in ("spraying", "paused")):
            pass

    def stop(self):
        self.page.tap("#stop")
        self.until(lambda: self.state in ("disarmed", "latched"))

    def _press(self, button, effect):
        self.page.mouse.up()
        self.until(lambda: effect() or self.page.is_enabled(f"#{button}"))
        if box := self.page.locator(f"#{button}").bounding_box():
            self.page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
            self.page.mouse.down()
        return self.within(4, effect)
