"""Resolved-rate control, from a tool twist to joint velocities, on traced values.

An arm that can't set all six components of a pose gives position priority over orientation.
"""

from __future__ import annotations

import itertools
from typing import NamedTuple

import numpy as np

from armwright.compiler.arrays import traced
from armwright.compiler.linear_systems import solve_positive
from armwright.compiler.program import Program
from armwright.mechanics import Arm
from armwright.mechanics.arm import description_of
from armwright.type_aliases import Array, Scalar

# These are singular values of the Jacobian, with lengths normalized by the arm's size.
DAMPED = 0.02  # A direction below this value is damped.
SINGULAR = 0.01  # The arm stops before a singular value falls to this.
_ZERO = 1e-7  # A direction below this value counts as absent.

_TINY = 1e-300  # Keeps a divisor from being zero.
_FAR = 1e9  # Stands for infinity.
_JACOBI_SWEEPS = 6


def length(vector: Array) -> Array:
    """Return the Euclidean length of a traced vector."""
    return np.sqrt(vector @ vector)


def traced_error(goal: Array, pose: Array) -> Array:
    """Return the translation, then the rotation vector, from a pose to a goal, in base axes."""
    R = goal[:3, :3] @ pose[:3, :3].T
    axis = traced([R[2, 1] - R[1, 2], R[0, 2] - R[2, 0], R[1, 0] - R[0, 1]]) / 2
    sine = length(axis)
    cosine = (R[0, 0] + R[1, 1] + R[2, 2] - 1) / 2
    angle = (1 - cosine) * (np.pi / 2)
    for _ in range(3):  # This iterates to atan2(sine, cosine). Each pass cubes the error.
        angle = angle + sine * np.cos(angle) - cosine * np.sin(angle)
    rows = R + np.eye(3)  # At half a turn, each is along the axis.
    longest_row = np.where(R[0, 0] > R[1, 1], rows[0], rows[1])
    longest_row = np.where(R[2, 2] > np.maximum(R[0, 0], R[1, 1]), rows[2], longest_row)
    axis = np.where((sine < 1e-6) & (cosine < 0), longest_row, axis)
    return np.concatenate([goal[:3, 3] - pose[:3, 3], axis * (angle / (length(axis) + _TINY))])


class ResolvedRates(NamedTuple):
    """The joint velocities for a twist, and how near they lead to a singularity.

    Attributes:
        direction: The joint velocities.
        stop_after: The multiple of `direction` that the joints can travel before a singularity.
        is_off_course: Whether the tool would go elsewhere than the twist asks.
        is_leaving: Whether the motion leads out of a singularity.
        damped_count: How many of the tool's directions are damped.
        lost_count: How many of them the singularity has taken away.
        weighted_twist: The components of the twist that are controlled, with their weights.
    """

    direction: Array
    stop_after: Array
    is_off_course: Array
    is_leaving: Array
    damped_count: Scalar
    lost_count: Scalar
    weighted_twist: Array


class RateSolver:
    """Resolved-rate control by damped least squares.

    Attributes:
        weights: The factor on each component of a twist, which normalizes lengths by the arm's
            size.
        ranks: The usual rank of the Jacobian's first 3 rows, and of all 6, by that number.
        is_full_rank: Whether the arm can set all six components of a pose.
    """

    def __init__(self, arm: Arm) -> None:
        self._arm = arm
        jacobians = arm.jacobian(description_of(arm).sample_poses(20)[1:])
        size = float(np.linalg.norm(jacobians[:, :3], axis=1).max()) or 1.0
        self.weights = np.repeat([1 / size, 1.0], 3)
        self.ranks = {
            rows: int(np.linalg.matrix_rank(jacobians[:, :rows], _ZERO).max()) for rows in (3, 6)
        }
        self.is_full_rank = self.ranks[6] == 6

    def rows(self, has_rotation: bool) -> int:
        """Return how many twist components have priority: all 6, or the 3 of position."""
        return 6 if self.is_full_rank and has_rotation else 3

    def weighted_jacobian(self, q: Array) -> Array:
        """Return the Jacobian, with each row multiplied by its weight."""
        return self._arm.jacobian(q) * self.weights[:, None]

    def resolve(
        self, program: Program, q: Array, twist: Array, has_rotation: bool
    ) -> ResolvedRates:
        """Find the joint velocities at q that give the tool a twist, in the base's axes."""
        rows = self.rows(has_rotation)
        J = self.weighted_jacobian(q)
        wanted = twist * self.weights
        Ut, sigma_Vt = _singular_value_decomposition(program, J[:rows])
        sigma = traced([length(row) for row in sigma_Vt])
        coefficients = (Ut @ wanted[:rows]) / np.maximum(sigma, DAMPED) ** 2
        direction = coefficients @ sigma_Vt
        if rows == 3 and has_rotation:  # Rotate the tool only in the position's null space.
            J_null = J[3:] - (J[3:] @ sigma_Vt.T / np.maximum(sigma, _ZERO) ** 2) @ sigma_Vt
            damped = J_null @ J_null.T + DAMPED**2 * np.eye(3)
            rotation_left = wanted[3:] - J[3:] @ direction
            direction = direction + J_null.T @ solve_positive(damped, rotation_left)

        # A singularity matters if it is near, and its direction dominates the joint velocity.
        nonzero_sigma = np.where(sigma > _ZERO, sigma, _FAR)
        least_sigma = np.min(nonzero_sigma)
        weakest = (nonzero_sigma <= least_sigma) * 1.0  # A one-hot mask of that direction.
        speeds = coefficients * sigma
        is_near = least_sigma < 10 * SINGULAR
        is_dominant = is_near & ((weakest @ speeds) ** 2 > 0.5 * (speeds @ speeds))

        # A finite difference tells how fast the least singular value falls along the motion.
        step = 1e-4 / (length(direction) + 1e-9)
        J_ahead = self.weighted_jacobian(q + step * direction)[:rows]
        sigma_ahead = (weakest @ Ut) @ J_ahead @ (weakest @ sigma_Vt) / least_sigma
        fall_rate = (least_sigma - sigma_ahead) / step
        is_nearing = is_dominant & (fall_rate > 0)
        to_singularity = np.maximum(least_sigma - SINGULAR, 0.0) / (abs(fall_rate) + 1e-12)
        stop_after = np.where(is_nearing, to_singularity, _FAR)

        residual = wanted[:rows] - J[:rows] @ direction
        is_off_course = residual @ residual > 0.1 * (wanted[:rows] @ wanted[:rows]) + 1e-12
        always_absent = rows - self.ranks[rows]
        return ResolvedRates(
            direction=direction,
            stop_after=stop_after,
            is_off_course=is_off_course,
            damped_count=np.sum((sigma < DAMPED) * 1.0) - always_absent,
            lost_count=np.sum((sigma < SINGULAR / 2) * 1.0) - always_absent,
            is_leaving=is_dominant & ~is_nearing,
            weighted_twist=wanted[:rows],
        )


def _singular_value_decomposition(program: Program, matrix: Array) -> tuple[Array, Array]:
    """Return U' and diag(sigma) V', which is U' matrix, by one-sided Jacobi rotations."""
    count = len(matrix)

    def sweep(augmented: Array) -> Array:
        """Rotate each pair of rows of [U', U' matrix], so that their right parts are orthogonal."""
        augmented = augmented.copy()
        for i, j in itertools.combinations(range(count), 2):
            first = augmented[i, count:]
            second = augmented[j, count:]
            twice_dot = 2 * (first @ second)
            difference = second @ second - first @ first
            sign = np.where(difference < 0, -1.0, 1.0)
            hypotenuse = np.sqrt(difference**2 + twice_dot**2) + 1e-30
            tangent = twice_dot / (difference + sign * hypotenuse)
            cosine = 1 / np.sqrt(1 + tangent**2)
            rotated_first = cosine * (augmented[i] - tangent * augmented[j])
            rotated_second = cosine * (augmented[j] + tangent * augmented[i])
            augmented[i] = rotated_first
            augmented[j] = rotated_second
        return augmented

    augmented = program.repeat(_JACOBI_SWEEPS, sweep, traced(np.hstack([np.eye(count), matrix])))
    return augmented[:, :count], augmented[:, count:]
