"""The numbers that fill the hardware test plan. Its words are in the template."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from armwright.controllers import is_built_in
from armwright.mechanics import description_of
from armwright.simulation import METRICS
from armwright.verification.matrix import cell, shown, unit_of
from armwright.verification.report.tables import Table, by_joint
from armwright.verification.results import CaseResult, StudyResult


def hardware_plan(result: StudyResult) -> dict[str, Any]:
    # The plan describes the design, not the cases that are meant to fail.
    cases = [case for case in result.cases if not case.expect_failure] or list(result.cases)
    first, setup = cases[0], cases[0]._case.setup
    arm, move, joints = setup.arm, setup.move, description_of(setup.arm).free_joints
    poses = {"start": move.start, "halfway": move.at(move.duration / 2).q, "target": move.target}
    coulomb = np.array([max(joint.friction) for joint in joints])
    friction = {"Coulomb friction": (coulomb, "torque")}
    reference = move.at(np.linspace(0, move.duration, 501))
    speed = np.abs(reference.qd).max(axis=0)
    omega = setup.controller.settings.get("omega") if is_built_in(setup.controller.law) else None

    def worst(name: str, among: list[CaseResult] = cases) -> tuple[Any, str]:
        values = np.array([case.metrics[name] for case in among])
        return values.min(axis=0) if METRICS[name].is_lower_bound else values.max(axis=0), METRICS[
            name
        ].quantity

    tracking = first._case.limits.get("tracking_error", {})
    trip = 2 * np.fmax(
        [tracking.get(joint, math.nan) for joint in arm.joint_names], worst("tracking_error")[0]
    )
    return {
        "case": first.name,
        "rate": setup.loop.rate,
        "delay": setup.loop.delay,
        "payload": setup.plant.payload,
        "payloads": sorted({case._case.setup.plant.payload for case in cases}),
        "frictions": sorted({case._case.setup.plant.friction_scale for case in cases}),
        "duration": move.duration,
        "settle": move.settle,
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
                "Required torque": worst("required_torque", [first]),
                "Peak demand": worst("peak_torque", [first]),
                "Tracking error": worst("tracking_error", [first]),
            },
        ),
        "production": Table(
            ["Requirement", "Joint", "Limit", "Simulated"],
            [
                [c.requirement, c.joint, cell(first, c).limit, shown(values[j], quantity, arm, j)]
                for c in first.checks
                for j, (values, quantity) in [
                    (arm.joint_names.index(c.joint), worst(c.requirement))
                ]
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
                "Following-error trip": (trip, "position"),
                "Speed trip": (
                    np.minimum(1.2 * np.where(speed > 0, speed, speed.max()), arm.max_velocity),
                    "velocity",
                ),
                "Torque clamp": (arm.max_torque, "torque"),
            },
        ),
    }
