"""The part of the loop that runs on the robot: the velocity filter, the estimators and the law."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from armwright.compiler.nests import flatten, refill
from armwright.compiler.program import Program, lookup
from armwright.controllers import Measured
from armwright.motion import Job, Reference
from armwright.motion.job import job_plan
from armwright.motion.job_reference import EDGE
from armwright.simulation.control import LawWithEstimators
from armwright.simulation.job_steps import carried_in
from armwright.simulation.parts import sensors_of
from armwright.simulation.sensors.sensor import SensorReading
from armwright.simulation.setup import Setup
from armwright.type_aliases import Scalar


def trace_exported_tick(program: Program, setup: Setup, takes_payload: bool) -> None:
    """Trace one tick.

    The program's inputs are t, q, qd, the last torque, the payload, the reference's q, qd and qdd,
    and the state. Its outputs are the law's command, that command within the torque limits if it
    is a torque, and the next state.

    The state is a flat array, which holds in this order:

    1. A flag that is 0 before the first tick, and 1 after it.
    2. The velocity filter's last position and last velocity, if the loop has a filter.
    3. The states of the law, the payload estimator and the observer. The first tick sets them.
    4. How many steps have changed the load so far, if the law identifies a job's parts.

    In a job, the time says which parts are held.
    """
    joints = len(setup.arm.joint_names)
    t = program.input()
    q = program.input(joints)
    qd = program.input(joints)
    torque = program.input(joints)
    payload = program.input()
    reference = Reference(program.input(joints), program.input(joints), program.input(joints))

    # The robot's encoders bring their own counts and noise.
    setup = setup.with_values({"loop.encoder": np.zeros(joints), "loop.noise": np.zeros(joints)})
    sensors = sensors_of(replace(setup, is_idealised=True))
    if takes_payload:
        setup = setup.with_values({"plant.payload": payload})
    control = LawWithEstimators(program, setup, law_in_python=False)

    job = setup.job
    identifies_parts = job is not None and bool(job.parts) and setup.controller.identifies
    no_changes: Scalar | None = 0.0 if identifies_parts else None
    layout = (
        0.0,
        sensors.initial_state(q),
        control.initial_state(Measured(t, q, qd, torque)),
        no_changes,
    )
    state = program.input(len(flatten(layout)))
    has_started, sensor_state, control_state, load_changes = refill(layout, state)
    reading, sensor_state = sensors.step(sensor_state, SensorReading(q, qd))
    measured = Measured(t, reading.q, reading.qd, torque)
    pairs = zip(flatten(control_state), flatten(control.initial_state(measured)), strict=True)
    chosen = [np.where(has_started > 0, kept, first) for kept, first in pairs]
    load_has_changed = None
    if job is not None:
        index = steps_begun(job, t) - 1
        control.set_carried(carried_in(job, job_plan(job).reference.row(index).number[0]))
        if identifies_parts:
            changes_before = load_changes
            load_changes = lookup(job_plan(job).load_changes[:, None], index)[0]
            load_has_changed = load_changes != changes_before
    command, control_state = control.step(
        refill(control_state, flatten(chosen)), measured, reference, load_has_changed
    )
    program.output(command)
    if setup.output == "torque":
        program.output(np.clip(command, -setup.arm.max_torque, setup.arm.max_torque))
    program.output(flatten([1.0, sensor_state, control_state, load_changes]))


def steps_begun(job: Job, t: Scalar) -> Scalar:
    """Return how many steps of the run have begun by a time, with those that take no time."""
    plan = job_plan(job)
    has_ended = t >= job.length - EDGE
    return np.where(has_ended, float(len(plan.numbers)), plan.reference.index_at(t) + 1)
