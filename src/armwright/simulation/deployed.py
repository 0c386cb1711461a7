"""The part of the loop that runs on the robot: the velocity filter, the estimators and the law."""

from __future__ import annotations

from typing import Any

import numpy as np

from armwright.compiler.nests import flatten, refill
from armwright.compiler.program import Program
from armwright.controllers import Measured
from armwright.motion import Reference
from armwright.simulation.closed_loop import Control
from armwright.simulation.sensors import Sensed, Sensors
from armwright.simulation.setup import Setup


def trace_deployed(program: Program, setup: Setup, takes_payload: bool) -> None:
    """One tick. It takes t, q, qd, the last torque, the payload, the reference's three, and the
    state; and gives the demand, the clipped torque and the next state.

    The state is 1 once a tick has run, then the filter's last position, and then all else, which
    starts at zero.
    """
    n = len(setup.arm.joint_names)
    t, (q, qd, torque) = program.input(), (program.input(n) for _ in range(3))
    payload, reference = program.input(), Reference(*(program.input(n) for _ in range(3)))
    values: dict[str, Any] = {"loop.encoder": np.zeros(n), "loop.noise": np.zeros(n)}
    setup = setup.with_values(values | ({"plant.payload": payload} if takes_payload else {}))
    sensors, control = Sensors(setup), Control(program, setup, called=False)
    blank = (0.0, sensors.initial_state(q), control.initial_state(Measured(t, q, qd, torque)))
    sensed: Sensed
    started, sensed, memory = refill(blank, program.input(len(flatten(blank))))
    q, qd, sensed = sensors.read(sensed, q, qd)
    measured = Measured(t, q, qd, torque)
    first = control.initial_state(measured)
    chosen = (
        np.where(started > 0, *pair) for pair in zip(flatten(memory), flatten(first), strict=True)
    )
    demand, memory = control.step(refill(memory, flatten(list(chosen))), measured, reference)
    program.output(demand)
    program.output(np.clip(demand, -setup.arm.max_torque, setup.arm.max_torque))
    program.output(flatten([1.0, sensed, memory]))
