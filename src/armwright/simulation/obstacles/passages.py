"""How close a recorded motion comes to the obstacles in each step, exactly and between its rows."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from armwright.mechanics.obstacles.scene import Approach
from armwright.motion.job import job_plan
from armwright.motion.job_reference import EDGE
from armwright.simulation.job_steps import rows_of_steps, schedule_of
from armwright.simulation.obstacles.between_ticks import chords_in
from armwright.simulation.obstacles.lift_off import end_of_lift
from armwright.simulation.obstacles.tip_excuse import excuses_along
from armwright.simulation.obstacles.watch import Watch, watch_of
from armwright.simulation.setup import Setup
from armwright.type_aliases import Array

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
    """Rows in which the same pairs are watched. The last is the first of the next span.

    While a step lifts off, it has the pairs of the floors, and those that count if it meets one.
    """

    first: int
    last: int
    watched: Array
    of_the_floors: Array | None = None
    below_the_floors: Array | None = None


def passages_of(setup: Setup, t: Array, q: Array, qd: Array | None) -> list[StepPassage]:
    """Return a passage for each simulated step of a job, or the one of a move.

    With the velocities, the motion between two rows is a cubic, and the rows must be evenly spaced.
    Otherwise it is a straight line.
    """
    watch = watch_of(setup)
    t, q = _with_short_chords(t, q, qd)
    passages = []
    for spans in _spans_by_step(setup, watch, t):
        found = [
            _passage(watch, watched, t[rows], q[rows])
            for span in spans
            for rows, watched in _stretches(watch, span, q)
        ]
        closest = min((each.closest for each in found), key=lambda each: each.distance)
        collisions = [each.collision for each in found if each.collision]
        collision = min(collisions, key=lambda each: each.time, default=None)
        passages.append(StepPassage(closest, collision))
    return passages


def clearance_at(setup: Setup, t: Array, q: Array) -> Array:
    """Return the distance from the obstacles at each of some rows of a run, in rising time."""
    watch = watch_of(setup)
    distances = np.full(len(t), np.nan)
    for spans in _spans_by_step(setup, watch, t):
        for span in spans:
            distances[span.first : span.last + 1] = np.inf
            for rows, watched in _stretches(watch, span, q):
                distances[rows] = np.minimum(distances[rows], watch.scene.profile(q[rows], watched))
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
        during, after, lift_time, of_floors = watch.steps[number]
        lift_end = end_of_lift(start_time, lift_time, setup.loop.rate)
        lifted = int(np.clip(np.searchsorted(t, lift_end - EDGE), first, last))
        rest = _Span(lifted, last, watch.table[int(after)])
        if watch.floors is None or lifted == first:
            yield [rest]
        else:
            of_the_floors = watch.floors.table[int(of_floors)]
            yield [
                _Span(first, lifted, watch.table[int(during)], of_the_floors, rest.watched),
                rest,
            ]


def _counted(watch: Watch, span: _Span, q: Array) -> Array:
    """Return the pairs that count. What sinks to a floor as it lifts off is excused no longer."""
    if watch.floors is None or span.of_the_floors is None or span.below_the_floors is None:
        return span.watched
    passage = watch.floors.scene.sweep(q[span.first : span.last + 1], span.of_the_floors)
    return span.watched if passage.first_contact is None else span.below_the_floors


def _stretches(watch: Watch, span: _Span, q: Array) -> Iterator[tuple[slice, Array]]:
    """Yield rows of a span with pairs that count throughout them. The first has all its rows."""
    counted = _counted(watch, span, q)
    at_the_tip = counted & watch.scene.at_the_tip
    yield slice(span.first, span.last + 1), counted & ~at_the_tip
    if not at_the_tip.any():
        return
    is_excused = excuses_along(watch.scene, q[span.first : span.last + 1])
    is_excused[0] |= is_excused[:2].any(axis=0)  # The loop judges a step of its own by its end.
    for surface in np.flatnonzero(at_the_tip.any(axis=0)):
        pairs = at_the_tip & (np.arange(at_the_tip.shape[1]) == surface)
        changes = np.flatnonzero(np.diff(is_excused[:, surface], prepend=True, append=True))
        for first, end in span.first + changes.reshape(-1, 2):
            yield slice(first, end), pairs


def _passage(watch: Watch, watched: Array, times: Array, q: Array) -> StepPassage:
    least, row, contact = watch.scene.sweep(q, watched)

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
    count = chords_in(t[1] - t[0])
    if count <= 1:
        return t, q
    finer = np.interp(np.arange((len(t) - 1) * count + 1) / count, np.arange(len(t)), t)
    return finer, CubicHermiteSpline(t, q, qd)(finer)
