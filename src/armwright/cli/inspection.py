"""An arm's summary in the terminal."""

from __future__ import annotations

import textwrap
from typing import Any

from armwright.cli.output import aligned, say

_COLUMNS = (
    "max_torque",
    "max_velocity",
    "max_acceleration",
    "armature",
    "damping",
    "friction",
    "mass",
)
_HEAD = (
    "joint",
    "type",
    "range",
    "torque",
    "speed",
    "accel.",
    "armature",
    "damping",
    "friction",
    "mass",
)


def print_summary(summary: dict[str, Any]) -> None:
    say(f"{summary['name']}: {len(summary['joints'])} free joints, in SI; a dash is not given\n")
    rows = [
        (
            joint["name"],
            joint["type"],
            _text(joint["range"], " to "),
            *(_text(joint[key], "/") for key in _COLUMNS),
        )
        for joint in (*summary["joints"], *summary["followers"])
    ]
    for line in aligned([_HEAD, *rows], left=2):
        say(line)
    say("")
    for joint in summary["followers"]:
        tie = joint["follows"]
        _item(
            "Follower", f"{joint['name']} = {tie['ratio']:g} * {tie['joint']} + {tie['offset']:g}"
        )
    _item("Tool", summary["tool"])
    _item("Frames", ", ".join(summary["frames"]))
    _item("Gravity", ", ".join(f"{value:g}" for value in summary["gravity"]))
    for name, pose in summary["poses"].items():
        _item("Pose", f"{name}: {', '.join(f'{value:.5g}' for value in pose)}")
    moving = f"ready; {summary['moving_mass']:.4g} kg move"
    _item("Dynamics", f"refused: {summary['no_dynamics']}" if summary["no_dynamics"] else moving)
    checked = f"{len(summary['collision_pairs'])} pairs of links are checked"
    _item("Collision", summary["collision_not_checked"] or checked)
    _item("Left out", "; ".join(summary["left_out"]) or "nothing")
    for warning in summary["warnings"]:
        _item("Warning", warning)


def _item(label: str, text: str) -> None:
    lines = textwrap.wrap(text, 88, break_long_words=False, break_on_hyphens=False)
    say(f"{label:11}" + f"\n{'':11}".join(lines))


def _text(value: Any, between: str) -> str:
    if isinstance(value, list):
        return between.join(dict.fromkeys(_text(item, "") for item in value))
    return "-" if value is None else f"{value:.4g}"
