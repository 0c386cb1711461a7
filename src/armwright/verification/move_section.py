"""A study's `move` section, whose keys have many ways to say where the arm goes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from armwright.description.tool_target_keys import is_tool_target
from armwright.errors import quoted
from armwright.files.reading import is_file, missing_file
from armwright.mechanics import Arm
from armwright.motion import Move
from armwright.motion.path_file import read_path
from armwright.motion.planner import least_duration
from armwright.motion.profiles import PROFILES
from armwright.parsing import units
from armwright.parsing.entry import Entry, whole_number
from armwright.settings.joint_values import (
    joint_entries,
    joint_quantities,
    read_pose,
)
from armwright.type_aliases import Array
from armwright.verification.waypoints import near_misses, pose_entries, read_waypoints

_NOT_WITH_A_FILE = ("to", "by", "via", "profile", "reserve", "speed")
MOTION_KEYS = (*_NOT_WITH_A_FILE, "file", "duration")
"""The keys that say where the arm goes and how quickly, in a move and in a step of a job."""
_LEAST_TOOL_SPEED = 1e-6  # In m/s. A move of 1 s whose tool is slower than this only turns it.


class Bands(NamedTuple):
    """The arguments of `Move` that say when the arm has settled."""

    band: Array | None = None
    relative_band: float = Move.relative_band
    tool_band: float = Move.tool_band


def read_move(section: Entry, arm: Arm, folder: Path) -> Move:
    """Return a study's move. A recorded path's file is looked for from the study's folder."""
    section.required("{from: [0, 0], to: [1, 1], duration: 1 s}")
    keys = section.fields(("from", *MOTION_KEYS, "settle", "cycles", "band", "tool_band"))
    cycles = whole_number(keys["cycles"])
    start = None
    if keys["from"] or not keys["file"]:
        start = read_pose(keys["from"].required("[0, 0]"), arm, None)
    move = read_move_from(start, keys, arm, folder, read_bands(keys, arm, Bands()))
    return replace(move, cycles=cycles)


def read_bands(keys: Mapping[str, Entry], arm: Arm, defaults: Bands) -> Bands:
    """Read the keys `band` and `tool_band`."""
    bands = defaults._replace(
        tool_band=keys["tool_band"].positive(units.LENGTH, defaults.tool_band)
    )
    if is_percentage(keys["band"]):
        return bands._replace(band=None, relative_band=keys["band"].positive(units.NUMBER))
    if keys["band"]:
        return bands._replace(band=joint_quantities(keys["band"], arm, "position", None))
    return bands


def is_percentage(entry: Entry) -> bool:
    """Return whether an entry is one number of percent."""
    return entry.unit in ("%", "percent")


def read_move_from(
    start: Array | None,
    keys: Mapping[str, Entry],
    arm: Arm,
    folder: Path,
    bands: Bands,
    *,
    job_start: Array | None = None,
) -> Move:
    """Read `MOTION_KEYS` and `settle`. Only a recorded path can do without a start.

    `job_start` is for the last move of a job that repeats. See `read_waypoints`.
    """
    settle = keys["settle"].non_negative(units.TIME)
    if keys["file"] or start is None:
        move = _recorded(keys, arm, folder, start)
    else:
        move = _between_poses(keys, arm, start, job_start)
    return replace(
        move,
        settle=settle,
        band=bands.band,
        relative_band=bands.relative_band,
        tool_band=bands.tool_band,
    )


def _between_poses(
    keys: Mapping[str, Entry], arm: Arm, start: Array, job_start: Array | None
) -> Move:
    profile = keys["profile"].choice(PROFILES, "quintic", "profile")
    if keys["reserve"] and profile != "time-optimal":
        raise keys["reserve"].error(
            "goes with the time-optimal profile alone",
            "To check a reserve, write requirements.torque_reserve.",
        )
    _check_speed(keys, profile)
    via, target = read_waypoints(keys, arm, start, is_line=profile == "line", job_start=job_start)
    duration = _duration(keys["duration"])
    if keys["speed"]:
        duration = _duration_at_speed(keys["speed"], arm, np.array([start, *via, target]))
    reserve = keys["reserve"].non_negative(units.NUMBER, Move.reserve)
    return Move(start, target, duration, profile=profile, via=via, reserve=reserve)


def _check_speed(keys: Mapping[str, Entry], profile: str) -> None:
    speed = keys["speed"]
    if speed and keys["duration"]:
        raise speed.error("`speed` is given together with `duration`", "Keep one of the two.")
    if speed and profile != "line":
        raise speed.error(
            f"`speed` is the tool's speed along a line, and the profile is {profile}",
            "Write `profile: line`, or give a `duration` in place of the speed.",
        )


def _duration_at_speed(entry: Entry, arm: Arm, poses: Array) -> float:
    """Return the time in which the tool's speed along lines peaks at the entry's value."""
    from armwright.motion.paths import peak_tool_speed

    speed = entry.positive(units.JOINT_KINDS["prismatic"]["velocity"])
    speed_in_one_second = peak_tool_speed(arm, poses)
    if speed_in_one_second < _LEAST_TOOL_SPEED:
        raise entry.error(
            f"{quoted(entry.text())} gives no time, since the tool's position does not change",
            "Give a `duration` in place of the speed.",
        )
    return speed_in_one_second / speed


def _duration(entry: Entry) -> float | str | None:
    if entry and entry.unit is None:
        return entry.choice(("fastest",), what="time or word")
    return entry.positive(units.TIME) if entry else None


def _recorded(keys: Mapping[str, Entry], arm: Arm, folder: Path, guess: Array | None) -> Move:
    """Return a recorded path. `from` picks the branch for tool positions, and `duration` stretches
    the recording."""
    for key in _NOT_WITH_A_FILE:
        if keys[key]:
            raise keys[key].error(f"`{key}` does not go with `file`", "Remove one of the two.")
    path = folder / keys["file"].text()
    if not is_file(path):
        raise missing_file(path, keys["file"].place)
    move = read_path(path, arm, guess)
    duration = _duration(keys["duration"]) or move.duration
    if isinstance(duration, str):
        duration = float(least_duration(move, arm))
    if not duration:
        raise keys["duration"].error(
            "the fastest move needs a max_velocity or max_acceleration, and the arm has none",
            "Add them in an arm file, or give a time.",
        )
    return replace(move, duration=duration)


def likely_degrees(section: Entry, arm: Arm) -> Iterator[str]:
    """Yield the notices of a move's poses.

    They are for bare angles of more than two turns, which a joint with no range allows, and for
    targets of the tool that an arm with few joints only comes close to.
    """
    for entry in pose_entries(section):
        if entry is not section.child("by"):
            yield from near_misses(entry, arm)
        if is_tool_target(entry, arm.joint_names):
            continue
        for kind, item in zip(arm.joint_types, joint_entries(entry, arm), strict=True):
            is_bare_angle = kind == "revolute" and item.unit == ""
            if is_bare_angle and abs(item.quantity(units.ANGLE)) > 4 * np.pi:
                yield f"{item.place}: {item} is taken as radians; write '{item} deg' for degrees"
