"""The gate's script of poses, and how closely the arm reaches each."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from armwright.description import transforms
from armwright.runtime.commands import Jog, JointGoal, PoseGoal, Twist
from armwright.runtime.config import tool_joint_mask
from armwright.runtime.gate.checks import Finding
from armwright.runtime.gate.settings import is_joint_values, is_position
from armwright.runtime.gate.trial import GateRig, GateTrial
from armwright.runtime.limits import by_type
from armwright.runtime.signals import obstacle_in_the_way
from armwright.runtime.supervisor.servo import pose_error
from armwright.type_aliases import Array

# A move that a limit leaves further than this from its goal counts as blocked.
_BLOCKED_DISTANCE = 0.002
_BLOCKED_ANGLE = 0.005
_BLOCKED_JOINT = 1e-3
_NEARBY = (0.08, 0.02)  # Each joint's travel in a short straight move, in rad and m.
_REGULAR = 0.04  # The smallest singular value of the Jacobian allowed along that move.
_GO_ROUND = " (a move goes round nothing, so list a pose that leads past it in `gate.poses`)"


class _Arrival(NamedTuple):
    """The tool's distance and angle from the goal of one move, once it is at rest."""

    name: str
    distance: float
    angle: float


def visit_poses(rig: GateRig) -> dict[str, Finding]:
    """Visit each pose in turn. From a pose given in joint space, also move aside and back."""
    config = rig.config
    tour = _Tour(rig.trial_among_obstacles("poses", is_judged=True))
    rig.featured["poses"] = tour.trial
    for name, pose in config.gate.poses:
        if is_position(pose):
            tour.move_straight(name, transforms.translation(pose[:, 0]), has_rotation=False)
        elif not is_joint_values(pose):
            tour.move_straight(name, pose, has_rotation=True)
        elif tour.move(name, JointGoal(pose), config.arm.pose(pose), has_rotation=True):
            _go_aside_and_back(rig, tour, name, pose)
    problems = tour.problems
    if "end_effector" in config.modes.enabled and not tour.has_moved_straight and not problems:
        problems.append("no straight move was made, since each pose is singular or at a limit")
    summary = "; ".join(problems) or f"{len(tour.arrivals)} moves, with no error"
    furthest = max(tour.arrivals, key=lambda arrival: arrival.distance)
    most_turned = max(tour.arrivals, key=lambda arrival: arrival.angle)
    return {
        **rig.judge("poses", len(problems), summary),
        **rig.judge("position_error", furthest.distance, f"largest at {furthest.name}"),
        **rig.judge("orientation_error", most_turned.angle, f"largest at {most_turned.name}"),
    }


class _Tour:
    """Makes moves on one trial, and records where each ended and what went wrong."""

    def __init__(self, trial: GateTrial) -> None:
        self.trial = trial
        self.arrivals: list[_Arrival] = []
        self.problems: list[str] = []
        self.has_moved_straight = False

    def move(
        self, name: str, command: JointGoal | PoseGoal, X_WT: Array, *, has_rotation: bool
    ) -> bool:
        """Stream a goal, at which the tool has the pose X_WT. Return whether all went well."""
        trial = self.trial
        earlier_refusals = len(trial.event_texts("rejected", "fault"))
        has_settled = trial.settle(command)
        error = pose_error(X_WT, trial.config.arm.pose(trial.q))
        angle = math.hypot(*error[3:]) if has_rotation else 0.0
        arrival = _Arrival(name, math.hypot(*error[:3]), angle)
        self.arrivals.append(arrival)
        status = trial.bench.status
        if isinstance(command, JointGoal):
            goal = np.asarray(command.position)
            is_short = not np.allclose(status.setpoint.q, goal, rtol=0, atol=_BLOCKED_JOINT)
        else:
            is_short = arrival.distance > _BLOCKED_DISTANCE or arrival.angle > _BLOCKED_ANGLE
        reasons = trial.event_texts("rejected", "fault")[earlier_refusals:]
        if status.limits and is_short:
            advice = _GO_ROUND if obstacle_in_the_way(status) else ""
            reasons.append(f"stopped by {', '.join(status.limits)}{advice}")
        if not has_settled:
            reasons.append("it does not come to rest")
        trial.run(0.05, Jog())
        if reasons:
            self.problems.append(f"{name}: {reasons[0]}")
            trial.run(1.0, Jog())  # The supervisor reports a rejection only once a second.
        return not reasons

    def move_straight(self, name: str, X_WT: Array, *, has_rotation: bool) -> None:
        command = PoseGoal(X_WT[:3, 3], transforms.wxyz_of(X_WT) if has_rotation else None)
        self.move(name, command, X_WT, has_rotation=has_rotation)
        self.has_moved_straight = True


def _go_aside_and_back(rig: GateRig, tour: _Tour, name: str, q: Array) -> None:
    """Exercise pose goals and twists near q, if a straight move is feasible there."""
    q_nearby = _find_nearby(rig, q)
    if q_nearby is None:
        return
    arm = rig.config.arm
    has_rotation = rig.resolver.is_full_rank
    tour.move_straight(f"beside {name}", arm.pose(q_nearby), has_rotation=has_rotation)
    way_back = pose_error(arm.pose(q), arm.pose(q_nearby))
    angular = way_back[3:] if has_rotation else np.zeros(3)
    tour.trial.run(0.3, Twist(way_back[:3], angular))
    tour.move_straight(f"back to {name}", arm.pose(q), has_rotation=has_rotation)


def _find_nearby(rig: GateRig, q: Array) -> Array | None:
    """Return joint values near q, on a path that is in range, clear and off any singularity."""
    config = rig.config
    if "end_effector" not in config.modes.enabled:
        return None
    lower, upper = config.limits.range.T
    step = np.minimum(by_type(config.arm, *_NEARBY), (upper - lower) / 10)
    step = np.where(tool_joint_mask(config), step, 0.0)
    rows = rig.resolver.rows(has_rotation=True)
    for signs in np.random.default_rng(0).choice([-1, 1], (16, len(q))):
        path = q + np.outer(np.linspace(-0.3, 2, 10), signs * step)  # With a margin at both ends.
        jacobians = rig.resolver.weighted_jacobian(path)[:, :rows]
        is_regular = (np.linalg.matrix_rank(jacobians, _REGULAR) == rig.resolver.ranks[rows]).all()
        is_in_range = (path == path.clip(lower, upper)).all()
        is_clear = rig.is_clear(path).all() and rig.is_clear_of_obstacles(path)
        if is_regular and is_in_range and is_clear:
            return q + signs * step
    return None
