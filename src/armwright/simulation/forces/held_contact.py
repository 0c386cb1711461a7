"""The contact at one pose, as the linear analysis takes it: a spring that also pulls."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from armwright.controllers import Measured
from armwright.mechanics import Arm
from armwright.motion import Reference
from armwright.simulation.forces.force import Force
from armwright.type_aliases import Array, Scalar

WRENCH_SIZE = 6


class HeldContact(NamedTuple):
    """The wrench on the tool near a pose. In free space, all of its numbers are zero.

    Attributes:
        q: The pose.
        press: The force with which the law is asked to press there.
        wrench: What the force sensor reads at rest there.
        probe: What is added to that reading for the few ticks in which the law is linearised.
        stiffness: How the wrench falls as each joint moves, with a column for each joint.
        damping: How it falls with each joint's velocity.
    """

    q: Array
    press: Array
    wrench: Array
    probe: Array
    stiffness: Array
    damping: Array

    @classmethod
    def size(cls, joints: int) -> int:
        """Return how many numbers it has."""
        return joints + 3 + WRENCH_SIZE * (2 + 2 * joints)

    @classmethod
    def from_numbers(cls, numbers: Array, joints: int) -> HeldContact:
        """Return views of a row of numbers, or of each of many rows."""
        ends = np.cumsum([joints, 3, WRENCH_SIZE, WRENCH_SIZE, WRENCH_SIZE * joints])
        q, press, wrench, probe, stiffness, damping = np.split(numbers, ends, axis=-1)
        shape = (*numbers.shape[:-1], WRENCH_SIZE, joints)
        return cls(q, press, wrench, probe, stiffness.reshape(shape), damping.reshape(shape))

    def change(self, q: Array, qd: Array) -> Array:
        """Return how far the wrench differs from that at rest, with the links in this motion."""
        return -(self.stiffness @ (q - self.q) + self.damping @ qd)


def in_contact(
    contact: HeldContact | None, measured: Measured, reference: Reference, is_probed: Scalar = False
) -> tuple[Measured, Reference]:
    """Return a law's arguments with the wrench and the press of a contact, if there is one."""
    if contact is None:
        return measured, reference
    wrench = contact.wrench + np.where(is_probed, contact.probe, 0.0)
    return measured._replace(wrench=wrench), reference._replace(press=contact.press)


class HeldContactForce(Force):
    """A `HeldContact` as a torque on the links. At rest, the surface just balances `press`."""

    acts_on = "links"

    def __init__(self, arm: Arm, contact: HeldContact) -> None:
        self._arm = arm
        self._contact = contact

    def load(self, position: Array, velocity: Array) -> Array:
        contact = self._contact
        jacobian = self._arm.jacobian(position)
        return contact.press @ jacobian[:3] - contact.change(position, velocity) @ jacobian

    def stiffness(self) -> Array:
        """It declares no slopes, since the step is short enough for the contact to be explicit."""
        return np.diag(np.zeros(len(self._arm.joint_names)))

    def viscous_damping(self) -> Array:
        return self.stiffness()
