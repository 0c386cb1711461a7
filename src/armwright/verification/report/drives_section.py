"""The report's section on motors, gears and drives, and the table of the drives' gains."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from armwright.controllers.settings import is_built_in
from armwright.description.drivetrain import Cascade, Drive, Servo, Stepper
from armwright.description.model import Joint
from armwright.reports.figures import Figure
from armwright.simulation.drives.servo import PositionServo
from armwright.simulation.drives.stepper import StepperDrive
from armwright.simulation.setup import Setup
from armwright.type_aliases import Array, Scalar
from armwright.verification import drivetrains
from armwright.verification.case_result import CaseResult, case_of
from armwright.verification.display_units import (
    RPM,
    SHAFT_TORQUE,
    DisplayUnit,
    Quantity,
    format_quantity,
)
from armwright.verification.judged_study import JudgedStudy
from armwright.verification.report.data_sheet import bundled_name, data_sheet
from armwright.verification.report.speed_torque import speed_torque_figures
from armwright.verification.report.tables import Column, Table, by_joint, distinct_tables

_LOADS: dict[str, Quantity] = {
    "Top speed": RPM,
    "Peak demand": SHAFT_TORQUE,
    "Least reserve": "share",
    "RMS torque": SHAFT_TORQUE,
    "RMS, of the rated torque": "share",
    "Peak power": DisplayUnit("W"),
}


@dataclass(frozen=True)
class Section:
    """What the template shows of the drives. `parts` and `gains` name the cases of each table."""

    parts: list[tuple[str, Table]]
    bundled: list[str]
    """The bundled actuators that are in use, whose values need their credit."""
    loads: Table
    figures: list[Figure]
    gains: list[tuple[str, Table]]
    has_own_law: bool


def drives_section(result: JudgedStudy) -> Section | None:
    """Return the section, or None if every joint is an ideal source of torque."""
    setups = [case_of(case).setup for case in result.cases]
    if not any(map(drivetrains.has_drivetrain, setups)):
        return None
    names = {bundled_name(joint) for setup in setups for joint in setup.true_joints()}
    return Section(
        parts=_without_repeated_rows(distinct_tables(result, data_sheet)),
        bundled=sorted(name for name in names if name),
        loads=_loads_table(result),
        figures=speed_torque_figures(result),
        gains=distinct_tables(result, _gains_table),
        has_own_law=not all(is_built_in(setup.controller.law) for setup in setups),
    )


def _without_repeated_rows(tables: list[tuple[str, Table]]) -> list[tuple[str, Table]]:
    """Return the first table whole, and of the others only the joints that differ from it."""
    (names, first), *others = tables
    shortened = [(names, first)]
    for names, table in others:
        rows = [row for row in table.rows if row not in first.rows]
        shortened.append((f"{names}: the joints that differ", Table(table.head, rows)))
    return shortened


def _loads_table(result: JudgedStudy) -> Table:
    """Return a row for each motor, with the worst of each figure over the cases."""
    by_case = np.array([_loads_of(case) for case in result.cases])
    worst = np.fmax.reduce(by_case)
    reserve = list(_LOADS).index("Least reserve")
    worst[reserve] = np.fmin.reduce(by_case[:, reserve])
    joints = [case_of(case).setup.true_joints() for case in result.cases]
    arm = case_of(result.cases[0]).setup.arm
    rows = []
    for j, name in enumerate(result.joint_names):
        if any(drivetrains.has_motor(of_case[j]) for of_case in joints):
            figures = zip(worst[:, j], _LOADS.values(), strict=True)
            rows.append([name, *(format_quantity(*figure, arm, j) for figure in figures)])
    return Table(["Joint", *_LOADS], rows)


def _loads_of(result: CaseResult) -> Array:
    """Return a row for each of `_LOADS` in SI, with NaN for a joint that has no motor."""
    case = case_of(result)
    joints = case.setup.true_joints()
    has_motor = np.array([drivetrains.has_motor(joint) for joint in joints])
    if result.run.has_stopped or not has_motor.any():
        return np.full((len(_LOADS), len(joints)), np.nan)

    def metric(name: str) -> Array:
        return drivetrains.built_in_values(case, result.run, name)

    ratios = np.array([joint.gear_ratio for joint in joints])
    rated = drivetrains.rated_torques(case.setup)
    speeds = result.run.trace.motor_qd
    assert speeds is not None
    loads = [
        ratios * abs(speeds).max(axis=0),
        metric("peak_torque") / ratios,
        metric("speed_torque_reserve"),
        metric("rms_torque") / ratios,
        np.where(np.isfinite(rated), metric("rms_torque") / rated, np.nan),
        metric("peak_power"),
    ]
    return np.where(has_motor, loads, np.nan)


def _gains_table(setup: Setup) -> Table | None:
    if setup.output == "torque":
        return None
    pairs = zip(setup.true_joints(), drivetrains.drives_of(setup), strict=True)
    stiffness, damping, integral = np.transpose([_gains(*pair, setup) for pair in pairs])
    columns = {
        "Stiffness": Column(stiffness, "stiffness"),
        "Damping": Column(damping, "damping"),
        "Integral": Column(integral, "integral"),
    }
    return by_joint(setup.arm, columns)


def _gains(joint: Joint, drive: Drive, setup: Setup) -> tuple[Scalar, Scalar, Scalar]:
    """Return a drive's torque for a unit of position, of velocity, and of position's integral."""
    if isinstance(drive, Servo):
        servo = PositionServo(drive, joint)
        return servo.stiffness, servo.damping, math.nan
    if isinstance(drive, Stepper):
        return StepperDrive(drive, joint.gear_ratio).stiffness, math.nan, math.nan
    if not isinstance(drive, Cascade):
        return math.nan, math.nan, math.nan
    position_gain = (drive.position_gain or 0.0) if setup.output == "position" else 0.0
    integral_rate = 0.0 if drive.integral_time is None else 1 / drive.integral_time
    stiffness = drive.velocity_gain * (position_gain + integral_rate)
    integral = drive.velocity_gain * position_gain * integral_rate
    return stiffness or math.nan, drive.velocity_gain, integral or math.nan
