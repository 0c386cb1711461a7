"""Poses, twists, joint values and the names of stored poses, as the supervisor's commands."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from armwright.description import transforms
from armwright.mechanics.arm import description_of
from armwright.runtime.commands import Command, Jog, JointGoal, PoseGoal, Twist, Unusable
from armwright.runtime.config import Config
from armwright.runtime.limits import amount, by_type
from armwright.runtime.signals import Status
from armwright.type_aliases import Array

# A twist carries the gripper's velocity, so a position beside it is approached with this time
# constant. It is long enough to settle at the slowest rate that the default watchdog allows.
_GRIP_TIME = 0.25


@dataclass
class _Node:
    """What a node has sent lately. The gripper's value travels with its next command."""

    topic: str = ""
    """The key of the last topic, other than `cmd_joint`, that it commanded the arm on."""
    commanded: float = -math.inf
    grip: float = 0.0
    is_grip_a_position: bool = False
    gripped: float = -math.inf


class Motions:
    """Each method takes the sending node's name, a message of either ROS, and the time in s."""

    def __init__(self, config: Config, q: Array) -> None:
        self._config = config
        self._nodes: dict[str, _Node] = {}
        description = description_of(config.arm)
        self._fixed_frames = {
            link.name: config.arm.pose(q, link.name)
            for link in description.links
            if description.body_of(link.name) is None
        }

    def from_pose(self, node: str, message: Any, now: float) -> Command:
        position = _vector(message.pose.position)
        turn = message.pose.orientation
        wxyz = np.array([turn.w, turn.x, turn.y, turn.z])
        frame, X_WF = self._find_frame(message)
        if X_WF is not None:
            with np.errstate(all="ignore"):  # The supervisor rejects what is not finite.
                position = X_WF[:3, :3] @ position + X_WF[:3, 3]
            length = math.hypot(*wxyz)
            if abs(length - 1) <= 0.01:
                X_FT = transforms.from_xyz_wxyz(np.zeros(3), wxyz / length)
                wxyz = transforms.wxyz_of(X_WF @ X_FT)
        sent = self._note(node, "cmd_ee", now)
        has_grip = self._is_fresh(sent.gripped, now) and sent.is_grip_a_position
        return PoseGoal(
            position,
            wxyz if self._config.ros.orientation else None,
            frame,
            sent.grip if has_grip else None,
        )

    def from_twist(
        self, node: str, message: Any, now: float, status: Status, *, has_control: bool
    ) -> Command:
        """The twist is the tool's own, so a fixed frame only lends it its axes."""
        linear = _vector(message.twist.linear)
        angular = _vector(message.twist.angular)
        frame, X_WF = self._find_frame(message)
        if X_WF is not None:
            with np.errstate(all="ignore"):
                linear = X_WF[:3, :3] @ linear
                angular = X_WF[:3, :3] @ angular
        sent = self._note(node, "cmd_twist", now)
        if not self._is_fresh(sent.gripped, now):
            return Twist(linear, angular, frame)
        if not sent.is_grip_a_position:
            return Twist(linear, angular, frame, sent.grip)
        speed = self._grip_toward(sent.grip, status, has_control=has_control)
        return speed if isinstance(speed, Unusable) else Twist(linear, angular, frame, speed)

    def from_stored_pose(self, node: str, message: Any, now: float) -> Command:
        """An empty name is the neutral command."""
        if not message.data:
            return Jog()
        self._note(node, "cmd_stored_pose", now)
        return JointGoal(str(message.data))

    def from_joints(self, node: str, message: Any, now: float) -> Command | None:
        """Return None for a gripper's value that goes with the node's next command."""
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
            sent = self._nodes.setdefault(node, _Node())
            sent.grip = values[0]
            sent.is_grip_a_position = has_positions
            sent.gripped = now
            # Passed on by itself, it would stop the arm until the node's next command.
            if self._is_fresh(sent.commanded, now) and (has_positions or sent.topic != "cmd_ee"):
                return None
        by_name = dict(zip(names, values, strict=True))
        return JointGoal(by_name) if has_positions else Jog(by_name)

    def forget(self, node: str) -> None:
        self._nodes.pop(node, None)

    def _note(self, node: str, topic: str, now: float) -> _Node:
        sent = self._nodes.setdefault(node, _Node())
        sent.topic = topic
        sent.commanded = now
        return sent

    def _is_fresh(self, time: float, now: float) -> bool:
        return now - time < self._config.safety.watchdog

    def _find_frame(self, message: Any) -> tuple[str, Array | None]:
        """Return the command's frame, and the pose of the message's if that is a fixed link."""
        name = message.header.frame_id.lstrip("/")
        if name in self._fixed_frames:
            return "base", self._fixed_frames[name]
        return {"": "base", self._config.arm.tool: "tool"}.get(name, name), None

    def _grip_toward(self, goal: float, status: Status, *, has_control: bool) -> float | Unusable:
        """Return the gripper's velocity toward a position."""
        arm = self._config.arm
        joint = arm.joint_names.index(str(self._config.gripper))
        if not math.isfinite(goal):
            return Unusable("the gripper's position is not finite")
        way = goal - float(status.setpoint.q[joint])
        near = by_type(arm, math.radians(2), 0.002)[joint]
        is_near = min(abs(way), abs(goal - status.q[joint])) <= near
        if abs(way) < 1e-6 or (is_near and not has_control):
            return 0.0  # A goal at the present position is neutral.
        lower, upper = self._config.limits.range[joint]
        if not lower - 1e-4 <= goal <= upper + 1e-4:
            return Unusable(
                f"the goal of '{self._config.gripper}' is outside its range of "
                f"{amount(arm, joint, lower)} to {amount(arm, joint, upper)}"
            )
        limit = float(self._config.limits.velocity[joint])
        return min(max(way / _GRIP_TIME, -limit), limit)


def _vector(value: Any) -> Array:
    return np.array([value.x, value.y, value.z])
