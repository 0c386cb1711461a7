"""The `pwm` driver."""

from __future__ import annotations

import contextlib
import math
import time
from dataclasses import replace
from typing import TYPE_CHECKING, Any  # noqa: TID251  (pySerial has no types.)

import numpy as np

from armwright.runtime.drivers.driver_types import explain_missing_extra
from armwright.runtime.drivers.interface import Driver
from armwright.runtime.drivers.pwm.position_loop import STEEPEST_RAMP, PositionLoop
from armwright.runtime.drivers.pwm.protocol import (
    ESTOP,
    FAULT,
    LONGEST_RAMP,
    NEUTRAL,
    RAMPING,
    RAMPS_RATE,
    SPAN,
    STOPPED,
    TIMED_OUT,
    VERSION,
    Report,
    framed,
    last_report,
)
from armwright.runtime.drivers.pwm.settings import Settings, line_lag
from armwright.runtime.drivers.stops import ARMING_TIME, FIRST_ARMING_TIME
from armwright.runtime.limits import gripper_mask
from armwright.runtime.signals import Feedback, Setpoint
from armwright.type_aliases import Array

if TYPE_CHECKING:
    from armwright.runtime.config import Config

# These are in seconds.
_BOOT_TIME = 5.0  # Opening the port restarts many boards.
_VELOCITY_FILTER = 0.05  # The time constant with which the velocity is estimated.
_INTERVAL = 0.035  # A report's 10 ms, the 16 ms that a USB serial chip may hold it, and jitter.

_LONGEST_PARTIAL_LINE = 1000  # In bytes.


def make(config: Config) -> PwmDriver:
    """Make the driver. It opens nothing until `connect` is called.

    Args:
        config: A configuration with `driver.type: pwm`.

    Returns:
        The driver.

    Example:
        >>> from armwright.runtime import load_config
        >>> from armwright.runtime.drivers import pwm
        >>> joints = {"revolute": {"count": "0.088 deg", "full_speed": "3 rad/s"}}
        >>> joints["prismatic"] = {"count": "0.01 mm", "full_speed": "70 mm/s"}
        >>> driver = {"type": "pwm", "port": "/dev/ttyACM0", "joints": joints}
        >>> config = load_config(set={"driver": driver})
        >>> type(pwm.make(config)).__name__
        'PwmDriver'
    """
    return PwmDriver(config)


class PwmDriver(Driver):
    """A `Driver` for a PWM board. The position loop is closed in this driver.

    Args:
        config: A configuration with `driver.type: pwm`.

    Raises:
        InputError: The extra `robot` is not installed.

    Example:
        >>> from armwright.runtime import load_config
        >>> from armwright.runtime.drivers import pwm
        >>> joints = {"revolute": {"count": "0.088 deg", "full_speed": "3 rad/s"}}
        >>> joints["prismatic"] = {"count": "0.01 mm", "full_speed": "70 mm/s"}
        >>> driver = {"type": "pwm", "port": "/dev/ttyACM0", "joints": joints}
        >>> config = load_config(set={"driver": driver})
        >>> pwm.PwmDriver(config).close()  # It opens nothing until `connect` is called.
    """

    def __init__(self, config: Config) -> None:
        with explain_missing_extra("the pwm driver"):
            import serial
        self._serial = serial
        self._config = config
        self._settings: Settings = config.driver.settings
        self._channels = len(config.arm.joint_names)
        self._loop = PositionLoop(
            config, self._settings.gain, line_lag(self._settings), self._settings.per_count
        )
        is_gripper = gripper_mask(config.arm, config.gripper)
        self._allowed_error = np.where(is_gripper, math.inf, config.safety.following_error)
        self._line: Any = None
        self._partial_line = b""
        self._reading: Feedback | None = None
        self._flags = 0
        # The last reading that the position loop was given.
        self._used_reading: Feedback | None = None
        self._has_missed_pulses = False
        self._has_following_error = False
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
        deadline = time.perf_counter() + _BOOT_TIME
        while (report := self._latest_report()) is None:
            if time.perf_counter() > deadline:
                raise settings.place.error(
                    "the board sends no valid frame", "Check its sketch, and `baud`."
                )
            time.sleep(0.01)
        channels = len(report.counts)
        if report.version != VERSION or channels != self._channels:
            raise settings.place.error(
                f"the board has {channels} channels, and protocol version {report.version}",
                f"Give it {self._channels}, one for each joint, and version {VERSION}.",
            )
        return report.timeout_ms / 1000

    def read(self, now: float) -> Feedback | None:
        report = self._latest_report()
        if report and len(report.counts) == self._channels:
            self._take_report(now, report)
        if self._flags & STOPPED and now > self._arming_ends:
            self._is_enabled = False
        if self._reading is None:
            return None
        return replace(self._reading, faults=self._faults())

    def enable(self, now: float, setpoint: Setpoint) -> None:
        if self._flags & STOPPED or self._has_following_error or not self._is_enabled:
            self._loop.reset(now, setpoint.q)
        self._has_following_error = False
        self._is_enabled = True
        self._arming_ends = now + self._arming_time
        self._arming_time = ARMING_TIME
        self._send_ramps(now)  # A board that has restarted has lost its ramps.
        self._send("R")

    def cancel_enable(self, now: float) -> None:
        """Give up an `enable` that is under way, so that it moves nothing.

        Args:
            now: The time of this tick.
        """
        if self._flags & STOPPED:
            self._is_enabled = False

    def write(self, now: float, setpoint: Setpoint) -> None:
        if not self._is_enabled or self._reading is None:
            return  # If an `R` arrives late, no frame follows it, and the board times out again.
        self._send_pulses(self._speeds(now, setpoint, self._reading))
        if now - self._ramps_sent_at >= 1 / RAMPS_RATE:
            self._send_ramps(now)

    def close(self) -> None:
        if self._line is not None:
            self._send_pulses(np.zeros(self._channels))
            with contextlib.suppress(OSError):
                self._line.close()

    def _speeds(self, now: float, setpoint: Setpoint, reading: Feedback) -> Array:
        """Return the speeds to demand: the position loop's, or a ramp to zero after a fault."""
        age = now - reading.time
        if age <= self._config.safety.feedback_timeout:
            # With a wrong feedback sign, holding a position would cause a runaway.
            lag = age + self._config.driver.delay
            allowed = self._allowed_error + lag * self._config.limits.velocity
            if (abs(setpoint.q - reading.q) > allowed).any():
                self._has_following_error = True
        if self._flags & STOPPED:
            self._loop.reset(now, reading.q)
        if self._has_following_error or self._flags & STOPPED:
            return self._loop.brake(now)
        if age > _INTERVAL or self._flags & RAMPING:
            self._has_missed_pulses = True
        new_reading = None if reading is self._used_reading else reading
        speeds = self._loop.follow(now, setpoint, new_reading, from_the_arm=self._has_missed_pulses)
        if new_reading:
            self._used_reading = new_reading
            self._has_missed_pulses = False
        return speeds

    def _take_report(self, now: float, report: Report) -> None:
        q = self._settings.zero + self._settings.per_count * report.counts
        last = self._reading or Feedback(now, q, 0 * q)
        qd = (_VELOCITY_FILTER * last.qd + q - last.q) / (_VELOCITY_FILTER + now - last.time)
        self._reading = Feedback(now, q, qd, estop=bool(report.flags & ESTOP), interval=_INTERVAL)
        self._flags = report.flags
        if not report.flags & STOPPED:
            self._arming_ends = -math.inf

    def _faults(self) -> tuple[str, ...]:
        faults = []
        if self._flags & FAULT:
            faults.append("the board reports a fault")
        if self._flags & TIMED_OUT or not (self._is_enabled or self._flags & STOPPED):
            faults.append("the board timed out")
        if self._has_following_error:
            faults.append("following error, so all pulses are neutral")
        return tuple(faults)

    def _send_ramps(self, now: float) -> None:
        """Send the ramps with which the board brakes, when two ticks in a row are missing."""
        self._ramps_sent_at = now
        patience = max(2.5 * self._config.period, 0.025)
        steepest = STEEPEST_RAMP * self._config.limits.acceleration
        ramps_ms = np.ceil(1000 * abs(self._settings.full_speed) / steepest).clip(1, LONGEST_RAMP)
        dead_band = round(self._settings.dead_band)
        self._send("L", round(1000 * patience), dead_band, *ramps_ms.astype(int).tolist())

    def _send_pulses(self, speeds: Array) -> None:
        """Send speeds as pulse widths, which skip the controllers' dead band."""
        dead_band = self._settings.dead_band
        offsets = (speeds / self._settings.full_speed).clip(-1, 1) * (SPAN - dead_band)
        offsets += dead_band * np.sign(offsets.round())
        self._send("P", *(NEUTRAL + round(offset) for offset in offsets.tolist()))

    def _send(self, letter: str, *numbers: int) -> None:
        """Send a frame. A broken link shows as stale feedback, or as the board's time-out."""
        with contextlib.suppress(OSError):
            self._line.write(framed(letter, *numbers))

    def _latest_report(self) -> Report | None:
        """Read all that has come, and return the last report in it."""
        try:
            received = self._partial_line + self._line.read(65536)
        except OSError:
            return None
        whole_lines, _, rest = received.rpartition(b"\n")
        self._partial_line = rest[-_LONGEST_PARTIAL_LINE:]
        return last_report(whole_lines)
