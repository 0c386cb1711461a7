"""The calls that a program has, in either language."""

from __future__ import annotations

from typing import NamedTuple

SIZES = {"SMALL": 1, "MEDIUM": 2, "LARGE": 3}
MAX_FLOW = 14.0


class RobotCall(NamedTuple):
    """With Matrix/C's types."""

    name: str
    parameters: dict[str, str]
    result: str
    meaning: str


CALLS = (
    RobotCall("joint_positions", {}, "matrix", "A column with a value for each joint, in radians"),
    RobotCall("joint_velocities", {}, "matrix", "The same, per second"),
    RobotCall("tip_position", {}, "matrix", "A column: x, y, z"),
    RobotCall("tip_velocity", {}, "matrix", "The same, per second"),
    RobotCall("tip_pose", {}, "matrix", "The tool's frame, 4 x 4"),
    RobotCall("time", {}, "double", "Simulated seconds"),
    RobotCall("tick_period", {}, "double", "Seconds between ticks"),
    RobotCall(
        "set_joint_velocities", {"v": "matrix"}, "void", "From the next tick, until the next call"
    ),
    RobotCall(
        "queue_velocity_polynomials",
        {"P": "matrix", "duration": "double"},
        "void",
        "A row for each joint, lowest power first, in the time since this one began",
    ),
    RobotCall("on_tick", {"function": "function"}, "void", "Call it after every tick"),
    RobotCall("finish", {}, "void", "End the run"),
    RobotCall("gun_on", {}, "void", "Start spraying"),
    RobotCall("gun_off", {}, "void", "Stop spraying"),
    RobotCall("set_flow", {"f": "double"}, "void", "From 0 to 14"),
    RobotCall(
        "set_nozzle", {"height": "int", "width": "int"}, "void", "Each SMALL, MEDIUM or LARGE"
    ),
)
