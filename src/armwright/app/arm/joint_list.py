"""The joints of a description that is not a DH table."""

from __future__ import annotations

from nicegui import ui

from armwright.app.components.widgets import box
from armwright.mechanics import Arm
from armwright.runtime.limits import amount


def list_joints(arm: Arm) -> None:
    with box("joint-list"):
        for title in ("Joint", "Type", "Range", "Velocity", "Acceleration", "Torque or force"):
            ui.label(title).classes("head")
        for j, (name, kind) in enumerate(zip(arm.joint_names, arm.joint_types, strict=True)):
            limits = (
                " to ".join(amount(arm, j, end) for end in arm.range[j]),
                f"{amount(arm, j, arm.max_velocity[j])}/s",
                f"{amount(arm, j, arm.max_acceleration[j])}/s²",
                f"{arm.max_torque[j]:g} {'N m' if kind == 'revolute' else 'N'}",
            )
            for text in (name, kind, *("-" if "inf" in limit else limit for limit in limits)):
                ui.label(text)
