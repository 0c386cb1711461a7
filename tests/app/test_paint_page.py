import re
import subprocess
import sys

import numpy as np
import pytest
from support.painting import counting, download_canvas, pixels, visit_program

from armwright import lab
from armwright.app.arm.dh_table import NEW_ARM

MARKUP = "<img src=x onerror=alert(1)><b>!</b>"
ENDLESS = "int main() {\n    while (true) {}\n}\n"
pytestmark = pytest.mark.usefixtures("small_views")


def ticks(user):
    return int(re.search(r"tick (\d+)", user.text(".clock"))[1])


def test_a_program_is_mended_stepped_and_paints_what_the_command_line_paints(visit, folder):
    name = "2-move-solved.mc"
    user = visit("/paint")
    user.example(name)
    user.tab("Set-up")
    before = user.view("v.canvas[0]")
    user.type("Canvas x", 28)
    user.slide("Canvas y", 0.55)
    user.until(lambda: (now := user.view("v.canvas[0]"))[0] == 28 and now[1] != before[1])
    user.tab("Canvas")
    canvas_y = user.field("Canvas y")
    user.until(lambda: f"position: [28.0, {canvas_y.input_value()}" in user.text(".cm-content"))

    sound = (folder / name).read_text()
    lines = sound.splitlines(keepends=True)
    line = max(i for i, text in enumerate(lines) if "gun_off(" in text)
    user.write(name, sound.replace(lines[line], lines[line].replace("gun_off", "gun_of")))
    user.press("Run")
    user.sees(".console", re.compile(rf"{line + 1}.*Did you mean 'gun_off'", re.S))
    user.sees(".mistake", "gun_of")
    user.page.locator(".mistake").click()  # Past the line's end.
    for key in ("ArrowLeft", "ArrowLeft", "ArrowLeft", "f"):
        user.page.keyboard.press(key)
    user.until(lambda: (folder / name).read_text() == sound)
    user.until(lambda: not user.page.locator(".mistake").count())

    user.press("1×", "Run")
    user.until(lambda: "running" in user.text(".clock") and ticks(user) > 3)
    user.press("Pause")
    user.sees(".clock", "paused")
    user.page.wait_for_timeout(700)
    paused = ticks(user)
    for count in (1, 2):
        user.press("Step")
        user.sees(".clock", f"tick {paused + count} ")
    user.reload()
    user.sees(".clock", re.compile(rf"paused\s+tick {paused + 2} "))
    user.press("Flat out", "Resume")
    user.sees(".clock", "finished")
    user.sees(".scores", "straightness")

    _, downloaded = download_canvas(user)
    command = [sys.executable, "-m", "armwright", "paint", name]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    expected = (folder / "2-move-solved.png").read_bytes()
    assert downloaded == expected
    assert pixels(expected).shape == (200, 400, 3) and pixels(expected).min() == 0

    def texture():
        return pixels(bytes(user.view(read)))

    read = "[...atob(v.textureImage.toDataURL().split(',')[1])].map(c => c.charCodeAt(0))"
    user.until(lambda: np.array_equal(texture(), pixels(expected)))
    user.tab("Plots")
    user.until(lambda: user.page.locator(".plots .scatterlayer .trace").count() >= 2)


def test_an_endless_program_leaves_the_page_alive_and_output_stays_text(visit):
    name = "1-equations.mc"
    user = visit("/paint")
    user.write(name, ENDLESS)
    user.press("Run")
    user.sees(".clock", "running")
    user.write(name, f'int main() {{\n    printf("{MARKUP}");\n    finish();\n}}\n')
    user.press("Stop")
    user.sees(".console", "the program was stopped")
    user.page.locator(".cm-content").press("Control+Enter")
    user.sees(".output", MARKUP)
    assert user.page.locator("img[src=x], b").count() == 0


def test_painting_again_and_again_keeps_one_texture(visit):
    user = visit("/paint")
    user.example("4-jacobian-solved.mc")
    user.press("Run")

    def held_after(count):
        first = user.view("v.texture.version")
        user.until(lambda: user.view("v.texture.version") > first + count)
        return user.view("v.renderer.info.memory")

    held = held_after(3)
    user.tab("Set-up")
    for width in (18, 22):
        user.type("Width", width)
        user.until(lambda width=width: user.view("v.textureImage.width") == 20 * width)
    user.press("Run")
    assert held_after(15) == held
    assert held["textures"] <= 2  # The canvas, and a table that three.js keeps for lighting.


def test_typing_that_is_ahead_of_the_server_survives_the_clearing_of_a_mark(visit, folder):
    user = visit("/paint")
    program = folder / "1-equations.mc"
    held = []
    sockets = []
    is_slow = False

    def relay(socket):
        def receive(message):
            if is_slow:
                held.append(message)
            else:
                socket.send(message)

        sockets.append(socket)
        socket.connect_to_server().on_message(receive)

    user.write(program.name, "int main() {\n    gun_of();\n}\n")
    user.press("Run")
    user.sees(".mistake", "gun_of")
    user.page.route_web_socket(re.compile("socket.io"), relay)
    user.reload()
    user.page.locator(".mistake").dblclick(position={"x": 60, "y": 8})

    is_slow = True
    user.page.keyboard.type("g")
    user.until(lambda: " g();" in program.read_text() and held)
    user.page.keyboard.type("un_")
    user.until(lambda: " gun_();" in program.read_text())
    while held:
        sockets[-1].send(held.pop(0))
    is_slow = False
    user.until(lambda: not user.page.locator(".mistake").count())

    assert "gun_();" in user.text(".cm-content")
    user.page.keyboard.type("off")
    user.until(lambda: program.read_text() == "int main() {\n    gun_off();\n}\n")


def test_a_file_that_changes_on_disk_is_followed(visit, folder):
    user = visit("/paint")
    user.sees(".cm-content", "Simultaneous equations")
    (folder / "1-equations.mc").write_bytes(b"// From another editor.\r\n")
    user.sees(".cm-content", "From another editor")
    user.write("1-equations.mc", "// Mine.\n")
    user.go("Arm")
    user.go("Paint")
    user.sees(".cm-content", "Mine.")
    assert [path.name for path in folder.glob("*.mc")] == ["1-equations.mc"]
    (folder / "1-equations.mc").unlink()
    user.press("Run")
    user.until((folder / "1-equations.mc").exists)


def test_the_set_up_follows_its_fields_and_a_changed_arm(visit, folder, write):
    def setup():
        return lab.load_setup(folder / "lab.yaml")

    arm = write("work/own.yaml", NEW_ARM)
    user = visit_program(visit, folder, "mine.mc", counting("tick"))
    assert setup().tick == 0.05
    user.tab("Set-up")
    user.type("Tick, s", 0.005)  # Past its slider's end.
    user.until(lambda: setup().tick == 0.005)
    user.type("Tick, s", 5)
    user.sees(".problem", "Give from 1 ms to 1 s")
    assert setup().tick == 0.005

    user.tab("Jog")
    user.choose("Arm", arm.name)
    user.until(lambda: setup().arm.name == "own")
    user.press("Step")
    user.sees(".clock", "tick 1 ")
    arm.write_text(NEW_ARM.partition("poses")[0] + "  - {name: wrist, a: 5}\n")
    user.reload()
    user.sees(".clock", "ready")
    user.tab("Jog")
    user.sees(".slider", "wrist")
