"""The `pwm` driver."""

from __future__ import annotations

import contextlib
import math
import time
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from armwright.runtime.drivers.driver_types import robot_extra
from armwright.runtime.drivers.pwm.position_loop import STEEPEST_RAMP, PositionLoop
from armwright.runtime.drivers.pwm.protocol import (
    ESTOP,
    FAULT,
    NEUTRAL,
    RAMPING,
    RAMPS_RATE,
    SPAN,
    STOPPED,
    TIMED_OUT,
    VERSION,
    framed,
    last_report,
)
from armwright.runtime.drivers.pwm.settings import Settings, line_lag
from armwright.runtime.drivers.stops import ARMING_TIME, FIRST_ARMING_TIME
from armwright.runtime.signals import Feedback, Setpoint
from armwright.type_aliases import Array

if TYPE_CHECKING:
    from armwright.runtime.config import Config

_BOOT = 5.0  # Opening the port restarts many boards.
_FILTER = 0.05  # Seconds, for the velocity.
_INTERVAL = 0.035  # A report's 10 ms, the 16 ms that a USB serial chip may hold it, and jitter.


def make(config: Config) -> PwmDriver:
    return PwmDriver(config)


class PwmDriver:
    """A `Driver` for the board of an `arm.yaml`. The position loop closes here."""

    def __init__(self, config: Config) -> None:
        with robot_extra("the pwm driver"):
            import serial
        self._serial = serial
        self._config = config
        self._settings: Settings = config.driver.settings
        self._channels = len(config.arm.joint_names)
        self._loop = PositionLoop(
            config, self._settings.gain, line_lag(self._settings), self._settings.per_count
        )
        self._allowed = np.where(config._is_gripper, math.inf, config.safety.following_error)
        self._line: Any = None
        self._rest = b""
        self._last: Feedback | None = None
        self._flags = 0
        self._used: Feedback | None = None  # The last reading that the loop was given.
        self._has_missed_pulses = False
        self._is_lost = False
        self._is_enabled = False
        self._arming_time = FIRST_ARMING_TIME
        self._arming_ends = -math.inf
        self._ramps_sent_at = -math.inf

    def connect(self) -> float | None:
        settings = self._settings
        try:
            self._line = self._serial.Serial(
                settings.port, settings.baud, timeout=0, write_timeout=0.002, exclusive=True
            )
        except (OSError, ValueError) as error:
            raise settings.place.error(
                f"the port fails ({error})", "Check `port`, and your right to it."
            ) from None
        end = time.perf_counter() + _BOOT
        while not (fields := self._latest()):
            if time.perf_counter() > end:
                raise settings.place.error(
                    "the board sends no valid frame", "Check its sketch, and `baud`."
                )
            time.sleep(0.01)
        version, timeout_ms, _, *counts = fields
        if (version, len(counts)) != (VERSION, self._channels):
            raise settings.place.error(
                f"the board has {len(counts)} channels, and protocol version {version}",
                f"Give it {self._channels}, one for each joint, and version {VERSION}.",
            )
        return timeout_ms / 1000

    def read(self, now: float) -> Feedback | None:
        fields = self._latest()
        if len(fields) == 3 + self._channels:
            self._take_report(now, fields[2], fields[3:])
        if self._flags & STOPPED and now > self._arming_ends:
            self._is_enabled = False
        return self._last and replace(self._last, faults=self._faults())

    def enable(self, now: float, setpoint: Setpoint) -> None:
        if self._flags & STOPPED or self._is_lost or not self._is_enabled:
            self._loop.reset(now, setpoint.q)
        self._is_lost = False
        self._is_enabled = True
        self._arming_ends = now + self._arming_time
        self._arming_time = ARMING_TIME
        self._send_ramps(now)  # A board that has restarted has lost them.
        self._send("R")

    def cancel_enable(self, now: float) -> None:
        """Give up an `enable` that is under way, so that it moves nothing."""
        if self._flags & STOPPED:
            self._is_enabled = False

    def write(self, now: float, setpoint: Setpoint) -> None:
        last = self._last
        if not self._is_enabled or last is None:
            return  # If an `R` reaches the board late, it hears no more and times out again.
        self._send_pulses(self._speeds(now, setpoint, last))
        if now - self._ramps_sent_at >= 1 / RAMPS_RATE:
            self._send_ramps(now)

    def close(self) -> None:
        if self._line is not None:
            self._send_pulses(np.zeros(self._channels))
            with contextlib.suppress(OSError):
                self._line.close()

    def _speeds(self, now: float, setpoint: Setpoint, last: Feedback) -> Array:
        age = now - last.time
        if age <= self._config.safety.feedback_timeout:
            # With a sign the wrong way round, holding a position would be a runaway.
            lag = age + self._config.driver.delay
            allowed = self._allowed + lag * self._config.limits.velocity
            self._is_lost |= bool((abs(setpoint.q - last.q) > allowed).any())
        if self._flags & STOPPED:
            self._loop.reset(now, last.q)
        if self._is_lost or self._flags & STOPPED:
            return self._loop.brake(now)
        self._has_missed_pulses |= age > _INTERVAL or bool(self._flags & RAMPING)
        reading = None if last is self._used else last
        speeds = self._loop.follow(now, setpoint, reading, from_the_arm=self._has_missed_pulses)
        if reading:
            self._used = reading
            self._has_missed_pulses = False
        return speeds

    def _take_report(self, now: float, flags: int, counts: list[int]) -> None:
        q = self._settings.zero + self._settings.per_count * counts
        last = self._last or Feedback(now, q, 0 * q)
        qd = (_FILTER * last.qd + q - last.q) / (_FILTER + now - last.time)
        self._last = Feedback(now, q, qd, bool(flags & ESTOP), interval=_INTERVAL)
        self._flags = flags
        if not flags & STOPPED:
            self._arming_ends = -math.inf

    def _faults(self) -> tuple[str, ...]:
        faults = []
        if self._flags & FAULT:
            faults.append("the board reports a fault")
        if self._flags & TIMED_OUT or not (self._is_enabled or self._flags & STOPPED):
            faults.append("the board timed out")
        if self._is_lost:
            faults.append("following error, so all pulses are neutral")
        return tuple(faults)

    def _send_ramps(self, now: float) -> None:
        """With these, the board brakes within the limits when two ticks in a row are missing."""
        self._ramps_sent_at = now
        patience = max(2.5 * self._config.period, 0.025)
        steepest = STEEPEST_RAMP * self._config.limits.acceleration
        ramps = np.ceil(1000 * abs(self._settings.full_speed) / steepest).clip(1, 9999)
        dead_band = round(self._settings.dead_band)
        self._send("L", round(1000 * patience), dead_band, *ramps.astype(int).tolist())

    def _send_pulses(self, speeds: Array) -> None:
        dead_band = self._settings.dead_band
        offsets = (speeds / self._settings.full_speed).clip(-1, 1) * (SPAN - dead_band)
        offsets += dead_band * np.sign(offsets.round())
        self._send("P", *(NEUTRAL + round(offset) for offset in offsets.tolist()))

    def _send(self, letter: str, *numbers: int) -> None:
        """A line that is down shows as stale feedback, or as the board's time-out."""
        with contextlib.suppress(OSError):
            self._line.write(framed(letter, *numbers))

    def _latest(self) -> list[int]:
        try:
            whole_lines, _, rest = (self._rest + self._line.read(65536)).rpartition(b"\n")
        except OSError:
            return []
        self._rest = rest[-1000:]
        return last_report(whole_lines)
