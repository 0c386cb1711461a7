"""Whether a move asks for more speed or acceleration than the arm is rated for."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import numpy as np

from armwright.motion import least_duration
from armwright.simulation.faults import Fault
from armwright.simulation.setup import Setup


def is_too_fast(setup: Setup) -> Any:
    """For each run of a batch, whether it has a `reference_fault`."""
    move, arm = setup.move, setup.arm
    if move.profile == "step" or np.isinf([arm.max_velocity, arm.max_acceleration]).all():
        return False
    if max(np.ndim(move.start), np.ndim(move.target), np.ndim(move.duration) + 1) == 1:
        return reference_fault(setup.with_values({"move.settle": 0.0})) is not None
    return least_duration(replace(move, settle=0.0), arm) > move.duration * (1 + 1e-6)


def reference_fault(setup: Setup) -> Fault | None:
    """A move that asks for more speed or acceleration than the arm is rated for."""
    arm, t = setup.arm, np.linspace(0, setup.move.duration, 4001)
    if setup.move.profile == "step" or np.isinf([arm.max_velocity, arm.max_acceleration]).all():
        return None
    _, qd, qdd = setup.move.at(t)
    for name, values, limit in (
        ("velocity", abs(qd), arm.max_velocity),
        ("acceleration", abs(qdd), arm.max_acceleration),
    ):
        excess = values / limit
        row, j = np.unravel_index(np.argmax(excess), excess.shape)
        if excess[row, j] > 1 + 1e-6:
            needed = _rounded_up(least_duration(setup.move, arm))
            reason = (
                f"the move needs {needed:g} s to keep to the arm's limits: the {name} limit of "
                f"'{arm.joint_names[j]}' is {limit[j]:g}, and it asks for {values[row, j]:.4g}"
            )
            return Fault("reference", reason, arm.joint_names[j], float(t[row]))
    return None


def _rounded_up(value: float) -> float:
    """To four digits, so that the figure in a message is enough."""
    unit = 10.0 ** (math.floor(math.log10(value)) - 3)
    return math.ceil(value / unit - 1e-9) * unit
