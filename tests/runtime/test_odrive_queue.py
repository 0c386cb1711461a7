"""The odrive driver behind SocketCAN's queue of ten frames."""

import collections
import contextlib
import json
import threading
import time
from unittest import mock

import can
import numpy as np
import pytest

pytest.importorskip("termios", reason="the simulated hardware needs a pseudo-terminal")

from support.hardware import ENDPOINTS, ODRIVE, ODrives
from support.lines import Motion, SocketCan, bench_on, until_answered
from support.teleop import BARE, rover

from armwright.runtime import Jog, Setpoint, load_config
from armwright.runtime.drivers.driver_types import make_driver

FAST = 1_000_000


def twelve_joints(write, rate):
    """A file and its drives."""
    row = "  - {{name: j{}, a: 0.1, mass: 1, armature: 0.05, range: [-3, 3]}}\n"
    rows = "".join(row.format(j) for j in range(12))
    write("long.yaml", f"version: 1\nconvention: standard\njoints:\n{rows}")
    write("flat_endpoints.json", ENDPOINTS)
    changes = {"safety.rate": f"{rate} Hz", "modes.enabled": "joint"}
    joints = {f"j{j}": {"node": 10 + j, "gear_ratio": 50} for j in range(12)}
    driver = {"type": "odrive", "endpoints": "flat_endpoints.json", "joints": joints}
    path = write("arm.yaml", f"{BARE.format('long.yaml')}driver: {json.dumps(driver)}\n")
    drives = ODrives(start=np.zeros(12), turns=np.full(12, 50 / (2 * np.pi)), zero=np.zeros(12))
    return load_config(path, changes), drives


def test_seven_drives_arm_and_go_idle(write):
    write("flat_endpoints.json", ENDPOINTS)
    drives = ODrives()
    with bench_on(SocketCan(drives), load_config(write("arm.yaml", ODRIVE)), rover()[1]):
        assert drives.is_powered.all()
    assert not drives.is_powered.any()
    assert not drives.errors.any()


@pytest.mark.parametrize("rate", [20, 100])
def test_twelve_drives_arm_move_restart_and_go_idle_through_a_queue_of_ten(write, rate):
    config, drives = twelve_joints(write, rate)
    bus = SocketCan(drives, 500_000)
    with bench_on(bus, config) as bench:
        assert drives.is_powered.all()
        bench.tick(Jog())
        drives.received.clear()
        motion = Motion(bus, config.limits)
        assert not bench.run(1, Jog([1.0] * 12))[-1].latched
        counts = collections.Counter(j for j, _, _ in drives.received)
        assert min(counts[j] for j in range(12)) >= rate - 1
        assert 0.99 < motion.speed < 1.05
        bench.run(0.5, Jog())
        drives.restart()
        bench.run(0.9)
        assert until_answered(bench).startswith("cleared")
    assert bus.refused
    assert not drives.is_powered.any()
    assert not drives.errors.any()  # They were told to, and did not time out.


def test_no_drive_starves_on_a_bus_that_is_slower_than_its_file_says(write):
    config, drives = twelve_joints(write, 100)
    bus = SocketCan(drives, FAST)
    with bench_on(bus, config) as bench:
        bus.bitrate = 250_000
        drives.received.clear()
        assert not bench.run(1)[-1].latched
        counts = collections.Counter(j for j, _, _ in drives.received)
        assert 40 < min(counts[j] for j in range(12)) <= max(counts.values()) < 70


@pytest.mark.real_time
def test_frames_that_a_tick_leaves_are_sent_before_the_next_and_only_once(write):
    """On the real clock, since a thread sends them."""
    config, drives = twelve_joints(write, 20)
    bus = SocketCan(drives, FAST)
    sleep = time.sleep

    def run_the_bus(seconds):
        """The driver's thread sleeps too."""
        sleep(seconds)
        if threading.current_thread() is threading.main_thread():
            bus.run(seconds)

    with (
        mock.patch.object(can, "Bus", lambda **_: bus),
        mock.patch.object(time, "sleep", run_the_bus),
        contextlib.closing(make_driver(config)) as driver,
    ):
        driver.connect()
        for _ in range(100):
            time.sleep(0.001)
        drives.received.clear()
        rest = np.zeros(12)
        driver.write(0.0, Setpoint(0.0, rest, rest, rest, 0.05, 0.0))
        assert len(bus.queue) == 10
        deadline = time.perf_counter() + 20
        while len(drives.received) < 12:
            assert time.perf_counter() < deadline
            time.sleep(0.001)
        time.sleep(0.05)
        assert sorted(j for j, name, _ in drives.received if name == "Set_Input_Pos") == [
            *range(12)
        ]
