"""The numbers that fill the hardware test plan. Its words are in the template."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from armwright.controllers.settings import is_built_in
from armwright.mechanics.arm import description_of
from armwright.verification.matrix import unit_of, worst_cells
from armwright.verification.remedies.symptoms import crossover, stands_still
from armwright.verification.report.tables import Table, by_joint
from armwright.verification.report.trips import top_speed, trips
from armwright.verification.requirements import METRICS
from armwright.verification.results import StudyResult


def hardware_plan(result: StudyResult) -> dict[str, Any]:
    # The plan describes the design, not the cases that are meant to fail.
    cases = [case for case in result.cases if not case.expect_failure] or list(result.cases)
    first = min(cases, key=lambda case: bool(case.faults))
    setup = first._case.setup
    arm = setup.arm
    move = setup.move
    joints = description_of(arm).free_joints
    poses = {
        "start": move.start,
        "halfway": move.at(move.duration / 2).q
        if move.duration
        else (move.start + move.target) / 2,
        "target": move.target,
    }
    coulomb = np.array([max(joint.friction) for joint in joints])
    friction = {"Coulomb friction": (coulomb, "torque")}
    speed = top_speed(first)
    omega = setup.controller.settings.get("omega") if is_built_in(setup.controller.law) else None

    def measured(name: str) -> tuple[Any, str]:
        return first.metrics.get(name, speed * math.nan), METRICS[name].quantity

    safety = trips(cases)
    return {
        "case": first.name,
        "rate": setup.loop.rate,
        "delay": setup.loop.delay,
        "payload": setup.plant.payload,
        "payloads": sorted({case._case.setup.plant.payload for case in cases}),
        "frictions": sorted({case._case.setup.plant.friction_scale for case in cases}),
        "duration": move.duration,
        "stands_still": stands_still(move),
        "trip_notes": safety.notes,
        "crossover": crossover(first) if math.isfinite(crossover(first)) else None,
        "is_rigid": setup.plant.flexibility is None,
        "omega": None if omega is None else float(np.max(omega)),
        "drives": by_joint(
            arm,
            {
                "Torque limit": (arm.max_torque, "torque"),
                "Test torque, 10 % of it": (arm.max_torque / 10, "torque"),
                "One encoder count": (
                    np.where(setup.loop.encoder > 0, setup.loop.encoder, np.nan),
                    "position",
                ),
            },
        ),
        "gravity": by_joint(
            arm,
            {
                f"At {name}": (setup.true_arm().gravity_torque(q).round(9), "torque")
                for name, q in poses.items()
            }
            | friction,
        ),
        "model": by_joint(
            arm,
            {
                "Inertia halfway, unloaded": (
                    np.diag(arm.mass_matrix(poses["halfway"])),
                    "inertia",
                ),
                "Of which armature": (arm.armature, "inertia"),
                **friction,
                "Viscous friction": (arm.damping, "damping"),
                "Move's top speed": (speed, "velocity"),
            },
        ),
        "feedforward": by_joint(
            arm,
            {
                "Required torque": measured("required_torque"),
                "Peak demand": measured("peak_torque"),
                "Tracking error": measured("tracking_error"),
            },
        ),
        "production": Table(
            ["Case", "Requirement", "Worst joint", "Limit", "Simulated"],
            [
                ["" if row else case.name, cell.requirement, cell.joint, cell.limit, cell.value]
                for case in cases
                for row, cell in enumerate(worst_cells(case).values())
            ],
        ),
        "safety": by_joint(
            arm,
            {
                "Range": [
                    f"{low:.4g} to {high:.4g} {unit_of('angle', arm, j)[0]}"
                    if math.isfinite(high - low)
                    else "none given"
                    for j, (low, high) in enumerate(arm.range)
                ],
                "Following-error trip": (safety.following_error, "position"),
                "Speed trip": (safety.speed, "velocity"),
                "Torque clamp": (safety.torque, "torque"),
            },
        ),
    }
