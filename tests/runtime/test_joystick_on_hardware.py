"""A virtual pad inside the live loop's process, driving the simulated ODrives and PWM board."""

import time

import pytest
from support.hardware import ENDPOINTS, ODRIVE, Board, ODrives, Slcan, on_a_pty
from support.virtual_joystick import BLUETOOTH_XBOX, RemotePad

from armwright.examples.catalog import example_files
from armwright.runtime import Teleop, load_config

# A busy computer must not pass for a silent input or a dead line.
PATIENT = {
    "joystick": "gamepad",
    "safety.watchdog": "2 s",
    "safety.feedback_timeout": "2 s",
    "safety.drive_timeout": "2 s",
}
AT_REST = 0.03
DRIFT = 0.01  # The PWM board's sensors step by 1.5 mrad, and its joints hunt by a few steps.


@pytest.fixture(params=["odrive", "pwm"])
def wired(request, write):
    """The simulated hardware, and the configuration that drives it over a serial line."""
    if request.param == "pwm":
        board = Board()
        board.timeout = 2000
        with on_a_pty(board) as port:
            path = example_files("teleop-pwm")[0]
            yield board, load_config(path, PATIENT | {"driver.port": port})
    else:
        drives = ODrives()
        write("flat_endpoints.json", ENDPOINTS)
        with on_a_pty(Slcan(drives)) as port:
            line = f"  interface: slcan\n  channel: {port}\n  options: {{sleep_after_open: 0}}\n"
            yield drives, load_config(write("arm.yaml", ODRIVE + line), PATIENT)


class Operator:
    """Works the pad, and watches the simulated arm itself."""

    def __init__(self, teleop, pad, machine):
        self.teleop = teleop
        self.pad = pad
        self.machine = machine
        self._way = 1

    def wait_for(self, condition):
        deadline = time.perf_counter() + 30
        for status in self.teleop.statuses():
            if condition(status):
                return
            assert time.perf_counter() < deadline, (status.state, status.holder, status.errors)
        pytest.fail("The loop ended.")

    def jog(self):
        """Take control from the centre, and turn the base the other way from last time."""
        self.pad.set(leftshoulder=1, leftx=0)
        self.wait_for(lambda status: status.holder == "joystick")
        self._way = -self._way
        self.pad.set(leftx=self._way)
        self.wait_for(lambda _: -self._way * self.machine.plant.qd[0] > 0.3)

    def assert_holds(self):
        """The arm comes to rest, and stays there under power for 40 ticks."""
        self.wait_for(self._has_settled)
        start = self.machine.plant.q.copy()
        statuses = self.teleop.statuses()
        assert not any(next(statuses).setpoint.qd.any() for _ in range(40))
        assert abs(self.machine.plant.q - start).max() < DRIFT
        assert self.machine.is_powered.all()

    def _has_settled(self, status):
        plant = self.machine.plant
        is_there = abs(plant.q - status.setpoint.q).max() < DRIFT / 3
        return is_there and not status.setpoint.qd.any() and abs(plant.qd).max() < AT_REST


def speeds_at_power_off(machine, monkeypatch):
    """Return a list that gets the speed of each joint as it loses power."""
    speeds = []
    switch_off = machine.switch_off

    def note_and_switch_off(joints):
        speeds.extend(abs(machine.plant.qd[joints & machine.is_powered]))
        switch_off(joints)

    monkeypatch.setattr(machine, "switch_off", note_and_switch_off)
    return speeds


@pytest.mark.slow
@pytest.mark.real_time
def test_the_pad_starts_stops_clears_and_is_unplugged_and_the_motors_go_off(
    wired, tmp_path, monkeypatch
):
    machine, config = wired
    (tmp_path / "site").mkdir()
    pad = RemotePad(tmp_path / "site", BLUETOOTH_XBOX)
    monkeypatch.syspath_prepend(tmp_path / "site")
    pad.set(leftshoulder=1, leftx=1, dpdown=1)
    with Teleop(config) as teleop:
        operator = Operator(teleop, pad, machine)
        # What is held as teleoperation starts moves nothing.
        assert any("using Xbox One Wireless" in event.text for event in teleop.first_events)
        operator.assert_holds()
        assert teleop.status.holder is None
        pad.set(dpdown=0)

        # The dead-man switch is let go, with the stick still over.
        operator.jog()
        pad.set(leftshoulder=0)
        operator.wait_for(lambda status: status.holder is None)
        operator.assert_holds()

        # The E-stop latches, and Start can't clear it while it is held.
        operator.jog()
        pad.set(b=1)
        operator.wait_for(lambda status: status.errors == ("E-stop from joystick",))
        operator.assert_holds()
        statuses = teleop.statuses()
        pad.set(start=1)
        answers = (e for status in statuses for e in status.events if "cleared" in e.kind)
        assert "still active" in next(answers).text
        pad.set(b=0, start=0)
        operator.wait_for(lambda status: not any(status._stick.button[i] for i in (1, 11)))
        operator.assert_holds()
        assert teleop.status.state == "estop"

        # Start clears it, and the stick that was held all along moves nothing.
        pad.set(start=1)
        operator.wait_for(lambda status: not status.latched)
        pad.set(start=0)
        operator.assert_holds()

        # The pad is pulled out in motion, and comes back with everything still held.
        operator.jog()
        pad.plug(False)
        operator.wait_for(lambda status: status.holder is None)
        operator.assert_holds()
        pad.plug(True)
        operator.wait_for(lambda status: status._stick is not None)
        operator.assert_holds()

        # A stored pose is approached while its button is held.
        pad.set(leftx=0)
        operator.wait_for(lambda status: status.holder == "joystick")
        pad.set(dpdown=1)
        operator.wait_for(lambda _: machine.plant.qd[1] > 0.2)
        pad.set(dpdown=0)
        operator.assert_holds()
        assert machine.plant.q[1] < config.arm.poses["stowed"][1] - 0.1

        # The motors are turned off in motion. The arm is braked first.
        operator.jog()
        speeds = speeds_at_power_off(machine, monkeypatch)
    deadline = time.perf_counter() + 30
    while machine.is_powered.any() or abs(machine.plant.qd).max() > AT_REST:
        assert time.perf_counter() < deadline
        time.sleep(0.01)
    assert speeds and max(speeds) < 0.1
    assert not teleop.status.latched
