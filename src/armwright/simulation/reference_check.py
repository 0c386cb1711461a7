"""Whether a move asks for more speed or acceleration than the arm is rated for."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from armwright.mechanics import Arm
from armwright.motion import Job, Move
from armwright.motion.job import job_plan
from armwright.motion.peaks import rate_peaks
from armwright.motion.planner import least_duration
from armwright.simulation.faults import Fault
from armwright.simulation.job_steps import schedule_of
from armwright.simulation.setup import Setup
from armwright.type_aliases import Array

ALLOWED = 1 + 1e-6  # Of a limit, so that a move which is planned right up to it passes.


def is_too_fast(setup: Setup) -> Array:
    """Return, for each run of a batch, whether it has a `reference_fault`."""
    if isinstance(setup.move, Job):  # Its steps are the same in every run.
        return np.array(reference_fault(setup) is not None)
    if _is_unchecked(setup.move, setup.arm):
        return np.array(False)
    velocity, acceleration = rate_peaks(setup.move)
    excess = np.maximum(
        velocity.value / setup.arm.max_velocity, acceleration.value / setup.arm.max_acceleration
    )
    return excess.max(axis=-1) > ALLOWED


def reference_fault(setup: Setup) -> Fault | None:
    """Return the fault of a move that asks for more than the arm is rated for."""
    if not isinstance(setup.move, Job):
        return _fault_of_move(setup.move, setup.arm)
    plan = job_plan(setup.move)
    for step, move, start_time in zip(plan.steps, plan.moves, plan.times, strict=False):
        if fault := _fault_of_move(move, setup.arm):
            return replace(fault, time=float(start_time) + fault.time, step=step.name)
    return None


def asked_speeds(setup: Setup) -> list[Array]:
    """Return, for each simulated step, the greatest speed that its reference asks of each joint.

    A move whose numbers vary has a row of them for each run.
    """
    still = np.zeros(len(setup.arm.joint_names))
    peaks = [still if move.profile == "step" else rate_peaks(move)[0].value for move in setup.moves]
    return peaks if setup.job is None else [peaks[number] for number in schedule_of(setup).numbers]


def _fault_of_move(move: Move, arm: Arm) -> Fault | None:
    if _is_unchecked(move, arm):
        return None
    velocity, acceleration = rate_peaks(move)
    for name, peak, limit in (
        ("velocity", velocity, arm.max_velocity),
        ("acceleration", acceleration, arm.max_acceleration),
    ):
        excess = peak.value / limit
        j = int(np.argmax(excess))
        if excess[j] > ALLOWED:
            needed = _rounded_up(float(least_duration(move, arm)))
            reason = (
                f"the move needs {needed:g} s to keep to the arm's limits: the {name} limit of "
                f"'{arm.joint_names[j]}' is {limit[j]:g}, and it asks for {peak.value[j]:.4g}"
            )
            return Fault("reference", reason, arm.joint_names[j], float(peak.t[j]))
    return None


def _is_unchecked(move: Move, arm: Arm) -> bool:
    limits = [arm.max_velocity, arm.max_acceleration]
    return move.profile == "step" or bool(np.isinf(limits).all())


def _rounded_up(value: float) -> float:
    """Round up to four digits, so that the figure in a message is enough."""
    unit = 10.0 ** (math.floor(math.log10(value)) - 3)
    return math.ceil(value / unit - 1e-9) * unit
