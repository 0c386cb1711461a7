"""The robot's calls, which a program has in either language."""

from __future__ import annotations

from typing import NamedTuple

SIZES = {"SMALL": 1, "MEDIUM": 2, "LARGE": 3}
"""The constants that name a nozzle's sizes."""
MAX_FLOW = 14.0


class RobotCall(NamedTuple):
    """One call, as Matrix/C declares it and as the app's reference shows it.

    Attributes:
        name: The name of the function, and of the `Robot` method that carries it out. Python
            programs reach it through a function of that name in `program.py`.
        parameters: Each parameter's type in Matrix/C, by name.
        result: The type of its result in Matrix/C.
        meaning: A few words for the reference.
        example: A line of Matrix/C that uses it.
    """

    name: str
    parameters: dict[str, str]
    result: str
    meaning: str
    example: str


CALLS = (
    RobotCall(
        name="joint_positions",
        parameters={},
        result="matrix",
        meaning="A column with a value for each joint, in radians",
        example="matrix q = joint_positions();",
    ),
    RobotCall(
        name="joint_velocities",
        parameters={},
        result="matrix",
        meaning="The same, per second",
        example="matrix qd = joint_velocities();",
    ),
    RobotCall(
        name="tip_position",
        parameters={},
        result="matrix",
        meaning="A column: x, y, z",
        example="double y = tip_position()(2);",
    ),
    RobotCall(
        name="tip_velocity",
        parameters={},
        result="matrix",
        meaning="The same, per second",
        example="double speed = norm(tip_velocity());",
    ),
    RobotCall(
        name="tip_pose",
        parameters={},
        result="matrix",
        meaning="The tool's frame, 4 x 4",
        example="matrix T = tip_pose();",
    ),
    RobotCall(
        name="time",
        parameters={},
        result="double",
        meaning="Simulated seconds",
        example="if (time() > 5) finish();",
    ),
    RobotCall(
        name="tick_period",
        parameters={},
        result="double",
        meaning="Seconds between ticks",
        example="double dt = tick_period();",
    ),
    RobotCall(
        name="set_joint_velocities",
        parameters={"v": "matrix"},
        result="void",
        meaning="From the next tick, until the next call",
        example="set_joint_velocities([0.1; 0]);",
    ),
    RobotCall(
        name="queue_velocity_polynomials",
        parameters={"P": "matrix", "duration": "double"},
        result="void",
        meaning="A row for each joint, lowest power first, in the time since this one began",
        example="queue_velocity_polynomials([0, 0.1; 0, 0], 2);",
    ),
    RobotCall(
        name="on_tick",
        parameters={"function": "function"},
        result="void",
        meaning="Call it after every tick",
        example="on_tick(control);",
    ),
    RobotCall(
        name="finish",
        parameters={},
        result="void",
        meaning="End the run",
        example="finish();",
    ),
    RobotCall(
        name="gun_on",
        parameters={},
        result="void",
        meaning="Start spraying",
        example="gun_on();",
    ),
    RobotCall(
        name="gun_off",
        parameters={},
        result="void",
        meaning="Stop spraying",
        example="gun_off();",
    ),
    RobotCall(
        name="set_flow",
        parameters={"f": "double"},
        result="void",
        meaning="From 0 to 14",
        example="set_flow(7);",
    ),
    RobotCall(
        name="set_nozzle",
        parameters={"height": "int", "width": "int"},
        result="void",
        meaning="Each SMALL, MEDIUM or LARGE",
        example="set_nozzle(LARGE, SMALL);",
    ),
)
