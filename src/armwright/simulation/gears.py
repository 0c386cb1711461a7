"""The springs between a setup's motors and its links: of its gears, or of `plant.flexibility`."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from armwright.compiler.arrays import is_traced, traced
from armwright.description.drivetrain import Gear
from armwright.description.model import Joint
from armwright.mechanics.arm import description_of
from armwright.simulation.forces.flexible_gear import FlexibleGear
from armwright.simulation.forces.gear_with_backlash import GearWithBacklash
from armwright.simulation.setup import Setup
from armwright.simulation.switched_off import may_differ_from
from armwright.type_aliases import Array, Scalar

DAMPING_RATIO = 0.02
"""That of a gear with a stiffness, unless it gives its own."""

HARD_TEETH_FREQUENCY = math.tau * 100
HARD_TEETH_DAMPING_RATIO = 0.5
"""A gear with backlash and no stiffness is so stiff that its link rings at this frequency, in
rad/s, with the motor held. Its teeth meet with this damping ratio, and so hardly bounce."""


def is_flexible(joint: Joint) -> bool:
    """Return whether a joint's own gear lets the motor move apart from the link."""
    gear = joint.gear or Gear()
    return gear.stiffness is not None or may_differ_from(gear.backlash, 0.0)


def gear_springs(setup: Setup) -> FlexibleGear | None:
    """Return the force on all the flexible gears, or None if every gear is rigid."""
    joints = setup.true_joints()
    if setup.plant.flexibility is not None:
        springs = _of_flexibility(setup)
    elif any(map(is_flexible, joints)):
        springs = _of_gears(setup, joints)
    else:
        return None
    backlash = _as_array([(joint.gear or Gear()).backlash for joint in joints])
    if setup.is_idealised or not may_differ_from(backlash, 0.0):
        return springs
    return GearWithBacklash(springs, backlash)


def encoder_sides(setup: Setup) -> list[str]:
    """Return "motor" or "link" for each joint."""
    flexibility = setup.plant.flexibility
    if flexibility is not None and flexibility.encoder_side == "link":
        return ["link"] * len(setup.arm.joint_names)
    return [(joint.gear or Gear()).encoder_side for joint in setup.true_joints()]


def _of_flexibility(setup: Setup) -> FlexibleGear:
    """With the reduced inertia Je = L J / (L + J), the spring is Je ω² and the damper 2 ζ Je ω."""
    halfway = (setup.move.start + setup.move.target) / 2
    link = np.diag(setup.described_arm().without_armature().mass_matrix(halfway))
    motor = setup.true_arm().armature
    reduced = link * motor / (link + motor)
    resonance = setup["plant.flexibility.resonance"]
    damping_ratio = setup["plant.flexibility.damping_ratio"]
    return FlexibleGear(reduced * resonance**2, 2 * damping_ratio * reduced * resonance)


def _of_gears(setup: Setup, joints: Sequence[Joint]) -> FlexibleGear:
    """The damper is 2 ζ √(K Je), where L is the unloaded link's in the pose nearest to zero."""
    (near_zero,) = description_of(setup.arm).sample_poses(1)
    links = np.diag(setup.described_arm().without_armature().mass_matrix(near_zero))
    motors = setup.true_arm().armature
    flexible = tuple(j for j, joint in enumerate(joints) if is_flexible(joint))
    springs: list[Scalar] = [0.0] * len(joints)
    dampers: list[Scalar] = [0.0] * len(joints)
    for j in flexible:
        gear = joints[j].gear or Gear()
        if gear.stiffness is None:
            springs[j] = links[j] * HARD_TEETH_FREQUENCY**2
            usual_ratio = HARD_TEETH_DAMPING_RATIO
        else:
            springs[j] = gear.stiffness
            usual_ratio = DAMPING_RATIO
        damping_ratio = usual_ratio if gear.damping_ratio is None else gear.damping_ratio
        reduced = links[j] * motors[j] / (links[j] + motors[j])
        dampers[j] = 2 * damping_ratio * np.sqrt(springs[j] * reduced)
    return FlexibleGear(_as_array(springs), _as_array(dampers), flexible)


def _as_array(values: list[Scalar]) -> Array:
    return traced(values) if is_traced(values) else np.array(values, dtype=np.float64)
