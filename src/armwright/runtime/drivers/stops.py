"""What the hardware drivers share about stops, and about arming after one."""

from __future__ import annotations

import numpy as np

from armwright.runtime.signals import Setpoint
from armwright.type_aliases import Array

RESET_TIME = 1.0
"""How long the supervisor waits, at a clear, for the drives to report their faults gone."""
START_TIME = 2.0
"""How long it waits at the start for them to answer, and again for them to power up."""
# A driver gives up just before that, so that nothing is left on its way to being powered.
ARMING_TIME = RESET_TIME - 0.04
FIRST_ARMING_TIME = START_TIME - 0.04


def resting_place(setpoint: Setpoint, now: float, acceleration: Array) -> Array:
    """Return where each joint would stop, if it braked at `acceleration` from this tick's end.

    That is never beyond where the setpoint itself comes to rest, so it is within the joint's range.
    """
    q, qd, _ = setpoint.at(max(now, setpoint.time + setpoint.period))
    braking = np.minimum(abs(qd) / acceleration, setpoint.braking)
    return q + qd * braking / 2
