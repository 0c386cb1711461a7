"""The margins of a law's loop through the force sensor, at one pose in contact."""

from __future__ import annotations

import numpy as np

from armwright.linear.broken_loop import Band, LoopAnalysis, analyse_loops
from armwright.linear.frequency import transfer_matrices
from armwright.simulation.linearization.systems import FrozenLoop
from armwright.type_aliases import Array

_NO_FORCE = 1e-9  # A direction has no force if it has this share of that in the stiffest.


def analyse_force_loops(
    loop: FrozenLoop, frequencies: Array, *, is_stable: bool
) -> LoopAnalysis | None:
    """Return the margins at the sensor, or None if the law reads no force there.

    There is a loop for each direction in which the surfaces resist. Every joint takes part in such
    a loop, so the margins of any one joint can be wide while it is all but unstable.
    """
    n = loop.plant.B.shape[1]
    controller = loop.controller
    force = slice(3 * n, 3 * n + 3)
    reads_force = controller.B[:, force].any() or controller.D[:, force].any()
    if not reads_force:
        return None
    directions, sizes, _ = np.linalg.svd(loop.with_last_torque(loop.plant.C, 0.0)[force])
    directions = directions[:, sizes > _NO_FORCE * sizes.max()]
    if not directions.size:
        return None

    def open_loop(at: Array) -> Array:
        z = np.exp(1j * at * loop.period)[:, None, None]
        law = transfer_matrices(controller, z.ravel()) * z**-loop.delay
        plant = loop.with_last_torque(transfer_matrices(loop.plant, z.ravel()), np.eye(n) / z)
        through_force = law[..., force] @ plant[:, force]
        command = np.linalg.solve(np.eye(n) - law @ plant + through_force, law[..., force])
        return -directions.T @ plant[:, force] @ command @ directions

    bands = [Band(frequencies[-1], is_sampled=True)] * directions.shape[1]
    return analyse_loops(open_loop, frequencies, bands, is_stable=is_stable)
