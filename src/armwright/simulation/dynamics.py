"""The true arm's equations of motion, in the pieces that the integrators ask for."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence

import numpy as np

from armwright.compiler.arrays import traced
from armwright.mechanics import Arm
from armwright.mechanics.passive import spring_stiffness
from armwright.simulation.forces.force import Force, Side
from armwright.type_aliases import Array


class Dynamics:
    """M(x) v' = force(x, v, torque), for an arm and any forces on it.

    x is the links' positions. If a force acts on the gears, the motors' positions follow them in
    x, and the arm's armature is the motors' own inertia.

    Attributes:
        arm: The links. It has no armature if the motors move apart from them.
        forces: All that acts on the arm besides gravity, its own springs and the motors' torque.
        joint_count: How many joints it has.
        has_flexible_gears: Whether the motors have coordinates of their own.
        motor_inertia: The armature.
    """

    def __init__(self, arm: Arm, forces: Sequence[Force], encoder_side: str = "motor") -> None:
        self.forces = tuple(forces)
        self.joint_count = len(arm.joint_names)
        self.has_flexible_gears = any(force.acts_on == "gears" for force in forces)
        self.motor_inertia = arm.armature
        self.arm = arm.without_armature() if self.has_flexible_gears else arm
        self._encoder_side = encoder_side

    def links(self, x: Array) -> Array:
        """Return the links' part of a position, a velocity or an acceleration."""
        return x[..., : self.joint_count]

    def motors(self, x: Array) -> Array:
        """Return the motors' part, which with rigid gears is the links'."""
        return x[..., -self.joint_count :]

    def sensed(self, x: Array) -> Array:
        """Return the part that the encoders are on."""
        return self.motors(x) if self._encoder_side == "motor" else self.links(x)

    def at_rest(self, q: Array) -> Array:
        """Return the x in which the links stand at q, and the gears carry their weight."""
        if not self.has_flexible_gears:
            return q
        springs = [np.diag(force.stiffness()) for force in self._forces_on("gears")]
        twist = self.arm.gravity_torque(q) / _total(springs)
        return np.concatenate([q, q + twist])

    def mass_matrix(self, x: Array) -> Array:
        """Return M, for one x or for a row of each."""
        of_links = self.arm.mass_matrix(self.links(x))
        if not self.has_flexible_gears:
            return of_links
        n = self.joint_count
        mass = np.zeros_like(of_links, shape=(*of_links.shape[:-2], 2 * n, 2 * n))
        mass[..., :n, :n] = of_links
        mass[..., n:, n:] = np.diag(self.motor_inertia)
        return mass

    def force(self, x: Array, v: Array, torque: Array) -> Array:
        """Return the force on each coordinate, without the friction that holds joints still."""
        return self.residual(x, v, traced([0.0] * len(x)), torque)

    def residual(self, x: Array, v: Array, a: Array, torque: Array) -> Array:
        """Return force - M a, which is zero at the true acceleration."""
        needed = self.arm.inverse_dynamics(
            self.links(x), self.links(v), self.links(a), friction=False
        )
        on_links = _total([needed, *self._loads("links", x, v)])
        if not self.has_flexible_gears:
            return torque - _total([on_links, *self._loads("motors", x, v)])
        transmitted = _total(self._loads("gears", x, v))
        on_motors = torque - transmitted
        for load in self._loads("motors", x, v):
            on_motors = on_motors - load
        on_motors = on_motors - self.motor_inertia * self.motors(a)
        return np.concatenate([transmitted - on_links, on_motors])

    @functools.cached_property
    def stiffness(self) -> Array:
        """The springs' part of -d force / dx."""
        own_springs = self._spread("links", np.diag(spring_stiffness(self.arm)))
        return own_springs + self._slope(lambda force: force.stiffness())

    @functools.cached_property
    def damping(self) -> Array:
        """The part of -d force / dv that is the same at any speed."""
        return self._slope(lambda force: force.viscous_damping())

    def velocity_slope(self, v: Array) -> Array:
        """Return the forces' part of -d force / dv, with `damping`. It is steepest at rest."""
        return self._slope(lambda force: force.velocity_slope(self._coordinates(force.acts_on, v)))

    @property
    def sticks(self) -> bool:
        """Whether friction can hold a joint still. The integrator must then add that friction."""
        return any(force.holding_levels is not None for force in self.forces)

    @functools.cached_property
    def holding_levels(self) -> Array:
        """That friction on each coordinate: a row against positive motion, and one for negative."""
        none = np.zeros((2, self.joint_count))
        by_side = {"links": [none], "motors": [none]}
        for force in self.forces:
            if force.holding_levels is not None:
                by_side[force.acts_on].append(force.holding_levels)
        on_links = _total(by_side["links"])
        on_motors = _total(by_side["motors"])
        return np.hstack([on_links, on_motors]) if self.has_flexible_gears else on_links + on_motors

    def _forces_on(self, side: Side) -> list[Force]:
        return [force for force in self.forces if force.acts_on == side]

    def _coordinates(self, side: Side, x: Array) -> Array:
        if side == "gears":
            return self.motors(x) - self.links(x)
        return self.motors(x) if side == "motors" else self.links(x)

    def _loads(self, side: Side, x: Array, v: Array) -> list[Array]:
        return [
            force.load(self._coordinates(side, x), self._coordinates(side, v))
            for force in self._forces_on(side)
        ]

    def _slope(self, slope_of: Callable[[Force], Array]) -> Array:
        """Return the sum of one slope of all forces, as a matrix over all coordinates."""
        slopes = [self._spread(force.acts_on, slope_of(force)) for force in self.forces]
        if not slopes:
            return np.zeros((self.joint_count, self.joint_count))
        return _total(slopes)

    def _spread(self, side: Side, slope: Array) -> Array:
        """Return a slope in one side's coordinates as a matrix over all coordinates."""
        if not self.has_flexible_gears:
            return slope
        none = np.zeros((self.joint_count, self.joint_count))
        if side == "links":
            blocks = [[slope, none], [none, none]]
        elif side == "motors":
            blocks = [[none, none], [none, slope]]
        else:
            blocks = [[slope, -slope], [-slope, slope]]
        return np.vstack([np.hstack(row) for row in blocks])


def _total(terms: Sequence[Array]) -> Array:
    return functools.reduce(operator.add, terms)
