"""The input through which a script commands a running arm."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Mapping
from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any, Self  # noqa: TID251  (A script may put anything in a command.)

import numpy as np
from numpy.typing import ArrayLike

from armwright.description import transforms
from armwright.errors import InputError, quoted, suggest
from armwright.mechanics.inverse_kinematics import as_float_array
from armwright.runtime.commands import (
    ClearEStop,
    Command,
    EStop,
    Jog,
    JointGoal,
    Leave,
    Motion,
    PoseGoal,
    Twist,
)
from armwright.runtime.config import tool_joint_mask
from armwright.runtime.live.connection import connection_of
from armwright.runtime.signals import Status
from armwright.runtime.supervisor.servo import pose_error
from armwright.type_aliases import Array

if TYPE_CHECKING:
    from armwright.runtime.live.teleop import Teleop

_STALL_TIMEOUT = 0.5  # Seconds that a move may stand still short of its goal, or wait for control.
_STILL_FRACTION = 1e-3  # A joint counts as stationary below this fraction of its velocity limit.
_JOINT_TOLERANCE = 2e-4  # In rad or m.
_POSE_TOLERANCE = 2e-3  # In m and rad.


class TeleopError(RuntimeError):
    """The arm did not do as it was asked, or the runtime failed. The message says why.

    Example:
        >>> from armwright.runtime import Teleop, TeleopError
        >>> with Teleop() as teleop:
        ...     client = teleop.client()
        ...     client.estop()
        ...     try:
        ...         client.move_joints("home")
        ...     except TeleopError as error:
        ...         print(error)
        E-stop from python
    """


class Client:
    """An input through which a script commands the arm. Get one from `Teleop.client`.

    `stream`, `move_joints` and `move_to` take control, stream their command until they are done,
    and give control up. They raise `TeleopError` if they are refused, stopped or blocked. So does
    the first of them after a stop that another input has cleared. `send` passes on one command,
    and leaves the streaming to you.

    Args:
        teleop: The running arm.
        name: What statuses and events call this input. It is kept as the attribute `name`.

    Example:
        >>> from armwright.runtime import Teleop
        >>> with Teleop() as teleop, teleop.client() as client:
        ...     status = client.move_joints({"base_yaw": 0.02})
        >>> round(float(status.setpoint.q[0]), 2)
        0.02
    """

    def __init__(self, teleop: Teleop, name: str) -> None:
        self.name = name
        self._config = teleop.config
        self._arm = teleop.config.arm
        self._loop = connection_of(teleop)
        self._known_stop_count = self._loop.stop_count

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def pose(self) -> Array:
        """The tool's pose in the base frame at the measured joint positions, with shape (4, 4)."""
        return self._arm.pose(self._loop.status.q)

    def send(self, command: Command) -> None:
        """Send one command, and return at once. A motion lasts only while it is sent again.

        Args:
            command: A `Jog`, `JointGoal`, `Twist`, `PoseGoal`, `EStop`, `ClearEStop` or `Leave`.

        Raises:
            InputError: It is not a command.
        """
        if not isinstance(command, Command):
            raise InputError(f"{command!r:.60} is not a command", "Give a Jog, Twist or the like.")
        self._loop.send((self.name, _with_plain_fields(command)))

    def stream(self, command: Motion, seconds: float) -> Status:
        """Take control, send a motion on every tick for a time, and give control up.

        Args:
            command: A `Jog`, `JointGoal`, `Twist` or `PoseGoal`.
            seconds: For how long, from the tick on which this input gets control.

        Returns:
            The status when the time is up. The arm may still be moving then, and brakes afterwards.

        Raises:
            TeleopError: The command is refused, another input has control, or the arm is stopped.
        """
        end_time: float | None = None

        def is_over(status: Status) -> bool:
            nonlocal end_time
            if end_time is None:
                end_time = status.time + seconds
            return status.time >= end_time

        return self._drive(command, is_over, has_goal=False)

    def move_joints(
        self, position: str | Mapping[str, float] | ArrayLike, *, speed: float = 1.0
    ) -> Status:
        """Move along a straight line in joint space, and wait until the arm is there.

        Args:
            position: The name of one of the arm's stored poses, a position for each joint with
                shape (n,), or positions by joint name. They are in rad, or m for prismatic joints.
                The joints that a mapping leaves out stay still.
            speed: The fraction of the velocity limits to move at, over 0 and up to 1.

        Returns:
            The status once the setpoint is at rest at the goal.

        Raises:
            InputError: The arm has no stored pose of that name.
            TeleopError: The move is refused, stopped, or blocked by a limit.
        """
        arm = self._arm
        if isinstance(position, str):
            if position not in arm.poses:
                raise InputError(
                    f"there is no pose {quoted(position)}", suggest(position, arm.poses)
                )
            position = arm.poses[position]

        def is_there(status: Status) -> bool:
            q = status.setpoint.q
            if isinstance(position, Mapping):
                by_name = dict(zip(arm.joint_names, q, strict=True))
                return all(
                    abs(by_name.get(name, math.inf) - goal) < _JOINT_TOLERANCE
                    for name, goal in position.items()
                )
            if np.shape(position) != q.shape:
                return False
            return np.allclose(q, position, rtol=0, atol=_JOINT_TOLERANCE)

        return self._drive(JointGoal(position, speed=speed), is_there, has_goal=True)

    def move_to(self, target: ArrayLike, frame: str = "base") -> Status:
        """Move the tool along a straight line, and wait until it is there.

        Args:
            target: A pose with shape (4, 4), or a position in m with shape (3,). For a position,
                the tool keeps its orientation, unless fewer than six joints move it.
            frame: The frame that the target is given in: "base", or "tool" for the tool's frame
                at the start of the move.

        Returns:
            The status once the setpoint is at rest at the goal.

        Raises:
            InputError: The target has another shape, or the frame is unknown.
            TeleopError: The move is refused, stopped, or blocked by a limit.
        """
        given = as_float_array(target).copy()
        start = self._arm.pose(self._loop.status.setpoint.q)
        if given.shape not in ((3,), (4, 4)) or frame not in ("base", "tool"):
            raise InputError(
                f"{target!r:.60} in the frame {frame!r} is not a target",
                "Give a 4x4 pose or 3 numbers, in base or tool.",
            )
        is_position = given.ndim == 1
        goal = transforms.translation(given) if is_position else given
        if frame == "tool":
            goal = start @ goal
        elif is_position:
            goal[:3, :3] = start[:3, :3]
        is_orientation_free = is_position and tool_joint_mask(self._config).sum() < 6

        def is_there(status: Status) -> bool:
            error = abs(pose_error(goal, self._arm.pose(status.setpoint.q)))
            if is_orientation_free:
                error = error[:3]
            return bool(error.max() < _POSE_TOLERANCE)

        wxyz = None if is_orientation_free else transforms.wxyz_of(goal)
        return self._drive(PoseGoal(goal[:3, 3], wxyz), is_there, has_goal=True)

    def estop(self) -> None:
        """Press and release this input's E-stop, and wait until the stop has latched."""
        statuses = self._loop.statuses()
        self.send(EStop())
        self.send(EStop(active=False))
        for status in statuses:
            if status.latched:
                return

    def clear_estop(self) -> Status:
        """Clear a latched E-stop or fault, and wait for the answer.

        Returns:
            The status of the tick that cleared it.

        Raises:
            TeleopError: It stays latched, for the reason in the message, or the runtime has ended.
        """
        statuses = self._loop.statuses()
        self.send(ClearEStop())
        for status in statuses:
            own_events = [event for event in status.events if event.source == self.name]
            for event in own_events:
                if event.kind == "not_cleared":
                    raise TeleopError(event.text)
                if event.kind == "cleared":
                    self._known_stop_count = self._loop.stop_count
                    return status
        raise TeleopError("the runtime has ended")

    def close(self) -> None:
        """Give up control, and release this input's E-stop. A latched stop stays latched."""
        self.send(Leave(gone=True))

    def _drive(
        self, command: Motion, is_done: Callable[[Status], bool], *, has_goal: bool
    ) -> Status:
        """Take control, and stream a command until `is_done` and, with a goal, the arm is still."""
        still_speed = _STILL_FRACTION * self._config.limits.velocity
        if isinstance(command, JointGoal) and isinstance(command.speed, float):
            still_speed = still_speed * min(command.speed, 1.0)
        self._refuse_after_unseen_stop()
        statuses = self._loop.statuses()
        self._ask_for_control(command)
        has_control = False
        last_moved: float | None = None
        try:
            for status in statuses:
                own_events = {
                    event.kind: event.text for event in status.events if event.source == self.name
                }
                self._raise_if_refused(status, own_events)
                if "control" in own_events:
                    has_control = True
                is_still = not has_control or bool((abs(status.setpoint.qd) < still_speed).all())
                if last_moved is None or not is_still:
                    last_moved = status.time
                if has_control and is_done(status) and (is_still or not has_goal):
                    return status
                if status.time - last_moved > _STALL_TIMEOUT:
                    if not has_control:
                        raise TeleopError("it got no control")
                    if has_goal:
                        cause = ", ".join(status.limits) or "a limit"
                        raise TeleopError(f"the arm is stopped by {cause}")
                self.send(command)
            raise TeleopError("the runtime has ended")
        finally:
            self._known_stop_count = self._loop.stop_count
            self.send(Leave())

    def _refuse_after_unseen_stop(self) -> None:
        """Raise once if a stop was latched and cleared since the last move, so scripts notice."""
        if self._known_stop_count != self._loop.stop_count and not self._loop.status.latched:
            self._known_stop_count = self._loop.stop_count
            raise TeleopError("the arm has been stopped and cleared since this client's last move")

    def _ask_for_control(self, command: Motion) -> None:
        """Release control and take it again, with the neutral command that the supervisor needs."""
        neutral = Jog() if isinstance(command, Jog | JointGoal) else Twist()
        self.send(Leave())
        self.send(neutral)
        self.send(command)

    def _raise_if_refused(self, status: Status, own_events: Mapping[str, str]) -> None:
        """Raise if the arm is latched, the command was refused, or another input has control."""
        refusal = (
            "; ".join(status.errors) or own_events.get("rejected") or own_events.get("ignored")
        )
        if refusal:
            raise TeleopError(refusal)
        if status.holder not in (None, self.name):
            raise TeleopError(f"{status.holder} has control")


def _with_plain_fields(command: Command) -> Command:
    """Copy a command with only plain data in it, since the loop can't import a script's classes."""
    values: dict[str, Any] = {
        field.name: _as_plain_data(getattr(command, field.name)) for field in fields(command)
    }
    return replace(copy.copy(command), **values)


def _as_plain_data(value: object) -> object:
    """Convert a value to built-in types. Non-numeric data becomes text, which is rejected."""
    if isinstance(value, Mapping):
        return {str(key): _as_plain_data(item) for key, item in value.items()}
    if value is None or type(value) in (str, bool, int, float):
        return value
    try:
        array = np.asarray(value)
    except ValueError:
        return "not numbers"
    is_numeric = array.dtype.kind in "fiub"
    return array.tolist() if is_numeric else str(value)
