"""The poses in which runs touch a surface, each as one more row of the runs that are analysed."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from armwright.compiler.arrays import traced
from armwright.compiler.kernel import Kernel
from armwright.compiler.nests import flatten
from armwright.compiler.program import Program
from armwright.controllers.settings import is_built_in
from armwright.description.obstacles import Contact
from armwright.mechanics.arm import description_of
from armwright.mechanics.carried import PARAMETER_COUNT
from armwright.motion import Reference
from armwright.simulation.forces.held_contact import HeldContact
from armwright.simulation.forces.surface import nearest_on
from armwright.simulation.job_steps import carried_in, schedule_of
from armwright.simulation.linearization.runs import Poses, Runs, Touches
from armwright.simulation.setup import Setup
from armwright.simulation.setup_keys import CARRIED, HELD_CONTACT
from armwright.type_aliases import Array, Scalar

_TOUCHING = 1e-9  # A gap, in metres.
_LEAST_SLIDING_SPEED = 1e-4  # In m/s.
_LEAST_RESISTANCE = 0.01  # The cosine from which a surface faces a press.
_HARDER = 1.5  # A user's law is also given a force this many times as large,
_LEAST_HARDER = 2.0  # and larger by this many N.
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
    """

    indices: Array
    touches: Touches
    reference: Reference
    held: Array
    stiffnesses: Array
    slides: Array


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
        )
    reference = _reference_at(runs, touches)
    parameters = runs.method.parameters
    kernel = runs.compiled(_trace_held_contact, parameters)
    inputs = [*runs.values(parameters, touches.run), touches.q, reference.qd, reference.press]
    held, stiffnesses, slides = kernel.run_batch(inputs, count)
    rows = np.flatnonzero(stiffnesses.any(axis=1))
    if not keeps_all:
        kinds = [touches.run, _step_numbers(runs.setup, touches), stiffnesses > 0, slides]
        rows = rows[_last_of_each(np.column_stack([*kinds, np.rint(touches.q / _SAME_POSE)])[rows])]
    held = held[rows]
    if not is_built_in(runs.setup.controller.law):
        again = np.arange(len(rows))
        if not keeps_all:
            again = _last_of_each(np.column_stack([touches.run, touches.place])[rows])
        held = np.vstack([held, _with_more_force(held[again], n)])
        rows = np.append(rows, rows[again])
    chosen = Reference(*(values[rows] for values in reference))
    return ContactPoses(rows, touches.rows(rows), chosen, held, stiffnesses[rows], slides[rows])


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


def _with_more_force(held: Array, joints: int) -> Array:
    """Return contacts at which the law reads more force, since a dead band may hide its gain."""
    harder = held.copy()
    wrench = HeldContact.from_numbers(harder, joints).wrench
    size = np.maximum(np.linalg.norm(wrench, axis=1, keepdims=True), _TOUCHING)
    wrench *= np.maximum(_HARDER, 1 + _LEAST_HARDER / size)  # It is a view of `harder`.
    return harder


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


def _trace_held_contact(program: Program, setup: Setup) -> Kernel:
    """The kernel takes a pose, the reference's velocity and the press. It gives the `HeldContact`,
    the stiffness of each surface that is touched, and whether the tip slides on each."""
    n = len(setup.arm.joint_names)
    q = program.input(n)
    reference_qd = program.input(n)
    press = program.input(3)
    arm = setup.true_arm()
    radius = description_of(setup.arm).tool_radius
    jacobian = arm.jacobian(q)
    force = np.zeros(3)
    resistance: Scalar = 0.0
    stiffness = np.zeros(jacobian.shape)
    damping = np.zeros(jacobian.shape)
    stiffnesses = []
    slides = []
    for surface in setup.surfaces:
        contact = surface.contact
        assert contact is not None
        distance, normal = nearest_on(surface, arm.pose(q)[:3, 3])
        is_touching = np.where(distance - radius < _TOUCHING, 1.0, 0.0)
        lever = -radius * normal
        of_the_point = jacobian[:3] + np.cross(jacobian[3:], lever, axis=0)
        response, is_sliding = _response(contact, normal, of_the_point @ reference_qd)
        forces = is_touching * (response @ of_the_point)
        wrenches = np.vstack([forces, np.cross(lever, forces, axis=0)])
        stiffness = stiffness + contact.stiffness * wrenches
        damping = damping + contact.damping * wrenches
        force = force + is_touching * contact.stiffness * (radius - distance) * normal
        resistance = np.maximum(resistance, -is_touching * (normal @ press))
        stiffnesses.append(is_touching * contact.stiffness)
        slides.append(is_touching * is_sliding)
    # A tip that only slides along one surface, toward the one that it is to press on, is as free in
    # that direction as one in the air.
    press = np.where(resistance > _LEAST_RESISTANCE * np.linalg.norm(press), press, 0.0)
    steady_force = np.where(np.any(press != 0), -press, force)
    wrench = np.concatenate([steady_force, np.zeros(3)])
    program.output(flatten(HeldContact(q, press, wrench, stiffness, damping)))
    program.output(stiffnesses)
    program.output(slides)
    return Kernel(program)


def _response(contact: Contact, normal: Array, velocity: Array) -> tuple[Array, Scalar]:
    """Return how a surface of unit stiffness resists the tip's travel, and 1 if the tip slides.

    Friction holds the tip in every direction, unless the reference moves along the surface. It then
    drags with its share of the normal force.
    """
    along = velocity - (normal @ velocity) * normal
    speed = np.linalg.norm(along)
    slides = np.logical_or(speed > _LEAST_SLIDING_SPEED, contact.friction == 0)
    drag = contact.friction * along / np.maximum(speed, _LEAST_SLIDING_SPEED)
    sliding = np.outer(traced(normal - drag), normal)
    return np.where(slides, sliding, np.eye(3)), np.where(slides, 1.0, 0.0)
