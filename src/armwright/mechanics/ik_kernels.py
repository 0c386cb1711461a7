"""Inverse kinematics as native loops: damped least squares, with restarts and joint limits."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from armwright.compiler.arrays import traced
from armwright.compiler.linear_systems import solve_positive
from armwright.compiler.nests import flatten
from armwright.compiler.program import Program
from armwright.mechanics import kinematics
from armwright.mechanics.tree import Frame, Tree
from armwright.type_aliases import Array

RESTARTS = 100
_PATIENCE = 4  # Steps without progress that end an attempt.
_NEAR = 0.3  # An answer this close to the guess ends the search for a nearer one.
_COMPARED = 24  # Otherwise this many attempts are made, and the nearest answer is kept.
_NOT_A_ROTATION = 2e-3


class Chain:
    """The joints that move a frame. Lengths are counted in the chain's own size."""

    def __init__(self, tree: Tree, frame: Frame, with_rotation: bool) -> None:
        self.tree, self.frame, self.rows = tree, frame, 6 if with_rotation else 3
        bodies = [tree.bodies[index] for index in tree.chain(frame.body)]
        self.moving = sorted({body.coordinate for body in bodies if body.ratio})
        joints = [tree.description.free_joints[j] for j in self.moving]
        self.lower, self.upper = np.array([joint.range for joint in joints]).reshape(-1, 2).T
        offsets = [body.X_PB[:3, 3] for body in bodies[1:]] + [frame.X_BF[:3, 3]]
        self.size = float(sum(np.linalg.norm(offset.astype(float)) for offset in offsets)) or 1.0
        self.unit = np.array([self.size if joint.type == "prismatic" else 1.0 for joint in joints])
        self.periodic = np.array(
            [
                all(not b.slides and b.ratio % 1 == 0 for b in bodies if b.coordinate == j)
                for j in self.moving
            ],
            dtype=bool,
        )
        # A joint with a full turn of range has no limit to meet: it is wrapped afterwards.
        turns_freely = self.periodic & (self.upper - self.lower >= math.tau)
        self.floor = np.where(turns_freely, -np.inf, self.lower)
        self.ceiling = np.where(turns_freely, np.inf, self.upper)

    def whole(self, q: Array, rest: Array) -> Array:
        result = traced(rest).copy()
        result[self.moving] = q
        return result

    def scaled(self, jacobian: Array) -> Array:
        weights = np.array([1 / self.size] * 3 + [1.0] * 3)[: self.rows, None]
        return jacobian[..., : self.rows, self.moving] * (weights * self.unit)

    def seed(self, attempt: Any) -> Array:
        """A point of a sequence that fills the joints' ranges evenly."""
        root = 2.0
        for _ in range(60):
            root = (1 + root) ** (1 / (len(self.moving) + 1))
        share = 0.5 + attempt * root ** -np.arange(1.0, len(self.moving) + 1)
        low = np.where(np.isfinite(self.floor), self.floor, -math.pi * self.unit)
        high = np.where(np.isfinite(self.ceiling), self.ceiling, math.pi * self.unit)
        return low + (high - low) * (share - np.floor(share))

    def wrapped(self, q: Array, near: Array) -> Array:
        """The same pose, by whole turns as near to `near` as the ranges allow."""
        turns = np.rint((near - q) * (1 / math.tau))
        for j in np.flatnonzero(np.isfinite(self.upper - self.lower)):
            least = np.ceil((self.lower[j] - q[j]) * (1 / math.tau) - 1e-12)
            most = np.floor((self.upper[j] - q[j]) * (1 / math.tau) + 1e-12)
            turns[j] = np.clip(turns[j], least, most)
        wraps = self.periodic & (self.upper - self.lower >= math.tau)
        return np.clip(q + math.tau * wraps * turns, self.lower, self.upper)


class _Miss(NamedTuple):
    """How a pose misses the target: a scaled vector to move along, and two squared sizes."""

    vector: Array
    position: Any
    rotation: Any
    """(2 sin(angle / 2))²"""
    cost: Any


class _Problem:
    """Inputs: the target, the guess, and [position tolerance, orientation tolerance, restarts,
    whether to prefer the nearest answer]. Output: q, both errors, solved, and bad input."""

    def __init__(self, program: Program, chain: Chain) -> None:
        self.program, self.chain = program, chain
        target = program.input(4, 4) if chain.rows == 6 else program.input(3)
        guess, (*self.tolerances, self.restarts, self.prefers) = (
            program.input(chain.tree.size),
            program.input(4),
        )
        self.bad = ~np.isfinite(np.sum(target) + np.sum(guess))
        self.position = target[:3, 3] if chain.rows == 6 else target
        if chain.rows == 6:
            R = target[:3, :3]
            flaws = flatten(
                [R.T @ R - np.eye(3), target[3] - [0, 0, 0, 1], np.cross(R[0], R[1]) - R[2]]
            )
            self.bad |= np.any(abs(traced(flaws)) > _NOT_A_ROTATION)
            for _ in range(2):  # Entries typed to a few digits become the nearest rotation.
                R = R @ (1.5 * np.eye(3) - 0.5 * R.T @ R)
            self.rotation = R
        ranges = np.array([joint.range for joint in chain.tree.description.free_joints])
        self.rest = np.clip(guess, *ranges.T)
        self.guess = self.rest[chain.moving]

    def miss(self, q: Array) -> _Miss:
        chain = self.chain
        X = traced(kinematics.pose(chain.tree, chain.whole(q, self.rest), chain.frame))
        gap, rotation = self.position - X[:3, 3], 0.0
        vector = gap * (1 / chain.size)
        if chain.rows == 6:
            turn = self.rotation @ X[:3, :3].T
            rotation = np.sum((self.rotation - X[:3, :3]) ** 2) * 0.5
            sine = traced(
                [turn[2, 1] - turn[1, 2], turn[0, 2] - turn[2, 0], turn[1, 0] - turn[0, 1]]
            )
            vector = np.concatenate([vector, sine * (1 / np.sqrt(np.maximum(1e-12, 4 - rotation)))])
        return _Miss(vector, gap @ gap, rotation, gap @ gap * chain.size**-2 + rotation)

    def within(self, miss: _Miss, share: float) -> Any:
        position, orientation = (share * tolerance for tolerance in self.tolerances)
        return (miss.position <= position * position) & (miss.rotation <= orientation * orientation)

    def stepped(self, q: Array, miss: _Miss, damping: Any) -> Array:
        chain = self.chain
        J = chain.scaled(
            traced(kinematics.jacobian(chain.tree, chain.whole(q, self.rest), chain.frame))
        )
        pull = J.T @ miss.vector
        for j in np.flatnonzero(
            np.isfinite(chain.floor)
        ):  # A joint that pushes on a limit is frozen.
            pushes = ((q[j] <= chain.floor[j]) & (pull[j] < 0)) | (
                (q[j] >= chain.ceiling[j]) & (pull[j] > 0)
            )
            J[:, j], pull[j] = np.where(pushes, 0.0, J[:, j]), np.where(pushes, 0.0, pull[j])
        if len(q) > chain.rows:
            step = J.T @ solve_positive(J @ J.T + damping * np.eye(chain.rows), miss.vector)
        else:
            step = solve_positive(J.T @ J + damping * np.eye(len(q)), pull)
        return np.clip(q + chain.unit * step, chain.floor, chain.ceiling)

    def finish(self, q: Array) -> None:
        """Judge the very numbers that are handed back."""
        q = self.chain.wrapped(q, self.guess)
        miss = self.miss(q)
        position = np.sqrt(miss.position)
        orientation = 2 * np.arcsin(np.minimum(1.0, np.sqrt(miss.rotation) / 2))
        solved = (position <= self.tolerances[0]) & (orientation <= self.tolerances[1])
        orientation = orientation if self.chain.rows == 6 else math.nan
        self.program.output(
            flatten([self.chain.whole(q, self.rest), position, orientation, solved, self.bad])
        )


class _Search(NamedTuple):
    q: Array
    attempt: Any
    least: Any
    """The cost at this attempt's last progress."""
    idle: Any
    best: Array
    merit: Any
    """Of the best so far; lower is better. Negative for answers, and then rising with distance."""


def search(program: Program, chain: Chain) -> None:
    """From the guess, and then from seeded points until an attempt succeeds."""
    problem = _Problem(program, chain)

    def iterate(s: _Search) -> tuple[_Search, Any]:
        miss = problem.miss(s.q)
        arrived = problem.within(miss, 0.9)
        offset = (chain.wrapped(s.q, problem.guess) - problem.guess) * (1 / chain.unit)
        distance = offset @ offset
        merit = np.where(arrived, -1 / (1 + distance), miss.cost)
        best, merit = np.where(merit < s.merit, s.q, s.best), np.minimum(merit, s.merit)
        progress = miss.cost < 0.8 * s.least
        idle = np.where(progress, 0.0, s.idle + 1)
        over = arrived | (idle >= _PATIENCE)
        content = (problem.prefers == 0) | (merit < -1 / (1 + _NEAR**2)) | (s.attempt >= _COMPARED)
        done = over & (((merit < 0) & content) | (s.attempt >= problem.restarts))
        q = np.where(
            over, chain.seed(s.attempt + 1), problem.stepped(s.q, miss, 0.05 * miss.cost + 1e-12)
        )
        least = np.where(over, np.inf, np.where(progress, miss.cost, s.least))
        return _Search(q, s.attempt + over, least, idle, best, merit), done | problem.bad

    first = _Search(problem.guess, 0.0, np.inf, 0.0, problem.guess, np.inf)
    problem.finish(program.until(iterate, first).best)


def descend(program: Program, chain: Chain) -> None:
    """From the guess, only ever downhill: to the answer beside it, or to the closest pose."""
    problem = _Problem(program, chain)

    def iterate(state: tuple[Array, Any, Any]) -> tuple[tuple[Array, Any, Any], Any]:
        q, damping, count = state
        miss = problem.miss(q)
        trial = problem.stepped(q, miss, damping * miss.cost + 1e-14)
        gain = miss.cost - problem.miss(trial).cost
        damping = np.where(gain > 0, np.maximum(0.05, damping / 2), damping * 5)
        done = problem.within(miss, 1e-6) | (damping * miss.cost > 1e6) | (count >= 400)
        done |= (miss.cost < 1e-24) & (gain <= 0)
        return (np.where(gain > 0, trial, q), damping, count + 1), done | problem.bad

    problem.finish(program.until(iterate, (problem.guess, 1.0, 0.0))[0])
