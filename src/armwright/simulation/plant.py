"""The true arm's equations of motion, in the parts that the integrators ask for."""

from __future__ import annotations

import numpy as np

from armwright.compiler import Array, traced
from armwright.mechanics import friction_slope, spring_stiffness
from armwright.simulation.setup import Setup


class Dynamics:
    """M(q) v' = force(q, v, torque)."""

    def __init__(self, setup: Setup) -> None:
        self.arm, self._friction_scale = setup.true_arm(), setup.plant.friction_scale
        self.damping = np.diag(self._friction_scale * self.arm.damping)
        """The part of -d force / dv that is constant."""
        self.stiffness = np.diag(spring_stiffness(self.arm))
        """The springs' part of -d force / dq."""

    def mass_matrix(self, q: Array) -> Array:
        return self.arm.mass_matrix(q)

    def load(self, q: Array, v: Array, a: Array) -> Array:
        """Inverse dynamics."""
        rigid = self.arm.inverse_dynamics(q, v, a, friction=False)
        return rigid + self._friction_scale * self.arm.friction_torque(v)

    def force(self, q: Array, v: Array, torque: Array) -> Array:
        return torque - self.load(q, v, traced([0.0] * len(q)))

    def resistance(self, v: Array) -> Array:
        """Friction's part of -d force / dv, `damping` included. It is largest at rest."""
        return np.diag(self._friction_scale * friction_slope(self.arm, v))
