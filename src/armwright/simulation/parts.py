"""Which sensors, actuators and forces a setup has. A new part joins the loop here."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from armwright.compiler.arrays import traced
from armwright.description.drivetrain import OwnDrive, Servo
from armwright.description.model import Joint
from armwright.mechanics.arm import description_of
from armwright.mechanics.passive import has_dry_friction
from armwright.simulation.actuators.actuation import Actuation
from armwright.simulation.actuators.actuator import ActuatorChain
from armwright.simulation.actuators.torque_limit import TorqueLimit
from armwright.simulation.drives.assembly import drive_in_use, driven_joint
from armwright.simulation.drives.driven_joints import DrivenJoints
from armwright.simulation.dynamics import Dynamics
from armwright.simulation.forces.force import Force
from armwright.simulation.forces.held_contact import WRENCH_SIZE, HeldContactForce
from armwright.simulation.forces.smooth_friction import SmoothFriction
from armwright.simulation.forces.stick_slip_friction import StickSlipFriction
from armwright.simulation.gear_losses import GearLosses
from armwright.simulation.gears import encoder_sides, gear_springs
from armwright.simulation.sensors.encoder import Encoder
from armwright.simulation.sensors.noise import Noise
from armwright.simulation.sensors.sensor import SensorChain
from armwright.simulation.sensors.velocity_filter import VelocityFilter
from armwright.simulation.setup import Setup
from armwright.simulation.switched_off import may_differ_from
from armwright.type_aliases import Array

_RESTING_PASSES = 3


def sensors_of(setup: Setup, varied: Collection[str] = ()) -> SensorChain:
    """Return the sensors between the true arm and the law, in order.

    One that is switched off is left out, unless its key is among those that are `varied`.
    """
    sensors = SensorChain()
    if "loop.noise" in varied or not setup.is_off("loop.noise"):
        sensors.add(Noise(setup["loop.noise"], setup.loop.noise_seed))
    if setup.output == "position" and not setup.is_idealised:
        drives = [drive_in_use(joint, setup.output) for joint in setup.true_joints()]
        counts = traced([drive.encoder if isinstance(drive, Servo) else 0.0 for drive in drives])
        if may_differ_from(counts, 0.0):  # The law can only read what a servo has counted.
            sensors.add(Encoder(counts))
    if "loop.encoder" in varied or not setup.is_off("loop.encoder"):
        sensors.add(Encoder(setup["loop.encoder"]))
    if setup.loop.velocity_filter is not None:
        sensors.add(VelocityFilter(setup.loop.velocity_filter, setup.loop.rate))
    return sensors


def has_drives(setup: Setup) -> bool:
    """Return whether any joint is more than an ideal source of torque within a limit."""
    return drives_make_the_demand(setup) or any(joint.motor for joint in setup.true_joints())


def drives_make_the_demand(setup: Setup) -> bool:
    """Return whether the torque that is asked of a motor may be other than the law's output."""
    return setup.output != "torque" or bool(own_drives(setup))


def own_drives(setup: Setup) -> list[OwnDrive]:
    """Return the true arm's drives that are users' classes."""
    return [joint.drive for joint in setup.true_joints() if isinstance(joint.drive, OwnDrive)]


def nominal_joints(setup: Setup) -> list[Joint]:
    """Return the free joints as they are described, each with the armature of its coordinate."""
    arm = setup.described_arm()
    pairs = zip(description_of(arm).free_joints, arm.armature.tolist(), strict=True)
    return [replace(joint, armature=armature) for joint, armature in pairs]


def actuators_of(setup: Setup) -> Actuation:
    """Return all that lies between the law's delayed command and the motors' torque."""
    if has_drives(setup):
        return driven_joints_of(setup)
    actuators = ActuatorChain()
    actuators.add(TorqueLimit(setup.true_arm().max_torque))
    return actuators


def driven_joints_of(setup: Setup) -> DrivenJoints:
    """Return each joint's drive and motor."""
    joints = [
        driven_joint(
            joint, setup.output, setup.loop.rate, is_idealised=setup.is_idealised, nominal=nominal
        )
        for joint, nominal in zip(setup.true_joints(), nominal_joints(setup), strict=True)
    ]
    return DrivenJoints(joints)


def dynamics_of(setup: Setup) -> Dynamics:
    """Return the true arm with the forces on it."""
    forces = [friction_of(setup)]
    if springs := gear_springs(setup):
        forces.append(springs)
    if (contact := setup.contact_at_the_pose) is not None:
        forces.append(HeldContactForce(setup.true_arm(), contact))
    return Dynamics(setup.true_arm(), forces, encoder_sides(setup), losses_of(setup))


def held_wrench(setup: Setup, dynamics: Dynamics, x: Array, v: Array) -> Array:
    """Return the wrench at the tool in the linear analysis. It is empty if there is no surface."""
    contact = setup.contact_at_the_pose
    if contact is None:
        return np.empty(0)
    return contact.wrench + contact.change(dynamics.links(x), dynamics.links(v))


def law_input_count(setup: Setup) -> int:
    """Return how many numbers a linear model of the law takes: q, qd, the torque and any wrench."""
    return 3 * len(setup.arm.joint_names) + (0 if setup.held_contact is None else WRENCH_SIZE)


def friction_of(setup: Setup) -> Force:
    """Return the true arm's friction. With no Coulomb friction, both models are the same."""
    plant = setup.plant
    arm = setup.true_arm()
    if plant.friction_model == "stick-slip" and has_dry_friction(arm):
        return StickSlipFriction(arm, setup["plant.friction_scale"])
    return SmoothFriction(arm, setup["plant.friction_scale"])


def losses_of(setup: Setup) -> GearLosses | None:
    """Return the losses of the true arm's gears, or None if they have none."""
    joints = setup.true_joints()
    if setup.is_idealised or not GearLosses.are_in(joints):
        return None
    sticks = setup.plant.friction_model == "stick-slip"
    return GearLosses(joints, setup["plant.friction_scale"], sticks=sticks)


def required_torque(
    setup: Setup, q: Array, qd: Array, qdd: Array, press: Array | None = None
) -> Array:
    """Return the inverse dynamics of the true arm, taken as rigid, with smooth friction.

    It includes the torque with which the tool gives the force `press`.
    """
    arm = setup.true_arm()
    lossless = arm.inverse_dynamics(q, qd, qdd, friction=False)
    if press is not None and may_differ_from(press, 0.0):
        lossless = lossless + np.sum(arm.jacobian(q)[..., :3, :] * press[..., None], axis=-2)
    torque = lossless + SmoothFriction(arm, setup["plant.friction_scale"]).load(q, qd)
    losses = losses_of(setup)
    if losses is None:
        return torque
    return torque + losses.smooth_torque(lossless - arm.armature * qdd, qd)


def initial_torque(setup: Setup, q: Array | None = None) -> Array:
    """Return the torque that is applied until the law's first command arrives.

    It is what the law's model needs to hold the arm. Drives with loops of their own have found
    what the true arm needs. The links are at q, which by default is the job's start.
    """
    if setup.loop.initial_torque == "zero":
        return np.zeros(len(setup.arm.joint_names))
    true_arm = setup.true_arm()
    held = setup.model() if setup.output == "torque" else true_arm
    limit = true_arm.max_torque
    return np.clip(held.gravity_torque(setup.move.start if q is None else q), -limit, limit)


def initial_command(setup: Setup) -> Array:
    """Return what the drives are given until the law's first command arrives."""
    if setup.output == "torque":
        return initial_torque(setup)
    if setup.output == "position":
        return setup.move.start
    return np.zeros(len(setup.arm.joint_names))


def initial_position(setup: Setup, dynamics: Dynamics, actuators: Actuation) -> Array:
    """Return the x at which a run starts, with the gears already carrying their loads.

    Under torque commands the links are at the job's start. Drives with loops of their own hold
    their encoders there, and the links hang from them.
    """
    q = setup.move.start
    if setup.output == "torque" or not isinstance(actuators, DrivenJoints):
        return dynamics.at_rest(q)
    for _ in range(_RESTING_PASSES):
        x = dynamics.at_rest(q)
        motors = dynamics.motor_state(x, 0 * x)
        load = dynamics.arm.gravity_torque(q)
        q = q + actuators.distance_from_rest(setup.move.start, motors, load)
    return dynamics.at_rest(q)
