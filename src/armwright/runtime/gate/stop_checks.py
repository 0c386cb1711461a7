"""The gate's checks of how the arm starts, stops and refuses."""

from __future__ import annotations

import math

import numpy as np

from armwright.bounds import Bound
from armwright.runtime.commands import ClearEStop, Command, EStop, Jog, Leave, PoseGoal
from armwright.runtime.drivers.simulated import held_without_power
from armwright.runtime.gate.checks import Finding
from armwright.runtime.gate.criteria import STILL, round_time
from armwright.runtime.gate.settings import finite_range
from armwright.runtime.gate.trial import AT_REST, GateRig, GateTrial
from armwright.runtime.limits import gripper_mask, slowest_to_brake

# A joint counts as slowed once it has lost this fraction of one tick's worth of braking.
_SLOWING = 0.2


def estop(rig: GateRig) -> dict[str, Finding]:
    """Time a brief E-stop of each joint from full speed, and then try the latch."""
    config = rig.config
    stop_times = []
    for joint, name in enumerate(config.arm.joint_names):
        trial, jog = rig.trial_at_speed("E-stop", joint, fraction=1.0)
        if joint == slowest_to_brake(config.limits):
            rig.featured["estop"] = trial
        detail = f"'{name}', from {100 * trial.speeds[joint]:.0f} % of its velocity limit"
        trial.marked_time = trial.time  # The press may come just after a tick.
        trial.tick(EStop(), EStop(active=False), jog)
        trial.run(1.5, jog)
        moving_times = trial.moving_times()
        at_rest = moving_times[-1] + config.period if len(moving_times) else math.inf
        if trial.has_drivetrain:  # Its log has the whole of each tick, and not only the end.
            at_rest -= config.period
        stop_times.append((at_rest - trial.marked_time, detail))
    return rig.judge("estop_time", *max(stop_times)) | _latch(rig)


def _latch(rig: GateRig) -> dict[str, Finding]:
    """Check that an E-stop holds the arm until it is cleared and a neutral command comes."""
    trial, jog = rig.trial_at_speed("the latch", _joint_with_longest_run(rig), fraction=0.5)
    trial.tick(EStop(), jog)
    trial.run(1, jog)
    travel = {}
    for stage, request, neutral in (
        ("after a clear with the button down", ClearEStop(), [Jog()]),
        ("with the button up", EStop(active=False), [Jog()]),
        ("under its old command, after the clear", ClearEStop(), []),
    ):
        trial.tick(request, *neutral)
        trial.tick(*neutral)
        travel[stage] = trial.travel_during(0.5, jog)
    trial.tick(Jog())
    resumes = trial.travel_during(0.3, _reversed(jog)) > STILL
    worst_stage = max(travel, key=lambda stage: travel[stage])
    if not rig.criteria["estop_latch"].is_met(travel[worst_stage]):
        detail = f"the arm moves {worst_stage}"
    elif not resumes:
        detail = "it does not resume after the clear"
    else:
        detail = "it holds until it is cleared and a neutral command comes"
    return rig.judge("estop_latch", travel[worst_stage], detail, is_otherwise_ok=resumes)


def loss_of_input(rig: GateRig) -> dict[str, Finding]:
    """Check that the arm stops when its input falls silent, and when it disconnects."""
    joint = _joint_with_longest_run(rig)
    return _watchdog(rig, joint) | _disconnect(rig, joint)


def _watchdog(rig: GateRig, joint: int) -> dict[str, Finding]:
    """Check that the watchdog trips on time and warns once, and that a command resumes."""
    trial, jog = rig.trial_at_speed("the watchdog", joint, fraction=0.3)
    rig.featured["watchdog"] = trial
    trial.run(0.2, jog)
    earliest = rig.config.gate.limits["watchdog"]
    delay = _time_to_brake(trial, joint, patience=earliest + 2)
    deadline = trial.time + rig.config.safety.stop_time
    trial.run(1)
    problems = []
    if not (Bound(">=", earliest).is_met(delay) and rig.criteria["watchdog"].is_met(delay)):
        problems.append(f"it must trip from {earliest:g} s, within two ticks")
    if trial.speeds.max() > AT_REST:
        problems.append("the arm does not stop")
    elif _drives_move_after(trial, deadline):
        problems.append("the arm is still moving after `safety.stop_time`")
    warnings = len(trial.event_texts("watchdog"))
    if warnings != 1:
        problems.append(f"it warns {warnings} times")
    if trial.travel_during(0.3, _reversed(jog)) <= STILL:
        problems.append("a fresh command does not resume")
    detail = (
        "; ".join(problems)
        or f"no sooner than {earliest:g} s, with one warning, and a fresh command resumes"
    )
    return rig.judge("watchdog", delay, detail, is_otherwise_ok=not problems)


def _disconnect(rig: GateRig, joint: int) -> dict[str, Finding]:
    """Check that the arm brakes within a tick of a disconnect, and stops in time."""
    trial, jog = rig.trial_at_speed("a disconnect", joint, fraction=0.3)
    trial.run(0.2, jog)
    deadline = trial.time + rig.config.safety.stop_time
    delay = _time_to_brake(trial, joint, Leave(gone=True), patience=2)
    trial.run(max(deadline - trial.time, 0))
    has_stopped = bool(trial.speeds.max() <= AT_REST)
    if trial.has_drivetrain:
        trial.run(1)
        has_stopped = has_stopped and not _drives_move_after(trial, deadline)
    detail = "from the disconnect to braking"
    if not has_stopped:
        detail += "; the arm is still moving after `safety.stop_time`"
    return rig.judge("disconnect", delay, detail, is_otherwise_ok=has_stopped)


def _drives_move_after(trial: GateTrial, deadline: float) -> bool:
    """Return whether real drives move after a time. One that swings is at rest at each turn."""
    starts = trial.moving_times() - trial.config.period
    return trial.has_drivetrain and bool((starts > deadline - 1e-9).any())


def _time_to_brake(trial: GateTrial, joint: int, *last_commands: Command, patience: float) -> float:
    """Send some last commands, and return how long the supervisor takes to brake a joint.

    The time is a whole number of ticks, worked out from the trial's `leading_speeds`. It is
    infinite if the joint has not slowed after `patience` seconds.
    """
    config = trial.config
    limits = config.limits
    start = trial.time
    trial.marked_time = start
    cruising_speed = trial.leading_speeds[joint]
    least_drop = _SLOWING * config.period * limits.acceleration[joint] / limits.velocity[joint]

    def is_slower() -> bool:
        return bool(trial.leading_speeds[joint] < cruising_speed - least_drop)

    trial.tick(*last_commands)
    if not is_slower() and not trial.run(patience, until=is_slower):
        return math.inf
    elapsed_ticks = (trial.time - start - config.driver.delay) / config.period
    # The time needed to lose this much speed at the acceleration limit.
    braking_ticks = _SLOWING * (cruising_speed - trial.leading_speeds[joint]) / least_drop
    ticks = min(round(elapsed_ticks - braking_ticks), math.floor(elapsed_ticks - 1e-6))
    return round_time(ticks * config.period)


def latency(rig: GateRig) -> dict[str, Finding]:
    """Time each joint from a command to its first motion."""
    latencies = [
        (_time_to_move(rig, joint), f"'{name}', to 1 % of its velocity limit")
        for joint, name in enumerate(rig.config.arm.joint_names)
    ]
    return rig.judge("latency", *max(latencies))


def _time_to_move(rig: GateRig, joint: int) -> float:
    name = rig.config.arm.joint_names[joint]
    trial = rig.trial(f"latency of {name}", rig.run_up_starts[joint])
    start = trial.time
    jog = Jog({name: rig.config.limits.velocity[joint]})
    has_moved = trial.run(3, jog, until=lambda: bool(trial.speeds[joint] > AT_REST))
    return round_time(trial.time - start) if has_moved else math.inf


def unreachable(rig: GateRig) -> dict[str, Finding]:
    """Check that a goal far outside the workspace is rejected, and moves nothing."""
    arm = rig.config.arm
    trial = rig.trial("an unreachable pose")
    lower, upper = finite_range(arm).T
    samples = np.random.default_rng(0).uniform(lower, upper, (1000, len(lower)))
    workspace = arm.pose(samples)[:, :3, 3]
    far_away = workspace.mean(axis=0) + np.array([2 * np.ptp(workspace, axis=0).max(), 0, 0])
    travel = trial.travel_during(0.5, PoseGoal(far_away))
    rejections = trial.event_texts("rejected")
    detail = rejections[0] if rejections else "it is not rejected"
    return rig.judge("unreachable", travel, detail, is_otherwise_ok=bool(rejections))


def unpowered(rig: GateRig) -> dict[str, Finding]:
    """Count the joints that fall without power, and measure how far the tool then drops."""
    arm = rig.config.arm
    safety = rig.config.safety
    trial = rig.trial("a cut cable", is_judged=False)
    start = arm.pose(trial.q)[:3, 3]
    trial.bench.driver.is_connected = False
    trial.run(safety.drive_timeout + 1)
    path = arm.pose(trial.log().q)[:, :3, 3]
    drop = float(np.linalg.norm(path - start, axis=1).max())
    unaccepted = [
        name
        for name, is_held in zip(arm.joint_names, held_without_power(rig.config), strict=True)
        if not is_held and name not in safety.accept_falling
    ]
    detail = f"the tool moves {1000 * drop:.1f} mm in the second after the drives time out"
    for name in unaccepted:
        if safety.unpowered[arm.joint_names.index(name)] == "self-locking":
            detail += f"; the gear of {name} is not self-locking, by its efficiency in the arm file"
    if unaccepted:
        detail += f"; fit a brake to {', '.join(unaccepted)}, or list under `safety.accept_falling`"
    return rig.judge("unpowered", len(unaccepted), detail)


def _joint_with_longest_run(rig: GateRig) -> int:
    """Return the joint that can run at full speed for longest, other than the gripper."""
    config = rig.config
    limits = config.limits
    run_times = [
        (limits.range[joint, 1] - start[joint]) / limits.velocity[joint]
        for joint, start in enumerate(rig.run_up_starts)
    ]
    useful_times = np.minimum(run_times, 2)  # No trial needs more seconds than this.
    return int(np.argmax(np.where(gripper_mask(config.arm, config.gripper), 0.0, useful_times)))


def _reversed(jog: Jog) -> Jog:
    return Jog(-np.asarray(jog.velocity))
