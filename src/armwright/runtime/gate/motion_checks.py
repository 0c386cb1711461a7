"""The gate's checks of where the arm goes: the poses, and its limits."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from armwright.description import transforms
from armwright.runtime.commands import Jog, JointGoal, PoseGoal, Twist
from armwright.runtime.gate.probe import Probe, Rig
from armwright.runtime.gate.results import Finding
from armwright.runtime.limits import amount, by_type
from armwright.runtime.supervisor.servo import pose_error
from armwright.type_aliases import Array

RANGE_TOLERANCE = (0.002, 0.0005)
"""In rad and m."""
VELOCITY_TOLERANCE, ACCELERATION_TOLERANCE = 1.02, 1.10
_LONGEST_MOVE = 120.0


def visit_poses(rig: Rig) -> dict[str, Finding]:
    """Each pose in turn. From one that is given by joints, a short straight move and back too."""
    config, probe = rig.config, rig.probe("poses")
    arm = config.arm
    errors: list[tuple[Any, ...]] = []
    problems: list[str] = []
    lines: list[str] = []

    def visit(name: str, command: JointGoal | PoseGoal, goal: Array, has_rotation: bool) -> bool:
        told = len(probe.told("rejected", "fault"))
        has_settled = probe.settle(_LONGEST_MOVE, command)
        error = pose_error(goal, arm.pose(probe.q))
        errors.append((math.hypot(*error[:3]), math.hypot(*error[3:]) * has_rotation, name))
        reasons, status = probe.told("rejected", "fault")[told:], probe.bench.status
        is_off = errors[-1][0] > 0.002 or errors[-1][1] > 0.005
        if isinstance(command, JointGoal):
            is_off = not np.allclose(status.setpoint.q, np.asarray(command.position), 0, 1e-3)
        reasons += [f"stopped by {', '.join(status.limits)}"] * bool(status.limits and is_off)
        reasons += ["it does not come to rest"] * (not has_settled)
        problems.extend(f"{name}: {reason}" for reason in reasons[:1])
        probe.run(0.05, Jog())
        probe.run(1.0 * bool(reasons), Jog())  # Until a refusal is told again.
        return not reasons

    def straight(name: str, pose: Array, has_rotation: bool = True) -> None:
        command = PoseGoal(pose[:3, 3], transforms.wxyz_of(pose) if has_rotation else None)
        visit(name, command, pose, has_rotation)
        lines.append(name)

    for name, pose in config.gate.poses:
        if pose.shape == (3, 1):
            straight(name, transforms.translation(pose[:, 0]), False)
        elif pose.ndim == 2:
            straight(name, pose)
        elif (
            visit(name, JointGoal(pose), arm.pose(pose), True)
            and (near := _beside(rig, pose)) is not None
        ):
            is_whole = rig.resolver.is_full
            straight(f"beside {name}", arm.pose(near), is_whole)
            back = pose_error(arm.pose(pose), arm.pose(near))
            probe.run(0.3, Twist(back[:3], back[3:] * is_whole))
            straight(f"back to {name}", arm.pose(pose), is_whole)
    if "end_effector" in config.modes.enabled and not lines and not problems:
        problems.append("no straight move was made, since each pose is singular or at a limit")
    found = {
        "poses": Finding(
            len(problems),
            not problems,
            "; ".join(problems) or f"{len(errors)} moves, with no error",
        )
    }
    for i, check in enumerate(("position_error", "orientation_error")):
        worst = max(errors, key=lambda error: error[i])
        found[check] = Finding(
            worst[i], worst[i] <= config.gate.limits[check], f"largest at {worst[2]}"
        )
    return found


def _beside(rig: Rig, q: Array) -> Array | None:
    """A pose that a straight move can reach: near, in range, clear, and off any singularity."""
    config, arm = rig.config, rig.config.arm
    if "end_effector" not in config.modes.enabled:
        return None
    spans = np.diff(config.limits.range)[:, 0]
    step = np.minimum(by_type(arm, 0.08, 0.02), spans / 10) * config._moves_tool
    rows = rig.resolver.rows(has_rotation=True)
    for signs in np.random.default_rng(0).choice([-1, 1], (16, len(q))):
        way = q + np.outer(np.linspace(-0.3, 2, 10), signs * step)
        weighted = (arm.jacobian(way) * rig.resolver.weights[:, None])[:, :rows]
        is_regular = (np.linalg.matrix_rank(weighted, 0.04) == rig.resolver.ranks[rows]).all()
        if (
            is_regular
            and (way == way.clip(*config.limits.range.T)).all()
            and rig.is_clear(way).all()
        ):
            return q + signs * step
    return None


def press_the_limits(rig: Rig) -> dict[str, Finding]:
    """Each joint into each end of its range, asked for twice its velocity limit. It only logs."""
    limits, start = rig.config.limits, rig.config.gate.start
    for j, unit in enumerate(np.eye(len(start))):
        run_up = limits.velocity[j] * (limits.velocity[j] / limits.acceleration[j] + 0.2)
        for end, sign in zip(limits.range[j], (-1, 1), strict=True):
            if math.isfinite(end):
                near = start + unit * (np.clip(end - sign * run_up, *limits.range[j]) - start[j])
                side = "upper" if sign > 0 else "lower"
                name = f"{rig.config.arm.joint_names[j]} into its {side} limit"
                probe = rig.probe(name, near if rig.is_clear(near) else start)
                probe.settle(_LONGEST_MOVE, Jog(2 * sign * unit * limits.velocity))
    return {}


def judge_the_logs(rig: Rig) -> dict[str, Finding]:
    config, limits = rig.config, rig.config.limits
    names, tolerance = config.arm.joint_names, by_type(config.arm, *RANGE_TOLERANCE)

    def worst(shares: list[Array]) -> tuple[float, int, Probe]:
        peaks = np.nan_to_num(
            [share.max(axis=0, initial=0) for share in shares], nan=math.inf, posinf=math.inf
        )
        i, j = np.unravel_index(peaks.argmax(), peaks.shape)
        return float(peaks[i, j]), int(j), rig.probes[i]

    logs = [probe.log() for probe in rig.probes]
    lower, upper = limits.range.T
    value, j, probe = worst([np.maximum(lower - q, q - upper) / tolerance for _, q, _ in logs])
    by = amount(config.arm, j, round(value * tolerance[j], 7))
    past = f"'{names[j]}' is at most {by} past its soft range, in: {probe.name}"
    found = {
        "joint_range": Finding(
            value, value <= 1, past if value else "no joint leaves its soft range"
        )
    }
    for check, most, shares in (
        ("velocity", VELOCITY_TOLERANCE, [abs(qd) / limits.velocity for _, _, qd in logs]),
        (
            "acceleration",
            ACCELERATION_TOLERANCE,
            [abs(np.diff(qd, axis=0)) / config.period / limits.acceleration for _, _, qd in logs],
        ),
    ):
        value, j, probe = worst(shares)
        found[check] = Finding(value, value <= most, f"'{names[j]}', in: {probe.name}")
    return found | {"self_collision": _least_clearance(rig)}


def _least_clearance(rig: Rig) -> Finding:
    """Over all that the arm did, and over the poses that it was asked for."""
    arm = rig.config.arm
    places = [(f"the pose {name}", q[None]) for name, q in rig.config.gate.poses if q.ndim == 1]
    for name, pose in rig.config.gate.poses:
        if pose.ndim == 2 and any("overlap" in text for text in rig.probes[0].told("rejected")):
            found = arm.inverse_kinematics(
                pose if pose.shape == (4, 4) else pose[:, 0], guess=rig.config.gate.start
            )
            places += [(f"the pose {name}", found.q[None])] * found.solved
    places += [(probe.name, np.unique(probe.log()[1].round(4), axis=0)) for probe in rig.probes]
    least = Finding(math.inf, True, "no pair of links can meet")
    for name, poses in places:
        found_ = arm.clearance(poses)
        if found_.not_checked:
            return Finding(math.nan, False, found_.not_checked)
        i = int(np.argmin(np.nan_to_num(found_.distance, nan=math.inf)))
        if (distance := float(found_.distance[i])) < least.value:
            least = Finding(
                distance, distance > 0, "'{}' and '{}', in: ".format(*found_.links[i]) + name
            )
    return least
