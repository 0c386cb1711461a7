"""The poses in which runs touch a surface, each as one more row of the runs that are analysed."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from armwright.controllers.settings import is_built_in
from armwright.mechanics.carried import PARAMETER_COUNT
from armwright.motion import Reference
from armwright.simulation.forces.held_contact import HeldContact
from armwright.simulation.job_steps import carried_in, schedule_of
from armwright.simulation.linearization.contact_model import trace_held_contact
from armwright.simulation.linearization.runs import Poses, Runs, Touches
from armwright.simulation.setup import Setup
from armwright.simulation.setup_keys import CARRIED, HELD_CONTACT
from armwright.type_aliases import Array

_NO_FORCE = 1e-9  # In N.
_LEAST_PROBE = 3.0  # A user's law is also linearised at a force that is larger by this many N,
_PROBE_SHARES = (0.2, 0.5)  # and by each of these shares, where that is more.
_SAME_POSE = 0.02  # In rad or m.
_HOLD = 0.2  # For how long a law is left at rest before it is linearised, in seconds.


class ContactPoses(NamedTuple):
    """Some poses in contact, with a row for each.

    Attributes:
        indices: Which of the runs' `touches` they are.
        touches: Where they are in their runs.
        reference: What the run is asked to do there.
        held: The numbers of each one's `HeldContact`.
        stiffnesses: The stiffness of each surface in N/m, or 0 if the tip does not touch it.
        slides: 1 for each surface on which the tip slides, and otherwise 0.
        is_probed: Whether the row repeats another, with a law that reads more force.
    """

    indices: Array
    touches: Touches
    reference: Reference
    held: Array
    stiffnesses: Array
    slides: Array
    is_probed: Array


def contact_poses(runs: Runs, *, keeps_all: bool) -> ContactPoses:
    """Return the runs' touches that meet a surface. Unless it `keeps_all`, no two are alike."""
    touches = runs.touches
    assert touches is not None
    count, n = touches.q.shape
    if not count:
        return ContactPoses(
            indices=np.arange(0),
            touches=touches,
            reference=Reference(touches.q, touches.q, touches.q),
            held=np.empty((0, HeldContact.size(n))),
            stiffnesses=np.empty((0, len(runs.setup.surfaces))),
            slides=np.empty((0, len(runs.setup.surfaces))),
            is_probed=np.full(0, False),
        )
    reference = _reference_at(runs, touches)
    parameters = runs.method.parameters
    kernel = runs.compiled(trace_held_contact, parameters)
    inputs = [*runs.values(parameters, touches.run), touches.q, reference.qd, reference.press]
    held, stiffnesses, slides = kernel.run_batch(inputs, count)
    rows = np.flatnonzero(stiffnesses.any(axis=1))
    if not keeps_all:
        kinds = [touches.run, _step_numbers(runs.setup, touches), stiffnesses > 0, slides]
        rows = rows[_last_of_each(np.column_stack([*kinds, np.rint(touches.q / _SAME_POSE)])[rows])]
    again = rows[:0]
    if not is_built_in(runs.setup.controller.law):
        again = rows
        if not keeps_all:
            again = rows[_last_of_each(np.column_stack([touches.run, touches.place])[rows])]
    origins, probed = _with_probes(held[again], n)
    every = np.append(rows, again[origins])
    return ContactPoses(
        indices=every,
        touches=touches.rows(every),
        reference=Reference(*(values[every] for values in reference)),
        held=np.vstack([held[rows], probed]),
        stiffnesses=stiffnesses[every],
        slides=slides[every],
        is_probed=np.arange(len(every)) >= len(rows),
    )


def with_contact_rows(
    runs: Runs, free: Runs, poses: Poses, contact: ContactPoses
) -> tuple[Runs, Poses]:
    """Return the rows and the poses of `free`, and then a row and a pose for each contact."""
    touches = contact.touches
    count, size = contact.held.shape
    columns = {key: column[touches.run] for key, column in runs.columns.items()}
    columns[HELD_CONTACT] = contact.held
    if runs.setup.carried is not None:
        columns[CARRIED] = _carried_at(runs, touches)
    of_free = {**free.columns, HELD_CONTACT: np.zeros((len(free), size))}
    estimates = runs.estimates_by_step[touches.run, touches.place]
    rows = Runs(
        setup=replace(runs.setup, held_contact=np.zeros(size)),
        columns={key: np.concatenate([of_free[key], columns[key]]) for key in columns},
        estimates_by_step=np.concatenate([free.payload_estimates, estimates])[:, None],
        method=replace(free.method, parameters=(*free.method.parameters, HELD_CONTACT)),
    )
    in_contact = Poses(
        run=len(free) + np.arange(count),
        t=touches.t,
        q=touches.q,
        qd=contact.reference.qd,
        qdd=contact.reference.qdd,
        hold=np.full(count, _HOLD),
    )
    return rows, Poses(*map(np.concatenate, zip(poses, in_contact, strict=True)))


def _with_probes(held: Array, joints: int) -> tuple[Array, Array]:
    """Return contacts at which the law reads more force, after the row that each one repeats.

    A dead band may hide the law's gain from a small probe, and a clip from a large one.
    """
    wrenches = HeldContact.from_numbers(held, joints).wrench
    sizes = np.maximum(np.linalg.norm(wrenches, axis=1), _NO_FORCE)
    forces = np.column_stack([np.full(len(held), _LEAST_PROBE), np.outer(sizes, _PROBE_SHARES)])
    row, probe = np.nonzero(forces >= _LEAST_PROBE)
    probed = held[row]
    contacts = HeldContact.from_numbers(probed, joints)  # These are views of `probed`.
    contacts.probe[:] = contacts.wrench * (forces[row, probe] / sizes[row])[:, None]
    return row, probed


def _reference_at(runs: Runs, touches: Touches) -> Reference:
    if any(key.startswith("move.") for key in runs.columns):
        pairs = zip(touches.run, touches.t, strict=True)
        each = [runs.setup_of(run).move.at(t) for run, t in pairs]
        return Reference(*map(np.array, zip(*each, strict=True)))
    return runs.setup.move.at(touches.t)


def _step_numbers(setup: Setup, touches: Touches) -> Array:
    return touches.place if setup.job is None else schedule_of(setup).numbers[touches.place]


def _last_of_each(kinds: Array) -> Array:
    """Return the index of the last row of each kind, in rising order."""
    _, from_the_end = np.unique(kinds[::-1], axis=0, return_index=True)
    return np.sort(len(kinds) - 1 - from_the_end)


def _carried_at(runs: Runs, touches: Touches) -> Array:
    job = runs.setup.with_values(runs.columns).job
    assert job is not None
    numbers = _step_numbers(runs.setup, touches)
    carried = np.empty((len(numbers), PARAMETER_COUNT))
    for number in np.unique(numbers):
        by_run = np.broadcast_to(carried_in(job, number), (len(runs), PARAMETER_COUNT))  # type: ignore[arg-type]
        carried[numbers == number] = by_run[touches.run[numbers == number]]
    return carried
