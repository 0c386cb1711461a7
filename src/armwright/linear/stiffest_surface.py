"""The stiffness of a surface from which a loop is unstable in contact with it."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from armwright.simulation.forces.held_contact import HeldContact
from armwright.simulation.linearization.linear_plant import linearize_plant
from armwright.simulation.linearization.runs import Poses, Runs
from armwright.simulation.linearization.systems import StateSpace
from armwright.simulation.setup_keys import HELD_CONTACT
from armwright.simulation.step_size import Stepping
from armwright.type_aliases import Array

STIFFEST_TRIED = 1e8
"""In N/m. That is stiffer than steel on steel, as an arm feels it."""

_TRIES = np.geomspace(10.0, STIFFEST_TRIED, 43)  # Six in each decade.
_HALVINGS = 9
_FINE_STEP = 1e-8  # In seconds. The tick is a power of one step's matrix, so this costs little.
_CLEARLY_UNSTABLE = 1 + 1e-6  # A spectral radius.
_MOST_LOOPS_AT_ONCE = 256


class ContactLoops(NamedTuple):
    """Some loops in contact, in the pieces from which they can be closed again.

    Attributes:
        runs: The rows that are analysed, idealised.
        poses: The pose of each loop.
        laws: The law's linear model in each.
        stiffness: That of the stiffest surface that each touches, in N/m.
        surface: Which of the setup's surfaces that is.
    """

    runs: Runs
    poses: Poses
    laws: StateSpace
    stiffness: Array
    surface: Array

    def rows(self, index: Array) -> ContactLoops:
        """Return some of the loops."""
        return ContactLoops(
            runs=self.runs,
            poses=self.poses.rows(index),
            laws=self.laws.rows(index),
            stiffness=self.stiffness[index],
            surface=self.surface[index],
        )


def stiffest_by_surface(loops: ContactLoops) -> dict[str, float]:
    """Return the stiffness of each surface from which any of the loops on it chatters, in N/m.

    It is infinite if none does up to `STIFFEST_TRIED`, and 0 if one does on the softest surface.
    """
    limits = {}
    for number in np.unique(loops.surface).tolist():
        on_it = loops.rows(np.flatnonzero(loops.surface == number))
        limits[loops.runs.setup.surfaces[number].name] = _least_that_chatters(on_it)
    return limits


def _least_that_chatters(loops: ContactLoops) -> float:
    """Return where chatter begins among the stiffnesses tried: 0 before them, infinity after."""
    every_loop = np.arange(len(loops.stiffness))

    def any_chatters(stiffness: float) -> bool:
        return bool(_chatters(loops, every_loop, np.full(len(every_loop), stiffness)).any())

    stable = 0.0
    for unstable in _TRIES.tolist():
        if any_chatters(unstable):
            break
        stable = unstable
    else:
        return math.inf
    for _ in range(_HALVINGS if stable else 0):
        middle = math.sqrt(stable * unstable)
        if any_chatters(middle):
            unstable = middle
        else:
            stable = middle
    return stable


def softer_surface_that_chatters(loops: ContactLoops) -> Array:
    """Return, for each loop, a stiffness below its own at which it chatters, or else infinity.

    Past its limit, a loop is stable again wherever its delay is about a whole period of the
    ringing. But the tip then still chatters once it bounces, since a surface that is touched only
    part of the time acts as a softer one. The same holds for the band of soft surfaces on which
    the friction of sliding makes the arm flutter.
    """
    loop, tried = np.nonzero(loops.stiffness[:, None] > _TRIES)
    chatters = _chatters(loops, loop, _TRIES[tried])
    softest = np.full(len(loops.stiffness), np.inf)
    np.minimum.at(softest, loop[chatters], _TRIES[tried[chatters]])
    return softest


def _chatters(loops: ContactLoops, loop: Array, stiffness: Array) -> Array:
    """Return whether some loops have a growing oscillation, each on a surface of a stiffness."""
    found = np.full(len(loop), False)
    for first in range(0, len(loop), _MOST_LOOPS_AT_ONCE):
        part = slice(first, first + _MOST_LOOPS_AT_ONCE)
        closed = _closed_on(loops.rows(loop[part]), stiffness[part])
        is_finite = np.asarray(np.isfinite(closed).all(axis=(1, 2)))
        poles = np.linalg.eigvals(np.where(is_finite[:, None, None], closed, 0.0))
        oscillates = (poles.imag != 0) | (poles.real < 0)
        found[part] = ~is_finite | (oscillates & (abs(poles) > _CLEARLY_UNSTABLE)).any(axis=1)
    return found


def _closed_on(loops: ContactLoops, stiffness: Array) -> Array:
    """Return each loop's state matrix on a surface of another stiffness, with the same damping."""
    runs = loops.runs
    poses = loops.poses
    count, n = poses.q.shape
    columns = {key: column[poses.run] for key, column in runs.columns.items()}
    contacts = HeldContact.from_numbers(columns[HELD_CONTACT], n)
    scale = stiffness / loops.stiffness
    contacts.stiffness[:] *= scale[:, None, None]  # It is a view, so this changes `columns`.
    substeps = 2 ** math.ceil(math.log2(runs.setup.period / _FINE_STEP))
    stepping = Stepping("rk4", substeps, runs.setup.period / substeps)
    scaled = Runs(
        setup=runs.setup,
        columns=columns,
        estimates_by_step=runs.estimates_by_step[poses.run],
        method=replace(runs.method, stepping=stepping),
    )
    rows = np.arange(count)
    with np.errstate(all="ignore"):  # A loop may grow past all numbers in one tick.
        plant = linearize_plant(scaled, poses._replace(run=rows))
        return plant.close_loop(loops.laws, rows).closed()
