"""The poses of a move at which its loop is held and analysed."""

from __future__ import annotations

import numpy as np

from armwright.controllers.settings import is_built_in
from armwright.motion import Move, Reference
from armwright.motion.move import path_of
from armwright.motion.peaks import piece_times
from armwright.simulation.linearization.runs import Poses, Runs
from armwright.simulation.setup import Setup
from armwright.type_aliases import Array

_POSES = 11
_ALIKE = 0.002  # Inertias that differ by less than this share need no pose each.
_CANDIDATES = 2001
_BEYOND_THE_RUN = 0.2
_LONGEST_HOLD = 5.0


def poses_of(runs: Runs, times: Array | None = None) -> Poses:
    """For each run: the given times, or else those that tell most about its loop."""
    is_users = not is_built_in(runs.setup.controller.law)
    if any(key.startswith("move.") for key in runs.columns):
        setups = map(runs.setup_of, range(len(runs)))
        each = [_poses(setup, times, is_users) for setup in setups]
    else:
        each = [_poses(runs.setup, times, is_users)] * len(runs)
    poses = Poses(*map(np.concatenate, zip(*each, strict=True)))
    return poses._replace(run=np.repeat(np.arange(len(runs)), [len(one.t) for one in each]))


def _poses(setup: Setup, times: Array | None, is_users: bool) -> Poses:
    """A user's law may go on changing, so it is also held in the last cycle, and where the run
    ends, there for longest."""
    move = setup.move
    t = _telling_times(setup) if times is None else times
    if is_users and times is None:
        t = np.unique([*t, *_in_the_last_cycle(move, t), move.length])
    hold = np.clip(move.length - t, 0.0, _LONGEST_HOLD) + _BEYOND_THE_RUN
    if times is None:
        hold[-1] = _LONGEST_HOLD
    return Poses(np.zeros(len(t), dtype=int), t, *_reference(move, t), hold)


def _in_the_last_cycle(move: Move, t: Array) -> list[float]:
    """The times at which the last legs there and back are where the first is at these."""
    if not move.cycles:
        return []
    leg = move.duration + move.settle
    back = (move.duration or move.settle) - t
    return [*(move.length - 2 * leg + t), *(move.length - leg + back)]


def _reference(move: Move, t: Array) -> Reference:
    """A step passes its poses at no set time, so they are spread evenly over its settling."""
    if move.duration:
        return move.at(t)
    _, since, is_back = move.leg_at(t)
    share = np.clip(since / move.settle, 0, 1)
    q = move.start + np.outer(np.where(is_back, 1 - share, share), move.target - move.start)
    return Reference(q, 0 * q, 0 * q)


def _telling_times(setup: Setup) -> Array:
    """A loop's gain goes with the inverse of the mass matrix, so its extremes are looked for."""
    t = _candidate_times(setup.move)
    q = _reference(setup.move, t).q
    middle = int(np.searchsorted(t, t[-1] / 2 * (1 - 1e-12)))
    mass = setup.true_arm().mass_matrix(q)
    scale = np.sqrt(np.diag(mass[middle]))
    mass = mass / np.outer(scale, scale)
    lightness = np.diagonal(np.linalg.inv(mass), axis1=1, axis2=2)
    traits = np.log(np.hstack([lightness, np.linalg.eigvalsh(mass)[:, [0, -1]]]))
    chosen = [0, middle, len(t) - 1]
    for trait in np.hstack([traits, -traits]).T:
        if trait.max() > trait[chosen].max() + _ALIKE:
            chosen.append(int(trait.argmax()))
    places = np.column_stack([q / (np.ptp(q, axis=0).max() or 1), 0.2 * t / t[-1]])
    gaps = np.linalg.norm(places[:, None] - places[chosen], axis=2).min(axis=1)
    while len(chosen) < _POSES:
        chosen.append(int(gaps.argmax()))
        gaps = np.minimum(gaps, np.linalg.norm(places - places[chosen[-1]], axis=1))
    return np.sort(t[chosen])


def _candidate_times(move: Move) -> Array:
    """Even times and, on a curve, times spread evenly along its length, so that a brief
    excursion of a long path has its share."""
    if path_of(move) is None:
        return np.linspace(0, 1, 201) * (move.duration or move.settle)
    dense = piece_times(move)
    steps = np.linalg.norm(np.diff(move.at(dense).q, axis=0), axis=1)
    travel = np.append(0, np.cumsum(steps))
    shares = np.linspace(0, 1, _CANDIDATES)
    return np.union1d(shares * move.duration, np.interp(shares * travel[-1], travel, dense))
