"""Simulated ODrives and a simulated PWM board, on the simulated rover arm."""

import binascii
import contextlib
import json
import os
import re
import select
import threading
import time
import tty

import can
import cantools.database as dbc
import numpy as np
from cantools.database.conversion import BaseConversion

from armwright.runtime import Setpoint
from support.teleop import rover

# From ODrive Robotics' description of CANSimple 0.6: a command's id, and its signals' start bits
# and types.
COMMANDS = {
    "Get_Version": (0x00, {f"byte{i}": (8 * i, "u8") for i in range(8)}),
    "Heartbeat": (
        0x01,
        {
            "Axis_Error": (0, "u32"),
            "Axis_State": (32, "u8"),
            "Procedure_Result": (40, "u8"),
            "Done": (48, "u8"),
        },
    ),
    "RxSdo": (0x04, {"Opcode": (0, "u8"), "Endpoint_ID": (8, "u16"), "Value": (32, "u32")}),
    "TxSdo": (0x05, {"Endpoint_ID": (8, "u16"), "Value": (32, "u32")}),
    "Set_Axis_State": (0x07, {"Axis_Requested_State": (0, "u32")}),
    "Get_Encoder_Estimates": (0x09, {"Pos_Estimate": (0, "f32"), "Vel_Estimate": (32, "f32")}),
    "Set_Controller_Mode": (0x0B, {"Control_Mode": (0, "u32"), "Input_Mode": (32, "u32")}),
    "Set_Input_Pos": (
        0x0C,
        {"Input_Pos": (0, "f32"), "Vel_FF": (32, "i16"), "Torque_FF": (48, "i16")},
    ),
    "Clear_Errors": (0x18, {"Identify": (0, "u8")}),
}
MESSAGES = dbc.Database(
    [
        dbc.Message(
            number,
            name,
            8,
            [
                dbc.Signal(
                    key,
                    start,
                    int(kind[1:]),
                    is_signed=kind[0] == "i",
                    conversion=BaseConversion.factory(is_float=kind[0] == "f"),
                )
                for key, (start, kind) in signals.items()
            ],
        )
        for name, (number, signals) in COMMANDS.items()
    ]
)
ENABLED, TIMEOUT, SCALE = 301, 302, 303
ENDPOINTS = json.dumps(
    {
        "fw_version": "0.6.11",
        "hw_version": "5.2.0",
        "endpoints": {
            "axis0.config.enable_watchdog": {"id": ENABLED, "type": "bool"},
            "axis0.config.watchdog_timeout": {"id": TIMEOUT, "type": "float"},
            "axis0.config.can.input_vel_scale": {"id": SCALE, "type": "uint32"},
        },
    }
)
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
TURNS = np.array([*(np.array([-100, 100, 80, 50, 50, 50]) / (2 * np.pi)), 250])
ZERO = np.array([0.5, 0, 0, 0, 0, 0, 0])


class Machine:
    """The arm. A joint with no power is held by its brake."""

    def __init__(self):
        self.plant, self.time = rover()[2].at(rover()[2].q), None
        self.goal, self.speed = self.plant.q.copy(), np.zeros(7)
        self.is_powered, self.is_cut = np.zeros(7, bool), False
        self.fed = np.zeros(7)

    def move(self, now, ahead):
        """The goal runs on at its speed, for `ahead` seconds after the last command."""
        start, self.time = self.time or now, now
        if now - start > 1e-6:
            speed = self.speed * self.is_powered * (start - self.fed < ahead)
            plan = Setpoint(start, self.goal.copy(), speed, 0 * speed, 1e3, 0)
            self.plant.advance(now - start, plan, start, self.plant.limits(self.is_powered, 1))
            self.goal += speed * (now - start)

    def switch_off(self, joints):
        self.goal = np.where(joints & self.is_powered, self.plant.q, self.goal)
        self.is_powered = self.is_powered & ~joints


class ODrives(Machine):
    def __init__(self, *, keeps_settings=True):
        super().__init__()
        self.errors, self.modes, self.beat = np.zeros(7, int), [None] * 7, 0
        self.settings = [{ENABLED: 0, TIMEOUT: 0, SCALE: 1000} for _ in range(7)]
        self.keeps_settings, self.is_garbled, self.received = keeps_settings, False, []

    def advance(self, now, frames):
        """Frames are (id, bytes), in and out."""
        self.move(now, 0.015)
        out = [] if self.is_cut else [r for frame in frames for r in self._hear(now, *frame)]
        for j, settings in enumerate(self.settings):
            timeout = np.uint32(settings[TIMEOUT]).view(np.float32)
            if settings[ENABLED] and self.is_powered[j] and now - self.fed[j] > timeout:
                self.errors[j] |= 0x01000000
        self.switch_off(self.errors != 0)
        for j, (q, qd) in enumerate(
            zip((self.plant.q - ZERO) * TURNS, self.plant.qd * TURNS, strict=True)
        ):
            out.append(self._frame(j, "Get_Encoder_Estimates", Pos_Estimate=q, Vel_Estimate=qd))
            if now - self.beat >= 0.1:
                state = 8 if self.is_powered[j] else 1
                out.append(
                    self._frame(
                        j,
                        "Heartbeat",
                        Axis_Error=int(self.errors[j]),
                        Axis_State=state,
                        Procedure_Result=0,
                        Done=1,
                    )
                )
        self.beat = now if now - self.beat >= 0.1 else self.beat
        return (
            [] if self.is_cut else [(i, data[:5] if self.is_garbled else data) for i, data in out]
        )

    def _frame(self, j, name, **signals):
        return (10 + j) << 5 | COMMANDS[name][0], MESSAGES.encode_message(name, signals)

    def _hear(self, now, identifier, data):
        j, message = (identifier >> 5) - 10, MESSAGES.get_message_by_frame_id(identifier & 31)
        name, signals = message.name, message.decode(data.ljust(8, b"\0"))
        self.fed[j] = now
        self.received.append((j, name, signals))
        if name == "Get_Version":
            yield self._frame(
                j, name, **{f"byte{i}": x for i, x in enumerate([2, 5, 2, 0, 0, 6, 11, 0])}
            )
        elif name == "RxSdo" and not signals["Opcode"]:
            endpoint = signals["Endpoint_ID"]
            yield self._frame(j, "TxSdo", Endpoint_ID=endpoint, Value=self.settings[j][endpoint])
        elif name == "RxSdo" and self.keeps_settings:
            self.settings[j][signals["Endpoint_ID"]] = signals["Value"]
        elif name == "Set_Controller_Mode":
            self.modes[j] = tuple(signals.values())
        elif name == "Clear_Errors":
            self.errors[j] = 0
        elif name == "Set_Axis_State" and signals["Axis_Requested_State"] == 8:
            self.is_powered[j] = not self.errors[j] and self.modes[j] == (3, 1)
        elif name == "Set_Axis_State":
            self.switch_off(np.arange(7) == j)
        elif name == "Set_Input_Pos" and self.is_powered[j]:
            self.goal[j] = signals["Input_Pos"] / TURNS[j] + ZERO[j]
            self.speed[j] = signals["Vel_FF"] * 0.001 / TURNS[j]


class Board(Machine):
    """With the wiring of the example teleop-pwm."""

    COUNT = np.array([*np.radians([0.088, 0.088, -0.088, 0.088, 0.088, 0.088]), 1e-5])
    ZERO = np.radians([-180, -90, 180, -180, -180, -180, 0])

    def __init__(self):
        super().__init__()
        self.full_speed = np.array([1.2, 0.9, 1.2, 2.2, -2.2, 3, 0.07]) * 0.93  # A tired battery.
        self.flags, self.timeout, self.is_garbled, self.rest = 0, 200, False, b""

    def exchange(self, now, data):
        self.move(now, 1)
        *lines, self.rest = (self.rest + data * (not self.is_cut)).split(b"\n")
        for found in (re.fullmatch(rb"\$(.*)\*(....)", line) for line in lines):
            if (
                found
                and framed(found[1]) == found[0] + b"\n"
                and not self.is_garbled
                and not self.flags
            ):
                self.fed[:] = now
                self.is_powered |= found[1] == b"R"
                self.speed = (
                    self.full_speed
                    * (np.array(found[1].split(b",")[1:] or 1500, float) - 1500)
                    / 500
                )
        self.switch_off((now - self.fed > 0.2) | bool(self.flags))
        counts = ((self.plant.q - self.ZERO) / self.COUNT).round().astype(int)
        fields = ["S", 1, self.timeout, self.flags or 4 * (not self.is_powered.any()), *counts]
        frame = framed(",".join(map(str, fields)).encode())
        return b"" if self.is_cut else frame.replace(b",2", b",3") if self.is_garbled else frame


def framed(text):
    return b"$%s*%04X\n" % (text, binascii.crc_hqx(text, 0xFFFF))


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
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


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


def on_a_bus(drives, bus):
    def step(now):
        frames = [(m.arbitration_id, bytes(m.data)) for m in iter(lambda: bus.recv(0), None)]
        for identifier, data in drives.advance(now, frames):
            bus.send(can.Message(arbitration_id=identifier, data=data, is_extended_id=False))

    return step
