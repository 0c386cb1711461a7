"""The `sim` and `mujoco` drivers: drives that follow setpoints after a delay, and time out."""

from __future__ import annotations

import collections
import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from armwright.mechanics import Arm
from armwright.parsing import units
from armwright.parsing.entry import Entry
from armwright.runtime.drivers.driven_mujoco import MujocoDrivenArm
from armwright.runtime.drivers.driven_plants import NativeDrivenArm
from armwright.runtime.drivers.drivetrains import can_be_back_driven, has_drivetrain
from armwright.runtime.drivers.plants import MujocoServoArm, NativeServoArm
from armwright.runtime.drivers.simulated_arm import Peaks, SimulatedArm
from armwright.runtime.signals import Feedback, Setpoint
from armwright.settings.joint_values import read_pose
from armwright.type_aliases import Array

if TYPE_CHECKING:
    from armwright.runtime.config import Config

_LONGEST_GAP = 5.0  # In seconds. A longer gap, as when a laptop sleeps, is cut to this.
_HIGHEST_BANDWIDTH = 2 * math.pi * 50.001  # In rad/s.
_INSTANT = 1e-6  # Times that are closer than this, in seconds, count as the same.


@dataclass(frozen=True, eq=False)
class Settings:
    """The keys of a simulated driver: its first pose, its servo's bandwidth, and its true load."""

    start: Array | None = None
    bandwidth: float = 2 * math.pi * 20
    payload: float = 0.0


def read_settings(section: Entry, arm: Arm, folder: Path) -> Settings:
    start, bandwidth, payload = section.fields(("start", "bandwidth", "payload")).values()
    omega = bandwidth.frequency() if bandwidth else Settings.bandwidth
    if omega > _HIGHEST_BANDWIDTH:
        raise bandwidth.error("is more than a servo at 1 kHz can have", "Give up to 50 Hz.")
    pose = read_pose(start, arm, None) if start else None
    return Settings(start=pose, bandwidth=omega, payload=payload.non_negative(units.MASS))


def make(config: Config) -> SimulatedDriver:
    return SimulatedDriver(config)


def plant_of(config: Config, engine: str) -> SimulatedArm:
    """Return the simulated arm in its initial state. A hardware driver gets the default servo."""
    given = config.driver.settings
    settings = given if isinstance(given, Settings) else Settings()
    plant: SimulatedArm
    if has_drivetrain(config.arm):
        driven_kind = MujocoDrivenArm if engine == "mujoco" else NativeDrivenArm
        plant = driven_kind(config.arm, config.safety.rate, settings.bandwidth, settings.payload)
    else:
        kind = MujocoServoArm if engine == "mujoco" else NativeServoArm
        plant = kind(config.arm, settings.bandwidth, settings.payload)
    return plant.at(config.gate.start if settings.start is None else settings.start)


def held_without_power(config: Config) -> Array:
    """Return whether `safety.unpowered` holds each joint. Its gear may belie `self-locking`."""
    declared = np.array(config.safety.unpowered)
    return (declared == "brake") | ((declared == "self-locking") & ~can_be_back_driven(config.arm))


class _Pending(NamedTuple):
    """A setpoint on its way to the drives, and when it arrives."""

    start: float
    setpoint: Setpoint


class SimulatedDriver:
    """Drives on a simulated arm, into which a test or the gate can inject faults.

    Attributes:
        estop: Whether the wired E-stop is pressed, which cuts the power.
        faults: What the drives report as wrong. Any fault cuts the power.
        is_connected: Whether the drives hear the driver and answer it.
    """

    def __init__(self, config: Config, plant: SimulatedArm | None = None) -> None:
        self._plant = plant or plant_of(config, config.driver.type)
        self._delay = config.driver.delay
        self._timeout = config.safety.drive_timeout
        self._is_braked = held_without_power(config)
        self._pending: collections.deque[_Pending] = collections.deque()
        self._setpoint: Setpoint | None = None
        self._braked_at = self.q
        self._time = math.nan
        self._last_heard = 0.0
        self._has_timed_out = False
        self.estop = False
        self.is_connected = True
        self.faults: tuple[str, ...] = ()
        self._has_restarted = False
        self._boots_until = -math.inf
        self._origin = np.zeros(len(self.q))  # The plant's reading where each drive reads zero.

    @property
    def q(self) -> Array:
        """The true position."""
        return self._plant.q

    @property
    def qd(self) -> Array:
        """The true velocity."""
        return self._plant.qd

    @property
    def wanted_qd(self) -> Array:
        """The velocity of the setpoint that the drives are following."""
        if self._setpoint is None:
            return 0 * self.qd
        _, qd, _ = self._setpoint.at(self._time - self._delay)
        return qd

    @property
    def out_of_step(self) -> tuple[int, ...]:
        """The indices of the steppers that have lost steps, which no feedback shows."""
        return self._plant.out_of_step

    def take_peaks(self) -> Peaks:
        """Return the true peaks since the last call, with those between two readings."""
        return self._plant.take_peaks()

    @property
    def is_powered(self) -> bool:
        return self._setpoint is not None

    def restart(self, seconds: float = 1.0, *, keeps_position: bool = True) -> None:
        """Cut the drives' supply, as a wired E-stop does.

        The drives are silent for `seconds`, and then idle. Without `keeps_position`, each drive's
        zero moves to its joint's current position.
        """
        self._cut_power()
        self._has_restarted = True
        self._boots_until = self._time + seconds
        if not keeps_position:
            self._origin, _ = self._plant.reading()

    def connect(self) -> float | None:
        return self._timeout

    def read(self, now: float) -> Feedback | None:
        self._advance(now)
        if not self._is_reachable(now):
            return None
        faults = self.faults
        if self._has_timed_out:
            faults += ("the drives timed out",)
        if self._has_restarted:
            faults += ("the drives restarted",)
        q, qd = self._plant.reading()
        return Feedback(now, q - self._origin, qd, self.estop, faults, interval=0.0)

    def enable(self, now: float, setpoint: Setpoint) -> None:
        if self._is_reachable(now) and not self.estop and not self.faults:
            # The drives' state is stale, or wound up by simulating the brakes.
            if not self.is_powered:
                self._plant.reset_servo()
            self._setpoint = self._in_true_positions(setpoint)
            self._last_heard = now
            self._has_timed_out = False
            self._has_restarted = False

    def write(self, now: float, setpoint: Setpoint) -> None:
        if self._is_reachable(now) and self._setpoint:
            start = max(now, setpoint.time + self._delay)
            self._pending.append(_Pending(start, self._in_true_positions(setpoint)))
            self._last_heard = now

    def close(self) -> None:
        self._cut_power()

    def _is_reachable(self, now: float) -> bool:
        return self.is_connected and now >= self._boots_until

    def _in_true_positions(self, setpoint: Setpoint) -> Setpoint:
        if not any(self._origin.tolist()):
            return setpoint
        return replace(setpoint, q=setpoint.q + self._origin, _end=None)

    def _cut_power(self) -> None:
        if self._setpoint:
            self._setpoint = None
            self._braked_at = self.q
            self._pending.clear()

    def _advance(self, now: float) -> None:
        """Simulate up to now, in intervals that end at a new setpoint or at the time-out."""
        t = now if math.isnan(self._time) else max(self._time, now - _LONGEST_GAP)
        while t < now - _INSTANT:
            while self._pending and self._pending[0].start < t + _INSTANT:
                self._setpoint = self._pending.popleft().setpoint
            deadline = self._last_heard + self._timeout
            if self._setpoint is not None and t > deadline - _INSTANT:
                self._has_timed_out = True
            if self.estop or self.faults or self._has_timed_out:
                self._cut_power()
            if self._setpoint is None:
                end = now
                self._plant.coast(end - t, self._braked_at, self._is_braked)
            else:
                change = self._pending[0].start if self._pending else deadline
                end = change if t + _INSTANT < change < now else now
                self._plant.follow(end - t, self._setpoint, t - self._delay)
            t = end
        self._time = t
