"""A study's `move`, `loop` and `plant` sections, as the simulation's own objects."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from armwright.files.reading import is_file, missing_file
from armwright.mechanics import Arm
from armwright.motion import Move
from armwright.motion.path_file import read_path
from armwright.motion.planner import least_duration
from armwright.motion.profiles import PROFILES
from armwright.parsing import units
from armwright.parsing.entry import Entry, whole
from armwright.settings.joint_values import (
    check_pose_in_range,
    frequencies,
    joint_entries,
    joint_quantities,
    read_pose,
)
from armwright.simulation import Flexibility, Loop, Plant
from armwright.simulation.validation import FRICTION_MODELS

_NOT_WITH_A_FILE = ("to", "by", "via", "profile", "reserve")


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
        check_pose_in_range(target, keys["by"], arm)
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
