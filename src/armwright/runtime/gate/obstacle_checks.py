"""The gate's checks that the arm keeps its distance and its limits, when driven at obstacles."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from armwright.runtime.commands import ClearEStop, EStop, Jog, Twist
from armwright.runtime.config import Config
from armwright.runtime.drivers.drivetrains import has_drivetrain
from armwright.runtime.gate.approaches import Approach
from armwright.runtime.gate.checks import Finding
from armwright.runtime.gate.deepest_sag import poses_of_deepest_sag
from armwright.runtime.gate.limit_checks import overshoots
from armwright.runtime.gate.settings import is_joint_values
from armwright.runtime.gate.trial import GateRig, GateTrial
from armwright.runtime.signals import obstacle_in_the_way
from armwright.runtime.surroundings import obstacles_of, unguarded_text
from armwright.type_aliases import Array

_PRESSING_TIME = 0.8  # Seconds for which a command goes on after the arm would have hit.
_RINGING_TIME = 0.2  # Seconds to keep watching after the arm should have stopped.
_LONGEST_TWIST = 3.0  # In seconds.
_IN_A_DROPOUT = {"velocity": "dropout_velocity", "acceleration": "dropout_acceleration"}


def drive_at_obstacles(rig: GateRig) -> dict[str, Finding]:
    """Drive at each obstacle at full speed, and measure how near and how hard the arm stops."""
    config = rig.config
    assert rig.surroundings
    runs: list[GateTrial] = []
    dropouts: list[GateTrial] = []
    manners = [_jog, _jog_through_a_dropout, _jog_into_an_estop]
    if "end_effector" in config.modes.enabled:
        manners.append(_twist)
    for number, (name, approaches) in enumerate(rig.surroundings.approaches.items()):
        for turn in range(rig.surroundings.runs_each if approaches else 0):
            drive = manners[(number + turn) % len(manners)]
            approach = approaches[turn % len(approaches)]
            trial = drive(rig, name, approach)
            (dropouts if drive is _jog_through_a_dropout else runs).append(trial)
            runs.append(_start_beside(rig, name, trial.q, approach))
    sags = _sag_twice(rig) if has_drivetrain(config.arm) else []
    clearance = _judge_the_clearance(rig, [rig.featured["poses"], *runs, *dropouts, *sags])
    return clearance | _judge_the_braking(rig, runs, dropouts)


def _judge_the_braking(
    rig: GateRig, runs: list[GateTrial], dropouts: list[GateTrial]
) -> dict[str, Finding]:
    """Hold the runs to the limits of the checks that judge the same things in free space."""
    findings = []
    for trials, other_names in ((runs, {}), (dropouts, _IN_A_DROPOUT)):
        for name, overshoot in overshoots(rig.config, trials).items() if trials else ():
            check = other_names.get(name, name)
            found = rig.judge_overshoot(check, *overshoot)[check]
            allowed = rig.criteria[check].limit
            shares = f"{100 * found.value:.4g} %, and `gate.{check}` allows {100 * allowed:g} %"
            detail = f"{name} reaches {shares}: {found.detail}"
            findings.append(Finding(found.value / allowed, found.passed, detail))
    no_run = Finding(0.0, True, "no run reaches an obstacle")
    worst = max(findings, key=lambda found: (not found.passed, found.value), default=no_run)
    return {"obstacle_braking": worst}


def _judge_the_clearance(rig: GateRig, trials: list[GateTrial]) -> dict[str, Finding]:
    config = rig.config
    assert rig.surroundings
    measured = {trial: rig.surroundings.true_distance.least(trial.path()) for trial in trials}
    worst = min(trials, key=lambda trial: np.nan_to_num(measured[trial].distance, nan=-math.inf))
    rig.featured["obstacle"] = worst
    closest = measured[worst]
    detail = f"{closest.solid} and '{closest.obstacle}', in: {worst.name}"
    if closest.distance == math.inf:
        detail = "the obstacles ignore every moving link"
    elif math.isnan(closest.distance):
        detail = f"the simulation diverges, in: {worst.name}"
    problems = _poses_too_near(rig)
    if unguarded := unguarded_text(config.arm):
        problems.append(unguarded)
    if not problems and closest.distance <= 0:
        detail += (
            "; raise `limits.obstacle_clearance` by more than that overlap, or make the drives "
            "follow more closely"
        )
    detail = "; ".join(problems) or detail
    return rig.judge("obstacle_clearance", closest.distance, detail, is_otherwise_ok=not problems)


def obstacle_notices(rig: GateRig) -> list[str]:
    """Return what the check of obstacles does not cover."""
    if rig.surroundings is None:
        return []
    arm = rig.config.arm
    notices = [f"against obstacles, {gap}" for gap in rig.surroundings.true_distance.gaps]
    if untried := [name for name, found in rig.surroundings.approaches.items() if not found]:
        notices.append(
            f"the gate found no run that reaches {_listed(untried)}, and so did not drive at "
            "that. Check its place and its units, if the arm can reach it"
        )
    if has_drivetrain(arm):
        notices.append(
            "a drive that sags does so again at each start of the program, and at each following "
            "error. The gate allows for two, so move away from any obstacle before a third"
        )
    for obstacle in obstacles_of(arm):
        if obstacle.ignored_links:
            notices.append(f"{_listed(obstacle.ignored_links)} may touch '{obstacle.name}'")
    return notices


def _listed(names: list[str] | tuple[str, ...]) -> str:
    return ", ".join(f"'{name}'" for name in names)


def _poses_too_near(rig: GateRig) -> list[str]:
    """Return which stored or listed poses the supervisor would not go to, and what to do."""
    config = rig.config
    assert rig.surroundings
    sweep = rig.surroundings.sweep
    limit = config.limits.obstacle_clearance
    listed = {name: q for name, q in config.gate.poses if is_joint_values(q)}
    meshes = {obstacle.name for obstacle in obstacles_of(config.arm) if obstacle.shape.mesh}
    problems = []
    has_mesh = False
    for name, q in (config.arm.poses | listed).items():
        distances = sweep.distances(q, exact_within=2 * limit)
        distance = float(distances.min())
        if distance >= limit:
            continue
        link, obstacle = sweep.least_of(distances)
        where = f"{1000 * abs(distance):.3g} mm {'inside' if distance < 0 else 'from'}"
        problems.append(f"at the pose '{name}', '{link}' is {where} '{obstacle}'")
        has_mesh = has_mesh or obstacle in meshes
    if problems:
        problems.append(
            f"each pose must keep `limits.obstacle_clearance`, {1000 * limit:g} mm, so change the "
            "pose or the obstacle, or list a link that is meant to touch under its `ignore`"
        )
    if has_mesh:
        problems.append("a mesh counts as its convex hull, so give a hollow one as several parts")
    return problems


def _jog(rig: GateRig, obstacle: str, approach: Approach) -> GateTrial:
    trial = rig.trial_among_obstacles(f"a jog at '{obstacle}'", approach.start)
    _run_up(trial, approach)
    _press(trial, Jog(approach.velocity))
    return trial


def _jog_through_a_dropout(rig: GateRig, obstacle: str, approach: Approach) -> GateTrial:
    """Lose the drives as the arm begins to brake, for the longest time that does not latch."""
    config = rig.config
    trial = rig.trial_among_obstacles(f"a dropout near '{obstacle}'", approach.start)
    _run_up(trial, approach)
    jog = Jog(approach.velocity)
    silence = min(config.safety.feedback_timeout, config.safety.drive_timeout) - config.period
    trial.bench.driver.is_connected = False
    trial.run(silence, jog)
    trial.bench.driver.is_connected = True
    _press(trial, jog)
    return trial


def _jog_into_an_estop(rig: GateRig, obstacle: str, approach: Approach) -> GateTrial:
    """Press the E-stop as the arm begins to brake. Then clear it, and go on at the obstacle."""
    trial = rig.trial_among_obstacles(f"an E-stop near '{obstacle}'", approach.start)
    _run_up(trial, approach)
    trial.tick(EStop(), EStop(active=False))
    trial.run(rig.config.safety.stop_time + _RINGING_TIME)
    trial.run(1.0, ClearEStop(), until=lambda: not trial.bench.status.latched)
    trial.tick(Jog())
    _press(trial, Jog(approach.velocity))
    return trial


def _twist(rig: GateRig, obstacle: str, approach: Approach) -> GateTrial:
    """Move the tool straight to where the run would have put it, and on."""
    config = rig.config
    trial = rig.trial_among_obstacles(f"a twist at '{obstacle}'", approach.start)
    contact = approach.start + approach.duration * approach.velocity
    near = approach.start + 0.6 * approach.duration * approach.velocity
    _run_up(trial, approach, until=lambda: bool((trial.q - near) @ approach.velocity > 0))
    motion = config.arm.jacobian(contact) @ approach.velocity
    twist = Twist(motion[:3], motion[3:] if rig.resolver.is_full_rank else np.zeros(3))
    trial.run(_LONGEST_TWIST, twist, until=lambda: _is_held_back(trial))
    _press(trial, twist)
    return trial


def _start_beside(rig: GateRig, obstacle: str, q: Array, approach: Approach) -> GateTrial:
    """Enable the drives where a run ended. No guard can prevent the sag that follows."""
    trial = rig.trial_among_obstacles(f"enabling the drives beside '{obstacle}'", q)
    trial.run(_RINGING_TIME, Jog(approach.velocity))
    return trial


def _sag_twice(rig: GateRig) -> list[GateTrial]:
    """Enable the drives twice over, at the clearance, where they sag the most.

    Until the arm has stood there, the supervisor does not know that sag. So the arm can end a
    move too low by all of it, and sink as far again if a fault is cleared at once.
    """
    trials = []
    for obstacle, q in poses_of_deepest_sag(rig):
        name = f"enabling the drives twice beside '{obstacle}'"
        first = rig.trial_among_obstacles(name, q)
        trials += [first, rig.trial_among_obstacles(name, first.q)]
    return trials


def _run_up(trial: GateTrial, approach: Approach, until: Callable[[], bool] | None = None) -> None:
    """Gather speed along a run's line, until the supervisor brakes or the obstacle is reached."""
    config = trial.config
    ramp_time = _ramp_time(config, approach.velocity)
    for tick in range(math.ceil((approach.duration + ramp_time / 2) / config.period)):
        share = min((tick + 1) * config.period / ramp_time, 1.0)
        trial.tick(Jog(share * approach.velocity))
        if _is_held_back(trial) or (until and until()):
            break


def _ramp_time(config: Config, velocity: Array) -> float:
    return float((abs(velocity) / config.limits.acceleration).max())


def _press(trial: GateTrial, command: Jog | Twist) -> None:
    """Keep asking for a motion, and then let go and wait for the arm to stop."""
    trial.run(_PRESSING_TIME, command)
    trial.run(trial.config.safety.stop_time, Jog(), until=lambda: not trial.leading_speeds.any())
    trial.run(_RINGING_TIME, Jog())


def _is_held_back(trial: GateTrial) -> bool:
    return bool(obstacle_in_the_way(trial.bench.status))
