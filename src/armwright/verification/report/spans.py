"""Where in a run each requirement holds."""

from __future__ import annotations

import numpy as np

from armwright.type_aliases import Array
from armwright.verification.case import Case


def step_limits(case: Case, name: str, j: int = 0) -> Array:
    """Return a requirement's limit on joint `j` in each step of a cycle, or NaN where it has none.

    A single move is one step.
    """
    metric = case.metrics[name]
    joint = case.setup.arm.joint_names[j] if metric.per_joint else None
    tighter = np.fmax if metric.is_lower_bound else np.fmin
    whole = case.requirements.whole.get(name, {}).get(joint, np.nan)
    limits = np.full(len(case.setup.moves), whole)
    for number, _, own in case.requirements.of_steps:
        limits[number] = tighter(limits[number], own.get(name, {}).get(joint, np.nan))
    return limits
