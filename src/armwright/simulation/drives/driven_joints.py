"""All the joints' drives and motors, as the one actuation of an arm."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import NamedTuple, cast

import numpy as np

from armwright.compiler.arrays import traced
from armwright.compiler.selection import either
from armwright.simulation.actuators.actuation import Actuation, MotorState, StepTorque
from armwright.simulation.drives.drive import Drive, JointCommand, JointFeedback
from armwright.simulation.drives.motor import CurrentLag, MotorLimits
from armwright.simulation.switched_off import may_differ_from
from armwright.type_aliases import Array, Nest, Scalar


class DrivenJoint(NamedTuple):
    """One joint's drive, and its motor's limits and bandwidth in rad/s, which may be None."""

    drive: Drive[Nest, Nest]
    limits: MotorLimits
    current_bandwidth: Scalar | None


class TickCommand(NamedTuple):
    """The fields of a `JointCommand`, with a value and a rate for each joint."""

    value: Array
    rate: Array
    elapsed: Scalar
    period: Scalar


class JointState(NamedTuple):
    """A drive's state, and the motor's torque if that lags."""

    drive: Nest
    torque: Scalar | None


class DrivenJoints(Actuation):
    """command -> drive -> the motor's limits -> the current's lag, for each joint.

    Its command is a `TickCommand`.
    """

    def __init__(self, joints: Sequence[DrivenJoint]) -> None:
        self.joints = tuple(joints)

    def initial_state(self, motors: MotorState, torque: Array) -> list[Nest]:
        states: list[Nest] = []
        for j, joint in enumerate(self.joints):
            of_drive = joint.drive.initial_state(feedback_of(motors, j), torque[j])
            states.append(
                JointState(of_drive, None if joint.current_bandwidth is None else torque[j])
            )
        return states

    def start_step(
        self, states: Sequence[Nest], command: Nest, motors: MotorState, h: Scalar
    ) -> DrivenStep:
        value, rate, elapsed, period = cast(TickCommand, command)
        steps = []
        for j, joint in enumerate(self.joints):
            own = JointCommand(value[j], rate[j], elapsed, period)
            state = cast(JointState, states[j])
            steps.append(_JointStep(joint, state, own, feedback_of(motors, j), h))
        return DrivenStep(steps)

    def distance_from_rest(self, target: Array, motors: MotorState, torque: Array) -> Array:
        """Return how far each joint must move to be where a run starts, under these loads."""
        distances = [
            joint.drive.distance_from_rest(target[j], feedback_of(motors, j), torque[j])
            for j, joint in enumerate(self.joints)
        ]
        return traced(distances)


def feedback_of(motors: MotorState, j: int) -> JointFeedback:
    """Return what the drive of joint j can sense."""
    encoders = motors.q if motors.encoders is None else motors.encoders
    return JointFeedback(encoder=encoders[j], q=motors.q[j], qd=motors.qd[j])


class _JointStep:
    """One joint during one step of the integrator."""

    def __init__(
        self,
        joint: DrivenJoint,
        state: JointState,
        command: JointCommand,
        at_start: JointFeedback,
        h: Scalar,
    ) -> None:
        self.drive = joint.drive
        self.held, self._next_drive_state = joint.drive.start_step(
            state.drive, command, at_start, h
        )
        self._limits = joint.limits
        self._starting_speed = at_start.qd
        self._starting_torque = state.torque
        self._lag = None
        if joint.current_bandwidth is not None:
            self._lag = CurrentLag(joint.current_bandwidth, h)

    def later(self, time: Scalar) -> _JointStep:
        moved = copy.copy(self)
        moved.held = self.drive.later(self.held, time)
        return moved

    def demand(self, feedback: JointFeedback) -> Scalar:
        return self.drive.demand(self.held, feedback)

    def limited_demand(self, feedback: JointFeedback) -> Scalar:
        bounds = self._limits.bounds(feedback.qd, speed_on_curve=self._starting_speed)
        return np.clip(self.demand(feedback), *bounds)

    def torque(self, feedback: JointFeedback) -> Scalar:
        if self._lag is None or self._starting_torque is None:
            return self.limited_demand(feedback)
        return self._lag.mean_torque(self._starting_torque, self.limited_demand(feedback))

    def slope(self, feedback: JointFeedback, k: Scalar) -> Scalar:
        slope = self._slope_within_limits(k)
        if self._limits.is_limited:
            demand = self.demand(feedback)
            is_clipped = self.limited_demand(feedback) != demand
            slope = either(is_clipped, self._limits.slope(feedback.qd, demand), slope)
        return slope if self._lag is None else self._lag.immediate_share * slope

    def unclipped_velocity(self, feedback: JointFeedback, k: Scalar) -> Scalar:
        if not (self._limits.is_limited and may_differ_from(self.drive.damping, 0.0)):
            return feedback.qd
        demand = self.demand(feedback)
        limited = self.limited_demand(feedback)
        steepness = self._slope_within_limits(k) - self._limits.slope(feedback.qd, demand)
        distance = (demand - 0.5 * limited) / np.maximum(steepness, 1e-12)
        return feedback.qd + either(limited != demand, distance, 0.0)

    def next_state(self, mean: JointFeedback) -> JointState:
        if self._lag is None or self._starting_torque is None:
            return JointState(self._next_drive_state, None)
        torque = self._lag.next_torque(self._starting_torque, self.limited_demand(mean))
        return JointState(self._next_drive_state, torque)

    def _slope_within_limits(self, k: Scalar) -> Scalar:
        return self.drive.damping + k * self.drive.stiffness


class DrivenStep(StepTorque):
    """The torque of driven joints during one step."""

    def __init__(self, joints: Sequence[_JointStep]) -> None:
        self._joints = joints

    def later(self, time: Scalar) -> DrivenStep:
        return DrivenStep([joint.later(time) for joint in self._joints])

    def at(self, motors: MotorState) -> Array:
        return traced([joint.torque(feedback) for joint, feedback in self._each(motors)])

    def demand(self, motors: MotorState) -> Array:
        return traced([joint.demand(feedback) for joint, feedback in self._each(motors)])

    def slope(self, motors: MotorState, k: Scalar) -> Array:
        return traced([joint.slope(feedback, k) for joint, feedback in self._each(motors)])

    def unclipped_velocity(self, motors: MotorState, k: Scalar) -> Array | None:
        if not any(may_differ_from(joint.drive.damping, 0.0) for joint in self._joints):
            return None
        return traced([joint.unclipped_velocity(each, k) for joint, each in self._each(motors)])

    def slip(self, motors: MotorState) -> Array | None:
        slips = [joint.drive.slip(joint.held, feedback) for joint, feedback in self._each(motors)]
        if all(slip is None for slip in slips):
            return None
        return traced([0.0 if slip is None else slip for slip in slips])

    def next_state(self, mean: MotorState) -> list[Nest]:
        return [joint.next_state(feedback) for joint, feedback in self._each(mean)]

    def _each(self, motors: MotorState) -> list[tuple[_JointStep, JointFeedback]]:
        return [(joint, feedback_of(motors, j)) for j, joint in enumerate(self._joints)]
