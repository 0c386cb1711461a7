"""The margins at one pose, with each joint's loop broken at its torque or at the law's command."""

from __future__ import annotations

import functools
import math
from dataclasses import replace

import numpy as np

from armwright.linear.broken_loop import (
    Band,
    LoopAnalysis,
    analyse_loops,
)
from armwright.linear.drive_margins import analyse_drives
from armwright.linear.drive_response import broken_at_the_command, law_has_feedback
from armwright.linear.frequency import frequency_grid, transfer_matrices
from armwright.simulation.linearization.systems import FrozenLoop
from armwright.type_aliases import Array

_LOWEST_FREQUENCY = 0.03  # In rad/s, unless the next constant gives a lower one.
_LOWEST_PHASE_PER_TICK = 1e-3  # In rad.
_FAST_POLE = 0.5  # A smaller pole makes no sharp resonance.
_FREQUENCIES_PER_TICK_OF_DELAY = 4


def analyse_joints(
    loop: FrozenLoop, closed_poles: Array, *, is_stable: bool, in_contact: bool
) -> LoopAnalysis:
    """Return the margins at one pose.

    A joint whose gain never reaches 1 counts as open, unless a surface is there to hold it.
    """
    frequencies = frequencies_of_the_law(loop, closed_poles)
    if loop.drivetrain is None:
        bands = [Band(frequencies[-1], is_sampled=True)] * loop.plant.B.shape[1]
        open_loop = functools.partial(_open_loop, loop)
        analysis = analyse_loops(open_loop, frequencies, bands, is_stable=is_stable)
    else:
        analysis = analyse_drives(loop, closed_poles, frequencies, is_stable=is_stable)
    loops = [
        replace(joint, is_open=joint.crossover == 0 and not in_contact) for joint in analysis.loops
    ]
    return analysis._replace(loops=loops)


def analyse_commands(
    loop: FrozenLoop, closed_poles: Array, *, is_stable: bool
) -> LoopAnalysis | None:
    """Return the margins of a law's own feedback around the drives, if it has any.

    A stiff drive follows its command whatever happens to its torque. So the margins at the torque
    can be wide while the law's loop is all but unstable.
    """
    if loop.drivetrain is None or loop.drivetrain.takes_torque or not law_has_feedback(loop):
        return None
    frequencies = frequencies_of_the_law(loop, closed_poles)
    bands = [Band(frequencies[-1], is_sampled=True)] * len(loop.drivetrain.drives)
    open_loop = functools.partial(broken_at_the_command, loop)
    if not open_loop(frequencies[:1]).any():  # It feeds back only a force, and touches nothing.
        return None
    return analyse_loops(open_loop, frequencies, bands, is_stable=is_stable)


def frequencies_of_the_law(loop: FrozenLoop, closed_poles: Array) -> Array:
    """Return frequencies up to the Nyquist frequency of the law's tick."""
    poles = np.append(closed_poles, np.linalg.eigvals(loop.plant.A)).astype(complex)
    continuous_poles = np.log(poles[abs(poles) > _FAST_POLE]) / loop.period
    lowest = min(_LOWEST_FREQUENCY, _LOWEST_PHASE_PER_TICK / loop.period)
    frequencies = frequency_grid(lowest, math.pi / loop.period, continuous_poles)
    # A long delay wraps the phase quickly, and every wrap gives a gain margin.
    even = np.linspace(0, frequencies[-1], _FREQUENCIES_PER_TICK_OF_DELAY * loop.delay + 2)
    return np.union1d(frequencies, even[1:-1])


def _open_loop(loop: FrozenLoop, frequencies: Array) -> Array:
    """Return L at each frequency: from the applied torque to minus the loop's returned torque."""
    z = np.exp(1j * frequencies * loop.period)
    n = loop.plant.B.shape[1]
    delayed = transfer_matrices(loop.controller, z) * (z**-loop.delay)[:, None, None]
    from_last_torque = delayed[..., 2 * n : 3 * n]
    from_plant = np.delete(delayed, slice(2 * n, 3 * n), axis=-1)
    feedback = from_plant @ transfer_matrices(loop.plant, z)
    if from_last_torque.any():  # An observer feeds back the previous torque.
        feedback = np.linalg.solve(np.eye(n) - from_last_torque / z[:, None, None], feedback)
    return -feedback
