"""A study's `move`, `loop` and `plant` sections, as the simulation's own objects."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from armwright.compiler import Array
from armwright.mechanics import Arm, description_of
from armwright.motion import PROFILES, Move
from armwright.parsing import Entry, units
from armwright.simulation import Loop, Plant


def joint_quantity(entry: Entry, arm: Arm, j: int, quantity: str) -> float:
    """A position, velocity, acceleration or torque, in the units of the joint's type."""
    if len(set(arm.joint_types)) > 1:  # One value for all can suit some joints and not others.
        key = f"{entry.place.key}, for the {arm.joint_types[j]} joint '{arm.joint_names[j]}'"
        entry = replace(entry, place=replace(entry.place, key=key))
    return entry.quantity(units.JOINT_KINDS[arm.joint_types[j]][quantity])


def joint_quantities(entry: Entry, arm: Arm, quantity: str, default: Array | float | None) -> Array:
    """A value for each joint. Those that a mapping leaves out take the default, if there is one."""
    defaults = np.broadcast_to(np.nan if default is None else default, len(arm.joint_names))
    return np.array(
        [
            joint_quantity(item.required("0"), arm, j, quantity)
            if item or default is None
            else defaults[j]
            for j, item in enumerate(entry.per_joint(arm.joint_names))
        ]
    )


def read_move(section: Entry, arm: Arm) -> Move:
    section.required("{from: [0, 0], to: [1, 1], duration: 1 s}")
    keys = section.fields(("from", "to", "by", "profile", "duration", "settle"))
    start = _pose(keys["from"].required("[0, 0]"), arm, None)
    if keys["to"] and keys["by"]:
        raise keys["by"].error("is given together with move.to", "Keep one of the two.")
    if keys["by"]:
        target = start + joint_quantities(keys["by"], arm, "position", 0.0)
        _check_in_range(target, keys["by"], arm)
    else:
        target = _pose(keys["to"].required("[1, 1]"), arm, start)
    return Move(
        start,
        target,
        keys["duration"].required("1 s").size(units.TIME, zero=False),
        keys["settle"].size(units.TIME),
        keys["profile"].choice(PROFILES, "quintic", "profile"),
    )


def likely_degrees(section: Entry, arm: Arm) -> Iterator[str]:
    """Notices for bare angles of more than two turns, which a joint with no range allows."""
    for entry in map(section.child, ("from", "to", "by")):
        for kind, item in zip(arm.joint_types, entry.per_joint(arm.joint_names), strict=True):
            if (
                kind == "revolute"
                and item.unit == ""
                and abs(item.quantity(units.ANGLE)) > 4 * np.pi
            ):
                yield f"{item.place}: {item} is taken as radians; write '{item} deg' for degrees"


def read_loop(section: Entry, arm: Arm) -> Loop:
    keys = section.fields(("rate", "delay", "encoder", "velocity_filter", "initial_torque"))
    return Loop(
        keys["rate"].size(units.RATE, Loop.rate, zero=False),
        keys["delay"].size(units.TIME),
        joint_quantities(keys["encoder"], arm, "position", 0.0),
        keys["velocity_filter"].quantity(units.NUMBER) if keys["velocity_filter"] else None,
        keys["initial_torque"].choice(("hold", "zero"), Loop.initial_torque),
    )


def read_plant(section: Entry) -> Plant:
    keys = section.fields(("payload", "friction_scale"))
    return Plant(keys["payload"].size(units.MASS), keys["friction_scale"].size(units.NUMBER, 1.0))


def _pose(entry: Entry, arm: Arm, default: Array | None) -> Array:
    if isinstance(entry.value, str) and (entry.unit is None or entry.value in arm.poses):
        pose = arm.poses[entry.choice(arm.poses, what="pose")]
    else:
        pose = joint_quantities(entry, arm, "position", default)
    _check_in_range(pose, entry, arm)
    return pose


def _check_in_range(pose: Array, entry: Entry, arm: Arm) -> None:
    items = entry.per_joint(arm.joint_names)
    for joint, value, item in zip(description_of(arm).free_joints, pose, items, strict=True):
        joint.check_in_range(value, item.place)
