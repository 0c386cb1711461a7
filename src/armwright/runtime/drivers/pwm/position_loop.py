"""The position loop of the `pwm` driver."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from armwright.runtime.drivers.stops import resting_place
from armwright.runtime.signals import Feedback, Setpoint
from armwright.type_aliases import Array

if TYPE_CHECKING:
    from armwright.runtime.config import Config

# These three are fractions of a joint's acceleration limit.
STEEPEST_RAMP = 1.3
_REFERENCE_ACCELERATION = 1.25
_BRAKING = 1.2
_CATCHING_UP = 1.015  # A multiple of the joint's velocity limit.
# A multiple of the reference speed, which a motor on a low battery needs to keep up.
_HEADROOM = 1.25


class PositionLoop:
    """demand = reference velocity + gain * (reference position - measured position)

    The reference is the setpoint, except after the arm has missed some of its pulses. Then it
    starts again from the arm, and closes the gap within the speed and acceleration limits. So the
    gain only ever works on the small error of a weak or loaded motor, and never on that gap.

    A reading is compared with the reference as it was when the pulses behind that reading were
    sent. That is `driver.delay` ago, and `line_lag` seconds more for the way there and back.
    An error within half of a sensor's `count` may be only its rounding, and is left alone.
    """

    def __init__(self, config: Config, gain: float, line_lag: float, count: Array) -> None:
        self._rounding = abs(count) / 2
        self._gain = gain
        self._period = config.period
        self._delay = config.driver.delay + line_lag
        self._limits = config.limits
        self.reset(0.0, np.zeros(len(config.arm.joint_names)))

    def reset(self, now: float, q: Array) -> None:
        """Start at rest."""
        self._time = now
        self._position = q
        self._velocity = np.zeros(len(q))
        self._error = np.zeros(len(q))
        self._demand = np.zeros(len(q))

    def follow(
        self, now: float, setpoint: Setpoint, reading: Feedback | None, *, from_the_arm: bool
    ) -> Array:
        """Return the speeds to demand. Without a new reading, the last error is reused.

        With `from_the_arm`, the reference restarts from the measured position.
        """
        elapsed = self._advance(now)
        if reading is not None:
            lag = now - reading.time + self._delay
            self._error = self._position - lag * self._velocity - reading.q
            if from_the_arm:
                self._position = self._position - self._error
                self._error = np.zeros(len(self._error))
        change = _REFERENCE_ACCELERATION * self._limits.acceleration * elapsed
        velocity = _toward(self._wanted_velocity(now, setpoint), self._velocity, change)
        self._position = self._position - self._lost_on_the_ramp(velocity - self._velocity)
        self._velocity = velocity
        highest = np.maximum(_HEADROOM * abs(self._velocity), self._limits.velocity)
        beyond_rounding = self._error - self._error.clip(-self._rounding, self._rounding)
        demand = self._velocity + self._gain * beyond_rounding
        return self._ramp(demand.clip(-highest, highest), elapsed)

    def brake(self, now: float) -> Array:
        """Return speeds that ramp down to zero, whatever the sensors say."""
        return self._ramp(np.zeros(len(self._demand)), self._advance(now))

    def _advance(self, now: float) -> float:
        """Move the reference on to `now`, and return the time that has passed."""
        elapsed = max(now - self._time, 0.0)
        self._time = now
        self._position = self._position + elapsed * self._velocity
        return elapsed

    def _wanted_velocity(self, now: float, setpoint: Setpoint) -> Array:
        """Return the velocity that covers the setpoint's next tick, plus a catch-up term."""
        limits = self._limits
        q, qd, _ = setpoint.at(now)
        next_q, next_qd, _ = setpoint.at(now + self._period)
        feedforward = (next_q - q + self._lost_on_the_ramp(next_qd - qd)) / self._period
        gap = q - self._position
        wanted = feedforward + np.sign(gap) * self._speed_that_stops_in(gap, limits.acceleration)
        # The reference must be able to stop where the setpoint would.
        braking = _BRAKING * limits.acceleration
        to_rest = resting_place(setpoint, now, braking) - self._position
        fastest = _CATCHING_UP * limits.velocity
        stoppable = np.minimum(np.sqrt(2 * braking * abs(to_rest)), fastest)
        highest = np.where(wanted * to_rest > 0, stoppable, fastest)
        return wanted.clip(-highest, highest)

    def _speed_that_stops_in(self, distance: Array, deceleration: Array) -> Array:
        """Return the speed from which braking, begun a tick from now, ends after this distance."""
        step = deceleration * self._period
        speed: Array = np.sqrt(step**2 + 2 * deceleration * abs(distance)) - step
        return speed

    def _lost_on_the_ramp(self, change: Array) -> Array:
        """Return the travel that is lost because the board ramps each change of speed."""
        return change * abs(change) / (2 * STEEPEST_RAMP * self._limits.acceleration)

    def _ramp(self, demand: Array, elapsed: float) -> Array:
        change = STEEPEST_RAMP * self._limits.acceleration * elapsed
        self._demand = _toward(demand, self._demand, change)
        return self._demand


def _toward(goal: Array, value: Array, change: Array) -> Array:
    """Return a value moved toward a goal, by no more than `change`."""
    return goal.clip(value - change, value + change)
