"""Planning the parts of a move that depend on the arm: its curve, timing and least duration."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import TYPE_CHECKING, cast

import numpy as np

from armwright.errors import InputError, suggest
from armwright.mechanics import Arm
from armwright.mechanics.evaluation import joint_values
from armwright.motion import profiles
from armwright.motion.peaks import piece_times, rate_peaks
from armwright.motion.plan import Plan, path_of, plan_of, with_plan
from armwright.motion.profiles import PROFILES, RECORDED
from armwright.motion.reference import Reference
from armwright.type_aliases import Array, Scalar

if TYPE_CHECKING:
    from armwright.motion.move import Move

MAX_VIA = 200
LEAST_DURATION = 1e-3
"""The duration of a fastest move with zero travel."""
_DURATION_MARGIN = 1 + 2e-4  # The factor on a curved move's least duration.
_TORQUE_CHECK_TIMES = np.linspace(0, 1 - 1e-9, 20_001)
_MOST_SLOWINGS = 2000


def plan_move(move: Move, arm: Arm) -> Move:
    """Check a move against an arm, and return it with its plan and a duration in seconds."""
    has_plan = plan_of(move) is not None
    if move.profile == RECORDED and has_plan:
        joint_values("the recorded path's row", move.start, arm.joint_names)
        return move
    if move.profile not in PROFILES:
        raise _error(
            "profile", f"unknown value {move.profile!r}", suggest(str(move.profile), PROFILES)
        )
    if move.profile == "time-optimal" and has_plan:
        return move
    move = _with_poses_as_arrays(move, arm)
    _check_duration(move)
    if move.profile == "step":
        return with_plan(replace(move, duration=0.0), Plan())
    move = with_plan(move, _plan_path(move, arm))
    if move.profile == "time-optimal":
        return _timed_optimally(move, arm)
    duration: object = move.duration
    if duration != "fastest":
        return move
    _require_limits(move, arm)
    return replace(move, duration=max(cast("float", least_duration(move, arm)), LEAST_DURATION))


def least_duration(move: Move, arm: Arm) -> Scalar:
    """Return the least time in which a planned move keeps to the velocity and acceleration limits.

    A straight move may have a row of ends for each run, and then gets a time for each.
    """
    if move.profile in profiles.TIMING_LAWS and path_of(move) is None:
        travel = abs(move.target - move.start)
        return profiles.shortest_duration(
            move.profile,
            travel_over_velocity=np.max(travel / arm.max_velocity, axis=-1),
            travel_over_acceleration=np.max(travel / arm.max_acceleration, axis=-1),
        )
    velocity, acceleration = rate_peaks(replace(move, duration=1.0))
    stretch = max(
        (velocity.value / arm.max_velocity).max(),
        math.sqrt((acceleration.value / arm.max_acceleration).max()),
    )
    return float(stretch * _DURATION_MARGIN)


def _with_poses_as_arrays(move: Move, arm: Arm) -> Move:
    """Return the move with its ends and via points as arrays that suit the arm, or refuse them."""
    if len(move.via):
        via = np.atleast_2d(joint_values("move.via", move.via, arm.joint_names))
    else:
        via = np.empty((0, len(arm.joint_names)))
    start = _end_pose("move.start", move.start, arm)
    target = _end_pose("move.target", move.target, arm)
    if len(via) > MAX_VIA or not np.isfinite(via).all():
        raise _error("via", f"holds {len(via)} poses", f"Give up to {MAX_VIA}, all finite.")
    return replace(move, start=start, target=target, via=via)


def _end_pose(name: str, value: object, arm: Arm) -> Array:
    if np.isscalar(value):
        value = [value] * len(arm.joint_names)
    return joint_values(name, value, arm.joint_names, batch=False)


def _check_duration(move: Move) -> None:
    """Refuse a duration that is missing, or that the profile has no use for."""
    duration: float | str | None = move.duration
    if move.profile == "step":
        if duration not in (None, 0) or len(move.via):
            key = "via" if len(move.via) else "duration"
            raise _error(
                key, "does not go with `profile: step`, which has only `settle`", "Remove it."
            )
        return
    if move.profile == "time-optimal":
        if duration not in (None, "fastest"):
            raise _error("duration", "is found by the time-optimal profile", "Remove it.")
        return
    fix = "Give it, such as `duration: 1 s` or `duration: fastest`."
    if duration is None:
        raise _error("duration", "is missing", fix)
    is_wrong = duration != "fastest" if isinstance(duration, str) else duration <= 0
    if is_wrong:
        raise _error("duration", f"is {duration!r}", fix)


def _plan_path(move: Move, arm: Arm) -> Plan:
    """Return a plan with the move's curve or, for a straight move, with the arm's limits."""
    if move.profile != "line" and not len(move.via):
        return Plan(max_velocity=arm.max_velocity, max_acceleration=arm.max_acceleration)
    from armwright.motion import paths

    poses = paths.without_repeats(np.vstack([move.start, move.via, move.target]))
    if len(poses) == 1:
        return Plan()
    if move.profile == "line":
        return Plan(paths.tool_lines(arm, poses))
    return Plan(paths.through_poses(poses))


def _moving_joints(move: Move) -> Array:
    """Return, for each joint, whether it moves at all."""
    if path := path_of(move):
        return path.extremes.high - path.extremes.low > 1e-9
    return move.target != move.start


def _require_limits(move: Move, arm: Arm) -> None:
    """Refuse a fastest move in which a joint has no limit that bounds its speed."""
    is_unlimited = np.isinf(arm.max_acceleration)
    if move.profile in profiles.RAMP:
        wanted = "max_acceleration"
    else:
        wanted = "max_velocity or max_acceleration"
        is_unlimited &= np.isinf(arm.max_velocity)
    lacking = is_unlimited & _moving_joints(move)
    if lacking.any():
        raise _error(
            "duration",
            f"the fastest {move.profile} needs the {wanted} of "
            f"'{arm.joint_names[np.argmax(lacking)]}'",
            "Add it in an arm file, or use the time-optimal profile, which goes by torque.",
        )


def _timed_optimally(move: Move, arm: Arm) -> Move:
    """Return a move whose path is planned, with the quickest timing that the limits allow."""
    from armwright.motion.time_optimal import time_optimal

    if not 0 <= move.reserve < 1:
        raise _error("reserve", f"is {move.reserve:g}", "Give a share such as '20 %'.")
    is_moving = _moving_joints(move)
    if not is_moving.any():
        return replace(move, duration=LEAST_DURATION)
    usable_torque = (1 - move.reserve) * arm.max_torque
    lacking = is_moving & np.isinf(usable_torque) & np.isinf(arm.max_acceleration)
    if lacking.any():
        name = arm.joint_names[np.argmax(lacking)]
        raise _error(
            "profile", f"needs the torque limit of '{name}'", "Add max_torque in an arm file."
        )
    start = move.start
    travel = move.target - start

    def straight(s: Array) -> tuple[Array, Array, Array]:
        return start + travel * s, travel + 0 * s, 0 * travel * s

    plan = plan_of(move) or Plan()
    path = plan.path.at if plan.path else straight
    directions = (1, -1) if move.cycles else (1,)
    timing, duration = time_optimal(arm, path, usable_torque, directions)
    in_one_second = with_plan(replace(move, duration=1.0), replace(plan, timing=timing))
    # The solver checks only grid points. Slow down until the limits hold between them too.
    duration = max(duration, float(least_duration(in_one_second, arm)))
    one_way = replace(in_one_second, cycles=0)
    # Check the torques twice. Evenly spaced times can miss a peak between them, so they must keep
    # a small margin. The ends of the curve's pieces, where such peaks lie, need no margin.
    for times, allowed in ((_TORQUE_CHECK_TIMES, 1 - 1e-4), (piece_times(in_one_second), 1.0)):
        duration = _slowed(
            arm,
            one_way.at(times),
            duration,
            usable_torque=usable_torque,
            allowed_ratio=allowed,
            directions=directions,
        )
    return replace(in_one_second, duration=duration)


def _slowed(
    arm: Arm,
    reference: Reference,
    duration: float,
    *,
    usable_torque: Array,
    allowed_ratio: float,
    directions: tuple[int, ...],
) -> float:
    """Lengthen a duration until a reference, which is timed for 1 s, keeps to the torques."""
    q, qd, qdd = reference
    for _ in range(_MOST_SLOWINGS):
        torques = [
            arm.inverse_dynamics(q, sign * qd / duration, qdd / duration**2) for sign in directions
        ]
        torque_ratio = float((np.abs(torques) / usable_torque).max())
        if torque_ratio <= allowed_ratio:
            return duration
        duration *= max(math.sqrt(torque_ratio), _DURATION_MARGIN)
    raise _error("profile", "no timing keeps to the torque limits", "Lower move.reserve.")


def _error(key: str, problem: str, fix: str) -> InputError:
    return InputError(problem, fix, key=f"move.{key}")
