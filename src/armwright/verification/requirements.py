"""Requirements: a limit on a metric for each joint, and the checks that judge a run by them."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from armwright.errors import quoted
from armwright.parsing import units
from armwright.parsing.entry import Entry
from armwright.settings.joint_values import joint_entries, joint_quantity
from armwright.simulation.meter import travels
from armwright.simulation.metrics import METRICS as SIMULATED_METRICS
from armwright.simulation.metrics import Metric, why_not
from armwright.simulation.setup import Setup
from armwright.type_aliases import Array

MARGIN_METRICS = {
    "phase_margin": Metric("phase", "Least phase margin along the move", is_lower_bound=True),
    "gain_margin": Metric("decibels", "Least gain margin, up or down", is_lower_bound=True),
    "disk_margin": Metric("number", "Least disk margin along the move", is_lower_bound=True),
    "crossover": Metric("frequency", "Highest crossover along the move"),
}
METRICS = SIMULATED_METRICS | MARGIN_METRICS
_NEED_A_TORQUE_LIMIT = ("saturation_time", "torque_reserve")
_ROUNDING = 1e-12  # Converting units may move a limit by this share: 700 ms is not quite 0.7 s.

Limits = Mapping[str, Mapping[str | None, float]]
"""By metric, then by joint; None is the whole arm."""


@dataclass(frozen=True)
class Check:
    """One requirement on one joint, or on the whole arm. `margin` is the room left, as a
    share of the limit."""

    requirement: str
    joint: str | None
    value: float
    limit: float
    margin: float
    passed: bool


def judge(limits: Limits, metrics: Mapping[str, Array], joints: tuple[str, ...]) -> list[Check]:
    checks = []
    for name, by_joint in limits.items():
        for joint, limit in by_joint.items():
            value = float(metrics[name] if joint is None else metrics[name][joints.index(joint)])
            value = abs(value) if name == "predicted_sag" else value
            room = float(room_left(name, value, limit))
            margin = room / abs(limit) if limit else room and room * math.inf
            checks.append(Check(name, joint, value, limit, margin, room >= 0))
    return checks


def room_left(name: str, value: Any, limit: Any) -> Array:
    room = value - limit if METRICS[name].is_lower_bound else limit - value
    return np.where(abs(room) <= _ROUNDING * abs(limit), 0.0, room)


def shares_of_travel(
    section: Entry, joints: tuple[str, ...], types: tuple[str, ...] = ()
) -> dict[str, Array]:
    """By metric and joint, the limits that follow the move's travel; NaN for the others."""
    return {
        name: np.array(
            [
                item.quantity(units.NUMBER) if item.unit in ("%", "percent") else math.nan
                for item in entry.per_joint(joints, types)
            ]
        )
        for name, entry in section.fields(METRICS).items()
        if entry and METRICS[name].quantity == "position"
    }


def read_requirements(section: Entry, setup: Setup) -> Limits:
    fields = section.fields(METRICS, "metric")
    limits: dict[str, dict[str | None, float]] = {}
    for name, entry in sorted(fields.items(), key=lambda item: _position(section, item[1])):
        if entry and (reason := why_not(name, setup)):
            raise entry.error(reason, "Remove this requirement; in a case, set it to null.")
        if entry and not METRICS[name].per_joint:
            limits[name] = {None: entry.size(units.LENGTH)}
        elif entry:
            entries = enumerate(joint_entries(entry, setup.arm))
            limits[name] = {
                setup.arm.joint_names[j]: _limit(name, e, setup, j) for j, e in entries if e
            }
            if not limits[name]:
                raise entry.error("names no joint", "Give a limit, or remove the key.")
    return limits


def _position(section: Entry, entry: Entry) -> int:
    """Requirements keep the order in which they were written."""
    return next((i for i, e in enumerate(section.mapping().values()) if e is entry), -1)


def _limit(name: str, entry: Entry, setup: Setup, j: int) -> float:
    arm, quantity = setup.arm, METRICS[name].quantity
    is_share = entry.unit in ("%", "percent")
    needs_limit = name in _NEED_A_TORQUE_LIMIT or (is_share and quantity == "torque")
    if needs_limit and not math.isfinite(arm.max_torque[j]):
        raise entry.error(
            f"needs the torque limit of '{arm.joint_names[j]}', and the arm gives none",
            "Add the limit to the arm's file, or give this requirement for other joints by name.",
        )
    if quantity == "time":
        limit = entry.quantity(units.TIME)
    elif quantity == "frequency":
        limit = entry.frequency()
    elif quantity == "decibels":
        if entry.unit in ("", "%"):
            raise entry.error(
                f"{entry} could be dB or a factor", "Write it in dB: 2 times is '6 dB'."
            )
        limit = replace(entry, value=re.sub(r"(?i)\s*db$", "", entry.text())).quantity(units.NUMBER)
    elif quantity in ("phase", "number"):
        limit = entry.quantity(units.ANGLE if quantity == "phase" else units.NUMBER)
        if quantity == "phase" and limit > math.pi:
            raise entry.error(
                f"{quoted(entry.text())} is more than half a turn", "Write it as '45 deg'."
            )
    elif quantity == "share":
        limit = entry.quantity(units.NUMBER)
        if limit >= 1:
            raise entry.error(
                f"{quoted(entry.text())} asks for all of the limit or more",
                "Write a share such as '20 %' or 0.2.",
            )
    elif is_share and quantity in ("position", "torque"):
        whole = arm.max_torque[j] if quantity == "torque" else travel_of(setup, j, entry)
        limit = entry.quantity(units.NUMBER) * float(whole)
    else:
        limit = joint_quantity(entry, arm, j, quantity)
    if limit < 0:
        raise entry.error(f"{quoted(entry.text())} is negative", "Give a limit of zero or more.")
    return limit


def travel_of(setup: Setup, j: int, entry: Entry) -> float:
    if not (travel := float(travels(setup)[j])):
        raise entry.error("is a share of the travel, and no joint travels", "Give it in rad or m.")
    return travel
