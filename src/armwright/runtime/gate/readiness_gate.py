"""The gate: every check, on both simulated drivers."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from armwright.files.input_record import InputFiles
from armwright.mechanics.arm import inputs_of
from armwright.runtime.config import Config, as_config
from armwright.runtime.drivers.driver_types import SIMULATED
from armwright.runtime.drivers.drivetrains import has_drivetrain
from armwright.runtime.gate import (
    advice,
    drive_checks,
    dropout_checks,
    limit_checks,
    obstacle_checks,
    pose_checks,
    stop_checks,
)
from armwright.runtime.gate.approaches import Surroundings
from armwright.runtime.gate.checks import Finding, GateCheck
from armwright.runtime.gate.criteria import Criterion, criteria_of
from armwright.runtime.gate.results import GateResult, GateRun
from armwright.runtime.gate.trial import GateRig
from armwright.runtime.supervisor.supervisor import Supervisor
from armwright.runtime.surroundings import obstacles_of, without_obstacles
from armwright.type_aliases import FilePath

_REAL_DRIVES = (
    "the gate simulates ideal drives, and not this file's `driver`. Real ones take longer to stop, "
    "and brake in a dropout only if they are set up for it. The manual's hardware page gives the "
    "margin to leave under `safety.stop_time`"
)
_REAL_DRIVER = (
    "the gate simulates the drives in the arm's file, and not this file's `driver`. Real ones "
    "brake in a dropout only if they are set up for it. The manual's hardware page gives the "
    "margin to leave under `safety.stop_time`"
)

_STAGES = (
    pose_checks.visit_poses,
    limit_checks.press_the_limits,
    stop_checks.estop,
    stop_checks.loss_of_input,
    dropout_checks.dropouts,
    stop_checks.latency,
    stop_checks.unreachable,
    limit_checks.out_of_limit,
    stop_checks.unpowered,
    obstacle_checks.drive_at_obstacles,
    limit_checks.judge_the_logs,  # Last, since it checks what the other stages logged.
)


def run_gate(
    config: Config | FilePath | None = None,
    *,
    progress: Callable[[str, int, int], None] | None = None,
) -> GateResult:
    """Check that a configuration is ready for teleoperation.

    The real supervisor drives both simulated drivers on a simulated clock, and each figure is
    measured on the simulated arm. No hardware is touched, and no file is written.

    Args:
        config: A teleoperation file, loaded or as a path. The default is the rover arm.
        progress: Called before each stage with the driver's name, the number of stages done on it,
            and the number of stages.

    Returns:
        Each check's value and verdict.

    Raises:
        InputError: The file is wrong.

    Example:
        >>> from armwright.runtime import load_config, run_gate
        >>> run_gate(load_config(set={"safety.unpowered.elbow": "falls"})).summary
        '1 of 17 checks fail: unpowered.'
    """
    with InputFiles().recording():
        config = as_config(config)
    criteria = criteria_of(config)
    rigs = rigs_for(config)
    findings = {rig.engine: _findings(rig, progress) for rig in rigs}
    checks = {}
    for name, criterion in criteria.items():
        by_driver = {engine: findings[engine][name] for engine in SIMULATED}
        checks[name] = _check(name, criterion, by_driver)
    # Only now has a drive's class been run, and its imports been read.
    inputs = InputFiles([config.path, *inputs_of(config.arm), *config.driver.inputs])
    run = GateRun(config, inputs, trials={rig.engine: rig.featured for rig in rigs})
    notices = (*_notices(config, checks), *obstacle_checks.obstacle_notices(rigs[0]))
    return GateResult(checks, notices, run)


def rigs_for(config: Config) -> list[GateRig]:
    """Return a rig for each simulated driver."""
    modes = tuple(dict.fromkeys(("joint", *config.modes.enabled)))  # The checks jog single joints.
    driven = replace(config, modes=replace(config.modes, enabled=modes))
    supervisor = Supervisor(replace(driven, arm=without_obstacles(config.arm)))
    guarded = None
    surroundings = None
    if obstacles_of(config.arm):
        guarded = Supervisor(driven)
        surroundings = Surroundings(config)
    criteria = criteria_of(config)
    return [
        GateRig(driven, supervisor, engine, criteria, guarded, surroundings) for engine in SIMULATED
    ]


def _findings(rig: GateRig, progress: Callable[[str, int, int], None] | None) -> dict[str, Finding]:
    findings: dict[str, Finding] = {}
    stages = [x for x in _STAGES if rig.surroundings or x is not obstacle_checks.drive_at_obstacles]
    for done, stage in enumerate(stages):
        if progress:
            progress(rig.engine, done, len(stages))
        findings |= stage(rig)
    findings |= drive_checks.judge_the_drives(rig)
    return {name: advice.explained(rig.config, name, found) for name, found in findings.items()}


def _check(name: str, criterion: Criterion, drivers: dict[str, Finding]) -> GateCheck:
    """Summarize a check by its worst finding: a failure first, and then the smallest margin."""
    sign = 1 if criterion.relation == "<=" else -1
    worst = max(drivers.values(), key=lambda finding: (not finding.passed, sign * finding.value))
    return GateCheck(
        name=name,
        value=worst.value,
        limit=criterion.limit,
        passed=worst.passed,
        unit=criterion.unit,
        relation=criterion.relation,
        detail=worst.detail,
        drivers=drivers,
    )


def _notices(config: Config, checks: dict[str, GateCheck]) -> tuple[str, ...]:
    notices = list(config.arm.warnings)
    for omitted in config.arm.clearance(config.gate.start).omitted:
        notices.append(f"self-collision leaves out {omitted}")
    notices += drive_checks.drive_notices(config)
    notices += advice.loosening_notices(config)
    notices += advice.overshoot_notices(config, checks)
    if config.driver.type not in SIMULATED:
        notices.append(_REAL_DRIVER if has_drivetrain(config.arm) else _REAL_DRIVES)
    return tuple(notices)
