"""Discrete linear systems, alone or stacked along their first axes, and the loop that they form."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from armwright.type_aliases import Array


class System(NamedTuple):
    """x' = A x + B u and y = C x + D u."""

    A: Array
    B: Array
    C: Array
    D: Array

    @classmethod
    def of_jacobian(cls, jacobian: Array, states: int) -> System:
        """From the derivative of (x', y) by (x, u)."""
        top, bottom = np.split(jacobian, [states], axis=-2)
        return cls(*np.split(top, [states], axis=-1), *np.split(bottom, [states], axis=-1))

    def rows(self, index: Any) -> System:
        return System(*(matrix[index] for matrix in self))

    def pulse_response(self, ticks: int) -> Array:
        """D, C B, C A B and so on, along a new first axis."""
        response = [self.D]
        state = self.B
        for _ in range(ticks - 1):
            response.append(self.C @ state)
            state = self.A @ state
        return np.array(response)

    def gain_at(self, z: float) -> Array:
        """From the inputs to the outputs, for inputs that grow by this factor on each tick."""
        return self.C @ np.linalg.solve(z * np.eye(self.A.shape[-1]) - self.A, self.B) + self.D

    def without_constants(self) -> System:
        """Only the states that the inputs can move and the outputs can feel.

        A clock, or a sum kept for the record, is no part of a loop. In a stack, a state that only
        some of the systems need is set to zero in the others.
        """
        A, B, C, D = self
        links = A != 0
        moved = np.asarray(B.any(axis=-1))
        felt = np.asarray(C.any(axis=-2))
        count = -1
        while count < moved.sum() + felt.sum():
            count = moved.sum() + felt.sum()
            moved = moved | (links & moved[..., None, :]).any(axis=-1)
            felt = felt | (links & felt[..., :, None]).any(axis=-2)
        needed = np.asarray(moved & felt)
        kept = needed.any(axis=tuple(range(needed.ndim - 1)))
        A = A * needed[..., :, None] * needed[..., None, :]
        B = B * needed[..., :, None]
        C = C * needed[..., None, :]
        return System(A[..., kept, :][..., kept], B[..., kept, :], C[..., kept], D)


class FrozenLoop(NamedTuple):
    """The plant takes the torque to the sensed position and velocity. The controller takes those
    and the last tick's torque to the demand, `delay` ticks early."""

    plant: System
    controller: System
    delay: int
    period: float

    def rows(self, index: Any) -> FrozenLoop:
        return self._replace(plant=self.plant.rows(index), controller=self.controller.rows(index))

    def closed(self) -> Array:
        """The state is the plant's, the controller's, and the last delay + 1 demands."""
        Ap, Bp, Cp, _ = self.plant
        Ac, Bc, Cc, Dc = self.controller
        n = Bp.shape[-1]
        edges = np.cumsum([Ap.shape[-1], Ac.shape[-1]])
        size = edges[1] + n * (self.delay + 1)
        identity = np.broadcast_to(np.eye(size), (*Ap.shape[:-2], size, size))
        x, c, demands = np.split(identity, edges, axis=-2)
        seen = np.concatenate([Cp @ x, demands[..., -n:, :]], axis=-2)
        demands = np.concatenate([Cc @ c + Dc @ seen, demands[..., :-n, :]], axis=-2)
        torque = demands[..., -n:, :]
        return np.concatenate([Ap @ x + Bp @ torque, Ac @ c + Bc @ seen, demands], axis=-2)


def controller_of(sensing: System, law: System) -> System:
    """The law behind its sensors. These give what the law measures, and then a torque to add."""
    measured = law.D.shape[-1]
    Cm, Ca = np.split(sensing.C, [measured], axis=-2)
    Dm, Da = np.split(sensing.D, [measured], axis=-2)
    unseen = np.zeros((*sensing.A.shape[:-1], law.A.shape[-1]))
    return System(
        np.block([[sensing.A, unseen], [law.B @ Cm, law.A]]),
        np.concatenate([sensing.B, law.B @ Dm], axis=-2),
        np.concatenate([law.D @ Cm + Ca, law.C], axis=-1),
        law.D @ Dm + Da,
    )
