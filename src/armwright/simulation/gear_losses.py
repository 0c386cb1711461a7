"""The torque that gears lose, which is a share of the torque that they transmit."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from armwright.compiler.arrays import traced
from armwright.description.drivetrain import Gear
from armwright.description.model import Joint
from armwright.mechanics.friction import SMOOTHING
from armwright.simulation.switched_off import may_differ_from
from armwright.type_aliases import Array, Scalar

_LOCKING_SHARE = 1 + 1e-6  # A little more than all of the load, so that rounding frees no gear.
_LEAST_LOAD_FACTOR = 1e-6


class Loss(NamedTuple):
    """The gears' friction at one moment, with a value for each motor.

    Attributes:
        torque: The smooth friction, which opposes positive motion.
        slope: Its derivative by the motor's velocity.
        level: The size of the friction that sticks, in the direction that the motor is heading.
        load_factor: By how much the motor's torque must rise for a unit of transmitted torque.
        absorbed_share: The share of a driving load that the gear is keeping from the motor.
    """

    torque: Array
    slope: Array
    level: Array
    load_factor: Array
    absorbed_share: Array


class GearLosses:
    """Friction on each motor that grows with the load: efficiency, and `load_friction`.

    A motor that drives a load G needs G / efficiency, and one that is driven by it holds back
    G × back efficiency. The difference from G is Coulomb friction, to which `load_friction` adds.
    A gear that would lose all of a load which drives it is self-locking.

    Args:
        joints: The free joints.
        friction_scale: What multiplies each `load_friction`.
        sticks: Whether all the friction holds a joint still. Otherwise it is smoothed by a tanh,
            but for that of a self-locking gear.

    Attributes:
        locks: 1 for each gear that is self-locking, and else 0.
        may_stick: Whether any of the friction can hold a joint still.
    """

    def __init__(self, joints: Sequence[Joint], friction_scale: Scalar, *, sticks: bool) -> None:
        gears = [joint.gear or Gear() for joint in joints]
        efficiency = traced([gear.efficiency for gear in gears])
        back_efficiency = traced([back_efficiency_of(gear) for gear in gears])
        load_friction = friction_scale * traced([joint.load_friction for joint in joints])
        lost_backward = 1 - back_efficiency + load_friction
        self.locks = np.where(lost_backward >= 1, 1.0, 0.0)
        self._driving_share = 1 / efficiency - 1 + load_friction
        self._driven_share = np.where(self.locks > 0, _LOCKING_SHARE, lost_backward)
        self._sticks = traced(np.ones(len(joints))) if sticks else self.locks
        self.may_stick = may_differ_from(self._sticks, 0.0)

    @staticmethod
    def are_in(joints: Sequence[Joint]) -> bool:
        """Return whether any of the joints may lose a share of its load."""
        for joint in joints:
            gear = joint.gear or Gear()
            if may_differ_from(traced([gear.efficiency, back_efficiency_of(gear)]), 1.0):
                return True
        return any(may_differ_from(joint.load_friction, 0.0) for joint in joints)

    def smooth_torque(self, transmitted: Array, speed: Array) -> Array:
        """Return all the friction as if it were smooth, as the inverse dynamics need it."""
        share = np.where(speed * transmitted > 0, self._driving_share, self._driven_share)
        return share * np.abs(transmitted) * np.tanh(speed * (1 / SMOOTHING))

    def at(self, transmitted: Array, driving_load: Array, speed: Array, heading: Array) -> Loss:
        """Return the friction.

        Args:
            transmitted: The torque that each gear passes on to its link.
            driving_load: The same, or as much of it as counts when the load drives the motor.
            speed: The motors' velocities.
            heading: Has the sign of that velocity or, at rest, of the torque on the motor.
        """
        sign = np.where(heading > 0, 1.0, -1.0)
        drives = sign * transmitted > 0
        when_driving = self._driving_share * np.maximum(sign * transmitted, 0.0)
        when_driven = self._driven_share * np.maximum(-sign * driving_load, 0.0)
        size = when_driving + when_driven
        smooth_size = (1 - self._sticks) * size
        smooth_sign = np.tanh(speed * (1 / SMOOTHING))
        engagement = np.where(self._sticks > 0, 1.0, np.abs(smooth_sign))
        absorbed_share = engagement * np.where(sign * driving_load > 0, 0.0, self._driven_share)
        growth = engagement * np.where(drives, self._driving_share, 0.0) - absorbed_share
        return Loss(
            torque=smooth_size * smooth_sign,
            slope=smooth_size * (1 - smooth_sign * smooth_sign) * (1 / SMOOTHING),
            level=self._sticks * size,
            load_factor=np.maximum(1 + growth, _LEAST_LOAD_FACTOR),
            absorbed_share=absorbed_share,
        )


def back_efficiency_of(gear: Gear) -> Scalar:
    """Return the one that a gear gives, or else the one that follows from its efficiency."""
    if gear.back_efficiency is not None:
        return gear.back_efficiency
    return np.maximum(2 - 1 / gear.efficiency, 0.0)
