"""Bounding the distance from the obstacles inside the compiled loop."""

from __future__ import annotations

import numpy as np

from armwright.compiler.program import Program, lookup
from armwright.mechanics.obstacles.tracker import ClearanceTracker, TrackerState
from armwright.motion.job_reference import EDGE
from armwright.simulation.job_steps import CurrentStep
from armwright.simulation.obstacles.watch import end_of_lift, watch_of
from armwright.simulation.outputs import CLEARANCE_BOUNDS
from armwright.simulation.sample import Interval
from armwright.simulation.setup import Setup
from armwright.type_aliases import Array, Scalar


class ObstacleMonitor:
    """Follows the true motion through every step of the integrator.

    If there is nothing to watch, its state is None and it adds nothing to the program.
    """

    def __init__(self, program: Program, setup: Setup, *, is_watching: bool) -> None:
        self._tracker = None
        self._row_during_lift: Scalar = 0.0
        self._row_after_lift: Scalar = 0.0
        self._lift_end: Scalar = 0.0
        self._rate = setup.loop.rate
        if is_watching and setup.obstacles:
            self._end_time = setup.ticks / self._rate
            self._watch = watch_of(setup)
            self._tracker = ClearanceTracker(program, self._watch.scene, self._watch.table)

    def initial_state(self, q: Array) -> TrackerState | None:
        return None if self._tracker is None else self._tracker.initial_state(q)

    def begin_step(self, state: TrackerState | None, step: CurrentStep) -> TrackerState | None:
        """Watch what this step of a job must keep clear of, and forget the steps before it."""
        if self._tracker is None or state is None:
            return None
        during, after, lift_time = lookup(self._watch.steps, step.number)
        self._row_during_lift = during
        self._row_after_lift = after
        self._lift_end = end_of_lift(step.start_time, lift_time, self._rate)
        self._end_time = step.end_tick / self._rate
        return self._tracker.restart(state)

    def substep(self, state: TrackerState | None, interval: Interval) -> TrackerState | None:
        """Return the state after one step of the integrator."""
        if self._tracker is None or state is None:
            return None
        is_lifting = interval.start.t < self._lift_end - EDGE
        row = np.where(is_lifting, self._row_during_lift, self._row_after_lift)
        is_last = interval.end.t > self._end_time - 0.5 * interval.duration
        return self._tracker.step(state, interval.end.q, row, is_last)

    def results(self, state: TrackerState | None, has_stopped: Scalar) -> dict[str, Scalar]:
        """Return the `CLEARANCE_BOUNDS`. A run that a fault has stopped has none."""
        if self._tracker is None or state is None:
            return {}
        bounds = [np.where(has_stopped, np.nan, bound) for bound in self._tracker.bounds(state)]
        return dict(zip(CLEARANCE_BOUNDS, bounds, strict=True))
