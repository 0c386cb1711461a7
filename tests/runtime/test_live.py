import gc
import os
import select
import signal
import subprocess
import sys
import time
from collections import Counter

import numpy as np
import pytest
from mcap.reader import make_reader
from mcap_ros2.decoder import DecoderFactory
from support.teleop import bench

from armwright import InputError
from armwright.runtime import EStop, Jog, Teleop, TeleopError, Twist, load_config
from armwright.runtime.live.connection import connection_of

OWN_DRIVER = """\
from pathlib import Path
from armwright.runtime.drivers.simulated import SimulatedDriver

class Mine(SimulatedDriver):
    def __init__(self, config, log, fails_at=9.0):
        super().__init__(config)
        self.log, self.fails_at = Path(log), fails_at
    def write(self, now, setpoint):
        if setpoint.qd[0] > self.fails_at:
            self.fails_at = 9.0
            raise ZeroDivisionError
        super().write(now, setpoint)
    def close(self):
        self.log.write_text(f"{self.q[0]} {abs(self.qd).max()}")
"""


@pytest.mark.real_time
def test_a_script_moves_is_refused_stops_and_records(tmp_path):
    with Teleop(record=tmp_path / "run.mcap") as teleop:
        arm, other = teleop.client(), teleop.client()
        assert arm.move_joints({"base_yaw": 0.2}).q[0] == pytest.approx(0.2, abs=1e-3)
        start = arm.pose
        arm.move_to([0, 0, -0.05], frame="tool")
        assert (np.linalg.inv(start) @ arm.pose)[:3, 3] == pytest.approx([0, 0, -0.05], abs=1e-3)
        for _ in range(2):
            with pytest.raises(TeleopError, match="out of reach by"):
                arm.move_to([2, 0, 0])
        with pytest.raises(TeleopError, match="stopped by collision"):
            arm.move_joints({"elbow": -2.66, "shoulder": 1.26, "base_yaw": 0})
        other.send(EStop())
        with pytest.raises(TeleopError, match="E-stop from python 2"):
            arm.stream(Jog({"elbow": 0.1}), 5)
        with pytest.raises(TeleopError, match="still active"):
            arm.clear_estop()
        other.close()
        time.sleep(0.3)
        assert not arm.clear_estop().latched
    with (tmp_path / "run.mcap").open("rb") as file:
        reader = make_reader(file, validate_crcs=True, decoder_factories=[DecoderFactory()])
        messages = [(m.channel.topic, m.decoded_message) for m in reader.iter_decoded_messages()]
        assert next(reader.iter_metadata()).metadata["version"] == "1"
    states = [message for topic, message in messages if topic == "/arm/joint_states"]
    assert len(states) == teleop.status.timing.ticks and states[-1].position == list(
        teleop.status.q
    )
    assert any(
        m.status[0].level in (2, b"\x02") for topic, m in messages if topic == "/diagnostics"
    )
    with pytest.raises(InputError, match="exists"):
        Teleop(record=tmp_path / "run.mcap")


@pytest.mark.real_time
def test_a_script_that_hogs_its_process_does_not_stall_the_loop():
    with Teleop() as teleop:
        client, statuses = teleop.client(), teleop.statuses()
        client.send(Jog())
        client.send(Jog({"base_yaw": 0.5}))
        began = time.monotonic()
        while time.monotonic() - began < 0.8:
            pow(3, 2_000_000)  # Holds the interpreter's lock.
        during = [next(statuses) for _ in range(50)]
    assert during[-1].time - began < 0.75 and during[-1].state == "watchdog"


@pytest.mark.parametrize("fails", [False, True])
@pytest.mark.real_time
def test_a_users_driver_is_braked_and_closed_after_sigterm_or_its_own_exception(
    write, tmp_path, fails
):
    driver = {"type": f"{write('mine.py', OWN_DRIVER)}:Mine", "log": str(tmp_path / "log")}
    teleop = Teleop(load_config(None, {"driver": driver | {"fails_at": 0.5 if fails else 9}}))
    client = teleop.client()
    client.send(Jog())
    for status in teleop.statuses():
        client.send(Jog({"base_yaw": 0.8}))
        if status.qd[0] > 0.7 and teleop.is_running:
            os.kill(teleop.pid, signal.SIGTERM)
    if fails:
        with pytest.raises(TeleopError, match="loop failed"):
            teleop.close()
    else:
        teleop.close()
    position, speed = map(float, (tmp_path / "log").read_text().split())
    assert position > 0.08 and speed < 0.01


@pytest.mark.real_time
def test_a_driver_comes_through_an_entry_point(write, tmp_path, monkeypatch):
    write("site/my_drives.py", OWN_DRIVER)
    write("site/my-1.dist-info/METADATA", "Name: my\nVersion: 1")
    write("site/my-1.dist-info/entry_points.txt", "[armwright.drivers]\nmine = my_drives:Mine")
    monkeypatch.syspath_prepend(tmp_path / "site")
    Teleop(load_config(None, {"driver": {"type": "mine", "log": str(tmp_path / "log")}})).close()
    assert (tmp_path / "log").exists()


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
@pytest.mark.parametrize("ending", ["SIGINT", "SIGTERM"])
@pytest.mark.slow
@pytest.mark.real_time
def test_the_terminal_shows_the_arm_until_it_is_stopped(tmp_path, ending):
    (ours, theirs), shown = os.openpty(), b""
    command = [sys.executable, "-m", "armwright", "teleop", "--record", tmp_path / "a.mcap"]
    with subprocess.Popen(
        command, stdout=theirs, stderr=theirs, env=os.environ | {"TERM": "xterm"}
    ) as process:
        for wanted in (b"ticks late", b"motors off"):
            while wanted not in shown:
                assert select.select([ours], [], [], 60)[0], shown
                shown += os.read(ours, 65536)
            if wanted == b"ticks late":
                process.send_signal(signal.Signals[ending])
        assert process.wait(20) == 0
    assert b"HOLDING" in shown and b"-95.0 deg" in shown and b"joystick: none is plugged" in shown
    assert (tmp_path / "a.mcap").read_bytes().endswith(b"MCAP0\r\n")


def test_a_long_drive_on_the_simulated_clock_has_no_trip_and_flat_memory():
    """Half an hour in CI, and five minutes elsewhere."""
    minutes = int(os.environ.get("ARMWRIGHT_DRIVE_MINUTES", 30 if os.environ.get("CI") else 5))
    made, states, blocks = bench(), Counter(), []
    for minute in range(minutes):
        for t in 60 * minute + np.arange(0, 60, 0.05):
            waves = np.sin(t * np.array([0.45, 0.35, 0.25, 0.55, 0.65, 0.4, 0.3]))
            command = Jog(waves) if t % 60 < 20 else Twist(0.2 * waves[:3], 0.5 * waves[3:6])
            states.update(status.state for status in made.run(0.05, command))
        gc.collect()
        blocks.append(sys.getallocatedblocks())
    assert set(states) == {"moving", "holding"} and states["moving"] > states["holding"]
    assert blocks[-1] - blocks[1] < 1000


@pytest.mark.real_time
def test_a_stream_keeps_its_time_after_a_send_and_a_stop_is_not_passed_over():
    with Teleop() as teleop:
        arm, other = teleop.client(), teleop.client()
        arm.send(Jog())
        time.sleep(0.1)
        assert arm.stream(Jog({"base_yaw": 0.4}), 0.2).q[0] < 0.2
        other.estop()
        time.sleep(0.4)
        other.clear_estop()
        with pytest.raises(TeleopError, match="stopped and cleared"):
            arm.move_joints("home")
        assert abs(arm.move_joints("home").q[0]) < 1e-3
        pipe = connection_of(teleop)._process._outgoing
        held_open = os.dup(pipe.fileno())  # As a forked child would.
    os.close(held_open)


@pytest.mark.real_time
def test_a_carrier_of_estops_that_falls_silent_stops_the_arm():
    with Teleop() as teleop:
        connection_of(teleop).send("the node")
        assert next(s for s in teleop.statuses() if s.latched).errors == ("E-stop from the node",)
        connection_of(teleop).send("the node")
        assert not teleop.client().clear_estop().latched


@pytest.mark.real_time
def test_the_status_and_is_running_can_be_assigned():
    with Teleop() as teleop:
        first = teleop.status
        next(teleop.statuses())
    assert teleop.status is not first
    assert not teleop.is_running
    teleop.status = first
    teleop.is_running = True
    assert teleop.status is first
    assert teleop.is_running
