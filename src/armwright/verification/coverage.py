"""What a verdict does not cover: the faults that a study waives, and checks that can't be made."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from armwright.description.drivetrain import Stepper
from armwright.errors import quoted
from armwright.motion.job import has_a_jump
from armwright.simulation import Fault, Run
from armwright.verification import drivetrains
from armwright.verification.case import Case
from armwright.verification.contact_findings import has_a_press, touched_surfaces
from armwright.verification.job_coverage import collision_gaps, loads_never_simulated

_MOST_NAMED = 3  # More cases than this are counted, and not named.
_OF_CLIPPING = ("speed_torque_reserve", "saturation_time")


class CoverageGap(NamedTuple):
    """A check that was waived or could not be made, and why."""

    check: str
    reason: str

    def __str__(self) -> str:
        return f"{self.check}: {self.reason}"


def find_gaps(
    case: Case,
    waived: Sequence[Fault] = (),
    why_no_margins: str | None = None,
    run: Run | None = None,
) -> tuple[CoverageGap, ...]:
    """Return what a case leaves unchecked. `waived` has the waived faults that occurred.

    Without a `run`, the gaps are those of all the runs that a campaign makes of the case.
    """
    gaps = []
    for kind in case.waived:
        occurred = "; ".join(str(fault) for fault in waived if fault.kind == kind)
        gaps.append(CoverageGap(kind, f"waived, and {occurred}" if occurred else "waived"))
    if why_no_margins:
        gaps.append(CoverageGap("margins", why_no_margins))
    else:
        gaps += _gaps_of_the_linear_analysis(case)
    gaps += _gaps_of_many_runs(case) if run is None else _gaps_of_the_motors(case, run)
    gaps += _gaps_of_unrated_motors(case)
    gaps += _gaps_of_the_contact(case, run)
    gaps += _gaps_of_the_required_torque(case, run)
    gaps += _gaps_of_the_detection(case, run)
    arm = case.setup.arm
    if has_a_jump(case.setup.move) and np.isfinite(arm.max_acceleration).any():
        reason = "a step (`profile: step`) has no acceleration to compare with max_acceleration"
        gaps.append(CoverageGap("reference", reason))
    limits = zip(arm.joint_names, arm.max_velocity, strict=True)
    if unlimited := [name for name, limit in limits if math.isinf(limit)]:
        gaps.append(
            CoverageGap("speed", f"the arm gives no max_velocity for {', '.join(unlimited)}")
        )
    gaps += [CoverageGap("collision", reason) for reason in collision_gaps(case.setup, run)]
    gaps += [CoverageGap("grasp", reason) for reason in loads_never_simulated(case.setup)]
    return tuple(gaps)


def _gaps_of_the_linear_analysis(case: Case) -> list[CoverageGap]:
    joints = case.setup.true_joints()
    left_out = []
    if names := [joint.name for joint in joints if drivetrains.has_backlash(joint)]:
        left_out.append(f"the backlash of {', '.join(names)}")
    if names := [joint.name for joint in joints if drivetrains.has_losses(joint)]:
        left_out.append(f"the gear losses of {', '.join(names)}")
    if not left_out:
        return []
    return [CoverageGap("margins", f"the linear analysis leaves out {' and '.join(left_out)}")]


def _gaps_of_the_contact(case: Case, run: Run | None) -> list[CoverageGap]:
    """Return the surfaces that no margin was taken on. A press that meets none is a fault."""
    if run is None:
        if not case.setup.surfaces or has_a_press(case.setup):
            return []
        reason = "no step presses, so a run may pass without touching a surface"
        return [CoverageGap("contact", reason)]
    touched = [surface.name for surface in touched_surfaces(run)]
    names = [quoted(each.name) for each in case.setup.surfaces if each.name not in touched]
    if not names:
        return []
    reason = (
        f"the tool's tip never touches {' or '.join(names)}, so no force, stability or margin was "
        "taken in contact there"
    )
    return [CoverageGap("contact", reason)]


def _gaps_of_the_required_torque(case: Case, run: Run | None) -> list[CoverageGap]:
    """The inverse dynamics of the reference have no force from outside but a step's `press`."""
    left_out = []
    if case.setup.plant.forces:
        left_out.append("plant.forces")
    if _may_touch(case, run):
        left_out.append(
            "any contact force but `press`, such as that of a target inside a surface, of an "
            "impact or of friction"
        )
    reason = f"it leaves out {', and '.join(left_out)}; peak_torque includes every force"
    return [
        CoverageGap(name, reason)
        for name in ("required_torque", "torque_reserve")
        if left_out and name in case.limits and not case.metrics[name].is_custom
    ]


def _gaps_of_the_detection(case: Case, run: Run | None) -> list[CoverageGap]:
    name = "detection_time"
    is_required = name in case.limits and not case.metrics[name].is_custom
    if not (is_required and case.setup.plant.forces and _may_touch(case, run)):
        return []
    reason = "the tip's contact raises the residual too, so the alarm may not be the push's"
    return [CoverageGap(name, reason)]


def _may_touch(case: Case, run: Run | None) -> bool:
    """Return whether the tip touches a surface in a run, or can in one of a campaign's."""
    return bool(case.setup.surfaces if run is None else touched_surfaces(run))


def _gaps_of_the_motors(case: Case, run: Run) -> list[CoverageGap]:
    """Return the ratings that a run exceeds, where no requirement would fail it for that."""
    rms = drivetrains.built_in_values(case, run, "rms_torque")
    loads = rms / drivetrains.rated_torques(case.setup)
    reserves = drivetrains.built_in_values(case, run, "speed_torque_reserve")
    too_hot = []
    too_weak = []
    for joint, load, reserve in zip(case.setup.true_joints(), loads, reserves, strict=True):
        if load > 1 and not drivetrains.is_required(case, "rms_torque", joint.name):
            too_hot.append(f"{100 * load:.1f} % of the rated torque on '{joint.name}'")
        is_judged = any(drivetrains.is_required(case, name, joint.name) for name in _OF_CLIPPING)
        if reserve < 0 and drivetrains.has_motor(joint) and not is_judged:
            too_weak.append(f"'{joint.name}'")
    gaps = []
    if too_hot:
        reason = f"not required, and it is {', and '.join(too_hot)}"
        gaps.append(CoverageGap("rms_torque", reason))
    if too_weak:
        reason = f"not required, and the demand on {', '.join(too_weak)} leaves its motor's curve"
        gaps.append(CoverageGap("speed_torque_reserve", reason))
    return gaps


def _gaps_of_unrated_motors(case: Case) -> list[CoverageGap]:
    """A stepper draws the same current under any load, so it has no rating to exceed."""
    names = [
        joint.name
        for joint in case.setup.true_joints()
        if joint.motor is not None and joint.motor.rated_torque is None
        if not isinstance(joint.drive, Stepper)
        if not drivetrains.is_required(case, "rms_torque", joint.name)
    ]
    if not names:
        return []
    return [CoverageGap("rms_torque", f"the arm gives no rated_torque for {', '.join(names)}")]


def _gaps_of_many_runs(case: Case) -> list[CoverageGap]:
    """A campaign measures only what is required, so any of its runs might overheat a motor."""
    ratings = zip(case.setup.arm.joint_names, drivetrains.rated_torques(case.setup), strict=True)
    names = [
        name
        for name, rating in ratings
        if math.isfinite(rating) and not drivetrains.is_required(case, "rms_torque", name)
    ]
    if not names:
        return []
    reason = f"not required, so no run is held to the rated torque of {', '.join(names)}"
    return [CoverageGap("rms_torque", reason)]


def merge_gaps(by_case: Mapping[str, Iterable[str]]) -> list[str]:
    """Return each gap's text once. A gap that applies to only some cases names them."""
    cases_of: dict[str, list[str]] = {}
    for name, gaps in by_case.items():
        for gap in gaps:
            cases_of.setdefault(gap, []).append(name)
    lines = []
    for gap, names in cases_of.items():
        if len(names) == len(by_case):
            lines.append(gap)
        elif len(names) <= _MOST_NAMED:
            lines.append(f"{gap} (in {', '.join(names)})")
        else:
            lines.append(f"{gap} (in {len(names)} cases)")
    return lines
