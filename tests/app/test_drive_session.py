"""The latch and the state of the app's arm around a start and a stop, with no browser."""

import os
import signal
import threading
import time

import pytest
from support.own_drivers import write_arm_with_driver

from armwright.app.drive import drive_session as session_module
from armwright.app.drive.checksums import load_with_digests
from armwright.app.drive.drive_session import DriveSession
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
def drive_session():
    yield (drive_session := DriveSession())
    drive_session.stop()


def start(drive_session, space):
    drive_session.start("arm.yaml", *load_with_digests(space, "arm.yaml"))


def press_estop_before(step, drive_session, monkeypatch):
    """Gives a list, which gets what the session showed right after the press."""
    shown = []
    original = getattr(session_module, step)

    def press_and_go_on(config):
        drive_session.estop("press")
        shown.extend([drive_session.state, drive_session.alarm_text, drive_session.can_clear])
        return original(config)

    monkeypatch.setattr(session_module, step, press_and_go_on)
    return shown


def test_an_estop_early_in_a_start_shows_at_once_and_arms_nothing(
    drive_session, space, monkeypatch
):
    shown = press_estop_before("_compiled_drawing", drive_session, monkeypatch)
    start(drive_session, space)
    assert shown == ["estop", "The E-stop has latched, and the motors are off.", False]
    assert drive_session.run is None
    assert not drive_session.may_have_power
    assert drive_session.can_clear


def test_an_estop_late_in_a_start_shows_at_once_and_holds_the_arm(
    drive_session, space, monkeypatch
):
    shown = press_estop_before("Teleop", drive_session, monkeypatch)
    start(drive_session, space)
    assert shown[0] == "estop"
    assert "The drives were being armed" in shown[1]
    wait_for(lambda: drive_session.status.state == "estop")


def test_a_fault_outlasts_motors_off_until_it_is_cleared(drive_session, space, folder):
    start(drive_session, space)
    (folder / "overheated").touch()
    wait_for(lambda: "too hot" in drive_session.alarm_text)
    drive_session.stop()
    (folder / "overheated").unlink()
    start(drive_session, space)
    assert not drive_session.may_have_power
    assert drive_session.state == "fault"
    assert "too hot" in drive_session.alarm_text
    drive_session.clear()
    assert (drive_session.state, drive_session.alarm_text, drive_session.is_latched) == (
        "off",
        "",
        False,
    )


def test_a_change_to_any_file_of_the_running_arm_is_noticed(drive_session, space, folder):
    start(drive_session, space)
    for name in ("arm.yaml", "four.yaml", "hot.py"):
        assert drive_session.changed_since_start(space) == ""
        text = (folder / name).read_text()
        (folder / name).write_text(text + "\n")
        assert drive_session.changed_since_start(space) == name
        (folder / name).write_text(text)
    (folder / "arm.yaml").unlink()
    drive_session.stop()
    assert drive_session.changed_since_start(space) == ""


def test_motors_off_does_not_hide_a_hung_supervisor(drive_session, space):
    start(drive_session, space)
    stopping = threading.Thread(target=drive_session.stop)
    os.kill(drive_session.run.teleop.pid, signal.SIGSTOP)
    try:
        wait_for(lambda: drive_session.state == "silent")
        stopping.start()
        wait_for(lambda: drive_session.status is None)
        assert drive_session.state == "silent"
        assert "Use the wired one" in drive_session.alarm_text
    finally:
        os.kill(drive_session.run.teleop.pid, signal.SIGKILL)
    stopping.join()
    assert drive_session.state == "crashed"
