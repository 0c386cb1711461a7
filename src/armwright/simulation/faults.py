"""What fails a run whatever its requirements say, with the reason and the time."""

from __future__ import annotations

import enum
from dataclasses import dataclass, field

import numpy as np

from armwright.mechanics import Arm
from armwright.mechanics.overlaps import Overlap
from armwright.motion.step import step_words
from armwright.type_aliases import Array

SWINGS = 8
"""A demand that passes its two limits in turn this often is an oscillation, not a transient."""

OVERSPEED = 1.05
"""A joint may pass its speed limit by this factor."""

FAULT_KINDS = ("stability", "range", "reference", "speed", "collision", "lost_steps", "no_contact")


class Cause(enum.IntEnum):
    """What the compiled loop found wrong with a run."""

    NONE = 0
    OSCILLATION = 1
    # The rest end the run.
    RANGE = 2
    SWUNG_OUT = 3
    DIVERGENCE = 4
    STATE = 5
    DEMAND = 6
    COMMAND = 7
    LOST_STEPS = 8


_REASONS = {
    Cause.OSCILLATION: "the loop is unstable and diverges until clipping bounds it: the demand "
    f"on '{{joint}}' had swung from limit to limit {SWINGS} times",
    Cause.RANGE: "'{joint}' left its range of {lower:g} to {upper:g}",
    Cause.SWUNG_OUT: "the loop is unstable and diverges: with demands swinging from limit to "
    "limit, '{joint}' left its range of {lower:g} to {upper:g}",
    Cause.DIVERGENCE: "the run diverged: '{joint}' ran away from its move",
    Cause.STATE: "the run diverged: the state of '{joint}' is not finite",
    Cause.DEMAND: "the law's torque for '{joint}' is not finite",
    Cause.COMMAND: "the law's command for '{joint}' is not finite",
    Cause.LOST_STEPS: "the stepper of '{joint}' lost steps",
}

_KINDS = {Cause.RANGE: "range", Cause.LOST_STEPS: "lost_steps"}
"""Every other cause is a fault of stability."""


@dataclass(frozen=True)
class Fault:
    """Why a run failed, whatever its requirements say.

    Attributes:
        kind: "stability", "range", "reference", "speed", "collision", "lost_steps" or "no_contact".
        reason: What happened, in words.
        joint: The name of the joint concerned, if there is one.
        time: When it happened, in seconds.
        step: The name of the job's step in which it happened, or None if the run is one move.

    Example:
        >>> from armwright.simulation import Fault
        >>> print(Fault("range", "'elbow' left its range", "elbow", 0.25))
        'elbow' left its range at 0.25 s
    """

    kind: str
    reason: str
    joint: str | None
    time: float
    step: str | None = field(default=None, kw_only=True)

    def __str__(self) -> str:
        within = "" if self.step is None else f", in {step_words(self.step)}"
        return f"{self.reason} at {self.time:.4g} s{within}"


def fault_of(arm: Arm, cause: float, joint: float, time: float) -> Fault | None:
    """Return the fault that a kernel's three numbers describe."""
    if cause == Cause.NONE:
        return None
    name = arm.joint_names[int(joint)]
    lower, upper = arm.range[int(joint)]
    reason = _REASONS[Cause(int(cause))].format(joint=name, lower=lower, upper=upper)
    return Fault(_KINDS.get(Cause(int(cause)), "stability"), reason, name, float(time))


def has_speed_limits(arm: Arm) -> bool:
    return bool(np.isfinite(arm.max_velocity).any())


def speed_fault(arm: Arm, too_fast: Array, peaks: Array, times: Array) -> Fault | None:
    """Return the fault of the joint that is farthest over its limit, of those `too_fast`."""
    if not too_fast.any():
        return None
    j = int(np.argmax(np.where(too_fast, peaks / arm.max_velocity, 0.0)))
    name = arm.joint_names[j]
    unit = "m/s" if arm.joint_types[j] == "prismatic" else "rad/s"
    reason = (
        f"'{name}' reaches {peaks[j]:.3g} {unit}, and its max_velocity is {arm.max_velocity[j]:g}: "
        f"it is more than {100 * (OVERSPEED - 1):.0f} % too fast"
    )
    return Fault("speed", reason, name, float(times[j]))


def collision_fault(overlap: Overlap, period: float) -> Fault:
    """Return the fault for an overlap in a run whose rows are `period` seconds apart."""
    first, second = overlap.links
    reason = f"the links '{first}' and '{second}' collide"
    if overlap.is_of_a_part:
        reason = f"the part '{first}' hits the link '{second}'"
    return Fault("collision", reason, None, overlap.row * period)


def hull_notice(overlap: Overlap, period: float) -> str:
    """Return the notice for an overlap that may be one of convex hulls alone."""
    first, second = overlap.links
    return (
        f"the convex hulls of '{first}' and '{second}' overlap at {overlap.row * period:.4g} s, "
        "though the meshes themselves may not; require a `clearance` to make that a fault"
    )
