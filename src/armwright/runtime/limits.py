"""The `limits` section of a teleoperation file, which narrows the limits in the arm file."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np

from armwright.description.model import RANGE_SLACK, Joint
from armwright.description.torque_limits import top_speed
from armwright.errors import match
from armwright.mechanics import Arm
from armwright.mechanics.arm import description_of
from armwright.parsing import units
from armwright.parsing.entry import Entry
from armwright.settings.joint_values import joint_entries, joint_quantities, joint_quantity
from armwright.type_aliases import Array

_KEYS = (
    "range",
    "margin",
    "velocity",
    "acceleration",
    "recovery",
    "clearance",
    "obstacle_clearance",
)
_DEFAULT_CLEARANCE = 0.01  # In m.
_LEAST_CLEARANCE = 0.002
_MOST_CLEARANCE = 1.0
_DEFAULT_RECOVERY = 0.1  # A fraction of the velocity limit.
_DEFAULT_MARGIN = (math.radians(2), 0.002)  # In rad and m.
_LARGEST_DEFAULT_MARGIN = 0.05  # A fraction of the joint's range.


@dataclass(frozen=True, eq=False)
class Limits:
    """The limits that the supervisor keeps the arm within. Units are SI.

    Attributes:
        range: Each joint's soft range, as its lower and upper end, with shape (n, 2).
        velocity: Each joint's highest speed, with shape (n,).
        acceleration: Each joint's highest acceleration, with shape (n,).
        recovery: Each joint's speed on its way back into its range, with shape (n,).
        clearance: The least distance between two links, or None if self-collision is not checked.
        obstacle_clearance: The least distance from a moving link to an obstacle.
    """

    range: Array
    velocity: Array
    acceleration: Array
    recovery: Array
    clearance: float | None
    obstacle_clearance: float = field(default=_DEFAULT_CLEARANCE, kw_only=True)


def by_type(arm: Arm, revolute: float, prismatic: float) -> Array:
    """Return one of two values for each joint, according to its type."""
    return np.array([revolute if kind == "revolute" else prismatic for kind in arm.joint_types])


def gripper_mask(arm: Arm, gripper: str | None) -> Array:
    """Return a boolean for each joint, which says whether it is the gripper."""
    return np.array([name == gripper for name in arm.joint_names])


def typical_position(arm: Arm) -> Array:
    """Return joint values near zero, which are finite even for a joint with no position limits."""
    return arm.range.clip(-1, 1).mean(axis=1)


def slowest_to_brake(limits: Limits) -> int:
    """Return the index of the joint that needs the longest to stop from full speed."""
    return int((limits.velocity / limits.acceleration).argmax())


def format_position(arm: Arm, joint: int, value: float) -> str:
    """Return a joint's position or travel in degrees or millimetres, for a message."""
    if arm.joint_types[joint] == "revolute":
        return f"{math.degrees(value):.4g} deg"
    return f"{1000 * value:.4g} mm"


def read_limits(section: Entry, arm: Arm, gripper: str | None) -> Limits:
    """Read the section. It may narrow the arm's own limits, and never widen them."""
    keys = section.fields(_KEYS)
    velocity = _read_limit(keys["velocity"], arm, "velocity", arm.max_velocity)
    _check_top_speeds(keys["velocity"], arm, velocity)
    acceleration = _read_limit(keys["acceleration"], arm, "acceleration", arm.max_acceleration)
    recovery = _read_limit(keys["recovery"], arm, "velocity", velocity, _DEFAULT_RECOVERY)
    soft_range = _read_soft_range(keys["range"], keys["margin"], arm, gripper)
    clearance = _read_clearance(keys["clearance"], arm)
    return Limits(
        range=soft_range,
        velocity=velocity,
        acceleration=acceleration,
        recovery=recovery,
        clearance=clearance,
        obstacle_clearance=_read_obstacle_clearance(keys["obstacle_clearance"], clearance),
    )


def _read_limit(
    entry: Entry, arm: Arm, quantity: str, ceiling: Array, default_share: float = 1.0
) -> Array:
    """Read each joint's limit, as a quantity or as a percentage of its allowed maximum."""
    values = default_share * ceiling
    for joint, item in enumerate(joint_entries(entry, arm)):
        name = arm.joint_names[joint]
        if item.unit in ("%", "percent"):
            values[joint] = ceiling[joint] * item.positive(units.NUMBER)
        elif item:
            values[joint] = joint_quantity(item, arm, joint, quantity)
        if not math.isfinite(values[joint]):
            raise item.error(
                f"'{name}' has no {quantity} limit",
                f"Give it one here, or `max_{quantity}` in the arm's own file.",
            )
        if not 0 < values[joint] <= ceiling[joint] * (1 + 1e-9):
            raise item.error(
                f"is {values[joint]:g} for '{name}', whose own limit is {ceiling[joint]:g}",
                "Give more than zero, and no more than that.",
            )
    return values


def _check_top_speeds(entry: Entry, arm: Arm, velocity: Array) -> None:
    """Refuse a speed that a motor can't reach. Its joint would fall behind, and leave its path."""
    joints = description_of(arm).free_joints
    for joint, item, wanted in zip(joints, joint_entries(entry, arm), velocity, strict=True):
        reached = _speed_with_no_torque(joint)
        if wanted > reached * (1 + 1e-9):
            unit = "rad/s" if joint.type == "revolute" else "m/s"
            raise item.error(
                f"is {wanted:.4g} {unit} for '{joint.name}', whose motor reaches only "
                f"{reached:.4g} {unit} with no load or friction",
                f"Give it less under `limits.velocity`, such as {0.7 * reached:.2g} {unit}.",
            )


def _speed_with_no_torque(joint: Joint) -> float:
    """Return the speed of a joint beyond which its motor gives no torque. It may be infinite."""
    points = (joint.motor.speed_torque if joint.motor else None) or ()
    at_zeros = [speed / joint.gear_ratio for speed, torque in points if speed > 0 and torque == 0]
    return float(min([*at_zeros, top_speed(joint)]))


def _read_soft_range(given: Entry, margin: Entry, arm: Arm, gripper: str | None) -> Array:
    """Return the range that is given for each joint, or else its own range less a margin."""
    names = arm.joint_names
    hard = arm.range
    default_margins = np.minimum(
        by_type(arm, *_DEFAULT_MARGIN), _LARGEST_DEFAULT_MARGIN * (hard[:, 1] - hard[:, 0])
    )
    default_margins[gripper_mask(arm, gripper)] = 0
    if isinstance(margin.value, str):  # A single margin for all joints skips the gripper.
        others = [name for name in names if name != gripper]
        types = [arm.joint_types[names.index(name)] for name in others]
        by_name = dict(zip(others, margin.per_joint(others, types), strict=True))
        margin = Entry(by_name, margin.place)
    margins = joint_quantities(margin, arm, "position", default_margins)
    soft = hard + np.outer(margins, [1, -1])
    for joint, item in enumerate(given.by_joint(names, arm.joint_types)):
        if item:
            soft[joint] = item.vector(units.JOINT_KINDS[arm.joint_types[joint]]["position"], 2)
        soft_lower, soft_upper = soft[joint]
        hard_lower, hard_upper = hard[joint]
        if not hard_lower - RANGE_SLACK <= soft_lower < soft_upper <= hard_upper + RANGE_SLACK:
            raise (item or margin).error(
                f"gives '{names[joint]}' the range {format_range(arm, joint, soft[joint])}",
                f"Keep it inside {format_range(arm, joint, hard[joint])}, with the "
                "lower end first. A bare number is in radians or metres.",
            )
    return soft.clip(hard[:, :1], hard[:, 1:])


def format_range(arm: Arm, joint: int, ends: Array) -> str:
    """Return a joint's range for a message, such as "-90 deg to 90 deg"."""
    lower, upper = ends
    return f"{format_position(arm, joint, lower)} to {format_position(arm, joint, upper)}"


def _read_clearance(entry: Entry, arm: Arm) -> float | None:
    if match(entry.text(), ["unchecked"]):
        return None
    if reason := arm.clearance(typical_position(arm)).not_checked:
        raise entry.error(
            f"self-collision is {reason}", "Add the shapes, or write `clearance: unchecked`."
        )
    clearance = entry.non_negative(units.LENGTH, _DEFAULT_CLEARANCE)
    if clearance < _LEAST_CLEARANCE:
        raise entry.error(f"is {entry}", "Give 2 mm or more, or write `unchecked`.")
    return clearance


def _read_obstacle_clearance(entry: Entry, between_links: float | None) -> float:
    clearance = entry.non_negative(units.LENGTH, between_links or _DEFAULT_CLEARANCE)
    if not _LEAST_CLEARANCE <= clearance <= max(_MOST_CLEARANCE, between_links or 0):
        raise entry.error(f"is {entry}", "Give from 2 mm to 1 m. A bare number is in metres.")
    return clearance
