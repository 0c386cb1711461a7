"""Discrete linear systems, alone or stacked along their first axes, and the loop that they form."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from armwright.type_aliases import Array, Scalar


class StateSpace(NamedTuple):
    """The state-space system x' = A x + B u and y = C x + D u, where x' is the next state."""

    A: Array
    B: Array
    C: Array
    D: Array

    @classmethod
    def of_jacobian(cls, jacobian: Array, states: int) -> StateSpace:
        """Return the system whose matrices make up the derivative of (x', y) by (x, u)."""
        top, bottom = np.split(jacobian, [states], axis=-2)
        A, B = np.split(top, [states], axis=-1)
        C, D = np.split(bottom, [states], axis=-1)
        return cls(A, B, C, D)

    def rows(self, index: Array | int | None) -> StateSpace:
        """Return some of the systems of a stack, or one of them. `np.newaxis` makes a stack."""
        return StateSpace(*(matrix[index] for matrix in self))

    def pulse_response(self, ticks: int) -> Array:
        """Return D, C B, C A B and so on, along a new first axis."""
        response = [self.D]
        state = self.B
        for _ in range(ticks - 1):
            response.append(self.C @ state)
            state = self.A @ state
        return np.array(response)

    def gain_at(self, z: float) -> Array:
        """Return the transfer matrix at z: the gain for inputs that grow by that factor a tick."""
        return self.C @ np.linalg.solve(z * np.eye(self.A.shape[-1]) - self.A, self.B) + self.D

    def without_idle_states(self) -> StateSpace:
        """Return the system with only the states that are structurally reachable and observable.

        A clock, or a sum kept for the record, is no part of a loop. In a stack, a state that only
        some of the systems need is set to zero in the others.
        """
        return self.with_states(self.needed_states())

    def needed_states(self) -> Array:
        """Return, for each state, whether it is structurally reachable and observable."""
        A, B, C, _ = self
        is_coupled = A != 0
        reachable = np.asarray(B.any(axis=-1))
        observable = np.asarray(C.any(axis=-2))
        count = -1
        while count < reachable.sum() + observable.sum():
            count = reachable.sum() + observable.sum()
            reachable = reachable | (is_coupled & reachable[..., None, :]).any(axis=-1)
            observable = observable | (is_coupled & observable[..., :, None]).any(axis=-2)
        return np.asarray(reachable & observable)

    def with_states(self, needed: Array) -> StateSpace:
        """Return the system without the states that no system of its stack needs."""
        A, B, C, D = self
        kept = needed.any(axis=tuple(range(needed.ndim - 1)))
        A = A * needed[..., :, None] * needed[..., None, :]
        B = B * needed[..., :, None]
        C = C * needed[..., None, :]
        return StateSpace(A[..., kept, :][..., kept], B[..., kept, :], C[..., kept], D)


FEEDBACK_INPUTS = slice(0, 3)
COMMAND_INPUTS = slice(3, 5)
"""A `LinearDrive`'s inputs: the fields of a `JointFeedback`, and the command's value and rate."""


class LinearDrive(NamedTuple):
    """One joint's drive, from its feedback and its command to its demand.

    Attributes:
        gains: A system for each of its samples in a tick, along the last axis of the stack. A drive
            that acts continuously has no state, and has one for each end of the tick.
        samples: How many samples it takes in a tick, or None if it acts continuously.
    """

    gains: StateSpace
    samples: int | None

    def at_moment(self, index: int) -> StateSpace:
        """Return its system at one of those moments."""
        return StateSpace(*(matrix[..., index, :, :] for matrix in self.gains))


class Drivetrain(NamedTuple):
    """An arm and its drives, with their loops open, or a stack of them.

    Attributes:
        arm: The arm and its motors, in continuous time. Its state begins with the links' positions
            and ends with the integral of the motors' torque. Its inputs are the drives' demand,
            and a torque from outside. Its outputs are the sensed position and velocity, that
            integral, the motors' position and velocity, and any wrench at the tool.
        drives: Each joint's drive.
        takes_torque: Whether the law commands torque, and not position or velocity.
    """

    arm: StateSpace
    drives: tuple[LinearDrive, ...]
    takes_torque: bool

    def rows(self, index: Array | int | None) -> Drivetrain:
        """Return some of the drivetrains of a stack, or one of them."""
        drives = tuple(drive._replace(gains=drive.gains.rows(index)) for drive in self.drives)
        return self._replace(arm=self.arm.rows(index), drives=drives)

    @property
    def rows_for_the_law(self) -> Array:
        """Which of the arm's outputs the law measures."""
        n = len(self.drives)
        return np.delete(np.arange(self.arm.C.shape[-2]), slice(3 * n, 5 * n))

    def feedback_rows(self, joint: int) -> list[int]:
        """Return which of the arm's outputs make up a joint's `JointFeedback`."""
        n = len(self.drives)
        return [joint, 3 * n + joint, 4 * n + joint]


class FrozenLoop(NamedTuple):
    """The linear, time-invariant loop at one pose, or a stack of such loops.

    Attributes:
        plant: From the law's demand to the sensed position and velocity. With a drivetrain, it also
            gives the last tick's torque, which is otherwise the demand that arrived then. If the
            run has a surface, the wrench at the tool comes last.
        controller: From the position, the velocity, that torque and any wrench to the demand.
        delay: After how many ticks a demand reaches the plant.
        period: The length of a tick, in seconds.
        disturbance: How a steady torque from outside changes the plant's state in a tick, or None
            if it does so as the demand does.
        drivetrain: What the plant was lifted from, unless the demand is simply the torque.
    """

    plant: StateSpace
    controller: StateSpace
    delay: int
    period: float
    disturbance: Array | None = None
    drivetrain: Drivetrain | None = None

    def rows(self, index: Array | int) -> FrozenLoop:
        """Return some of the loops of a stack, or one of them."""
        return self._replace(
            plant=self.plant.rows(index),
            controller=self.controller.rows(index),
            disturbance=None if self.disturbance is None else self.disturbance[index],
            drivetrain=None if self.drivetrain is None else self.drivetrain.rows(index),
        )

    def with_last_torque(self, outputs: Array, last_torque: Scalar) -> Array:
        """Return rows for the plant's outputs, with some for the last torque if it gives none."""
        if self.drivetrain is not None:
            return outputs
        n = self.plant.B.shape[-1]
        motion, wrench = np.split(outputs, [2 * n], axis=-2)
        torque = np.broadcast_to(last_torque, motion[..., :n, :].shape)
        return np.concatenate([motion, torque, wrench], axis=-2)

    def closed(self) -> Array:
        """Return the closed loop's state matrix.

        The state is the plant's, the controller's, and the last delay + 1 demands, newest first.
        """
        plant = self.plant
        controller = self.controller
        n = plant.B.shape[-1]
        plant_end = plant.A.shape[-1]
        controller_end = plant_end + controller.A.shape[-1]
        size = controller_end + n * (self.delay + 1)
        identity = np.broadcast_to(np.eye(size), (*plant.A.shape[:-2], size, size))

        # Each signal below is the matrix that gives it from the closed loop's state.
        plant_state, controller_state, demands = np.split(
            identity, [plant_end, controller_end], axis=-2
        )
        measured = self.with_last_torque(plant.C @ plant_state, demands[..., -n:, :])
        demand = controller.C @ controller_state + controller.D @ measured
        next_demands = np.concatenate([demand, demands[..., :-n, :]], axis=-2)
        arrived = next_demands[..., -n:, :]
        next_plant_state = plant.A @ plant_state + plant.B @ arrived
        next_controller_state = controller.A @ controller_state + controller.B @ measured
        return np.concatenate([next_plant_state, next_controller_state, next_demands], axis=-2)


def controller_of(sensing: StateSpace, law: StateSpace) -> StateSpace:
    """Return the sensing and the law in series.

    The outputs of `sensing` are what the law measures, and then a torque that adds to its demand.
    """
    measured_size = law.D.shape[-1]
    C_measured, C_added = np.split(sensing.C, [measured_size], axis=-2)
    D_measured, D_added = np.split(sensing.D, [measured_size], axis=-2)
    zeros = np.zeros((*sensing.A.shape[:-1], law.A.shape[-1]))
    return StateSpace(
        A=np.block([[sensing.A, zeros], [law.B @ C_measured, law.A]]),
        B=np.concatenate([sensing.B, law.B @ D_measured], axis=-2),
        C=np.concatenate([law.D @ C_measured + C_added, law.C], axis=-1),
        D=law.D @ D_measured + D_added,
    )
