import re

import numpy as np
import pytest

from armwright.verification import write_example


@pytest.fixture
def user(visit):
    user = visit("/drive")
    user.sees(".state", "HOLDING")
    return user


def joints(user):
    texts = user.page.locator(".gauges .figures").all_inner_texts()
    return np.array([float(re.match(r"-?[\d.]+", text)[0]) for text in texts])


def at_rest(user):
    seen = [None]

    def is_still():
        user.page.wait_for_timeout(400)
        seen.append(joints(user).tolist())
        return seen[-1] == seen[-2]

    user.until(is_still)
    return joints(user)


def hold(user, press, release, is_done):
    """A page that is starved for a moment trips the watchdog, and then needs a fresh press."""

    def attempt():
        press()
        user.page.wait_for_timeout(500)
        if not (done := is_done()):
            release()
        return done

    user.until(attempt)


def hold_key(user, key, is_done):
    keyboard = user.page.keyboard
    hold(user, lambda: keyboard.down(key), lambda: keyboard.up(key), is_done)


def test_both_modes_move_what_they_should(user):
    start = joints(user)
    hold_key(user, "a", lambda: joints(user)[0] > start[0] + 3)
    user.page.keyboard.up("a")
    assert at_rest(user)[1:] == pytest.approx(start[1:], abs=0.11)

    user.press("End effector")
    user.sees(".keys", "yaw")
    start, mouse = np.array(user.tip()), user.page.mouse
    stick = user.field("Right stick").bounding_box()
    mouse.move(stick["x"] + stick["width"] / 2, stick["y"] + stick["height"] - 12)
    hold(user, mouse.down, mouse.up, lambda: user.tip()[2] < start[2] - 0.02)
    user.sees(".side", "End effector mode")
    mouse.up()
    at_rest(user)
    assert user.tip()[:2] == pytest.approx(start[:2], abs=0.002)


def test_the_estop_latches_and_a_held_key_does_not_resume_after_it(user):
    hold_key(user, "a", lambda: user.text(".state") == "MOVING")
    user.press("E-STOP")
    user.sees(".state", "E-STOP")
    stopped = at_rest(user)
    user.press("Clear")
    user.until(lambda: user.text(".state") != "E-STOP")
    assert at_rest(user) == pytest.approx(stopped, abs=0.11)
    user.page.keyboard.up("a")
    hold_key(user, "d", lambda: joints(user)[0] < stopped[0] - 2)
    user.page.keyboard.press("Space")
    user.sees(".state", "E-STOP")


def test_the_watchdog_stops_the_arm_when_the_tab_closes_in_motion(user, visit):
    def trips(visitor):
        return visitor.text(".console").count("page: no valid command")

    hold_key(user, "a", lambda: user.text(".state") == "MOVING")
    before = trips(user)
    user.page.close()
    watcher = visit("/drive")
    watcher.until(lambda: trips(watcher) > before)
    assert abs(at_rest(watcher)[0]) < 120
    assert "Limited" not in watcher.text(".limits")


def test_the_estop_works_beside_an_endless_program_and_a_long_campaign(user, visit, folder):
    study = write_example("worn-gears", folder)[0]
    study.write_text(re.sub(r"samples: \S+", "samples: 5000000", study.read_text()))
    other = visit("/paint")
    other.write("2-move-solved.mc", "int main() {\n    while (true) {}\n}\n")
    other.press("Run")
    other.sees(".clock", "running")
    other.go("Verify")
    other.choose("Study", study.name)
    other.press("Run")
    other.sees(".verdict", "Sampl")
    other.press("E-STOP")
    user.sees(".state", "E-STOP")
    assert other.button("Stop").is_visible()
    other.press("Stop")
    other.sees(".verdict", "The run was stopped")


def test_the_gate_runs_and_the_joystick_mapping_shows(user):
    user.tab("Joystick")
    user.sees(".mapping", "axis")
    user.press("Run the gate")
    user.sees(".verdict", "PASS")
    user.page.get_by_role("dialog").get_by_role("button", name="E-STOP").click()
    user.sees(".state", "E-STOP")
