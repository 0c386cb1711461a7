"""The calls for a lab program in Python: `from armwright.lab.program import *`, or by name.

They work only in a program that the lab runs: use `armwright paint`, `armwright.lab.paint` or the
app. Time starts when the program reaches its end. From then on the arm moves one tick at a time,
and the functions that were given to `on_tick` are called after each.

Vectors are 1-D NumPy arrays, and n is the number of joints. Angles are in radians, and lengths are
in the unit of the arm's file. The examples are for the lab's own arm, which has two joints. To run
one that defines `main`, end your program with `main()`. For one that defines only `control`, end
it with `on_tick(control)`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from armwright.lab.calls import SIZES
from armwright.type_aliases import Array

if TYPE_CHECKING:
    from armwright.lab.robot import Robot

__all__ = [
    "LARGE",
    "MEDIUM",
    "SMALL",
    "finish",
    "gun_off",
    "gun_on",
    "joint_positions",
    "joint_velocities",
    "on_tick",
    "queue_velocity_polynomials",
    "set_flow",
    "set_joint_velocities",
    "set_nozzle",
    "tick_period",
    "time",
    "tip_pose",
    "tip_position",
    "tip_velocity",
]

SMALL = SIZES["SMALL"]
MEDIUM = SIZES["MEDIUM"]
LARGE = SIZES["LARGE"]

_running: list[Robot] = []  # The robot of the program that this process runs, if there is one.


def connect(robot: Robot) -> None:
    """Send the calls to this robot. The lab does this before it runs a program."""
    _running[:] = [robot]


def _robot() -> Robot:
    if not _running:
        raise SystemExit(
            "This is a program for the painting lab. Run it with: armwright paint FILE"
        )
    return _running[0]


def joint_positions() -> Array:
    """Return the position of each joint.

    Returns:
        An array of shape (n,), in radians, or in lengths for a joint that slides.

    Example:
        >>> from armwright.lab.program import joint_positions
        >>> def control():
        ...     shoulder, elbow = joint_positions()
        ...     print(f"The elbow is at {elbow:.2f} rad.")
    """
    return _robot().joint_positions()


def joint_velocities() -> Array:
    """Return the velocity of each joint, which a limit may hold below the one that was set.

    Returns:
        An array of shape (n,), in radians per second, or in lengths per second.

    Example:
        >>> from armwright.lab.program import joint_velocities, set_joint_velocities
        >>> def control():
        ...     set_joint_velocities(0.9 * joint_velocities())  # Slow down.
    """
    return _robot().joint_velocities()


def tip_position() -> Array:
    """Return where the tip of the gun is.

    Returns:
        Its x, y and z in the world, of shape (3,).

    Example:
        >>> from armwright.lab.program import gun_off, tip_position
        >>> def control():
        ...     x, y, z = tip_position()
        ...     if x > 50:
        ...         gun_off()
    """
    return _robot().tip_position()


def tip_velocity() -> Array:
    """Return the velocity of the tip of the gun.

    Returns:
        Its x, y and z in the world, of shape (3,), in lengths per second.

    Example:
        >>> import numpy as np
        >>> from armwright.lab.program import set_flow, tip_velocity
        >>> def control():
        ...     speed = np.linalg.norm(tip_velocity())
        ...     set_flow(min(2 * speed, 14))  # A faster gun needs more paint.
    """
    return _robot().tip_velocity()


def tip_pose() -> Array:
    """Return the tool's frame in the world.

    Returns:
        A homogeneous transform, of shape (4, 4).

    Example:
        >>> from armwright.lab.program import tip_pose
        >>> def control():
        ...     rotation = tip_pose()[:3, :3]
        ...     print("The tool's z axis is", rotation[:, 2])
    """
    return _robot().tip_pose()


def time() -> float:
    """Return the simulated time.

    Returns:
        The seconds since the start. It is 0 until the program reaches its end.

    Example:
        >>> from armwright.lab.program import gun_on, time
        >>> def control():
        ...     if time() >= 0.5:
        ...         gun_on()
    """
    return _robot().time()


def tick_period() -> float:
    """Return the simulated time between two ticks.

    Returns:
        The set-up's `tick`, in seconds.

    Example:
        >>> from armwright.lab.program import joint_velocities, set_joint_velocities, tick_period
        >>> def control():
        ...     acceleration = 0.1  # In radians per second squared.
        ...     set_joint_velocities(joint_velocities() + acceleration * tick_period())
    """
    return _robot().tick_period()


def set_joint_velocities(v: ArrayLike) -> None:
    """Set the joints' velocities, from the next tick until the next call.

    Args:
        v: A velocity for each joint, of shape (n,), in radians or lengths per second.

    Raises:
        ProgramError: `v` is not n finite numbers, or polynomials are still queued.

    Example:
        >>> from armwright.lab.program import set_joint_velocities
        >>> def control():
        ...     set_joint_velocities([-0.1, 0])  # Turn the first joint, and hold the second.
    """
    _robot().set_joint_velocities(v)


def queue_velocity_polynomials(P: ArrayLike, duration: float) -> None:
    """Queue a move in which joint j has the velocity P[j][0] + P[j][1] t + P[j][2] t^2 + ...

    The time t starts from 0 in each move. Moves run one after another, and after the last the
    velocities are zero. A call to the gun that follows a queued move waits its turn too. The moves
    between two such calls are slowed a little, to fill whole ticks.

    Args:
        P: The coefficients, with a row for each joint and the lowest power first. A row has from
            1 to 20 of them.
        duration: How long the move lasts, in seconds.

    Raises:
        ProgramError: `P` has the wrong shape or is not finite, the duration is not positive, or
            the queue is full.

    Example:
        >>> from armwright.lab.program import gun_off, gun_on, queue_velocity_polynomials
        >>> def main():
        ...     gun_on()
        ...     # The first joint's velocity is 0.6 t - 0.6 t^2, so it starts and ends at rest.
        ...     queue_velocity_polynomials([[0, 0.6, -0.6], [0, 0, 0]], duration=1)
        ...     gun_off()
    """
    _robot().queue_velocity_polynomials(P, duration)


def on_tick(function: Callable[[], object]) -> Callable[[], object]:
    """Have a function called after every tick. The run then lasts until `finish` is called.

    Args:
        function: A function with no parameters. Give its name, with no brackets after it.

    Returns:
        The same function, so `on_tick` serves as a decorator too.

    Raises:
        ProgramError: It is not such a function, or 100 have been given already.

    Example:
        >>> from armwright.lab.program import finish, on_tick, time
        >>> def control():
        ...     if time() >= 2:
        ...         finish()
        >>> def main():
        ...     on_tick(control)
    """
    _robot().on_tick(function)
    return function


def finish() -> None:
    """End the run. If time has not started yet, the run ends after the moves that are queued.

    Example:
        >>> from armwright.lab.program import finish, time
        >>> def control():
        ...     if time() >= 2:
        ...         finish()
    """
    _robot().finish()


def gun_on() -> None:
    """Start spraying, from the next tick or after the moves that are queued.

    Example:
        >>> from armwright.lab.program import gun_on, tip_position
        >>> def control():
        ...     if tip_position()[0] > 30:  # The canvas begins here.
        ...         gun_on()
    """
    _robot().gun_on()


def gun_off() -> None:
    """Stop spraying, from the next tick or after the moves that are queued.

    Example:
        >>> from armwright.lab.program import gun_off, time
        >>> def control():
        ...     if time() >= 1:
        ...         gun_off()
    """
    _robot().gun_off()


def set_flow(f: float) -> None:
    """Set the flow of paint, from the next tick or after the moves that are queued.

    Args:
        f: The flow, from 0 to 14.

    Raises:
        ProgramError: The flow is outside that range.

    Example:
        >>> from armwright.lab.program import set_flow, time
        >>> def control():
        ...     set_flow(min(7 * time(), 7))  # Open the gun over the first second.
    """
    _robot().set_flow(f)


def set_nozzle(height: int, width: int) -> None:
    """Set the size of the spot, from the next tick or after the moves that are queued.

    The nozzle does not turn with the wrist: its width stays as near to x as it can.

    Args:
        height: `SMALL`, `MEDIUM` or `LARGE`.
        width: `SMALL`, `MEDIUM` or `LARGE`.

    Raises:
        ProgramError: A size is none of these.

    Example:
        >>> from armwright.lab.program import LARGE, SMALL, set_nozzle
        >>> def control():
        ...     set_nozzle(LARGE, SMALL)  # A tall, narrow spot suits rows along x.
    """
    _robot().set_nozzle(height, width)
