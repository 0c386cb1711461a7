"""The `safety` of `arm.yaml`: when to stop, how fast, and what happens without power."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from armwright.mechanics import Arm
from armwright.parsing import units
from armwright.parsing.entry import Entry
from armwright.runtime.limits import Limits, by_type
from armwright.settings.joint_values import joint_entries, joint_quantities
from armwright.type_aliases import Array

LONGEST_STOP, WATCHDOG = 0.5, 0.2
UNPOWERED = ("brake", "self-locking", "falls")
_TIMES = {
    "watchdog": WATCHDOG,
    "stop_time": LONGEST_STOP,
    "feedback_timeout": 0.1,
    "drive_timeout": 0.2,
}


@dataclass(frozen=True, eq=False)
class Safety:
    rate: float
    watchdog: float
    stop_time: float
    feedback_timeout: float
    drive_timeout: float
    following_error: Array
    unpowered: tuple[str, ...]
    accept_falling: tuple[str, ...]


def read_safety(section: Entry, arm: Arm, limits: Limits | None, delay: float) -> Safety:
    """Without `limits`, the time to stop is not checked."""
    keys = section.fields(("rate", *_TIMES, "following_error", "unpowered", "accept_falling"))
    rate, names = keys["rate"].size(units.RATE, 100.0), arm.joint_names
    if not 20 <= rate <= 1000:
        raise keys["rate"].error(f"is {rate:g} Hz", "Give from 20 Hz to 1 kHz.")
    times = {key: keys[key].size(units.TIME, usual) for key, usual in _TIMES.items()}
    for key, value in times.items():
        longest = LONGEST_STOP if key == "stop_time" else 2.0
        if not 2 / rate <= value <= longest:
            raise keys[key].error(
                f"is {value:g} s", f"Give from two ticks, {2000 / rate:g} ms, to {longest:g} s."
            )
    if limits:
        _check_stop_time(keys["stop_time"], arm, limits, times["stop_time"], 2 / rate + delay)
    error = joint_quantities(keys["following_error"], arm, "position", by_type(arm, 0.1, 0.02))
    if not np.all(error > 0):
        raise keys["following_error"].error("must be more than zero", "Give one such as 5 deg.")
    declared = joint_entries(keys["unpowered"], arm)
    unpowered = tuple(item.required("brake").choice(UNPOWERED) for item in declared)
    falling = keys["accept_falling"]
    listed = [falling] if isinstance(falling.value, str) else falling.items()
    accepted = tuple(item.choice(names, what="joint") for item in listed)
    return Safety(
        rate, following_error=error, unpowered=unpowered, accept_falling=accepted, **times
    )


def _check_stop_time(entry: Entry, arm: Arm, limits: Limits, allowed: float, lag: float) -> None:
    braking = limits.velocity / limits.acceleration
    j = int(braking.argmax())
    spare = allowed - lag
    if braking[j] <= spare + 1e-12:
        return
    fix = "Allow more time."
    if spare > 0:
        fix = (
            f"Lower its `limits.velocity` to {0.999 * spare * limits.acceleration[j]:.3g}, or "
            f"raise its acceleration to {1.005 * limits.velocity[j] / spare:.3g}."
        )
    raise entry.error(
        f"'{arm.joint_names[j]}' needs {braking[j] + lag:.3g} s to stop from full speed, two ticks "
        f"and the driver's delay included, and has {allowed:g} s",
        fix,
    )
