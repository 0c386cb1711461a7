"""The interface of a force."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import ClassVar, Literal

from armwright.type_aliases import Array, Scalar

Side = Literal["links", "gears", "motors"]


class Force(ABC):
    """A torque on each joint that depends on its position and its velocity, plain or traced.

    The integrator evaluates it at every stage, so it has no state. Its slopes are n by n matrices.
    The implicit integrator solves with them, and the integrator and its step are chosen by them.
    """

    acts_on: ClassVar[Side]
    """Its coordinates. Those of "gears" are each motor's position less its link's.

    A force on the gears lets the motors move apart from the links. Without one, "motors" and
    "links" are the same coordinates.
    """

    joints: tuple[int, ...] | None = None
    """For a force on the gears, the joints whose motors it sets apart. None is all of them."""

    sticks: ClassVar[bool] = False
    """Whether it has `holding_levels`."""

    @abstractmethod
    def load(self, position: Array, velocity: Array) -> Array:
        """Return the torque that it takes from each joint, which opposes positive motion."""

    @abstractmethod
    def stiffness(self) -> Array:
        """Return ∂load/∂position, or its greatest value if it is not constant."""

    @abstractmethod
    def viscous_damping(self) -> Array:
        """Return the part of ∂load/∂velocity that is the same at any speed."""

    def velocity_slope(self, velocity: Array) -> Array:
        """Return all of ∂load/∂velocity at this velocity. It must be greatest at rest."""
        return self.viscous_damping()

    def holding_levels(self, velocity: Array) -> Array:
        """Return the friction with which it holds each joint still, or opposes this velocity.

        The first row is against positive motion, and the second against negative motion. That is
        not in `load`: the integrator adds it.
        """
        raise NotImplementedError

    def free_play(self, load: Array) -> Scalar:
        """Return the twist that a force on the gears allows before it takes up a steady load."""
        return 0.0
