"""All that the world does to the arm: the study's external forces, and the surfaces' contact."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from armwright.mechanics import Arm
from armwright.mechanics.arm import description_of, model_of
from armwright.mechanics.obstacles.solids import tool_links
from armwright.motion.job_reference import EDGE
from armwright.simulation.forces.force import Force
from armwright.simulation.forces.tip_contact import ContactState, TipContact
from armwright.simulation.plant import ExternalForce
from armwright.simulation.setup import Setup
from armwright.type_aliases import Array, Scalar


class StepSurroundings(NamedTuple):
    """What is known of the world as a step of the integrator begins.

    Attributes:
        pushes: The mean wrench during the step on each frame that is pushed, by the frame's name.
        contact: The tip's state, or None if there is no surface.
    """

    pushes: Mapping[str, Array]
    contact: ContactState | None


class Surroundings:
    """The external forces and the surfaces of a setup, on plain or traced numbers.

    Attributes:
        arm: The true arm, of which only the geometry counts.
        tip: The contact with the surfaces.
    """

    def __init__(self, setup: Setup) -> None:
        self.arm = setup.true_arm()
        self.tip = TipContact(setup.surfaces, description_of(setup.arm).tool_radius)
        self._forces = setup.plant.forces
        self._beyond_the_sensor = tool_links(model_of(setup.arm).tree)

    def __bool__(self) -> bool:
        return bool(self._forces or self.tip.surfaces)

    def initial_contact(self, q: Array) -> ContactState | None:
        """Return the tip's state with the links at rest at q."""
        return self.tip.at_rest(self.arm.pose(q)) if self.tip.surfaces else None

    def contact_after(
        self, before: ContactState | None, q: Array, qd: Array
    ) -> ContactState | None:
        """Return the tip's state once the links have reached this motion."""
        if before is None:
            return None
        return self.tip.moved(before, self.arm.pose(q), self.arm.jacobian(q) @ qd)

    def during(self, t: Scalar, h: Scalar, contact: ContactState | None) -> StepSurroundings:
        """Return the world in a step of h seconds. A force keeps its impulse, whenever it acts."""
        pushes: dict[str, Array] = {}
        for force in self._forces:
            share = np.clip((t + h - force.start) / h, 0.0, 1.0)
            if force.end is not None:
                share = share - np.clip((t + h - force.end) / h, 0.0, 1.0)
            frame = str(force.frame)
            pushes[frame] = pushes.get(frame, 0.0) + share * _wrench_of(force)
        return StepSurroundings(pushes, contact)

    def wrench_at_the_tool(self, t: Scalar, q: Array, contact: ContactState | None) -> Array:
        """Return what an exact sensor reads. It feels no force on the links behind the tool."""
        wrench = np.zeros(6) if contact is None else contact.wrench
        for force in self._forces:
            if force.frame not in self._beyond_the_sensor:
                continue
            acts = t >= force.start - EDGE
            if force.end is not None:
                acts = np.logical_and(acts, t < force.end - EDGE)
            own = _wrench_of(force)
            lever = self.arm.pose(q, force.frame)[:3, 3] - self.arm.pose(q)[:3, 3]
            about_the_tool = np.concatenate([own[:3], own[3:] + np.cross(lever, own[:3])])
            wrench = wrench + np.where(acts, about_the_tool, 0.0)
        return wrench


class WorldForce(Force):
    """The surroundings during one step of the integrator, as a torque on the links.

    It declares no slopes. The step is short enough for its springs and dampers to be explicit.
    """

    acts_on = "links"

    def __init__(self, surroundings: Surroundings, now: StepSurroundings) -> None:
        self.now = now
        self._surroundings = surroundings
        self._arm: Arm = surroundings.arm

    def load(self, position: Array, velocity: Array) -> Array:
        torque = 0 * position
        for frame, wrench in self.now.pushes.items():
            torque = torque + wrench @ self._arm.jacobian(position, frame)
        contact = self._surroundings.contact_after(self.now.contact, position, velocity)
        if contact is not None:
            torque = torque + contact.wrench @ self._arm.jacobian(position)
        return -torque

    def stiffness(self) -> Array:
        return np.diag(np.zeros(len(self._arm.joint_names)))

    def viscous_damping(self) -> Array:
        return self.stiffness()


def _wrench_of(force: ExternalForce) -> Array:
    return np.concatenate([np.asanyarray(force.force), np.asanyarray(force.torque)])
