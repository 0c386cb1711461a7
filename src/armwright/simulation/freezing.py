"""The simulated loop, differentiated at rest: the same sensors, estimators, law and plant."""

from __future__ import annotations

import contextlib
import io
import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from armwright.compiler import Array, Kernel, Program, jacobian, traced
from armwright.controllers import Measured, is_built_in
from armwright.mechanics import idealised
from armwright.motion import Reference
from armwright.parsing import InputError
from armwright.simulation.closed_loop import Control, with_inputs
from armwright.simulation.integrators import GAMMA
from armwright.simulation.plant import dynamics_of
from armwright.simulation.results import Run
from armwright.simulation.sensors import Sensors
from armwright.simulation.setup import Setup, signature
from armwright.simulation.stepping import Stepping

System = tuple[Array, Array, Array, Array]
_KEPT_KERNELS = 32
_kernels: dict[Any, Kernel] = {}


class FrozenLoop(NamedTuple):
    """Discrete A, B, C, D. The plant takes the torque to the sensed position and velocity. The
    controller takes those and the last tick's torque to the demand, `delay` ticks early."""

    plant: System
    controller: System
    delay: int
    period: float

    def closed(self) -> Array:
        """The state is the plant's, the controller's, and the last delay + 1 demands."""
        (Ap, Bp, Cp, _), (Ac, Bc, Cc, Dc) = self.plant, self.controller
        n, sizes = Bp.shape[1], np.cumsum([len(Ap), len(Ac)])
        x, c, demands = np.split(np.eye(sizes[1] + n * (self.delay + 1)), sizes)
        seen = np.vstack([Cp @ x, demands[-n:]])
        demands = np.vstack([Cc @ c + Dc @ seen, demands[:-n]])
        return np.vstack([Ap @ x + Bp @ demands[-n:], Ac @ c + Bc @ seen, demands])


def frozen_loops(run: Run, t: Array, q: Array) -> list[FrozenLoop]:
    setup, n = run._setup, q.shape[1]
    changes: dict[str, Any] = {"loop.encoder": np.zeros(n), "loop.noise": np.zeros(n)}
    parameters = {key: setup[key] for key in run._method.parameters if key not in changes}
    setup = replace(setup.with_values(changes), arm=idealised(setup.arm))
    estimate = np.nan_to_num(run.payload_estimate)
    # The plant's kernel is the larger, and serves every law and move on that arm.
    ends = ("move.start", "move.target") if setup.plant.flexibility else ()
    of_plant = {k: v for k, v in setup.parameters().items() if k.startswith("plant.") or k in ends}
    blank = setup.blanked(of_plant)
    mass, forces, sensed = _kernel(
        _trace_plant,
        setup,
        of_plant,
        signature((blank.arm, blank.plant, [blank[name] for name in ends])),
        _kernels,
    ).run_batch([*of_plant.values(), q], len(t))
    kept = _kernels if is_built_in(setup.controller.law) else run._method.kernels
    key = signature(setup.blanked(parameters))
    (control,) = _kernel(_trace_control, setup, parameters, key, kept).run_batch(
        [*parameters.values(), estimate, t, q], len(t)
    )
    if not np.isfinite(control).all():
        raise InputError(
            "the law has no derivative at rest", "Smooth its square roots and divisions."
        )
    size, states = mass.shape[1], control.shape[1] - n
    steps = _tick(mass, forces, run._method.stepping)
    return [
        FrozenLoop(
            (step[:, : 2 * size], step[:, 2 * size :], C, np.zeros((2 * n, n))),
            _without_constants(
                J[:states, :states], J[:states, states:], J[states:, :states], J[states:, states:]
            ),
            setup.delay_ticks,
            setup.period,
        )
        for step, C, J in zip(steps, sensed, control, strict=True)
    ]


def _kernel(
    trace: Callable[[Program, Setup], None],
    setup: Setup,
    parameters: dict[str, Any],
    key: Any,
    kept: dict[Any, Kernel],
) -> Kernel:
    if (kernel := kept.get(key)) is None:
        with Program() as program, contextlib.redirect_stdout(io.StringIO()):
            trace(program, with_inputs(program, setup, parameters))
            kernel = kept[key] = Kernel(program)
            if len(kept) > _KEPT_KERNELS:
                del kept[next(iter(kept))]
    return kernel


def _trace_plant(program: Program, setup: Setup) -> None:
    q, plant = program.input(len(setup.arm.joint_names)), dynamics_of(setup)
    x, torque = plant.at_rest(q), plant.arm.gravity_torque(q)
    program.output(plant.mass_matrix(x))
    program.output(jacobian(lambda at: plant.force(*at), (x, 0 * x, torque)))
    program.output(jacobian(lambda at: list(map(plant.sensed, at)), (x, 0 * x)))


def _trace_control(program: Program, setup: Setup) -> None:
    estimate, t, q = program.input(), program.input(), program.input(len(setup.arm.joint_names))
    plant, sensors = dynamics_of(setup), Sensors(setup)
    control = Control(program, setup, called=False, held_payload=estimate)
    seen, rest, torque = plant.sensed(plant.at_rest(q)), 0 * q, plant.arm.gravity_torque(q)
    t = np.maximum(t, 1e-12)  # Estimators skip the tick at 0, which has no tick before it.

    def tick(at: Any) -> Any:
        sensing, memory, position, velocity, last = at
        position, velocity, sensing = sensors.read(sensing, position, velocity)
        demand, memory = control.step(
            memory, Measured(t, position, velocity, last), Reference(q, rest, rest)
        )
        return sensing, memory, demand

    memory = control.initial_state(Measured(t, seen, rest, torque))
    program.output(
        jacobian(tick, (sensors.initial_state(seen), memory, seen, rest, traced(torque)))
    )


def _tick(mass: Array, forces: Array, stepping: Stepping) -> Array:
    """[x, v, torque] to the next tick's [x, v]. At a rest, an integrator's derivative is the
    integrator applied to the linear equations."""
    size, total, h = mass.shape[1], forces.shape[2], stepping.step
    one, Z = np.eye(total), np.zeros((len(mass), total, total))
    is_euler = stepping.integrator == "semi-implicit"
    Z[:, size : 2 * size] = h * np.linalg.solve(
        mass - is_euler * h * forces[..., size : 2 * size], forces
    )
    Z[:, :size, size : 2 * size] = h * np.eye(size)
    if is_euler:
        step = one + Z
        step[:, :size] += h * Z[:, size : 2 * size]
    elif stepping.integrator == "rk4":
        step = np.sum([np.linalg.matrix_power(Z, k) / math.factorial(k) for k in range(5)], axis=0)
    else:
        step = np.linalg.matrix_power(one - GAMMA * Z, -2) @ (one + (1 - 2 * GAMMA) * Z)
    return np.linalg.matrix_power(step, stepping.substeps)[:, : 2 * size]


def _without_constants(A: Array, B: Array, C: Array, D: Array) -> System:
    """Only the states that the inputs can move and the demand can feel. A clock, or a sum kept
    for the record, is no part of the loop."""
    moved, felt = B.any(axis=1), C.any(axis=0)
    for _ in range(len(A)):
        moved, felt = moved | A[:, moved].any(axis=1), felt | A[felt].any(axis=0)
    kept = moved & felt
    return A[kept][:, kept], B[kept], C[:, kept], D
