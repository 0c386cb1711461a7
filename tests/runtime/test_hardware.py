"""The live loop on the simulated ODrives and PWM board, in real time."""

import contextlib
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

pytest.importorskip("termios", reason="needs a pseudo-terminal")

from support.hardware import ENDPOINTS, ODRIVE, Board, ODrives, Slcan, on_a_pty
from support.teleop import rover

from armwright import InputError
from armwright.examples.catalog import example_files
from armwright.runtime import Jog, Teleop, TeleopError, load_config

PWM = example_files("teleop-pwm")[0]
YAW = Jog({"base_yaw": 0.5})


@pytest.fixture(params=["odrive", "pwm"])
def wired(request, write):
    """Hardware on a serial line, and the file that drives it."""
    machine = ODrives() if request.param == "odrive" else Board()
    with on_a_pty(Slcan(machine) if request.param == "odrive" else machine) as port:
        write("flat_endpoints.json", ENDPOINTS)
        line = f"  interface: slcan\n  channel: {port}\n  options: {{sleep_after_open: 0}}\n"
        text = (
            ODRIVE + line
            if request.param == "odrive"
            else PWM.read_text().replace("/dev/ttyACM0", port)
        )
        yield machine, write("arm.yaml", text)


def wait_for(condition, each=lambda: None):
    end = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < end
        each()
        time.sleep(0.01)


def assert_stops(machine, since):
    """Within the travel of its speed through the time-out, and a stop of half a second."""
    wait_for(lambda: abs(machine.plant.qd).max() < 0.01)
    time.sleep(0.3)
    assert abs(machine.plant.qd).max() < 0.02 and abs(machine.plant.q - since).max() < 0.5 * 0.5


@pytest.mark.parametrize("failure", ["cable", "fault", "corrupt", "kill"])
@pytest.mark.slow
@pytest.mark.real_time
def test_the_arm_stops_on(wired, failure):
    machine, path = wired
    teleop = Teleop(path)
    try:
        client = teleop.client()
        client.send(Jog())
        wait_for(
            lambda: machine.plant.qd[0] > 0.45 or teleop.status.latched, lambda: client.send(YAW)
        )
        assert not teleop.status.errors
        since = machine.plant.q
        if failure == "kill":
            os.kill(teleop.pid, signal.SIGKILL)
            wait_for(lambda: not machine.is_powered.any())
        else:
            machine.is_cut, machine.is_garbled = failure == "cable", failure == "corrupt"
            if failure == "fault":
                machine.flags, machine.errors = 2, np.array([0, 0x2000, 0, 0, 0, 0, 0])
            wait_for(lambda: teleop.status.latched, lambda: client.send(YAW))
            assert (
                "drive fault" if failure == "fault" else "no valid feedback"
            ) in teleop.status.errors[0]
        assert_stops(machine, since)
        if failure != "kill":
            machine.is_cut, machine.is_garbled, machine.flags = False, False, 0
            time.sleep(0.3)
            assert teleop.status.latched
            client.clear_estop()
            client.move_joints({"base_yaw": 0.0})
            wait_for(lambda: abs(machine.plant.q[0]) < 0.003)
    finally:
        with pytest.raises(TeleopError) if failure == "kill" else contextlib.nullcontext():
            teleop.close()
    wait_for(lambda: not machine.is_powered.any())


@pytest.mark.parametrize("ending", ["SIGKILL", "SIGTERM", "an exception"])
@pytest.mark.slow
@pytest.mark.real_time
def test_the_arm_brakes_and_its_motors_stop_when_the_script_ends_by(wired, ending):
    machine, path = wired
    script = (
        "import sys\nfrom armwright.runtime import *\nwith Teleop(sys.argv[1]) as teleop:\n"
        "    teleop.client().stream(Jog({'base_yaw': 0.5}), float(sys.argv[2]))\n    1 / 0"
    )
    seconds = "0.6" if ending == "an exception" else "60"
    with subprocess.Popen(
        [sys.executable, "-c", script, path, seconds], stderr=subprocess.PIPE
    ) as process:
        wait_for(lambda: machine.plant.qd[0] > 0.45)
        since = machine.plant.q
        if ending in signal.Signals.__members__:
            process.send_signal(signal.Signals[ending])
        wait_for(lambda: abs(machine.plant.qd[0]) < 0.1)
        assert machine.is_powered.all()  # It brakes under power.
        wait_for(lambda: not machine.is_powered.any())
        assert_stops(machine, since + 0.2 * (ending == "an exception") * np.eye(7)[0])


@pytest.mark.real_time
def test_a_board_with_a_motor_wired_backwards_is_stopped(write):
    board = Board()
    board.full_speed[0] *= -1
    with on_a_pty(board) as port, Teleop(load_config(PWM, {"driver.port": port})) as teleop:
        with pytest.raises(TeleopError, match="following error"):
            teleop.client().stream(YAW, 3)
        assert_stops(board, rover()[2].q)
        assert any("pulses are neutral" in error for error in teleop.status.errors)


@pytest.mark.real_time
def test_a_board_with_no_timeout_is_not_armed():
    board = Board()
    board.timeout = 0
    with on_a_pty(board) as port, pytest.raises(InputError, match="not armed"):
        Teleop(load_config(PWM, {"driver.port": port}))
    assert not board.is_powered.any()
