"""ODrive drives with firmware 0.6, over CANSimple.

A frame's id is the node's, times 32, plus the command's. Values are little-endian. Any frame to a
drive feeds its watchdog, so this driver never polls: it reads the drives' cyclic messages.
"""

from __future__ import annotations

import contextlib
import enum
import json
import math
import struct
import time
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from armwright.compiler import Array
from armwright.mechanics import Arm
from armwright.parsing import (
    MEGABYTE,
    Entry,
    InputError,
    Place,
    is_file,
    missing_file,
    read_bytes,
    units,
)
from armwright.runtime.drivers import gearing
from armwright.runtime.drivers.choosing import robot_extra
from armwright.runtime.signals import Feedback, Setpoint
from armwright.verification.sections import whole

if TYPE_CHECKING:
    from armwright.runtime.config import Config

_VERSION, _HEARTBEAT, _RX_SDO, _TX_SDO, _SET_STATE, _ENCODER = 0x00, 0x01, 0x04, 0x05, 0x07, 0x09
_SET_MODE, _SET_POSITION, _CLEAR_ERRORS = 0x0B, 0x0C, 0x18
_IDLE, _CLOSED_LOOP, _POSITION_CONTROL, _PASSTHROUGH = 1, 8, 3, 1
_ENABLED, _TIMEOUT, _SCALE = (
    f"axis0.config.{name}"
    for name in ("enable_watchdog", "watchdog_timeout", "can.input_vel_scale")
)
_FORMATS = {_ENABLED: "?", _TIMEOUT: "f", _SCALE: "I"}
_SILENCE = 0.5  # Five heartbeats, at the drives' default rate.
_MOST_FRAMES = 2000


class _Error(enum.IntFlag):
    MISSING_ESTIMATE, BAD_CONFIG, DRV_FAULT, MISSING_INPUT = 0x8, 0x10, 0x20, 0x40
    DC_BUS_OVER_VOLTAGE, DC_BUS_UNDER_VOLTAGE, DC_BUS_OVER_CURRENT = 0x100, 0x200, 0x400
    CURRENT_LIMIT_VIOLATION, MOTOR_OVER_TEMP, INVERTER_OVER_TEMP = 0x1000, 0x2000, 0x4000
    VELOCITY_LIMIT_VIOLATION, WATCHDOG_TIMER_EXPIRED, ESTOP_REQUESTED = 0x8000, 1 << 24, 1 << 25


@dataclass(frozen=True, eq=False)
class Settings:
    """A joint is at `zero + per_turn * turns`."""

    bus: dict[str, Any]
    firmware: str
    endpoints: dict[str, int]
    nodes: list[int]
    per_turn: Array
    zero: Array
    place: Place


def read_settings(section: Entry, arm: Arm, folder: Path) -> Settings:
    keys = section.fields(("interface", "channel", "bitrate", "options", "endpoints", "joints"))
    columns = ("node", "gear_ratio", "lead", "sign", "zero")
    table = gearing.rows(keys["joints"], arm, columns, "{node: 0, gear_ratio: 50}")
    nodes, per_turn = [], gearing.signs(table, "sign")
    for j, (row, kind) in enumerate(zip(table, arm.joint_types, strict=True)):
        if (node := whole(row["node"].required("0"))) > 62 or node in nodes:
            raise row["node"].error(f"is {node}", "Give each drive its own, from 0 to 62.")
        nodes.append(node)
        if kind == "revolute" and row["lead"]:
            raise row["lead"].error("is for a prismatic joint", "Remove it.")
        turn = (
            math.tau
            if kind == "revolute"
            else row["lead"].required("4 mm").size(units.LENGTH, zero=False)
        )
        per_turn[j] *= turn / row["gear_ratio"].required("50").size(units.NUMBER, zero=False)
    keys["options"].mapping()
    bus: dict[str, Any] = {
        "interface": keys["interface"].text("socketcan"),
        "channel": keys["channel"].text("can0"),
    }
    bus |= ({"bitrate": whole(keys["bitrate"])} if keys["bitrate"] else {}) | (
        keys["options"].plain() or {}
    )
    firmware, endpoints = _read_endpoints(keys["endpoints"].required("flat_endpoints.json"), folder)
    return Settings(
        bus, firmware, endpoints, nodes, per_turn, gearing.zeros(table, arm), section.place
    )


def _read_endpoints(entry: Entry, folder: Path) -> tuple[str, dict[str, int]]:
    if not is_file(path := folder / entry.text()):
        raise missing_file(path, entry.place)
    try:
        table = json.loads(read_bytes(path, 4 * MEGABYTE))
        numbers = {name: int(table["endpoints"][name]["id"]) for name in _FORMATS}
        struct.pack("3H", *numbers.values())
        return f"{table['fw_version']} on {table['hw_version']}", numbers
    except (ValueError, LookupError, TypeError, RecursionError, struct.error) as error:
        raise entry.error(
            f"is not an ODrive's table of endpoints ({type(error).__name__}: {error})",
            "Give the flat_endpoints.json that comes with the drives' firmware.",
        ) from None


def make(config: Config) -> ODriveDriver:
    return ODriveDriver(config)


class ODriveDriver:
    def __init__(self, config: Config) -> None:
        with robot_extra("the odrive driver"):
            import can
        self._can, self._names, self._timeout = (
            can,
            config.arm.joint_names,
            config.safety.drive_timeout,
        )
        self._settings: Settings = config.driver.settings
        self._joints = {node: j for j, node in enumerate(self._settings.nodes)}
        count = len(self._names)
        self._bus: Any = None
        self._measured, self._scales = np.zeros((count, 2)), np.zeros(count)
        self._heard, self._beats = [-math.inf] * count, [(-math.inf, 0, 0)] * count
        self._trouble, self._troubled = "", 0

    def connect(self) -> float | None:
        """Turns each watchdog on, until the drive's next restart, and reads it back."""
        settings, timeouts = self._settings, []
        try:
            self._bus = self._can.Bus(**settings.bus, ignore_config=True)
            for j, node in enumerate(settings.nodes):
                self._check_version(j, self._ask(node, _VERSION, b"", _VERSION, 8))
                self._setting(node, _TIMEOUT, self._timeout)
                self._setting(node, _ENABLED, True)
                timeouts.append(self._setting(node, _ENABLED) * self._setting(node, _TIMEOUT))
                self._scales[j] = self._setting(node, _SCALE)
        except (self._can.CanError, OSError, TypeError, ValueError) as error:
            if isinstance(error, InputError):
                raise
            raise settings.place.error(
                f"the CAN bus fails ({error})",
                "Check `interface` and `channel`, and that it is up.",
            ) from None
        return max(timeouts) if all(timeouts) else None

    def read(self, now: float) -> Feedback | None:
        for _ in range(_MOST_FRAMES):
            try:
                frame = self._bus.recv(0)
            except (self._can.CanError, OSError):
                break
            except (ValueError, IndexError):  # A garbled line from a serial adapter.
                continue
            if frame is None:
                break
            j, command = self._joints.get(frame.arbitration_id >> 5), frame.arbitration_id & 31
            if j is None or frame.is_extended_id or frame.is_error_frame or frame.is_remote_frame:
                continue
            if command == _ENCODER and len(frame.data) == 8:
                values = struct.unpack("<ff", frame.data)
                if math.isfinite(sum(values)):
                    self._measured[j], self._heard[j] = values, now
            elif command == _HEARTBEAT and len(frame.data) >= 7:
                error, state = struct.unpack_from("<IB", frame.data)
                self._beats[j] = (now, error, state)
        if min(self._heard) == -math.inf:
            return None
        q, qd = self._measured.T * self._settings.per_turn
        faults = [
            self._fault(name, now, *beat)
            for name, beat in zip(self._names, self._beats, strict=True)
        ]
        faults += [self._trouble] * (self._troubled > 2)  # One slow write is no fault.
        return Feedback(
            min(self._heard),
            q + self._settings.zero,
            qd,
            False,
            tuple(filter(None, faults)),
        )

    def enable(self, now: float, setpoint: Setpoint) -> None:
        self._to_all(_SET_MODE, struct.pack("<II", _POSITION_CONTROL, _PASSTHROUGH))
        self.write(now, setpoint)
        self._to_all(_CLEAR_ERRORS, b"\0")
        self._to_all(_SET_STATE, struct.pack("<I", _CLOSED_LOOP))

    def write(self, now: float, setpoint: Setpoint) -> None:
        q, qd, _ = setpoint.at(now)
        turns = ((q - self._settings.zero) / self._settings.per_turn).tolist()
        ahead = (qd / self._settings.per_turn * self._scales).clip(-32767, 32767).round().tolist()
        self._troubled, self._trouble = (self._troubled + 1 if self._trouble else 0), ""
        for node, position, speed in zip(self._settings.nodes, turns, ahead, strict=True):
            self._try(node, _SET_POSITION, struct.pack("<fhh", position, int(speed), 0))

    def close(self) -> None:
        if self._bus is not None:
            self._to_all(_SET_STATE, struct.pack("<I", _IDLE))
            with contextlib.suppress(self._can.CanError, OSError):
                self._bus.shutdown()

    def _fault(self, name: str, now: float, heard: float, error: int, state: int) -> str | None:
        if now - heard > _SILENCE:
            return f"'{name}' sends no heartbeat"
        if error:
            return f"'{name}' has the error {error:#x} {_Error(error).name or ''}".rstrip()
        return None if state == _CLOSED_LOOP else f"'{name}' is not in closed-loop control"

    def _check_version(self, j: int, reply: bytes) -> None:
        found = "{4}.{5}.{6} on {1}.{2}.{3}".format(*reply)
        if found != self._settings.firmware:
            raise self._settings.place.error(
                f"the drive of '{self._names[j]}' has firmware {found}, and `endpoints` is for "
                f"{self._settings.firmware}",
                "Give that firmware's table: with another, the wrong settings would be written.",
            )

    def _setting(self, node: int, name: str, value: Any = None) -> Any:
        endpoint, form = self._settings.endpoints[name], f"<BHB{_FORMATS[name]}"
        if value is not None:
            return self._send(node, _RX_SDO, struct.pack(form, 1, endpoint, 0, value))
        request = struct.pack("<BHB", 0, endpoint, 0)
        return struct.unpack_from(
            form, self._ask(node, _RX_SDO, request, _TX_SDO, struct.calcsize(form))
        )[-1]

    def _ask(self, node: int, command: int, data: bytes, answer: int, size: int) -> bytes:
        self._send(node, command, data)
        end = time.monotonic() + 2
        while time.monotonic() < end:
            with contextlib.suppress(ValueError, IndexError):
                frame = self._bus.recv(0.05)
                is_answer = (
                    frame and frame.arbitration_id == node << 5 | answer and len(frame.data) >= size
                )
                if is_answer and (not data or frame.data[1:3] == data[1:3]):
                    return bytes(frame.data)
        raise self._settings.place.error(
            f"node {node}, of '{self._names[self._joints[node]]}', does not answer",
            "Check its power, its node id, the bit rate and the bus's terminators.",
        )

    def _to_all(self, command: int, data: bytes) -> None:
        for node in self._settings.nodes:
            self._try(node, command, data)

    def _try(self, node: int, command: int, data: bytes) -> None:
        try:
            self._send(node, command, data, 0.002)
        except (self._can.CanError, OSError) as error:
            self._trouble = f"the CAN bus takes no frames ({error})"

    def _send(self, node: int, command: int, data: bytes, timeout: float = 1.0) -> None:
        frame = self._can.Message(
            arbitration_id=node << 5 | command, data=data, is_extended_id=False
        )
        self._bus.send(frame, timeout)
