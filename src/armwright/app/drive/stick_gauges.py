"""The joystick's mapping and readings, as bars."""

from __future__ import annotations

from nicegui import ui

from armwright.app.components.widgets import box
from armwright.app.drive.gauges import Bar
from armwright.runtime import Config, Status
from armwright.runtime.joystick.control import Control, button_term
from armwright.runtime.joystick.device_fit import fit
from armwright.runtime.joystick.layout import Layout
from armwright.runtime.joystick.mapping import Mapping
from armwright.runtime.signals import joystick_reading_of


class StickGauges:
    """The joystick's mapping, with what each control reads.

    Once a device is in use, the mapping is shown as it was fitted to that device.
    """

    def __init__(self, config: Config) -> None:
        self._mapping = config.joystick
        self._layout: Layout | None = None
        self._rows: list[tuple[Control, Bar]] = []
        if self._mapping is None:
            ui.label("This file has `joystick: none`.").classes("soft")
            return
        self._box = box("mapping")
        self._draw(self._mapping)

    def show(self, status: Status) -> None:
        """Move each bar to what its control reads. A bar runs from the middle, which is zero."""
        reading = joystick_reading_of(status)
        if self._mapping and reading and reading.layout and reading.layout != self._layout:
            self._layout = reading.layout
            self._draw(fit(self._mapping, reading.layout).mapping)
        for control, bar in self._rows:
            value = control.value(reading) if reading else 0
            bar.show(0.5, 0.5 + value / 2)

    def _draw(self, mapping: Mapping) -> None:
        self._rows = []
        self._box.clear()
        with self._box:
            for title, controls in _groups(mapping).items():
                if controls:
                    ui.label(title).classes("head whole")
                for name, control in controls.items():
                    ui.label(name)
                    ui.label(str(control) or "not used").classes("soft")
                    self._rows.append((control, Bar()))


def _groups(mapping: Mapping) -> dict[str, dict[str, Control]]:
    """Return the controls by their labels, under the title of each group."""
    buttons = {role.replace("_", " "): _button(index) for role, index in mapping.buttons.items()}
    if isinstance(mapping.speed, Control):
        buttons["speed"] = mapping.speed
    if mapping.gripper.terms:
        buttons["gripper"] = mapping.gripper
    return {
        "Buttons": buttons,
        "Stored poses": {pose: _button(index) for pose, index in mapping.poses.items()},
        "Joint mode": mapping.joints,
        "End-effector mode": mapping.end_effector,
    }


def _button(index: int) -> Control:
    return Control((button_term(index),))
