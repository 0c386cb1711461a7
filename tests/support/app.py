"""`armwright app` in a process of its own, and a person at its pages."""

import contextlib
import re
import signal
import subprocess
import sys
import time
from urllib.parse import urlsplit

from playwright.sync_api import expect, sync_playwright

from support import browsers

PATIENCE = 60
expect.set_options(timeout=1000 * PATIENCE)


@contextlib.contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield browsers.launch_chromium(playwright)


class Server:
    def __init__(self, folder):
        self.folder = folder
        self.start()

    def start(self, port=0):
        self.process = subprocess.Popen(
            [sys.executable, "-m", "armwright", "app", "--no-browser", "--port", str(port)],
            cwd=self.folder,
            stdout=subprocess.PIPE,
            stderr=(self.folder.parent / "errors.txt").open("ab"),
            text=True,
        )
        self.address = re.search(r"http\S+", self.process.stdout.readline())[0]
        parts = urlsplit(self.address)
        self.host, self.origin, self.query = parts.netloc, f"http://{parts.netloc}", parts.query

    def start_again(self):
        """At the same address, as a user's app does, and with a new token."""
        self.start(urlsplit(self.address).port)

    @contextlib.contextmanager
    def stalled(self):
        """It answers nothing meanwhile, and keeps its connections."""
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    def stop(self, how=signal.SIGINT):
        self.process.send_signal(how)
        self.process.communicate(timeout=PATIENCE)

    @property
    def errors(self):
        return (self.folder.parent / "errors.txt").read_text()


class Visitor:
    """One tab. `trouble` has its script errors and its requests to anywhere else."""

    def __init__(self, context, server, path="/"):
        self.server, self.page, self.trouble = server, context.new_page(), []
        self.page.set_default_timeout(1000 * PATIENCE)
        self.page.on("pageerror", self._note_error)
        self.page.on("request", self._check)
        self.page.on("websocket", self._check)
        self.page.on("console", self._hear)
        self.enter(path)

    def _note_error(self, error):
        """Firefox reports a WebSocket that is refused or cut as if it were a script's error."""
        if f" ws://{self.server.host}/" not in str(error):
            self.trouble.append(str(error))

    def _check(self, request):
        parts = urlsplit(request.url)
        if parts.scheme not in ("data", "blob", "about") and parts.netloc != self.server.host:
            self.trouble.append(request.url)

    def _hear(self, message):
        if "Content Security Policy" in message.text:  # A request that was never made.
            self.trouble.append(message.text)

    def enter(self, path):
        self.page.goto(f"{self.server.origin}{path}?{self.server.query}")
        self.settle()

    def go(self, name):
        self.page.get_by_role("link", name=name, exact=True).click()
        expect(self.page).to_have_title(f"{name} · Armwright")
        self.settle()

    def reload(self):
        self.page.reload()
        self.settle()

    def settle(self):
        self.page.wait_for_function(
            "window.did_handshake && (window.connection?.isReady() ?? true)"
        )

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def press(self, *names):
        for name in names:
            self.button(name).click()

    def tab(self, name):
        self.page.get_by_role("tab", name=name).click()

    def field(self, label):
        return self.page.get_by_label(label, exact=True)

    def type(self, label, text):
        self.field(label).click()
        self.page.keyboard.press("Control+a")
        self.page.keyboard.type(str(text))
        self.page.keyboard.press("Tab")

    def choose(self, label, option):
        self.page.locator(".q-select").filter(has=self.field(label)).click()
        self.page.get_by_role("option", name=option, exact=True).click()

    def example(self, name):
        self.press("Examples")
        self.page.locator(".q-menu").get_by_text(name, exact=True).click()
        expect(self.page.locator(".code .q-select")).to_contain_text(name)

    def slide(self, label, share):
        """By dragging."""
        bar, mouse = self.field(f"{label} slider"), self.page.mouse
        bar.hover()
        box = bar.bounding_box()
        mouse.down()
        mouse.move(box["x"] + share * box["width"] + 8, box["y"] + box["height"] / 2, steps=4)
        mouse.up()

    def swipe(self, x, y, up):
        """With a real touch, by so many pixels. Only Chromium can."""
        session = self.page.context.new_cdp_session(self.page)
        session.send("Emulation.setTouchEmulationEnabled", {"enabled": True})
        for kind, share in (("touchStart", 0), ("touchMove", 0.5), ("touchMove", 1)):
            points = [{"x": x, "y": y - share * up}]
            session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    def write(self, name, text):
        """In place of all that the editor has."""
        self.page.locator(".cm-content").click()
        self.page.keyboard.press("Control+a")
        self.insert(text)
        self.until(lambda: (self.server.folder / name).read_text() == text)

    def insert(self, text):
        """At the caret, all at once."""
        browsers.insert_text(self.page, text)

    def upload(self, *paths):
        self.choose_files(lambda: self.press("Open URDF or MJCF…"), *paths)

    def choose_files(self, action, *paths):
        """In the dialog that `action()` opens."""
        with self.page.expect_file_chooser() as chooser:
            action()
        chooser.value.set_files(paths)

    def choose_folder(self, action, folder):
        """In the dialog that `action()` opens."""
        with self.page.expect_file_chooser() as chooser:
            action()
        browsers.choose_folder(chooser.value, folder)

    def download(self, action):
        """The name and the bytes of the file that `action()` downloads. It may not be empty."""
        return browsers.download(self.page, action, self.until)

    def sees(self, selector, text):
        expect(self.page.locator(selector).filter(has_text=text).first).to_be_visible()

    def text(self, selector):
        return self.page.locator(selector).first.inner_text()

    def tip(self):
        text = self.page.locator(".figures", has_text="Tip").text_content()
        return [float(x) for x in re.findall(r"\b[xyz] (-?[\d.]+)", text)]

    def view(self, expression):
        """Of the 3D view, which is `v`."""
        self.page.wait_for_function("document.querySelector('.view')?.view?.links")
        return self.page.evaluate(f"(v => {expression})(document.querySelector('.view').view)")

    def until(self, condition):
        end = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < end, self.text("body")
            self.page.wait_for_timeout(50)
