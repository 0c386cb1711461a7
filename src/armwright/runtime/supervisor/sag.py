"""How the supervisor allows for drives that sag, when the arm has obstacles.

A drive with no integral action holds a load only by staying short of its setpoint. A clear restarts
the setpoint where the arm is, so such a drive would sink further at every clear.
"""

from __future__ import annotations

import numpy as np

from armwright.runtime.supervisor.obstacle_guard import ObstacleGuard
from armwright.runtime.supervisor.state import State
from armwright.type_aliases import Array

_SETTLING_TIME = 0.3  # Seconds after its setpoint stops, from which the arm counts as at rest.
_POWERED_CAUSES = ("input", "following")  # Under any other latch, the drives may be off.


def note_the_sag(state: State, time: float, error: Array) -> None:
    """Keep a tracking error as `state.sag`, if the drives are holding the arm still."""
    if state.gap or state.must_give_way or time - state.last_moving_time <= _SETTLING_TIME:
        return
    if any(cause.kind not in _POWERED_CAUSES for cause in state.latch):
        return
    if state.sag is not None and time - state.last_restart_time <= _SETTLING_TIME:
        # The arm may not have finished sinking.
        error = np.where(abs(error) > abs(state.sag), error, state.sag)
    state.sag = error


def restart_pose(guard: ObstacleGuard, measured: Array, commanded: Array, sag: Array) -> Array:
    """Return where the setpoint restarts after a fault: at the arm, unless it would sink too near.

    Beside an obstacle, each joint's setpoint stays ahead of the arm by up to its sag, which is
    what holds the arm where it is. It always lies between the arm and the last setpoint, so it
    asks for no motion that was not asked for before.
    """
    if guard.keeps_its_distance(measured, measured + sag):
        return measured
    kept = (measured - commanded).clip(np.minimum(sag, 0), np.maximum(sag, 0))
    return measured - kept
