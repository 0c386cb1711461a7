"""The `odrive` driver.

A drive's target is the position at which its joint would come to rest, and the drive's own
trapezoidal planner moves toward that. While targets keep coming, the joint follows the setpoint.
When they stop the joint brakes, and when they resume it accelerates, both within the planner's
limits.

Any frame to a drive feeds its watchdog, so the driver never polls. It reads the drives' cyclic
messages instead.
"""

from __future__ import annotations

import math
import time
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from armwright.runtime.drivers.driver_types import explain_missing_extra
from armwright.runtime.drivers.interface import Driver
from armwright.runtime.drivers.odrive import protocol
from armwright.runtime.drivers.odrive.bus import Bus
from armwright.runtime.drivers.odrive.drive import Drive
from armwright.runtime.drivers.odrive.handshake import Handshake, check_endpoints
from armwright.runtime.drivers.odrive.planner import Planners
from armwright.runtime.drivers.odrive.power_up import Arming
from armwright.runtime.drivers.odrive.protocol import Command
from armwright.runtime.drivers.odrive.settings import Settings
from armwright.runtime.drivers.stops import ARMING_TIME, FIRST_ARMING_TIME, resting_place
from armwright.runtime.signals import Feedback, Setpoint
from armwright.type_aliases import Array

if TYPE_CHECKING:
    from armwright.runtime.config import Config

_CLOSING_TIME = 1.0


def make(config: Config) -> ODriveDriver:
    """Make the driver. It opens nothing until `connect` is called.

    Args:
        config: A configuration with `driver.type: odrive`.

    Returns:
        The driver.

    Example:
        >>> import json, pathlib
        >>> from armwright.runtime import load_config
        >>> from armwright.runtime.drivers import odrive
        >>> ids = {"axis0.config.enable_watchdog": {"id": 1}}
        >>> ids["axis0.config.watchdog_timeout"] = {"id": 2}
        >>> table = {"fw_version": "0.6.11", "hw_version": "4.4.58", "endpoints": ids}
        >>> path = pathlib.Path("endpoints.json").resolve()
        >>> size = path.write_text(json.dumps(table))
        >>> names = load_config().arm.joint_names
        >>> joints = {name: {"node": names.index(name), "gear_ratio": 50} for name in names}
        >>> joints["gripper"]["lead"] = "8 mm"
        >>> driver = {"type": "odrive", "endpoints": str(path), "joints": joints}
        >>> config = load_config(set={"driver": driver})
        >>> type(odrive.make(config)).__name__
        'ODriveDriver'
    """
    return ODriveDriver(config)


class ODriveDriver(Driver):
    """A `Driver` for the ODrives of a teleoperation file, one for each joint.

    Args:
        config: A configuration with `driver.type: odrive`.

    Raises:
        InputError: The extra `robot` is not installed.

    Example:
        >>> import json, pathlib
        >>> from armwright.runtime import load_config
        >>> from armwright.runtime.drivers import odrive
        >>> ids = {"axis0.config.enable_watchdog": {"id": 1}}
        >>> ids["axis0.config.watchdog_timeout"] = {"id": 2}
        >>> table = {"fw_version": "0.6.11", "hw_version": "4.4.58", "endpoints": ids}
        >>> path = pathlib.Path("endpoints.json").resolve()
        >>> size = path.write_text(json.dumps(table))
        >>> names = load_config().arm.joint_names
        >>> joints = {name: {"node": names.index(name), "gear_ratio": 50} for name in names}
        >>> joints["gripper"]["lead"] = "8 mm"
        >>> driver = {"type": "odrive", "endpoints": str(path), "joints": joints}
        >>> config = load_config(set={"driver": driver})
        >>> odrive.ODriveDriver(config).close()  # It opens nothing until `connect` is called.
    """

    def __init__(self, config: Config) -> None:
        with explain_missing_extra("the odrive driver"):
            import can
        self._can = can
        self._config = config
        self._settings: Settings = config.driver.settings
        self._drives = [Drive(config, j) for j in range(len(self._settings.nodes))]
        self._planners = Planners(config)
        self._bus: Bus | None = None
        self._arming: Arming | None = None
        self._was_enabled = False
        self._reading: Feedback | None = None
        self._read_at = -math.inf
        self._frames_sent = 0
        self._sent_at = math.inf

    def connect(self) -> float | None:
        check_endpoints(self._settings)
        self._bus = Bus(self._can, self._settings, self._drives)
        timeout = Handshake(self._bus, self._drives, self._settings).run()
        self._forget_times()
        return timeout

    def read(self, now: float) -> Feedback | None:
        if self._bus is None:
            return None
        self._bus.receive(now)
        if self._arming:
            self._arming.step(now)
            if self._arming.is_complete:
                self._arming = None
        self._take_reading(now)
        if self._reading is None:
            return None
        return replace(self._reading, faults=self._faults(now, self._bus))

    def enable(self, now: float, setpoint: Setpoint) -> None:
        """Begin to enable the drives. Until they are on, `Feedback.faults` says what is pending.

        Args:
            now: The time of this tick.
            setpoint: What the drives are to hold.
        """
        if self._bus is None:
            return
        # At start-up the supervisor waits longer, and tolerates missing feedback.
        is_first = not self._was_enabled
        self._was_enabled = True
        self._arming = Arming(
            self._drives,
            self._bus.outbox,
            now,
            self._turns(setpoint.q),
            duration=FIRST_ARMING_TIME if is_first else ARMING_TIME,
            feedback_timeout=math.inf if is_first else self._config.safety.feedback_timeout,
        )
        self._arming.step(now)

    def cancel_enable(self, now: float) -> None:
        """Give up an `enable` that is under way, so that it powers nothing.

        Args:
            now: The time of this tick.
        """
        if self._arming:
            self._arming.give_up(now)

    def write(self, now: float, setpoint: Setpoint) -> None:
        if self._bus is None:
            return
        outbox = self._bus.outbox
        targets = self._turns(resting_place(setpoint, now, self._planners.acceleration))
        measured_q = self._reading.q if self._reading else setpoint.q
        due = self._planners.due_on_this_tick(setpoint, measured_q)
        for drive, target, is_due in zip(self._drives, targets, due, strict=True):
            if is_due:
                frame = protocol.frame(Command.SET_INPUT_POS, "fhh", target, 0, 0)
                outbox.set_setpoint(drive.node, frame)
            else:
                # The watchdog may be shorter than the time between two targets.
                outbox.keep_alive(drive.node, drive.velocity_limit_frame())
        outbox.send_round()
        if outbox.sent != self._frames_sent:
            self._frames_sent = outbox.sent
            self._sent_at = now

    def close(self) -> None:
        """Request idle until each drive's heartbeat confirms it, for a second at most."""
        bus = self._bus
        if bus is None:
            return
        self._bus = None
        self._arming = None
        try:
            bus.outbox.discard()
            bus.receive(time.perf_counter())
            self._forget_times()
            idle = [protocol.set_state(protocol.IDLE)]
            for drive in self._drives:
                bus.outbox.request(drive.node, idle)
            bus.request_until(lambda _: idle, lambda drive: _is_idle(drive, bus), _CLOSING_TIME)
        finally:
            bus.close()

    def _take_reading(self, now: float) -> None:
        """Make a reading once every drive has a new position, so one timestamp covers them all."""
        drives = self._drives
        if any(now - drive.measured_at > drive.interval for drive in drives):
            return
        oldest = min(drive.measured_at for drive in drives)
        if oldest <= self._read_at:
            return
        self._read_at = now
        turns = np.array([drive.position for drive in drives])
        speeds = np.array([drive.velocity for drive in drives])
        self._reading = Feedback(
            time=oldest,
            q=self._settings.zero + self._settings.per_turn * turns,
            qd=self._settings.per_turn * speeds,
            interval=max(drive.interval for drive in drives),
        )

    def _turns(self, q: Array) -> list[float]:
        turns: list[float] = ((q - self._settings.zero) / self._settings.per_turn).tolist()
        return turns

    def _faults(self, now: float, bus: Bus) -> tuple[str, ...]:
        faults = []
        for drive in self._drives:
            if fault := drive.fault(now):
                faults.append(fault)
        if self._arming:
            faults += self._arming.outstanding
        refusal = bus.outbox.refusal
        is_stuck = bus.outbox.sent == self._frames_sent
        if refusal and is_stuck and now - self._sent_at > self._config.safety.feedback_timeout:
            faults.append(f"the CAN bus takes no frames ({refusal})")
        return tuple(faults)

    def _forget_times(self) -> None:
        """Discard the drives' receive times, since `connect` and `close` use another clock."""
        for drive in self._drives:
            drive.measured_at = -math.inf
            drive.heartbeat_at = -math.inf


def _is_idle(drive: Drive, bus: Bus) -> bool:
    is_heard = drive.heartbeat_at > -math.inf
    return is_heard and drive.state == protocol.IDLE and not bus.outbox.has_requests(drive.node)
