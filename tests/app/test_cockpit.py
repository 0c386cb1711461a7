"""The latch and the state of the app's arm around a start and a stop, with no browser."""

import os
import signal
import threading
import time

import pytest
from support.own_drivers import write_arm_with_driver

from armwright.app.drive import cockpit as cockpit_module
from armwright.app.drive.checksums import load_with_digests
from armwright.app.drive.cockpit import Cockpit
from armwright.app.workspace import Workspace

DRIVER = """\
class Hot(Still):
    def __init__(self, config):
        super().__init__(config)
        self.mark = config.path.with_name("overheated")

    def read(self, now):
        return Feedback(now, self.q, 0 * self.q, faults=("too hot",) if self.mark.exists() else ())
"""


def wait_for(condition):
    end = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < end
        time.sleep(0.01)


@pytest.fixture
def space(folder):
    write_arm_with_driver(folder, "Hot", DRIVER)
    return Workspace(folder)


@pytest.fixture
def cockpit():
    yield (cockpit := Cockpit())
    cockpit.stop()


def start(cockpit, space):
    cockpit.start("arm.yaml", *load_with_digests(space, "arm.yaml"))


def press_estop_before(step, cockpit, monkeypatch):
    """Gives a list, which gets what the cockpit showed right after the press."""
    shown = []
    original = getattr(cockpit_module, step)

    def press_and_go_on(config):
        cockpit.estop("press")
        shown.extend([cockpit.state, cockpit.trouble, cockpit.can_clear])
        return original(config)

    monkeypatch.setattr(cockpit_module, step, press_and_go_on)
    return shown


def test_an_estop_early_in_a_start_shows_at_once_and_arms_nothing(cockpit, space, monkeypatch):
    shown = press_estop_before("_compiled_drawing", cockpit, monkeypatch)
    start(cockpit, space)
    assert shown == ["estop", "The E-stop has latched, and the motors are off.", False]
    assert cockpit.run is None
    assert not cockpit.may_have_power
    assert cockpit.can_clear


def test_an_estop_late_in_a_start_shows_at_once_and_holds_the_arm(cockpit, space, monkeypatch):
    shown = press_estop_before("Teleop", cockpit, monkeypatch)
    start(cockpit, space)
    assert shown[0] == "estop"
    assert "The drives were being armed" in shown[1]
    wait_for(lambda: cockpit.status.state == "estop")


def test_a_fault_outlasts_motors_off_until_it_is_cleared(cockpit, space, folder):
    start(cockpit, space)
    (folder / "overheated").touch()
    wait_for(lambda: "too hot" in cockpit.trouble)
    cockpit.stop()
    (folder / "overheated").unlink()
    start(cockpit, space)
    assert not cockpit.may_have_power
    assert cockpit.state == "fault"
    assert "too hot" in cockpit.trouble
    cockpit.clear()
    assert (cockpit.state, cockpit.trouble, cockpit.is_latched) == ("off", "", False)


def test_a_change_to_any_file_of_the_running_arm_is_noticed(cockpit, space, folder):
    start(cockpit, space)
    for name in ("arm.yaml", "four.yaml", "hot.py"):
        assert cockpit.changed_since_start(space) == ""
        text = (folder / name).read_text()
        (folder / name).write_text(text + "\n")
        assert cockpit.changed_since_start(space) == name
        (folder / name).write_text(text)
    (folder / "arm.yaml").unlink()
    cockpit.stop()
    assert cockpit.changed_since_start(space) == ""


def test_motors_off_does_not_hide_a_hung_supervisor(cockpit, space):
    start(cockpit, space)
    stopping = threading.Thread(target=cockpit.stop)
    os.kill(cockpit.run.teleop.pid, signal.SIGSTOP)
    try:
        wait_for(lambda: cockpit.state == "silent")
        stopping.start()
        wait_for(lambda: cockpit.status is None)
        assert cockpit.state == "silent"
        assert "Use the wired one" in cockpit.trouble
    finally:
        os.kill(cockpit.run.teleop.pid, signal.SIGKILL)
    stopping.join()
    assert cockpit.state == "crashed"
