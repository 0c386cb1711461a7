"""The limits of the drives' own trapezoidal planners, and how often they get a target.

ODrive's open firmware, 0.5, replans for each target and loses one control cycle in doing so. The
planner's clock therefore runs slow, in proportion to the rate of targets. Whether 0.6 does the same
is not published, and these limits suit both.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from armwright.runtime.signals import Setpoint
from armwright.type_aliases import Array

if TYPE_CHECKING:
    from armwright.runtime.config import Config

_CONTROL_CYCLE = 125e-6
# Targets per second. Each target costs the planner a control cycle, so at the usual rate a joint at
# full speed may fall behind its setpoint. Such a joint gets the reduced rate, once it lags by more
# than it travels between two targets at that rate.
_USUAL_RATE = 100.0
_REDUCED_RATE = 25.0
# When a ramp ends, a velocity loop of 200 rad/s overshoots by the acceleration times this.
_OVERSHOOT_TIME = 0.0042
# These are fractions of a joint's limits.
_FULL_SPEED = 0.99
_HIGHEST_SPEED = 1.042
_HIGHEST_OVERSHOOT = 0.025
_HIGHEST_ACCELERATION = 1.2


class Planners:
    """The drives' planners. `velocity` and `acceleration` are their limits, in the joints' units.

    The limits are slightly above the joint's, so that a drive that has fallen behind can catch up.
    A joint with a high acceleration overshoots more, and so gets a smaller margin.
    """

    def __init__(self, config: Config) -> None:
        limits = config.limits
        gentle = _HIGHEST_OVERSHOOT * limits.velocity / _OVERSHOOT_TIME
        steepest = _HIGHEST_ACCELERATION * limits.acceleration
        self.acceleration: Array = gentle.clip(limits.acceleration, steepest)
        allowed = _HIGHEST_SPEED * limits.velocity - _OVERSHOOT_TIME * self.acceleration
        keeps_up = allowed * (1 - _CONTROL_CYCLE * _USUAL_RATE) >= limits.velocity
        least = limits.velocity / (1 - _CONTROL_CYCLE * _REDUCED_RATE)
        self.velocity: Array = np.maximum(allowed, least)
        self._reduced_rate_above = np.where(keeps_up, np.inf, _FULL_SPEED * limits.velocity)
        self._tick_rate = config.safety.rate
        self._targets_owed = np.zeros(len(allowed))  # A drive gets a target when this reaches 1.

    def due_on_this_tick(self, setpoint: Setpoint, measured_q: Array) -> list[bool]:
        """Return which drives get a target."""
        qd = setpoint.qd
        is_behind = (setpoint.q - measured_q) * np.sign(qd) > abs(qd) / _REDUCED_RATE
        rates = np.where(
            is_behind & (abs(qd) > self._reduced_rate_above), _REDUCED_RATE, _USUAL_RATE
        )
        self._targets_owed += np.minimum(rates / self._tick_rate, 1)
        is_due = self._targets_owed >= 1 - 1e-9
        self._targets_owed[is_due] -= 1
        due: list[bool] = is_due.tolist()
        return due
