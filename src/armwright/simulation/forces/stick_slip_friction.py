"""Viscous friction, and Coulomb friction that holds a joint still below its level."""

from __future__ import annotations

import numpy as np

from armwright.compiler.arrays import traced
from armwright.mechanics import Arm
from armwright.mechanics.passive import breakaway_levels
from armwright.simulation.forces.force import Force
from armwright.type_aliases import Array, Scalar


class StickSlipFriction(Force):
    """The arm's own friction, times a scale. Only the viscous part is a function of the motion."""

    acts_on = "motors"
    sticks = True

    def __init__(self, arm: Arm, scale: Scalar) -> None:
        self.scale = scale
        self._arm = arm

    def load(self, position: Array, velocity: Array) -> Array:
        return self.scale * (self._arm.damping * velocity)

    def holding_levels(self, velocity: Array) -> Array:
        return self.scale * traced(list(breakaway_levels(self._arm, velocity)))

    def stiffness(self) -> Array:
        return np.diag(np.zeros(len(self._arm.joint_names)))

    def viscous_damping(self) -> Array:
        return np.diag(self.scale * self._arm.damping)
