"""The numbers that fill the hardware test plan. Its words are in the template."""

from __future__ import annotations

import math

import numpy as np

from armwright.controllers.settings import is_built_in
from armwright.description.drivetrain import OwnDrive
from armwright.mechanics import Arm
from armwright.mechanics.arm import description_of
from armwright.motion import Job, Move
from armwright.motion.job import job_plan
from armwright.motion.step import step_words
from armwright.simulation.gears import is_flexible
from armwright.simulation.job_steps import setups_by_step
from armwright.simulation.setup import Setup
from armwright.type_aliases import Array
from armwright.verification import drivetrains
from armwright.verification.case_result import CaseResult, case_of
from armwright.verification.display_units import unit_of
from armwright.verification.judged_study import JudgedStudy
from armwright.verification.matrix import worst_cells
from armwright.verification.remedies.symptoms import crossover, stands_still
from armwright.verification.report.force_plan import force_plan
from armwright.verification.report.tables import Column, Table, by_joint
from armwright.verification.report.trip_thresholds import Trips, encoder_counts, top_speed, trips

_MOST_LOADS = 3


def hardware_plan(result: JudgedStudy) -> dict[str, object]:
    """Return the plan's figures and tables, by the names that its template uses."""
    # The plan describes the design, not the cases that are meant to fail.
    cases = [case for case in result.cases if not case.expect_failure] or list(result.cases)
    main = next((case for case in cases if not case.faults), cases[0])
    setup = case_of(main).setup
    plants = [case_of(case).setup.plant for case in cases]
    omega = setup.controller.settings.get("omega") if is_built_in(setup.controller.law) else None
    safety = trips(cases)
    joints = setup.true_joints()
    drives = drivetrains.drives_of(setup)
    return {
        "case": main.name,
        "command": setup.output,
        "drive_types": {"own" if isinstance(drive, OwnDrive) else drive.type for drive in drives},
        "has_flexible_gears": any(map(is_flexible, joints)),
        "has_losses": any(map(drivetrains.has_losses, joints)),
        "has_ratings": bool(np.isfinite(drivetrains.rated_torques(setup)).any()),
        "lags": any(joint.motor and joint.motor.current_bandwidth for joint in joints),
        "rate": setup.loop.rate,
        "delay": setup.loop.delay,
        "payload": setup.plant.payload,
        "payloads": sorted({plant.payload for plant in plants}),
        "frictions": sorted({float(x) for plant in plants for x in np.ravel(plant.friction_scale)}),
        "is_a_job": setup.job is not None,
        "parts": _parts_in_words(cases),
        "duration": setup.move.duration,
        "stands_still": stands_still(setup.move),
        "trip_notes": safety.notes,
        "crossover": crossover(main) if math.isfinite(crossover(main)) else None,
        "is_rigid": setup.plant.flexibility is None,
        "omega": None if omega is None else float(np.max(omega)),
        "drives": _drives_table(setup),
        "gravity": _gravity_table(setup),
        "model": _model_table(main),
        "feedforward": _feedforward_table(main),
        "production": _production_table(cases),
        "forces": force_plan(cases, main),
        "safety": _safety_table(setup.arm, safety),
    }


def _halfway(move: Move) -> Array:
    if move.duration:
        return move.at(move.duration / 2).q
    return (move.start + move.target) / 2


def _coulomb_friction(arm: Arm) -> Column:
    """Return each joint's friction in the direction that has more."""
    joints = description_of(arm).free_joints
    return Column(np.array([max(joint.friction) for joint in joints]), "torque")


def _drives_table(setup: Setup) -> Table:
    limits = drivetrains.torque_limits(setup)
    encoder = encoder_counts(setup)
    columns = {"Torque limit": Column(limits, "torque")}
    if setup.output == "torque":
        columns["Test torque, 10 % of it"] = Column(limits / 10, "torque")
    columns["One encoder count"] = Column(np.where(encoder > 0, encoder, np.nan), "position")
    return by_joint(setup.arm, columns)


def _parts_in_words(cases: list[CaseResult]) -> list[str]:
    """Return each part that any case carries, with its mass. A part may have one in each case."""
    words = []
    for job in filter(None, (case_of(case).setup.job for case in cases)):
        for held in job_plan(job).held:
            words += [f"“{name}” of {float(job.parts[name].mass):.3g} kg" for name in held]
    return list(dict.fromkeys(words))


def _gravity_in_a_job(setup: Setup, job: Job) -> dict[str, Array]:
    """Return the torque at the start, and at the hardest target with each of the hardest loads."""
    plan = job_plan(job)
    hardest: dict[tuple[str, ...], tuple[float, str, Array]] = {}
    arms: dict[tuple[str, ...], Arm] = {}
    for step, held, of_step in zip(plan.steps, plan.held, setups_by_step(setup), strict=True):
        if held not in arms:
            arms[held] = of_step.true_arm()
        torque = arms[held].gravity_torque(of_step.move.target)
        size = float(np.linalg.norm(torque))
        if held not in hardest or size > hardest[held][0]:
            load = ", ".join(f"“{name}”" for name in held) or "no part"
            hardest[held] = (size, f"After the job's {step_words(step.name)}, with {load}", torque)
    by_size = sorted(hardest.values(), key=lambda each: each[0])
    at_start = setup.true_arm().gravity_torque(job.start)
    of_loads = {heading: torque for _, heading, torque in by_size[-_MOST_LOADS:]}
    return {"At start, with no part": at_start, **of_loads}


def _gravity_table(setup: Setup) -> Table:
    move = setup.move
    if isinstance(move, Job):
        torques = _gravity_in_a_job(setup, move)
    else:
        poses = {"start": move.start, "halfway": _halfway(move), "target": move.target}
        torques = {f"At {name}": setup.true_arm().gravity_torque(q) for name, q in poses.items()}
    columns = {heading: Column(torque.round(9), "torque") for heading, torque in torques.items()}
    columns["Coulomb friction"] = _coulomb_friction(setup.arm)
    return by_joint(setup.arm, columns)


def _model_table(result: CaseResult) -> Table:
    setup = case_of(result).setup
    arm = setup.arm
    move = setup.move
    if isinstance(move, Job):
        task = "Job"
        where = "at start"
        pose = move.start
    else:
        task = "Move"
        where = "halfway"
        pose = _halfway(move)
    columns = {
        f"Inertia {where}, unloaded": Column(np.diag(arm.mass_matrix(pose)), "inertia"),
        "Of which armature": Column(arm.armature, "inertia"),
        "Coulomb friction": _coulomb_friction(arm),
        "Viscous friction": Column(arm.damping, "damping"),
        f"{task}'s top speed": Column(top_speed(result), "velocity"),
    }
    return by_joint(arm, columns)


def _feedforward_table(result: CaseResult) -> Table:
    case = case_of(result)
    arm = case.setup.arm
    no_value = np.full(len(arm.joint_names), np.nan)
    metrics = {
        "Required torque": "required_torque",
        "Peak demand": "peak_torque",
        "Tracking error": "tracking_error",
    }
    columns = {
        heading: Column(result.metrics.get(name, no_value), case.metrics[name].quantity)
        for heading, name in metrics.items()
    }
    if np.isfinite(drivetrains.rated_torques(case.setup)).any():
        rms = drivetrains.built_in_values(case, result.run, "rms_torque")
        columns["RMS torque"] = Column(rms, "torque")
    return by_joint(arm, columns)


def _production_table(cases: list[CaseResult]) -> Table:
    rows = []
    for case in cases:
        for index, cell in enumerate(worst_cells(case).values()):
            name = case.name if index == 0 else ""
            requirement = f"{cell.requirement} {cell.where}".strip()
            rows.append([name, requirement, cell.joint, cell.limit, cell.value])
    return Table(["Case", "Requirement", "Worst joint", "Limit", "Simulated"], rows)


def _safety_table(arm: Arm, safety: Trips) -> Table:
    ranges = []
    for j, (low, high) in enumerate(arm.range):
        unit = unit_of("angle", arm, j).symbol
        is_bounded = math.isfinite(high - low)
        ranges.append(f"{low:.4g} to {high:.4g} {unit}" if is_bounded else "none given")
    columns: dict[str, Column | list[str]] = {
        "Range": ranges,
        "Following-error trip": Column(safety.following_error, "position"),
        "Speed trip": Column(safety.speed, "velocity"),
        "Torque clamp": Column(safety.torque, "torque"),
    }
    return by_joint(arm, columns)
