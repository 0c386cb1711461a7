"""How close a recorded motion comes to the obstacles in each step, exactly and between its rows."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from armwright.mechanics.obstacles.scene import Approach
from armwright.motion.job import job_plan
from armwright.motion.job_reference import EDGE
from armwright.simulation.job_steps import rows_of_steps, schedule_of
from armwright.simulation.obstacles.watch import Watch, end_of_lift, watch_of
from armwright.simulation.setup import Setup
from armwright.type_aliases import Array

_LONGEST_CHORD = 1e-3  # In seconds. At 100 m/s², a path is 0.013 mm from such a chord.
_POSES_OF_A_TOUCH = 50


class Encounter(NamedTuple):
    """One of the arm's solids at a distance from an obstacle. If none is watched, both are None."""

    distance: float
    time: float
    solid: str | None
    obstacle: str | None


class StepPassage(NamedTuple):
    """The closest approach in one step, and its first collision if it has one."""

    closest: Encounter
    collision: Encounter | None

    @property
    def distance(self) -> float:
        return self.closest.distance


class _Span(NamedTuple):
    """Rows in which the same pairs are watched. The last is the first of the next span."""

    first: int
    last: int
    watched: Array


def passages_of(setup: Setup, t: Array, q: Array, qd: Array | None) -> list[StepPassage]:
    """Return a passage for each simulated step of a job, or the one of a move.

    With the velocities, the motion between two rows is a cubic, and otherwise a straight line.
    """
    watch = watch_of(setup)
    t, q = _with_short_chords(t, q, qd)
    passages = []
    for spans in _spans_by_step(setup, watch, t):
        found = [_passage(watch, span, t, q) for span in spans]
        closest = min((each.closest for each in found), key=lambda each: each.distance)
        collision = next((each.collision for each in found if each.collision), None)
        passages.append(StepPassage(closest, collision))
    return passages


def clearance_at(setup: Setup, t: Array, q: Array) -> Array:
    """Return the distance from the obstacles at each of some rows of a run, in rising time."""
    watch = watch_of(setup)
    distances = np.full(len(t), np.nan)
    for spans in _spans_by_step(setup, watch, t):
        for first, last, watched in spans:
            distances[first : last + 1] = watch.scene.profile(q[first : last + 1], watched)
    return distances


def deepest_touch(setup: Setup, q: Array) -> tuple[Approach, str] | None:
    """Return the deepest overlap that a step's `touch` excuses in a run, and that step's name.

    The rows of q are the run's ticks, of which some in each step are tried.
    """
    if setup.job is None or not setup.obstacles:
        return None
    plan = job_plan(setup.job)
    scene = watch_of(setup).scene
    schedule = schedule_of(setup)
    found = []
    spans = zip(schedule.numbers, schedule.first_ticks, schedule.end_ticks, strict=True)
    for number, first, last in spans:
        step = plan.steps[number]
        if step.touch:
            excused = scene.excused(plan.held[number], step.touch)
            poses = q[np.unique(np.linspace(first, last, _POSES_OF_A_TOUCH).astype(int))]
            deepest = poses[np.argmin(scene.profile(poses, excused))]
            found.append((scene.nearest(deepest, excused), step.name))
    return min(found, key=lambda each: each[0].distance, default=None)


def _spans_by_step(setup: Setup, watch: Watch, t: Array) -> Iterator[list[_Span]]:
    if setup.job is None:
        yield [_Span(0, len(t) - 1, watch.table[0])]
        return
    schedule = schedule_of(setup)
    start_times = job_plan(setup.job).times[schedule.indices]
    by_step = zip(rows_of_steps(setup, t).tolist(), schedule.numbers, start_times, strict=True)
    for (first, last), number, start_time in by_step:
        during, after, lift_time = watch.steps[number]
        lift_end = end_of_lift(start_time, lift_time, setup.loop.rate)
        lifted = int(np.clip(np.searchsorted(t, lift_end - EDGE), first, last))
        lift = [_Span(first, lifted, watch.table[int(during)])] if lifted > first else []
        yield [*lift, _Span(lifted, last, watch.table[int(after)])]


def _passage(watch: Watch, span: _Span, t: Array, q: Array) -> StepPassage:
    rows = slice(span.first, span.last + 1)
    times = t[rows]
    least, row, contact = watch.scene.sweep(q[rows], span.watched)

    def time_of(row: float) -> float:
        return float(np.interp(row, np.arange(len(times)), times))

    closest = Encounter(least.distance, time_of(row), least.solid, least.obstacle)
    if contact is None:
        return StepPassage(closest, None)
    first, first_row = contact
    collision = Encounter(first.distance, time_of(first_row), first.solid, first.obstacle)
    return StepPassage(closest, collision)


def _with_short_chords(t: Array, q: Array, qd: Array | None) -> tuple[Array, Array]:
    """Return the motion with rows added between those of a slow loop."""
    from scipy.interpolate import CubicHermiteSpline

    if qd is None or len(t) < 2:
        return t, q
    count = math.ceil((t[1] - t[0]) / _LONGEST_CHORD - 1e-6)
    if count <= 1:
        return t, q
    finer = np.interp(np.arange((len(t) - 1) * count + 1) / count, np.arange(len(t)), t)
    return finer, CubicHermiteSpline(t, q, qd)(finer)
