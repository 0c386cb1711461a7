"""Validating a command, and converting it to an `Aim` in the arm's joints and base frame."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from armwright.description import transforms
from armwright.errors import quoted
from armwright.mechanics import Arm
from armwright.mechanics.arm import description_of
from armwright.runtime.commands import Jog, JointGoal, Motion, PoseGoal, Twist
from armwright.runtime.config import Config, tool_joint_mask
from armwright.runtime.limits import by_type, format_position, format_range
from armwright.runtime.supervisor.limiter import Limiter
from armwright.runtime.supervisor.servo import pose_error
from armwright.type_aliases import Array

# A goal that is this close to where the arm is counts as neutral.
_NEUTRAL_DISTANCE = 0.01  # The tool's, in m.
NEUTRAL_ANGLE = math.radians(2)  # The tool's, and a revolute joint's.
NEUTRAL_TRAVEL = 0.002  # A prismatic joint's, in m.

RANGE_ROUNDING = 1e-4
"""How far a goal may be outside a joint's range, in rad or m."""
QUATERNION_ROUNDING = 0.01
"""How far a quaternion's length may be from 1."""

# A pose is within reach if inverse kinematics gets this close to it.
_REACH_DISTANCE = 1e-3
_REACH_ANGLE = math.radians(0.1)
_LARGEST_NUMBER = 1e6
_REAL_TYPES = (float, int, np.floating, np.integer)


class Rejected(Exception):
    """A command can't be obeyed. The text says why."""


class RejectedForCollision(Rejected):
    """Two links would overlap at a goal."""


class Aim(NamedTuple):
    """What a valid command asks of the joints and the tool.

    Attributes:
        mode: "joint" or "end_effector".
        goal_key: Equal for goals that are the same, and empty if the command is not a goal.
        velocity: Each joint's velocity.
        goal: Each joint's goal, or NaN for a joint that has none.
        twist: The tool's velocity, or None.
        pose: The tool's goal in the base's frame, or None. An aim never has a twist as well.
        in_tool_frame: Whether the twist is in the tool's axes.
        has_rotation: Whether the orientation of `pose` counts.
        has_gripper_goal: Whether `goal` has a position for the gripper, beside `pose`.
        anchor: The tool's pose when a run of goals in its own frame began.
        speed: The fraction of the velocity limits at which the joints go to their goal.
    """

    mode: str
    goal_key: tuple[object, ...]
    velocity: Array
    goal: Array
    twist: tuple[float, ...] | None = None
    pose: Array | None = None
    in_tool_frame: bool = False
    has_rotation: bool = True
    has_gripper_goal: bool = False
    anchor: Array | None = None
    speed: float = 1.0


class AimReader:
    """Turns commands into aims, and tells whether an aim is neutral and whether it is in reach."""

    def __init__(self, config: Config, limiter: Limiter) -> None:
        self._config = config
        self._arm = config.arm
        self._limiter = limiter
        self._names = config.arm.joint_names
        self._index = {name: joint for joint, name in enumerate(self._names)}
        self._zeros = np.zeros(len(self._names))
        self._no_goal = np.full(len(self._names), math.nan)
        self._moves_tool = tool_joint_mask(config)
        self._degrees_of_freedom = int(self._moves_tool.sum())
        self._neutral_offset = by_type(self._arm, NEUTRAL_ANGLE, NEUTRAL_TRAVEL)
        self._arm_in_soft_range = _with_ranges(self._arm, config.limits.range)
        if "end_effector" in config.modes.enabled:  # Compile now, and not while the arm moves.
            for target in (transforms.translation((1e3, 0, 0)), np.full(3, 1e3)):
                self._arm_in_soft_range.inverse_kinematics(target, guess=self._zeros)
        self._arm.pose(self._zeros)

    def read(self, command: Motion, previous: Aim | None, q: Array) -> Aim:
        """Return a command's aim, which is `previous` itself if the goal is the same.

        Raises:
            Rejected: The command is malformed, or its mode is not enabled.
        """
        mode = "joint" if isinstance(command, Jog | JointGoal) else "end_effector"
        if mode not in self._config.modes.enabled:
            raise Rejected(f"the {mode} mode is not enabled")
        if isinstance(command, Jog):
            given = {} if command.velocity is None else command.velocity
            velocity = self._joint_values("velocity", given, self._zeros)
            anchor = self._kept_anchor(previous, velocity != 0)
            return Aim(mode, goal_key=(), velocity=velocity, goal=self._no_goal, anchor=anchor)
        if isinstance(command, JointGoal):
            return self._read_joint_goal(command, previous)
        if not isinstance(command.frame, str) or command.frame not in ("base", "tool"):
            raise Rejected(f"there is no frame {quoted(str(command.frame))}: use base or tool")
        if isinstance(command, Twist):
            twist = _numbers("linear", command.linear, 3) + _numbers("angular", command.angular, 3)
            return Aim(
                mode,
                goal_key=(),
                velocity=self._with_gripper(command.gripper, self._zeros),
                goal=self._no_goal,
                twist=twist,
                in_tool_frame=command.frame == "tool",
            )
        return self._read_pose_goal(command, previous, q)

    def is_neutral(self, aim: Aim, *positions: Array) -> bool:
        """Return whether an aim has no velocity, and a goal only at one of these joint values."""
        if aim.velocity.any() or (aim.twist and any(aim.twist)):
            return False
        is_far = [abs(aim.goal - q) > self._neutral_offset for q in positions]
        if np.all(is_far, axis=0).any():
            return False
        if aim.pose is None:
            return True
        for q in positions:
            error = pose_error(aim.pose, self._arm.pose(q))
            distance = math.hypot(*error[:3])
            angle = math.hypot(*error[3:]) if aim.has_rotation else 0.0
            if distance <= _NEUTRAL_DISTANCE and angle <= NEUTRAL_ANGLE:
                return True
        return False

    def still(self, mode: str) -> Aim:
        """Return an aim that commands no motion."""
        return Aim(mode, goal_key=(), velocity=self._zeros, goal=self._no_goal)

    def check_reachable(self, aim: Aim, q: Array) -> None:
        """Check a goal from the joint values q. A joint outside its range may stay where it is.

        Raises:
            Rejected: The goal is out of range or out of reach, or a link would overlap another
                or an obstacle there.
        """
        if not aim.goal_key:
            return
        if aim.pose is None or aim.has_gripper_goal:
            self._check_range(aim.goal, q)
        solution = q
        if aim.pose is not None:
            solution = self._solve(aim.pose if aim.has_rotation else aim.pose[:3, 3], q)
            if self._degrees_of_freedom > (6 if aim.has_rotation else 3):
                return  # The pose has other solutions too, and the limiter checks the path.
        elif np.isnan(aim.goal).all():
            return
        self._check_overlaps(np.where(np.isnan(aim.goal), solution, aim.goal), q)

    def _check_overlaps(self, goal: Array, q: Array) -> None:
        distance, links = self._limiter.capped_clearance(goal)
        if links and distance < 0:
            raise RejectedForCollision(
                f"at that goal '{links[0]}' and '{links[1]}' overlap by {-1000 * distance:.3g} mm"
            )
        guard = self._limiter.obstacle_guard
        if guard and (overlap := guard.overlap_at(goal, q)):
            (link, obstacle, _), depth = overlap
            raise Rejected(
                f"at that goal '{link}' is {1000 * depth:.3g} mm inside the obstacle '{obstacle}'"
            )

    def _read_joint_goal(self, command: JointGoal, previous: Aim | None) -> Aim:
        if isinstance(command.position, str):
            goal = self._stored_pose(command.position)
        else:
            goal = self._joint_values("position", command.position, self._no_goal)
        (speed,) = _numbers("speed", [command.speed], 1)
        if not 0 < speed <= 1:
            raise Rejected(f"the speed is {speed:g}: give a share over 0, and up to 1")
        goal_key = (goal.tobytes(), speed)
        if previous and previous.goal_key == goal_key:
            return previous
        anchor = self._kept_anchor(previous, ~np.isnan(goal))
        return Aim("joint", goal_key, velocity=self._zeros, goal=goal, anchor=anchor, speed=speed)

    def _stored_pose(self, name: str) -> Array:
        poses = self._arm.poses
        if name not in poses:
            known = ", ".join(poses) or "none"
            raise Rejected(f"there is no stored pose {quoted(name)}: the arm has {known}")
        return np.array(poses[name], dtype=np.float64)

    def _kept_anchor(self, previous: Aim | None, is_commanded: Array) -> Array | None:
        """Return the previous anchor if a joint command is for the fingers alone, or else None.

        Such a command does not end a run of goals in the tool's frame.
        """
        if previous is None or previous.anchor is None or not is_commanded.any():
            return None
        return None if (is_commanded & self._moves_tool).any() else previous.anchor

    def _read_pose_goal(self, command: PoseGoal, previous: Aim | None, q: Array) -> Aim:
        """Return the aim of a pose goal, with the pose put in the base's frame."""
        position = _numbers("position", command.position, 3)
        wxyz = None if command.wxyz is None else _numbers("the quaternion", command.wxyz, 4)
        goal = self._with_gripper(command.gripper, self._no_goal)
        has_gripper_goal = goal is not self._no_goal
        goal_key = (command.frame, position, wxyz)
        if previous and previous.goal_key == goal_key:
            if goal.tobytes() == previous.goal.tobytes():
                return previous
            return previous._replace(goal=goal, has_gripper_goal=has_gripper_goal)
        pose = transforms.translation(position) if wxyz is None else _pose(position, wxyz)
        anchor = None
        if command.frame == "tool":
            anchor = previous.anchor if previous else None
            if anchor is None:
                anchor = self._arm.pose(q)
            pose = anchor @ pose
        return Aim(
            "end_effector",
            goal_key,
            velocity=self._zeros,
            goal=goal,
            pose=pose,
            has_rotation=wxyz is not None,
            has_gripper_goal=has_gripper_goal,
            anchor=anchor,
        )

    def _check_range(self, goal: Array, q: Array) -> None:
        ranges = self._config.limits.range
        lower, upper = ranges.T
        excess = np.fmax(np.minimum(lower, q) - goal, goal - np.maximum(upper, q))
        outside = np.flatnonzero(excess > RANGE_ROUNDING)
        if outside.size:
            joint = int(outside[0])
            distance = format_position(self._arm, joint, excess[joint])
            raise Rejected(
                f"the goal of '{self._names[joint]}' is {distance} "
                f"outside its range of {format_range(self._arm, joint, ranges[joint])}"
            )

    def _solve(self, target: Array, q: Array) -> Array:
        """Return joint values in the soft range that put the tool at a pose or a position."""
        solution = self._arm_in_soft_range.inverse_kinematics(
            target, guess=q, position_tolerance=_REACH_DISTANCE, orientation_tolerance=_REACH_ANGLE
        )
        if solution.solved:
            return solution.q
        problem = f"the pose is out of reach by {1000 * solution.position_error:.1f} mm"
        if target.ndim == 2:
            problem += f" and {math.degrees(solution.orientation_error):.1f} deg"
        raise Rejected(problem)

    def _joint_values(self, what: str, values: object, default: Array) -> Array:
        """Return a value for each joint, from a list or from a mapping that may leave some out."""
        if not isinstance(values, Mapping):
            return np.array(_numbers(what, values, len(self._names)))
        if unknown := [name for name in values if name not in self._index]:
            raise Rejected(
                f"there is no joint {quoted(str(unknown[0]))}: the arm has {', '.join(self._names)}"
            )
        joints = [self._index[name] for name in values]
        result = default.copy()
        result[joints] = _numbers(what, list(values.values()), len(values))
        return result

    def _with_gripper(self, value: object, default: Array) -> Array:
        """Return `default` with the gripper's value put in, or `default` itself if it has none."""
        if value is None:
            return default
        (number,) = _numbers("gripper", [value], 1)
        if number == default[0]:
            return default
        if self._config.gripper is None:
            raise Rejected("the arm has no gripper")
        result = default.copy()
        result[self._index[self._config.gripper]] = number
        return result


def _with_ranges(arm: Arm, ranges: Array) -> Arm:
    """Return a copy of an arm whose joints have these ranges."""
    description = description_of(arm)
    by_name = dict(zip(arm.joint_names, map(tuple, ranges.tolist()), strict=True))
    links = [
        replace(link, joint=replace(link.joint, range=by_name[link.joint.name]))
        for link in description.links
        if link.joint and link.joint.name in by_name
    ]
    return Arm(description.with_links(*links))


def _numbers(what: str, values: object, count: int) -> tuple[float, ...]:
    """Return exactly `count` finite numbers from a command's field, or reject the command."""
    values = values.tolist() if isinstance(values, np.ndarray) else values
    if not isinstance(values, list | tuple) or not all(isinstance(x, _REAL_TYPES) for x in values):
        raise Rejected(f"{what} is not a list of numbers")
    if len(values) != count:
        raise Rejected(f"{what} has {len(values)} values, not {count}")
    if not all(abs(value) < _LARGEST_NUMBER for value in values):
        raise Rejected(f"{what} holds a value that is not finite, or is over a million")
    return tuple(map(float, values))


def _pose(position: tuple[float, ...], wxyz: tuple[float, ...]) -> Array:
    """Return a 4 x 4 pose. This works on plain floats, since it may run on every tick."""
    norm = math.hypot(*wxyz)
    if abs(norm - 1) > QUATERNION_ROUNDING:
        raise Rejected(f"the quaternion has the length {norm:.3g}, not 1")
    w, x, y, z = [part / norm for part in wxyz]
    px, py, pz = position
    return np.array(
        [
            [1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y), px],
            [2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x), py],
            [2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y), pz],
            [0.0, 0.0, 0.0, 1.0],
        ]
    )
