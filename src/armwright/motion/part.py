"""A part that the arm grasps and releases during a job."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass

from numpy.typing import ArrayLike

from armwright.description.shapes import Shape
from armwright.type_aliases import Scalar


@dataclass(frozen=True, eq=False)
class Part:
    """A rigid body that is fixed to the tool from its grasp until its release.

    Args:
        mass: Its mass in kg.
        com: Its centre of mass in the tool's frame, in m, of shape (3,).
        inertia: Its inertia about that centre in kg m², as `Arm.with_payload` takes it. Without
            one, it is a point mass.
        collision: Its solids in the tool's frame, each a dict with the keys that it has in a
            study, in SI. With None, its centre of mass is checked against obstacles as a point.

    Example:
        >>> from armwright import Part
        >>> Part(3.0, com=[0.0, 0.0, 0.04]).mass
        3.0
    """

    mass: Scalar
    com: ArrayLike = (0.0, 0.0, 0.0)
    inertia: ArrayLike | None = None
    _: KW_ONLY
    collision: tuple[Shape, ...] | None = None
