"""The joints' motion that takes the tool along a twist, or toward a pose."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from armwright.compiler.arrays import traced
from armwright.compiler.flat import FlatKernel
from armwright.compiler.program import Program
from armwright.runtime.config import Config
from armwright.runtime.supervisor.resolved_rates import SINGULAR, Resolver, length, traced_error
from armwright.type_aliases import Array

_CORRECTION = 10.0  # Per second.
_LOST = (0.01, 0.03)  # Further than this from its line, in m and rad, the tool starts a new one.
_PROBE = 0.1  # rad
_ESCAPE = 3.0  # The joints' speed out of a singularity, for a weighted twist of 1.
_NOWHERE = np.zeros(16)


class Course(NamedTuple):
    """What a twist is measured against, so that errors don't add up to a drift.

    `anchor` is a pose, flat. For translation and for rotation, `headings` has the direction that
    was last asked for, and `turning` whether the arm is still changing over to it.
    """

    anchor: Array
    headings: tuple[tuple[int, ...], ...]
    turning: tuple[bool, ...]
    asked: tuple[tuple[float, ...], bool]
    """The last twist that was not zero, and whether it is in the tool's frame."""


class Resolved(NamedTuple):
    direction: Array
    scale: float
    reach: float
    limits: tuple[str, ...]


def pose_error(goal: Array, pose: Array) -> Array:
    """The translation, and then the rotation vector, from a pose to a goal, in the base's axes."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = (R := goal[:3, :3] @ pose[:3, :3].T).tolist()
    axis = (zy - yz, xz - zx, yx - xy)
    sine, cosine = math.hypot(*axis) / 2, (xx + yy + zz - 1) / 2
    if sine < 1e-6 and cosine < 0:  # Half a turn.
        axis = tuple((R + np.eye(3))[int(np.diag(R).argmax())].tolist())
    factor = math.atan2(sine, cosine) / (math.hypot(*axis) or 1.0)
    return np.array([*(goal[:3, 3] - pose[:3, 3]).tolist(), *(factor * x for x in axis)])


class Servo:
    def __init__(self, config: Config) -> None:
        self._config, self._arm, self._resolver = config, config.arm, Resolver(config.arm)
        self._n = n = len(config.arm.joint_names)
        self._fastest = (config.modes.linear_speed, config.modes.angular_speed)
        self._along = FlatKernel(self._trace_along, n, 16, 6, 3)
        self._toward = {
            has_rotation: FlatKernel(lambda *a, r=has_rotation: self._trace_toward(r, *a), n, n, 16)
            for has_rotation in (False, True)
        }
        self._arm.jacobian(np.zeros(n))  # Compile now, and not while the arm moves.

    def toward(self, q: Array, qd: Array, goal: Array, has_rotation: bool) -> Resolved:
        found = self._judged(q, self._toward[has_rotation](q, qd, goal.ravel()))
        return Resolved(found.direction, found.scale, min(found.reach, 1.0), found.limits)

    def along(
        self,
        q: Array,
        qd: Array,
        twist: tuple[float, ...],
        in_tool_frame: bool,
        course: Course | None,
        is_following: bool,
    ) -> tuple[Resolved, Course]:
        if course and not any(twist) and any(course.asked[0]) and any(qd.tolist()):
            return self._slowing(q, qd, course, is_following)
        parts = twist[:3], twist[3:]
        speeds = [math.hypot(*part) for part in parts]
        headings = tuple(
            tuple([round(1000 * x / (speed or 1)) for x in part])
            for part, speed in zip(parts, speeds, strict=True)
        )
        turning, afresh = (not is_following,) * 2, (True, True)
        if course:
            turning = afresh = tuple(  # type: ignore[assignment]
                (new != old and any(old)) or (was and not is_following)
                for new, old, was in zip(headings, course.headings, course.turning, strict=True)
            )
        excess = max(speeds[0] / self._fastest[0], speeds[1] / self._fastest[1], 1)
        anchor = course.anchor if course else _NOWHERE
        row = self._along(q, anchor, [x / excess for x in twist], (in_tool_frame, *afresh))
        course = Course(row[-16:], headings, turning, (twist, in_tool_frame))
        if not any(speeds):
            return Resolved(0 * q, 0.0, 0.0, ()), course
        found = self._judged(q, row[:-16])
        if excess > 1.001:
            found = found._replace(limits=(*found.limits, "velocity: tool"))
        return found, course

    def _slowing(
        self, q: Array, qd: Array, course: Course, is_following: bool
    ) -> tuple[Resolved, Course]:
        """To rest along the last twist, since a straight line in joint space would leave it."""
        found, course = self.along(q, qd, *course.asked, course, is_following)
        direction, period = found.direction, self._config.period
        speed = float(qd @ direction) / float(direction @ direction + 1e-30)
        braking = float((abs(qd) / self._config.limits.acceleration).max())
        if braking < 2 * period or speed <= 0 or speed * (qd @ direction) < 0.98 * (qd @ qd):
            return Resolved(0 * q, 0.0, 0.0, ()), course
        return Resolved(direction, speed * (1 - 0.9 * period / braking), found.reach, ()), course

    def _trace_toward(
        self, has_rotation: bool, program: Program, q: Array, qd: Array, goal: Array
    ) -> list[Any]:
        error = traced_error(goal.reshape(4, 4), self._arm.pose(q))
        error = (error - self._arm.jacobian(q) @ qd * (self._config.period / 2)) * np.repeat(
            [1.0, has_rotation], 3
        )
        error = np.where(length(error) < 1e-7, 0.0, error)
        scale = np.minimum(
            *(
                most / (length(part) + 1e-12)
                for most, part in zip(self._fastest, error.reshape(2, 3), strict=True)
            )
        )
        return [scale, *self._resolver.resolve(program, q, error, has_rotation)]

    def _trace_along(
        self, program: Program, q: Array, anchor: Array, twist: Array, flags: Array
    ) -> list[Any]:
        pose, parts = self._arm.pose(q), twist.reshape(2, 3)
        parts = np.where(flags[0] > 0, parts @ pose[:3, :3].T, parts)
        errors = traced_error(anchor.reshape(4, 4), pose).reshape(2, 3)
        for i, part in enumerate(parts):  # How far it has come along its line is no error.
            aside = errors[i] - part * (part @ errors[i] / (part @ part + 1e-30))
            errors[i] = np.where((flags[1 + i] > 0) | (length(aside) > _LOST[i]), 0.0, aside)
        errors[1] = errors[1] * float(self._resolver.is_full)
        (x, y, z), moved = errors[1], pose.copy()
        turn = traced([[0.0, -z, y], [z, 0.0, -x], [-y, x, 0.0]])
        moved[:3, :3] = pose[:3, :3] + (turn + turn @ turn / 2) @ pose[:3, :3]
        moved[:3, 3] = pose[:3, 3] + errors[0]
        wanted = (parts + _CORRECTION * errors).ravel()
        return [1.0, *self._resolver.resolve(program, q, wanted, True), moved]

    def _judged(self, q: Array, row: Array) -> Resolved:
        scale, direction = float(row[0]), row[1 : 1 + self._n]
        reach, is_astray, is_leaving, damped, lost, *wanted = row[1 + self._n :].tolist()
        if not is_astray:
            return Resolved(
                direction, scale, reach, ("singularity",) * (reach < 0.25 * min(scale, 1))
            )
        if lost > 0 and (way := self._way_out(q, np.array(wanted))) is not None:
            return Resolved(way, _ESCAPE * scale * math.hypot(*wanted), 1.0, ("singularity",))
        if damped <= 0:
            return Resolved(direction, 0.0, 0.0, ("direction",))
        # On the way out of a singularity, the damping only makes it slow.
        return Resolved(direction, scale * is_leaving, 1.0, ("singularity",))

    def _way_out(self, q: Array, wanted: Array) -> Array | None:
        """A joint motion that hardly moves the tool, and after which it can go more as asked."""
        arm, weights, rows = self._arm, self._resolver.weights, len(wanted)

        def missed(q: Array) -> tuple[Array, Array]:
            """What the tool can't do at q, and the motions that leave it still."""
            U, sigma, Vt = np.linalg.svd(
                (arm.jacobian(q) * weights[:, None])[:rows], full_matrices=False
            )
            able = U[:, sigma >= SINGULAR]
            return wanted - able @ (wanted @ able), Vt[sigma < SINGULAR]

        (lost, idle), pose, way = missed(q), arm.pose(q), None
        least = 0.9999 * math.hypot(*lost)
        for direction in (*idle, *-idle):
            trial = q + _PROBE * direction
            if (trial != trial.clip(*self._config.limits.range.T))[abs(direction) > 1e-3].any():
                continue
            progress = (pose_error(arm.pose(trial), pose) * weights)[:rows] @ lost
            if progress > -1e-9 and (left := math.hypot(*missed(trial)[0])) < least:
                least, way = left, direction
        return way
