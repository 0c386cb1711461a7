"""The poses of a move at which its loop is frozen and analysed."""

from __future__ import annotations

import numpy as np

from armwright.controllers.settings import is_built_in
from armwright.motion import Move, Reference
from armwright.motion.peaks import piece_times
from armwright.motion.plan import path_of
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


def poses_of(runs: Runs, times: Array | None = None) -> Poses:
    """Return each run's poses at the given times, or else at the most informative times."""
    is_users_law = not is_built_in(runs.setup.controller.law)
    if any(key.startswith("move.") for key in runs.columns):
        setups = map(runs.setup_of, range(len(runs)))
        by_run = [_poses_of_run(setup, times, is_users_law) for setup in setups]
    else:
        by_run = [_poses_of_run(runs.setup, times, is_users_law)] * len(runs)
    poses = Poses(*map(np.concatenate, zip(*by_run, strict=True)))
    counts = [len(each.t) for each in by_run]
    return poses._replace(run=np.repeat(np.arange(len(runs)), counts))


def _poses_of_run(setup: Setup, times: Array | None, is_users_law: bool) -> Poses:
    """Return the poses of one run.

    A user's law may go on changing, so it is also held in the last cycle, and where the run ends.
    It is held for longest at the last pose.
    """
    move = setup.move
    t = _informative_times(setup) if times is None else times
    if is_users_law and times is None:
        t = np.unique([*t, *_times_in_the_last_cycle(move, t), move.length])
    hold = np.clip(move.length - t, 0.0, _LONGEST_HOLD) + _HOLD_BEYOND_THE_RUN
    if times is None:
        hold[-1] = _LONGEST_HOLD
    q, qd, qdd = _reference(move, t)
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


def _informative_times(setup: Setup) -> Array:
    """Return the times of the ends, the middle, the extremes of inertia, and others between."""
    t = _candidate_times(setup.move)
    q = _reference(setup.move, t).q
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
    while len(chosen) < _MIN_POSES:
        farthest = int(gaps.argmax())
        chosen.append(farthest)
        gaps = np.minimum(gaps, np.linalg.norm(places - places[farthest], axis=1))
    return np.sort(t[chosen])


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
