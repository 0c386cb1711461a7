"""The list of all that a program can use: the robot's calls, the matrix syntax and the maths."""

from __future__ import annotations

import functools

from nicegui import ui

from armwright.app.components.widgets import button
from armwright.lab.reference import SECTIONS, Entry

_HINT = "Scroll on for the matrix syntax, the maths and Python. Click an entry to copy its example."


def calls_menu() -> None:
    """Create the Calls button and its menu. A click on an entry copies its example."""
    with button("Calls", icon="help_outline"):
        menu = ui.menu().props("auto-close").classes("calls")
    with menu:
        ui.label(_HINT).classes("soft hint")
        for section in SECTIONS:
            with ui.element("section"):
                ui.label(section.title).classes("heading")
                for entry in section.entries:
                    _item(entry)


def _item(entry: Entry) -> None:
    example = f"{entry.example}  gives  {entry.result}" if entry.result else entry.example
    with ui.item(on_click=functools.partial(_copy, entry.example)).props("dense"):
        ui.label(entry.form).classes("form")
        ui.label(entry.meaning)
        ui.label(example).classes("example")


def _copy(text: str) -> None:
    ui.clipboard.write(text)
    ui.notify(f"Copied {text}")
