"""The keys of a `pwm` driver, and the rate that its serial link can carry."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from armwright.errors import Place
from armwright.mechanics import Arm
from armwright.parsing import units
from armwright.parsing.entry import Entry, whole_number
from armwright.runtime.drivers import drive_units
from armwright.runtime.drivers.line_rate import BITS_PER_BYTE, baud_for, overload_error
from armwright.runtime.drivers.pwm.protocol import (
    LONGEST_RAMP,
    NEUTRAL,
    RAMPS_RATE,
    REPORT_RATE,
    SPAN,
    VERSION,
    framed,
)
from armwright.type_aliases import Array

# Examples for messages, by the type of joint.
_COUNT = {"revolute": "0.088 deg", "prismatic": "0.01 mm"}
_FULL_SPEED = {"revolute": "1.2 rad/s", "prismatic": "70 mm/s"}


@dataclass(frozen=True, eq=False)
class Settings:
    """The keys of a `pwm` driver. A joint is at `zero + per_count * count`.

    Attributes:
        port: The serial port's name.
        baud: Its baud rate.
        gain: The position loop's gain, per second.
        dead_band: The speed controllers' dead band on each side of neutral, in microseconds.
        per_count: Each joint's travel for one count of its sensor, with its sign.
        zero: Each joint's position where its sensor reads zero.
        full_speed: Each joint's velocity at the widest pulse.
        place: Where the section is in the file, for errors.
        report_size: The length of the board's longest report, in bytes.

    Example:
        >>> from armwright.runtime import load_config
        >>> from armwright.runtime.drivers import pwm
        >>> joints = {"revolute": {"count": "0.088 deg", "full_speed": "3 rad/s"}}
        >>> joints["prismatic"] = {"count": "0.01 mm", "full_speed": "70 mm/s"}
        >>> driver = {"type": "pwm", "port": "/dev/ttyACM0", "joints": joints}
        >>> config = load_config(set={"driver": driver})
        >>> isinstance(config.driver.settings, pwm.Settings)
        True
    """

    port: str
    baud: int
    gain: float
    dead_band: float
    per_count: Array
    zero: Array
    full_speed: Array
    place: Place
    report_size: int = field(default=0, kw_only=True)


def read_settings(section: Entry, arm: Arm, folder: Path) -> Settings:
    """Read the driver's own keys. `load_config` calls this.

    Args:
        section: The `driver` section of a teleoperation file, less `type` and `delay`.
        arm: The arm whose joints the keys describe.
        folder: The folder that paths are relative to.

    Returns:
        The settings, in SI unless they say otherwise.

    Raises:
        InputError: A key is missing or wrong.

    Example:
        >>> from armwright.runtime import load_config
        >>> joints = {"revolute": {"count": "0.088 deg", "full_speed": "3 rad/s"}}
        >>> joints["prismatic"] = {"count": "0.01 mm", "full_speed": "70 mm/s"}
        >>> driver = {"type": "pwm", "port": "/dev/ttyACM0", "joints": joints}
        >>> load_config(set={"driver": driver}).driver.settings.baud
        115200
    """
    keys = section.fields(("port", "baud", "gain", "dead_band", "joints"))
    columns = ("count", "full_speed", "sign", "motor_sign", "zero")
    examples = [
        f"{{count: {_COUNT[kind]}, full_speed: {_FULL_SPEED[kind]}}}" for kind in arm.joint_types
    ]
    table = drive_units.read_table(keys["joints"], arm, columns, examples)
    dead_band = keys["dead_band"].non_negative(units.TIME) * 1e6
    if dead_band > SPAN / 2:
        raise keys["dead_band"].error(f"is {dead_band:g} us", "Give up to 250 us, with its unit.")
    baud = whole_number(keys["baud"]) if keys["baud"] else 115200
    if not baud:
        raise keys["baud"].error("is 0", "Give the sketch's own, such as 115200.")
    per_count = drive_units.read_sizes(table, arm, "count", "position", _COUNT)
    per_count *= drive_units.read_signs(table, "sign")
    full_speed = drive_units.read_sizes(table, arm, "full_speed", "velocity", _FULL_SPEED)
    full_speed *= drive_units.read_signs(table, "motor_sign")
    zero = drive_units.read_zeros(table, arm)
    return Settings(
        port=keys["port"].required("/dev/ttyACM0").text(),
        baud=baud,
        gain=keys["gain"].positive(units.NUMBER, 8.0),
        dead_band=dead_band,
        per_count=per_count,
        zero=zero,
        full_speed=full_speed,
        place=section.place,
        report_size=_report_size(arm, zero, per_count),
    )


def check_rate(settings: Settings, rate: float, entry: Entry) -> None:
    """Refuse a rate at which the pulses or the board's reports don't fit on the line.

    `load_config` calls this.

    Args:
        settings: The driver's settings.
        rate: The supervisor's rate, in Hz.
        entry: The file's `safety.rate`, for the error's place.

    Raises:
        InputError: The line is too slow. The fix names a rate or a line that would do.

    Example:
        >>> from armwright.runtime import load_config
        >>> joints = {"revolute": {"count": "0.088 deg", "full_speed": "3 rad/s"}}
        >>> joints["prismatic"] = {"count": "0.01 mm", "full_speed": "70 mm/s"}
        >>> driver = {"type": "pwm", "port": "/dev/ttyACM0", "joints": joints}
        >>> load_config(set={"driver": driver, "driver.baud": 9600})
        Traceback (most recent call last):
        armwright.errors.InputError: ... of the serial line at 9600 baud, ...
    """
    pulse_bits = _pulse_bits(settings)
    reports = BITS_PER_BYTE * settings.report_size * REPORT_RATE
    longest_ramps = framed("L", 125, 250, *[LONGEST_RAMP for _ in settings.zero])
    ramps = BITS_PER_BYTE * len(longest_ramps) * RAMPS_RATE
    needed = max(rate * pulse_bits + ramps, reports)
    if needed > settings.baud:
        traffic = "the board's reports" if needed == reports else "the pulses"
        raise overload_error(
            entry if entry else settings.place,
            rate,
            fraction=needed / settings.baud,
            line=f"the serial line at {settings.baud} baud, for {traffic}",
            highest_rate=(settings.baud - ramps) / pulse_bits if reports <= settings.baud else 0,
            faster_line=f"set `driver.baud` to {baud_for(needed)}, and the sketch's baud rate too",
        )


def _pulse_bits(settings: Settings) -> int:
    return BITS_PER_BYTE * len(framed("P", *[NEUTRAL for _ in settings.zero]))


def line_lag(settings: Settings) -> float:
    """Return the round-trip time of pulses and a report, with the mean wait for a tick."""
    bits = _pulse_bits(settings) + BITS_PER_BYTE * settings.report_size
    return bits / settings.baud + 0.5 / REPORT_RATE


def _report_size(arm: Arm, zero: Array, per_count: Array) -> int:
    """Return the longest report's length, assuming a continuous joint stays within one turn."""
    ends = np.nan_to_num(arm.range, posinf=math.tau, neginf=-math.tau)
    counts = ((ends.T - zero) / per_count).T.clip(-1e9, 1e9).round().astype(int).tolist()
    longest = [max(pair, key=lambda count: len(str(count))) for pair in counts]
    return len(framed("S", VERSION, 200, 0, *longest))
