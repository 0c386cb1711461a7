"""The poses of a move or a job at which its loop is frozen and analysed."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from armwright.cache import Cache
from armwright.controllers.settings import is_built_in
from armwright.motion import Move, Reference
from armwright.motion.job import job_plan
from armwright.motion.peaks import piece_times
from armwright.motion.plan import path_of
from armwright.signature import signature
from armwright.simulation.job_steps import carried_in, schedule_of
from armwright.simulation.linearization.contact_poses import contact_poses, with_contact_rows
from armwright.simulation.linearization.loads import Load, loads_of, with_a_row_for_each
from armwright.simulation.linearization.runs import Poses, Runs
from armwright.simulation.setup import Setup
from armwright.type_aliases import Array

_MIN_POSES = 11
_SAME_INERTIA = 0.002  # Inertias that differ by less than this fraction need only one pose.
_LINE_CANDIDATES = 201
_CURVE_CANDIDATES = 2001
_TIME_WEIGHT = 0.2  # In the distance between poses, the move's duration counts as this much travel.
_HOLD_BEYOND_THE_RUN = 0.2  # This and the next are in seconds.
_LONGEST_HOLD = 5.0

# These are for each load of a job.
_POSES_FOR_A_FURTHER_MOVE = 2
_MOST_SPREAD_POSES = 41
_JOB_CANDIDATES = 20_000
_LEAST_CANDIDATES = 41  # Of one step.
_BEFORE_THE_END = 1e-8  # In seconds. It keeps a step's last pose within that step.

_poses_of_jobs: Cache[tuple[list[Poses], Array]] = Cache(capacity=4)


class AnalysedPoses(NamedTuple):
    """All the poses of some runs: first those in free space, and then those in contact.

    Attributes:
        rows: The runs, with a row for each load of each run, and then one for each pose in contact.
        run_of_row: The run that each of those rows is of.
        poses: The poses. Their `run` is an index into `rows`.
        order: The place of each pose in time, or among the given times.
        stiffnesses: For each pose, the stiffness of each surface that is touched there, or 0.
        slides: For each pose, 1 for each surface on which the tip slides, and otherwise 0.
        is_probed: For each pose, whether it repeats another with a law that reads more force.
    """

    rows: Runs
    run_of_row: Array
    poses: Poses
    order: Array
    stiffnesses: Array
    slides: Array
    is_probed: Array


def analysed_poses(runs: Runs, times: Array | None) -> AnalysedPoses:
    """Return the runs' poses at the given times, or else at the most informative times.

    With `times`, the runs' `touches` must be at those times.
    """
    loads = loads_at(runs.setup, times)
    poses, order = poses_of(runs, loads, times)
    rows = with_a_row_for_each(loads, runs)
    run_of_row = np.repeat(np.arange(len(runs)), len(loads))
    untouched = np.zeros((len(order), len(runs.setup.surfaces)))
    unprobed = np.full(len(order), False)
    if runs.touches is None:
        return AnalysedPoses(rows, run_of_row, poses, order, untouched, untouched, unprobed)
    contact = contact_poses(runs, keeps_all=times is not None)
    rows, poses = with_contact_rows(runs, rows, poses, contact)
    return AnalysedPoses(
        rows=rows,
        run_of_row=np.concatenate([run_of_row, contact.touches.run]),
        poses=poses,
        order=poses.t if times is None else np.concatenate([order, contact.indices]),
        stiffnesses=np.vstack([untouched, contact.stiffnesses]),
        slides=np.vstack([untouched, contact.slides]),
        is_probed=np.concatenate([unprobed, contact.is_probed]),
    )


def loads_at(setup: Setup, times: Array | None) -> list[Load]:
    """Return the loads that a run carries at the given times, or else all that it has."""
    loads = loads_of(setup)
    if setup.job is None or times is None:
        return loads
    numbers = _step_numbers(setup, times)
    return [load for load in loads if np.isin(numbers, load.numbers).any()]


def poses_of(runs: Runs, loads: list[Load], times: Array | None = None) -> tuple[Poses, Array]:
    """Return each run's poses at the given times, or else at the most informative times.

    Each run has its poses load by load. The second result is each pose's place in time, or among
    the given times.
    """
    setup = runs.setup
    if setup.job is not None:
        key = (signature(setup), signature(times))
        by_load, order = _poses_of_jobs.get(key, lambda: _poses_of_job(setup, loads, times))
        by_run = by_load * len(runs)
    elif any(key.startswith("move.") for key in runs.columns):
        by_run = [_poses_of_move(runs.setup_of(run), times) for run in range(len(runs))]
    else:
        by_run = [_poses_of_move(setup, times)] * len(runs)
    poses = Poses(*map(np.concatenate, zip(*by_run, strict=True)))
    counts = [len(each.t) for each in by_run]
    poses = poses._replace(run=np.repeat(np.arange(len(by_run)), counts))
    return poses, np.arange(len(poses.t)) if setup.job is None else np.tile(order, len(runs))


def _poses_of_move(setup: Setup, times: Array | None) -> Poses:
    """A user's law may go on changing, so it is also held in the last cycle, and at the end."""
    (move,) = setup.moves
    t = times
    if t is None:
        t = _candidate_times(move)
        t = t[_informative_rows(setup, t, _reference(move, t).q, _MIN_POSES)]
        if not is_built_in(setup.controller.law):
            t = np.unique([*t, *_times_in_the_last_cycle(move, t), move.length])
    return _held(setup, t, _reference(move, t), are_chosen=times is None)


def _poses_of_job(
    setup: Setup, loads: list[Load], times: Array | None
) -> tuple[list[Poses], Array]:
    """Return the poses with each load, and the order of them all."""
    if times is None:
        by_load = [_chosen_poses_with(load, setup) for load in loads]
        return by_load, np.concatenate([poses.t for poses in by_load])
    numbers = _step_numbers(setup, times)
    places = [np.flatnonzero(np.isin(numbers, load.numbers)) for load in loads]
    by_load = [_held(setup, times[i], setup.move.at(times[i]), are_chosen=False) for i in places]
    return by_load, np.concatenate(places)


def _chosen_poses_with(load: Load, setup: Setup) -> Poses:
    """Return the most informative poses of the steps that carry one load, in the first cycle."""
    assert setup.job is not None
    plan = job_plan(setup.job)
    most_of_a_step = max(_JOB_CANDIDATES // len(load.numbers), _LEAST_CANDIDATES)
    by_step = []
    references = []
    for number in load.numbers:
        move = plan.moves[number]
        t = _candidate_times(move)
        t = t[np.unique(np.linspace(0, len(t) - 1, most_of_a_step).astype(int))]
        references.append(_reference(move, t))
        by_step.append(np.minimum(plan.times[number] + t, plan.times[number + 1] - _BEFORE_THE_END))
    t = np.concatenate(by_step)
    reference = Reference(*map(np.concatenate, zip(*references, strict=True)))
    moving = sum(bool(plan.moves[number].duration) for number in load.numbers)
    count = min(_MIN_POSES + _POSES_FOR_A_FURTHER_MOVE * max(moving - 1, 0), _MOST_SPREAD_POSES)
    loaded = replace(setup, carried=carried_in(setup.job, load.numbers[0]))
    rows = _informative_rows(loaded, t - t[0], reference.q, count)
    t = t[rows]
    if not is_built_in(setup.controller.law) and setup.job.cycles > 1:
        t = np.append(t, t + plan.times[-1 - len(plan.steps)])
        rows = np.tile(rows, 2)
    return _held(setup, t, Reference(*(values[rows] for values in reference)), are_chosen=True)


def places_at(setup: Setup, times: Array) -> Array:
    """Return the place of the simulated step that each time is in. A move has one step."""
    first_ticks = [0.0] if setup.job is None else schedule_of(setup).first_ticks
    return np.maximum(np.searchsorted(first_ticks, times * setup.loop.rate + 1e-6) - 1, 0)


def _step_numbers(setup: Setup, times: Array) -> Array:
    """Return the number of the simulated step that each time is in."""
    return schedule_of(setup).numbers[places_at(setup, times)]


def _held(setup: Setup, t: Array, reference: Reference, *, are_chosen: bool) -> Poses:
    """Return the poses at these times. Of chosen ones, the law is held for longest at the last."""
    hold = np.clip(setup.move.length - t, 0.0, _LONGEST_HOLD) + _HOLD_BEYOND_THE_RUN
    if are_chosen:
        hold[-1] = _LONGEST_HOLD
    q, qd, qdd = reference
    return Poses(run=np.zeros(len(t), dtype=int), t=t, q=q, qd=qd, qdd=qdd, hold=hold)


def _times_in_the_last_cycle(move: Move, t: Array) -> list[float]:
    """Return when the last legs there and back pass the poses that the first passes at `t`."""
    if not move.cycles:
        return []
    leg = move.duration + move.settle
    back = (move.duration or move.settle) - t
    return [*(move.length - 2 * leg + t), *(move.length - leg + back)]


def _reference(move: Move, t: Array) -> Reference:
    """Return the reference at these times.

    A step passes its poses at no set time, so they are spread evenly over its settling.
    """
    if move.duration:
        return move.at(t)
    _, since, is_back = move.leg_at(t)
    fraction = np.clip(since / move.settle, 0, 1)
    q = move.start + np.outer(np.where(is_back, 1 - fraction, fraction), move.target - move.start)
    return Reference(q, 0 * q, 0 * q)


def _informative_rows(setup: Setup, t: Array, q: Array, count: int) -> Array:
    """Choose the poses at the ends, the middle and the extremes of inertia, and others between."""
    middle = int(np.searchsorted(t, t[-1] / 2 * (1 - 1e-12)))
    chosen = [0, middle, len(t) - 1]

    measures = _inertia_measures(setup.true_arm().mass_matrix(q), middle)
    for measure in np.hstack([measures, -measures]).T:
        if measure.max() > measure[chosen].max() + _SAME_INERTIA:
            chosen.append(int(measure.argmax()))

    # Each further pose is the one that is farthest from all that have been chosen.
    travel = np.ptp(q, axis=0).max() or 1
    places = np.column_stack([q / travel, _TIME_WEIGHT * t / t[-1]])
    gaps = np.linalg.norm(places[:, None] - places[chosen], axis=2).min(axis=1)
    while len(chosen) < count:
        farthest = int(gaps.argmax())
        chosen.append(farthest)
        gaps = np.minimum(gaps, np.linalg.norm(places - places[farthest], axis=1))
    return np.sort(chosen)


def _inertia_measures(mass: Array, middle: int) -> Array:
    """Return, for each mass matrix, a row of logarithms whose extremes need a pose each.

    A loop's gain scales with the inverse of the mass matrix. So the logarithms are those of the
    inverse's diagonal, and of the least and the greatest eigenvalue, relative to the middle of the
    move.
    """
    scale = np.sqrt(np.diag(mass[middle]))
    mass = mass / np.outer(scale, scale)
    inverse_diagonal = np.diagonal(np.linalg.inv(mass), axis1=1, axis2=2)
    extreme_eigenvalues = np.linalg.eigvalsh(mass)[:, [0, -1]]
    return np.log(np.hstack([inverse_diagonal, extreme_eigenvalues]))


def _candidate_times(move: Move) -> Array:
    """Return evenly spaced times and, on a curve, also times evenly spaced in arc length.

    The second set makes sure that a brief excursion of a long path is sampled.
    """
    if path_of(move) is None:
        return np.linspace(0, 1, _LINE_CANDIDATES) * (move.duration or move.settle)
    dense = piece_times(move)
    steps = np.linalg.norm(np.diff(move.at(dense).q, axis=0), axis=1)
    travel = np.append(0, np.cumsum(steps))
    fractions = np.linspace(0, 1, _CURVE_CANDIDATES)
    return np.union1d(fractions * move.duration, np.interp(fractions * travel[-1], travel, dense))
