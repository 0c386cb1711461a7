"""Holding brakes on the motors."""

from __future__ import annotations

import numpy as np

from armwright.compiler.arrays import traced
from armwright.simulation.forces.force import Force
from armwright.type_aliases import Array


class Brakes(Force):
    """Dry friction that holds each motor still up to a torque, which is 0 if it has no brake."""

    acts_on = "motors"
    sticks = True

    def __init__(self, levels: Array) -> None:
        self._levels = levels

    def load(self, position: Array, velocity: Array) -> Array:
        return 0 * velocity

    def holding_levels(self, velocity: Array) -> Array:
        return traced([self._levels, self._levels])

    def stiffness(self) -> Array:
        return np.diag(np.zeros(len(self._levels)))

    def viscous_damping(self) -> Array:
        return np.diag(np.zeros(len(self._levels)))
