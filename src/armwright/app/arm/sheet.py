"""The sheet under the arm: a DH table to type in, or the facts of any other description."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import Any

from nicegui import ui

from armwright.app.arm.table import Table
from armwright.app.parts.widgets import FIELD, box, button, labelled
from armwright.mechanics import Arm
from armwright.parsing import InputError
from armwright.runtime.limits import amount

_COLUMNS = {
    "name": "Name",
    "type": "Type",
    "theta": "θ (°)",
    "d": "d",
    "a": "a",
    "alpha": "α (°)",
    "range": "Range: from, to",
    "max_acceleration": "Acceleration",
    "reversed": "Reversed",
    "joint": "Linked to",
    "ratio": "Ratio",
    "home": "Home",
}
_WHEN_BLANK = {"range": "none", "max_acceleration": "none", "joint": "none", "ratio": "1"}
_CONVENTIONS = {"standard": "Standard DH", "modified": "Modified DH"}


class Sheet:
    """`edit` is given each change to the table, and makes it."""

    def __init__(self, table: Table, edit: Callable[[Callable[[], None]], Awaitable[None]]) -> None:
        self._table, self._edit, self._box = table, edit, box("")
        self._cells: dict[tuple[int, str], Any] = {}
        self._draw()

    def mark(self, error: InputError | None) -> str:
        """The cell that an error is about. Gives the message in the table's own terms, if any."""
        place = self._table.cell_at(error) if error else None
        for each, cell in self._cells.items():
            cell.classes("wrong" if each == place else None, remove="wrong")
        if not error or place is None or place not in self._cells:
            return ""
        fix = "Type a number, with a unit or without." if "bare number" in error.fix else error.fix
        return f"{_COLUMNS[place[1]]}, in row {place[0] + 1}: {error.problem}. {fix}"

    def _draw(self) -> None:
        table, self._cells = self._table, {}
        with self._box.clear():
            with box("dh"):
                for title in (*_COLUMNS.values(), ""):
                    ui.label(title).classes("head")
                for i in range(len(table.rows)):
                    self._draw_row(i)
            with box("bar"):
                button("Add joint", lambda: self._reshape(table.add), "add")
                chosen = str(table.document["convention"]).lower()
                ui.toggle(
                    _CONVENTIONS,
                    value=chosen if chosen in _CONVENTIONS else None,
                    on_change=lambda e: self._edit(lambda: table.set_convention(e.value)),
                ).props("dense no-caps unelevated no-wrap")
                ui.input(
                    "Tool offset: x, y, z",
                    value=table.tool,
                    on_change=lambda e: self._edit(lambda: table.move_tool(e.value)),
                ).props(f"{FIELD} debounce=600").classes("tool")
                ui.label(
                    "Lengths are in any one unit, and angles are in degrees. "
                    "In modified DH, the last link is the tool's offset."
                ).classes("soft")

    def _draw_row(self, i: int) -> None:
        for key in _COLUMNS:
            self._cells[i, key] = labelled(self._cell(i, key), f"{key} {i + 1}")
            self._cells[i, key].on_value_change(lambda e, key=key: self._change(i, key, e.value))
        remove = ui.button(
            icon="close", on_click=lambda: self._reshape(lambda: self._table.remove(i))
        )
        labelled(remove, f"Remove joint {i + 1}").props("flat dense round size=sm color=grey")

    def _cell(self, i: int, key: str) -> Any:
        text = self._table.name_of(i) if key == "name" else self._table.cell(i, key)
        if key == "type":
            kind = "prismatic" if text.lower() == "prismatic" else "revolute"
            kinds = {"revolute": "revolute", "prismatic": "slider"}
            return ui.select(kinds, value=kind).props(FIELD)
        if key == "reversed":
            return ui.checkbox(value=text.lower() in ("true", "yes", "on")).props("dense")
        blank = f"joint{i + 1}" if key == "name" else _WHEN_BLANK.get(key, "0")
        return ui.input(value=text, placeholder=blank).props(f"{FIELD} debounce=300")

    def _change(self, i: int, key: str, value: Any) -> Awaitable[None]:
        def change() -> None:
            self._table.change(i, key, value)
            for k in range(len(self._table.rows)) if key == "name" else ():
                self._cells[k, "joint"].value = self._table.cell(k, "joint")

        return self._reshape(change) if key == "type" else self._edit(change)

    def _reshape(self, change: Callable[[], None]) -> Awaitable[None]:
        def reshape() -> None:
            change()
            self._draw()

        return self._edit(reshape)


def list_joints(arm: Arm) -> None:
    with box("facts"):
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
