"""A study's `move`, `loop` and `plant` sections, as the simulation's own objects."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from armwright.compiler import Array
from armwright.mechanics import Arm, description_of
from armwright.motion import PROFILES, Move, least_duration, read_path
from armwright.parsing import Entry, is_file, missing_file, units
from armwright.simulation import FRICTION_MODELS, Flexibility, Loop, Plant

_NOT_WITH_A_FILE = ("to", "by", "via", "profile", "reserve")


def joint_entries(entry: Entry, arm: Arm) -> list[Entry]:
    """An entry for each joint, from one value, a list, or a mapping by name or by type."""
    return entry.per_joint(arm.joint_names, arm.joint_types)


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
            for j, item in enumerate(joint_entries(entry, arm))
        ]
    )


def frequencies(entry: Entry, arm: Arm) -> Array:
    return np.array([item.required("40 Hz").frequency() for item in joint_entries(entry, arm)])


def read_move(section: Entry, arm: Arm, folder: Path) -> Move:
    section.required("{from: [0, 0], to: [1, 1], duration: 1 s}")
    keys = section.fields(
        ("from", *_NOT_WITH_A_FILE, "file", "duration", "settle", "cycles", "band")
    )
    options: dict[str, Any] = {
        "settle": keys["settle"].size(units.TIME),
        "cycles": whole(keys["cycles"]),
    }
    if keys["band"].unit in ("%", "percent"):
        options["relative_band"] = keys["band"].size(units.NUMBER, zero=False)
    elif keys["band"]:
        options["band"] = joint_quantities(keys["band"], arm, "position", None)
    if keys["file"]:
        return replace(_recorded(keys, arm, folder), **options)
    start = read_pose(keys["from"].required("[0, 0]"), arm, None)
    if keys["to"] and keys["by"]:
        raise keys["by"].error("is given together with move.to", "Keep one of the two.")
    if keys["by"]:
        target = start + joint_quantities(keys["by"], arm, "position", 0.0)
        _check_in_range(target, keys["by"], arm)
    else:
        target = read_pose(keys["to"].required("[1, 1]"), arm, start)
    via = keys["via"].items()
    if len(arm.joint_names) > 1 and any(item.unit is not None for item in via):
        raise keys["via"].error(
            "is a list of poses, not of numbers", f"Write [{keys['via']}] for one pose."
        )
    profile = keys["profile"].choice(PROFILES, "quintic", "profile")
    if keys["reserve"] and profile != "time-optimal":
        raise keys["reserve"].error(
            "goes with the time-optimal profile alone",
            "To check a reserve, write requirements.torque_reserve.",
        )
    return Move(
        start,
        target,
        _duration(keys["duration"]),
        profile=profile,
        via=[read_pose(item, arm, None) for item in via],
        reserve=keys["reserve"].size(units.NUMBER, Move.reserve),
        **options,
    )


def _duration(entry: Entry) -> float | str | None:
    if entry and entry.unit is None:
        return entry.choice(("fastest",), what="time or word")
    return entry.size(units.TIME, zero=False) if entry else None


def _recorded(keys: dict[str, Entry], arm: Arm, folder: Path) -> Move:
    """`from` picks the branch for tool positions, and `duration` stretches the recording."""
    for key in _NOT_WITH_A_FILE:
        if keys[key]:
            raise keys[key].error("does not go with move.file", "Remove one of the two.")
    path = folder / keys["file"].text()
    if not is_file(path):
        raise missing_file(path, keys["file"].place)
    guess = read_pose(keys["from"], arm, None) if keys["from"] else None
    move = read_path(path, arm, guess)
    duration = _duration(keys["duration"]) or move.duration
    if duration == "fastest" and not (duration := least_duration(move, arm)):
        raise keys["duration"].error(
            "the fastest move needs a max_velocity or max_acceleration, and the arm has none",
            "Add them in an arm file, or give a time.",
        )
    return replace(move, duration=duration)


def whole(entry: Entry) -> int:
    value = entry.size(units.NUMBER)
    if value % 1:
        raise entry.error(f"{entry} is not a whole number", "Give one.")
    return int(value)


def likely_degrees(section: Entry, arm: Arm) -> Iterator[str]:
    """Notices for bare angles of more than two turns, which a joint with no range allows."""
    for entry in map(section.child, ("from", "to", "by")):
        for kind, item in zip(arm.joint_types, joint_entries(entry, arm), strict=True):
            if (
                kind == "revolute"
                and item.unit == ""
                and abs(item.quantity(units.ANGLE)) > 4 * np.pi
            ):
                yield f"{item.place}: {item} is taken as radians; write '{item} deg' for degrees"


def read_loop(section: Entry, arm: Arm) -> Loop:
    keys = section.fields(field.name for field in fields(Loop))
    return Loop(
        keys["rate"].size(units.RATE, Loop.rate, zero=False),
        keys["delay"].size(units.TIME),
        joint_quantities(keys["encoder"], arm, "position", 0.0),
        keys["velocity_filter"].quantity(units.NUMBER) if keys["velocity_filter"] else None,
        keys["initial_torque"].choice(("hold", "zero"), Loop.initial_torque),
        joint_quantities(keys["noise"], arm, "position", 0.0),
        whole(keys["noise_seed"]),
    )


def read_plant(section: Entry, arm: Arm) -> Plant:
    keys = section.fields(field.name for field in fields(Plant))
    flexibility = None
    if keys["flexibility"]:
        resonance, ratio, side = (
            keys["flexibility"].fields(f.name for f in fields(Flexibility)).values()
        )
        flexibility = Flexibility(
            frequencies(resonance.required("40 Hz"), arm),
            [
                item.size(units.NUMBER, Flexibility.damping_ratio)
                for item in joint_entries(ratio, arm)
            ],
            side.choice(("motor", "link"), Flexibility.encoder_side),
        )
    return Plant(
        keys["payload"].size(units.MASS),
        keys["friction_scale"].size(units.NUMBER, 1.0),
        keys["mass_scale"].size(units.NUMBER, 1.0, zero=False),
        keys["friction_model"].choice(FRICTION_MODELS, Plant.friction_model),
        joint_quantities(keys["armature"], arm, "inertia", arm.armature)
        if keys["armature"]
        else None,
        flexibility,
    )


def read_pose(entry: Entry, arm: Arm, default: Array | None) -> Array:
    if isinstance(entry.value, str) and (entry.unit is None or entry.value in arm.poses):
        pose = arm.poses[entry.choice(arm.poses, what="pose")]
    else:
        pose = joint_quantities(entry, arm, "position", default)
    _check_in_range(pose, entry, arm)
    return pose


def _check_in_range(pose: Array, entry: Entry, arm: Arm) -> None:
    items = joint_entries(entry, arm)
    for joint, value, item in zip(description_of(arm).free_joints, pose, items, strict=True):
        joint.check_in_range(value, item.place)
