"""The `limits` of `arm.yaml`: the arm's own, narrowed."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from armwright.description.model import RANGE_SLACK
from armwright.errors import match
from armwright.mechanics import Arm
from armwright.parsing import units
from armwright.parsing.entry import Entry
from armwright.settings.joint_values import joint_entries, joint_quantities, joint_quantity
from armwright.type_aliases import Array

_LEAST_CLEARANCE = 0.002


@dataclass(frozen=True, eq=False)
class Limits:
    """`range` is the soft range, and `recovery` the speed of a joint on its way back into it.

    `clearance` is None if self-collision is not checked.
    """

    range: Array
    velocity: Array
    acceleration: Array
    recovery: Array
    clearance: float | None


def by_type(arm: Arm, revolute: float, prismatic: float) -> Array:
    return np.array([revolute if kind == "revolute" else prismatic for kind in arm.joint_types])


def amount(arm: Arm, j: int, value: float) -> str:
    """A joint's position or travel, for a message."""
    if arm.joint_types[j] == "revolute":
        return f"{math.degrees(value):.4g} deg"
    return f"{1000 * value:.4g} mm"


def read_limits(section: Entry, arm: Arm, gripper: str | None) -> Limits:
    keys = section.fields(("range", "margin", "velocity", "acceleration", "recovery", "clearance"))
    velocity = _capped(keys["velocity"], arm, "velocity", arm.max_velocity)
    acceleration = _capped(keys["acceleration"], arm, "acceleration", arm.max_acceleration)
    recovery = _capped(keys["recovery"], arm, "velocity", velocity, 0.1)
    soft = _soft_range(keys["range"], keys["margin"], arm, gripper)
    return Limits(soft, velocity, acceleration, recovery, _clearance(keys["clearance"], arm))


def _capped(entry: Entry, arm: Arm, quantity: str, own: Array, usual: float = 1.0) -> Array:
    values = usual * own
    for j, item in enumerate(joint_entries(entry, arm)):
        name = arm.joint_names[j]
        if item.unit in ("%", "percent"):
            values[j] = own[j] * item.size(units.NUMBER, zero=False)
        elif item:
            values[j] = joint_quantity(item, arm, j, quantity)
        if not math.isfinite(values[j]):
            raise item.error(
                f"'{name}' has no {quantity} limit",
                f"Give it one here, or `max_{quantity}` in the arm's own file.",
            )
        if not 0 < values[j] <= own[j] * (1 + 1e-9):
            raise item.error(
                f"is {values[j]:g} for '{name}', whose own limit is {own[j]:g}",
                "Give more than zero, and no more than that.",
            )
    return values


def _soft_range(given: Entry, margin: Entry, arm: Arm, gripper: str | None) -> Array:
    names, hard = arm.joint_names, arm.range
    usual = np.minimum(by_type(arm, math.radians(2), 0.002), 0.05 * (hard[:, 1] - hard[:, 0]))
    is_gripper = np.array([name == gripper for name in names])
    usual[is_gripper] = 0
    if isinstance(margin.value, str):  # One value for all is not meant for the gripper.
        others = [name for name in names if name != gripper]
        types = [arm.joint_types[names.index(name)] for name in others]
        margin = Entry(
            dict(zip(others, margin.per_joint(others, types), strict=True)), margin.place
        )
    margins = joint_quantities(margin, arm, "position", usual)
    soft = hard + np.outer(margins, [1, -1])
    for j, item in enumerate(given.by_joint(names, arm.joint_types)):
        if item:
            soft[j] = item.vector(units.JOINT_KINDS[arm.joint_types[j]]["position"], 2)
        (low, high), (lower, upper) = soft[j], hard[j]
        if not lower - RANGE_SLACK <= low < high <= upper + RANGE_SLACK:
            raise (item or margin).error(
                f"gives '{names[j]}' the range {amount(arm, j, low)} to {amount(arm, j, high)}",
                f"Keep it inside {amount(arm, j, lower)} to {amount(arm, j, upper)}, with the "
                "lower end first. A bare number is in radians or metres.",
            )
    return soft.clip(hard[:, :1], hard[:, 1:])


def _clearance(entry: Entry, arm: Arm) -> float | None:
    if match(entry.text(), ["unchecked"]):
        return None
    if reason := arm.clearance(arm.range.clip(-1, 1).mean(axis=1)).not_checked:
        raise entry.error(
            f"self-collision is {reason}", "Add the shapes, or write `clearance: unchecked`."
        )
    if (value := entry.size(units.LENGTH, 0.01)) < _LEAST_CLEARANCE:
        raise entry.error(f"is {entry}", "Give 2 mm or more, or write `unchecked`.")
    return value
