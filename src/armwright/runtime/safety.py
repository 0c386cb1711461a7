"""The `safety` section of a teleoperation file: time-outs, stops, and loss of power."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from armwright.mechanics import Arm
from armwright.parsing import units
from armwright.parsing.entry import Entry
from armwright.runtime.limits import Limits, by_type, slowest_to_brake
from armwright.settings.joint_values import joint_entries, joint_quantities
from armwright.type_aliases import Array

LONGEST_STOP = 0.5  # In seconds, as all these times are.
WATCHDOG = 0.2
UNPOWERED = ("brake", "self-locking", "falls")
_LONGEST_TIMEOUT = 2.0
_DEFAULT_TIMES = {
    "watchdog": WATCHDOG,
    "stop_time": LONGEST_STOP,
    "feedback_timeout": 0.1,
    "drive_timeout": 0.2,
}


@dataclass(frozen=True, eq=False)
class Safety:
    """The `safety` section of a teleoperation file. Times are in seconds.

    Attributes:
        rate: The supervisor's ticks in a second.
        watchdog: How long the input that has control may be silent before the arm brakes.
        stop_time: The longest that the arm may take to stop from full speed.
        feedback_timeout: How long the drives may be silent before a fault latches.
        drive_timeout: The longest that the drives' own time-out may be.
        following_error: How far each joint may be from its setpoint, in rad or m, with shape (n,).
        unpowered: What each joint does without power: "brake", "self-locking" or "falls".
        accept_falling: The joints that the gate allows to fall.
    """

    rate: float
    watchdog: float
    stop_time: float
    feedback_timeout: float
    drive_timeout: float
    following_error: Array
    unpowered: tuple[str, ...]
    accept_falling: tuple[str, ...]


def read_safety(section: Entry, arm: Arm, limits: Limits | None, delay: float) -> Safety:
    """Read the section. `delay` is the driver's. Without `limits`, the stop time is not checked."""
    keys = section.fields(
        ("rate", *_DEFAULT_TIMES, "following_error", "unpowered", "accept_falling")
    )
    rate = keys["rate"].non_negative(units.RATE, 100.0)
    if not 20 <= rate <= 1000:
        raise keys["rate"].error(f"is {rate:g} Hz", "Give from 20 Hz to 1 kHz.")
    times = _read_times(keys, rate)
    if limits:
        _check_stop_time(keys["stop_time"], arm, limits, times["stop_time"], lag=2 / rate + delay)
    default_error = by_type(arm, revolute=0.1, prismatic=0.02)
    following_error = joint_quantities(keys["following_error"], arm, "position", default_error)
    if not np.all(following_error > 0):
        raise keys["following_error"].error("must be more than zero", "Give one such as 5 deg.")
    declared = joint_entries(keys["unpowered"], arm)
    unpowered = tuple(item.required("brake").choice(UNPOWERED) for item in declared)
    falling = keys["accept_falling"]
    listed = [falling] if isinstance(falling.value, str) else falling.items()
    accepted = tuple(item.choice(arm.joint_names, what="joint") for item in listed)
    return Safety(
        rate, following_error=following_error, unpowered=unpowered, accept_falling=accepted, **times
    )


def _read_times(keys: dict[str, Entry], rate: float) -> dict[str, float]:
    times = {
        key: keys[key].non_negative(units.TIME, default) for key, default in _DEFAULT_TIMES.items()
    }
    for key, value in times.items():
        longest = LONGEST_STOP if key == "stop_time" else _LONGEST_TIMEOUT
        if not 2 / rate <= value <= longest:
            raise keys[key].error(
                f"is {value:g} s", f"Give from two ticks, {2000 / rate:g} ms, to {longest:g} s."
            )
    return times


def _check_stop_time(entry: Entry, arm: Arm, limits: Limits, allowed: float, lag: float) -> None:
    """Refuse limits with which a joint can't stop in time, if it begins to brake after `lag`."""
    joint = slowest_to_brake(limits)
    velocity = limits.velocity[joint]
    acceleration = limits.acceleration[joint]
    braking_time = velocity / acceleration
    available = allowed - lag
    if braking_time <= available + 1e-12:
        return
    fix = "Allow more time."
    if available > 0:  # The two factors leave a margin for rounding to three digits.
        fix = (
            f"Lower its `limits.velocity` to {0.999 * available * acceleration:.3g}, or "
            f"raise its acceleration to {1.005 * velocity / available:.3g}."
        )
    raise entry.error(
        f"'{arm.joint_names[joint]}' needs {braking_time + lag:.3g} s to stop from full speed, two "
        f"ticks and the driver's delay included, and has {allowed:g} s",
        fix,
    )
