"""All of the loop but the law, differentiated at rest: the plant, the sensors and the observer."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from armwright.compiler.derivatives import jacobian
from armwright.compiler.kernel import Kernel
from armwright.compiler.program import Program
from armwright.controllers import Measured
from armwright.controllers.estimators import DisturbanceEstimate, MomentumObserver
from armwright.simulation.integrators import GAMMA
from armwright.simulation.linearization.lifting import lift
from armwright.simulation.linearization.linear_drivetrain import (
    has_drive_dynamics,
    linearize_drivetrain,
)
from armwright.simulation.linearization.runs import Poses, Runs, plant_and_ends
from armwright.simulation.linearization.systems import (
    Drivetrain,
    FrozenLoop,
    StateSpace,
    controller_of,
)
from armwright.simulation.parts import dynamics_of, held_wrench, law_input_count, sensors_of
from armwright.simulation.sensors.force_sensor import ForceSensor, ForceSensorState
from armwright.simulation.sensors.sensor import SensorReading
from armwright.simulation.setup import Setup
from armwright.simulation.setup_keys import OF_ONE_POSE, PARTS, is_joint_key
from armwright.simulation.step_size import Stepping
from armwright.simulation.world_keys import is_world_key
from armwright.type_aliases import Array, Nest


class LinearPlant(NamedTuple):
    """All of the loop but the law, as linear systems with a row for each pose.

    Attributes:
        plant: The `plant` of a `FrozenLoop`.
        sensing: From the sensed motion, the last torque and any wrench to what the law measures,
            and an observer's torque.
        measured_q: What the encoders read at the pose.
        holding_torque: The torque that holds the arm there.
        holding_command: The law's command under which the motors give that torque.
        has_relay_drive: Whether a drive is a relay, whose stiffness `plant` does not show.
        delay: The loop's delay, in ticks.
        period: The length of a tick, in seconds.
        disturbance: That of a `FrozenLoop`.
        drivetrain: That of a `FrozenLoop`.
    """

    plant: StateSpace
    sensing: StateSpace
    measured_q: Array
    holding_torque: Array
    holding_command: Array
    has_relay_drive: Array
    delay: int
    period: float
    disturbance: Array | None
    drivetrain: Drivetrain | None

    def close_loop(self, laws: StateSpace, pose: Array) -> FrozenLoop:
        """Return the loop that each of a stack of laws forms at its own pose."""
        controller = controller_of(self.sensing.rows(pose), laws).without_idle_states()
        return FrozenLoop(
            plant=self.plant.rows(pose),
            controller=controller,
            delay=self.delay,
            period=self.period,
            disturbance=None if self.disturbance is None else self.disturbance[pose],
            drivetrain=None if self.drivetrain is None else self.drivetrain.rows(pose),
        )


def linearize_plant(runs: Runs, poses: Poses) -> LinearPlant:
    """Return all of the loop but the law at each pose, for runs that are idealised."""
    setup = runs.setup
    count = len(poses.t)
    # A run that was one of many has its batch's inputs, so that they all share these kernels.
    numbers = setup.parameters({*runs.columns, *filter(is_joint_key, runs.method.parameters)})
    numbers = {key: value for key, value in numbers.items() if not is_world_key(key)}

    ends = ("move.start", "move.target") if setup.plant.flexibility else ()
    of_plant = tuple(
        key
        for key in numbers
        if key.startswith(("plant.", "joints.")) or key in (*ends, *OF_ONE_POSE)
    )
    drivetrain = None
    disturbance = None
    if has_drive_dynamics(setup):
        drivetrain, seen, torque, command, has_relay = linearize_drivetrain(runs, poses, of_plant)
        plant, disturbance = lift(drivetrain, setup.period)
    else:
        plant, seen, torque = _under_held_torque(runs, poses, of_plant)
        command = torque
        has_relay = np.full(count, False)

    of_sensing = tuple(key for key in numbers if not key.startswith(("move.", PARTS)))
    kernel = runs.compiled(_trace_sensing, of_sensing, shared_by=_without_move_and_law)
    inputs = [*runs.values(of_sensing, poses.run), runs.payload_estimates[poses.run], seen, torque]
    (slopes,) = kernel.run_batch(inputs, count)
    sensing = StateSpace.of_jacobian(slopes, slopes.shape[2] - law_input_count(setup))
    return LinearPlant(
        plant=plant,
        sensing=sensing,
        measured_q=seen,
        holding_torque=torque,
        holding_command=command,
        has_relay_drive=has_relay,
        delay=setup.delay_ticks,
        period=setup.period,
        disturbance=disturbance,
        drivetrain=drivetrain,
    )


def _under_held_torque(
    runs: Runs, poses: Poses, keys: tuple[str, ...]
) -> tuple[StateSpace, Array, Array]:
    """Return the plant as its integrator steps it, what the encoders read, and the holding torque.

    The plant depends on the numbers at these keys.
    """
    count, n = poses.q.shape
    kernel = runs.compiled(_trace_plant, keys, shared_by=plant_and_ends)
    inputs = [*runs.values(keys, poses.run), poses.q]
    mass, forces, sensed, seen, torque = kernel.run_batch(inputs, count)
    tick = _tick(mass, forces, runs.method.stepping)
    A, B = np.split(tick, [2 * mass.shape[1]], axis=2)
    return StateSpace(A, B, sensed, np.zeros((count, sensed.shape[1], n))), seen, torque


def _without_move_and_law(setup: Setup) -> Setup:
    return setup.with_values(
        {"move": None, "controller.law": None, "obstacles": None, "plant.forces": None}
    )


def _trace_plant(program: Program, setup: Setup) -> Kernel:
    """The kernel takes a pose. It gives the mass matrix, the slopes of the force and of what the
    sensors sense, what the encoders read, and the holding torque."""
    q = program.input(len(setup.arm.joint_names))
    plant = dynamics_of(setup)
    x = plant.at_rest(q)
    torque = plant.holding_torque(q)
    program.output(plant.mass_matrix(x))
    program.output(jacobian(lambda at: plant.force(*at), (x, 0 * x, torque)))
    program.output(
        jacobian(lambda at: [*map(plant.sensed, at), held_wrench(setup, plant, *at)], (x, 0 * x))
    )
    program.output(plant.sensed(x))
    program.output(torque)
    return Kernel(program)


class _SensingPoint(NamedTuple):
    """The states and then the inputs that the sensing is differentiated by."""

    sensors: list[Nest]
    force_sensor: ForceSensorState | None
    observer: DisturbanceEstimate | None
    reading: SensorReading
    last_torque: Array
    wrench: Array | None


def _trace_sensing(program: Program, setup: Setup) -> Kernel:
    """From the sensed position and velocity, the last torque and any wrench, to what the law
    measures and the torque that an observer adds."""
    n = len(setup.arm.joint_names)
    estimate = program.input()
    seen = program.input(n)
    torque = program.input(n)
    sensors = sensors_of(setup)
    force_sensor = ForceSensor(setup)
    model = setup.model().with_payload(estimate) if setup.controller.identifies else setup.model()
    observer = None
    if setup.controller.observer is not None:
        observer = MomentumObserver(model, setup.period, setup["controller.observer"])
    t = setup.period  # An observer skips the tick at 0, which has no tick before it.

    def tick(at: _SensingPoint) -> Nest:
        reading, sensor_state = sensors.step(at.sensors, at.reading)
        wrench = None
        force_state = None
        if at.force_sensor is not None and at.wrench is not None:
            wrench, force_state = force_sensor.step(at.force_sensor, at.wrench)
        measured = (reading, at.last_torque, wrench)
        if observer is None or at.observer is None:
            return sensor_state, force_state, measured, np.zeros(n)
        observed = observer.step(at.observer, Measured(t, reading.q, reading.qd, at.last_torque))
        return sensor_state, force_state, observed, measured, observed.torque

    at_rest = SensorReading(seen, 0 * seen)
    observed = None
    if observer is not None:
        observed = observer.initial_state(Measured(t, at_rest.q, at_rest.qd, torque))
    contact = setup.contact_at_the_pose
    point = _SensingPoint(
        sensors=sensors.initial_state(seen),
        force_sensor=None if contact is None else force_sensor.initial_state(contact.wrench),
        observer=observed,
        reading=at_rest,
        last_torque=torque,
        wrench=None if contact is None else contact.wrench,
    )
    program.output(jacobian(tick, point))
    return Kernel(program)


def _tick(mass: Array, forces: Array, stepping: Stepping) -> Array:
    """Return the matrix from [x, v, torque] to the next tick's [x, v].

    At a rest, an integrator's derivative is the integrator applied to the linear equations, whose
    matrix times the step is Z.
    """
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
