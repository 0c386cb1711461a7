"""The arm with its motors, and each joint's drive, differentiated at a loaded rest."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from armwright.compiler.arrays import traced
from armwright.compiler.derivatives import jacobian
from armwright.compiler.kernel import Kernel
from armwright.compiler.program import Program
from armwright.description.drivetrain import Cascade, OwnDrive, TorqueDrive
from armwright.simulation.drives.assembly import drive_in_use, sample_rate
from armwright.simulation.drives.driven_joints import DrivenJoints
from armwright.simulation.dynamics import Dynamics
from armwright.simulation.linearization.resting_drive import joints_at, resting_drives
from armwright.simulation.linearization.runs import Poses, Runs, plant_and_ends
from armwright.simulation.linearization.systems import Drivetrain, LinearDrive, StateSpace
from armwright.simulation.parts import drives_make_the_demand, dynamics_of, held_wrench
from armwright.simulation.setup import Setup
from armwright.type_aliases import Array


class DrivetrainAtRest(NamedTuple):
    """A drivetrain, and its signals at rest, with a row for each pose.

    `has_relay` says whether a user's drive is a relay, whose stiffness its slopes do not show.
    """

    drivetrain: Drivetrain
    measured_q: Array
    holding_torque: Array
    command: Array
    has_relay: Array


def has_drive_dynamics(setup: Setup) -> bool:
    """Return whether more than a limit lies between the law's command and the motors' torque."""
    if drives_make_the_demand(setup):
        return True
    motors = [joint.motor for joint in setup.true_joints()]
    return any(motor is not None and motor.current_bandwidth is not None for motor in motors)


def samples_of_drives(setup: Setup) -> list[int | None]:
    """Return how many demands each drive makes in a tick, or None if it acts continuously."""
    samples: list[int | None] = []
    for joint in setup.true_joints():
        drive = drive_in_use(joint, setup.output)
        if isinstance(drive, Cascade | OwnDrive):
            samples.append(round(sample_rate(drive, setup.loop.rate) / setup.loop.rate))
        else:
            samples.append(1 if isinstance(drive, TorqueDrive) else None)
    return samples


def linearize_drivetrain(runs: Runs, poses: Poses, keys: tuple[str, ...]) -> DrivetrainAtRest:
    """Return the drivetrain at each pose, for idealised runs whose plant depends on these keys."""
    count, n = poses.q.shape

    def depends_on(blank: Setup) -> object:
        return plant_and_ends(blank), blank.output, blank.loop.rate

    kernel = runs.compiled(_trace_arm, keys, shared_by=depends_on)
    inputs = [*runs.values(keys, poses.run), poses.t + poses.hold, poses.q]
    mass, slopes, measured_q, torque, command, relays = kernel.run_batch(inputs, count)
    size = mass.shape[1]
    slopes[:, size : 2 * size] = np.linalg.solve(mass, slopes[:, size : 2 * size])
    arm = StateSpace.of_jacobian(slopes, states=slopes.shape[2] - 2 * n)

    samples = samples_of_drives(runs.setup)
    moments = [_moments(each, runs.setup.period) for each in samples]
    most = max(map(len, moments))
    elapsed = np.column_stack([np.resize(each, most) for each in moments])
    rows = poses.rows(np.repeat(np.arange(count), most))
    kernel = runs.compiled(_trace_drives, keys, shared_by=depends_on)
    inputs = [
        *runs.values(keys, rows.run),
        rows.t + rows.hold,
        rows.q,
        np.tile(elapsed, (count, 1)),
    ]
    drives = []
    for j, of_drive in enumerate(kernel.run_batch(inputs, count * most)):
        by_moment = of_drive.reshape(count, most, *of_drive.shape[1:])[:, : len(moments[j])]
        states = by_moment.shape[2] - 1
        at_any_moment = StateSpace.of_jacobian(abs(by_moment).sum(axis=1, keepdims=True), states)
        gains = StateSpace.of_jacobian(by_moment, states).with_states(at_any_moment.needed_states())
        drives.append(LinearDrive(gains, samples[j]))
    drivetrain = Drivetrain(arm, tuple(drives), takes_torque=runs.setup.output == "torque")
    has_relay = np.asarray(relays.any(axis=1))
    return DrivetrainAtRest(drivetrain, measured_q, torque, command, has_relay)


def _moments(samples: int | None, period: float) -> Array:
    """Return the times since a command at which a `LinearDrive` has its gains."""
    if samples is None:
        return np.array([0.0, period])
    return np.arange(samples) * (period / samples)


class _ArmPoint(NamedTuple):
    """The states and then the inputs of `Drivetrain.arm`."""

    x: Array
    v: Array
    lagging_torques: Array
    torque_integral: Array
    demand: Array
    outside_torque: Array


def _trace_arm(program: Program, setup: Setup) -> Kernel:
    """The kernel takes a time and a pose. It gives the mass matrix, the slopes of `_arm_equations`,
    what the encoders read, the holding torque and command, and which drives are relays."""
    t = program.input()
    q = program.input(len(setup.arm.joint_names))
    dynamics = dynamics_of(setup)
    joints = joints_at(setup, t)
    x = traced(dynamics.at_rest(q))
    torque = traced(dynamics.holding_torque(q))
    lags = np.array([joint.current_bandwidth is not None for joint in joints.joints])
    point = _ArmPoint(x, 0 * x, torque[lags], 0 * torque, torque, 0 * torque)
    program.output(dynamics.mass_matrix(x))
    program.output(jacobian(lambda at: _arm_equations(setup, dynamics, joints, at), point))
    program.output(dynamics.sensed(x))
    program.output(torque)
    drives = resting_drives(setup, joints, dynamics, x, torque)
    program.output([drive.command for drive in drives])
    program.output([drive.is_relay() for drive in drives])
    return Kernel(program)


def _arm_equations(
    setup: Setup, dynamics: Dynamics, joints: DrivenJoints, at: _ArmPoint
) -> list[Array]:
    """Return the rates of the states, with a force for the acceleration, and then the outputs."""
    torque = at.demand.copy()
    torque_rates = []
    lagging_torques = iter(at.lagging_torques)
    for j, joint in enumerate(joints.joints):
        if joint.current_bandwidth is not None:
            torque[j] = next(lagging_torques)
            torque_rates.append(joint.current_bandwidth * (at.demand[j] - torque[j]))
    force = dynamics.force(at.x, at.v, torque + at.outside_torque)
    sensed = [dynamics.sensed(at.x), dynamics.sensed(at.v), at.torque_integral]
    wrench = held_wrench(setup, dynamics, at.x, at.v)
    motors = [dynamics.motors(at.x), dynamics.motors(at.v)]
    return [at.v, force, traced(torque_rates), torque, *sensed, *motors, wrench]


def _trace_drives(program: Program, setup: Setup) -> Kernel:
    """The kernel takes a time, a pose, and each joint's time since its command. It gives each
    drive's `RestingDrive.slopes`."""
    n = len(setup.arm.joint_names)
    t = program.input()
    q = program.input(n)
    elapsed = program.input(n)
    dynamics = dynamics_of(setup)
    x = traced(dynamics.at_rest(q))
    torque = traced(dynamics.holding_torque(q))
    for j, drive in enumerate(resting_drives(setup, joints_at(setup, t), dynamics, x, torque)):
        program.output(drive.slopes(elapsed[j]))
    return Kernel(program)
