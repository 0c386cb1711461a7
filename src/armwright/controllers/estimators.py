"""Estimators that work beside any law, from measurements and applied torques alone."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from armwright.controllers.interface import Measured
from armwright.mechanics import Arm
from armwright.mechanics.passive import coulomb_levels
from armwright.mechanics.payloads import payload_torque
from armwright.type_aliases import Array


def _last_tick(
    q: Array, qd: Array, measured: Measured, period: float
) -> tuple[Array, Array, Array]:
    """The mean position, velocity and acceleration over the tick that has just ended."""
    return (q + measured.q) * 0.5, (qd + measured.qd) * 0.5, (measured.qd - qd) * (1 / period)


class Observed(NamedTuple):
    q: Array
    qd: Array
    torque: Array
    """What the arm takes beyond its model: the torque to add."""


class MomentumObserver:
    """d' = bandwidth (τ - dp/dt + C' v - G - F - d), with the momentum p = M(q) v.

    Over one tick the change of momentum less the velocity terms is the inverse dynamics of the
    mean motion, so the observer needs no acceleration but the filtered difference of v.
    """

    def __init__(self, arm: Arm, period: float, bandwidth: Any) -> None:
        self._arm, self._period, self._gain = arm, period, 1 - np.exp(-bandwidth * period)

    def initial_state(self, measured: Measured) -> Observed:
        return Observed(measured.q, measured.qd, 0 * measured.q)

    def step(self, state: Observed, measured: Measured) -> Observed:
        motion = _last_tick(state.q, state.qd, measured, self._period)
        gap = measured.torque - self._arm.inverse_dynamics(*motion)
        gain = np.where(measured.t > 0, self._gain, 0.0)
        return Observed(measured.q, measured.qd, state.torque + gain * (gap - state.torque))


class Weighed(NamedTuple):
    q: Array
    qd: Array
    first: Array
    second: Array
    """The unexplained torque and the torque of one kilogram, after one filter and after two."""
    product: Any
    square: Any
    mass: Any


class PayloadEstimator:
    """Least squares, over all ticks so far, of  τ - unloaded inverse dynamics = mass φ.

    φ is what a kilogram at the tool adds. Both sides pass the same two low-pass filters, which
    keep the equation and take out the noise of the acceleration. A joint that is nearly still
    counts for little, since its friction is not known then.
    """

    _BANDWIDTH, _STILL = 150.0, 0.05

    def __init__(self, arm: Arm, period: float) -> None:
        self._arm, self._period, self._gain = arm, period, 1 - np.exp(-self._BANDWIDTH * period)
        self._sticks = np.maximum(*coulomb_levels(arm)) > 0

    def initial_state(self, measured: Measured) -> Weighed:
        nothing = np.zeros((2, len(measured.q)))
        return Weighed(measured.q, measured.qd, nothing, nothing, 0.0, 0.0, 0.0)

    def step(self, state: Weighed, measured: Measured) -> Weighed:
        motion = _last_tick(state.q, state.qd, measured, self._period)
        gap = measured.torque - self._arm.inverse_dynamics(*motion)
        sides = np.stack([gap, payload_torque(self._arm, *motion)])
        first = state.first + np.where(measured.t > 0, self._gain, 0.0) * (sides - state.first)
        second = state.second + self._gain * (first - state.second)
        weight = np.where(self._sticks & (abs(motion[1]) < self._STILL), 0.02, 1.0) * self._period
        product = state.product + np.sum(weight * second[0] * second[1])
        square = state.square + np.sum(weight * second[1] * second[1])
        mass = np.maximum(0.0, product / (square + 1e-5))
        return Weighed(measured.q, measured.qd, first, second, product, square, mass)
