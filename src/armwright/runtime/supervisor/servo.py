"""Cartesian servoing: the joint motion that takes the tool along a twist, or toward a pose."""

from __future__ import annotations

import functools
import math
from typing import NamedTuple

import numpy as np

from armwright.compiler.arrays import traced
from armwright.compiler.flat import FlatKernel
from armwright.compiler.program import Program
from armwright.runtime.config import Config
from armwright.runtime.supervisor.resolved_rates import SINGULAR, RateSolver, length, traced_error
from armwright.type_aliases import Array, Scalar

_CORRECTION_GAIN = 10.0  # Per second, on the tool's distance from its line.
_LARGEST_DRIFT = (0.01, 0.03)  # In m and rad. A larger drift from its line starts a new line.
_TRIAL_STEP = 0.1  # In rad: how far ahead a way out of a singularity is tried.
_ESCAPE_SPEED = 3.0  # The joints' speed out of a singularity, for a weighted twist of 1.
_POSE_SIZE = 16  # A 4 x 4 pose, flattened.
_NO_ANCHOR = np.zeros(_POSE_SIZE)


class Course(NamedTuple):
    """The line that a twist is measured against, so that errors don't add up to a drift.

    Attributes:
        anchor: A pose on the line, flattened.
        headings: For translation and for rotation, the direction that was last asked for, as a
            unit vector in thousandths.
        is_turning: For each of the two, whether the arm is still changing over to that direction.
        twist: The last twist that was followed. A zero twist replaces it only once the arm stands.
        in_tool_frame: Whether that twist is in the tool's axes.
    """

    anchor: Array
    headings: tuple[tuple[int, ...], ...]
    is_turning: tuple[bool, ...]
    twist: tuple[float, ...]
    in_tool_frame: bool


class ServoMotion(NamedTuple):
    """The joint velocity `scale * direction`, a stop after `stop_after * direction`, and limits."""

    direction: Array
    scale: float
    stop_after: float
    limits: tuple[str, ...]


def pose_error(goal: Array, pose: Array) -> Array:
    """Return the translation, then the rotation vector, from a pose to a goal, in base axes."""
    R = goal[:3, :3] @ pose[:3, :3].T
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = R.tolist()
    axis = (zy - yz, xz - zx, yx - xy)
    sine = math.hypot(*axis) / 2
    cosine = (xx + yy + zz - 1) / 2
    if sine < 1e-6 and cosine < 0:  # At half a turn, each row of R + I is along the axis.
        axis = tuple((R + np.eye(3))[int(np.diag(R).argmax())].tolist())
    factor = math.atan2(sine, cosine) / (math.hypot(*axis) or 1.0)
    translation = (goal[:3, 3] - pose[:3, 3]).tolist()
    return np.array([*translation, *(factor * component for component in axis)])


class Servo:
    """Turns the tool's twist or goal into a motion of the joints, which the limiter then limits."""

    def __init__(self, config: Config) -> None:
        n = len(config.arm.joint_names)
        self._config = config
        self._arm = config.arm
        self._resolver = RateSolver(config.arm)
        self._linear_speed = config.modes.linear_speed
        self._angular_speed = config.modes.angular_speed
        self._along_kernel = FlatKernel(self._trace_along, n, _POSE_SIZE, 6, 3)
        self._toward_kernels = {
            has_rotation: FlatKernel(
                functools.partial(self._trace_toward, has_rotation), n, n, _POSE_SIZE
            )
            for has_rotation in (False, True)
        }
        # A kernel gives a scale and then a `Resolution`, in one row.
        self._direction = slice(1, 1 + n)
        self._after_direction = slice(1 + n, None)
        self._arm.jacobian(np.zeros(n))  # Compile now, and not while the arm moves.

    def toward(self, q: Array, qd: Array, goal: Array, has_rotation: bool) -> ServoMotion:
        """Return the motion that takes the tool straight to a pose, and stops it there."""
        row = self._toward_kernels[has_rotation](q, qd, goal.ravel())
        motion = self._read_motion(q, row)
        return ServoMotion(
            motion.direction, motion.scale, min(motion.stop_after, 1.0), motion.limits
        )

    def along(
        self,
        q: Array,
        qd: Array,
        twist: tuple[float, ...],
        in_tool_frame: bool,
        course: Course | None,
        kept_direction: bool,
    ) -> tuple[ServoMotion, Course]:
        """Return the motion that gives the tool a twist, and the course for the next tick.

        `kept_direction` is whether the last setpoint had the direction that was wanted.
        """
        if course and not any(twist) and any(course.twist) and any(qd.tolist()):
            return self._slow_down(q, qd, course, kept_direction)
        linear = twist[:3]
        angular = twist[3:]
        linear_speed = math.hypot(*linear)
        angular_speed = math.hypot(*angular)
        headings = (_heading(linear, linear_speed), _heading(angular, angular_speed))
        if course:
            is_turning = tuple(
                (new != old and any(old)) or (was_turning and not kept_direction)
                for new, old, was_turning in zip(
                    headings, course.headings, course.is_turning, strict=True
                )
            )
            starts_new_line = is_turning
            anchor = course.anchor
        else:
            is_turning = (not kept_direction, not kept_direction)
            starts_new_line = (True, True)
            anchor = _NO_ANCHOR
        excess = max(linear_speed / self._linear_speed, angular_speed / self._angular_speed, 1)
        slowed_twist = [component / excess for component in twist]
        row = self._along_kernel(q, anchor, slowed_twist, (in_tool_frame, *starts_new_line))
        next_anchor = row[-_POSE_SIZE:]
        course = Course(next_anchor, headings, is_turning, twist, in_tool_frame)
        if not linear_speed and not angular_speed:
            return _no_motion(q), course
        motion = self._read_motion(q, row[:-_POSE_SIZE])
        if excess > 1.001:
            motion = motion._replace(limits=(*motion.limits, "velocity: tool"))
        return motion, course

    def _slow_down(
        self, q: Array, qd: Array, course: Course, kept_direction: bool
    ) -> tuple[ServoMotion, Course]:
        """Decelerate along the last twist, since braking in joint space would leave its line."""
        motion, course = self.along(
            q, qd, course.twist, course.in_tool_frame, course, kept_direction=kept_direction
        )
        direction = motion.direction
        period = self._config.period
        scale = float(qd @ direction) / float(direction @ direction + 1e-30)
        braking = float((abs(qd) / self._config.limits.acceleration).max())
        # An arm that has all but stopped, or is not moving along the twist, simply brakes.
        if braking < 2 * period or scale <= 0 or scale * (qd @ direction) < 0.98 * (qd @ qd):
            return _no_motion(q), course
        slower = scale * (1 - 0.9 * period / braking)
        return ServoMotion(direction, slower, motion.stop_after, limits=()), course

    def _trace_toward(
        self, has_rotation: bool, program: Program, q: Array, qd: Array, goal: Array
    ) -> list[Scalar]:
        """Return the scale at which the tool has its highest speed, and then a `Resolution`."""
        error = traced_error(goal.reshape(4, 4), self._arm.pose(q))
        half_a_tick = self._arm.jacobian(q) @ qd * (self._config.period / 2)
        is_controlled = np.repeat([1.0, 1.0 if has_rotation else 0.0], 3)
        error = (error - half_a_tick) * is_controlled
        error = np.where(length(error) < 1e-7, 0.0, error)
        scale = np.minimum(
            self._linear_speed / (length(error[:3]) + 1e-12),
            self._angular_speed / (length(error[3:]) + 1e-12),
        )
        return [scale, *self._resolver.resolve(program, q, error, has_rotation)]

    def _trace_along(
        self, program: Program, q: Array, anchor: Array, twist: Array, flags: Array
    ) -> list[Scalar]:
        """Return a scale of 1, a `Resolution`, and the nearest pose on the tool's line."""
        in_tool_frame, *starts_new_line = flags
        pose = self._arm.pose(q)
        parts = twist.reshape(2, 3)  # Here and in `errors`, the rows are linear and angular.
        parts = np.where(in_tool_frame > 0, parts @ pose[:3, :3].T, parts)
        errors = traced_error(anchor.reshape(4, 4), pose).reshape(2, 3)
        for i, part in enumerate(parts):  # Progress along the line is not an error.
            drift = errors[i] - part * (part @ errors[i] / (part @ part + 1e-30))
            is_new_line = (starts_new_line[i] > 0) | (length(drift) > _LARGEST_DRIFT[i])
            errors[i] = np.where(is_new_line, 0.0, drift)
        if not self._resolver.is_full_rank:  # Such an arm can't hold an orientation.
            errors[1] = errors[1] * 0.0
        x, y, z = errors[1]
        skew = traced([[0.0, -z, y], [z, 0.0, -x], [-y, x, 0.0]])
        on_the_line = pose.copy()
        on_the_line[:3, :3] = pose[:3, :3] + (skew + skew @ skew / 2) @ pose[:3, :3]
        on_the_line[:3, 3] = pose[:3, 3] + errors[0]
        wanted = (parts + _CORRECTION_GAIN * errors).ravel()
        return [1.0, *self._resolver.resolve(program, q, wanted, has_rotation=True), on_the_line]

    def _read_motion(self, q: Array, row: Array) -> ServoMotion:
        """Turn a kernel's scale and `Resolution` into a motion that is safe at a singularity."""
        scale = float(row[0])
        direction = row[self._direction]
        rest = row[self._after_direction].tolist()
        stop_after, is_off_course, is_leaving, damped_count, lost_count, *wanted = rest
        if not is_off_course:
            limits = ("singularity",) if stop_after < 0.25 * min(scale, 1) else ()
            return ServoMotion(direction, scale, stop_after, limits)
        way_out = self._way_out(q, np.array(wanted)) if lost_count > 0 else None
        if way_out is not None:
            scale = _ESCAPE_SPEED * scale * math.hypot(*wanted)
            return ServoMotion(way_out, scale, stop_after=1.0, limits=("singularity",))
        if damped_count <= 0:  # The arm has too few joints to go that way.
            return ServoMotion(direction, scale=0.0, stop_after=0.0, limits=("direction",))
        # While the arm is leaving a singularity, the damping only slows it.
        scale = scale if is_leaving else 0.0
        return ServoMotion(direction, scale, stop_after=1.0, limits=("singularity",))

    def _way_out(self, q: Array, wanted: Array) -> Array | None:
        """Find a null-space motion after which more of the wanted twist is feasible."""
        lower, upper = self._config.limits.range.T
        blocked, null_motions = self._blocked_part(q, wanted)
        pose = self._arm.pose(q)
        best = None
        least_blocked = 0.9999 * math.hypot(*blocked)
        for direction in (*null_motions, *-null_motions):
            trial = q + _TRIAL_STEP * direction
            is_outside = trial != trial.clip(lower, upper)
            if is_outside[abs(direction) > 1e-3].any():
                continue
            tool_motion = pose_error(self._arm.pose(trial), pose) * self._resolver.weights
            progress = tool_motion[: len(wanted)] @ blocked
            if progress > -1e-9:
                blocked_at_trial, _ = self._blocked_part(trial, wanted)
                still_blocked = math.hypot(*blocked_at_trial)
                if still_blocked < least_blocked:
                    least_blocked = still_blocked
                    best = direction
        return best

    def _blocked_part(self, q: Array, wanted: Array) -> tuple[Array, Array]:
        """Return the part of a twist that is infeasible at q, and the null-space motions there."""
        J = self._resolver.weighted_jacobian(q)[: len(wanted)]
        U, sigma, Vt = np.linalg.svd(J, full_matrices=False)
        possible = U[:, sigma >= SINGULAR]
        return wanted - possible @ (wanted @ possible), Vt[sigma < SINGULAR]


def _heading(vector: tuple[float, ...], speed: float) -> tuple[int, ...]:
    """Return a direction in thousandths, so that one that hardly changes compares as equal."""
    return tuple([round(1000 * component / (speed or 1)) for component in vector])


def _no_motion(q: Array) -> ServoMotion:
    return ServoMotion(0 * q, scale=0.0, stop_after=0.0, limits=())
