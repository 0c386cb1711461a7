"""Working out what a move leaves to the arm: its curve, its timing and its least duration."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import numpy as np

from armwright.errors import InputError, suggest
from armwright.mechanics import Arm
from armwright.mechanics.evaluation import joint_values
from armwright.motion import profiles
from armwright.motion.move import PROFILES, RECORDED, Move, Plan, Reference
from armwright.motion.peaks import piece_times, rate_peaks
from armwright.type_aliases import Array

MAX_VIA = 200
LEAST_DURATION = 1e-3
"""Of a fastest move that goes nowhere."""
_ROOM = 1 + 2e-4  # A curve that is timed by its limits takes this much longer than it must.
_SAMPLES = np.linspace(0, 1 - 1e-9, 20_001)


def planned(move: Move, arm: Arm) -> Move:
    if move.profile == RECORDED and move._plan is not None:
        joint_values("the recorded path's row", move.start, arm.joint_names)
        return move
    if move.profile not in PROFILES:
        raise _error(
            "profile", f"unknown value {move.profile!r}", suggest(str(move.profile), PROFILES)
        )
    if move._plan is not None and move.profile == "time-optimal":
        return move
    n = len(arm.joint_names)
    via = joint_values("move.via", move.via, arm.joint_names) if len(move.via) else np.empty((0, n))
    ends = [
        joint_values(
            f"move.{name}", [end] * n if np.isscalar(end) else end, arm.joint_names, batch=False
        )
        for name, end in (("start", move.start), ("target", move.target))
    ]
    move = replace(move, start=ends[0], target=ends[1], via=np.atleast_2d(via))
    if len(move.via) > MAX_VIA or not np.isfinite(via).all():
        raise _error("via", f"holds {len(move.via)} poses", f"Give up to {MAX_VIA}, all finite.")
    _check_duration(move)
    if move.profile == "step":
        return replace(move, duration=0.0, _plan=Plan())
    move = replace(move, _plan=_geometry(move, arm))
    if move.profile == "time-optimal":
        return _timed_optimally(move, arm)
    if move.duration != "fastest":
        return move
    _require_limits(move, arm)
    return replace(move, duration=max(least_duration(move, arm), LEAST_DURATION))


def least_duration(move: Move, arm: Arm) -> Any:
    """The least in which a planned move keeps to the velocity and acceleration limits.

    A straight move may have a row of ends for each run.
    """
    if move.profile in profiles.TIMED and (move._plan is None or move._plan.path is None):
        travel = abs(move.target - move.start)
        needs = (
            np.max(travel / limit, axis=-1) for limit in (arm.max_velocity, arm.max_acceleration)
        )
        return profiles.shortest(move.profile, *needs)
    velocity, acceleration = rate_peaks(replace(move, duration=1.0))
    stretch = max(
        (velocity.value / arm.max_velocity).max(),
        math.sqrt((acceleration.value / arm.max_acceleration).max()),
    )
    return float(stretch * _ROOM)


def _check_duration(move: Move) -> None:
    duration = move.duration
    if move.profile == "step":
        if duration not in (None, 0) or len(move.via):
            key = "via" if len(move.via) else "duration"
            raise _error(key, "does not go with a step, which has only `settle`", "Remove it.")
    elif move.profile == "time-optimal":
        if duration not in (None, "fastest"):
            raise _error("duration", "is found by the time-optimal profile", "Remove it.")
    elif duration is None or (
        duration != "fastest" if isinstance(duration, str) else duration <= 0
    ):
        raise _error(
            "duration",
            "is missing" if duration is None else f"is {duration!r}",
            "Give it, such as `duration: 1 s` or `duration: fastest`.",
        )


def _geometry(move: Move, arm: Arm) -> Plan:
    if move.profile != "line" and not len(move.via):
        return Plan(None, None, arm.max_velocity, arm.max_acceleration)
    from armwright.motion import paths

    poses = paths.distinct(np.vstack([move.start, move.via, move.target]))
    if len(poses) == 1:
        return Plan()
    return Plan(
        paths.tool_lines(arm, poses) if move.profile == "line" else paths.through_poses(poses)
    )


def _moving(move: Move) -> Array:
    if move._plan and move._plan.path:
        extremes = move._plan.path.extremes
        return extremes.high - extremes.low > 1e-9
    return move.target != move.start


def _require_limits(move: Move, arm: Arm) -> None:
    needs_both = move.profile in profiles.RAMP
    lacking = (
        np.isinf(arm.max_acceleration) & (np.isinf(arm.max_velocity) | needs_both) & _moving(move)
    )
    if lacking.any():
        wanted = "max_acceleration" if needs_both else "max_velocity or max_acceleration"
        raise _error(
            "duration",
            f"the fastest {move.profile} needs the {wanted} of "
            f"'{arm.joint_names[np.argmax(lacking)]}'",
            "Add it in an arm file, or use the time-optimal profile, which goes by torque.",
        )


def _timed_optimally(move: Move, arm: Arm) -> Move:
    from armwright.motion.time_optimal import time_optimal

    if not 0 <= move.reserve < 1:
        raise _error("reserve", f"is {move.reserve:g}", "Give a share such as '20 %'.")
    moving, plan, usable = _moving(move), move._plan or Plan(), (1 - move.reserve) * arm.max_torque
    if not moving.any():
        return replace(move, duration=LEAST_DURATION)
    if (lacking := moving & np.isinf(usable) & np.isinf(arm.max_acceleration)).any():
        name = arm.joint_names[np.argmax(lacking)]
        raise _error(
            "profile", f"needs the torque limit of '{name}'", "Add max_torque in an arm file."
        )
    travel = move.target - move.start

    def straight(s: Array) -> tuple[Array, Array, Array]:
        return move.start + travel * s, travel + 0 * s, 0 * travel * s

    directions = (1, -1) if move.cycles else (1,)
    timing, duration = time_optimal(
        arm, plan.path.at if plan.path else straight, usable, directions
    )
    move = replace(move, duration=1.0, _plan=replace(plan, timing=timing))
    # The solver sees only a grid. Slow down until all of every leg keeps to the limits.
    duration = max(duration, least_duration(move, arm))
    # Even times get some room. Between them a torque peaks where a piece of the curve ends.
    for shares, allowed in ((_SAMPLES, 1 - 1e-4), (piece_times(move), 1.0)):
        reference = replace(move, cycles=0).at(shares)
        duration = _slowed(arm, reference, duration, usable, allowed, directions)
    return replace(move, duration=duration)


def _slowed(
    arm: Arm,
    reference: Reference,
    duration: float,
    usable: Array,
    allowed: float,
    directions: tuple[int, ...],
) -> float:
    """The duration, lengthened until a reference that is timed for 1 s keeps to the torques."""
    q, qd, qdd = reference
    for _ in range(2000):
        torques = [
            arm.inverse_dynamics(q, sign * qd / duration, qdd / duration**2) for sign in directions
        ]
        excess = float((np.abs(torques) / usable).max())
        if excess <= allowed:
            return duration
        duration *= max(math.sqrt(excess), _ROOM)
    raise _error("profile", "no timing keeps to the torque limits", "Lower move.reserve.")


def _error(key: str, problem: str, fix: str) -> InputError:
    return InputError(problem, fix, key=f"move.{key}")
