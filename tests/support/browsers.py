"""Chromium and Firefox under Playwright, and the things that they do differently."""

import base64
import contextlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

# The shell has the same engine, and opens a page with about two thirds of the work.
_CHROMIUMS = ("chromium-headless-shell", "chromium", "chromium-browser")
CHROMIUM = next(filter(None, map(shutil.which, _CHROMIUMS)), None)
FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
XVFB = shutil.which("Xvfb")
FIREFOX_PREFERENCES = {
    # No requests of its own. Playwright switches off updates and telemetry.
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "dom.push.connection.enabled": False,
    "browser.region.network.url": "",
    # For a relay to the app, for pasting, and for a download that leaves the focus alone.
    "network.proxy.allow_hijacking_localhost": True,
    "dom.events.testing.asyncClipboard": True,
    "browser.download.alwaysOpenPanel": False,
}
GIVE_FOLDER = """(input, files) => {
  const chosen = new DataTransfer();
  for (const [path, base64] of files) {
    const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
    const file = new File([bytes], path.split("/").at(-1));
    chosen.items.add(Object.defineProperty(file, "webkitRelativePath", { value: path }));
  }
  input.files = chosen.files;
  input.dispatchEvent(new Event("input", { bubbles: true }));
  input.dispatchEvent(new Event("change", { bubbles: true }));
}"""


def launch_chromium(playwright):
    flags = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
    flags.append("--js-flags=--no-opt --no-maglev")  # A test ends before optimised code pays off.
    return playwright.chromium.launch(executable_path=CHROMIUM, args=flags)


@contextlib.contextmanager
def firefox(playwright):
    """The stock Firefox, by WebDriver BiDi. Even headless, it needs an X display for WebGL."""
    with _display() as display, tempfile.TemporaryDirectory() as downloads:
        browser = playwright.firefox.launch(
            channel="moz-firefox",
            executable_path=FIREFOX,
            firefox_user_prefs=FIREFOX_PREFERENCES,
            downloads_path=downloads,
            # Without the second, Firefox ignores the preference for the settings server.
            env=os.environ | {"DISPLAY": display, "MOZ_REMOTE_SETTINGS_DEVTOOLS": "1"},
        )
        browser.downloads = Path(downloads)
        with browser:
            yield browser


@contextlib.contextmanager
def _display():
    command = [XVFB, "-displayfd", "1", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield f":{int(server.stdout.readline())}"
        finally:
            server.terminate()


def is_firefox(page):
    return page.context.browser.browser_type.name == "firefox"


def insert_text(page, text):
    """At the caret, all at once. In Firefox Playwright only imitates that, so this pastes."""
    if not is_firefox(page):
        page.keyboard.insert_text(text)
    elif text:
        page.evaluate("text => navigator.clipboard.writeText(text)", text)
        page.keyboard.press("Control+v")
    else:
        page.keyboard.press("Delete")


def download(page, action, until):
    """The name and the bytes of the file that `action()` downloads."""
    if not is_firefox(page):
        with page.expect_download() as started:
            action()
        return started.value.suggested_filename, started.value.path().read_bytes()

    # Playwright misses Firefox's download of a blob, so this watches the folder.
    folder = page.context.browser.downloads
    for earlier in folder.iterdir():
        earlier.unlink()  # Firefox would number a name that is taken.

    def is_complete():
        files = list(folder.iterdir())
        return len(files) == 1 and files[0].suffix != ".part" and files[0].stat().st_size > 0

    action()
    until(is_complete)
    (file,) = folder.iterdir()
    return file.name, file.read_bytes()


def choose_folder(chooser, folder):
    """Firefox can't be told to choose a folder, so its page is given the files by a script."""
    if not is_firefox(chooser.page):
        chooser.set_files(folder)
        return
    files = [
        (path.relative_to(folder.parent).as_posix(), base64.b64encode(path.read_bytes()).decode())
        for path in sorted(folder.rglob("*"))
        if path.is_file()
    ]
    chooser.element.evaluate(GIVE_FOLDER, files)
