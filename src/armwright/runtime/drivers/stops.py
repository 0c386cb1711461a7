"""Code that the hardware drivers share for stopping, and for enabling drives after a stop."""

from __future__ import annotations

import numpy as np

from armwright.runtime.signals import Setpoint
from armwright.type_aliases import Array

RESET_TIME = 1.0
"""How long the supervisor waits, at a clear, for the drives to report their faults gone."""
START_TIME = 2.0
"""How long the control loop waits at start-up for the drives to answer, and again to enable."""
# A driver gives up just before each deadline, so that no enable request is still in flight.
ARMING_TIME = RESET_TIME - 0.04
FIRST_ARMING_TIME = START_TIME - 0.04


def resting_place(setpoint: Setpoint, now: float, acceleration: Array) -> Array:
    """Return where each joint would stop, if it braked at `acceleration` from this tick's end.

    That position is never beyond the setpoint's own stop, so it is within the joint's range.
    """
    q, qd, _ = setpoint.at(max(now, setpoint.time + setpoint.period))
    braking = np.minimum(abs(qd) / acceleration, setpoint.braking)
    return q + qd * braking / 2
