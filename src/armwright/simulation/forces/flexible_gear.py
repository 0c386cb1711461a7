"""A spring and a damper between each motor and its link."""

from __future__ import annotations

import numpy as np

from armwright.simulation.forces.force import Force
from armwright.type_aliases import Array


class FlexibleGear(Force):
    """Passes on `spring` times the gear's twist and `damper` times its rate, for each joint."""

    acts_on = "gears"

    def __init__(self, spring: Array, damper: Array, joints: tuple[int, ...] | None = None) -> None:
        self.spring = spring
        self.damper = damper
        self.joints = joints

    def load(self, position: Array, velocity: Array) -> Array:
        return self.spring * position + self.damper * velocity

    def stiffness(self) -> Array:
        return np.diag(self.spring)

    def viscous_damping(self) -> Array:
        return np.diag(self.damper)
