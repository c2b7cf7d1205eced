"""Chromium, through Playwright, and Firefox, through Selenium, behind the same few methods.

Without them, tests are skipped. With CI and CBD_BROWSER=1 set, a missing browser is a failure.
"""

import json
import os
import re
import shutil
import time
import zlib
from base64 import b64decode
from importlib.util import find_spec

import pytest

PATIENCE = 60  # seconds
QUIET_FIREFOX = {
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "app.update.enabled": False,
    "app.normandy.enabled": False,
    "browser.region.network.url": "",
    "datareporting.policy.dataSubmissionEnabled": False,
    "toolkit.telemetry.enabled": False,
}
MIDDLE = """([selector, across, down]) => {
    const element = document.querySelector(selector);
    if (!element.closest("main")) element.scrollIntoView({block: "nearest"});
    const box = element.getBoundingClientRect();
    return [box.x + across * box.width, box.y + down * box.height];
}"""


def data_of(page):
    """What a page holds for its script."""
    [packed] = re.findall(r'type="text/plain">(.*?)<', page)
    return json.loads(zlib.decompress(b64decode(packed)))


def drawings_in(page):
    return "".join(data_of(page)["drawings"])


def require(module, *programs):
    paths = [next(filter(None, map(shutil.which, names.split())), None) for names in programs]
    if not (find_spec(module) and all(paths)):
        required = os.environ.get("CI") and os.environ.get("CBD_BROWSER") == "1"
        (pytest.fail if required else pytest.skip)(f"needs {module}, and on PATH {programs}")
    return paths


class Browser:
    """Each action waits until the page has computed what it shows."""

    def wait(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not self.js(f"() => Boolean({condition})"):
            assert time.monotonic() < deadline and not self.complaints, (condition, self.complaints)
            time.sleep(0.01)

    def settle(self):
        self.wait("globalThis.session && side.ariaBusy === 'false'")

    def open(self, address):
        self.go(address)
        self.settle()

    def texts(self, selector):
        return self.js(
            "all => [...document.querySelectorAll(all)].map(x => x.textContent)", selector
        )

    def text(self, selector):
        [text] = self.texts(selector)
        return text

    def get(self, selector, expression):
        return self.js(f"selector => document.querySelector(selector).{expression}", selector)

    def box(self, selector):
        return self.get(selector, "getBoundingClientRect().toJSON()")

    def point(self, selector, across=0.5, down=0.5):
        return self.js(MIDDLE, [selector, across, down])

    def drag(self, *points):
        self.stroke(points)
        self.settle()

    def click(self, selector, across=0.5, down=0.5):
        self.drag(self.point(selector, across, down))

    def hover(self, selector, across=0.5, down=0.5):
        self.move(self.point(selector, across, down))
        return self.text("#tip")

    def press(self, *keys):
        for key in keys:
            self.key(key)
            self.settle()

    def enter(self, selector, words):
        """Type into a field, and leave it."""
        self.get(selector, "focus()")
        self.get(selector, "select()")
        for key in [*str(words), "Enter"]:
            self.key(key)
        self.get(selector, "blur()")


class Chromium(Browser):
    def __init__(self):
        [path] = require("playwright", "chromium chromium-browser")
        from playwright.sync_api import sync_playwright

        self.playwright = sync_playwright().start()
        self.browser = self.playwright.chromium.launch(executable_path=path)
        self.page = self.browser.new_page(offline=True, has_touch=True)
        self.complaints = []
        self.page.on("console", lambda message: self.complaints.append(message.text))
        self.page.on("pageerror", lambda error: self.complaints.append(error.stack))
        self.page.on("request", self.requested)
        self.go = self.page.goto
        self.js = self.page.evaluate
        self.key = self.page.keyboard.press

    def requested(self, request):
        """A page asks for nothing but its own file, and the worker that it holds."""
        if not (request.is_navigation_request() or request.url.startswith("blob:")):
            self.complaints.append(request.url)

    def resize(self, width, height):
        self.page.set_viewport_size({"width": width, "height": height})

    def move(self, point):
        self.page.mouse.move(*point)

    def stroke(self, points):
        self.move(points[0])
        self.page.mouse.down()
        for point in points[1:]:
            self.move(point)
        self.page.mouse.up()

    def enter_frame(self):
        self.js = self.page.frames[1].evaluate

    def leave_frame(self):
        self.js = self.page.evaluate

    def close(self):
        self.browser.close()
        self.playwright.stop()


class Firefox(Browser):
    def __init__(self):
        path, driver = require("selenium", "firefox-esr firefox", "geckodriver")
        from selenium import webdriver

        options = webdriver.FirefoxOptions()
        options.binary_location = path
        options.add_argument("-headless")
        for name, value in QUIET_FIREFOX.items():
            options.set_preference(name, value)
        self.driver = webdriver.Firefox(options, webdriver.FirefoxService(driver))
        self.actions = lambda: webdriver.ActionChains(self.driver, duration=0)
        self.keys = webdriver.Keys
        self.complaints = []
        self.go = self.driver.get
        self.leave_frame = self.driver.switch_to.default_content

    def js(self, function, argument=None):
        """The result comes as text, since geckodriver would round a number's last digit."""
        script = f"return JSON.stringify(({function})(arguments[0]) ?? null)"
        return json.loads(self.driver.execute_script(script, argument))

    def key(self, key):
        name = key.upper().replace("ARROW", "ARROW_")
        self.actions().send_keys(key if len(key) == 1 else getattr(self.keys, name)).perform()

    def resize(self, width, height):
        self.driver.set_window_size(width, height + self.js("() => outerHeight - innerHeight"))

    def move(self, point):
        self.stroke([point], pressed=False)

    def stroke(self, points, pressed=True):
        actions = self.actions()
        mouse = actions.w3c_actions.pointer_action
        for i, point in enumerate(points):
            mouse.move_to_location(*map(round, point))
            if pressed and i == 0:
                mouse.pointer_down()
        if pressed:
            mouse.pointer_up()
        actions.perform()

    def enter_frame(self):
        self.driver.switch_to.frame(0)

    def close(self):
        self.driver.quit()
