"""Speed controllers behind a microcontroller on a serial line. The position loop closes here.

A frame is a line: `$`, fields with commas between, `*`, and their CRC-16/CCITT-FALSE in hex.
`P,width,...` sets the pulses in microseconds, `R` clears the board's time-out, and the board sends
`S,version,timeout_ms,flags,count,...` every 10 ms.
"""

from __future__ import annotations

import binascii
import contextlib
import math
import re
import time
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from armwright.compiler import Array
from armwright.mechanics import Arm
from armwright.parsing import Entry, Place, units
from armwright.runtime.drivers import gearing
from armwright.runtime.drivers.choosing import robot_extra
from armwright.runtime.signals import Feedback, Setpoint
from armwright.verification.sections import whole

if TYPE_CHECKING:
    from armwright.runtime.config import Config

VERSION = 1
_ESTOP, _FAULT, _TIMED_OUT = 1, 2, 4
_NEUTRAL, _SPAN = 1500, 500
_STATE = re.compile(rb"\$(S(?:,-?\d{1,10}){3,70})\*([0-9A-F]{4})")
_BOOT = 5.0  # Opening the port restarts many boards.
_FILTER = 0.05  # Seconds, for the velocity.


@dataclass(frozen=True, eq=False)
class Settings:
    """A joint is at `zero + per_count * count`, with `full_speed` at the widest pulse."""

    port: str
    baud: int
    gain: float
    dead_band: float
    per_count: Array
    zero: Array
    full_speed: Array
    place: Place


def read_settings(section: Entry, arm: Arm, folder: Path) -> Settings:
    keys = section.fields(("port", "baud", "gain", "dead_band", "joints"))
    columns = ("count", "full_speed", "sign", "motor_sign", "zero")
    table = gearing.rows(keys["joints"], arm, columns, "{count: 0.088 deg, full_speed: 1.2 rad/s}")
    if (dead_band := keys["dead_band"].size(units.TIME) * 1e6) > _SPAN / 2:
        raise keys["dead_band"].error(f"is {dead_band:g} us", "Give up to 250 us, with its unit.")
    return Settings(
        keys["port"].required("/dev/ttyACM0").text(),
        whole(keys["baud"]) if keys["baud"] else 115200,
        keys["gain"].size(units.NUMBER, 8.0, zero=False),
        dead_band,
        gearing.sizes(table, arm, "count", "position", "0.088 deg") * gearing.signs(table, "sign"),
        gearing.zeros(table, arm),
        gearing.sizes(table, arm, "full_speed", "velocity", "1 rad/s")
        * gearing.signs(table, "motor_sign"),
        section.place,
    )


def make(config: Config) -> PwmDriver:
    return PwmDriver(config)


class PwmDriver:
    def __init__(self, config: Config) -> None:
        with robot_extra("the pwm driver"):
            import serial
        self._serial, self._config = serial, config
        self._settings: Settings = config.driver.settings
        self._line: Any = None
        self._rest, self._is_lost = b"", False
        self._last: Feedback | None = None
        self._allowed = np.where(config._is_gripper, math.inf, config.safety.following_error)
        self._allowed += config.driver.delay * config.limits.velocity

    def connect(self) -> float | None:
        settings, count = self._settings, len(self._allowed)
        try:
            self._line = self._serial.Serial(
                settings.port, settings.baud, timeout=0, write_timeout=0.002, exclusive=True
            )
        except (OSError, ValueError) as error:
            raise settings.place.error(
                f"the port fails ({error})", "Check `port`, and your right to it."
            ) from None
        end = time.monotonic() + _BOOT
        while not (fields := self._latest()):
            if time.monotonic() > end:
                raise settings.place.error(
                    "the board sends no valid frame", "Check its sketch, and `baud`."
                )
            time.sleep(0.01)
        if (fields[0], len(fields) - 3) != (VERSION, count):
            raise settings.place.error(
                f"the board has {len(fields) - 3} channels, and protocol version {fields[0]}",
                f"Give it {count}, one for each joint, and version {VERSION}.",
            )
        return fields[1] / 1000

    def read(self, now: float) -> Feedback | None:
        if len(fields := self._latest()) == 3 + len(self._allowed):
            q, flags = self._settings.zero + self._settings.per_count * fields[3:], fields[2]
            last = self._last or Feedback(now, q, 0 * q)
            qd = (_FILTER * last.qd + q - last.q) / (_FILTER + now - last.time)
            faults = ("the board reports a fault",) * bool(flags & _FAULT)
            faults += ("the board timed out",) * bool(flags & _TIMED_OUT)
            faults += ("following error, so all pulses are neutral",) * self._is_lost
            self._last = Feedback(now, q, qd, bool(flags & _ESTOP), faults)
        return self._last

    def enable(self, now: float, setpoint: Setpoint) -> None:
        self._is_lost = False
        self._send("R")

    def write(self, now: float, setpoint: Setpoint) -> None:
        settings, last, most = self._settings, self._last, 1.25 * self._config.limits.velocity
        q, speed, _ = setpoint.at(now)
        if last and now - last.time <= self._config.safety.feedback_timeout:
            # With a sign the wrong way round, holding a position would be a runaway.
            self._is_lost |= bool((abs(setpoint.q - last.q) > self._allowed).any())
            if now - last.time < 0.03:
                speed = speed + settings.gain * (q - last.q - (now - last.time) * speed)
        share = (speed.clip(-most, most) / settings.full_speed).clip(-1, 1) * (not self._is_lost)
        offset = share * (_SPAN - settings.dead_band)
        self._pulses(offset + settings.dead_band * np.sign(offset.round()))

    def close(self) -> None:
        if self._line is not None:
            self._pulses(np.zeros(len(self._allowed)))
            with contextlib.suppress(OSError):
                self._line.close()

    def _pulses(self, offsets: Array) -> None:
        self._send(",".join(["P", *(str(_NEUTRAL + round(x)) for x in offsets.tolist())]))

    def _send(self, text: str) -> None:
        """A line that is down shows as stale feedback, or as the board's time-out."""
        with contextlib.suppress(OSError):
            self._line.write(
                b"$%s*%04X\n" % (text.encode(), binascii.crc_hqx(text.encode(), 0xFFFF))
            )

    def _latest(self) -> list[int]:
        """The last sound frame's numbers, with the flags of all that came."""
        try:
            whole_lines, _, rest = (self._rest + self._line.read(65536)).rpartition(b"\n")
        except OSError:
            return []
        self._rest, fields, flags = rest[-1000:], [], 0
        for text, checksum in _STATE.findall(whole_lines):
            if binascii.crc_hqx(text, 0xFFFF) == int(checksum, 16):
                fields = [int(field) for field in text.split(b",")[1:]]
                fields[2] = flags = flags | fields[2]
        return fields
