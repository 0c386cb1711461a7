"""The calls that a program has, in either language."""

from __future__ import annotations

from typing import NamedTuple

SIZES = {"SMALL": 1, "MEDIUM": 2, "LARGE": 3}
MAX_FLOW = 14.0


class RobotCall(NamedTuple):
    """The types and the example are in Matrix/C."""

    name: str
    parameters: dict[str, str]
    result: str
    meaning: str
    example: str


CALLS = (
    RobotCall(
        "joint_positions",
        {},
        "matrix",
        "A column with a value for each joint, in radians",
        "matrix q = joint_positions();",
    ),
    RobotCall(
        "joint_velocities", {}, "matrix", "The same, per second", "matrix qd = joint_velocities();"
    ),
    RobotCall("tip_position", {}, "matrix", "A column: x, y, z", "double y = tip_position()(2);"),
    RobotCall(
        "tip_velocity", {}, "matrix", "The same, per second", "double speed = norm(tip_velocity());"
    ),
    RobotCall("tip_pose", {}, "matrix", "The tool's frame, 4 x 4", "matrix T = tip_pose();"),
    RobotCall("time", {}, "double", "Simulated seconds", "if (time() > 5) finish();"),
    RobotCall("tick_period", {}, "double", "Seconds between ticks", "double dt = tick_period();"),
    RobotCall(
        "set_joint_velocities",
        {"v": "matrix"},
        "void",
        "From the next tick, until the next call",
        "set_joint_velocities([0.1; 0]);",
    ),
    RobotCall(
        "queue_velocity_polynomials",
        {"P": "matrix", "duration": "double"},
        "void",
        "A row for each joint, lowest power first, in the time since this one began",
        "queue_velocity_polynomials([0, 0.1; 0, 0], 2);",
    ),
    RobotCall(
        "on_tick", {"function": "function"}, "void", "Call it after every tick", "on_tick(control);"
    ),
    RobotCall("finish", {}, "void", "End the run", "finish();"),
    RobotCall("gun_on", {}, "void", "Start spraying", "gun_on();"),
    RobotCall("gun_off", {}, "void", "Stop spraying", "gun_off();"),
    RobotCall("set_flow", {"f": "double"}, "void", "From 0 to 14", "set_flow(7);"),
    RobotCall(
        "set_nozzle",
        {"height": "int", "width": "int"},
        "void",
        "Each SMALL, MEDIUM or LARGE",
        "set_nozzle(LARGE, SMALL);",
    ),
)
