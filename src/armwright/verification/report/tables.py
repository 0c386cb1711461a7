"""The report's tables of numbers: the torque check, the metrics, and the study as run."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Protocol, cast

import numpy as np

from armwright.controllers import Admittance, Controller, Impedance
from armwright.controllers.running_law import RunningLaw
from armwright.controllers.settings import is_built_in
from armwright.mechanics import Arm
from armwright.mechanics.arm import description_of
from armwright.motion import Job, Move
from armwright.simulation.setup import Setup
from armwright.simulation.timeline import settling_band
from armwright.type_aliases import Array
from armwright.verification import drivetrains
from armwright.verification.case import Case
from armwright.verification.case_result import CaseResult, case_of
from armwright.verification.display_units import format_quantity, quantity_of
from armwright.verification.joint_changes import written_joint_keys
from armwright.verification.judged_study import JudgedStudy
from armwright.verification.matrix import without_noise

_GAIN_QUANTITIES = {"kp": "stiffness", "kd": "damping", "ki": "integral"}
_AT_THE_TOOL = {
    "mass": "Mass, kg",
    "damping": "Damping, N s/m",
    "stiffness": "Stiffness, N/m",
    "stiffness.linear": "Stiffness, N/m",
    "stiffness.angular": "Angular stiffness, N m/rad",
}
_PAYLOAD_SHAPES = {
    f"{section}.payload_{name}"
    for section in ("plant", "controller")
    for name in ("com", "inertia")
}


@dataclass(frozen=True)
class Table:
    """The headings and the rows of a table, as text."""

    head: list[str]
    rows: list[list[str]]


class Column(NamedTuple):
    """A value in SI for each joint, and the quantity that decides its unit."""

    values: Array
    quantity: str


class _BuiltInLaw(Protocol):
    def gains(self) -> dict[str, Array]: ...


def by_joint(arm: Arm, columns: Mapping[str, Column | list[str]]) -> Table:
    """Return a table with a row for each joint. A column may be a list of formatted texts."""
    rows = [[joint] for joint in arm.joint_names]
    for column in columns.values():
        for j, row in enumerate(rows):
            if isinstance(column, Column):
                row.append(format_quantity(column.values[j], column.quantity, arm, j))
            else:
                row.append(column[j])
    return Table(["Joint", *columns], rows)


def torque_check(result: JudgedStudy) -> Table:
    """Return each joint's torques in the case that loads that joint most."""
    cases = [case for case in result.cases if "required_torque" in case.metrics]
    required = np.array([case.metrics["required_torque"] for case in cases])
    loads = required
    if any(drivetrains.has_drivetrain(case_of(case).setup) for case in cases):
        # What a motor has depends on its speed, so the most torque need not be the hardest.
        shares = 1 - np.array([case.metrics["torque_reserve"] for case in cases])
        loads = np.where(np.isnan(shares).any(axis=0), required, shares)
    hardest = [cases[i] for i in np.argmax(loads, axis=0)]

    def in_hardest_case(values_of: Callable[[CaseResult], Array]) -> Array:
        return np.array([values_of(case)[j] for j, case in enumerate(hardest)])

    limit = in_hardest_case(lambda case: drivetrains.torque_limits(case_of(case).setup))
    needed = in_hardest_case(lambda case: case.metrics["required_torque"])
    reserve = in_hardest_case(lambda case: case.metrics["torque_reserve"])
    demand = in_hardest_case(lambda case: case.metrics["peak_torque"])
    columns: dict[str, Column | list[str]] = {
        "Hardest case": [case.name for case in hardest],
        "Required": Column(needed, "torque"),
        "Limit": Column(limit, "torque"),
        "Reserve": Column(reserve, "share"),
        "Peak demand in the loop": Column(demand, "torque"),
    }
    return by_joint(case_of(hardest[0]).setup.arm, columns)


def unjudged_metrics(result: CaseResult) -> Table:
    """Return a row for each metric that has no requirement on one of its joints."""
    case = case_of(result)
    arm = case.setup.arm
    rows = []
    for name, values in result.metrics.items():
        if len(case.limits.get(name, ())) < values.size:
            metric = case.metrics[name]
            texts = [
                format_quantity(without_noise(value, metric), quantity_of(metric), arm, j)
                for j, value in enumerate(values.flat)
            ]
            blanks = [""] * (len(arm.joint_names) - len(texts))  # For a metric of the whole arm.
            rows.append([name, *texts, *blanks])
    return Table(["Metric", *arm.joint_names], rows)


def gains(result: JudgedStudy) -> list[tuple[str, Table]]:
    """Return each distinct table of a built-in law's gains, after the cases that use it."""
    return distinct_tables(result, _gains_table)


def gains_at_the_tool(result: JudgedStudy) -> list[tuple[str, Table]]:
    """Return each distinct table of an impedance or an admittance, after the cases that use it."""
    return distinct_tables(result, _tool_gains_table)


def distinct_tables(
    result: JudgedStudy, table_of: Callable[[Setup], Table | None]
) -> list[tuple[str, Table]]:
    """Return each distinct table that the cases have, after the names of those that have it."""
    tables: list[Table] = []
    names: list[list[str]] = []
    for case in result.cases:
        table = table_of(case_of(case).setup)
        if table is None:
            continue
        if table not in tables:
            tables.append(table)
            names.append([])
        names[tables.index(table)].append(case.name)
    return [("; ".join(users), table) for users, table in zip(names, tables, strict=True)]


def settings(result: JudgedStudy) -> Table:
    """Return every value that the runs used, defaults included, with the cases that differ."""
    by_case = {case.name: _settings_of(case) for case in result.cases}
    keys = dict.fromkeys(key for values in by_case.values() for key in values)
    rows = []
    for key in keys:
        cases_by_value: dict[str, list[str]] = {}
        for name, values in by_case.items():
            cases_by_value.setdefault(values.get(key, "not used"), []).append(name)
        for index, (value, names) in enumerate(cases_by_value.items()):
            cases = "all" if len(cases_by_value) == 1 else "; ".join(names)
            rows.append([key if index == 0 else "", value, cases])
    return Table(["Key", "Value, in SI", "Cases"], rows)


def _gains_table(setup: Setup) -> Table | None:
    if not is_built_in(setup.controller.law) or not hasattr(setup.controller.law, "gains"):
        return None
    law = cast(_BuiltInLaw, RunningLaw(setup.controller, setup.context()).law)
    columns = {name: Column(gain, _GAIN_QUANTITIES[name]) for name, gain in law.gains().items()}
    return by_joint(setup.arm, columns)


def _tool_gains_table(setup: Setup) -> Table | None:
    if setup.controller.law not in (Impedance, Admittance):
        return None
    settings = _law_settings(setup.controller)
    rows = [
        [heading, *(f"{value:.6g}" for value in np.broadcast_to(np.asarray(settings[name]), 3))]
        for name, heading in _AT_THE_TOOL.items()
        if name in settings
    ]
    return Table(["At the tool", "x", "y", "z"], rows)


def _settings_of(result: CaseResult) -> dict[str, str]:
    """Return the values that one case ran with, as text by their keys in a study."""
    case = case_of(result)
    setup = case.setup
    move = setup.move
    controller = setup.controller
    settings_prefix = "controller" if is_built_in(controller.law) else "controller.settings"
    plant = dict(vars(setup.plant))
    flexibility = plant.pop("flexibility")
    del plant["joints"]
    del plant["forces"]  # They have a table of their own.
    loop = dict(vars(setup.loop))
    if not setup.has_forces and not setup.loop.force_noise:
        del loop["force_noise"]
    values = {
        "arm": case.document.child("arm").text(),
        "the arm's tool.radius": description_of(setup.arm).tool_radius if setup.surfaces else None,
        **(_job_settings(move) if isinstance(move, Job) else _move_settings(move)),
        "controller.type": case.document.child("controller").child("type").text(),
        **_under(settings_prefix, _law_settings(controller)),
        "controller.payload": controller.payload,
        "controller.payload_com": controller.payload_com,
        "controller.payload_inertia": controller.payload_inertia,
        "controller.armature": controller.armature,
        "controller.collision_threshold": controller.collision_threshold,
        **_under("loop", loop),
        "controller.observer.bandwidth": controller.observer,
        **_under("plant", plant),
        **_under("plant.flexibility", vars(flexibility) if flexibility else {}),
        **written_joint_keys(case.document),
        **_under("metrics", _metric_classes(case)),
        "simulation.engine": result.run.engine,
        "simulation.integrator": result.run.integrator,
        "simulation.step": result.run.step,
    }
    given = {key: value for key, value in values.items() if value is not None}
    texts = {}
    for key, value in given.items():
        if key in _PAYLOAD_SHAPES:
            texts[key.replace("_", ".")] = _in_full(np.asarray(value))
        else:
            texts[key] = _as_text(value)
    return texts


def _law_settings(controller: Controller) -> Mapping[str, object]:
    """Return a law's settings. Those of a law at the tool have their parts and their defaults."""
    if controller.law not in (Impedance, Admittance):
        return controller.settings
    parameters = list(inspect.signature(controller.law).parameters.values())[1:]
    settings: dict[str, object] = {}
    for each in parameters:
        value = controller.settings.get(each.name, each.default)
        settings |= _under(each.name, value) if isinstance(value, Mapping) else {each.name: value}
    return settings


def _move_settings(move: Move) -> dict[str, object]:
    return {
        "move.from": move.start,
        "move.to": move.target,
        "move.profile": move.profile,
        "move.duration": move.duration,
        "move.settle": move.settle,
        "move.via": move.via if len(move.via) else None,
        "move.cycles": move.cycles or None,
        "move.band": settling_band(move),
    }


def _job_settings(job: Job) -> dict[str, object]:
    """Return what the tables of its steps and its parts leave out."""
    return {"job.from": job.start, "job.cycles": job.cycles}


def _in_full(values: Array) -> str:
    """Return a vector or a matrix with all its items, even if they are equal."""
    return f"[{', '.join(map(_in_full, values))}]" if values.ndim else f"{values:.6g}"


def _metric_classes(case: Case) -> dict[str, str]:
    section = case.document.child("metrics")
    return {name: section.child(name).text() for name in case.custom_metrics}


def _under(prefix: str, values: Mapping[str, object]) -> dict[str, object]:
    return {f"{prefix}.{key}": value for key, value in values.items()}


def _as_text(value: object) -> str:
    """Return a value as a study would write it. One that all joints share is written once."""
    if isinstance(value, np.ndarray):
        items = [_as_text(item) for item in value]
        is_shared = value.ndim == 1 and len(set(items)) == 1
        return items[0] if is_shared else f"[{', '.join(items)}]"
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.6g}" if isinstance(value, float) else str(value)
