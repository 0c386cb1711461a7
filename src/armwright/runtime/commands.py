"""What an input can send. Units are SI.

Joint values are a mapping by name, in which the joints left out stay still, or a value for each
joint in the arm's order. A `frame` is "base", the arm's fixed frame, or "tool".
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from numpy.typing import ArrayLike


@dataclass(frozen=True, eq=False)
class Jog:
    """Move the joints at given velocities, for as long as the command is streamed.

    `Jog()` is the neutral command, which an input must send before it can take control.

    Args:
        velocity: In rad/s or m/s, by joint name or with shape (n,). A joint that a mapping leaves
            out stays still. None means zero for every joint.

    Example:
        >>> from armwright.runtime import Bench, Jog
        >>> bench = Bench()
        >>> bench.tick(Jog()).holder
        'bench'
        >>> status = bench.run(0.3, Jog({"base_yaw": 0.2}))[-1]
        >>> print(status.state, status.setpoint.qd[0].round(3))
        moving 0.2
    """

    velocity: Mapping[str, float] | ArrayLike | None = None


@dataclass(frozen=True, eq=False)
class JointGoal:
    """Move to joint positions, along a straight line in joint space.

    Like any goal, it moves the arm only while it is streamed.

    Args:
        position: In rad or m, by joint name or with shape (n,). A joint that a mapping leaves out
            stays still. It may also be the name of one of the arm's stored poses, as in
            `JointGoal("stowed")`. A stored pose includes the gripper.
        speed: The fraction of the velocity limits to move at, over 0 and up to 1.

    Example:
        >>> from armwright.runtime import Bench, Jog, JointGoal
        >>> bench = Bench()
        >>> status = bench.tick(Jog())
        >>> status = bench.run(1.0, JointGoal({"base_yaw": 0.1}))[-1]
        >>> print(status.q[0].round(3))
        0.1
    """

    position: str | Mapping[str, float] | ArrayLike
    speed: float = field(default=1.0, kw_only=True)


@dataclass(frozen=True, eq=False)
class Twist:
    """Move the tool at a given velocity, for as long as the command is streamed.

    Args:
        linear: The tool's velocity in m/s, with shape (3,).
        angular: Its angular velocity in rad/s, with shape (3,).
        frame: Whose axes the velocities are in: "base", the arm's fixed frame, or "tool".
        gripper: The gripper's velocity, in rad/s or m/s.

    Example:
        >>> from armwright.runtime import Bench, Twist
        >>> bench = Bench()
        >>> status = bench.tick(Twist())
        >>> setpoint = bench.run(0.3, Twist(linear=[0, 0, 0.05]))[-1].setpoint
        >>> velocity = bench.config.arm.jacobian(setpoint.q) @ setpoint.qd
        >>> print(velocity[2].round(2))
        0.05
    """

    linear: ArrayLike = (0.0, 0.0, 0.0)
    angular: ArrayLike = (0.0, 0.0, 0.0)
    frame: str = "base"
    gripper: float = 0.0


@dataclass(frozen=True, eq=False)
class PoseGoal:
    """Move the tool to a pose along a straight line, for as long as the command is streamed.

    Args:
        position: The tool's position in m, with shape (3,).
        wxyz: Its orientation as a unit quaternion, scalar first. None leaves it free.
        frame: "base", the arm's fixed frame, or "tool". Goals in the tool's frame count from where
            the tool was at the first of them, until another kind of command comes for the arm.
        gripper: The gripper's position in rad or m. None leaves it where it is.

    Example:
        >>> from armwright.runtime import Bench, Jog, PoseGoal
        >>> bench = Bench()
        >>> arm = bench.config.arm
        >>> start = arm.pose(bench.tick(Jog()).q)[:3, 3]
        >>> status = bench.run(1.0, PoseGoal(start + [0, 0, 0.02]))[-1]
        >>> print((arm.pose(status.q)[2, 3] - start[2]).round(3))
        0.02
    """

    position: ArrayLike
    wxyz: ArrayLike | None = None
    frame: str = "base"
    gripper: float | None = None


@dataclass(frozen=True)
class EStop:
    """Press or release this input's E-stop.

    Pressing it brakes the arm and latches. Releasing it clears nothing: send `ClearEStop` for that.

    Args:
        active: True to press it, and False to release it.

    Example:
        >>> from armwright.runtime import Bench, EStop
        >>> bench = Bench()
        >>> bench.tick(EStop()).errors
        ('E-stop from bench',)
        >>> bench.tick(EStop(active=False)).state
        'estop'
    """

    active: bool = True


@dataclass(frozen=True)
class ClearEStop:
    """Ask to clear the latch. An event of the kind `cleared` or `not_cleared` answers.

    Example:
        >>> from armwright.runtime import Bench, ClearEStop, EStop
        >>> bench = Bench()
        >>> status = bench.tick(EStop())
        >>> bench.tick(ClearEStop()).events[0].text
        'not cleared: still active: E-stop from bench'
        >>> bench.tick(EStop(active=False), ClearEStop()).state
        'holding'
    """


@dataclass(frozen=True)
class Leave:
    """Give up control, so that the arm brakes and another input may take it.

    Args:
        gone: Whether the input has disconnected. If so, its E-stop is released too.

    Example:
        >>> from armwright.runtime import Bench, Jog, Leave
        >>> bench = Bench()
        >>> print(bench.tick(Jog()).holder)
        bench
        >>> print(bench.tick(Leave()).holder)
        None
    """

    gone: bool = False


@dataclass(frozen=True)
class Unusable:
    """A placeholder for a message that is not a command, so that the supervisor rejects it."""

    problem: str


Motion = Jog | JointGoal | Twist | PoseGoal
Command = Motion | EStop | ClearEStop | Leave | Unusable
Message = tuple[str, Command]
"""An input's name, and its command."""
