"""Whether a straight move in joint space keeps the links apart, quickly enough for every tick.

A capsule around each shape bounds each pair's distance from below, natively. Only the pairs that
may be too close go on to MuJoCo.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from armwright.compiler.arrays import traced
from armwright.compiler.flat import FlatKernel
from armwright.compiler.program import Program
from armwright.mechanics import kinematics
from armwright.mechanics.arm import Arm
from armwright.mechanics.tree import exact
from armwright.type_aliases import Array

_TINY = 1e-18
_MOST_PAIRS = 200  # With more, spheres stand in for the capsules, which compile slowly.


class Sweep:
    """For an arm whose clearance can be checked. It compiles nothing after it is made."""

    def __init__(self, arm: Arm) -> None:
        import mujoco

        collider = arm._collider
        self._tree = arm._model.tree
        self._frames = collider.frames()
        self._pairs = collider.pairs.tolist()
        self._distance = mujoco.mj_geomDistance
        self._model, self._names = collider.geoms()
        self._data = mujoco.MjData(self._model)
        self._capsules = collider.capsules()
        self._place = FlatKernel(self._placed, self._tree.size)
        self.levers = self._longest_levers(arm)

    def closest(
        self, start: Array, end: Array, spacing: float, within: float
    ) -> tuple[float, tuple[str, str] | None]:
        """A distance under `within` and its links, the least at that pose, or else (within, None).

        Between the poses that it checks, the distance is at least `within - spacing / 2`.
        """
        travel, left, count = float(self.levers @ abs(end - start)), 1.0, self._model.ngeom
        while True:
            row = self._place(start + left * (end - start))
            self._pose_geoms(row)
            least, links = math.inf, (0, 0)
            for gap, (a, b) in sorted(zip(row[12 * count :].tolist(), self._pairs, strict=True)):
                if gap >= least:
                    break
                if gap < within + spacing:
                    gap = self._distance(self._model, self._data, a, b, 1.0, None)
                least, links = min((least, links), (gap, (a, b)))
            if least < within:
                return least, (self._names[links[0]], self._names[links[1]])
            if left * travel <= least - within:
                return within, None
            left = max(left - (least - within + spacing) / travel, 0.0)

    def distances(self, q: Array, wanted: Array, exact_within: float) -> Array:
        """For each wanted pair, a lower bound on its distance, which is the distance itself where
        the bound is less than `exact_within`. The others are infinitely far apart."""
        row = self._place(q)
        gaps = np.where(wanted, row[12 * self._model.ngeom :], np.inf)
        if gaps.min() < exact_within:
            self._pose_geoms(row)
            for pair in np.flatnonzero(gaps < exact_within):
                gaps[pair] = self._distance(self._model, self._data, *self._pairs[pair], 1.0, None)
        return gaps

    def least_bound(self, q: Array) -> float:
        """A distance that all pairs keep at this pose."""
        return float(self._place(q)[12 * self._model.ngeom :].min())

    def links(self, pair: int) -> tuple[str, str]:
        a, b = self._pairs[pair]
        return self._names[a], self._names[b]

    def _pose_geoms(self, row: Array) -> None:
        count = self._model.ngeom
        self._data.geom_xpos = row[: 3 * count].reshape(-1, 3)
        self._data.geom_xmat = row[3 * count : 12 * count].reshape(-1, 9)

    def bound(self, program: Program, start: Array, end: Array, spacing: float) -> Any:
        """On traced values: a distance that all pairs keep, at poses between which no point moves
        by more than `spacing`."""
        count = np.ceil(self.levers @ abs(end - start) / spacing)

        def sample(state: tuple[Any, Any]) -> tuple[tuple[Any, Any], Any]:
            i, least = state
            gaps = self._placed(program, start + (end - start) * (i / np.maximum(count, 1.0)))[2]
            return (i + 1, np.min(traced([least, *gaps]))), ~(i < count)

        return program.until(sample, (0.0, 1e9))[1]

    def step_bound(self, program: Program, start: Array, end: Array) -> Any:
        """On traced values: a distance that all pairs keep throughout a short straight move."""
        gaps = self._placed(program, start)[2]
        return np.min(traced(gaps)) - self.levers @ abs(end - start)

    def _placed(self, _: Program, q: Array) -> tuple[Array, Array, list[Any]]:
        """The geoms' positions and rotations, and a lower bound on each pair's distance."""
        poses = traced([kinematics.pose(self._tree, q, f)[:3] for f in self._frames]).reshape(
            -1, 3, 4
        )
        (axes, radii), reach = self._capsules, self._model.geom_rbound.tolist()
        ends = [(pose @ exact(pair).T).T for pose, pair in zip(poses, axes, strict=True)]

        def gap(a: int, b: int) -> Any:
            if len(self._pairs) <= _MOST_PAIRS:
                return _between_segments(*ends[a], *ends[b]) - float(radii[a] + radii[b])
            apart = poses[a, :, 3] - poses[b, :, 3]
            return np.sqrt(apart @ apart) - reach[a] - reach[b]

        return poses[:, :, 3], poses[:, :, :3], [gap(a, b) for a, b in self._pairs]

    def _longest_levers(self, arm: Arm) -> Array:
        """For each joint, how fast any two shapes can near each other at a speed of 1."""
        count, nudges = self._model.ngeom, 1e-6 * np.eye(self._tree.size)
        fastest = np.zeros(len(nudges))
        for q in self._tree.description.sample_poses(100):
            centres = np.array([self._place(x)[: 3 * count] for x in (q, *(q + nudges))])
            moved = (centres[1:] - centres[0]).reshape(len(nudges), count, 3)
            fastest = np.maximum(
                fastest, np.linalg.norm(moved, axis=-1).max(axis=1, initial=0) / 1e-6
            )
        turns = np.array([kind == "revolute" for kind in arm.joint_types])
        size = self._model.geom_rbound.max(initial=0)
        return np.where(turns, 1.1 * fastest + size, 2 * fastest)  # Fingers close on each other.


def _between_segments(a0: Array, a1: Array, b0: Array, b1: Array) -> Any:
    u, v, w = a1 - a0, b1 - b0, a0 - b0
    uu, vv, uv, uw, vw = u @ u + _TINY, v @ v + _TINY, u @ v, u @ w, v @ w
    s = np.clip((uv * vw - uw * vv) / np.maximum(uu * vv - uv * uv, _TINY), 0.0, 1.0)
    t = np.clip((uv * s + vw) / vv, 0.0, 1.0)
    s = np.clip((uv * t - uw) / uu, 0.0, 1.0)
    gap = w + s * u - t * v
    return np.sqrt(gap @ gap)
