"""Which sensors, actuators and forces a setup has. A new part joins the loop here."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from armwright.mechanics.passive import coulomb_levels
from armwright.simulation.actuators.actuator import ActuatorChain
from armwright.simulation.actuators.torque_limit import TorqueLimit
from armwright.simulation.dynamics import Dynamics
from armwright.simulation.forces.flexible_gear import FlexibleGear
from armwright.simulation.forces.force import Force
from armwright.simulation.forces.smooth_friction import SmoothFriction
from armwright.simulation.forces.stick_slip_friction import StickSlipFriction
from armwright.simulation.sensors.encoder import Encoder
from armwright.simulation.sensors.noise import Noise
from armwright.simulation.sensors.sensor import SensorChain
from armwright.simulation.sensors.velocity_filter import VelocityFilter
from armwright.simulation.setup import Setup
from armwright.type_aliases import Array


def sensors_of(setup: Setup, varied: Collection[str] = ()) -> SensorChain:
    """Return the sensors between the true arm and the law, in order.

    One that is switched off is left out, unless its key is among those that are `varied`.
    """
    sensors = SensorChain()
    if "loop.noise" in varied or not setup.is_off("loop.noise"):
        sensors.add(Noise(setup["loop.noise"], setup.loop.noise_seed))
    if "loop.encoder" in varied or not setup.is_off("loop.encoder"):
        sensors.add(Encoder(setup["loop.encoder"]))
    if setup.loop.velocity_filter is not None:
        sensors.add(VelocityFilter(setup.loop.velocity_filter, setup.loop.rate))
    return sensors


def actuators_of(setup: Setup) -> ActuatorChain:
    """Return the actuators between the law's delayed demand and the motors, in order."""
    actuators = ActuatorChain()
    actuators.add(TorqueLimit(setup.arm.max_torque))
    return actuators


def dynamics_of(setup: Setup) -> Dynamics:
    """Return the true arm with the forces on it."""
    forces = [friction_of(setup)]
    flexibility = setup.plant.flexibility
    if flexibility is None:
        return Dynamics(setup.true_arm(), forces)
    forces.append(_flexible_gear(setup))
    return Dynamics(setup.true_arm(), forces, flexibility.encoder_side)


def friction_of(setup: Setup) -> Force:
    """Return the true arm's friction. With no Coulomb friction, both models are the same."""
    plant = setup.plant
    if plant.friction_model == "stick-slip" and np.any(coulomb_levels(setup.arm)):
        return StickSlipFriction(setup.arm, plant.friction_scale)
    return SmoothFriction(setup.arm, plant.friction_scale)


def _flexible_gear(setup: Setup) -> FlexibleGear:
    halfway = (setup.move.start + setup.move.target) / 2
    return FlexibleGear.with_resonance(
        resonance=setup["plant.flexibility.resonance"],
        damping_ratio=setup["plant.flexibility.damping_ratio"],
        link_inertia=np.diag(setup.arm.without_armature().mass_matrix(halfway)),
        motor_inertia=setup.described_arm().armature,
    )


def required_torque(setup: Setup, q: Array, qd: Array, qdd: Array) -> Array:
    """Return the inverse dynamics of the true arm, taken as rigid, with smooth friction."""
    friction = SmoothFriction(setup.arm, setup.plant.friction_scale)
    return setup.true_arm().inverse_dynamics(q, qd, qdd, friction=False) + friction.load(q, qd)


def initial_torque(setup: Setup) -> Array:
    """Return the torque that is applied until the law's first demand arrives."""
    if setup.loop.initial_torque == "zero":
        return np.zeros(len(setup.arm.joint_names))
    limit = setup.arm.max_torque
    return np.clip(setup.model().gravity_torque(setup.job.start), -limit, limit)
