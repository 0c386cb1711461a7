"""The linear model of the tip's contact at one pose."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from armwright.compiler.arrays import traced
from armwright.compiler.kernel import Kernel
from armwright.compiler.nests import flatten
from armwright.compiler.program import Program
from armwright.description.obstacles import Obstacle
from armwright.mechanics.arm import description_of
from armwright.simulation.forces.held_contact import WRENCH_SIZE, HeldContact
from armwright.simulation.forces.surface import nearest_on
from armwright.simulation.setup import Setup
from armwright.type_aliases import Array, Scalar

_TOUCHING = 1e-9  # A gap, in metres.
_LEAST_SLIDING_SPEED = 1e-4  # In m/s.
_LEAST_FACING = 0.01  # The cosine from which a surface faces a press.


class _Spring(NamedTuple):
    """One surface at the pose. If the tip does not touch it, all of this is zero.

    Attributes:
        stiffness: In N/m.
        damping: In N s/m.
        normal: The direction in which it pushes.
        depth: How far the tip is inside it, in m.
        slides: 1 if the tip slides on it, and 0 if friction holds the tip.
        response: The wrench that it takes from the tool as each joint moves, at 1 N/m.
    """

    stiffness: Scalar
    damping: Scalar
    normal: Array
    depth: Scalar
    slides: Scalar
    response: Array


def trace_held_contact(program: Program, setup: Setup) -> Kernel:
    """Return a kernel that takes a pose, the reference's velocity and the press.

    It gives the `HeldContact`, the stiffness of each surface that is touched, and whether the tip
    slides on each.
    """
    n = len(setup.arm.joint_names)
    q = program.input(n)
    reference_qd = program.input(n)
    press = program.input(3)
    springs = [_spring_of(surface, setup, q, reference_qd) for surface in setup.surfaces]

    # A tip that only slides along one surface, toward the one that it is to press on, is as free in
    # that direction as one in the air.
    facing = np.max(traced([-spring.normal @ press for spring in springs]))
    press = np.where(facing > _LEAST_FACING * np.linalg.norm(press), press, 0.0)
    force = sum(spring.stiffness * spring.depth * spring.normal for spring in springs)
    wrench = np.concatenate([np.where(np.any(press != 0), -press, force), np.zeros(3)])
    contact = HeldContact(
        q=q,
        press=press,
        wrench=wrench,
        probe=np.zeros(WRENCH_SIZE),
        stiffness=np.sum([spring.stiffness * spring.response for spring in springs], axis=0),
        damping=np.sum([spring.damping * spring.response for spring in springs], axis=0),
    )
    program.output(flatten(contact))
    program.output([spring.stiffness for spring in springs])
    program.output([spring.slides for spring in springs])
    return Kernel(program)


def _spring_of(surface: Obstacle, setup: Setup, q: Array, reference_qd: Array) -> _Spring:
    """Friction holds the tip in every direction, unless the reference moves along the surface."""
    contact = surface.contact
    assert contact is not None
    arm = setup.true_arm()
    radius = description_of(setup.arm).tool_radius
    distance, normal = nearest_on(surface, arm.pose(q)[:3, 3])
    is_touching = np.where(distance - radius < _TOUCHING, 1.0, 0.0)
    lever = -radius * normal
    jacobian = arm.jacobian(q)
    of_the_point = jacobian[:3] + np.cross(jacobian[3:], lever, axis=0)

    velocity = of_the_point @ reference_qd
    along = velocity - (normal @ velocity) * normal
    speed = np.linalg.norm(along)
    slides = np.where(np.logical_or(speed > _LEAST_SLIDING_SPEED, contact.friction == 0), 1.0, 0.0)
    heading = along / np.maximum(speed, _LEAST_SLIDING_SPEED)
    drag = -slides * contact.friction * np.outer(heading, normal)
    resistance = slides * np.outer(normal, normal) + (1 - slides) * np.eye(3) + drag
    forces = is_touching * (resistance @ of_the_point)
    return _Spring(
        stiffness=is_touching * contact.stiffness,
        damping=is_touching * contact.damping,
        normal=is_touching * normal,
        depth=is_touching * (radius - distance),
        slides=is_touching * slides,
        response=np.vstack([forces, np.cross(lever, forces, axis=0)]),
    )
