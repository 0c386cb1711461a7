"""Poses, twists, joint values and the names of stored poses, as the supervisor's commands."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any  # noqa: TID251  (ROS's messages have no types.)

import numpy as np

from armwright.description import transforms
from armwright.mechanics.arm import description_of
from armwright.runtime.commands import Command, Jog, JointGoal, PoseGoal, Twist, Unusable
from armwright.runtime.config import Config
from armwright.runtime.limits import by_type, format_range
from armwright.runtime.signals import Status
from armwright.runtime.supervisor.aims import (
    NEUTRAL_ANGLE,
    NEUTRAL_TRAVEL,
    QUATERNION_ROUNDING,
    RANGE_ROUNDING,
)
from armwright.type_aliases import Array

# A twist carries the gripper's velocity, so a position beside it is approached with this time
# constant. It is long enough to settle at the slowest rate that the default watchdog allows.
_GRIP_TIME = 0.25


@dataclass
class _NodeHistory:
    """What a node has sent lately. The gripper's value travels with its next command."""

    topic: str = ""
    """The key of the last topic, other than `cmd_joint`, that it commanded the arm on."""
    arm_commanded_at: float = -math.inf
    gripper_value: float = 0.0
    is_gripper_position: bool = False
    """Whether the gripper's value is a position, and not a velocity."""
    gripper_commanded_at: float = -math.inf


class Motions:
    """Turns messages for motion into commands.

    Each `from_` method takes the sending node's name, a message of either ROS, and the time in s.
    """

    def __init__(self, config: Config, q: Array) -> None:
        self._config = config
        self._nodes: dict[str, _NodeHistory] = {}
        description = description_of(config.arm)
        self._fixed_frames = {
            link.name: config.arm.pose(q, link.name)
            for link in description.links
            if description.body_of(link.name) is None
        }

    def from_pose(self, node: str, message: Any, now: float) -> Command:
        """Read a `PoseStamped`. A pose in a fixed link's frame is transformed to the base frame."""
        position = _vector(message.pose.position)
        orientation = message.pose.orientation
        wxyz = np.array([orientation.w, orientation.x, orientation.y, orientation.z])
        frame, X_WF = self._find_frame(message)
        if X_WF is not None:
            with np.errstate(all="ignore"):  # The supervisor rejects what is not finite.
                position = X_WF[:3, :3] @ position + X_WF[:3, 3]
            length = math.hypot(*wxyz)
            if abs(length - 1) <= QUATERNION_ROUNDING:
                X_FT = transforms.from_xyz_wxyz(np.zeros(3), wxyz / length)
                wxyz = transforms.wxyz_of(X_WF @ X_FT)
        sent = self._note_arm_command(node, "cmd_ee", now)
        has_gripper = self._is_fresh(sent.gripper_commanded_at, now) and sent.is_gripper_position
        return PoseGoal(
            position,
            wxyz=wxyz if self._config.ros.orientation else None,
            frame=frame,
            gripper=sent.gripper_value if has_gripper else None,
        )

    def from_twist(
        self, node: str, message: Any, now: float, status: Status, *, has_control: bool
    ) -> Command:
        """Read a `TwistStamped`. The twist is the tool's, so a fixed frame only rotates it."""
        linear = _vector(message.twist.linear)
        angular = _vector(message.twist.angular)
        frame, X_WF = self._find_frame(message)
        if X_WF is not None:
            with np.errstate(all="ignore"):
                linear = X_WF[:3, :3] @ linear
                angular = X_WF[:3, :3] @ angular
        sent = self._note_arm_command(node, "cmd_twist", now)
        if not self._is_fresh(sent.gripper_commanded_at, now):
            return Twist(linear, angular, frame)
        if not sent.is_gripper_position:
            return Twist(linear, angular, frame, gripper=sent.gripper_value)
        velocity = self._gripper_velocity(sent.gripper_value, status, has_control=has_control)
        if isinstance(velocity, Unusable):
            return velocity
        return Twist(linear, angular, frame, gripper=velocity)

    def from_stored_pose(self, node: str, message: Any, now: float) -> Command:
        """Read a stored pose's name. An empty name is the neutral command."""
        if not message.data:
            return Jog()
        self._note_arm_command(node, "cmd_stored_pose", now)
        return JointGoal(str(message.data))

    def from_joints(self, node: str, message: Any, now: float) -> Command | None:
        """Read joint values. Return None for a gripper value that is sent with the next command."""
        settings = self._config.ros
        if settings.joint_message == "Float64MultiArray":
            values = list(message.data)
            return Jog(values) if settings.joint_command == "velocity" else JointGoal(values)
        names = list(message.name)
        has_positions = len(message.position) > 0
        values = list(message.position if has_positions else message.velocity)
        if not names or len(set(names)) != len(names) or len(names) != len(values):
            return Unusable(
                f"the message has {len(values)} values for {len(set(names))} different names"
            )
        if names == [self._config.gripper]:
            sent = self._nodes.setdefault(node, _NodeHistory())
            sent.gripper_value = values[0]
            sent.is_gripper_position = has_positions
            sent.gripper_commanded_at = now
            # Sent alone, the gripper's value would stop the arm until the node's next command.
            is_moving_the_arm = self._is_fresh(sent.arm_commanded_at, now)
            if is_moving_the_arm and (has_positions or sent.topic != "cmd_ee"):
                return None
        by_name = dict(zip(names, values, strict=True))
        return JointGoal(by_name) if has_positions else Jog(by_name)

    def forget(self, node: str) -> None:
        self._nodes.pop(node, None)

    def _note_arm_command(self, node: str, topic: str, now: float) -> _NodeHistory:
        sent = self._nodes.setdefault(node, _NodeHistory())
        sent.topic = topic
        sent.arm_commanded_at = now
        return sent

    def _is_fresh(self, time: float, now: float) -> bool:
        return now - time < self._config.safety.watchdog

    def _find_frame(self, message: Any) -> tuple[str, Array | None]:
        """Return the command's frame, and the pose of the message's if that is a fixed link."""
        name = message.header.frame_id.lstrip("/")
        if name in self._fixed_frames:
            return "base", self._fixed_frames[name]
        if name == self._config.arm.tool:
            return "tool", None
        return name or "base", None

    def _gripper_velocity(
        self, goal: float, status: Status, *, has_control: bool
    ) -> float | Unusable:
        """Return the gripper's velocity toward a position."""
        arm = self._config.arm
        joint = arm.joint_names.index(str(self._config.gripper))
        if not math.isfinite(goal):
            return Unusable("the gripper's position is not finite")
        to_goal = goal - float(status.setpoint.q[joint])
        neutral_offset = by_type(arm, NEUTRAL_ANGLE, NEUTRAL_TRAVEL)[joint]
        is_near = min(abs(to_goal), abs(goal - status.q[joint])) <= neutral_offset
        if abs(to_goal) < 1e-6 or (is_near and not has_control):
            return 0.0  # A goal at the present position is neutral.
        ends = self._config.limits.range[joint]
        lower, upper = ends
        if not lower - RANGE_ROUNDING <= goal <= upper + RANGE_ROUNDING:
            return Unusable(
                f"the goal of '{self._config.gripper}' is outside its range of "
                f"{format_range(arm, joint, ends)}"
            )
        limit = float(self._config.limits.velocity[joint])
        return min(max(to_goal / _GRIP_TIME, -limit), limit)


def _vector(value: Any) -> Array:
    return np.array([value.x, value.y, value.z])
