"""The true arm's equations of motion, in the parts that the integrators ask for."""

from __future__ import annotations

import numpy as np

from armwright.compiler.arrays import traced
from armwright.mechanics import Arm
from armwright.mechanics.passive import coulomb_levels, friction_slope, spring_stiffness
from armwright.simulation.setup import Plant, Setup
from armwright.type_aliases import Array


class Dynamics:
    """M(x) v' = force(x, v, torque), for the rigid arm: x is the joints' positions.

    If friction `sticks`, its Coulomb part is left out of the force, and is the integrator's job.
    """

    def __init__(self, arm: Arm, plant: Plant) -> None:
        self.arm, self._scale = arm, plant.friction_scale
        self.size, levels = len(self.arm.joint_names), coulomb_levels(self.arm)
        self.sticks = plant.friction_model == "stick-slip" and bool(np.any(levels))
        self.levels = self._scale * np.array(levels)
        """The Coulomb friction against positive motion, and against negative."""
        self.damping = np.diag(self._scale * self.arm.damping)
        """The part of -d force / dv that is constant."""
        self.stiffness = np.diag(spring_stiffness(self.arm))
        """The springs' part of -d force / dx."""

    def at_rest(self, q: Array) -> Array:
        """The x in which the links stand at q."""
        return q

    def links(self, x: Array) -> Array:
        return x[..., : self.size]

    def sensed(self, x: Array) -> Array:
        """The part that the encoders are on."""
        return x

    def mass_matrix(self, x: Array) -> Array:
        return self.arm.mass_matrix(x)

    def surplus(self, x: Array, v: Array, a: Array, torque: Array) -> Array:
        """force - M a"""
        return torque - (self.arm.inverse_dynamics(x, v, a, friction=False) + self._friction(v))

    def force(self, x: Array, v: Array, torque: Array) -> Array:
        return self.surplus(x, v, traced([0.0] * len(x)), torque)

    def resistance(self, v: Array) -> Array:
        """Friction's part of -d force / dv, `damping` included. It is largest at rest."""
        return self.damping if self.sticks else np.diag(self._scale * friction_slope(self.arm, v))

    def _friction(self, v: Array) -> Array:
        return self._scale * (self.arm.damping * v if self.sticks else self.arm.friction_torque(v))


class FlexibleDynamics(Dynamics):
    """x is the links' positions and then the motors'.

    With L a link's diagonal inertia, J its motor's and Je = L J / (L + J), the spring between
    them is K = Je ω² and the damper D = 2 ζ Je ω.
    """

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup.true_arm(), setup.plant)
        flexibility, move = setup["plant.flexibility"], setup.move
        self.rotors, self.arm = self.arm.armature, self.arm.without_armature()
        link = np.diag(setup.arm.without_armature().mass_matrix((move.start + move.target) / 2))
        reduced, omega = link * self.rotors / (link + self.rotors), flexibility.resonance
        self.spring, self.damper = (
            reduced * omega**2,
            2 * flexibility.damping_ratio * reduced * omega,
        )
        self._on_motor = flexibility.encoder_side == "motor"
        self._viscous, none = self.damping, np.zeros((self.size, self.size))
        self.levels = np.hstack([np.zeros((2, self.size)), self.levels])
        self.damping = self._coupled(self.damper, none, self._viscous)
        self.stiffness = self._coupled(self.spring, self.stiffness, none)

    def at_rest(self, q: Array) -> Array:
        return np.concatenate([q, q + self.arm.gravity_torque(q) / self.spring])

    def sensed(self, x: Array) -> Array:
        return x[self.size :] if self._on_motor else self.links(x)

    def mass_matrix(self, x: Array) -> Array:
        links = self.arm.mass_matrix(self.links(x))
        mass = np.zeros_like(links, shape=(*links.shape[:-2], 2 * self.size, 2 * self.size))
        mass[..., : self.size, : self.size] = links
        mass[..., self.size :, self.size :] = np.diag(self.rotors)
        return mass

    def surplus(self, x: Array, v: Array, a: Array, torque: Array) -> Array:
        (q, motor), (qd, speed), (qdd, change) = (np.split(part, 2) for part in (x, v, a))
        passed = self.spring * (motor - q) + self.damper * (speed - qd)
        on_links = passed - self.arm.inverse_dynamics(q, qd, qdd, friction=False)
        return np.concatenate(
            [on_links, torque - passed - self._friction(speed) - self.rotors * change]
        )

    def resistance(self, v: Array) -> Array:
        if self.sticks:
            return self.damping
        return self._coupled(self.damper, 0 * self._viscous, super().resistance(v[self.size :]))

    @staticmethod
    def _coupled(between: Array, on_links: Array, on_motors: Array) -> Array:
        tie = np.diag(between)
        return np.vstack([np.hstack([tie + on_links, -tie]), np.hstack([-tie, tie + on_motors])])


def dynamics_of(setup: Setup) -> Dynamics:
    if setup.plant.flexibility is None:
        return Dynamics(setup.true_arm(), setup.plant)
    return FlexibleDynamics(setup)


def required_torque(setup: Setup, q: Array, qd: Array, qdd: Array) -> Array:
    """The inverse dynamics of the true arm, taken as rigid."""
    arm = setup.true_arm()
    friction = setup.plant.friction_scale * arm.friction_torque(qd)
    return arm.inverse_dynamics(q, qd, qdd, friction=False) + friction
