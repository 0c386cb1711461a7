"""Simulating the joints for one tick, within their limits and optionally with servo dynamics."""

from __future__ import annotations

import collections
import math
from typing import NamedTuple

import numpy as np

from armwright.compiler.flat import FlatKernel
from armwright.compiler.program import Program
from armwright.lab.setup import LabSetup
from armwright.motion import Reference
from armwright.simulation.actuated_arm import ActuatedArm, ArmState
from armwright.simulation.actuators.model_servo import ModelServo, ServoGains
from armwright.simulation.dynamics import Dynamics
from armwright.simulation.forces.smooth_friction import SmoothFriction
from armwright.simulation.integrators import implicit
from armwright.type_aliases import Array

_STEP = 0.001  # The longest step of the integrator, in seconds.
_GAINS = ServoGains(velocity=100.0)
_NO_LIMIT = 1e30  # In N m or N.


class _Progress(NamedTuple):
    """How far a tick has got."""

    arm: ArmState
    wanted_velocity: Array
    mean_torque: Array
    steps_at_the_limit: Array


class Joints:
    """The arm's joints, which follow the velocities that a program asks for.

    Attributes:
        q: Their positions.
        qd: Their velocities.
        torque: Their mean torques over the last tick, which are NaN without dynamics.
        held: For how many ticks each joint was held back, by its index and by what held it.
        pose: A kernel that gives the tool's pose at some positions.
    """

    def __init__(self, setup: LabSetup) -> None:
        arm = setup.arm
        count = len(setup.start)
        self.q: list[float] = setup.start.tolist()
        self.qd = [0.0] * count
        self.torque = [math.nan] * count
        self.held: collections.Counter[tuple[int, str]] = collections.Counter()
        self._setup = setup
        self.pose = FlatKernel(self._trace_pose, count)
        self._ranges = arm.range.tolist()
        largest_changes = arm.max_acceleration * setup.tick
        self._limits = np.column_stack([arm.max_velocity, largest_changes]).tolist()
        self._servo = FlatKernel(self._trace_tick, count, count, count) if setup.dynamics else None

    def advance(self, wanted: list[float]) -> None:
        """Move for one tick at these velocities, as far as the limits allow."""
        qd = []
        for j, (velocity, now, limits) in enumerate(
            zip(wanted, self.qd, self._limits, strict=True)
        ):
            fastest, largest_change = limits
            if abs(velocity) > fastest:
                velocity = math.copysign(fastest, velocity)
                self.held[j, "velocity limit"] += 1
            if abs(velocity - now) > largest_change:
                velocity = now + math.copysign(largest_change, velocity - now)
                self.held[j, "acceleration limit"] += 1
            qd.append(velocity)

        if self._servo:
            q, qd, self.torque, clipped = self._servo(self.q, self.qd, qd).reshape(4, -1).tolist()
            self.held.update((j, "torque limit") for j, steps in enumerate(clipped) if steps)
        else:
            tick = self._setup.tick
            q = [position + speed * tick for position, speed in zip(self.q, qd, strict=True)]

        for j, (lower, upper) in enumerate(self._ranges):
            if q[j] < lower or q[j] > upper:
                q[j] = min(max(q[j], lower), upper)
                qd[j] = 0.0
                self.held[j, "range"] += 1
        self.q = q
        self.qd = qd

    def _trace_pose(self, program: Program, q: Array) -> list[Array]:
        return [self._setup.arm.pose(q)]

    def _trace_tick(self, program: Program, q: Array, qd: Array, wanted: Array) -> list[Array]:
        """Ramp the velocity to the commanded one, as far as the motors' torque allows."""
        setup = self._setup
        loaded = setup.arm.with_payload(setup.payload)
        limit = loaded.max_torque.clip(None, _NO_LIMIT)
        servo = ModelServo(loaded, _GAINS, limit, feeds_friction_forward=False)
        arm = ActuatedArm(
            program,
            servo.with_its_limit(),
            Dynamics(loaded, [SmoothFriction(loaded, 1.0)]),
            implicit,
        )
        steps = math.ceil(setup.tick / _STEP)
        h = setup.tick / steps
        acceleration = (wanted - qd) / setup.tick

        def step(now: _Progress) -> _Progress:
            command = Reference(now.arm.x, now.wanted_velocity, acceleration)
            taken = arm.measured_step(now.arm, command, h)
            is_at_the_limit = np.where(abs(taken.torque) < limit, 0.0, 1.0)
            return _Progress(
                arm=taken.state,
                wanted_velocity=now.wanted_velocity + h * acceleration,
                mean_torque=now.mean_torque + taken.torque / steps,
                steps_at_the_limit=now.steps_at_the_limit + is_at_the_limit,
            )

        zeros = np.zeros(len(q))
        last = program.repeat(
            steps, step, _Progress(ArmState(q, qd, [zeros, None]), qd, zeros, zeros)
        )
        return [last.arm.x, last.arm.v, last.mean_torque, last.steps_at_the_limit]
