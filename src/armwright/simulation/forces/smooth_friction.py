"""Viscous and Coulomb friction, with the jump at rest smoothed by a tanh."""

from __future__ import annotations

import numpy as np

from armwright.mechanics import Arm
from armwright.mechanics.passive import friction_slope
from armwright.simulation.forces.force import Force
from armwright.type_aliases import Array, Scalar


class SmoothFriction(Force):
    """The arm's own `friction_torque`, times a scale."""

    acts_on = "motors"

    def __init__(self, arm: Arm, scale: Scalar) -> None:
        self.scale = scale
        self._arm = arm

    def load(self, position: Array, velocity: Array) -> Array:
        return self.scale * self._arm.friction_torque(velocity)

    def stiffness(self) -> Array:
        return np.diag(np.zeros(len(self._arm.joint_names)))

    def viscous_damping(self) -> Array:
        return np.diag(self.scale * self._arm.damping)

    def velocity_slope(self, velocity: Array) -> Array:
        return np.diag(self.scale * friction_slope(self._arm, velocity))
