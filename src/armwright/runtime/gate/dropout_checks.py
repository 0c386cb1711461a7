"""The gate's check of a link that drops out for less than the drives' time-out."""

from __future__ import annotations

import math

import numpy as np

from armwright.runtime.config import Config
from armwright.runtime.gate.checks import Finding
from armwright.runtime.gate.trial import GateRig, GateTrial
from armwright.type_aliases import Array

_RECOVERY_TIME = 0.1  # Seconds to keep watching after the arm has had time to regain its speed.


def dropouts(rig: GateRig) -> dict[str, Finding]:
    """Drop the link to the drives several times, while each joint is jogged at full speed."""
    config = rig.config
    speeds = []
    accelerations = []
    details = []
    for joint, name in enumerate(config.arm.joint_names):
        trial, jog = rig.trial_at_speed("dropouts", joint, fraction=1.0, is_judged=False)
        for gap in _gaps(config):
            trial.marked_time = trial.time
            trial.bench.driver.is_connected = False
            trial.run(gap, jog)
            trial.bench.driver.is_connected = True
            trial.run(min(gap, config.safety.stop_time) + config.driver.delay + _RECOVERY_TIME, jog)
            details.append(f"'{name}' at full speed, with the line down for {1000 * gap:.3g} ms")
            speed, acceleration = _peaks_since_the_mark(trial)
            speeds.append(speed)
            accelerations.append(acceleration)
    limits = config.limits
    arm = config.arm
    findings: dict[str, Finding] = {}
    for check, peaks, limit, own_limit in (
        ("dropout_velocity", speeds, limits.velocity, arm.max_velocity),
        ("dropout_acceleration", accelerations, limits.acceleration, arm.max_acceleration),
    ):
        share, detail = max(zip(np.max(np.array(peaks) / limit, axis=1), details, strict=True))
        findings |= rig.judge_overshoot(check, share, detail, np.max(peaks, axis=0) / own_limit)
    return findings


def _gaps(config: Config) -> list[float]:
    """Return one tick, the longest gap that does not latch, and the longest that keeps power."""
    safety = config.safety
    powered_ticks = math.floor(safety.drive_timeout / config.period + 1e-6) - 1
    unlatched_ticks = math.floor(safety.feedback_timeout / config.period + 1e-6) - 1
    ticks = {1, min(unlatched_ticks, powered_ticks), powered_ticks}
    return [count * config.period for count in sorted(ticks)]


def _peaks_since_the_mark(trial: GateTrial) -> tuple[Array, Array]:
    """Return each joint's peak speed and acceleration."""
    log = trial.log()
    speed = log.speed[log.t >= trial.marked_time].max(axis=0)
    acceleration = log.acceleration[log.t > trial.marked_time].max(axis=0)
    return np.nan_to_num(speed, nan=1e9), np.nan_to_num(acceleration, nan=1e9)  # So that NaN fails.
