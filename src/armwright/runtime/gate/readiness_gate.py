"""The gate: every check, on both simulated drivers."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import replace

from armwright.files.input_record import InputFiles
from armwright.mechanics.arm import inputs_of
from armwright.runtime.config import Config, as_config
from armwright.runtime.drivers.driver_types import SIMULATED
from armwright.runtime.gate import dropout_checks, motion_checks, stop_checks
from armwright.runtime.gate.probe import Rig
from armwright.runtime.gate.results import Finding, GateCheck, GateResult
from armwright.runtime.supervisor.supervisor import Supervisor

_REAL_DRIVES = (
    "the gate simulates ideal drives, and not this file's `driver`. Real ones take longer to stop, "
    "and brake in a dropout only if they are set up for it. The manual's hardware page gives the "
    "margin to leave under `safety.stop_time`"
)


def run_gate(
    config: Config | str | os.PathLike[str] | None = None,
    *,
    progress: Callable[[str, int, int], None] | None = None,
) -> GateResult:
    """Drive the real supervisor on a simulated clock, and measure on the simulated arm.

    Writes nothing. `progress` is called with a stage's name, the steps done, and their number.
    """
    with InputFiles().recording():
        config = as_config(config)
    inputs = InputFiles([config.path, *inputs_of(config.arm), *config.driver.inputs])
    modes = tuple(dict.fromkeys(("joint", *config.modes.enabled)))  # The checks jog single joints.
    driven = replace(config, modes=replace(config.modes, enabled=modes))
    supervisor = Supervisor(driven)
    rigs = [Rig(driven, supervisor, engine) for engine in SIMULATED]
    found = {rig.engine: _findings(rig, progress or (lambda *_: None)) for rig in rigs}
    checks = {}
    for name, (limit, unit) in _limits(config).items():
        drivers = {
            engine: Finding(float(f[name].value), bool(f[name].passed), f[name].detail)
            for engine, f in found.items()
        }
        sign = -1 if name == "self_collision" else 1
        worst = max(drivers.values(), key=lambda f: (not f.passed, sign * f.value))
        relation = ">" if sign < 0 else "<="
        checks[name] = GateCheck(
            name, worst.value, limit, worst.passed, unit, relation, worst.detail, drivers
        )
    omitted = config.arm.clearance(config.gate.start).omitted
    notices = (*config.arm.warnings, *(f"self-collision leaves out {what}" for what in omitted))
    if config.driver.type not in SIMULATED:
        notices += (_REAL_DRIVES,)
    probes = {rig.engine: rig.probes for rig in rigs}
    return GateResult(checks, notices, config, probes, inputs)


def _limits(config: Config) -> dict[str, tuple[float, str]]:
    given = config.gate.limits
    return {
        "poses": (0, ""),
        "self_collision": (0.0, "m"),
        "position_error": (given["position_error"], "m"),
        "orientation_error": (given["orientation_error"], "rad"),
        "joint_range": (1.0, "share"),
        "velocity": (motion_checks.VELOCITY_TOLERANCE, "share"),
        "acceleration": (motion_checks.ACCELERATION_TOLERANCE, "share"),
        "estop_time": (config.safety.stop_time, "s"),
        "estop_latch": (stop_checks.STILL, "rad"),
        "watchdog": (round(given["watchdog"] + 2 * config.period, 9), "s"),
        "disconnect": (config.period, "s"),
        "dropout_velocity": (dropout_checks.VELOCITY_TOLERANCE, "share"),
        "dropout_acceleration": (dropout_checks.ACCELERATION_TOLERANCE, "share"),
        "unreachable": (stop_checks.STILL, "rad"),
        "out_of_limit": (stop_checks.RECOVERY, "share"),
        "latency": (given["latency"], "s"),
        "unpowered": (0, ""),
    }


def _findings(rig: Rig, progress: Callable[[str, int, int], None]) -> dict[str, Finding]:
    stages = (
        motion_checks.visit_poses,
        motion_checks.press_the_limits,
        stop_checks.estop,
        stop_checks.silence,
        dropout_checks.dropouts,
        stop_checks.latency,
        stop_checks.unreachable,
        stop_checks.out_of_limit,
        stop_checks.unpowered,
        motion_checks.judge_the_logs,
    )
    found: dict[str, Finding] = {}
    for done, stage in enumerate(stages):
        progress(rig.engine, done, len(stages))
        found |= stage(rig)
    return found
