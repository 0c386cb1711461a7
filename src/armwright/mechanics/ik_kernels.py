"""Inverse kinematics as native loops: damped least squares, with restarts and joint limits.

A kernel takes a target, a guess, and four options: the tolerances of position and orientation,
the number of restarts, and whether to prefer the answer that is nearest to the guess. It gives
one row, whose columns are named below.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from armwright.compiler.arrays import traced
from armwright.compiler.linear_systems import solve_positive
from armwright.compiler.nests import flatten
from armwright.compiler.program import Program
from armwright.mechanics import kinematics
from armwright.mechanics.chain import Chain
from armwright.type_aliases import Array, Scalar

JOINTS = slice(None, -4)
POSITION_ERROR, ORIENTATION_ERROR, IS_SOLVED, IS_BAD_INPUT = range(-4, 0)

RESTARTS = 100
_PATIENCE = 4  # This many steps without progress end an attempt.
_PROGRESS = 0.8  # A step makes progress if it brings the cost under this fraction of the last.
_NEAR = 0.3  # An answer this close to the guess ends the search for a nearer one.
_COMPARED = 24  # Otherwise this many attempts are made, and the nearest answer is kept.
_NOT_A_ROTATION = 2e-3  # A pose whose entries are further off than this is refused.
_DAMPING = 0.05  # The damping as a multiple of the cost. It is the minimum in a descent.
_MOST_DESCENT_STEPS = 400


class _Error(NamedTuple):
    """How far the frame is from the target."""

    twist: Array
    """The motion that would close the gap, scaled like `Chain.scaled`."""
    distance_squared: Array
    chord_squared: Scalar
    """(2 sin(angle / 2))², for the angle between the two orientations."""
    cost: Array


class _Problem:
    """A kernel's inputs and output, and the steps that both searches share."""

    def __init__(self, program: Program, chain: Chain) -> None:
        self._program = program
        self._chain = chain
        target = program.input(4, 4) if chain.has_rotation else program.input(3)
        guess = program.input(chain.tree.size)
        options = program.input(4)
        self._position_tolerance, self._orientation_tolerance = options[:2]
        self.restarts, self.prefers_nearest = options[2:]
        self.is_bad_input = ~np.isfinite(np.sum(target) + np.sum(guess))
        if chain.has_rotation:
            self._position = target[:3, 3]
            self.is_bad_input |= _is_not_a_pose(target)
            self._rotation = _nearest_rotation(target[:3, :3])
        else:
            self._position = target
        lower, upper = np.array([joint.range for joint in chain.tree.description.free_joints]).T
        self._whole_guess = np.clip(guess, lower, upper)
        self.guess = self._whole_guess[chain.coordinates]

    def error(self, q: Array) -> _Error:
        chain = self._chain
        all_joints = chain.all_joints(q, self._whole_guess)
        X_WF = traced(kinematics.pose(chain.tree, all_joints, chain.frame))
        gap = self._position - X_WF[:3, 3]
        twist = gap * (1 / chain.length)
        chord_squared = 0.0
        if chain.has_rotation:
            R = self._rotation @ X_WF[:3, :3].T
            chord_squared = np.sum((self._rotation - X_WF[:3, :3]) ** 2) * 0.5
            twice_sine = traced([R[2, 1] - R[1, 2], R[0, 2] - R[2, 0], R[1, 0] - R[0, 1]])
            chord = twice_sine * (1 / np.sqrt(np.maximum(1e-12, 4 - chord_squared)))
            twist = np.concatenate([twist, chord])
        cost = gap @ gap * chain.length**-2 + chord_squared
        return _Error(twist, gap @ gap, chord_squared, cost)

    def is_within(self, error: _Error, fraction: float) -> Array:
        """Return whether an error is within this fraction of both tolerances."""
        distance = fraction * self._position_tolerance
        angle = fraction * self._orientation_tolerance
        is_close = error.distance_squared <= distance * distance
        return is_close & (error.chord_squared <= angle * angle)

    def step(self, q: Array, error: _Error, damping: Scalar) -> Array:
        """Return q after one step of damped least squares."""
        chain = self._chain
        all_joints = chain.all_joints(q, self._whole_guess)
        jacobian = chain.scaled(traced(kinematics.jacobian(chain.tree, all_joints, chain.frame)))
        downhill = jacobian.T @ error.twist
        # A joint that pushes against its limit is frozen.
        for j in np.flatnonzero(np.isfinite(chain.search_lower)):
            pushes_down = (q[j] <= chain.search_lower[j]) & (downhill[j] < 0)
            pushes_up = (q[j] >= chain.search_upper[j]) & (downhill[j] > 0)
            is_frozen = pushes_down | pushes_up
            jacobian[:, j] = np.where(is_frozen, 0.0, jacobian[:, j])
            downhill[j] = np.where(is_frozen, 0.0, downhill[j])
        if len(q) > chain.rows:  # The two forms are equal, so solve the smaller system.
            damped = jacobian @ jacobian.T + damping * np.eye(chain.rows)
            change = jacobian.T @ solve_positive(damped, error.twist)
        else:
            change = solve_positive(jacobian.T @ jacobian + damping * np.eye(len(q)), downhill)
        return np.clip(q + chain.joint_scales * change, chain.search_lower, chain.search_upper)

    def output(self, q: Array) -> None:
        """Wrap q into its ranges, compute the errors of the wrapped q, and output both."""
        chain = self._chain
        q = chain.wrapped(q, self.guess)
        error = self.error(q)
        distance = np.sqrt(error.distance_squared)
        angle = 2 * np.arcsin(np.minimum(1.0, np.sqrt(error.chord_squared) / 2))
        is_solved = (distance <= self._position_tolerance) & (angle <= self._orientation_tolerance)
        row = [
            chain.all_joints(q, self._whole_guess),
            distance,
            angle if chain.has_rotation else math.nan,
            is_solved,
            self.is_bad_input,
        ]
        self._program.output(flatten(row))


def _is_not_a_pose(X_WT: Array) -> np.bool_:
    R = X_WT[:3, :3]
    zero_in_a_pose = [R.T @ R - np.eye(3), X_WT[3] - [0, 0, 0, 1], np.cross(R[0], R[1]) - R[2]]
    return np.any(abs(traced(flatten(zero_in_a_pose))) > _NOT_A_ROTATION)


def _nearest_rotation(R: Array) -> Array:
    """Orthonormalise a rotation that was typed to a few digits, by two Newton steps."""
    for _ in range(2):
        R = R @ (1.5 * np.eye(3) - 0.5 * R.T @ R)
    return R


class _Search(NamedTuple):
    """The state of `search` from one step to the next."""

    q: Array
    attempt: Scalar
    progress_cost: Scalar
    """The cost at this attempt's last progress."""
    idle_steps: Scalar
    best: Array
    best_score: Scalar
    """The score of `best`. See `_solution_score`."""


def _solution_score(distance_squared: Scalar) -> Scalar:
    """Return the score of a solution that lies at this squared, scaled distance from the guess.

    The search keeps the pose with the lowest score. A pose that misses the target scores its
    cost, which is never negative. A solution scores from -1 at the guess up towards 0 far from
    it. One comparison thus prefers any solution to any miss, and a nearer solution to a farther.
    """
    return -1 / (1 + distance_squared)


def search(program: Program, chain: Chain) -> None:
    """Trace a search from the guess, and then from restart poses until an attempt succeeds."""
    problem = _Problem(program, chain)

    def iterate(state: _Search) -> tuple[_Search, Array]:
        error = problem.error(state.q)
        has_arrived = problem.is_within(error, 0.9)
        wrapped = chain.wrapped(state.q, problem.guess)
        from_guess = (wrapped - problem.guess) * (1 / chain.joint_scales)
        score = np.where(has_arrived, _solution_score(from_guess @ from_guess), error.cost)
        best = np.where(score < state.best_score, state.q, state.best)
        best_score = np.minimum(score, state.best_score)

        has_progressed = error.cost < _PROGRESS * state.progress_cost
        idle_steps = np.where(has_progressed, 0.0, state.idle_steps + 1)
        attempt_ends = has_arrived | (idle_steps >= _PATIENCE)
        is_near = best_score < _solution_score(_NEAR**2)
        is_near_enough = (problem.prefers_nearest == 0) | is_near | (state.attempt >= _COMPARED)
        is_solved = best_score < 0
        has_answer = is_solved & is_near_enough
        is_done = attempt_ends & (has_answer | (state.attempt >= problem.restarts))

        restart = chain.restart_pose(state.attempt + 1)
        stepped = problem.step(state.q, error, _DAMPING * error.cost + 1e-12)
        progress_cost = np.where(has_progressed, error.cost, state.progress_cost)
        after = _Search(
            q=np.where(attempt_ends, restart, stepped),
            attempt=state.attempt + attempt_ends,
            progress_cost=np.where(attempt_ends, np.inf, progress_cost),
            idle_steps=idle_steps,
            best=best,
            best_score=best_score,
        )
        return after, is_done | problem.is_bad_input

    first = _Search(
        q=problem.guess,
        attempt=0.0,
        progress_cost=np.inf,
        idle_steps=0.0,
        best=problem.guess,
        best_score=np.inf,
    )
    problem.output(program.until(iterate, first).best)


class _Descent(NamedTuple):
    """The state of `descend` from one step to the next."""

    q: Array
    damping: Scalar
    steps: Scalar


def descend(program: Program, chain: Chain) -> None:
    """Trace a monotone descent to the solution nearest the guess, or else the closest pose."""
    problem = _Problem(program, chain)

    def iterate(state: _Descent) -> tuple[_Descent, Array]:
        error = problem.error(state.q)
        trial = problem.step(state.q, error, state.damping * error.cost + 1e-14)
        gain = error.cost - problem.error(trial).cost
        damping = np.where(gain > 0, np.maximum(_DAMPING, state.damping / 2), state.damping * 5)
        has_arrived = problem.is_within(error, 1e-6)
        is_stuck = damping * error.cost > 1e6
        is_at_rounding = (error.cost < 1e-24) & (gain <= 0)
        is_done = has_arrived | is_stuck | (state.steps >= _MOST_DESCENT_STEPS) | is_at_rounding
        after = _Descent(np.where(gain > 0, trial, state.q), damping, state.steps + 1)
        return after, is_done | problem.is_bad_input

    first = _Descent(problem.guess, damping=1.0, steps=0.0)
    problem.output(program.until(iterate, first).q)
