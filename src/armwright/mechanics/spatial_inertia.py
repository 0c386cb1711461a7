"""The inertia of each body, regrouped into the form that costs the fewest operations."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from armwright.mechanics.kinematics import Placement, vector
from armwright.mechanics.tree import ROUNDING, WORLD, Frame, Tree
from armwright.type_aliases import Array, Scalar


@dataclass(frozen=True, eq=False)
class SpatialInertia:
    """A body's mass, its first moment of mass, and its 3x3 inertia about its frame's origin."""

    mass: Scalar
    first_moment: Array
    tensor: Array

    def plus(self, other: SpatialInertia, factor: Scalar = 1.0) -> SpatialInertia:
        """Return this inertia with `factor` times another added, in the same frame."""
        scale = np.array(factor, dtype=object)
        return SpatialInertia(
            self.mass + factor * other.mass,
            self.first_moment + scale * other.first_moment,
            self.tensor + scale * other.tensor,
        )

    def in_parent(self, placement: Placement) -> SpatialInertia:
        """Return the same inertia about the parent's origin, in the parent's axes."""
        turned = _turned_about_z(self.tensor, placement.cos, placement.sin)
        first_moment = placement.to_parent(self.first_moment)
        p = placement.origin
        half_shift = np.array(self.mass / 2, dtype=object) * p
        # The parallel-axis theorem takes the first moment halfway through the shift.
        halfway = first_moment + half_shift
        spread = np.outer(2 * p, halfway)
        tensor = placement.R_fixed @ turned @ placement.R_fixed.T
        for i in range(3):
            tensor[i, i] += spread[i - 1, i - 1] + spread[i - 2, i - 2]
            for j in range(i):
                tensor[i, j] = tensor[i, j] - (p[i] * halfway[j] + p[j] * halfway[i])
                tensor[j, i] = tensor[i, j]
        return SpatialInertia(self.mass, first_moment + 2 * half_shift, tensor)


def _turned_about_z(tensor: Array, cos: Scalar, sin: Scalar) -> Array:
    """Return R @ tensor @ R.T for a rotation R about z, in fewer operations."""
    (xx, _, _), (xy, yy, _), (xz, yz, zz) = tensor
    exchanged = (xx - yy) * (sin * sin) + xy * (2 * (sin * cos))
    new_xy = (xx - yy) * (sin * cos) + xy * (1 - 2 * (sin * sin))
    new_xz = cos * xz - sin * yz
    new_yz = sin * xz + cos * yz
    return np.array(
        [
            vector(xx - exchanged, new_xy, new_xz),
            vector(new_xy, yy + exchanged, new_yz),
            vector(new_xz, new_yz, zz),
        ]
    )


def body_inertias(tree: Tree, masses: Iterable[tuple[Frame, Array]]) -> list[SpatialInertia]:
    """Return an inertia for each body, from 4x4 moments of mass that are fixed in frames.

    The part of a revolute body's inertia that is unchanged by turning about its own axis is counted
    in the parent instead (the regrouping of Gautier and Khalil). The dynamics are the same, and
    most of each body's numbers become zero.
    """
    by_body = np.zeros((len(tree.bodies) + 1, 4, 4))  # The last is the world's, and is dropped.
    for frame, moments in masses:
        by_body[frame.body] += frame.X_BF @ moments @ frame.X_BF.T
    inertias = []
    for index, body in reversed(list(enumerate(tree.bodies))):
        moments = by_body[index]
        tensor_size = float(np.abs(np.diag(moments)[:3]).sum())
        first_moment_size = float(np.sqrt(tensor_size * abs(moments[3, 3])))
        if not body.is_prismatic:
            axial = np.zeros((4, 4))
            axial[2:, 2:] = moments[2:, 2:]
            axial[2, 2] += moments[0, 0]
            moments = moments - axial
            if body.parent != WORLD:
                X_PB = body.X_PB.astype(float)
                by_body[body.parent] += X_PB @ axial @ X_PB.T
        tensor = np.trace(moments[:3, :3]) * np.eye(3) - moments[:3, :3]
        inertia = SpatialInertia(
            mass=float(moments[3, 3]),
            first_moment=_without_rounding(moments[:3, 3], first_moment_size),
            tensor=_without_rounding(tensor, tensor_size),
        )
        inertias.append(inertia)
    return inertias[::-1]


def _without_rounding(values: Array, scale: float) -> Array:
    """Return the values as Python floats, with 0 for rounding residues at this scale."""
    return np.where(abs(values) < ROUNDING * scale, 0.0, values).astype(object)
