"""Makes the pictures of app.md. With a folder, puts every view there, at two sizes, to look over.

Run it from the repository's root. It needs the `test` extra, and Chromium on the path.
"""

import argparse
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, "tests")
from support.app import Server, Visitor, chromium
from support.editing import file_menu

MANUAL = ("arm", "paint", "verify", "drive")


def arm(user):
    user.sees(".figures", "Tip")
    yield "arm-first"
    user.press("Add joint")
    user.choose("type 3", "slider")
    user.page.wait_for_timeout(1000)
    for label, text in {"name 3": "lift", "range 3": "0, 15", "d 1": 25, "alpha 2": 180}.items():
        user.type(label, text)
    user.page.wait_for_timeout(2000)
    user.type("shoulder", -20)
    user.type("lift", 12)
    yield "arm"
    user.press("Masses")
    yield "arm-masses"
    user.press("Geometry")
    user.choose("Arm", "rover (bundled)")
    user.sees(".joint-list", "revolute")
    yield "arm-described"


def paint(user):
    user.go("Paint")
    yield "paint-first"
    user.press("Flat out")
    run_example(user, "2-move-solved.mc")
    yield "paint"
    for name in ("Set-up", "Jog", "Plots"):
        user.tab(name)
        yield f"paint-{name.lower()}"
    run_example(user, "3-polynomials-solved.mc")
    run_example(user, "4-jacobian-solved.mc")
    user.press("Compare runs")
    yield "paint-compare"
    user.press("Close")
    run_example(user, "7-torque.mc")
    yield "paint-dynamics"
    user.press("Calls")
    yield "paint-calls"
    user.page.keyboard.press("Escape")


def run_example(user, name):
    user.example(name)
    user.press("Run")
    user.sees(".clock", "finished")


def verify(user):
    user.go("Verify")
    yield "verify-first"
    user.press("Run")
    user.sees(".verdict", "PASS")
    yield "verify"
    user.tab("Replay")
    yield "verify-replay"
    user.tab("Report")
    user.page.locator(".cm-content").focus()
    user.page.keyboard.type("# A change.\n")
    user.sees(".verdict", "Out of date")
    yield "verify-outdated"
    file_menu(user, "Earlier versions…")
    yield "verify-versions"
    user.press("Close")
    file_menu(user, "Rename…")
    yield "verify-rename"
    user.press("Cancel")
    with user.server.stalled():
        user.page.locator(".cm-content").focus()
        user.page.keyboard.type("# Typed in a stall.\n")
        user.sees(".no-connection", "No connection")
        yield "verify-stalled"


def drive(user):
    user.go("Drive")
    user.sees(".state", "HOLDING")
    yield "drive"
    user.press("End effector", "E-STOP")
    user.tab("Joystick")
    yield "drive-stopped"
    user.press("Run the gate")
    user.sees(".verdict", "PASS")
    yield "drive-gate"
    user.press("Close", "Motors off", "New")
    user.sees(".findings", "No errors")
    yield "drive-file"


def shoot(browser, width, height, path_of):
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "robots").mkdir()
        server = Server(Path(scratch, "robots"))
        context = browser.new_context(viewport={"width": width, "height": height})
        try:
            user = Visitor(context, server)
            for tour in (arm, paint, verify, drive):
                for name in tour(user):
                    if path := path_of(name):
                        user.page.mouse.move(width / 2, 10)
                        user.page.wait_for_timeout(2500)
                        user.page.screenshot(path=path)
        finally:
            context.close()
            server.stop()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path)
    folder = parser.parse_args().folder
    with chromium() as browser:
        if folder:
            for w, h in ((1024, 720), (1600, 900)):
                shoot(browser, w, h, lambda name, w=w: folder / f"{name}-{w}.png")
        else:
            shoot(browser, 1600, 900, lambda name: name in MANUAL and f"docs/images/app-{name}.png")
