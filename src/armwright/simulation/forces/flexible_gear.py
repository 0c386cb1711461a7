"""A spring and a damper between each motor and its link."""

from __future__ import annotations

import numpy as np

from armwright.simulation.forces.force import Force
from armwright.type_aliases import Array


class FlexibleGear(Force):
    """Passes on `spring` times the gear's twist and `damper` times its rate, for each joint."""

    acts_on = "gears"

    def __init__(self, spring: Array, damper: Array) -> None:
        self.spring = spring
        self.damper = damper

    @classmethod
    def with_resonance(
        cls, resonance: Array, damping_ratio: Array, link_inertia: Array, motor_inertia: Array
    ) -> FlexibleGear:
        """Return the gear on which a link L and a motor J ring at a resonance ω, in rad/s.

        With the reduced inertia Je = L J / (L + J), the spring is Je ω² and the damper 2 ζ Je ω.
        """
        reduced = link_inertia * motor_inertia / (link_inertia + motor_inertia)
        return cls(reduced * resonance**2, 2 * damping_ratio * reduced * resonance)

    def load(self, position: Array, velocity: Array) -> Array:
        return self.spring * position + self.damper * velocity

    def stiffness(self) -> Array:
        return np.diag(self.spring)

    def viscous_damping(self) -> Array:
        return np.diag(self.damper)
