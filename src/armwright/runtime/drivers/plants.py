"""A simulated arm with no drivetrain, under an ideal servo, on the native engine or in MuJoCo.

The servo's model is the arm as described, without any payload.
"""

from __future__ import annotations

import math
from abc import abstractmethod
from typing import cast

import numpy as np

from armwright.compiler.flat import FlatKernel
from armwright.compiler.program import Program
from armwright.mechanics import Arm
from armwright.mechanics.arm import require_dynamics
from armwright.runtime.drivers.simulated_arm import (
    BRAKE,
    NO_LIMIT,
    STEP,
    SimulatedArm,
    servo_gains,
    wanted_motion,
)
from armwright.runtime.signals import Setpoint
from armwright.simulation.actuated_arm import ActuatedArm, ArmState
from armwright.simulation.actuators.actuation import MotorState
from armwright.simulation.actuators.model_servo import ModelServo
from armwright.simulation.dynamics import Dynamics
from armwright.simulation.forces.smooth_friction import SmoothFriction
from armwright.simulation.integrators import implicit
from armwright.type_aliases import Array, Scalar


class ServoArm(SimulatedArm):
    """An arm whose joints are ideal sources of torque. The servo simulates its brakes too.

    Args:
        arm: The arm as described.
        bandwidth: That of the drives' servo, in rad/s.
        payload: The mass that the arm really carries, in kg.
    """

    def __init__(self, arm: Arm, bandwidth: float, payload: float) -> None:
        require_dynamics(arm)
        self._arm = arm
        self._dynamics = Dynamics(arm.with_payload(payload), [SmoothFriction(arm, 1.0)])
        self._gains = servo_gains(bandwidth)
        self._limit = np.minimum(arm.max_torque, NO_LIMIT)
        self._joint_count = len(arm.joint_names)
        self.q = np.zeros(self._joint_count)
        self.qd = np.zeros(self._joint_count)
        self._integral = np.zeros(self._joint_count)

    def settle_at(self, q: Array) -> None:
        self.q = np.array(q, dtype=np.float64)
        self.qd = np.zeros(len(q))
        self.reset_servo()

    def reset_servo(self) -> None:
        """Set the servo's integrator to the value that holds the arm's current position."""
        holding = self._dynamics.arm.gravity_torque(self.q)
        servo = self._servo(self._arm.max_torque)
        self._integral = servo.initial_state(MotorState(self.q, self.qd), holding)

    def follow(self, duration: float, setpoint: Setpoint, start: float) -> None:
        self.advance(duration, setpoint, start, self._limit)

    def coast(self, duration: float, braked_at: Array, is_braked: Array) -> None:
        still = 0 * braked_at
        braked = Setpoint(0.0, braked_at, qd=still, qdd=still, period=0, braking=0)
        self.advance(duration, braked, 0.0, np.where(is_braked, BRAKE * self._limit, 0.0))

    @abstractmethod
    def advance(self, duration: float, setpoint: Setpoint, start: float, limit: Array) -> None:
        """Follow a setpoint for a duration, from its time `start`, within these torques."""

    def _servo(self, limit: Array) -> ModelServo:
        return ModelServo(self._arm, self._gains, limit, feeds_friction_forward=True)


class NativeServoArm(ServoArm):
    """A servo arm on the native engine, where one kernel call runs all the steps of `advance`."""

    def __init__(self, arm: Arm, bandwidth: float, payload: float) -> None:
        super().__init__(arm, bandwidth, payload)
        n = self._joint_count
        self._kernel = FlatKernel(self._trace_steps, n, n, n, n, 3 * n, 5)

    def advance(self, duration: float, setpoint: Setpoint, start: float, limit: Array) -> None:
        count = _step_count(duration)
        times = (start - setpoint.time, setpoint.period, setpoint.braking, duration / count, count)
        row = self._kernel(
            self.q, self.qd, self._integral, limit, setpoint.q, setpoint.qd, setpoint.qdd, times
        )
        self.q, self.qd, self._integral = row.reshape(3, -1)

    def _trace_steps(self, program: Program, *inputs: Array) -> list[Array]:
        q, qd, integral, limit, motion, times = inputs
        elapsed, period, braking, h, count = times
        arm = ActuatedArm(program, self._servo(limit).with_its_limit(), self._dynamics, implicit)

        def step(now: tuple[Scalar, ArmState]) -> tuple[tuple[Scalar, ArmState], Scalar]:
            done, state = now
            command = wanted_motion(motion, period, braking, elapsed + done * h, h)
            return (done + 1, arm.step(state, command, h)), done + 1.5 > count

        start: tuple[Scalar, ArmState] = (0.0, ArmState(q, qd, [integral, None]))
        _, last = program.until(step, start)
        next_integral, _ = last.actuators
        return [last.x, last.v, cast(Array, next_integral)]


class MujocoServoArm(ServoArm):
    """A servo arm in MuJoCo, with contact between links. A kernel gives each step's torque."""

    def __init__(self, arm: Arm, bandwidth: float, payload: float) -> None:
        from armwright.simulation.mujoco_plant import MujocoPlant  # MuJoCo is slow to import.

        super().__init__(arm, bandwidth, payload)
        self._plant = MujocoPlant(self._dynamics, "implicit-fast", STEP, contacts=True)
        n = self._joint_count
        freedoms = len(self._plant.all_velocities)
        self._kernel = FlatKernel(self._trace_torque, freedoms, n, n, n, n, 3 * n, 4)

    def settle_at(self, q: Array) -> None:
        super().settle_at(q)
        self._plant = self._plant.at_rest(self.q)

    def advance(self, duration: float, setpoint: Setpoint, start: float, limit: Array) -> None:
        plant = self._plant
        n = self._joint_count
        count = _step_count(duration)
        h = duration / count
        fixed = np.concatenate([limit, setpoint.q, setpoint.qd, setpoint.qdd])
        for done in range(count):
            times = (start + done * h - setpoint.time, setpoint.period, setpoint.braking, h)
            row = self._kernel(plant.all_velocities, self.q, self.qd, self._integral, fixed, times)
            self._integral = row[n : 2 * n]
            plant.step(force=row[:n], h=h, damping=row[2 * n :])
            self.q = plant.x
            self.qd = plant.v

    def _trace_torque(self, program: Program, *inputs: Array) -> list[Array]:
        all_velocities, q, qd, integral, limit, motion, times = inputs
        elapsed, period, braking, h = times
        command = wanted_motion(motion, period, braking, elapsed, h)
        actuators = self._servo(limit).with_its_limit()
        torque, (next_integral, _) = actuators.step([integral, None], command, MotorState(q, qd), h)
        return [torque, cast(Array, next_integral), self._plant.damping_at(all_velocities)]


def _step_count(duration: float) -> int:
    return math.ceil(duration / STEP - 1e-6)
