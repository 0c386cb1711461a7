"""Of all the joint values that put the tool at a target, those that are nearest to a given pose."""

from __future__ import annotations

import functools
import math

import numpy as np

from armwright.mechanics.chain import Chain
from armwright.mechanics.inverse_kinematics import Solution, Solver
from armwright.mechanics.model import ArmModel
from armwright.type_aliases import Array

TOLERANCES = (1e-6, 1e-6)
"""What counts as reaching a target, in m and rad. A descent goes on to a millionth of these."""

_STARTS = (384, 2048)  # The second number is for a target that the first starts all miss.
_ALMOST = 1e-3  # A descent that stops this close to its target is carried on.
_MOST_ROUNDS = 20
_SLIDING = 24  # This many of the nearest solutions are moved along their self-motions.
_MOST_SLIDES = 100
_LEAST_SLIDE = 1e-6
_TIGHT = 1e-10  # A slide must keep the tool this close to its target.
_TIE = 1e-7  # Distances that differ by less than this are equal.


def descents(solver: Solver, target: Array, near: Array) -> Solution:
    """Descend towards a target from `near`, and from poses that are spread over the ranges.

    The joints that do not move the tool keep their values in `near`.
    """
    chain = solver.chain
    for count in _STARTS:
        starts = np.tile(near, (count + 1, 1))
        starts[1:, chain.coordinates] = chain.restart_pose(np.arange(count)[:, None])
        found = _carried_on(solver, target, solver.refine_batch(target, starts, TOLERANCES))
        if np.any(found.solved):
            break
    return found


def _carried_on(solver: Solver, target: Array, found: Solution) -> Solution:
    """Descend again from where descents ran out of steps, as they do near a singularity."""
    q = found.q.copy()
    errors = _errors(found)
    rows = np.flatnonzero((errors > _TIGHT / 10) & (errors < _ALMOST))
    if not len(rows):
        return found
    for _ in range(_MOST_ROUNDS):
        again = solver.refine_batch(target, q[rows], TOLERANCES)
        q[rows] = again.q
        new_errors = _errors(again)
        is_closing_in = (new_errors > _TIGHT / 10) & (new_errors < 0.99 * errors[rows])
        errors[rows] = new_errors
        rows = rows[is_closing_in]
        if not len(rows):
            break
    return solver.refine_batch(target, q, TOLERANCES)


def _errors(found: Solution) -> Array:
    return np.fmax(found.position_error, found.orientation_error)


def nearest_solution(model: ArmModel, target: Array, solutions: Array, near: Array) -> Array:
    """Return the solution that is nearest to a pose, given some on each branch.

    The distance is Euclidean, in the dimensionless joint values of `Chain`.
    """
    solver = model.solver_for(None, target.ndim == 2)
    chain = solver.chain
    solutions = turned_towards(chain, solutions, near)
    order = np.argsort(distances_from(chain, solutions, near), kind="stable")
    solutions = _slid_towards(model, target, solutions[order[:_SLIDING]], near)
    distances = distances_from(chain, solutions, near)
    tied = solutions[distances < distances.min() + _TIE]
    # Rounding must not choose between mirror images, so the greater first joint value does.
    return max(tied, key=lambda q: q.round(3).tolist())


def turned_towards(chain: Chain, poses: Array, near: Array) -> Array:
    """Return the poses with each joint moved by whole turns, as near as its range allows."""
    q = poses[:, chain.coordinates]
    fewest = np.ceil((chain.lower - q) / math.tau - 1e-12)
    most = np.floor((chain.upper - q) / math.tau + 1e-12)
    turns = np.rint((near[chain.coordinates] - q) / math.tau).clip(fewest, most)
    turned = poses.copy()
    can_turn = chain.is_periodic & (fewest <= most)
    turned[:, chain.coordinates] += np.where(can_turn, turns, 0) * math.tau
    return turned


def distances_from(chain: Chain, poses: Array, near: Array) -> Array:
    """Return the distance of each pose from `near`, in dimensionless joint values."""
    return np.linalg.norm((poses - near)[:, chain.coordinates] / chain.joint_scales, axis=1)


def _slid_towards(model: ArmModel, target: Array, solutions: Array, near: Array) -> Array:
    """Move each solution towards a pose, by joint motions that leave the tool at its target.

    This is gradient descent in the Jacobian's null space, with the step sizes of Barzilai and
    Borwein. It changes nothing if the arm has no joint to spare.
    """
    solver = model.solver_for(None, target.ndim == 2)
    chain = solver.chain
    direction_at = functools.partial(_self_motions, model, chain, near)
    q = solutions.copy()
    directions = direction_at(q)
    sizes = np.ones(len(q))
    for _ in range(_MOST_SLIDES):
        steps = sizes[:, None] * directions
        rows = np.flatnonzero(abs(steps).max(axis=1) > _LEAST_SLIDE)
        if not len(rows):
            break
        trials = q[rows]
        trials[:, chain.coordinates] += steps[rows] * chain.joint_scales
        found = solver.refine_batch(target, trials, TOLERANCES)
        trials = turned_towards(chain, found.q, near)
        is_tight = _errors(found) < _TIGHT
        is_nearer = distances_from(chain, trials, near) < distances_from(chain, q[rows], near)
        is_better = is_tight & is_nearer
        sizes[rows[~is_better]] /= 4
        better = rows[is_better]
        if len(better):
            q[better] = trials[is_better]
            new_directions = direction_at(q[better])
            bend = np.sum(steps[better] * (directions[better] - new_directions), axis=1)
            squared = np.sum(steps[better] ** 2, axis=1)
            sizes[better] = squared / np.maximum(bend, squared / 8)
            directions[better] = new_directions
    return q


def _self_motions(model: ArmModel, chain: Chain, near: Array, poses: Array) -> Array:
    """Return the part of each way to `near` that keeps the tool still, within the ranges."""
    q = poses[:, chain.coordinates]
    jacobians = chain.scaled(model.jacobian(chain.frame, poses))
    wanted = (near[chain.coordinates] - q) / chain.joint_scales
    is_free = np.ones(q.shape, dtype=bool)
    while True:
        of_free_joints = jacobians * is_free[:, None, :]
        moving_the_tool = np.linalg.pinv(of_free_joints, rtol=1e-7) @ of_free_joints
        motions = (wanted - np.einsum("kij,kj->ki", moving_the_tool, wanted)) * is_free
        is_blocked = np.where(motions < 0, q <= chain.lower + 1e-9, q >= chain.upper - 1e-9)
        pushes = abs(motions) * is_blocked
        if not pushes.any():
            return motions
        is_free &= (pushes == 0) | (pushes < pushes.max(axis=1, keepdims=True))
