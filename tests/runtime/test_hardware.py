import contextlib
import os
import select
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import can
import numpy as np
import pytest

pytest.importorskip("termios", reason="needs a pseudo-terminal")

from support.hardware import (
    ENDPOINTS,
    ODRIVE,
    Board,
    ODrives,
    Slcan,
    framed,
    on_a_bus,
    on_a_pty,
    ticking,
)
from support.teleop import rover, told

from armwright import InputError
from armwright.runtime import Bench, ClearEStop, Jog, JointGoal, Teleop, TeleopError, load_config
from armwright.runtime.drivers.choosing import make_driver
from armwright.verification.bundled import example_files

PWM, SKETCH = example_files("teleop-pwm")
YAW = Jog({"base_yaw": 0.5})


@contextlib.contextmanager
def virtual_odrives(write, drives, endpoints=ENDPOINTS):
    """The handshake is on the real clock, and all after it on the simulated one."""
    write("flat_endpoints.json", endpoints)
    config = load_config(
        write("arm.yaml", ODRIVE), {"driver.interface": "virtual", "driver.channel": "arm"}
    )
    with can.Bus("arm", "virtual") as bus, contextlib.closing(make_driver(config)) as driver:
        step, read = on_a_bus(drives, bus), driver.read
        with ticking(step):
            timeout = driver.connect()
        drives.time, drives.beat = None, -1
        driver.connect, driver.read = lambda: timeout, lambda now: (step(now), read(now))[1]
        yield Bench(config, driver, rover()[1])


def test_odrives_follow_a_goal_through_their_gears_with_the_makers_frames(write):
    with virtual_odrives(write, drives := ODrives()) as made:
        goal = made.config.arm.poses["ground"] + [0.3, 0, 0, 0.2, 0, -0.4, 0]
        made.tick(Jog())
        drives.received.clear()
        assert not any(status.latched for status in made.run(3, JointGoal(goal)))
        assert drives.plant.q == pytest.approx(goal, abs=1e-4)
        assert {name for _, name, _ in drives.received} == {"Set_Input_Pos"}  # It never polls.
        yaw = [signals for j, _, signals in drives.received if j == 0]
        assert yaw[-1]["Input_Pos"] == pytest.approx(0.2 * 100 / (2 * np.pi), abs=1e-4)
        travel = sum(frame["Vel_FF"] for frame in yaw) * 0.001 * 0.01
        assert travel == pytest.approx(-0.3 * 100 / (2 * np.pi), rel=0.01)


def test_one_odrives_fault_stops_the_others_under_power_and_can_be_cleared(write):
    with virtual_odrives(write, drives := ODrives()) as made:
        made.tick(Jog())
        made.run(0.5, YAW)
        drives.errors[2] = 0x1000
        assert "'elbow' has the error 0x1000 CURRENT_LIMIT" in told(made.run(0.5, YAW), "fault")[0]
        assert abs(drives.plant.qd).max() < 1e-3 and drives.is_powered.sum() == 6
        assert (
            told([made.tick(ClearEStop()), *made.run(0.3)], "cleared") and drives.is_powered.all()
        )


def test_odrives_whose_watchdog_stays_off_are_not_armed(write):
    drives = ODrives(keeps_settings=False)
    with pytest.raises(InputError, match="not confirmed on"), virtual_odrives(write, drives):
        pass
    assert not any(signals.get("Axis_Requested_State") == 8 for _, _, signals in drives.received)


def test_nothing_is_written_to_an_odrive_with_other_firmware(write):
    drives, other = ODrives(), ENDPOINTS.replace("0.6.11", "0.6.9")
    with (
        pytest.raises(InputError, match=r"firmware 0\.6\.11 on"),
        virtual_odrives(write, drives, other),
    ):
        pass
    assert {name for _, name, _ in drives.received} == {"Get_Version"}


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


def test_a_board_with_a_motor_wired_backwards_is_stopped(write):
    board = Board()
    board.full_speed[0] *= -1
    with on_a_pty(board) as port, Teleop(load_config(PWM, {"driver.port": port})) as teleop:
        with pytest.raises(TeleopError, match="following error"):
            teleop.client().stream(YAW, 3)
        assert_stops(board, rover()[2].q)
        assert any("pulses are neutral" in error for error in teleop.status.errors)


def test_a_board_with_no_timeout_is_not_armed():
    board = Board()
    board.timeout = 0
    with on_a_pty(board) as port, pytest.raises(InputError, match="not armed"):
        Teleop(load_config(PWM, {"driver.port": port}))
    assert not board.is_powered.any()


def test_the_sketch_takes_sound_frames_and_goes_neutral_on_its_own(tmp_path):
    if not shutil.which("g++"):
        pytest.skip("needs g++")
    program, mock = tmp_path / "board", Path(__file__).with_name("arduino")
    flags = ["-Wall", "-Werror", "-Wno-format-overflow", f"-I{mock}"]
    subprocess.run(["g++", *flags, "-x", "c++", SKETCH, "-o", program], check=True)
    pulses = b"P,1600,1500,1500,1500,1500,1500,1400"
    assert framed(b"123456789").endswith(b"*29B1\n")  # The published check value.
    with subprocess.Popen(
        program, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as board:

        def after(data, milliseconds=20):
            """The mock's sensors read the pulses. A tilde is a millisecond, and ! the E-stop."""
            board.stdin.write(data + b"~" * milliseconds + b"?")
            lines = b""
            while not lines.endswith(b"?"):
                assert select.select([board.stdout], [], [], 10)[0]
                lines += board.stdout.read(65536)
            last = lines.split(b"\n")[-2]
            assert framed(last[1:-5]) == last + b"\n"
            return last[1:-5].split(b",", 3)[3]

        neutral, moving = b",1500" * 7, pulses[1:]
        assert after(framed(pulses)) == b"4" + neutral
        assert after(framed(b"R") + b"noise" + framed(pulses)) == b"0" + moving
        bad = (
            framed(pulses).replace(b"1600", b"1700")
            + framed(b"P,1700")
            + framed(pulses.replace(b"16", b"26"))
        )
        assert after(bad + b"x" * 999 + b"\n", 170) == b"0" + moving
        assert after(bad, 30) == after(framed(pulses)) == b"4" + neutral
        assert after(framed(b"R") + framed(pulses) + b"!" + framed(b"R")) == b"1" + neutral
