"""The joint values along one straight line of the tool, and why a line can't be followed."""

from __future__ import annotations

import contextlib
import functools
import math
from collections.abc import Iterator

import numpy as np
from scipy.interpolate import BSpline, make_interp_spline
from scipy.spatial.transform import Rotation

from armwright.cache import Cache
from armwright.errors import InputError
from armwright.mechanics import Arm, PathError
from armwright.mechanics.arm import model_of
from armwright.mechanics.joint_path import PathFollower, PathWording
from armwright.mechanics.nearest_solution import TOLERANCES
from armwright.mechanics.tool_target import mobility_of
from armwright.signature import signature
from armwright.type_aliases import Array

_SHARES = np.linspace(0, 1, 201)
"""The samples of a line, as shares of the way."""
_MOST_CORRECTIONS = 30
_KINK = 0.02  # A larger second difference of the samples is more than a spline can follow.
_FLIP = math.pi / 2
_FLIP_TRAVEL = 0.05
"""A joint flips if it turns by `_FLIP` while the tool moves by this, in rad or arm's lengths."""
OTHER_PROFILE = (
    "or use a profile that is straight in joint space, such as quintic, with a `duration` in "
    "place of any `speed`"
)
"""The end of the fix for any line that can't be followed."""

_lines: Cache[BSpline] = Cache(capacity=2048)
_ends: Cache[Array] = Cache(capacity=8192)


def tool_line(arm: Arm, start: Array, target: Array) -> BSpline:
    """Return a spline of joint values over the path parameter of one straight line."""
    key = (model_of(arm).solver_for, signature((start, target)))
    return _lines.get(key, lambda: _line_between(arm, start, target))


def end_of_line(arm: Arm, start: Array, nearest: Array, *, is_position: bool) -> Array:
    """Return the joint values at which a straight line to a target of the tool arrives.

    Args:
        arm: The arm.
        start: The joint values at the line's start.
        nearest: The target's solution that is nearest to the start. It may be on another branch.
        is_position: Whether the target leaves the tool's orientation free.
    """

    def find() -> Array:
        errors = []
        for line in _lines_to_try(arm, start, nearest, is_position=is_position):
            try:
                end = line.followed_end()
                # An arm that follows the position alone may arrive with another orientation.
                has_arrived = is_position or abs(arm.pose(end) - arm.pose(nearest)).max() < 1e-6
                return line.checked_end(end if has_arrived else nearest)
            except InputError as error:
                errors.append(error)
        if _has_spare_joints(arm):  # Its own way may be blocked where another is not.
            with contextlib.suppress(InputError):
                return _Line(arm, start, nearest).checked_end(nearest)
        raise errors[0]

    key = (model_of(arm).solver_for, signature((start, nearest)), is_position)
    return _ends.get(key, find).copy()


def _lines_to_try(arm: Arm, start: Array, nearest: Array, *, is_position: bool) -> Iterator[_Line]:
    yield _Line(arm, start, nearest)
    if is_position and mobility_of(model_of(arm)).can_orient:
        yield _Line(arm, start, nearest, keeps_orientation=True)
    if is_position:
        yield _Line(arm, start, nearest, is_position=True)


def _has_spare_joints(arm: Arm) -> bool:
    model = model_of(arm)
    mobility = mobility_of(model)
    joints = len(model.solver_for(None, True).chain.coordinates)
    return joints > (mobility.freedoms if mobility.can_orient else min(mobility.freedoms, 3))


def _line_between(arm: Arm, start: Array, target: Array) -> BSpline:
    line = _Line(arm, start, target)
    try:
        q = line.led_to(target, line.followed())
    except InputError:
        # With a joint to spare there are many ways. The next is the nearest to a joint move.
        detour = line.beside_joint_move(target) if _has_spare_joints(arm) else None
        if detour is None:
            raise
        q = detour
    q[0] = start
    q[-1] = target
    return make_interp_spline(_SHARES, q, k=5)


class _Line:
    """The tool's straight line, from where `start` has it to where `end` has it."""

    def __init__(
        self,
        arm: Arm,
        start: Array,
        end: Array,
        *,
        keeps_orientation: bool = False,
        is_position: bool = False,
    ) -> None:
        model = model_of(arm)
        X_WA, X_WB = arm.pose([start, end])
        if keeps_orientation:
            X_WB[:3, :3] = X_WA[:3, :3]
        poses, angle = _poses_between(X_WA, X_WB)
        # An arm with too few joints to choose its orientation follows the position alone.
        has_rotation = not is_position and bool(
            mobility_of(model).can_orient or np.all(arm.inverse_kinematics(poses[::20]).solved)
        )
        self._arm = arm
        self._start = start
        self._targets = poses if has_rotation else poses[:, :3, 3]
        self._solver = model.solver_for(None, has_rotation)
        self._chain = self._solver.chain
        length = np.linalg.norm(X_WB[:3, 3] - X_WA[:3, 3])
        self._travel = math.hypot(length / self._chain.length, angle)
        jacobian = functools.partial(model.jacobian, self._chain.frame)
        self._follower = PathFollower(self._solver, jacobian, PathWording(when=_share_of_the_way))

    def followed(self) -> Array:
        """Return the joint values that follow the line with the least motion."""
        q, error = self._follower.follow_until_stopped(_SHARES, self._targets, self._start)
        if error is not None:
            raise self._explained(error, q)
        return q

    def followed_end(self) -> Array:
        """Return where following the line leads, unless a joint flips on the way."""
        q = self.followed()
        self._refuse_flips(q)
        return q[-1]

    def checked_end(self, end: Array) -> Array:
        """Return an end, unless no line to it can be planned, or a joint flips on the way."""
        self._refuse_flips(tool_line(self._arm, self._start, end)(_SHARES))
        return end

    def led_to(self, target: Array, q: Array) -> Array:
        """Return joint values along the line that end at the target's.

        Following the line need not bring a gripper or a redundant joint to its target. So the
        remaining joint motion is spread uniformly over the line, and the tool is then corrected
        back onto the line.
        """
        followed = q
        off_the_line = 0.0
        miss = target - q[-1]
        for _ in range(_MOST_CORRECTIONS):
            if abs(miss).max() < 1e-10:
                break
            corrected = self._arm.inverse_kinematics(
                self._targets,
                guess=q + np.outer(_SHARES, miss),
                position_tolerance=1e-11,
                orientation_tolerance=1e-11,
            )
            q = corrected.q
            off_the_line = np.fmax(corrected.position_error, corrected.orientation_error).max()
            miss = target - q[-1]
        if max(abs(miss).max(), off_the_line) > 1e-6 or _kinks(q).max() > _KINK:
            self._refuse_flips(followed)
            if _kinks(followed).max() > _KINK:
                self._refuse_limits(followed)
                raise _singularity_error(_SHARES[1 + _kinks(followed).argmax()])
            raise _error(
                "the straight line does not lead to the target's joint values: they are on "
                "another branch, beyond a singularity or a whole turn",
                f"Give a target with the elbow and the wrist on the same side, {OTHER_PROFILE}.",
            )
        if _has_spare_joints(self._arm):
            self._refuse_limits(q)
        return q

    def beside_joint_move(self, target: Array) -> Array | None:
        """Return the way along the line that is nearest to a joint move, if it is a smooth one."""
        straight = self._start + np.outer(_SHARES, target - self._start)
        found = self._solver.refine_batch(self._targets, straight, TOLERANCES)
        is_smooth = np.all(found.solved) and _kinks(found.q).max() < _KINK / 20
        if not is_smooth or self._first_stop(found.q) is not None:
            return None
        is_singular = self._follower.first_singular(found.q) is not None
        return None if is_singular else found.q

    def _first_stop(self, q: Array) -> tuple[int, int] | None:
        """Find the first row in which a joint that moves is held at a limit, and that joint."""
        lower, upper = self._arm.range.T
        is_held = (q <= lower) | (q >= upper)
        rows, joints = np.nonzero(is_held[1:-1] & (np.ptp(q, axis=0) > 1e-9))
        return (int(rows[0]) + 1, int(joints[0])) if len(rows) else None

    def _refuse_limits(self, q: Array) -> None:
        """Refuse a way on which a joint runs into its limit, and stops dead there."""
        if stop := self._first_stop(q):
            row, j = stop
            name = self._arm.joint_names[j]
            raise _range_error(
                f"{_share_of_the_way(_SHARES[row])} the path takes '{name}' out of its range"
            )

    def _refuse_flips(self, q: Array) -> None:
        rows_in_a_flip = _FLIP_TRAVEL / max(self._travel, _FLIP_TRAVEL) / _SHARES[1]
        window = min(max(int(rows_in_a_flip), 1), len(q) - 1)
        if window and self._turns(q[window:] - q[:-window]).max() > _FLIP:
            raise _singularity_error(_SHARES[self._turns(np.diff(q, axis=0)).argmax()])

    def _turns(self, changes: Array) -> Array:
        """Return the largest dimensionless motion of a joint in each row."""
        return abs(changes[:, self._chain.coordinates] / self._chain.joint_scales).max(axis=1)

    def _explained(self, error: PathError, q: Array) -> InputError:
        """Return the error for a line that could be followed only as far as q."""
        if error.kind == "singularity":
            return _singularity_error(error.time)
        if error.kind == "workspace":
            return _error(
                f"{_share_of_the_way(error.time)} the straight line leaves the workspace, at "
                "whose edge the arm is at a singularity",
                f"Add a via point that leads it round, {OTHER_PROFILE}.",
            )
        # A joint that has begun to flip may meet its limit before it is half way round.
        last_turn = self._turns(np.diff(q[-2:], axis=0)).max(initial=0.0)
        if last_turn > _FLIP / _FLIP_TRAVEL / 2 * self._travel * _SHARES[1]:
            return _singularity_error(error.time)
        return _range_error(error.problem)


def _kinks(q: Array) -> Array:
    return abs(np.diff(q, 2, axis=0)).max(axis=1)


def _poses_between(X_WA: Array, X_WB: Array) -> tuple[Array, float]:
    """Return the poses along a straight line with a uniform rotation (slerp), and its angle."""
    poses = np.tile(X_WA, (len(_SHARES), 1, 1))
    poses[:, :3, 3] += np.outer(_SHARES, X_WB[:3, 3] - X_WA[:3, 3])
    turn = Rotation.from_matrix(X_WA[:3, :3].T @ X_WB[:3, :3]).as_rotvec()
    poses[:, :3, :3] = X_WA[:3, :3] @ Rotation.from_rotvec(np.outer(_SHARES, turn)).as_matrix()
    return poses, float(np.linalg.norm(turn))


def _share_of_the_way(share: float) -> str:
    return f"{100 * share:.3g} % of the way"


def _singularity_error(share: float) -> InputError:
    if share == 0:
        return _error(
            "the straight line starts at a singularity, from which the joints would have to jump",
            f"Start it with the elbow and the wrist bent, {OTHER_PROFILE}.",
        )
    return _error(
        f"{_share_of_the_way(share)} the straight line meets a singularity, or comes so near "
        "to one that the joints would have to jump",
        f"Move its ends, or add a via point that leads it round, {OTHER_PROFILE}.",
    )


def _range_error(problem: str) -> InputError:
    return _error(problem, f"Move the line, or start it on another branch, {OTHER_PROFILE}.")


def _error(problem: str, fix: str) -> InputError:
    return InputError(problem, fix, key="move.profile")
