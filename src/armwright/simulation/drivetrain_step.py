"""The step that an arm's drives, motors and gears need.

It is found on the unloaded arm, all over its workspace. A payload only slows the arm's modes, so
the step depends on neither payload nor move.
"""

from __future__ import annotations

import itertools
import math
from typing import NamedTuple

import numpy as np

from armwright.description.drivetrain import Gear, Servo, Stepper
from armwright.description.model import Joint
from armwright.mechanics.arm import description_of
from armwright.simulation.drives.assembly import drive_in_use
from armwright.simulation.drives.motor import back_emf_damping
from armwright.simulation.drives.stepper import PULSE_TIME
from armwright.simulation.dynamics import Dynamics
from armwright.simulation.gears import is_flexible
from armwright.simulation.parts import driven_joints_of, dynamics_of, has_drives, losses_of
from armwright.simulation.setup import Setup
from armwright.type_aliases import Array

POSES_IN_THE_WORKSPACE = 60


class Pace(NamedTuple):
    """The default and the longest step, as multiples of the time scale of some effect."""

    default: float
    longest: float


_OF_A_SERVO = Pace(0.1, 1.0)  # For these three the time scale is a radian of the fastest ringing.
_OF_A_SPRING = Pace(0.1, 0.4)
_OF_TEETH = Pace(0.04, 0.16)  # Backlash, or a stepper's poles.
_OF_A_PULSE = Pace(0.0625, 0.25)  # The time that the current takes for a microstep.
_OF_A_CURVE = Pace(0.1, 0.5)  # The time in which a motor's speed changes its own limit.
_OF_A_LOCK = Pace(0.125e-3, 0.5e-3)  # In seconds: a joint can stop only at a step's end.
_OF_A_TARGET = Pace(1 / 16, 1.0)  # A tick, in which a servo's torque jumps and falls back.
_OF_A_TARGET_WITH_KINKS = Pace(1 / 100, 1 / 4)
_OF_A_HELD_DRIVE = Pace(0.5, 1.0)  # The time constant of damping that MuJoCo holds for a step.
_NO_FREQUENCY = 1e-6
_CLIFF_WIDTH = 0.1  # The end of a curve counts as a slope over this share of its speed.


class StepLimit(NamedTuple):
    """The steps that suit one effect, in seconds, and the words for that effect."""

    default: float
    longest: float
    effect: str

    @classmethod
    def of(cls, pace: Pace, rate: float, effect: str) -> StepLimit:
        """Return the limit for an effect whose time scale is 1 / rate."""
        return cls(pace.default / rate, pace.longest / rate, effect)


class DriveSlopes(NamedTuple):
    """The drives' greatest stiffness and damping, as matrices over all coordinates."""

    stiffness: Array
    damping: Array


def has_drivetrain(setup: Setup) -> bool:
    """Return whether any joint has a drive, a motor, a flexible gear or losses."""
    if has_drives(setup) or losses_of(setup) is not None:
        return True
    return any(map(is_flexible, setup.true_joints()))


def samples_per_tick(setup: Setup) -> int:
    """Return the fewest steps into which a tick divides, with every drive's sample at a step."""
    if not has_drives(setup):
        return 1
    periods = [joint.drive.period for joint in driven_joints_of(setup).joints]
    return math.lcm(*(round(setup.period / period) for period in periods if period is not None))


def drive_slopes(setup: Setup, dynamics: Dynamics) -> DriveSlopes:
    """Return how the motors' torque follows their motion within a step."""
    stiffness = np.zeros(dynamics.joint_count)
    damping = np.zeros(dynamics.joint_count)
    if has_drives(setup):
        drives = [joint.drive for joint in driven_joints_of(setup).joints]
        stiffness = np.array([drive.stiffness for drive in drives])
        of_motors = np.array([back_emf_damping(joint) for joint in setup.true_joints()])
        damping = np.maximum(np.array([drive.damping for drive in drives]), of_motors)
    return DriveSlopes(
        stiffness=_on_motors(dynamics, stiffness),
        damping=_on_motors(dynamics, damping),
    )


def step_limits(setup: Setup, engine: str) -> list[StepLimit]:
    """Return a limit for each effect of the drivetrain that needs a short step."""
    if not has_drivetrain(setup):
        return []
    setup = setup.with_values({"plant.payload": 0.0})
    dynamics = dynamics_of(setup)
    mass = dynamics.mass_matrix(description_of(setup.arm).sample_poses(POSES_IN_THE_WORKSPACE))
    mobility = np.linalg.inv(np.asarray(mass, dtype=np.float64))
    slopes = drive_slopes(setup, dynamics)
    limits = _of_ringing(setup, dynamics, mobility, slopes)
    of_motors = dynamics.motors(np.diagonal(mobility, axis1=1, axis2=2).max(axis=0))
    for joint, motor_mobility in zip(setup.true_joints(), of_motors, strict=True):
        if rate := _steepest_slope(joint) * motor_mobility:
            limits.append(
                StepLimit.of(_OF_A_CURVE, rate, f"the speed-torque curve of '{joint.name}'")
            )
        if isinstance(joint.drive, Stepper) and joint.drive.microsteps is not None:
            limits.append(
                StepLimit.of(_OF_A_PULSE, 1 / PULSE_TIME, f"the microsteps of '{joint.name}'")
            )
    if dynamics.losses is not None and dynamics.losses.may_stick:
        limits.append(StepLimit.of(_OF_A_LOCK, 1.0, "a gear that sticks"))
    if any(isinstance(drive_in_use(joint, setup.output), Servo) for joint in setup.true_joints()):
        pace = _OF_A_TARGET_WITH_KINKS if _has_kinks(setup, dynamics) else _OF_A_TARGET
        limits.append(StepLimit.of(pace, setup.loop.rate, "the jumps of a servo's target"))
    if engine == "mujoco" and slopes.damping.any():
        rate = np.abs(np.linalg.eigvals(mobility @ slopes.damping)).max()
        limits.append(StepLimit.of(_OF_A_HELD_DRIVE, rate, "the drives' damping in MuJoCo"))
    return limits


def _has_kinks(setup: Setup, dynamics: Dynamics) -> bool:
    """Return whether the arm has backlash or a gear that sticks."""
    has_backlash = any((joint.gear or Gear()).backlash for joint in setup.true_joints())
    sticks = dynamics.losses is not None and dynamics.losses.may_stick
    return has_backlash or sticks


def _of_ringing(
    setup: Setup, dynamics: Dynamics, mobility: Array, slopes: DriveSlopes
) -> list[StepLimit]:
    joints = setup.true_joints()
    is_stepper = [isinstance(drive_in_use(joint, setup.output), Stepper) for joint in joints]
    of_steppers = slopes.stiffness * _on_motors(dynamics, np.array(is_stepper))
    springs = np.asarray(dynamics.stiffness, dtype=np.float64)
    limits = []
    if any(is_stepper) or any(map(is_flexible, joints)):
        # Their damping is left out, since teeth that part or slip have none.
        frequency = math.sqrt(np.abs(np.linalg.eigvals(mobility @ (springs + of_steppers))).max())
        ringing = f"ringing at {frequency / math.tau:.3g} Hz"
        if any(is_stepper):
            limits.append(StepLimit.of(_OF_TEETH, frequency, f"a stepper's {ringing}"))
        elif any((joint.gear or Gear()).backlash for joint in joints):
            limits.append(
                StepLimit.of(_OF_TEETH, frequency, f"backlash, with the gears' {ringing}")
            )
        else:
            limits.append(StepLimit.of(_OF_A_SPRING, frequency, f"the gears' {ringing}"))
    if (slopes.stiffness - of_steppers).any():
        damping = np.asarray(dynamics.damping, dtype=np.float64) + slopes.damping
        stiffness = springs + slopes.stiffness
        rate = max(
            _damped_frequency(mobility, stiffness, damping),
            _approach_rate(mobility, stiffness, damping),
        )
        if rate:
            response = f"the servos' response at {rate / math.tau:.3g} Hz"
            limits.append(StepLimit.of(_OF_A_SERVO, rate, response))
    return limits


def _on_motors(dynamics: Dynamics, values: Array) -> Array:
    """Return the diagonal matrix over all coordinates that has these values for the motors."""
    return np.diag(np.array(dynamics.on_motors(values), dtype=np.float64))


def _damped_frequency(mobility: Array, stiffness: Array, damping: Array) -> float:
    """Return the highest frequency at which the arm rings in any of the poses, in rad/s."""
    zeros = np.zeros_like(mobility)
    of_positions = [zeros, zeros + np.eye(len(stiffness))]
    state_matrix = np.block([of_positions, [-mobility @ stiffness, -mobility @ damping]])
    return float(np.linalg.eigvals(state_matrix).imag.max())


def _approach_rate(mobility: Array, stiffness: Array, damping: Array) -> float:
    """Return how fast the quickest mode goes to a new target, in 1/s, even if it does not ring.

    That is its natural frequency up to critical damping, and twice stiffness / damping beyond it.
    """
    scale = np.linalg.cholesky(mobility)
    squared_frequencies, shapes = np.linalg.eigh(scale.mT @ stiffness @ scale)
    modes = scale @ shapes
    modal_damping = np.diagonal(modes.mT @ damping @ modes, axis1=1, axis2=2)
    frequencies = np.sqrt(squared_frequencies.clip(min=_NO_FREQUENCY**2))
    return float((frequencies / np.maximum(1.0, modal_damping / (2 * frequencies))).max())


def _steepest_slope(joint: Joint) -> float:
    """Return the steepest fall of a joint's speed-torque curve, at the joint, or else 0."""
    if joint.motor is None or joint.motor.speed_torque is None:
        return 0.0
    points = np.array(joint.motor.speed_torque, dtype=np.float64)
    top_speed, last_torque = points[-1]
    slopes = [last_torque / (_CLIFF_WIDTH * top_speed)]
    for (slower, torque), (faster, next_torque) in itertools.pairwise(points):
        slopes.append(abs(next_torque - torque) / max(faster - slower, _CLIFF_WIDTH * top_speed))
    return float(max(slopes) * joint.gear_ratio**2)
