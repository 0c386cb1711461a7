"""From a motion of the tool to one of the joints, on traced values.

An arm that can't set all six components of a pose gives position priority over orientation.
"""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np

from armwright.compiler.arrays import traced
from armwright.compiler.linear_systems import solve_positive
from armwright.compiler.program import Program
from armwright.mechanics import Arm
from armwright.mechanics.arm import description_of
from armwright.type_aliases import Array

DAMPED, SINGULAR = 0.02, 0.01
"""Singular values, with lengths as shares of the arm's size."""
_TINY = 1e-300


def length(vector: Array) -> Any:
    return np.sqrt(vector @ vector)


def traced_error(goal: Array, pose: Array) -> Array:
    """The translation, and then the rotation vector, from a pose to a goal, in the base's axes."""
    R = goal[:3, :3] @ pose[:3, :3].T
    axis = traced([R[2, 1] - R[1, 2], R[0, 2] - R[2, 0], R[1, 0] - R[0, 1]]) / 2
    sine, cosine = length(axis), (R[0, 0] + R[1, 1] + R[2, 2] - 1) / 2
    angle = (1 - cosine) * (np.pi / 2)
    for _ in range(3):  # Each pass cubes the error.
        angle = angle + sine * np.cos(angle) - cosine * np.sin(angle)
    rows = R + np.eye(3)  # At half a turn, each is along the axis.
    best = np.where(R[0, 0] > R[1, 1], rows[0], rows[1])
    best = np.where(R[2, 2] > np.maximum(R[0, 0], R[1, 1]), rows[2], best)
    axis = np.where((sine < 1e-6) & (cosine < 0), best, axis)
    return np.concatenate([goal[:3, 3] - pose[:3, 3], axis * (angle / (length(axis) + _TINY))])


class Resolver:
    def __init__(self, arm: Arm) -> None:
        poses = description_of(arm).sample_poses(20)[1:]
        jacobians, self._arm = arm.jacobian(poses), arm
        size = float(np.linalg.norm(jacobians[:, :3], axis=1).max()) or 1.0
        self.weights = np.repeat([1 / size, 1.0], 3)
        self.ranks = {n: int(np.linalg.matrix_rank(jacobians[:, :n], 1e-7).max()) for n in (3, 6)}
        self.is_full = self.ranks[6] == 6

    def rows(self, has_rotation: bool) -> int:
        return 6 if self.is_full and has_rotation else 3

    def resolve(self, program: Program, q: Array, twist: Array, has_rotation: bool) -> list[Any]:
        """Damped least squares. Gives the joints' direction; how much of it lies before a
        singularity; whether the tool would go elsewhere; whether it is leaving a singularity; how
        many directions are damped, and how many lost; and the weighted twist."""
        rows = self.rows(has_rotation)
        J, wanted = self._arm.jacobian(q) * self.weights[:, None], twist * self.weights
        Ut, scaled = _orthogonal_rows(program, J[:rows])
        sigma = traced([length(row) for row in scaled])
        parts = (Ut @ wanted[:rows]) / np.maximum(sigma, DAMPED) ** 2
        direction = parts @ scaled
        if rows == 3 and has_rotation:
            spare = J[3:] - (J[3:] @ scaled.T / np.maximum(sigma, 1e-7) ** 2) @ scaled
            damped = spare @ spare.T + DAMPED**2 * np.eye(3)
            direction = direction + spare.T @ solve_positive(damped, wanted[3:] - J[3:] @ direction)
        usable = np.where(sigma > 1e-7, sigma, 1e9)
        least = np.min(usable)
        weakest = (usable <= least) * 1.0
        speeds = parts * sigma
        is_ruling = (least < 10 * SINGULAR) & ((weakest @ speeds) ** 2 > 0.5 * (speeds @ speeds))
        step = 1e-4 / (length(direction) + 1e-9)
        nudged = (self._arm.jacobian(q + step * direction) * self.weights[:, None])[:rows]
        fall = (least - (weakest @ Ut) @ nudged @ (weakest @ scaled) / least) / step
        is_nearing = is_ruling & (fall > 0)
        reach = np.where(is_nearing, np.maximum(least - SINGULAR, 0.0) / (abs(fall) + 1e-12), 1e9)
        missed = wanted[:rows] - J[:rows] @ direction
        is_astray = missed @ missed > 0.1 * (wanted[:rows] @ wanted[:rows]) + 1e-12
        absent = rows - self.ranks[rows]
        counts = [np.sum((sigma < level) * 1.0) - absent for level in (DAMPED, SINGULAR / 2)]
        return [direction, reach, is_astray, is_ruling & ~is_nearing, *counts, wanted[:rows]]


def _orthogonal_rows(program: Program, matrix: Array) -> tuple[Array, Array]:
    """U' and U' matrix, which is diag(sigma) V', by one-sided Jacobi rotations."""
    count = len(matrix)

    def sweep(both: Array) -> Array:
        both = both.copy()
        for i, j in itertools.combinations(range(count), 2):
            a, b = both[i, count:], both[j, count:]
            across, gap = 2 * (a @ b), b @ b - a @ a
            tangent = across / (
                gap + np.where(gap < 0, -1.0, 1.0) * (np.sqrt(gap**2 + across**2) + 1e-30)
            )
            cosine = 1 / np.sqrt(1 + tangent**2)
            both[i], both[j] = (
                cosine * (both[i] - tangent * both[j]),
                cosine * (both[j] + tangent * both[i]),
            )
        return both

    both = program.repeat(6, sweep, traced(np.hstack([np.eye(count), matrix])))
    return both[:, :count], both[:, count:]
