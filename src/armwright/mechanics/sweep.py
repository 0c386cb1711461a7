"""Whether a straight move in joint space keeps the links apart, quickly enough for every tick.

A capsule around each shape bounds each pair's distance from below, natively. Only the pairs that
may be too close go on to MuJoCo.
"""

from __future__ import annotations

import functools
import math
from typing import NamedTuple

import numpy as np

from armwright.compiler.arrays import traced
from armwright.compiler.flat import FlatKernel
from armwright.compiler.program import Program
from armwright.mechanics import kinematics
from armwright.mechanics.arm import Arm, model_of
from armwright.mechanics.collision import LinkPair
from armwright.mechanics.tree import as_constants
from armwright.type_aliases import Array, Scalar

_TINY = 1e-18  # Prevents a division by zero for points and parallel segments.
_FAR = 1e9  # Larger than any real distance, in metres.
_MOST_PAIRS = 200  # With more pairs, bounding spheres replace the capsules, which compile slowly.
_MOST_DISTANCE = 1.0  # MuJoCo reports no distance beyond this, in metres.
_LEVER_SAMPLES = 100
_NUDGE = 1e-6  # The step of the finite differences that find the levers.


class _Geoms(NamedTuple):
    """The geoms at one q, with a lower bound on the distance within each pair."""

    positions: Array
    rotations: Array
    bounds: list[Scalar]


class Sweep:
    """The distances between the links of an arm whose clearance can be checked.

    It compiles nothing after it is made. One thread may use it at a time.
    """

    def __init__(self, arm: Arm) -> None:
        import mujoco

        collider = model_of(arm).collider
        scene = collider.scene
        self._tree = model_of(arm).tree
        self._frames = scene.frames()
        self._capsules = scene.capsules()
        self._pairs = collider.pairs.tolist()
        self._link_names = collider.link_names
        self._model = scene.model
        self._data = mujoco.MjData(self._model)
        self._distance = functools.partial(mujoco.mj_geomDistance, self._model, self._data)
        self._kernel = FlatKernel(self._trace_geoms, self._tree.size)
        # The kernel gives the fields of `_Geoms` in one row, at these places.
        count = self._model.ngeom
        self._positions = slice(0, 3 * count)
        self._rotations = slice(3 * count, 12 * count)
        self._bounds = slice(12 * count, None)
        self.levers = self._longest_levers(arm)
        """For each joint, a bound on the closing speed of any two shapes per unit of its speed."""

    def find_violation(
        self, start: Array, end: Array, spacing: float, min_clearance: float
    ) -> tuple[float, LinkPair | None]:
        """Find a violation of `min_clearance`, searching a straight move from its end backwards.

        Return the least distance at the first pose found to violate it, with the pair of links, or
        else (min_clearance, None). This is not the least distance over the whole move.
        Between the poses that are checked, the distance is at least `min_clearance - spacing / 2`.
        """
        travel = float(self.levers @ abs(end - start))
        fraction = 1.0
        while True:
            row = self._kernel(start + fraction * (end - start))
            self._place_geoms(row)
            least = math.inf
            closest = (0, 0)
            for gap, (a, b) in sorted(zip(row[self._bounds].tolist(), self._pairs, strict=True)):
                if gap >= least:
                    break
                if gap < min_clearance + spacing:
                    gap = self._distance(a, b, _MOST_DISTANCE, None)
                least, closest = min((least, closest), (gap, (a, b)))
            if least < min_clearance:
                a, b = closest
                return least, (self._link_names[a], self._link_names[b])
            if fraction * travel <= least - min_clearance:
                return min_clearance, None
            fraction = max(fraction - (least - min_clearance + spacing) / travel, 0.0)

    def distances(self, q: Array, wanted: Array, exact_within: float) -> Array:
        """Return a lower bound on the distance within each pair that `wanted` marks.

        A bound under `exact_within` is replaced by the exact distance. Other pairs get infinity.
        """
        row = self._kernel(q)
        gaps = np.where(wanted, row[self._bounds], np.inf)
        if gaps.min() < exact_within:
            self._place_geoms(row)
            for pair in np.flatnonzero(gaps < exact_within):
                gaps[pair] = self._distance(*self._pairs[pair], _MOST_DISTANCE, None)
        return gaps

    def least_bound(self, q: Array) -> float:
        """Return a lower bound on the distance of every pair at this pose."""
        return float(self._kernel(q)[self._bounds].min())

    def links(self, pair: int) -> LinkPair:
        """Return the links of the pair of shapes that has this index."""
        a, b = self._pairs[pair]
        return self._link_names[a], self._link_names[b]

    def bound(self, program: Program, start: Array, end: Array, spacing: float) -> Scalar:
        """Trace a lower bound on every pair's distance at samples along a straight move.

        From one sample to the next, no point moves by more than `spacing`.
        """
        count = np.ceil(self.levers @ abs(end - start) / spacing)

        def sample(state: tuple[Scalar, Scalar]) -> tuple[tuple[Scalar, Scalar], Scalar]:
            i, least = state
            q = start + (end - start) * (i / np.maximum(count, 1.0))
            bounds = self._trace_geoms(program, q).bounds
            is_last = ~(i < count)  # This is true as well if the count is NaN.
            return (i + 1, np.min(traced([least, *bounds]))), is_last

        first: tuple[Scalar, Scalar] = (0.0, _FAR)
        _, least = program.until(sample, first)
        return least

    def step_bound(self, program: Program, start: Array, end: Array) -> Scalar:
        """Trace a lower bound on every pair's distance throughout a short straight move."""
        bounds = self._trace_geoms(program, start).bounds
        return np.min(traced(bounds)) - self.levers @ abs(end - start)

    def _place_geoms(self, row: Array) -> None:
        """Give MuJoCo the geoms' poses, from a row of the kernel."""
        self._data.geom_xpos = row[self._positions].reshape(-1, 3)
        self._data.geom_xmat = row[self._rotations].reshape(-1, 9)

    def _trace_geoms(self, _: Program, q: Array) -> _Geoms:
        top_rows = [kinematics.pose(self._tree, q, frame)[:3] for frame in self._frames]
        poses = traced(top_rows).reshape(-1, 3, 4)
        capsule_radii = self._capsules.radii
        sphere_radii = self._model.geom_rbound.tolist()
        segments = [
            (pose @ as_constants(ends).T).T
            for pose, ends in zip(poses, self._capsules.ends, strict=True)
        ]

        def bound(a: int, b: int) -> Scalar:
            if len(self._pairs) <= _MOST_PAIRS:
                both_radii = float(capsule_radii[a] + capsule_radii[b])
                return _between_segments(segments[a], segments[b]) - both_radii
            apart = poses[a, :, 3] - poses[b, :, 3]
            return np.sqrt(apart @ apart) - sphere_radii[a] - sphere_radii[b]

        return _Geoms(
            positions=poses[:, :, 3],
            rotations=poses[:, :, :3],
            bounds=[bound(a, b) for a, b in self._pairs],
        )

    def _longest_levers(self, arm: Arm) -> Array:
        joints = self._tree.size
        nudges = _NUDGE * np.eye(joints)
        fastest = np.zeros(joints)
        for q in self._tree.description.sample_poses(_LEVER_SAMPLES):
            centres = np.array([self._kernel(pose)[self._positions] for pose in [q, *(q + nudges)]])
            moved = (centres[1:] - centres[0]).reshape(joints, self._model.ngeom, 3)
            speeds = np.linalg.norm(moved, axis=-1).max(axis=1, initial=0) / _NUDGE
            fastest = np.maximum(fastest, speeds)
        is_revolute = np.array([kind == "revolute" for kind in arm.joint_types])
        largest_radius = self._model.geom_rbound.max(initial=0)
        # A prismatic joint counts twice, since a gripper's fingers close on each other.
        return np.where(is_revolute, 1.1 * fastest + largest_radius, 2 * fastest)


def _between_segments(first: Array, second: Array) -> Scalar:
    """Return the distance between two segments, each of which is given by its two ends.

    The closest points are at the parameters s and t along the segments' directions u and v.
    """
    u = first[1] - first[0]
    v = second[1] - second[0]
    w = first[0] - second[0]
    uu = u @ u + _TINY
    vv = v @ v + _TINY
    uv = u @ v
    uw = u @ w
    vw = v @ w
    s = np.clip((uv * vw - uw * vv) / np.maximum(uu * vv - uv * uv, _TINY), 0.0, 1.0)
    t = np.clip((uv * s + vw) / vv, 0.0, 1.0)
    s = np.clip((uv * t - uw) / uu, 0.0, 1.0)
    gap = w + s * u - t * v
    return np.sqrt(gap @ gap)
