"""The step that the stiffest contact needs.

It is found where the unloaded arm's tip is lightest, all over its workspace. So, like the
drivetrain's step, it depends on neither payload nor move.
"""

from __future__ import annotations

import math

import numpy as np

from armwright.mechanics.arm import description_of
from armwright.simulation.drivetrain_step import POSES_IN_THE_WORKSPACE, Pace, StepLimit
from armwright.simulation.parts import dynamics_of
from armwright.simulation.setup import Setup

_OF_THE_SPRING = Pace(0.1, 0.4)  # The time scale is a radian of the tip's ringing on the surface.
_OF_THE_DAMPER = Pace(0.25, 1.0)  # It is the time in which the damper alone would stop the tip.


def contact_step_limits(setup: Setup) -> list[StepLimit]:
    """Return a limit for the spring of each surface, and for its damper if it has one."""
    if not setup.surfaces:
        return []
    mobility = _greatest_mobility(setup)
    limits = []
    for surface in setup.surfaces:
        assert surface.contact is not None
        frequency = math.sqrt(surface.contact.stiffness * mobility)
        ringing = f"the tip's ringing on '{surface.name}' at up to {frequency / math.tau:.3g} Hz"
        limits.append(StepLimit.of(_OF_THE_SPRING, frequency, ringing))
        if rate := float(surface.contact.damping) * mobility:
            limits.append(StepLimit.of(_OF_THE_DAMPER, rate, f"the damping of '{surface.name}'"))
    return limits


def _greatest_mobility(setup: Setup) -> float:
    """Return the inverse of the least mass that any point of the tip seems to have, in 1/kg."""
    description = description_of(setup.arm)
    links = dynamics_of(setup.with_values({"plant.payload": 0.0})).arm
    poses = description.sample_poses(POSES_IN_THE_WORKSPACE)
    mass = np.asarray(links.mass_matrix(poses), dtype=np.float64)
    jacobian = links.jacobian(poses)
    mobility = jacobian @ np.linalg.solve(mass, jacobian.mT)
    of_travel = np.linalg.eigvalsh(mobility[:, :3, :3]).max()
    of_turning = np.linalg.eigvalsh(mobility[:, 3:, 3:]).max()
    return max((math.sqrt(of_travel) + description.tool_radius * math.sqrt(of_turning)) ** 2, 1e-9)
