"""The part of the loop that runs on the robot: the filters, the estimators and the law."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from armwright.compiler.derivatives import depends_on
from armwright.compiler.nests import flatten, refill
from armwright.compiler.program import Program, lookup
from armwright.controllers import Measured
from armwright.motion import Job, Reference
from armwright.motion.job import job_plan
from armwright.motion.job_reference import EDGE
from armwright.simulation.control import LawWithEstimators
from armwright.simulation.job_steps import carried_in
from armwright.simulation.parts import sensors_of
from armwright.simulation.sensors.force_sensor import ForceSensor
from armwright.simulation.sensors.sensor import SensorReading
from armwright.simulation.setup import Setup
from armwright.type_aliases import Array, Scalar


class TickInputs(NamedTuple):
    """Which of its optional inputs an exported tick takes. One that it does not is built in."""

    payload: bool
    wrench: bool
    press: bool


def tick_inputs(setup: Setup, takes_payload: bool) -> TickInputs:
    """Return what a setup's tick takes: the wrench if the law reads it, and a job's `press`."""
    presses = setup.job is not None and bool(job_plan(setup.job).presses.any())
    inputs = TickInputs(payload=takes_payload, wrench=True, press=presses)
    unfiltered = replace(setup, loop=replace(setup.loop, force_filter=None))
    with Program() as program:
        wrench = trace_exported_tick(program, unfiltered, inputs)
        # The operands are the outputs, and also the rows that the law looks up in tables.
        return inputs._replace(wrench=depends_on(program.operands, wrench))


def trace_exported_tick(program: Program, setup: Setup, takes: TickInputs) -> Array | None:
    """Trace one tick, and return the input for the wrench if it has one.

    The program's inputs are t, q, qd, the last torque, the payload, any wrench, the reference's q,
    qd and qdd, any press, and the state. Its outputs are the law's command, that command within the
    torque limits if it is a torque, and the next state.

    The state is a flat array, which holds in this order:

    1. A flag that is 0 before the first tick, and 1 after it.
    2. The velocity filter's last position and last velocity, if the loop has a filter.
    3. The states of the law, the payload estimator and the observer. The first tick sets them.
    4. How many steps have changed the load so far, if the law identifies a job's parts.
    5. The filtered wrench, if the tick takes a wrench and the loop has a force filter.

    In a job, the time says which parts are held.
    """
    joints = len(setup.arm.joint_names)
    t = program.input()
    q = program.input(joints)
    qd = program.input(joints)
    torque = program.input(joints)
    payload = program.input()
    wrench = program.input(6) if takes.wrench else None
    reference = Reference(
        program.input(joints),
        program.input(joints),
        program.input(joints),
        press=program.input(3) if takes.press else None,
    )

    # The robot's sensors bring their own counts and noise.
    setup = setup.with_values(
        {"loop.encoder": np.zeros(joints), "loop.noise": np.zeros(joints), "loop.force_noise": 0.0}
    )
    sensors = sensors_of(replace(setup, is_idealised=True))
    force_sensor = ForceSensor(setup)
    if takes.payload:
        setup = setup.with_values({"plant.payload": payload})
    control = LawWithEstimators(program, setup, law_in_python=False)

    job = setup.job
    identifies_parts = job is not None and bool(job.parts) and setup.controller.identifies
    no_changes: Scalar | None = 0.0 if identifies_parts else None
    layout = (
        0.0,
        sensors.initial_state(q),
        control.initial_state(Measured(t, q, qd, torque, wrench=wrench)),
        no_changes,
        None if wrench is None else force_sensor.initial_state(wrench),
    )
    state = program.input(len(flatten(layout)))
    has_started, sensor_state, control_state, load_changes, force_state = refill(layout, state)
    reading, sensor_state = sensors.step(sensor_state, SensorReading(q, qd))
    filtered = None
    if wrench is not None and force_state is not None:
        filtered, force_state = force_sensor.step(force_state, wrench)
    measured = Measured(t, reading.q, reading.qd, torque, wrench=filtered)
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
    program.output(flatten([1.0, sensor_state, control_state, load_changes, force_state]))
    return wrench


def steps_begun(job: Job, t: Scalar) -> Scalar:
    """Return how many steps of the run have begun by a time, with those that take no time."""
    plan = job_plan(job)
    has_ended = t >= job.length - EDGE
    return np.where(has_ended, float(len(plan.numbers)), plan.reference.index_at(t) + 1)
