"""The report's tables of numbers: the torque check, the metrics, and the study as run."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from armwright.controllers.running_law import RunningLaw
from armwright.controllers.settings import declared, is_built_in
from armwright.mechanics import Arm
from armwright.simulation.meter import band_of
from armwright.type_aliases import Array
from armwright.verification.matrix import shown
from armwright.verification.requirements import METRICS
from armwright.verification.results import CaseResult, StudyResult


@dataclass(frozen=True)
class Table:
    head: list[str]
    rows: list[list[str]]


def by_joint(arm: Arm, columns: Mapping[str, tuple[Array, str] | list[str]]) -> Table:
    """A row for each joint. A column is its values and their quantity, or ready text."""
    rows = [
        [
            joint,
            *(
                c[j] if isinstance(c, list) else shown(c[0][j], c[1], arm, j)
                for c in columns.values()
            ),
        ]
        for j, joint in enumerate(arm.joint_names)
    ]
    return Table(["Joint", *columns], rows)


def torque_check(result: StudyResult) -> Table:
    """Each joint in the case that asks the most of it."""
    cases = [case for case in result.cases if "required_torque" in case.metrics]
    required = np.array([case.metrics["required_torque"] for case in cases])
    worst = [cases[i] for i in np.argmax(required, axis=0)]

    def pick(values: Callable[[CaseResult], Array]) -> Array:
        return np.array([values(case)[j] for j, case in enumerate(worst)])

    return by_joint(
        worst[0]._case.setup.arm,
        {
            "Hardest case": [case.name for case in worst],
            "Required": (required.max(axis=0), "torque"),
            "Limit": (pick(lambda case: case._case.setup.arm.max_torque), "torque"),
            "Reserve": (pick(lambda case: case.metrics["torque_reserve"]), "share"),
            "Peak demand in the loop": (pick(lambda case: case.metrics["peak_torque"]), "torque"),
        },
    )


def unjudged_metrics(case: CaseResult) -> Table:
    """What was measured with no requirement on it, a row for each metric."""
    arm, limits, rows = case._case.setup.arm, case._case.limits, []
    for name, values in case.metrics.items():
        if len(limits.get(name, ())) < values.size:
            texts = [shown(v, METRICS[name].quantity, arm, j) for j, v in enumerate(values.flat)]
            rows.append([name, *texts, *[""] * (len(arm.joint_names) - len(texts))])
    return Table(["Metric", *arm.joint_names], rows)


def gains(result: StudyResult) -> list[tuple[str, Table]]:
    """Each set of gains of a built-in law, with the cases that use it."""
    found: dict[str, tuple[list[str], Table]] = {}
    for case in result.cases:
        setup = case._case.setup
        if is_built_in(setup.controller.law):
            law: Any = RunningLaw(setup.controller, setup.context()).law
            quantities = {"kp": "stiffness", "kd": "damping", "ki": "integral"}
            table = by_joint(setup.arm, {k: (v, quantities[k]) for k, v in law.gains().items()})
            found.setdefault(str(table), ([], table))[0].append(case.name)
    return [("; ".join(names), table) for names, table in found.values()]


def settings(result: StudyResult) -> Table:
    """Every value that the runs used, defaults included, with the cases that differ."""
    values = {case.name: _settings(case) for case in result.cases}
    rows = []
    for key in dict.fromkeys(key for found in values.values() for key in found):
        cases: dict[str, list[str]] = {}
        for name, found in values.items():
            cases.setdefault(found.get(key, "not used"), []).append(name)
        rows += [
            ["" if i else key, text, "all" if len(cases) == 1 else "; ".join(names)]
            for i, (text, names) in enumerate(cases.items())
        ]
    return Table(["Key", "Value, in SI", "Cases"], rows)


def _settings(case: CaseResult) -> dict[str, str]:
    setup, document = case._case.setup, case._case.document
    move, controller, loop = setup.move, setup.controller, setup.loop
    prefix = "controller." if declared(controller.law) else "controller.settings."
    found = {
        "arm": document.child("arm").text(),
        "move.from": move.start,
        "move.to": move.target,
        **{f"move.{key}": getattr(move, key) for key in ("profile", "duration", "settle")},
        **({"move.via": move.via} if len(move.via) else {}),
        **({"move.cycles": move.cycles} if move.cycles else {}),
        "move.band": band_of(setup),
        "controller.type": document.child("controller").child("type").text(),
        **{prefix + key: value for key, value in controller.settings.items()},
        "controller.payload": controller.payload,
        "controller.armature": controller.armature,
        **{f"loop.{key}": value for key, value in vars(loop).items()},
        "controller.observer.bandwidth": controller.observer,
        **{
            f"plant.{key}": value
            for key, value in vars(setup.plant).items()
            if key != "flexibility"
        },
        **{
            f"plant.flexibility.{k}": v
            for k, v in getattr(setup.plant.flexibility, "__dict__", {}).items()
        },
        "simulation.engine": case.run.engine,
        "simulation.integrator": case.run.integrator,
        "simulation.step": case.run.step,
    }
    return {key: _text(value) for key, value in found.items() if value is not None}


def _text(value: Any) -> str:
    if isinstance(value, np.ndarray):
        items = [_text(item) for item in value]
        return items[0] if value.ndim == 1 and len(set(items)) == 1 else f"[{', '.join(items)}]"
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.6g}" if isinstance(value, float) else str(value)
