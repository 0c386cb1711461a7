"""The result of `inspect` in the terminal."""

from __future__ import annotations

import textwrap
from collections.abc import Mapping, Sequence
from typing import TypedDict, cast

from armwright.cli.output import align_columns, say
from armwright.mechanics.summary import obstacle_text
from armwright.type_aliases import Json

_HEADING_BY_KEY = {
    "max_torque": "torque",
    "max_velocity": "speed",
    "max_acceleration": "accel.",
    "armature": "armature",
    "damping": "damping",
    "friction": "friction",
    "mass": "mass",
}
_NOTHING_AT_ZERO = ("backlash", "damping", "dead_band", "encoder", "load_friction")
_LABEL_WIDTH = 11
_TEXT_WIDTH = 88


class _Coupling(TypedDict):
    joint: str
    ratio: float
    offset: float


class _Summary(TypedDict):
    """The part of an arm's summary that is printed."""

    name: str
    joints: list[dict[str, Json]]
    followers: list[dict[str, Json]]
    tool: str
    tool_radius: float
    frames: list[str]
    gravity: list[float]
    poses: dict[str, list[float]]
    moving_mass: float
    no_dynamics: str | None
    collision_pairs: list[list[str]]
    collision_not_checked: str | None
    obstacles: list[dict[str, Json]]
    left_out: list[str]
    warnings: list[str]


def print_summary(data: Mapping[str, Json]) -> None:
    """Print what `mechanics.summary` gives: a table of joints, and a line for each other fact."""
    summary = cast(_Summary, data)
    say(f"{summary['name']}: {len(summary['joints'])} free joints, in SI; a dash is not given\n")
    _print_joints([*summary["joints"], *summary["followers"]])
    say("")
    for joint in summary["followers"]:
        coupling = cast(_Coupling, joint["follows"])
        formula = f"{coupling['ratio']:g} * {coupling['joint']} + {coupling['offset']:g}"
        _print_item("Follower", f"{joint['name']} = {formula}")
    for joint in summary["joints"]:
        _print_drivetrain(joint)
    _print_item("Tool", summary["tool"])
    if summary["tool_radius"]:
        _print_item("Tip", f"a ball of radius {summary['tool_radius']:g} m")
    _print_item("Frames", ", ".join(summary["frames"]))
    _print_item("Gravity", ", ".join(f"{value:g}" for value in summary["gravity"]))
    for name, pose in summary["poses"].items():
        positions = ", ".join(f"{value:.5g}" for value in pose)
        _print_item("Pose", f"{name}: {positions}")
    if summary["no_dynamics"]:
        _print_item("Dynamics", f"refused: {summary['no_dynamics']}")
    else:
        _print_item("Dynamics", f"ready; {summary['moving_mass']:.4g} kg move")
    checked = f"{len(summary['collision_pairs'])} pairs of links are checked"
    _print_item("Collision", summary["collision_not_checked"] or checked)
    for obstacle in summary["obstacles"]:
        _print_item("Obstacle", f"{obstacle['name']}: {obstacle_text(obstacle)}")
    _print_item("Left out", "; ".join(summary["left_out"]) or "nothing")
    for warning in summary["warnings"]:
        _print_item("Warning", warning)


def _print_joints(joints: Sequence[Mapping[str, Json]]) -> None:
    rows = [["joint", "type", "range", *_HEADING_BY_KEY.values()]]
    for joint in joints:
        joint_range = _format_value(joint["range"], separator=" to ")
        numbers = [_format_value(joint[key], separator="/") for key in _HEADING_BY_KEY]
        rows.append([str(joint["name"]), str(joint["type"]), joint_range, *numbers])
    for line in align_columns(rows, left=2):
        say(line)


def _print_drivetrain(joint: Mapping[str, Json]) -> None:
    """Print a line for each part of its drivetrain that a joint has."""
    name = joint["name"]
    if joint["motor"]:
        _print_item("Motor", f"{name}: {_format_part(joint['motor'])}")
    is_driven = joint["motor"] or joint["drive"]
    if joint["gear"] or (is_driven and joint["gear_ratio"] != 1):
        gear = cast("dict[str, Json]", joint["gear"] or {})
        _print_item("Gear", f"{name}: {_format_part({'ratio': joint['gear_ratio'], **gear})}")
    if joint["drive"]:
        _print_item("Drive", f"{name}: {_format_part(joint['drive'])}")
    elif joint["position_actuator"]:
        servo = _format_part(joint["position_actuator"])
        _print_item("Drive", f"{name}, under position commands: {servo}")
    if joint["stribeck"] or joint["load_friction"]:
        friction = {"stribeck": joint["stribeck"], "load_friction": joint["load_friction"]}
        _print_item("Friction", f"{name}: {_format_part(friction)}")


def _format_part(part: Json) -> str:
    """Return the values of a part with their keys, less those that are not given."""
    if not isinstance(part, dict):
        return f"{part:.5g}" if isinstance(part, float) else str(part)
    given = {key: value for key, value in part.items() if value is not None}
    for key in _NOTHING_AT_ZERO:
        if given.get(key) == 0:
            del given[key]
    if "width" in given:  # A notch's bandwidth goes before its share.
        given.pop("relative_width", None)
    return ", ".join(f"{key} {_format_inner(value)}" for key, value in given.items())


def _format_inner(value: Json) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_format_inner, value))}]"
    return f"({_format_part(value)})" if isinstance(value, dict) else _format_part(value)


def _print_item(label: str, text: str) -> None:
    """Print a label, with text that wraps beside it."""
    lines = textwrap.wrap(text, _TEXT_WIDTH, break_long_words=False, break_on_hyphens=False)
    next_line = "\n" + " " * _LABEL_WIDTH
    say(label.ljust(_LABEL_WIDTH) + next_line.join(lines))


def _format_value(value: Json, *, separator: str) -> str:
    """Return a number, a dash for None, or the different items of a list."""
    if isinstance(value, list):
        return separator.join(dict.fromkeys(_format_value(item, separator="") for item in value))
    return "-" if value is None else f"{value:.4g}"
