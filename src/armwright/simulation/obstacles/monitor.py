"""Bounding the distance from the obstacles inside the compiled loop."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from armwright.compiler.program import Program, lookup
from armwright.mechanics.obstacles.gjk import TOUCHING
from armwright.mechanics.obstacles.tracker import ClearanceTracker, TrackerState
from armwright.motion.job_reference import EDGE
from armwright.simulation.job_steps import CurrentStep
from armwright.simulation.obstacles.lift_off import DEEPEST_MEETING, end_of_lift
from armwright.simulation.obstacles.tip_excuse import trace_excuses
from armwright.simulation.obstacles.watch import watch_of
from armwright.simulation.outputs import CLEARANCE_BOUNDS
from armwright.simulation.sample import Interval
from armwright.simulation.setup import Setup
from armwright.type_aliases import Array, Scalar


class ObstacleState(NamedTuple):
    """The state of each tracker, or None if there is no such tracker."""

    obstacles: TrackerState | None
    floors: TrackerState | None


class ObstacleMonitor:
    """Follows the true motion through every step of the integrator.

    If there is nothing to watch, it adds nothing to the program.
    """

    def __init__(self, program: Program, setup: Setup, *, is_watching: bool) -> None:
        self._program = program
        self._rate = setup.loop.rate
        self._obstacles = None
        self._floors = None
        self._row_during_lift: Scalar = 0.0
        self._row_after_lift: Scalar = 0.0
        self._row_of_floors: Scalar = 0.0
        self._lift_end: Scalar = 0.0
        if not (is_watching and setup.obstacles):
            return
        offsets = {
            number: obstacle.varied_position - obstacle.shape.X_LS[:3, 3]
            for number, obstacle in enumerate(setup.obstacles)
            if obstacle.varied_position is not None
        }
        watch = watch_of(setup, moved=tuple(setup.obstacles[number].name for number in offsets))
        self._scene = watch.scene
        self._surfaces = setup.surfaces
        self._steps = watch.steps
        self._end_time = setup.ticks / self._rate
        self._obstacles = ClearanceTracker(program, watch.scene, watch.table, offsets)
        if watch.floors is not None:
            self._floors = ClearanceTracker(program, watch.floors.scene, watch.floors.table)

    def initial_state(self, q: Array) -> ObstacleState:
        """Return the state at a pose, with nothing measured yet."""
        return ObstacleState(
            obstacles=None if self._obstacles is None else self._obstacles.initial_state(q),
            floors=None if self._floors is None else self._floors.initial_state(q),
        )

    def begin_step(self, step: CurrentStep, q: Array) -> ObstacleState:
        """Watch what this step of a job must keep clear of, and forget the steps before it."""
        if self._obstacles is not None:
            during, after, lift_time, of_floors = lookup(self._steps, step.number)
            self._row_during_lift = during
            self._row_after_lift = after
            self._row_of_floors = of_floors
            self._lift_end = end_of_lift(step.start_time, lift_time, self._rate)
            self._end_time = step.end_tick / self._rate
        return self.initial_state(q)

    def substep(self, state: ObstacleState, interval: Interval) -> ObstacleState:
        """Return the state after one step of the integrator."""
        if self._obstacles is None or state.obstacles is None:
            return state
        q = interval.end.q
        beyond = interval.end.t + 0.5 * interval.duration
        is_lifting = interval.start.t < self._lift_end - EDGE
        row = np.where(is_lifting, self._row_during_lift, self._row_after_lift)
        is_excused = None
        if self._obstacles.takes_excuses:
            is_excused = trace_excuses(self._program, self._scene, self._surfaces, q)
        obstacles = self._obstacles.step(
            state.obstacles, q, row, is_last=beyond > self._end_time, is_excused=is_excused
        )
        tracker = self._floors
        if tracker is None or state.floors is None:
            return ObstacleState(obstacles, None)

        def above_the_floors(before: TrackerState) -> TrackerState:
            is_last = beyond > self._lift_end
            return tracker.step(before, q, self._row_of_floors, is_last)

        return ObstacleState(
            obstacles, self._program.when(is_lifting, above_the_floors, state.floors)
        )

    def results(self, state: ObstacleState, has_stopped: Scalar) -> dict[str, Scalar]:
        """Return the `CLEARANCE_BOUNDS`. A run that a fault has stopped has none."""
        if self._obstacles is None or state.obstacles is None:
            return {}
        least, most = self._obstacles.bounds(state.obstacles)
        if self._floors is not None and state.floors is not None:
            # A run that may have met a floor is left to the exact search.
            least_above, _ = self._floors.bounds(state.floors)
            deepest = np.minimum(least, least_above - DEEPEST_MEETING)
            least = np.where(least_above >= TOUCHING, least, deepest)
        bounds = [np.where(has_stopped, np.nan, bound) for bound in (least, most)]
        return dict(zip(CLEARANCE_BOUNDS, bounds, strict=True))
