"""An arm's friction, on the degrees of freedom of its MuJoCo model."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from armwright.description.drivetrain import Stribeck
from armwright.mechanics.arm import description_of
from armwright.mechanics.friction import SMOOTHING
from armwright.mechanics.passive import coulomb_levels
from armwright.simulation.dynamics import Dynamics
from armwright.simulation.forces.smooth_friction import SmoothFriction
from armwright.simulation.forces.stick_slip_friction import StickSlipFriction
from armwright.simulation.mujoco_model import motor_joint
from armwright.type_aliases import Array

_LEAST_SPEED = 1e-9  # Friction is divided by the speed, to give it to MuJoCo as damping.


class MujocoFriction:
    """Friction is on each joint, or on its motor if its gear is flexible.

    Args:
        dynamics: The arm and the forces on it, with plain numbers.
        places: Each degree of freedom's index, by its joint's name in the model.

    Attributes:
        viscous: The viscous friction on each degree of freedom.
        has_stribeck: Whether any level depends on the speed.
        is_dry: Whether there is any Coulomb or Stribeck friction.
    """

    def __init__(self, dynamics: Dynamics, places: Mapping[str, int]) -> None:
        arm = dynamics.arm
        description = description_of(arm)
        scales = _friction_scales(dynamics)
        self._levels = np.zeros((2, len(places)))
        self.viscous = np.zeros(len(places))
        self._stribeck: list[_StribeckTerm] = []
        for name, joint in description.joints.items():
            leader = description.leader(joint)
            j = arm.joint_names.index(leader.joint)
            if j in dynamics.flexible_joints:  # Its motor has the friction of its followers too.
                place = places[motor_joint(leader.joint)]
                ratio = abs(leader.ratio)
                self._levels[:, place] = scales[j] * np.array(coulomb_levels(arm))[:, j]
                self.viscous[place] = scales[j] * arm.damping[j]
            else:
                place = places[name]
                ratio = 1.0
                self._levels[:, place] = scales[j] * np.array(joint.friction)
                self.viscous[place] = scales[j] * joint.damping
            if joint.stribeck is not None:
                extra = scales[j] * ratio * joint.stribeck.extra
                at_place = Stribeck(extra=extra, speed=joint.stribeck.speed / ratio)
                self._stribeck.append(_StribeckTerm(np.eye(len(places))[place], place, at_place))
        self.has_stribeck = bool(self._stribeck)
        self.is_dry = self.has_stribeck or bool(self._levels.any())

    def smooth_torque(self, velocities: Array) -> Array:
        """Return the dry friction, with its jump at rest smoothed."""
        return self._level(velocities) * np.tanh(velocities / SMOOTHING)

    def damping_at(self, velocities: Array) -> Array:
        """Return the damping that gives the whole friction at these plain or traced velocities."""
        speeds = abs(velocities) + _LEAST_SPEED
        return self.viscous + self._level(velocities) * np.tanh(speeds / SMOOTHING) / speeds

    def exact_damping_at(self, velocities: Array) -> Array:
        """Return the same for plain velocities. It is exact in motion, where that is only near."""
        velocities = np.where(abs(velocities) < _LEAST_SPEED, _LEAST_SPEED, velocities)
        return self.viscous + self.smooth_torque(velocities) / velocities

    def mean_level(self, velocities: Array) -> Array:
        """Return the mean of the two directions' levels, which is all that MuJoCo can hold with."""
        return self._with_stribeck(self._levels.mean(axis=0), velocities)

    def steady_push(self) -> Array:
        """Return the torque that makes friction of the `mean_level` differ by direction."""
        against_positive, against_negative = self._levels
        return (against_negative - against_positive) / 2

    def _level(self, velocities: Array) -> Array:
        against_positive, against_negative = self._levels
        coulomb = np.where(velocities < 0, against_negative, against_positive)
        return self._with_stribeck(coulomb, velocities)

    def _with_stribeck(self, levels: Array, velocities: Array) -> Array:
        for unit, place, stribeck in self._stribeck:
            relative_speed = velocities[place] / stribeck.speed
            levels = levels + unit * (stribeck.extra * np.exp(-relative_speed * relative_speed))
        return levels


class _StribeckTerm(NamedTuple):
    """Stribeck friction on one degree of freedom, with that one's unit vector and index."""

    unit: Array
    place: int
    stribeck: Stribeck


def _friction_scales(dynamics: Dynamics) -> Array:
    """Return how many times its described friction each joint has."""
    scales = np.zeros(dynamics.joint_count)
    for force in dynamics.forces:
        if isinstance(force, SmoothFriction | StickSlipFriction):
            scales = scales + np.asarray(force.scale, dtype=np.float64)
    return scales
