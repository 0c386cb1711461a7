"""The calls for a program in Python: `from armwright.lab.program import *`, or by name.

Vectors are 1-D NumPy arrays. Run the program with `armwright paint`, or in the app.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from armwright.lab.calls import SIZES
from armwright.type_aliases import Array

if TYPE_CHECKING:
    from armwright.lab.robot import Robot

__all__ = [
    "LARGE",
    "MEDIUM",
    "SMALL",
    "finish",
    "gun_off",
    "gun_on",
    "joint_positions",
    "joint_velocities",
    "on_tick",
    "queue_velocity_polynomials",
    "set_flow",
    "set_joint_velocities",
    "set_nozzle",
    "tick_period",
    "time",
    "tip_pose",
    "tip_position",
    "tip_velocity",
]

SMALL, MEDIUM, LARGE = SIZES.values()
_running: list[Robot] = []


def _robot() -> Robot:
    if not _running:
        raise SystemExit(
            "This is a program for the painting lab. Run it with: armwright paint FILE"
        )
    return _running[0]


def joint_positions() -> Array:
    return _robot().joint_positions()


def joint_velocities() -> Array:
    return _robot().joint_velocities()


def tip_position() -> Array:
    return _robot().tip_position()


def tip_velocity() -> Array:
    return _robot().tip_velocity()


def tip_pose() -> Array:
    return _robot().tip_pose()


def time() -> float:
    return _robot().time()


def tick_period() -> float:
    return _robot().tick_period()


def set_joint_velocities(v: ArrayLike) -> None:
    _robot().set_joint_velocities(v)


def queue_velocity_polynomials(P: ArrayLike, duration: float) -> None:
    _robot().queue_velocity_polynomials(P, duration)


def on_tick(function: Callable[[], object]) -> Callable[[], object]:
    """Gives the function back, so it serves as a decorator too."""
    _robot().on_tick(function)
    return function


def finish() -> None:
    _robot().finish()


def gun_on() -> None:
    _robot().gun_on()


def gun_off() -> None:
    _robot().gun_off()


def set_flow(f: float) -> None:
    _robot().set_flow(f)


def set_nozzle(height: int, width: int) -> None:
    _robot().set_nozzle(height, width)
