"""The `sim` and `mujoco` drivers: drives that follow setpoints after a delay, and time out."""

from __future__ import annotations

import collections
import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from armwright.mechanics import Arm
from armwright.parsing import units
from armwright.parsing.entry import Entry
from armwright.runtime.drivers.plants import MujocoPlant, NativePlant
from armwright.runtime.signals import Feedback, Setpoint
from armwright.settings.joint_values import read_pose
from armwright.type_aliases import Array

if TYPE_CHECKING:
    from armwright.runtime.config import Config

_LONGEST_GAP = 5.0  # Of a longer one, as when a laptop sleeps, no more is simulated.


@dataclass(frozen=True, eq=False)
class Settings:
    start: Array | None = None
    bandwidth: float = 2 * math.pi * 20
    payload: float = 0.0


def read_settings(section: Entry, arm: Arm, folder: Path) -> Settings:
    start, bandwidth, payload = section.fields(("start", "bandwidth", "payload")).values()
    omega = bandwidth.frequency() if bandwidth else Settings.bandwidth
    if omega > 2 * math.pi * 50.001:
        raise bandwidth.error("is more than a servo at 1 kHz can have", "Give up to 50 Hz.")
    return Settings(read_pose(start, arm, None) if start else None, omega, payload.size(units.MASS))


def make(config: Config) -> SimulatedDriver:
    return SimulatedDriver(config)


def plant_of(config: Config, engine: str) -> NativePlant:
    """A file with a hardware driver gets the default servo."""
    given = config.driver.settings
    settings = given if isinstance(given, Settings) else Settings()
    kind = MujocoPlant if engine == "mujoco" else NativePlant
    plant = kind(config.arm, settings.bandwidth, settings.payload)
    return plant.at(config.gate.start if settings.start is None else settings.start)


class SimulatedDriver:
    """`q` and `qd` are the true state. To inject a fault, set `estop` or `faults`, which cut the
    power, or `is_connected`, or call `restart`."""

    def __init__(self, config: Config, plant: NativePlant | None = None) -> None:
        self._plant = plant or plant_of(config, config.driver.type)
        self._delay, self._timeout = config.driver.delay, config.safety.drive_timeout
        self._locks = np.array([kind != "falls" for kind in config.safety.unpowered])
        self._limits = {on: self._plant.limits(np.array(on), self._locks) for on in (True, False)}
        self._pending: collections.deque[tuple[float, Setpoint]] = collections.deque()
        self._setpoint: Setpoint | None = None
        self._held, self._time, self._fed, self._has_timed_out = self.q, math.nan, 0.0, False
        self.estop, self.is_connected = False, True
        self.faults: tuple[str, ...] = ()
        self._has_restarted = False
        self._boots_until = -math.inf
        self._origin = np.zeros(len(self.q))  # The true position at which each drive reads zero.

    @property
    def q(self) -> Array:
        return self._plant.q

    @property
    def qd(self) -> Array:
        return self._plant.qd

    @property
    def is_powered(self) -> bool:
        return self._setpoint is not None

    def restart(self, seconds: float = 1.0, *, keeps_position: bool = True) -> None:
        """Cut the drives' supply, as a wired E-stop does. They are silent for `seconds`, and then
        idle. Without `keeps_position`, each counts from where its joint is now."""
        self._cut_power()
        self._has_restarted = True
        self._boots_until = self._time + seconds
        if not keeps_position:
            self._origin = self.q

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
        return Feedback(now, self.q - self._origin, self.qd, self.estop, faults, interval=0.0)

    def enable(self, now: float, setpoint: Setpoint) -> None:
        if self._is_reachable(now) and not self.estop and not self.faults:
            if not self.is_powered:  # The brakes are simulated by the servo, and wind it up.
                self._plant.reset_servo()
            self._setpoint = self._in_true_positions(setpoint)
            self._fed = now
            self._has_timed_out = False
            self._has_restarted = False

    def write(self, now: float, setpoint: Setpoint) -> None:
        if self._is_reachable(now) and self._setpoint:
            start = max(now, setpoint.time + self._delay)
            self._pending.append((start, self._in_true_positions(setpoint)))
            self._fed = now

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
            self._setpoint, self._held = None, self.q
            self._pending.clear()

    def _advance(self, now: float) -> None:
        t = now if math.isnan(self._time) else max(self._time, now - _LONGEST_GAP)
        while t < now - 1e-6:
            while self._pending and self._pending[0][0] < t + 1e-6:
                self._setpoint = self._pending.popleft()[1]
            self._has_timed_out |= bool(self._setpoint) and t > self._fed + self._timeout - 1e-6
            if self.estop or self.faults or self._has_timed_out:
                self._cut_power()
            end = self._pending[0][0] if self._pending else self._fed + self._timeout
            end = end if self._setpoint and t + 1e-6 < end < now else now
            plan = self._setpoint or Setpoint(t, self._held, 0 * self._held, 0 * self._held, 0, 0)
            self._plant.advance(end - t, plan, t - self._delay, self._limits[bool(self._setpoint)])
            t = end
        self._time = t
