"""How mass lies on the bodies, regrouped into the form that costs the fewest operations."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from armwright.mechanics.kinematics import Placement, vector
from armwright.mechanics.tree import WORLD, Frame, Tree
from armwright.type_aliases import Array


@dataclass(frozen=True, eq=False)
class Mass:
    """A body's mass, first moment and 3x3 inertia about its frame's origin."""

    mass: Any
    first: Array
    tensor: Array

    def plus(self, other: Mass, weight: Any = 1.0) -> Mass:
        scale = np.array(weight, dtype=object)
        return Mass(
            self.mass + weight * other.mass,
            self.first + scale * other.first,
            self.tensor + scale * other.tensor,
        )

    def in_parent(self, step: Placement) -> Mass:
        (xx, _, _), (xy, yy, _), (xz, yz, zz) = self.tensor
        c, s = step.cos, step.sin
        traded = (xx - yy) * (s * s) + xy * (2 * (s * c))
        xy = (xx - yy) * (s * c) + xy * (1 - 2 * (s * s))
        xz, yz = c * xz - s * yz, s * xz + c * yz
        turned = np.array(
            [vector(xx - traded, xy, xz), vector(xy, yy + traded, yz), vector(xz, yz, zz)]
        )
        first, p = step.to_parent(self.first), step.origin
        half_shift = np.array(self.mass / 2, dtype=object) * p
        spread = np.outer(2 * p, first + half_shift)
        tensor = step.fixed @ turned @ step.fixed.T
        for i in range(3):
            tensor[i, i] += spread[i - 1, i - 1] + spread[i - 2, i - 2]
            for j in range(i):
                moved = p[i] * (first[j] + half_shift[j]) + p[j] * (first[i] + half_shift[i])
                tensor[j, i] = tensor[i, j] = tensor[i, j] - moved
        return Mass(self.mass, first + 2 * half_shift, tensor)


def distribute(tree: Tree, parts: Iterable[tuple[Frame, Array]]) -> list[Mass]:
    """A `Mass` for each body, from 4x4 moments fixed in frames.

    Whatever a revolute body has along its own axis never moves relative to its parent, so it
    is counted there instead (the regrouping of Gautier and Khalil). The dynamics are the same,
    and most of each body's numbers become zero.
    """
    moments = np.zeros((len(tree.bodies) + 1, 4, 4))  # The last is the world's, and is dropped.
    for frame, part in parts:
        moments[frame.body] += frame.X_BF @ part @ frame.X_BF.T
    masses = []
    for index, body in reversed(list(enumerate(tree.bodies))):
        J = moments[index]
        size = float(np.abs(np.diag(J)[:3]).sum())
        first_size = float(np.sqrt(size * abs(J[3, 3])))
        if not body.slides:
            axial = np.zeros((4, 4))
            axial[2:, 2:] = J[2:, 2:]
            axial[2, 2] += J[0, 0]
            J = J - axial
            if body.parent != WORLD:
                X_PB = body.X_PB.astype(float)
                moments[body.parent] += X_PB @ axial @ X_PB.T
        tensor = np.trace(J[:3, :3]) * np.eye(3) - J[:3, :3]
        masses.append(Mass(float(J[3, 3]), tidy(J[:3, 3], first_size), tidy(tensor, size)))
    return masses[::-1]


def tidy(values: Array, scale: float) -> Array:
    """Python floats, with what is only rounding at this scale made 0."""
    return np.where(abs(values) < 2e-15 * scale, 0.0, values).astype(object)
