"""The joints that move one frame, with the scales and limits that inverse kinematics needs."""

from __future__ import annotations

import math

import numpy as np

from armwright.compiler.arrays import traced
from armwright.mechanics.tree import Body, Frame, Tree
from armwright.type_aliases import Array, Scalar


class Chain:
    """The joints between the base and a frame.

    A joint vector here covers only the chain's joints, unless its description says all joints.
    Lengths are divided by the chain's length, so that metres and radians can be compared.
    """

    def __init__(self, tree: Tree, frame: Frame, has_rotation: bool) -> None:
        self.tree = tree
        self.frame = frame
        self.has_rotation = has_rotation
        """The kind of target: a full pose (4, 4) if true, and a position (3,) alone if false."""
        self.rows = 6 if has_rotation else 3
        """How many of the Jacobian's rows the target fixes."""
        bodies = [tree.bodies[index] for index in tree.chain(frame.body)]
        self.coordinates = sorted({body.coordinate for body in bodies if body.ratio})
        """The indices of the chain's joints in the arm's joint vector."""
        joints = [tree.description.free_joints[j] for j in self.coordinates]
        self.lower, self.upper = np.array([joint.range for joint in joints]).reshape(-1, 2).T
        offsets = [body.X_PB[:3, 3] for body in bodies[1:]] + [frame.X_BF[:3, 3]]
        self.length = float(sum(np.linalg.norm(offset.astype(float)) for offset in offsets)) or 1.0
        self.joint_scales = np.array(
            [self.length if x.type == "prismatic" else 1.0 for x in joints]
        )
        """What makes each joint's value dimensionless: `length` if it is prismatic, or else 1."""
        self.is_periodic = np.array([_is_periodic(bodies, j) for j in self.coordinates], dtype=bool)
        # A joint with a full turn of range is searched without limits, and wrapped afterwards.
        self._turns_freely = self.is_periodic & (self.upper - self.lower >= math.tau)
        self.search_lower = np.where(self._turns_freely, -np.inf, self.lower)
        self.search_upper = np.where(self._turns_freely, np.inf, self.upper)

    def all_joints(self, q: Array, others: Array) -> Array:
        """Return a copy of the full joint vector `others`, with the chain's joints set to q."""
        result = traced(others).copy()
        result[self.coordinates] = q
        return result

    def scaled(self, jacobian: Array) -> Array:
        """Return the chain's rows and columns of a Jacobian, made dimensionless."""
        weights = np.array([1 / self.length] * 3 + [1.0] * 3)[: self.rows, None]
        return jacobian[..., : self.rows, self.coordinates] * (weights * self.joint_scales)

    def restart_pose(self, attempt: Scalar) -> Array:
        """Return the joint positions from which this attempt of a search starts.

        The poses form a low-discrepancy sequence over the joints' ranges: an additive recurrence,
        modulo 1, whose steps are the inverse powers of the generalised golden ratio.
        """
        size = len(self.coordinates)
        golden_ratio = 2.0
        for _ in range(60):
            golden_ratio = (1 + golden_ratio) ** (1 / (size + 1))
        fraction = 0.5 + attempt * golden_ratio ** -np.arange(1.0, size + 1)
        low = np.where(
            np.isfinite(self.search_lower), self.search_lower, -math.pi * self.joint_scales
        )
        high = np.where(
            np.isfinite(self.search_upper), self.search_upper, math.pi * self.joint_scales
        )
        return low + (high - low) * (fraction - np.floor(fraction))

    def wrapped(self, q: Array, near: Array) -> Array:
        """Return the same pose, moved by whole turns as close to `near` as the ranges allow."""
        turns = np.rint((near - q) * (1 / math.tau))
        for j in np.flatnonzero(np.isfinite(self.upper - self.lower)):
            least = np.ceil((self.lower[j] - q[j]) * (1 / math.tau) - 1e-12)
            most = np.floor((self.upper[j] - q[j]) * (1 / math.tau) + 1e-12)
            turns[j] = np.clip(turns[j], least, most)
        periods = np.where(self._turns_freely, math.tau, 0.0)
        return np.clip(q + periods * turns, self.lower, self.upper)


def _is_periodic(bodies: list[Body], coordinate: int) -> bool:
    """Return whether a whole turn of a coordinate leaves every one of these bodies where it was."""
    moved = [body for body in bodies if body.coordinate == coordinate]
    return all(not body.is_prismatic and body.ratio % 1 == 0 for body in moved)
