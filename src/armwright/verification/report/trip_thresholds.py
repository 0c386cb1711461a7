"""The hardware test plan's trip thresholds: above normal operation, and within the limits."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from armwright.controllers import Admittance
from armwright.description.drivetrain import Servo, Stepper
from armwright.mechanics import Arm
from armwright.motion import Move
from armwright.motion.peaks import rate_peaks
from armwright.simulation.setup import Setup
from armwright.type_aliases import Array
from armwright.verification import drivetrains
from armwright.verification.case_result import CaseResult, case_of
from armwright.verification.contact_findings import has_a_press
from armwright.verification.display_units import rounded
from armwright.verification.remedies.symptoms import poses_along
from armwright.verification.report.spans import step_limits, step_spans

_LEAST_ERROR = {"revolute": 5e-3, "prismatic": 5e-4}
_LEAST_SPEED = {"revolute": 5e-2, "prismatic": 5e-3}
_SIGMAS = 6  # Gaussian noise exceeds this many standard deviations about once a week at 1 kHz.
_UNKNOWN_ERROR = 0.02  # The error assumed for an abnormal run, as a fraction of its travel.


@dataclass(frozen=True)
class Trips:
    """The trip thresholds in SI, with a value for each joint, and cautions about them."""

    following_error: Array
    speed: Array
    torque: Array
    notes: list[str]


def trips(cases: Sequence[CaseResult]) -> Trips:
    """Return thresholds that none of these cases trips, as far as the arm's limits allow."""
    arms = [case_of(case).setup.arm for case in cases]
    error = np.max([_error_trip(case) for case in cases], axis=0)
    speed = np.max([_speed_trip(case) for case in cases], axis=0)
    measured_speed = np.max([_top_measured_speed(case) for case in cases], axis=0)
    most_error = _rounded_down(np.min([_largest_error_trip(arm) for arm in arms], axis=0))
    most_speed = _rounded_down(np.min([arm.max_velocity for arm in arms], axis=0))
    setups = [case_of(case).setup for case in cases]
    torque_limits = [arm.max_torque for arm in arms] + list(map(drivetrains.torque_limits, setups))
    most_torque = _rounded_down(np.min(torque_limits, axis=0))
    notes = []
    if any(_is_abnormal(case) for case in cases):
        notes.append(
            "A run that has a fault, or fails with clipped torque, says nothing about normal "
            "running, so its trips come from its move and its requirements. "
            "Run the study again once the design passes."
        )
    if joints := _joint_list(arms[0], error / 2 > most_error):
        notes.append(
            f"The error of {joints} will set off its trip, which is held to half of the joint's "
            "range. Make a smaller step, or a smooth move."
        )
    if joints := _joint_list(arms[0], measured_speed > most_speed):
        notes.append(
            f"The measured speed of {joints} can set off its trip, which is held to the joint's "
            "limit. Slow the move, or filter the speed that the trip sees."
        )
    if joints := _joint_list(arms[0], np.isinf(most_torque)):
        notes.append(
            f"The arm gives no torque limit for {joints}. Take it from the drive's rating."
        )
    drives = [drivetrains.drives_of(setup) for setup in setups]
    is_stepper = np.any([[isinstance(drive, Stepper) for drive in row] for row in drives], axis=0)
    if joints := _joint_list(arms[0], is_stepper):
        notes.append(
            f"A stepper ({joints}) does not know when it loses steps. Its trips need an encoder "
            "of their own, and its clamp is the driver's current setting."
        )
    notes += _notes_on_forces(setups)
    return Trips(np.minimum(error, most_error), np.minimum(speed, most_speed), most_torque, notes)


def _notes_on_forces(setups: Sequence[Setup]) -> list[str]:
    notes = []
    if any(setup.has_forces for setup in setups):
        notes.append(
            "The trips allow for how far and how fast the study's forces move the arm, so they do "
            "not detect a collision of that size. Nor does the torque clamp limit the force on "
            "what the tool touches. Where that can hurt, add a trip on the force."
        )
    if any(setup.controller.law is Admittance for setup in setups):
        notes.append(
            "The following error is taken from the reference, and not from the setpoint that "
            "admittance sends. A drive's own trip sees only the setpoint, so it does not notice "
            "that the arm gives way."
        )
    if any(map(has_a_press, setups)):
        notes.append(
            "If the surface is missing, a step that presses keeps moving the tool along its force. "
            "Prove at a low force that the following-error trip stops it in time."
        )
    return notes


def encoder_counts(setup: Setup) -> Array:
    """Return the size of each joint's coarsest count: the loop's, or its servo's own."""
    drives = drivetrains.drives_of(setup)
    of_servos = [drive.encoder if isinstance(drive, Servo) else 0.0 for drive in drives]
    return np.maximum(setup["loop.encoder"], np.array(of_servos))


def top_speed(case: CaseResult) -> Array:
    """Return each joint's top speed, from the run or, if that is abnormal, from the move."""
    if not _is_abnormal(case):
        return case.run.metrics["peak_velocity"]
    return np.max([_planned_speed(move) for move in case_of(case).setup.moves], axis=0)


def _planned_speed(move: Move) -> Array:
    if not move.length:
        return np.zeros(len(move.start))
    if not move.duration:  # A smooth move in the step's time peaks at about twice its mean speed.
        return 2 * abs(move.target - move.start) / move.settle
    velocity, _ = rate_peaks(move)
    return velocity.value


def _is_abnormal(case: CaseResult) -> bool:
    """Return whether the run has a fault, or failed with its torque clipped."""
    was_clipped = bool(np.any(case.run.metrics["saturation_time"] > 0))
    return bool(case.faults) or case.run.has_stopped or (was_clipped and not case.passed)


def _error_trip(case: CaseResult) -> Array:
    """Return twice the normal error, raised above the encoder's quantisation and noise."""
    setup = case_of(case).setup
    least = np.array([_LEAST_ERROR[kind] for kind in setup.arm.joint_types])
    jitter = encoder_counts(setup) + _SIGMAS * setup["loop.noise"]
    error = _following_error(case)
    return np.maximum(2 * np.maximum(error, 2 * jitter), least)


def _following_error(case: CaseResult) -> Array:
    """Return the largest distance from the reference that is normal for each joint."""
    setup = case_of(case).setup
    # One trip serves a whole job, so it must allow what the loosest step allows.
    joints = range(len(setup.arm.joint_names))
    by_step = [step_limits(case_of(case), "tracking_error", j) for j in joints]
    limits = np.array(by_step)[:, step_spans(setup).numbers]
    allowed = np.fmax.reduce(limits, axis=1)
    if _is_abnormal(case):
        observed = np.max([_assumed_error(move) for move in setup.moves], axis=0)
    else:
        observed = abs(setup.move.at(case.run.t).q - case.run.q).max(axis=0)
    if _is_abnormal(case) or "tracking_error" in case.failures:
        # An error that fails its requirement is what the trip is there to catch.
        return np.where(np.isnan(limits).any(axis=1), np.fmax(allowed, observed), allowed)
    return np.fmax(allowed, observed)


def _assumed_error(move: Move) -> Array:
    travel = np.ptp(poses_along(move), axis=0)
    return _UNKNOWN_ERROR * travel if move.duration else travel


def _largest_error_trip(arm: Arm) -> Array:
    """Return half of each joint's range, and at most half a turn."""
    half_range = (arm.range[:, 1] - arm.range[:, 0]) / 2
    is_revolute = np.array([kind == "revolute" for kind in arm.joint_types])
    return np.where(is_revolute, np.minimum(half_range, math.pi), half_range)


def _speed_trip(case: CaseResult) -> Array:
    """Return 20 % more than the top speed, raised above the encoder's quantisation and noise."""
    setup = case_of(case).setup
    least = np.array([_LEAST_SPEED[kind] for kind in setup.arm.joint_types])
    return np.maximum(1.2 * top_speed(case) + 2 * _speed_ripple(setup), least)


def _top_measured_speed(case: CaseResult) -> Array:
    return top_speed(case) + _speed_ripple(case_of(case).setup)


def _speed_ripple(setup: Setup) -> Array:
    """Return the ripple that one encoder count and the noise add to the filtered velocity."""
    loop = setup.loop
    gain = 1.0 if loop.velocity_filter is None else loop.velocity_filter
    deviation = setup["loop.noise"] * math.sqrt(2 / (2 - gain))
    return gain * loop.rate * (encoder_counts(setup) + _SIGMAS * deviation)


def _rounded_down(limits: Array) -> Array:
    """Round down to the three digits that the plan shows, so that none exceeds its limit."""
    return np.array([rounded(limit, math.floor, digits=3) for limit in limits])


def _joint_list(arm: Arm, mask: Array) -> str:
    return ", ".join(arm.joint_names[j] for j in np.flatnonzero(mask))
