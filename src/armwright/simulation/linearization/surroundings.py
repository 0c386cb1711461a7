"""All of the loop but the law, differentiated at rest: the plant, the sensors and the observer."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from armwright.compiler.derivatives import jacobian
from armwright.compiler.kernel import Kernel
from armwright.compiler.program import Program
from armwright.controllers import Measured
from armwright.controllers.estimators import MomentumObserver
from armwright.simulation.integrators import GAMMA
from armwright.simulation.linearization.runs import Poses, Runs
from armwright.simulation.linearization.systems import FrozenLoop, System, controller_of
from armwright.simulation.plant import dynamics_of
from armwright.simulation.sensors import Sensors
from armwright.simulation.setup import Setup
from armwright.simulation.step_size import Stepping
from armwright.type_aliases import Array


class Surroundings(NamedTuple):
    """A row for each pose. `seen` is what the encoders read there, and `torque` holds the arm."""

    plant: System
    sensing: System
    seen: Array
    torque: Array
    delay: int
    period: float

    def around(self, laws: System, pose: Array) -> FrozenLoop:
        """The loop that each of a stack of laws forms at its own pose."""
        controller = controller_of(self.sensing.rows(pose), laws).without_constants()
        return FrozenLoop(self.plant.rows(pose), controller, self.delay, self.period)


def surroundings(runs: Runs, poses: Poses) -> Surroundings:
    """Of idealised runs."""
    setup = runs.setup
    count, n = poses.q.shape
    numbers = setup.parameters(runs.columns)

    ends = ("move.start", "move.target") if setup.plant.flexibility else ()
    of_plant = tuple(key for key in numbers if key.startswith("plant.") or key in ends)
    kernel = runs.compiled(
        _trace_plant, of_plant, shared_by=lambda s: (s.arm, s.plant, [s[key] for key in ends])
    )
    inputs = [*runs.values(of_plant, poses.run), poses.q]
    mass, forces, sensed, seen, torque = kernel.run_batch(inputs, count)
    tick = _tick(mass, forces, runs.method.stepping)
    A, B = np.split(tick, [2 * mass.shape[1]], axis=2)
    plant = System(A, B, sensed, np.zeros((count, 2 * n, n)))

    of_sensing = tuple(key for key in numbers if not key.startswith("move."))
    kernel = runs.compiled(_trace_sensing, of_sensing, shared_by=_without_move_and_law)
    inputs = [*runs.values(of_sensing, poses.run), runs.payload_estimates[poses.run], seen, torque]
    (slopes,) = kernel.run_batch(inputs, count)
    sensing = System.of_jacobian(slopes, slopes.shape[2] - 3 * n)
    return Surroundings(plant, sensing, seen, torque, setup.delay_ticks, setup.period)


def _without_move_and_law(setup: Setup) -> Setup:
    return setup.with_values({"move": None, "controller.law": None})


def _trace_plant(program: Program, setup: Setup) -> Kernel:
    q = program.input(len(setup.arm.joint_names))
    plant = dynamics_of(setup)
    x = plant.at_rest(q)
    torque = plant.arm.gravity_torque(q)
    program.output(plant.mass_matrix(x))
    program.output(jacobian(lambda at: plant.force(*at), (x, 0 * x, torque)))
    program.output(jacobian(lambda at: list(map(plant.sensed, at)), (x, 0 * x)))
    program.output(plant.sensed(x))
    program.output(torque)
    return Kernel(program)


def _trace_sensing(program: Program, setup: Setup) -> Kernel:
    """From the sensed position and velocity and the last torque, to what the law measures and
    the torque that an observer adds."""
    n = len(setup.arm.joint_names)
    estimate = program.input()
    seen = program.input(n)
    torque = program.input(n)
    sensors = Sensors(setup)
    model = setup.model().with_payload(estimate) if setup.controller.identifies else setup.model()
    bandwidth = setup.controller.observer
    observer = None if bandwidth is None else MomentumObserver(model, setup.period, bandwidth)
    t = setup.period  # An observer skips the tick at 0, which has no tick before it.

    def tick(at: Any) -> Any:
        sensed, observed, position, velocity, last = at
        position, velocity, sensed = sensors.read(sensed, position, velocity)
        observed = observer and observer.step(observed, Measured(t, position, velocity, last))
        added = observed.torque if observed else np.zeros(n)
        return sensed, observed, position, velocity, last, added

    observed = observer and observer.initial_state(Measured(t, seen, 0 * seen, torque))
    program.output(jacobian(tick, (sensors.initial_state(seen), observed, seen, 0 * seen, torque)))
    return Kernel(program)


def _tick(mass: Array, forces: Array, stepping: Stepping) -> Array:
    """[x, v, torque] to the next tick's [x, v]. At a rest, an integrator's derivative is the
    integrator applied to the linear equations."""
    size = mass.shape[1]
    total = forces.shape[2]
    h = stepping.step
    velocities = slice(size, 2 * size)
    is_euler = stepping.integrator == "semi-implicit"
    if is_euler:
        mass = mass - h * forces[..., velocities]
    one = np.eye(total)
    Z = np.zeros((len(mass), total, total))
    Z[:, velocities] = h * np.linalg.solve(mass, forces)
    Z[:, :size, velocities] = h * np.eye(size)
    if is_euler:
        step = one + Z
        step[:, :size] += h * Z[:, velocities]
    elif stepping.integrator == "rk4":
        step = np.sum([np.linalg.matrix_power(Z, k) / math.factorial(k) for k in range(5)], axis=0)
    else:
        step = np.linalg.matrix_power(one - GAMMA * Z, -2) @ (one + (1 - 2 * GAMMA) * Z)
    return np.linalg.matrix_power(step, stepping.substeps)[:, : 2 * size]
