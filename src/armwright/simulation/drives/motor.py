"""A motor as its joint feels it: the torque that it can give at a speed, and its current's lag."""

from __future__ import annotations

import itertools
import math
from typing import NamedTuple

import numpy as np

from armwright.compiler.selection import either
from armwright.description.drivetrain import Motor
from armwright.description.model import Joint
from armwright.description.torque_limits import current_limited_torque, dc_stall_torque, top_speed
from armwright.simulation.switched_off import may_differ_from
from armwright.type_aliases import Scalar

LEAST_AVAILABLE = 1e-3
"""A motor with nothing left counts as having this share of its stall torque."""


class TorqueBounds(NamedTuple):
    """The least and the greatest torque that can be given, at the joint."""

    lower: Scalar
    upper: Scalar


class MotorLimits:
    """The torque that one joint has at each speed.

    Args:
        joint: The joint, whose motor may be None.
        limit: The most that it drives with at any speed.

    Attributes:
        is_limited: Whether there is any bound.
    """

    def __init__(self, joint: Joint, limit: Scalar) -> None:
        self._joint = joint
        self._motor = joint.motor or Motor()
        self._limit = limit
        if self._motor.is_dc:  # As it brakes, its back EMF helps it past its stall torque.
            by_current = joint.gear_ratio * current_limited_torque(self._motor)
            self._limit = np.minimum(joint.max_torque, by_current)
        self.is_limited = may_differ_from(limit, math.inf)
        self._back_emf_damping = back_emf_damping(joint)

    def bounds(self, speed: Scalar, speed_on_curve: Scalar | None = None) -> TorqueBounds:
        """Return the bounds at a velocity of the joint.

        A speed-torque curve is read at `speed_on_curve`, if that is given. The integrator holds it
        for a step, since it can't solve across the cliff at the curve's end.
        """
        if self._motor.is_dc:
            return self._dc_bounds(speed)
        if self._motor.speed_torque is not None:
            return self._curve_bounds(speed if speed_on_curve is None else speed_on_curve)
        return TorqueBounds(-self._limit, self._limit)

    def slope(self, speed: Scalar, demand: Scalar) -> Scalar:
        """Return how far the bound that clips a demand falls for a unit of velocity, in a step."""
        if not self._motor.is_dc:
            return 0.0
        limited = np.clip(demand, *self._dc_bounds(speed))
        return either(np.abs(limited) < self._limit, self._back_emf_damping, 0.0)

    def overspeed(self, speed: Scalar, torque: Scalar) -> Scalar:
        """Return a speed as a multiple of the top speed if it is too fast for a torque, or else 0.

        No torque is rated beyond the end of a curve. Beyond its no-load speed a DC motor brakes,
        and so it is too fast for any torque that brakes less.
        """
        if not self._motor.is_dc and self._motor.speed_torque is None:
            return 0.0
        multiple = np.abs(speed) * (1 / top_speed(self._joint))
        is_too_fast = multiple > 1
        if self._motor.is_dc:
            lower, upper = self._dc_bounds(speed)
            brakes_more = either(speed > 0, upper - torque, torque - lower) < 0
            is_too_fast = is_too_fast & brakes_more
        return either(is_too_fast, multiple, 0.0)

    def _dc_bounds(self, speed: Scalar) -> TorqueBounds:
        stall = self._joint.gear_ratio * dc_stall_torque(self._joint)
        back_emf = self._back_emf_damping * speed
        return TorqueBounds(
            lower=np.clip(-stall - back_emf, -self._limit, self._limit),
            upper=np.clip(stall - back_emf, -self._limit, self._limit),
        )

    def _curve_bounds(self, speed: Scalar) -> TorqueBounds:
        """The curve bounds braking too. Beyond its end, the last point's torque can still brake."""
        points = self._motor.speed_torque
        assert points is not None
        ratio = self._joint.gear_ratio
        size = np.abs(speed)
        _, first_torque = points[0]
        peak = ratio * first_torque
        for (slower, torque), (faster, next_torque) in itertools.pairwise(points):
            slope = ratio * ratio * (next_torque - torque) / (faster - slower)
            peak = peak + slope * np.clip(size - slower / ratio, 0.0, (faster - slower) / ratio)
        peak = np.minimum(peak, self._limit)
        fastest = top_speed(self._joint)
        return TorqueBounds(
            lower=either(speed < -fastest, 0.0, -peak),
            upper=either(speed > fastest, 0.0, peak),
        )


def back_emf_damping(joint: Joint) -> Scalar:
    """Return kt² / R of a DC motor, seen through the gear. It is zero for any other motor."""
    motor = joint.motor
    if motor is None or motor.torque_constant is None or motor.resistance is None:
        return 0.0
    return (joint.gear_ratio * motor.torque_constant) ** 2 / motor.resistance


class CurrentLag:
    """A first-order lag from demand to torque, solved exactly over a step of h seconds.

    Attributes:
        immediate_share: The share of a new demand in the step's mean torque.
    """

    def __init__(self, bandwidth: Scalar, h: Scalar) -> None:
        self._remaining = np.exp(-bandwidth * h)
        self.immediate_share = 1 + np.expm1(-bandwidth * h) / (bandwidth * h)

    def mean_torque(self, torque: Scalar, demand: Scalar) -> Scalar:
        """Return the mean torque during a step that begins with `torque`."""
        return torque + self.immediate_share * (demand - torque)

    def next_torque(self, torque: Scalar, demand: Scalar) -> Scalar:
        """Return the torque at that step's end."""
        return demand + self._remaining * (torque - demand)
