"""A read-only list of joints, for an arm whose description is not a DH table."""

from __future__ import annotations

import math

from nicegui import ui

from armwright.app.components.widgets import box
from armwright.mechanics import Arm
from armwright.runtime.limits import format_position


def list_joints(arm: Arm) -> None:
    """Show each joint's name, type and limits."""
    with box("joint-list"):
        for title in ("Joint", "Type", "Range", "Velocity", "Acceleration", "Torque or force"):
            ui.label(title).classes("head")
        for j, name in enumerate(arm.joint_names):
            ui.label(name)
            ui.label(arm.joint_types[j])
            _show_limits(arm, j)


def _show_limits(arm: Arm, j: int) -> None:
    low, high = arm.range[j]
    velocity = arm.max_velocity[j]
    acceleration = arm.max_acceleration[j]
    torque = arm.max_torque[j]
    torque_unit = "N m" if arm.joint_types[j] == "revolute" else "N"
    _show_limit(f"{format_position(arm, j, low)} to {format_position(arm, j, high)}", low, high)
    _show_limit(f"{format_position(arm, j, velocity)}/s", velocity)
    _show_limit(f"{format_position(arm, j, acceleration)}/s²", acceleration)
    _show_limit(f"{torque:g} {torque_unit}", torque)


def _show_limit(text: str, *values: float) -> None:
    """Show a limit's text, or a dash if any of its values is infinite."""
    is_unlimited = any(math.isinf(value) for value in values)
    ui.label("-" if is_unlimited else text)
