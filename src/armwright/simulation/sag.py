"""Where a PD law comes to rest, from statics alone."""

from __future__ import annotations

import numpy as np

from armwright.compiler import Array
from armwright.controllers import PD
from armwright.simulation.plant import dynamics_of
from armwright.simulation.setup import Setup


def predicted_sag(setup: Setup) -> Array:
    """The steady e = target - q, at which kp e carries the load that is not compensated.

    The load is taken where the arm hangs, at target - e, and not at the target. Friction is left
    out. NaN if the arm finds no such rest within its torque limits.
    """
    there = _sag_at(setup, setup.move.target)
    if not setup.move.cycles:
        return there
    back = _sag_at(setup, setup.move.start)
    return np.where((abs(back) > abs(there)) | np.isnan(back), back, there)


def _sag_at(setup: Setup, target: Array) -> Array:
    law, plant = PD(setup.context(), **setup.controller.settings), dynamics_of(setup)
    n = len(target)

    def surplus(q: Array, share: float) -> Array:
        seen = plant.sensed(plant.at_rest(q))
        kp = law.stiffness_at(seen)
        if setup.controller.observer is not None:  # It supplies whatever the model does not.
            load = law.arm.gravity_torque(seen)
        else:
            load = plant.arm.gravity_torque(q)
        return (target - seen) + share * (law.compensation(seen, 0 * q) - load) / kp

    q = np.array(target)
    # The load comes on by degrees, so that Newton's method follows the arm as it sinks.
    for share in np.linspace(0.1, 1, 10):
        for _ in range(8):
            here = surplus(q, share)
            if abs(here).max() < 1e-12:
                break
            slope = np.column_stack([surplus(q + 1e-6 * step, share) - here for step in np.eye(n)])
            q = q - np.linalg.lstsq(slope / 1e-6, here)[0].clip(-0.3, 0.3)
    holds = (abs(plant.arm.gravity_torque(q)) <= setup.arm.max_torque).all()
    return target - q if holds and abs(surplus(q, 1.0)).max() < 1e-9 else np.full(n, np.nan)
