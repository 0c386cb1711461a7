"""The gate's checks of the range, velocity, acceleration and clearance limits."""

from __future__ import annotations

import math
from typing import NamedTuple, cast

import numpy as np

from armwright.runtime.commands import Jog, JointGoal
from armwright.runtime.config import Config
from armwright.runtime.gate.checks import Finding
from armwright.runtime.gate.criteria import RANGE_TOLERANCE
from armwright.runtime.gate.settings import USUAL_SHARES, is_joint_values, is_position
from armwright.runtime.gate.trial import GateRig, GateTrial
from armwright.runtime.limits import by_type, format_position
from armwright.type_aliases import Array


class _Peak(NamedTuple):
    """The largest fraction of a limit in any log, with its joint's index and its trial's name."""

    fraction: float
    joint: int
    trial_name: str


class Overshoot(NamedTuple):
    """The largest share of the file's limit, where it was, and each joint's of the arm's own."""

    share: float
    detail: str
    own_shares: Array


def press_the_limits(rig: GateRig) -> dict[str, Finding]:
    """Jog each joint into each end of its range, at twice its velocity limit.

    This stage returns no findings. It leaves logs for `judge_the_logs`.
    """
    limits = rig.config.limits
    start = rig.config.gate.start
    for joint, unit in enumerate(np.eye(len(start))):
        velocity = limits.velocity[joint]
        run_up = velocity * (velocity / limits.acceleration[joint] + 0.2)
        for end, sign in zip(limits.range[joint], (-1, 1), strict=True):
            if not math.isfinite(end):
                continue
            position = np.clip(end - sign * run_up, *limits.range[joint])
            near = start + unit * (position - start[joint])
            side = "upper" if sign > 0 else "lower"
            name = f"{rig.config.arm.joint_names[joint]} into its {side} limit"
            trial = rig.trial(name, near if rig.is_clear(near) else start)
            trial.settle(Jog(2 * sign * unit * limits.velocity))
    return {}


def judge_the_logs(rig: GateRig) -> dict[str, Finding]:
    """Check all the motion that the earlier stages logged against the arm's limits."""
    findings: dict[str, Finding] = {}
    for check, overshoot in overshoots(rig.config, rig.judged_trials).items():
        findings |= rig.judge_overshoot(check, *overshoot)
    return findings | rig.judge("self_collision", *_least_clearance(rig))


def overshoots(config: Config, trials: list[GateTrial]) -> dict[str, Overshoot]:
    """Measure some trials for the checks `joint_range`, `velocity` and `acceleration`."""
    arm = config.arm
    limits = config.limits
    names = arm.joint_names
    logs = [trial.log() for trial in trials]

    lower, upper = limits.range.T
    tolerance = by_type(arm, *RANGE_TOLERANCE)
    peak = _peak(trials, [np.maximum(lower - log.q, log.q - upper) / tolerance for log in logs])
    detail = "no joint leaves its soft range"
    if peak.fraction:
        excess = format_position(arm, peak.joint, round(peak.fraction * tolerance[peak.joint], 7))
        detail = (
            f"'{names[peak.joint]}' is at most {excess} past its soft range, in: {peak.trial_name}"
        )
    q = np.vstack([log.q for log in logs])
    past_own_range = np.maximum(arm.range[:, 0] - q, q - arm.range[:, 1]).max(axis=0) / tolerance
    found = {"joint_range": Overshoot(peak.fraction, detail, past_own_range)}

    speeds = [log.speed for log in logs]
    accelerations = [log.acceleration for log in logs]
    for check, values, limit, own_limit in (
        ("velocity", speeds, limits.velocity, arm.max_velocity),
        ("acceleration", accelerations, limits.acceleration, arm.max_acceleration),
    ):
        peak = _peak(trials, [value / limit for value in values])
        detail = f"'{names[peak.joint]}', in: {peak.trial_name}"
        own_shares = np.vstack(values).max(axis=0) * (1 / own_limit)
        found[check] = Overshoot(peak.fraction, detail, own_shares)
    return found


def _peak(trials: list[GateTrial], fractions: list[Array]) -> _Peak:
    """Find the peak over each trial's array of shape (ticks, joints). NaN counts as infinite."""
    by_trial = [fraction.max(axis=0, initial=0) for fraction in fractions]
    peaks = np.nan_to_num(by_trial, nan=math.inf, posinf=math.inf)
    trial, joint = np.unravel_index(peaks.argmax(), peaks.shape)
    return _Peak(float(peaks[trial, joint]), int(joint), trials[trial].name)


def _least_clearance(rig: GateRig) -> tuple[float, str]:
    """Return the minimum clearance and where it occurs, or NaN and why it is unknown.

    This covers all logged motion, and the requested poses.
    """
    places = _requested_poses(rig)
    for trial in rig.judged_trials:
        places.append((trial.name, np.unique(trial.log().q.round(4), axis=0)))
    least = math.inf
    detail = "no pair of links can meet"
    for name, poses in places:
        clearance = rig.config.arm.clearance(poses)
        if clearance.not_checked:
            return math.nan, clearance.not_checked
        distances = np.asarray(clearance.distance)
        closest = int(np.argmin(np.nan_to_num(distances, nan=math.inf)))
        distance = float(distances[closest])
        if distance < least:
            # A batch has an item for each pose, and a finite distance always has its pair.
            first, second = cast("list[tuple[str, str]]", clearance.links)[closest]
            least = distance
            detail = f"'{first}' and '{second}', in: {name}"
    return least, detail


def _requested_poses(rig: GateRig) -> list[tuple[str, Array]]:
    """Return the script's poses by name, each as a batch of one set of joint values.

    The tool's poses have many solutions, so they count only if a goal was rejected for a collision.
    """
    gate = rig.config.gate
    places = [(f"the pose {name}", q[None]) for name, q in gate.poses if is_joint_values(q)]
    if not rig.featured["poses"].was_rejected_for_collision:
        return places
    for name, pose in gate.poses:
        if not is_joint_values(pose):
            target = pose[:, 0] if is_position(pose) else pose
            solution = rig.config.arm.inverse_kinematics(target, guess=gate.start)
            if solution.solved:
                places.append((f"the pose {name}", solution.q[None]))
    return places


def out_of_limit(rig: GateRig) -> dict[str, Finding]:
    """Start each joint outside its range, and measure its return speed relative to `recovery`."""
    limits = rig.config.limits
    home = rig.config.gate.start
    findings = [
        Finding(0.0, True, "no joint has a range that it could be outside of, clear of collision")
    ]
    for joint, unit in enumerate(np.eye(len(home))):
        for end, sign in zip(limits.range[joint], (-1, 1), strict=True):
            if not math.isfinite(end):
                continue
            excess = sign * 0.5 * limits.recovery[joint]  # The joint needs 0.5 s to return.
            start = home + unit * (end + excess - home[joint])
            if rig.is_clear(start):
                findings.append(_comes_back(rig, joint, start, sign * unit * limits.velocity, end))
                break
    return {"out_of_limit": max(findings, key=lambda finding: (not finding.passed, finding.value))}


def _comes_back(rig: GateRig, joint: int, start: Array, outward: Array, end: float) -> Finding:
    """Try a joint that starts beyond the `end` of its range. `outward` is a jog further out."""
    arm = rig.config.arm
    name = arm.joint_names[joint]
    tolerance = float(by_type(arm, *RANGE_TOLERANCE)[joint])
    excess = abs(start[joint] - end)
    trial = rig.trial(f"{name} outside its range", start, is_judged=False)
    problems = []
    if trial.travel_during(0.1, Jog()) > tolerance:
        problems.append("is moved with no command")
    if trial.travel_during(0.1, Jog(outward)) > tolerance:
        problems.append("goes further out")
    moved = trial.travel_during(0.1, JointGoal(start + outward))
    if moved > tolerance or not trial.event_texts("rejected"):
        problems.append("takes a goal outside it")

    trial.run(1, Jog(-outward), until=lambda: bool((trial.q[joint] - end) * outward[joint] < 0))
    log = trial.log()
    is_outside = (log.q[:, joint] - end) * np.sign(outward[joint]) > 0.1 * excess
    fastest = log.speed[is_outside, joint].max(initial=0)  # A soft drive may sag into range.
    fraction = float(fastest / rig.config.limits.recovery[joint])
    if is_outside[-1] or not np.isfinite(log.q).all():
        problems.append("does not come back")
    if not rig.criteria["out_of_limit"].is_met(fraction):
        problems.append("comes back too fast")
    elif fastest > USUAL_SHARES["out_of_limit"] * arm.max_velocity[joint] * (1 + 1e-6):
        problems.append("comes back faster than its `max_velocity`; lower `limits.recovery`")
    outcome = " and ".join(problems) or "only moves back, and slowly"
    detail = f"'{name}', {format_position(arm, joint, excess)} outside its range, {outcome}"
    return Finding(fraction, passed=not problems, detail=detail)
