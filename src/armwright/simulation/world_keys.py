"""The dotted keys of the numbers of obstacles and of external forces, which a batch may vary.

They are "obstacles.panel.xyz", "obstacles.panel.contact.stiffness" and "plant.forces.1.force". An
obstacle goes by its name, and a force by its number from 1.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from armwright.description.obstacles import Obstacle
from armwright.parsing import units
from armwright.settings.parameter import Parameter
from armwright.simulation.plant import ExternalForce

OBSTACLES = "obstacles."
FORCES = "plant.forces."

_POSITION = Parameter(unit=units.LENGTH, per_axis=True, sign="any")
_PLACED_BY_XYZ = ("box", "plane", "sphere")
_OF_A_CONTACT = {
    "stiffness": Parameter(unit=units.STIFFNESS, sign="positive", hardest_at="greatest"),
    "damping": Parameter(unit=units.DAMPING, hardest_at="greatest"),
    "friction": Parameter(unit=units.NUMBER, off_at=0.0),
}
_OF_A_FORCE = {
    "force": Parameter(unit=units.FORCE, per_axis=True, sign="any", off_at=0.0),
    "torque": Parameter(unit=units.TORQUE, per_axis=True, sign="any", off_at=0.0),
    "from": Parameter(unit=units.TIME),
    "to": Parameter(unit=units.TIME),
}
_FIELDS_OF_A_FORCE = {"from": "start", "to": "end"}


def is_world_key(key: str) -> bool:
    """Return whether a dotted key is an obstacle's or an external force's."""
    return key.startswith((OBSTACLES, FORCES))


def is_position_key(key: str) -> bool:
    """Return whether a dotted key is an obstacle's position."""
    return key.startswith(OBSTACLES) and key.endswith(".xyz")


def world_parameters(
    obstacles: Sequence[Obstacle], forces: Sequence[ExternalForce]
) -> dict[str, Parameter]:
    """Return the declaration of each number that these have."""
    declared = {}
    for obstacle in obstacles:
        prefix = OBSTACLES + obstacle.name
        if obstacle.shape.type in _PLACED_BY_XYZ:
            declared[f"{prefix}.xyz"] = _POSITION
        if obstacle.contact is not None:
            declared |= {f"{prefix}.contact.{name}": each for name, each in _OF_A_CONTACT.items()}
    for number in range(1, len(forces) + 1):
        declared |= {f"{FORCES}{number}.{name}": each for name, each in _OF_A_FORCE.items()}
    return declared


def obstacle_value(obstacles: Sequence[Obstacle], key: str) -> object:
    """Return the number of an obstacle that a key names."""
    index, name = _obstacle_and_number(obstacles, key)
    obstacle = obstacles[index]
    return obstacle.position if name == "xyz" else getattr(obstacle.contact, name)


def with_obstacle_value(
    obstacles: Sequence[Obstacle], key: str, value: object
) -> tuple[Obstacle, ...]:
    """Return the obstacles with another value at a key. A shape stands for any value."""
    index, name = _obstacle_and_number(obstacles, key)
    obstacle = obstacles[index]
    if name != "xyz":
        obstacle = replace(obstacle, contact=replace(obstacle.contact, **{name: value}))  # type: ignore[type-var]
    elif isinstance(value, np.ndarray):
        obstacle = obstacle.moved_to(value)
    else:
        obstacle = replace(obstacle, varied_position=value)  # type: ignore[arg-type]
    return (*obstacles[:index], obstacle, *obstacles[index + 1 :])


def force_value(forces: Sequence[ExternalForce], key: str) -> object:
    """Return the number of an external force that a key names."""
    index, field = _force_and_field(key)
    return getattr(forces[index], field)


def with_force_value(
    forces: Sequence[ExternalForce], key: str, value: object
) -> tuple[ExternalForce, ...]:
    """Return the external forces with another value at a key."""
    index, field = _force_and_field(key)
    return (*forces[:index], replace(forces[index], **{field: value}), *forces[index + 1 :])  # type: ignore[arg-type]


def _obstacle_and_number(obstacles: Sequence[Obstacle], key: str) -> tuple[int, str]:
    owner, _, number = key.removeprefix(OBSTACLES).rpartition(".")
    name = owner if number == "xyz" else owner.removesuffix(".contact")
    return [obstacle.name for obstacle in obstacles].index(name), number


def _force_and_field(key: str) -> tuple[int, str]:
    number, _, name = key.removeprefix(FORCES).partition(".")
    return int(number) - 1, _FIELDS_OF_A_FORCE.get(name, name)
