"""What a user's drive knows before the run."""

from __future__ import annotations

from dataclasses import dataclass

from armwright.type_aliases import Scalar


@dataclass(frozen=True, kw_only=True)
class DriveContext:
    """What a drive of your own knows before the run. It is the first argument of its `__init__`.

    It describes the joint as the arm's file and a study's `joints` do. As with a law's model, the
    true joint may differ from it by what `plant` says.

    Attributes:
        joint: The joint's name.
        command: What the law sends, which is "position", "velocity" or "torque".
        period: The time from one of the drive's samples to the next, in s.
        command_period: The time from one command to the next, in s.
        gear_ratio: The motor's speed divided by the joint's.
        max_torque: The most torque that the joint gets at any speed, in N m. It may be infinite.
        armature: The motor's inertia at the joint, in kg m².

    Example:
        Make one yourself to try a drive outside a simulation.

        >>> from armwright.simulation import DriveContext
        >>> context = DriveContext(
        ...     joint="elbow",
        ...     command="position",
        ...     period=0.00025,
        ...     command_period=0.001,
        ...     gear_ratio=100.0,
        ...     max_torque=50.0,
        ...     armature=0.3,
        ... )
        >>> context.command_period / context.period
        4.0
    """

    joint: str
    command: str
    period: float
    command_period: float
    gear_ratio: Scalar
    max_torque: Scalar
    armature: Scalar
