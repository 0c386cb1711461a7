"""Driving from the Drive page, and what it shows meanwhile."""

import re

import numpy as np
import pytest
from support.driving import (
    Fingers,
    at_rest,
    centre_of,
    hold,
    hold_key,
    jog,
    joints,
    motors_off,
    set_slowest,
    start,
)
from support.own_drivers import STILL_DRIVER

from armwright.examples.catalog import example_files
from armwright.verification import write_example

LONG_NAMES = """\
version: 1
convention: standard
joints:
""" + "".join(
    f"  - {{name: a_long_joint_name_{n}, a: 0.2, mass: 1, inertia: [0.01, 0.01, 0.01],\n"
    "     range: [-2, 2], max_velocity: 1, max_acceleration: 4, collision: []}\n"
    for n in (1, 2)
)
SHOWS_ALL = "(e) => e.scrollWidth <= e.clientWidth && e.scrollHeight <= e.clientHeight + 2"
SLOW_DRIVER = """\
import time


class Slow(Still):
    def __init__(self, config):
        self.q = config.arm.poses["home"]

    def read(self, now):
        time.sleep(0.03)
        return super().read(now)
"""


def test_both_modes_move_what_they_should(driver):
    before = joints(driver)
    hold_key(driver, "a", lambda: joints(driver)[0] > before[0] + 3)
    driver.page.keyboard.up("a")
    assert at_rest(driver)[1:] == pytest.approx(before[1:], abs=0.11)

    driver.press("End effector")
    driver.sees(".keys", "yaw")
    before, mouse = np.array(driver.tip()), driver.page.mouse
    stick = driver.field("Right stick").bounding_box()
    mouse.move(stick["x"] + stick["width"] / 2, stick["y"] + stick["height"] - 12)
    hold(driver, mouse.down, mouse.up, lambda: driver.tip()[2] < before[2] - 0.02)
    driver.sees(".side", "End effector mode")
    mouse.up()
    at_rest(driver)
    assert driver.tip()[:2] == pytest.approx(before[:2], abs=0.002)
    driver.tab("Joystick")
    driver.sees(".mapping", "axis")


def test_the_mode_frame_and_speed_outlast_a_reload(driver):
    driver.press("End effector", "Tool")
    set_slowest(driver)
    driver.page.wait_for_timeout(500)
    driver.reload()
    driver.sees(".keys", "yaw")
    assert driver.field("Speed").get_attribute("aria-valuenow") == "0.05"
    for name in ("End effector", "Tool"):
        assert driver.button(name).get_attribute("aria-pressed") == "true"
    driver.sees(".speed-text", "10 mm/s, 2.3°/s")


def test_limits_units_and_keys_are_shown_and_a_limit_is_warned_of_early(driver, visit):
    assert re.search(r"elbow.*-152.7°\s+152.7°.*-95.0°.*of 46°/s", driver.text(".gauges"), re.S)
    driver.sees(".figures", "x 0.676 m")
    driver.sees(".figures", "roll 180.0° pitch 20.0° yaw 180.0°")
    driver.sees(".key", re.compile(r"R \+\s*F .\s*elbow"))
    driver.sees(".readings", "Clearance between links 135 mm, limit 10 mm")
    assert driver.text(".limits") == ""

    second = visit("/drive")
    hold_key(driver, "a", lambda: "Another input, 'page'" in second.text(".why-dead"))
    driver.page.keyboard.up("a")
    second.page.close()

    hold_key(driver, "f", lambda: joints(driver)[2] < -123)
    driver.page.keyboard.up("f")
    assert at_rest(driver)[2] > -152
    driver.sees(".limits", re.compile(r"elbow is [\d.]+° from its limit of -152.7°"))
    driver.page.keyboard.down("Control")
    driver.sees(".why-dead", "Ctrl")


def test_a_stored_pose_is_approached_only_while_its_control_is_held(driver):
    page = driver.page
    fingers = Fingers(driver)
    stowed = driver.button("Go to stowed")
    place = centre_of(stowed)
    stowed.focus()
    page.mouse.move(*place)
    set_slowest(driver)

    def assert_stops(press, stop, release=lambda: None):
        before = joints(driver)[1]
        hold(driver, press, lambda: (stop(), release()), lambda: joints(driver)[1] > before + 0.3)
        stop()
        assert at_rest(driver)[1] < before + 15  # The shoulder has 65° to go, at 1.7°/s.
        release()

    assert_stops(lambda: (stowed.hover(), page.mouse.down()), page.mouse.up)
    assert_stops(
        lambda: (stowed.hover(), page.mouse.down()),
        lambda: (page.mouse.move(place[0], place[1] - 60), driver.sees(".notes", "nobody has")),
        page.mouse.up,
    )
    assert_stops(lambda: fingers.down(1, *place), lambda: fingers.up(1))
    assert_stops(
        lambda: (stowed.focus(), page.keyboard.down("Enter")), lambda: page.keyboard.up("Enter")
    )
    assert_stops(
        lambda: page.keyboard.down("2"),
        lambda: page.evaluate("dispatchEvent(new Event('blur'))"),
        lambda: page.keyboard.up("2"),
    )
    hold_key(driver, "1", lambda: joints(driver)[1] == 65)
    assert at_rest(driver) == pytest.approx([0, 65, -95, 0, -40, 0, 20], abs=0.11)


def test_on_a_phone_long_names_wrap_and_a_swipe_over_the_poses_only_scrolls(
    folder, small_views, visit
):
    poses = "".join(f"  pose_{n}: [{0.05 * (n + 1):.2f}, 0.5]\n" for n in range(14))
    (folder / "long.yaml").write_text(f"{LONG_NAMES}poses:\n{poses}")
    (folder / "arm.yaml").write_text("version: 1\narm: long.yaml\nsafety: {unpowered: brake}\n")
    user = visit("/drive")
    user.sees(".state", "HOLDING")
    motors_off(user)
    user.choose("Arm", "arm.yaml")
    start(user)
    user.page.set_viewport_size({"width": 360, "height": 640})
    user.sees(".gauges", "a_long_joint_name_1")
    for selector in (".gauges .name", ".poses"):
        assert user.page.locator(selector).first.evaluate(SHOWS_ALL)

    pose = user.button("Go to pose_9")

    def only_scrolls():
        pose.evaluate("(button) => button.scrollIntoView({ block: 'center' })")
        before = at_rest(user)
        x, y = centre_of(pose)
        user.swipe(x, y, up=100)
        return at_rest(user) == pytest.approx(before) and centre_of(pose)[1] < y - 30

    user.until(only_scrolls)  # On a starved computer, a swipe may turn into a long press.


def test_a_loop_that_cannot_keep_its_rate_is_reported(folder, small_views, visit):
    (folder / "slow.py").write_text(STILL_DRIVER + SLOW_DRIVER)
    text = example_files("teleop")[0].read_text().replace("type: sim", "type: slow.py:Slow")
    (folder / "arm.yaml").write_text(text)
    user = visit("/drive")
    user.sees(".state", "HOLDING")
    motors_off(user)
    user.choose("Arm", "arm.yaml")
    start(user)
    user.sees(".side", re.compile(r"too slow: the loop runs at [1-3]?\d of 100 Hz"))
    user.sees(".switches", "This computer is too slow.")


def test_the_arm_stops_for_good_when_the_tab_hangs_or_closes_in_motion(driver, visit):
    key = jog(driver)
    driver.page.evaluate("for (const end = Date.now() + 1500; Date.now() < end; );")
    driver.sees(".console", "page: no valid command")
    driver.sees(".why-dead", "Let go of everything")
    at_rest(driver)
    driver.page.keyboard.up(key)

    jog(driver)
    driver.page.close()
    watcher = visit("/drive")
    watcher.sees(".notes", "nobody has control")
    assert abs(at_rest(watcher)[0]) < 120


def test_the_estop_works_beside_an_endless_program_and_a_long_campaign(driver, visit, folder):
    study = write_example("worn-gears", folder)[0]
    study.write_text(re.sub(r"samples: \S+", "samples: 5000000", study.read_text()))
    other = visit("/paint")
    other.write("1-equations.mc", "int main() {\n    while (true) {}\n}\n")
    other.press("Run")
    other.sees(".clock", "running")
    other.go("Verify")
    other.choose("Study", study.name)
    other.press("Run")
    other.sees(".run-status", "Sampl")
    other.press("E-STOP")
    driver.sees(".state", "E-STOP")
    assert other.button("Stop").is_visible()
    other.press("Stop")
    other.sees(".run-status", "The run was stopped")
