"""Whether a move asks for more speed or acceleration than the arm is rated for."""

from __future__ import annotations

import math

import numpy as np

from armwright.motion.peaks import rate_peaks
from armwright.motion.planner import least_duration
from armwright.simulation.faults import Fault
from armwright.simulation.setup import Setup
from armwright.type_aliases import Array

ALLOWED = 1 + 1e-6  # Of a limit, so that a move which is planned right up to it passes.


def is_too_fast(setup: Setup) -> Array:
    """Return, for each run of a batch, whether it has a `reference_fault`."""
    if _is_unchecked(setup):
        return np.array(False)
    velocity, acceleration = rate_peaks(setup.move)
    excess = np.maximum(
        velocity.value / setup.arm.max_velocity, acceleration.value / setup.arm.max_acceleration
    )
    return excess.max(axis=-1) > ALLOWED


def reference_fault(setup: Setup) -> Fault | None:
    """Return the fault of a move that asks for more than the arm is rated for."""
    if _is_unchecked(setup):
        return None
    arm = setup.arm
    velocity, acceleration = rate_peaks(setup.move)
    for name, peak, limit in (
        ("velocity", velocity, arm.max_velocity),
        ("acceleration", acceleration, arm.max_acceleration),
    ):
        excess = peak.value / limit
        j = int(np.argmax(excess))
        if excess[j] > ALLOWED:
            needed = _rounded_up(float(least_duration(setup.move, arm)))
            reason = (
                f"the move needs {needed:g} s to keep to the arm's limits: the {name} limit of "
                f"'{arm.joint_names[j]}' is {limit[j]:g}, and it asks for {peak.value[j]:.4g}"
            )
            return Fault("reference", reason, arm.joint_names[j], float(peak.t[j]))
    return None


def _is_unchecked(setup: Setup) -> bool:
    limits = [setup.arm.max_velocity, setup.arm.max_acceleration]
    return setup.move.profile == "step" or bool(np.isinf(limits).all())


def _rounded_up(value: float) -> float:
    """Round up to four digits, so that the figure in a message is enough."""
    unit = 10.0 ** (math.floor(math.log10(value)) - 3)
    return math.ceil(value / unit - 1e-9) * unit
