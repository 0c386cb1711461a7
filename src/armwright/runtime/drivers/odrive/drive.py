"""The known state of one motor drive, and the settings that the drive must have."""

from __future__ import annotations

import math
import struct
from typing import TYPE_CHECKING

from armwright.runtime.drivers.odrive import protocol
from armwright.runtime.drivers.odrive.planner import Planners
from armwright.runtime.drivers.odrive.protocol import Command, DriveError, Frame, frame
from armwright.runtime.drivers.odrive.settings import Settings

if TYPE_CHECKING:
    from armwright.runtime.config import Config

_HEARTBEAT_TIMEOUT = 0.5  # Five heartbeats, at the drives' default rate.
_SHORTEST_RESTART = 0.15
NO_POSITION = "reports NaN as its position, so its encoder fails or has no absolute reference"


class Drive:
    """One ODrive, as its frames have shown it. Positions are in turns of its motor.

    Attributes:
        wanted: The settings that it must confirm before it is powered, by endpoint.
        answers: The settings that have been read back from it, by endpoint.
    """

    def __init__(self, config: Config, joint: int) -> None:
        settings: Settings = config.driver.settings
        turns_per_unit = 1 / abs(float(settings.per_turn[joint]))
        planners = Planners(config)
        acceleration = float(planners.acceleration[joint]) * turns_per_unit
        self.name = config.arm.joint_names[joint]
        self.node = settings.nodes[joint]
        self.following_error = float(config.safety.following_error[joint]) * turns_per_unit
        self.wanted: dict[str, float] = {
            protocol.WATCHDOG: True,
            protocol.TIMEOUT: config.safety.drive_timeout,
            protocol.ABSOLUTE: True,
            protocol.CONTROL_MODE: protocol.POSITION_CONTROL,
            protocol.INPUT_MODE: protocol.TRAP_TRAJ,
            protocol.VELOCITY_LIMIT: float(planners.velocity[joint]) * turns_per_unit,
            protocol.ACCELERATION_LIMIT: acceleration,
            protocol.DECELERATION_LIMIT: acceleration,
        }
        self.answers: dict[str, float] = {}
        self._endpoints = settings.endpoints
        self._paths = {number: path for path, number in settings.endpoints.items()}
        self.firmware: str | None = None
        self.interval = 0.0  # The maximum age of its position on a healthy bus.
        self.position = 0.0
        self.velocity = 0.0
        self.reports_nan = False
        self.error = 0
        self.state = 0
        self.measured_at = -math.inf
        self.heartbeat_at = -math.inf

    @property
    def is_holding(self) -> bool:
        return self.state == protocol.CLOSED_LOOP and not self.error

    def receive(self, now: float, command: int, data: bytes) -> None:
        """Take in one frame from the drive. One that is unknown or too short is ignored."""
        if command == Command.ENCODER_ESTIMATES and len(data) == 8:
            position, velocity = struct.unpack("<ff", data)
            self._receive_position(now, position, velocity)
        elif command == Command.HEARTBEAT and len(data) >= 7:
            self.error, self.state = struct.unpack_from("<IB", data)
            self.heartbeat_at = now
        elif command == Command.TX_SDO and len(data) > 4:
            self._receive_answer(data)
        elif command == Command.GET_VERSION and len(data) == 8:
            hardware = ".".join(map(str, data[1:4]))
            firmware = ".".join(map(str, data[4:7]))
            self.firmware = f"{firmware} on {hardware}"

    def fault(self, now: float) -> str | None:
        """Return why the drive can't follow setpoints, or None if it can."""
        if self.reports_nan:
            return f"'{self.name}' {NO_POSITION}"
        if now - self.heartbeat_at > _HEARTBEAT_TIMEOUT:
            return f"'{self.name}' sends no heartbeat"
        if self.error:
            words = DriveError(self.error).name or ""
            return f"'{self.name}' has the error {self.error:#x} {words}".rstrip()
        if self.state != protocol.CLOSED_LOOP:
            return f"'{self.name}' is not in closed-loop control"
        return None

    def unconfirmed(self) -> list[str]:
        """Return the endpoints that have not been read back with their wanted values."""
        return [path for path in self.wanted if not self._is_confirmed(path)]

    def setting_frames(self) -> list[Frame]:
        """Return frames that set the drive's volatile settings, and read back unconfirmed ones.

        `absolute_setpoints` is only read, since the user must supply the position reference.
        """
        wanted = self.wanted
        acceleration = wanted[protocol.ACCELERATION_LIMIT]
        return [
            self._write_frame(protocol.TIMEOUT),
            self._write_frame(protocol.WATCHDOG),
            self.velocity_limit_frame(),
            frame(Command.SET_TRAJ_ACCEL_LIMITS, "ff", acceleration, acceleration),
            frame(Command.SET_CONTROLLER_MODE, "II", protocol.POSITION_CONTROL, protocol.TRAP_TRAJ),
            *map(self.read_frame, self.unconfirmed()),
        ]

    def velocity_limit_frame(self) -> Frame:
        return frame(Command.SET_TRAJ_VEL_LIMIT, "f", self.wanted[protocol.VELOCITY_LIMIT])

    def read_frame(self, path: str) -> Frame:
        return protocol.read_endpoint(self._endpoints[path])

    def _write_frame(self, path: str) -> Frame:
        number = self._endpoints[path]
        return protocol.write_endpoint(number, protocol.FORMATS[path], self.wanted[path])

    def _is_confirmed(self, path: str) -> bool:
        answer = self.answers.get(path, math.nan)
        return math.isclose(answer, self.wanted.get(path, math.nan), rel_tol=1e-6)

    def _receive_position(self, now: float, position: float, velocity: float) -> None:
        self.reports_nan = not math.isfinite(position + velocity)
        if self.reports_nan:
            return
        if max(_SHORTEST_RESTART, self.interval) < now - self.measured_at < math.inf:
            self.answers.clear()  # The drive may have restarted since it answered.
        self.position = position
        self.velocity = velocity
        self.measured_at = now

    def _receive_answer(self, data: bytes) -> None:
        """Record an endpoint's value.

        From firmware 0.6.11 on a write is answered too, which must not undo a confirmation.
        """
        (endpoint,) = struct.unpack_from("<H", data, 1)
        path = self._paths.get(endpoint)
        if path is None or self._is_confirmed(path):
            return
        layout = f"<4x{protocol.FORMATS[path]}"
        if len(data) >= struct.calcsize(layout):
            self.answers[path] = struct.unpack_from(layout, data)[0]
