"""Straight runs in joint space that would hit an obstacle, for the gate to try."""

from __future__ import annotations

import functools
from typing import NamedTuple

import numpy as np

from armwright.mechanics.obstacle_sweep import ObstacleSweep
from armwright.runtime.config import Config
from armwright.runtime.gate.settings import finite_range
from armwright.runtime.gate.true_distance import TrueDistance
from armwright.type_aliases import Array

_MOST_RUNS_EACH = 4
_USUAL_RUNS = 48  # In all. With many obstacles, each gets fewer, and at least one.
_SAMPLES = 600  # Random poses, from which the ends of the runs are chosen.
_TARGETS = 12  # Poses at one obstacle that are tried.
_STARTS = 6  # Starts that are tried for each of those.
_DESCENT_STEPS = 150  # In the search for a pose that reaches a small obstacle.
_POINTS = 60  # Poses that are checked along a run.
_MOST_CONTACTS = 200  # Random poses at the clearance from an obstacle.
_BISECTIONS = 12  # In the search for each of those.
_CRUISE = 0.2  # Seconds at full speed before the arm must brake, if there is room.


class Approach(NamedTuple):
    """A run at an obstacle.

    Attributes:
        start: Joint values that are clear of everything.
        velocity: The joints' velocity, with one of them at its limit.
        duration: The time at that velocity from the start to the obstacle.
    """

    start: Array
    velocity: Array
    duration: float


class Surroundings:
    """An arm's obstacles, as the gate tries them on each driver.

    Attributes:
        sweep: The distances that the supervisor goes by.
        true_distance: The distances that the gate judges by.
        runs_each: How many times to drive at each obstacle.
        approaches: The runs at each obstacle, by its name. One that seems out of reach has none.
    """

    def __init__(self, config: Config) -> None:
        self.sweep = ObstacleSweep(config.arm)
        self.true_distance = TrueDistance(config.arm)
        names = self.sweep.obstacle_names
        self.runs_each = int(np.clip(_USUAL_RUNS // len(names), 1, _MOST_RUNS_EACH))
        self._finder = _ApproachFinder(config, self.sweep)
        self.approaches = {
            name: self._finder.find(row, self.runs_each) for row, name in enumerate(names)
        }

    @functools.cached_property
    def poses_at_the_clearance(self) -> Array:
        """Many poses at which the supervisor may stop the arm for an obstacle, one in each row."""
        runs = [run for runs in self.approaches.values() for run in runs]
        return self._finder.contacts([run.start + run.duration * run.velocity for run in runs])


class _ApproachFinder:
    """Finds runs by a seeded search, so that a file gets the same ones every time."""

    def __init__(self, config: Config, sweep: ObstacleSweep) -> None:
        self._config = config
        self._sweep = sweep
        self._limit = config.limits.obstacle_clearance
        soft = config.limits.range
        self._lower, self._upper = np.where(np.isfinite(soft), soft, finite_range(config.arm)).T
        self._random = np.random.default_rng(0)
        samples = self._random.uniform(self._lower, self._upper, (_SAMPLES, len(soft)))
        poses = np.vstack([config.gate.start, samples])
        self._poses = poses[~self._meets_itself(poses)]
        self._distances = np.array([self._by_obstacle(q) for q in self._poses])

    def find(self, obstacle: int, count: int) -> list[Approach]:
        """Return up to `count` runs at an obstacle. There are none if it seems out of reach."""
        if not len(self._poses):
            return []
        distances = self._distances[:, obstacle]
        approaches = []
        # Poses that overlap keep their random order, so that different links lead.
        for sample in np.argsort(np.maximum(distances, 0), kind="stable")[:_TARGETS]:
            target = self._descend(self._poses[sample], obstacle)
            if self._by_obstacle(target)[obstacle] >= self._limit:
                continue
            for start in self._clear_poses_near(target)[:_STARTS]:
                if approach := self._run(start, target, obstacle):
                    approaches.append(approach)
                    break
            if len(approaches) == count:
                break
        return approaches

    def contacts(self, too_near: list[Array]) -> Array:
        """Return poses at the clearance, beside those given and random ones that are too near."""
        if not len(self._poses):
            return self._poses
        random_ones = self._poses[self._distances.min(axis=1) < self._limit][:_MOST_CONTACTS]
        contacts = [
            self._last_clear_pose(start, target)
            for target in (*too_near, *random_ones)
            for start in self._clear_poses_near(target)[:1]
        ]
        poses = np.reshape(contacts, (-1, len(self._lower)))
        return poses[~self._meets_itself(poses)] if contacts else poses

    def _clear_poses_near(self, q: Array) -> Array:
        """Return the random poses that are clear of everything, the quickest to reach first."""
        clear = self._poses[self._distances.min(axis=1) > self._limit]
        times = (abs(clear - q) / self._config.limits.velocity).max(axis=1)
        return np.asarray(clear[np.argsort(times)])

    def _last_clear_pose(self, clear: Array, too_near: Array) -> Array:
        for _ in range(_BISECTIONS):
            middle = (clear + too_near) / 2
            if self._by_obstacle(middle).min() < self._limit:
                too_near = middle
            else:
                clear = middle
        return clear

    def _descend(self, q: Array, obstacle: int) -> Array:
        """Take random steps that bring the arm nearer to an obstacle, until they overlap."""
        distance = self._by_obstacle(q)[obstacle]
        levers = self._sweep.levers.max(axis=0) + 1e-9
        for _ in range(_DESCENT_STEPS):
            if not 0 <= distance < np.inf:
                break
            step = self._random.normal(size=len(q)) * (distance + self._limit) / levers
            trial = (q + step / 2).clip(self._lower, self._upper)
            trial_distance = self._by_obstacle(trial)[obstacle]
            if trial_distance < distance:
                q = trial
                distance = trial_distance
        return q

    def _run(self, start: Array, target: Array, obstacle: int) -> Approach | None:
        """Return a run on the line through two poses, if it meets this obstacle before all else."""
        limits = self._config.limits
        time_between = float((abs(target - start) / limits.velocity).max())
        velocity = (target - start) / time_between
        run_up = float((abs(velocity) / limits.acceleration).max()) + _CRUISE
        times = np.linspace(-run_up, time_between, _POINTS)  # It may begin before `start`.
        line = start + np.outer(times, velocity)
        distances = np.array([self._by_obstacle(q) for q in line])
        is_blocked = self._meets_itself(line) | (distances.min(axis=1) < self._limit)
        is_blocked |= ((line < self._lower - 1e-9) | (line > self._upper + 1e-9)).any(axis=1)
        ahead = np.flatnonzero(is_blocked & (times > 0))
        if not ahead.size or distances[ahead[0], obstacle] >= self._limit:
            return None
        contact = ahead[0]
        is_too_early = is_blocked | (times < times[contact] - 2 * run_up)
        first = np.flatnonzero(is_too_early[:contact]).max(initial=-1) + 1
        if first == contact:
            return None
        return Approach(line[first], velocity, float(times[contact] - times[first]))

    def _by_obstacle(self, q: Array) -> Array:
        """Return the arm's distance from each obstacle."""
        return np.asarray(self._sweep.distances(q, exact_within=5 * self._limit).min(axis=1))

    def _meets_itself(self, poses: Array) -> Array:
        distance = self._config.arm.clearance(poses).distance
        return np.asarray(distance < (self._config.limits.clearance or 0))
