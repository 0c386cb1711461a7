"""The Drive page on the simulated ODrives and PWM board, judged by the simulated arm itself."""

import json

import pytest
from support.driving import clear, hold_key, start, state
from support.hardware import ENDPOINTS, ODRIVE, Board, ODrives, Slcan, on_a_pty

from armwright.app.workspace import Workspace
from armwright.examples.catalog import example_files

AT_REST = 0.03  # rad/s
DRIFT = 0.01  # rad. The PWM board's joints hunt by a few steps of their sensors.


@pytest.fixture(params=["odrive", "pwm"])
def machine(request, folder):
    """The hardware on a serial line, and an arm.yaml for it that the page has chosen."""
    machine = ODrives() if request.param == "odrive" else Board()
    with on_a_pty(Slcan(machine) if request.param == "odrive" else machine) as port:
        if request.param == "odrive":
            (folder / "flat_endpoints.json").write_text(ENDPOINTS)
            line = f"  interface: slcan\n  channel: {port}\n  options: {{sleep_after_open: 0}}\n"
            text = ODRIVE + line
        else:
            text = example_files("teleop-pwm")[0].read_text().replace("/dev/ttyACM0", port)
        (folder / "arm.yaml").write_text(text)
        space = Workspace(folder)
        document = space.load_yaml("arm.yaml")
        document["safety"]["feedback_timeout"] = "2 s"  # A busy computer is no dead line.
        space.save_yaml("arm.yaml", document)
        memory = {"version": 1, "opened": {"teleop": "arm.yaml"}}
        (folder / ".armwright.json").write_text(json.dumps(memory))
        yield machine


def test_start_hold_to_move_the_estop_and_motors_off(machine, small_views, visit):
    user = visit("/drive")
    keyboard = user.page.keyboard

    def is_turning(way):
        if state(user) == "FAULT":  # The drives time out if this test itself is starved.
            clear(user)
        return way * machine.plant.qd[0] > 0.2

    def motors_off():
        user.press("Motors off")
        user.until(lambda: user.text(".console").endswith("The motors are off."))
        clear(user)  # A fault from starvation would outlast Motors off.

    def assert_stays():
        user.until(lambda: state(user) != "MOVING" and abs(machine.plant.qd).max() < AT_REST)
        user.page.wait_for_timeout(300)
        before = machine.plant.q.copy()
        user.page.wait_for_timeout(600)
        assert abs(machine.plant.q - before).max() < DRIFT

    # Opening the page arms no real motor.
    user.page.wait_for_timeout(500)
    user.sees(".state", "OFF")
    assert not machine.is_powered.any()
    start(user)
    user.until(machine.is_powered.all)

    # The arm moves only while the key is held.
    hold_key(user, "a", lambda: is_turning(1))
    keyboard.up("a")
    assert_stays()

    # The E-stop holds it under power, and the key that stays held is dead after Clear too.
    hold_key(user, "d", lambda: is_turning(-1))
    user.button("E-STOP").hover()
    user.page.mouse.down()
    user.sees(".state", "E-STOP")
    user.page.mouse.up()
    assert_stays()
    clear(user)
    assert_stays()
    assert machine.is_powered.all()
    keyboard.up("d")

    # Motors off in motion, and Start with the key still held.
    hold_key(user, "a", lambda: is_turning(1))
    motors_off()
    user.until(lambda: not machine.is_powered.any())
    assert_stays()
    start(user)
    user.until(machine.is_powered.all)
    assert_stays()
    motors_off()
