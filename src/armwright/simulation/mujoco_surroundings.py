"""External forces and the tip's contact, on the degrees of freedom of an arm's MuJoCo model."""

from __future__ import annotations

import mujoco
import numpy as np

from armwright.compiler.nests import refill
from armwright.mechanics.arm import description_of
from armwright.simulation.forces.surroundings import Surroundings
from armwright.simulation.forces.tip_contact import ContactState, Touch
from armwright.simulation.mujoco_model import body_name
from armwright.type_aliases import Array, Scalar


class MujocoSurroundings:
    """Does for MuJoCo what `WorldForce` does natively, with MuJoCo's own poses and Jacobians.

    Args:
        surroundings: The external forces and the surfaces, with plain numbers.
        model: The arm's model.
    """

    def __init__(self, surroundings: Surroundings, model: mujoco.MjModel) -> None:
        arm = surroundings.arm
        contact = surroundings.initial_contact(np.zeros(len(arm.joint_names)))
        self._layout = surroundings.during(t=0.0, h=1.0, contact=contact)
        self._model = model
        self._tip = surroundings.tip
        self._tool = model.body(body_name(description_of(arm).tool)).id
        self._bodies = {frame: model.body(body_name(frame)).id for frame in self._layout.pushes}
        self._pushes: dict[int, Array] = {}
        self._contact: ContactState | None = None

    def begin_step(self, numbers: Array) -> None:
        """Take the `StepSurroundings` of the next step, flattened."""
        now = refill(self._layout, numbers)
        self._pushes = {self._bodies[frame]: _plain(push) for frame, push in now.pushes.items()}
        if now.contact is not None:
            touches = [Touch._make(map(_plain, touch)) for touch in now.contact.touches]
            self._contact = ContactState(_plain(now.contact.X_WT), touches)

    def force(self, data: mujoco.MjData) -> Array:
        """Return the force on each degree of freedom, at any stage of that step."""
        force = np.zeros(self._model.nv)
        for body, wrench in self._pushes.items():
            force += wrench @ self._jacobian(data, body)
        if self._contact is not None:
            X_WT = np.eye(4)
            X_WT[:3, :3] = data.xmat[self._tool].reshape(3, 3)
            X_WT[:3, 3] = data.xpos[self._tool]
            jacobian = self._jacobian(data, self._tool)
            force += self._tip.moved(self._contact, X_WT, jacobian @ data.qvel).wrench @ jacobian
        return force

    def _jacobian(self, data: mujoco.MjData, body: int) -> Array:
        """Return that of a body's origin, which is its link's, in the rows of `Arm.jacobian`."""
        jacobian = np.empty((6, self._model.nv))
        mujoco.mj_jacBody(self._model, data, jacobian[:3], jacobian[3:], body)
        return jacobian


def _plain(values: Scalar) -> Array:
    """Return floats. `refill` gives arrays that could take traced values, and those are slow."""
    return np.array(values, dtype=np.float64)
