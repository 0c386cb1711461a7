"""The editor of a DH table, below the 3D view."""

from __future__ import annotations

from collections.abc import Callable

from nicegui import ui

from armwright.app.arm.dh_table import Cell, DHTable
from armwright.app.arm.table_file import TableFile
from armwright.app.components.widgets import (
    FIELD_PROPS,
    FIRST_CLICK_ONLY,
    box,
    button,
    labelled,
    preserve_typing,
)
from armwright.errors import InputError, quoted
from armwright.parsing.units import UnitError

_GEOMETRY = {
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
_MASSES = {
    "mass": "Mass (kg)",
    "com": "Centre of mass: x, y, z (m)",
    "inertia": "Inertia: xx, yy, zz and optionally xy, xz, yz (kg m²)",
    "max_torque": "Torque or force limit (N m, N)",
}
_COLUMNS = {"name": "Name"} | _GEOMETRY | _MASSES
_PLACEHOLDERS = dict.fromkeys(("range", "max_acceleration", "joint", "mass", "max_torque"), "none")
_PLACEHOLDERS |= {"ratio": "1", "com": "0, 0, 0", "inertia": "0, 0, 0", "home": ""}
_CONVENTIONS = {"standard": "Standard DH", "modified": "Modified DH"}
_TYPES = {"revolute": "revolute", "prismatic": "slider"}
_HINTS = {
    "geometry": "Lengths are in any one unit, and angles are in degrees. "
    "In modified DH, the last link is the tool's offset.",
    "masses": "Dynamics needs a mass for every link, and takes all bare lengths as metres. The "
    "centre is in the link's DH frame, which standard DH puts at its far end. The inertia is about "
    "that centre.",
}
_TOGGLE_PROPS = "dense no-caps unelevated no-wrap"

Field = ui.input | ui.select | ui.checkbox | ui.toggle

# The fields above the table are cells too, in no joint's row.
_NO_ROW = -1
_CONVENTION = Cell(_NO_ROW, "convention")
_TOOL = Cell(_NO_ROW, "tool")


class DHEditor:
    """A grid of fields for a DH table, with Undo and Redo. Each change is saved at once.

    Args:
        file: The file that the changes go to.
        table: What the file holds now.
        on_change: Is called after each change to the file.
        on_refusal: Is called with the reason why a change was not made.
    """

    def __init__(
        self,
        file: TableFile,
        table: DHTable,
        on_change: Callable[[], object],
        on_refusal: Callable[[InputError], None],
    ) -> None:
        self.file = file
        self._table = table
        self._on_change = on_change
        self._on_refusal = on_refusal
        self._fields: dict[Cell, Field] = {}
        self._unsaved: set[Cell] = set()
        self._is_filling = False
        with box("stack showing-geometry") as self._box:
            self._build_bar()
            with box("dh-scroll"):
                self._grid = box("dh")
            for group, hint in _HINTS.items():
                ui.label(hint).classes(f"soft of-{group}")
            self._note = ui.label().classes("note").props("role=status")
        self._draw_rows()
        self.show(table)

    def show(self, table: DHTable, typed_in: Cell | None = None) -> None:
        """Update the cells. Only those that changed are set, so typing is not lost."""
        old = self._table
        self._table = table
        if len(table.names) != len(old.names):
            self._draw_rows()
        self._is_filling = True
        for cell, field in self._fields.items():
            value = _value_of(table, cell)
            has_changed = cell.row < len(old.names) and value != _value_of(old, cell)
            if cell != typed_in and (has_changed or cell in self._unsaved):
                field.value = value
            if isinstance(field, ui.input):
                self._preserve_typing(cell, field)
        self._is_filling = False
        self._unsaved.clear()
        self._undo.enabled = self.file.can_undo
        self._redo.enabled = self.file.can_redo
        # The style sheet sizes these two columns by their longest names.
        leaders = [table.cell(i, "joint") for i in range(len(table.names))]
        for variable, names in (("--name", table.names), ("--leader", leaders)):
            self._grid.style(f"{variable}: {max(map(len, names), default=0)}")

    def mark(self, error: InputError | None) -> str:
        """Mark the cell that an error is about, and return the message in the table's terms.

        The message is empty if the error is about no cell.
        """
        cell = self._table.cell_at(error) if error else None
        for each, field in self._fields.items():
            field.classes("wrong" if each == cell else None, remove="wrong")
        if error is None or cell is None or cell not in self._fields:
            return ""
        row, key = cell
        fix = error.fix
        # A `UnitError`'s advice is wrong here, where bare angles are degrees.
        if isinstance(error, UnitError):
            fix = "Type a number, with a unit or without."
        if key == "mass" and not self._table.cell(row, key):
            fix = "Type one, or clear the centre of mass and the inertia too."
        return f"{_COLUMNS[key]}, in row {row + 1}: {error.problem}. {fix}"

    def _build_bar(self) -> None:
        with box("bar"):
            groups = {"geometry": "Geometry", "masses": "Masses"}
            group = ui.toggle(groups, value="geometry").props(_TOGGLE_PROPS)
            group.on_value_change(
                lambda: self._box.classes(
                    f"showing-{group.value}", remove="showing-geometry showing-masses"
                )
            )
            button("Add joint", self._add, "add")
            self._undo = button("Undo", self._on_undo, "undo")
            self._redo = button("Redo", self._on_redo, "redo")
            box("grow")
            convention = ui.toggle(_CONVENTIONS, value=_value_of(self._table, _CONVENTION))
            self._watch(_CONVENTION, convention.props(_TOGGLE_PROPS))
            tool = ui.input("Tool offset: x, y, z", value=self._table.tool_offset)
            self._watch(_TOOL, tool.props(f"{FIELD_PROPS} debounce=600").classes("tool"))

    def _draw_rows(self) -> None:
        self._fields = {cell: self._fields[cell] for cell in (_CONVENTION, _TOOL)}
        with self._grid.clear():
            for key, title in _COLUMNS.items():
                ui.label(title).classes(f"head {_css_classes(key)}")
            ui.label()
            for i in range(len(self._table.names)):
                for key in _COLUMNS:
                    field = labelled(self._make_field(i, key), f"{key} {i + 1}")
                    self._watch(Cell(i, key), field.classes(_css_classes(key)))
                remove = ui.button(icon="close").props("flat dense round size=sm color=grey")
                # After a removal, another row's × lies under the pointer.
                remove.on("click", lambda i=i: self._remove(i), js_handler=FIRST_CLICK_ONLY)
                labelled(remove, f"Remove joint {i + 1}")

    def _make_field(self, i: int, key: str) -> Field:
        value = _value_of(self._table, Cell(i, key))
        if key == "type":
            return ui.select(_TYPES, value=value).props(FIELD_PROPS)
        if key == "reversed":
            return ui.checkbox(value=bool(value)).props("dense")
        blank = f"joint{i + 1}" if key == "name" else _PLACEHOLDERS.get(key, "0")
        return ui.input(value=str(value), placeholder=blank).props(f"{FIELD_PROPS} debounce=300")

    def _watch(self, cell: Cell, field: Field) -> None:
        """Register a cell's field, and save the cell whenever the field changes."""
        self._fields[cell] = field
        field.on_value_change(lambda: self._save(cell, field))
        if isinstance(field, ui.input):
            field.on("focus", self.file.end_step, args=[])

    def _preserve_typing(self, cell: Cell, field: ui.input) -> None:
        """Have the browser keep a cell's typed text until the app has received it.

        The cell is identified by its joint's name, so that the text never appears in another
        joint's row.
        """
        row, key = cell
        if cell == _TOOL:
            place = "the tool offset"
        elif key == "name":
            place = f"row {row + 1}, Name"
        else:
            place = f"{self._table.names[row]}, {_COLUMNS[key].partition(':')[0]}"
        preserve_typing(field, f"{self.file.name}: {place}")

    def _save(self, cell: Cell, field: Field) -> None:
        """Write a field's value to the file, and tell the user of any side effect."""
        if self._is_filling:
            return
        row, key = cell
        text = str(field.value or "")
        notes = []

        def edit(table: DHTable) -> None:
            i = row if row == _NO_ROW else self._current_row(table, row)
            if _value_of(table, Cell(i, key)) != _value_of(self._table, cell):
                self.file.keep_version()
                notes.append("That cell had just changed elsewhere. Undo brings that value back.")
            if cell == _CONVENTION:
                table.set_convention(text)
                notes.append("The table keeps its numbers, which now describe another arm.")
            elif cell == _TOOL:
                table.set_tool_offset(text)
            else:
                table.change(i, key, text)
            if table.dropped:
                dropped = ", ".join(table.dropped)
                notes.append(f"That dropped the joint's {dropped}. Undo brings it all back.")

        if not isinstance(field, ui.input):
            self.file.end_step()
        what = f"the {key}" if row == _NO_ROW else f"{_COLUMNS[key]} in row {row + 1}"
        if self._change(f"the change to {what}", edit, cell):
            self._note.text = " ".join(notes)
        else:
            self._unsaved.add(cell)
            field.classes("wrong")

    def _add(self) -> None:
        self.file.end_step()
        self._change("the adding of a joint", DHTable.add)

    def _remove(self, row: int) -> None:
        def edit(table: DHTable) -> None:
            table.remove(self._current_row(table, row))

        name = quoted(self._table.names[row])
        self.file.end_step()
        if self._change(f"the removal of {name}", edit):
            self._note.text = f"Removed the joint {name}. Undo brings it back, with all its data."

    def _current_row(self, table: DHTable, row: int) -> int:
        """Return a displayed joint's row in the file, which may have just changed."""
        name = self._table.names[row]
        if row < len(table.names) and table.names[row] == name:
            return row
        if name in table.names:
            return table.names.index(name)
        problem = f"The joint {quoted(name)} has just been renamed or removed elsewhere"
        raise InputError(problem, "Make your change again.")

    def _change(self, what: str, edit: Callable[[DHTable], None], cell: Cell | None = None) -> bool:
        """Apply an edit to the file and show the result. Return whether it was made."""
        self._note.text = ""
        try:
            table = self.file.change(what, edit)
        except InputError as error:
            self._on_refusal(error)
            return False
        self.show(table, typed_in=cell)
        self._on_change()
        return True

    def _on_undo(self) -> None:
        if self.file.can_undo:
            self._undo_or_redo(self.file.undo, "Undid")

    def _on_redo(self) -> None:
        if self.file.can_redo:
            self._undo_or_redo(self.file.redo, "Redid")

    def _undo_or_redo(self, step: Callable[[], str], verb: str) -> None:
        self._note.text = ""
        try:
            self._note.text = f"{verb} {step()}."
            self.show(self.file.read() or self._table)
        except InputError as error:
            self._on_refusal(error)
        else:
            self._on_change()


def _value_of(table: DHTable, cell: Cell) -> str | bool | None:
    """Return what a cell's field should hold."""
    row, key = cell
    if cell == _CONVENTION:
        return table.convention if table.convention in _CONVENTIONS else None
    if cell == _TOOL:
        return table.tool_offset
    text = table.cell(row, key)
    if key == "type":
        return text if text in _TYPES else None
    if key == "reversed":
        return text.lower() in ("true", "yes", "on")
    return text


def _css_classes(key: str) -> str:
    if key == "name":
        return "joint-name"
    if key == "joint":
        return "joint-name of-geometry"
    return "of-masses" if key in _MASSES else "of-geometry"
