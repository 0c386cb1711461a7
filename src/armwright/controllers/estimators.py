"""Estimators that work beside any law, from measurements and applied torques alone."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from armwright.controllers.interface import Measured
from armwright.mechanics import Arm
from armwright.mechanics.passive import coulomb_levels
from armwright.mechanics.payloads import payload_torque
from armwright.type_aliases import Array, Scalar

_PAYLOAD_BANDWIDTH = 150.0  # Of each of the payload estimator's filters, in rad/s.
_NEARLY_STILL = 0.05  # Below this speed, a joint's friction is not known.
_WEIGHT_WHEN_STILL = 0.02
_REGULARISATION = 1e-5  # Keeps the estimate at zero until the motion excites the mass.


class DisturbanceEstimate(NamedTuple):
    """The state of a `MomentumObserver`: the last measurement, and the estimate."""

    q: Array
    qd: Array
    torque: Array
    """The estimated disturbance: the unmodelled torque, which is added to the law's."""


class MomentumObserver:
    """d' = bandwidth (τ - dp/dt + C' v - G - F - d), with the momentum p = M(q) v.

    Over one tick the change of momentum minus the velocity terms is the inverse dynamics of the
    mean motion, so the observer needs no acceleration but the filtered difference of v.
    """

    def __init__(self, arm: Arm, period: float, bandwidth: Scalar) -> None:
        self._arm = arm
        self._period = period
        self._gain = 1 - np.exp(-bandwidth * period)

    def initial_state(self, measured: Measured) -> DisturbanceEstimate:
        return DisturbanceEstimate(measured.q, measured.qd, torque=0 * measured.q)

    def step(self, state: DisturbanceEstimate, measured: Measured) -> DisturbanceEstimate:
        """Update the estimate with the tick that has just ended."""
        q, qd, qdd = _mean_motion(state.q, state.qd, measured, self._period)
        unexplained = measured.torque - self._arm.inverse_dynamics(q, qd, qdd)
        gain = np.where(measured.t > 0, self._gain, 0.0)  # At the start, no tick has ended.
        torque = state.torque + gain * (unexplained - state.torque)
        return DisturbanceEstimate(measured.q, measured.qd, torque)


class PayloadEstimate(NamedTuple):
    """The state of a `PayloadEstimator`: the last measurement, its sums, and the estimate."""

    q: Array
    qd: Array
    filtered_once: Array
    """Two rows: the unexplained torque, and the torque of one kilogram."""
    filtered_twice: Array
    sum_of_products: Scalar
    sum_of_squares: Scalar
    mass: Scalar


class PayloadEstimator:
    """Least squares, over all ticks so far, of  τ - unloaded inverse dynamics = mass φ.

    φ is what a kilogram at the tool adds. Both sides pass the same two low-pass filters, which
    preserve the equation and remove the acceleration's noise. A joint that is nearly still gets
    little weight, since its friction is not known then.
    """

    def __init__(self, arm: Arm, period: float) -> None:
        self._arm = arm
        self._period = period
        self._gain = 1 - np.exp(-_PAYLOAD_BANDWIDTH * period)
        self._has_friction = np.maximum(*coulomb_levels(arm)) > 0

    def initial_state(self, measured: Measured) -> PayloadEstimate:
        zeros = np.zeros((2, len(measured.q)))
        return PayloadEstimate(
            q=measured.q,
            qd=measured.qd,
            filtered_once=zeros,
            filtered_twice=zeros,
            sum_of_products=0.0,
            sum_of_squares=0.0,
            mass=0.0,
        )

    def step(self, state: PayloadEstimate, measured: Measured) -> PayloadEstimate:
        """Update the estimate with the tick that has just ended."""
        q, qd, qdd = _mean_motion(state.q, state.qd, measured, self._period)
        unexplained = measured.torque - self._arm.inverse_dynamics(q, qd, qdd)
        both_sides = np.stack([unexplained, payload_torque(self._arm, q, qd, qdd)])
        first_gain = np.where(measured.t > 0, self._gain, 0.0)  # At the start, no tick has ended.
        once = state.filtered_once + first_gain * (both_sides - state.filtered_once)
        twice = state.filtered_twice + self._gain * (once - state.filtered_twice)
        torque, per_kilogram = twice
        may_stick = self._has_friction & (abs(qd) < _NEARLY_STILL)
        weight = np.where(may_stick, _WEIGHT_WHEN_STILL, 1.0) * self._period
        sum_of_products = state.sum_of_products + np.sum(weight * torque * per_kilogram)
        sum_of_squares = state.sum_of_squares + np.sum(weight * per_kilogram * per_kilogram)
        return PayloadEstimate(
            q=measured.q,
            qd=measured.qd,
            filtered_once=once,
            filtered_twice=twice,
            sum_of_products=sum_of_products,
            sum_of_squares=sum_of_squares,
            mass=np.maximum(0.0, sum_of_products / (sum_of_squares + _REGULARISATION)),
        )


def _mean_motion(
    q_before: Array, qd_before: Array, measured: Measured, period: float
) -> tuple[Array, Array, Array]:
    """Return the mean position, velocity and acceleration over the tick that has just ended."""
    q = (q_before + measured.q) * 0.5
    qd = (qd_before + measured.qd) * 0.5
    qdd = (measured.qd - qd_before) * (1 / period)
    return q, qd, qdd
