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

_SOFTEST_TRIED = 10.0  # In N/m.
_TRIES_IN_A_DECADE = 12
_HALVINGS = 8
_FINE_STEP = 1e-8  # In seconds. The tick is a power of one step's matrix, so this costs little.
_CLEARLY_UNSTABLE = 1 + 1e-6  # A spectral radius.
_MOST_LOOPS_AT_ONCE = 64


class ContactLoops(NamedTuple):
    """The loops of one run in contact, in the pieces from which they can be closed again.

    Attributes:
        runs: The rows that are analysed, idealised.
        poses: The pose of each loop.
        laws: The law's linear model in each.
        stiffness: That of the stiffest surface that each touches, in N/m.
    """

    runs: Runs
    poses: Poses
    laws: StateSpace
    stiffness: Array


def stiffest_surface(loops: ContactLoops) -> float:
    """Return the least stiffness at which any of the loops is unstable, in N/m.

    It is infinite if none is up to `STIFFEST_TRIED`, and 0 if one is on the softest surface. A loop
    may be stable again on some stiffer surface, by a luck of phase that can't be relied on.
    """
    decades = round(math.log10(STIFFEST_TRIED / _SOFTEST_TRIED))
    tries = np.geomspace(_SOFTEST_TRIED, STIFFEST_TRIED, decades * _TRIES_IN_A_DECADE + 1)
    at_once = max(_MOST_LOOPS_AT_ONCE // len(loops.stiffness), 1)
    for first in range(0, len(tries), at_once):
        is_unstable = _is_unstable(loops, tries[first : first + at_once])
        if is_unstable.any():
            break
    else:
        return math.inf
    index = first + int(is_unstable.argmax())
    if not index:
        return 0.0
    stable = float(tries[index - 1])
    unstable = float(tries[index])
    for _ in range(_HALVINGS):
        middle = math.sqrt(stable * unstable)
        if _is_unstable(loops, np.array([middle]))[0]:
            unstable = middle
        else:
            stable = middle
    return stable


def _is_unstable(loops: ContactLoops, stiffnesses: Array) -> Array:
    """Return, for each stiffness, whether any loop is unstable on it. The damping is unchanged."""
    runs = loops.runs
    count, n = loops.poses.q.shape
    loop = np.tile(np.arange(count), len(stiffnesses))
    poses = loops.poses.rows(loop)
    columns = {key: column[poses.run] for key, column in runs.columns.items()}
    scale = np.repeat(stiffnesses, count) / loops.stiffness[loop]
    contacts = HeldContact.from_numbers(columns[HELD_CONTACT], n)
    contacts.stiffness[:] *= scale[:, None, None]  # It is a view, so this changes `columns`.
    substeps = 2 ** math.ceil(math.log2(runs.setup.period / _FINE_STEP))
    stepping = Stepping("rk4", substeps, runs.setup.period / substeps)
    scaled = Runs(
        setup=runs.setup,
        columns=columns,
        estimates_by_step=runs.estimates_by_step[poses.run],
        method=replace(runs.method, stepping=stepping),
    )
    rows = np.arange(len(loop))
    plant = linearize_plant(scaled, poses._replace(run=rows))
    poles = np.linalg.eigvals(plant.close_loop(loops.laws.rows(loop), rows).closed())
    return np.asarray((abs(poles) > _CLEARLY_UNSTABLE).reshape(len(stiffnesses), -1).any(axis=1))
