"""Simulated ODrives and a simulated PWM board, on lines that run in real time."""

import contextlib
import gc
import os
import select
import threading
import time
import tty

from support.cansimple import ENDPOINTS
from support.odrives import ODrives
from support.pwm_board import Board, framed

__all__ = [
    "ENDPOINTS",
    "ODRIVE",
    "Board",
    "ODrives",
    "Slcan",
    "framed",
    "on_a_pty",
    "ticking",
]

ODRIVE = """\
version: 1
arm: rover
safety: {unpowered: brake}
gripper: {joint: gripper}
joystick: none
driver:
  type: odrive
  endpoints: flat_endpoints.json
  joints:
    base_yaw: {node: 10, gear_ratio: 100, sign: -1, zero: 0.5}
    shoulder: {node: 11, gear_ratio: 100}
    elbow: {node: 12, gear_ratio: 80}
    forearm_roll: {node: 13, gear_ratio: 50}
    wrist_pitch: {node: 14, gear_ratio: 50}
    wrist_roll: {node: 15, gear_ratio: 50}
    gripper: {node: 16, gear_ratio: 2, lead: 8 mm}
"""


class Slcan:
    """A serial CAN adapter in front of the drives."""

    def __init__(self, drives):
        self.drives, self.rest = drives, b""

    def exchange(self, now, data):
        *lines, self.rest = (self.rest + data).split(b"\r")
        frames = [(int(x[1:4], 16), bytes.fromhex(x[5:].decode())) for x in lines if x[:1] == b"t"]
        out = b"".join(
            b"t%03X%d%s\r" % (i, len(d), d.hex().upper().encode())
            for i, d in self.drives.advance(now, frames)
        )
        return out.replace(b"0", b"?") if self.drives.is_garbled else out


@contextlib.contextmanager
def ticking(step):
    done = threading.Event()

    def run():
        while not done.wait(0.008):
            step(time.monotonic())

    thread = threading.Thread(target=run)
    gc.freeze()  # Collecting all of pytest's objects would silence the device for too long.
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
        gc.unfreeze()


@contextlib.contextmanager
def on_a_pty(device):
    """Gives the port's name."""
    ours, theirs = os.openpty()
    tty.setraw(theirs)
    os.set_blocking(ours, False)

    def step(now):
        data = os.read(ours, 65536) if select.select([ours], [], [], 0)[0] else b""
        with contextlib.suppress(BlockingIOError):
            os.write(ours, device.exchange(now, data))

    try:
        with ticking(step):
            yield os.ttyname(theirs)
    finally:
        os.close(ours)
        os.close(theirs)
