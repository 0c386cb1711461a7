"""The true arm's equations of motion, in the pieces that the integrators ask for."""

from __future__ import annotations

import copy
import functools
import operator
from collections.abc import Callable, Sequence

import numpy as np

from armwright.compiler.arrays import traced
from armwright.mechanics import Arm
from armwright.mechanics.arm import with_armature
from armwright.mechanics.passive import spring_stiffness
from armwright.simulation.actuators.actuation import MotorState
from armwright.simulation.forces.force import Force, Side
from armwright.simulation.gear_losses import GearLosses
from armwright.type_aliases import Array


class Dynamics:
    """M(x) v' = force(x, v, torque), for an arm and any forces on it.

    x is the links' positions. Where a force acts on a joint's gear, the motor's position follows
    them in x, and that joint's armature is the motor's own inertia.

    Args:
        arm: The arm, with all its armature.
        forces: All that acts on it besides gravity, its own springs and the motors' torque.
        encoder_side: "motor" or "link", for all joints or for each.
        losses: The gears' losses, if they have any. Only the implicit integrator adds them.

    Attributes:
        arm: The links, with the armature of the joints whose gears are rigid.
        joint_count: How many joints it has.
        flexible_joints: The joints whose motors have coordinates of their own, in their order in x.
        has_flexible_gears: Whether there are any.
        motor_inertia: The armature of every joint.
    """

    def __init__(
        self,
        arm: Arm,
        forces: Sequence[Force],
        encoder_side: str | Sequence[str] = "motor",
        losses: GearLosses | None = None,
    ) -> None:
        n = len(arm.joint_names)
        self.forces = tuple(forces)
        self.losses = losses
        self.joint_count = n
        flexible = {j for force in self._forces_on("gears") for j in force.joints or range(n)}
        self.flexible_joints = sorted(flexible)
        self.has_flexible_gears = bool(flexible)
        self.motor_inertia = arm.armature
        self._is_flexible = np.isin(np.arange(n), self.flexible_joints)
        self.arm = arm
        if flexible:
            self.arm = with_armature(arm, np.where(self._is_flexible, 0.0, arm.armature))
        self._motor_places = np.arange(n)
        self._motor_places[self.flexible_joints] = n + np.arange(len(flexible))
        is_on_motor = np.asarray(encoder_side) == "motor"
        self._encoder_places = np.where(is_on_motor, self._motor_places, np.arange(n))

    def with_force(self, force: Force) -> Dynamics:
        """Return the same arm with one more force, which acts on its links or on its motors."""
        other = copy.copy(self)
        other.forces = (*self.forces, force)
        for cached in ("stiffness", "damping"):
            vars(other).pop(cached, None)
        return other

    @property
    def size(self) -> int:
        """How many coordinates x has."""
        return self.joint_count + len(self.flexible_joints)

    def links(self, x: Array) -> Array:
        """Return the links' part of a position, a velocity or an acceleration."""
        return x[..., : self.joint_count]

    def motors(self, x: Array) -> Array:
        """Return the motors' part, which for a rigid gear is the link's."""
        return x[..., self._motor_places]

    def sensed(self, x: Array) -> Array:
        """Return the part that the encoders are on."""
        return x[..., self._encoder_places]

    def motor_state(self, x: Array, v: Array) -> MotorState:
        """Return what the actuators can sense."""
        return MotorState(self.motors(x), self.motors(v), self.sensed(x))

    def on_motors(self, values: Array, others: Array | None = None) -> Array:
        """Return a vector like x, with these values for the motors, and `others` or 0 elsewhere."""
        spread = traced(np.zeros(self.size) if others is None else others).copy()
        spread[self._motor_places] = values
        return spread

    def holding_torque(self, q: Array) -> Array:
        """Return the torque that holds the links still at q, against their weight and any force."""
        loads = [force.load(q, 0 * q) for force in self._forces_on("links")]
        return _total([self.arm.gravity_torque(q), *loads])

    def at_rest(self, q: Array) -> Array:
        """Return the x in which the links stand at q, and the gears carry their load."""
        if not self.has_flexible_gears:
            return q
        gears = self._forces_on("gears")
        load = self.holding_torque(q)
        springs = _total([np.diag(force.stiffness()) for force in gears])
        twist = load / np.where(self._is_flexible, springs, 1.0)
        twist = twist + sum(force.free_play(load) for force in gears)
        return np.concatenate([q, (q + twist)[self.flexible_joints]])

    def mass_matrix(self, x: Array) -> Array:
        """Return M, for one x or for a row of each."""
        of_links = self.arm.mass_matrix(self.links(x))
        if not self.has_flexible_gears:
            return of_links
        n = self.joint_count
        mass = np.zeros_like(of_links, shape=(*of_links.shape[:-2], self.size, self.size))
        mass[..., :n, :n] = of_links
        mass[..., n:, n:] = np.diag(self.motor_inertia[self.flexible_joints])
        return mass

    def force(self, x: Array, v: Array, torque: Array) -> Array:
        """Return the force on each coordinate, without the friction that holds joints still."""
        return self.residual(x, v, traced([0.0] * len(x)), torque)

    def residual(self, x: Array, v: Array, a: Array, torque: Array) -> Array:
        """Return force - M a, which is zero at the true acceleration."""
        on_links = self._needed_by_links(x, v, a)
        if not self.has_flexible_gears:
            return torque - _total([on_links, *self._loads("motors", x, v)])
        through_springs = _total(self._loads("gears", x, v))
        on_motors = torque - np.where(self._is_flexible, through_springs, on_links)
        for load in self._loads("motors", x, v):
            on_motors = on_motors - load
        on_own_motors = on_motors - self.motor_inertia * self.motors(a)
        of_links = np.where(self._is_flexible, through_springs - on_links, on_motors)
        return np.concatenate([of_links, on_own_motors[self.flexible_joints]])

    def transmitted_torque(self, x: Array, v: Array, a: Array) -> Array:
        """Return the torque that each gear passes on to its link."""
        rigidly = self._needed_by_links(x, v, a) - self.arm.armature * self.links(a)
        if not self.has_flexible_gears:
            return rigidly
        return np.where(self._is_flexible, _total(self._loads("gears", x, v)), rigidly)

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

    def motor_damping(self, v: Array) -> Array:
        """Return each motor's own part of that slope, which is without its gear's."""
        slopes = [force.velocity_slope(self.motors(v)) for force in self._forces_on("motors")]
        return np.diag(_total([np.zeros((self.joint_count, self.joint_count)), *slopes]))

    @property
    def sticks(self) -> bool:
        """Whether friction can hold a joint still. The integrator must then add that friction."""
        if self.losses is not None and self.losses.may_stick:
            return True
        return any(force.sticks for force in self.forces)

    def holding_levels(self, v: Array) -> Array:
        """Return the forces' friction that sticks, on each coordinate.

        It has a row against positive motion, and one against negative motion.
        """
        levels = traced(np.zeros((2, self.size)))
        for force in self.forces:
            if force.sticks:
                places = self._coordinates(force.acts_on, np.arange(self.size))
                own = force.holding_levels(self._coordinates(force.acts_on, v))
                levels[:, places] = levels[:, places] + own
        return levels

    def _needed_by_links(self, x: Array, v: Array, a: Array) -> Array:
        needed = self.arm.inverse_dynamics(
            self.links(x), self.links(v), self.links(a), friction=False
        )
        return _total([needed, *self._loads("links", x, v)])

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
            return np.zeros((self.size, self.size))
        return _total(slopes)

    def _spread(self, side: Side, slope: Array) -> Array:
        """Return a slope in one side's coordinates as a matrix over all coordinates."""
        if not self.has_flexible_gears:
            return slope
        to_side = self._coordinates(side, np.eye(self.size))
        return to_side @ slope @ to_side.T


def _total(terms: Sequence[Array]) -> Array:
    return functools.reduce(operator.add, terms)
