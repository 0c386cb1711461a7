"""The choice of program, and the menus that make, copy and remove programs."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from pathlib import Path

from nicegui import ui

from armwright.app.components.editor import Editor
from armwright.app.components.file_list import FileList
from armwright.app.components.file_menu import FileMenu
from armwright.app.components.widgets import FIELD_PROPS, box, menu, showing_errors
from armwright.app.drive.drive_session import DriveSession
from armwright.app.paint.calls_menu import calls_menu
from armwright.app.paint.paint_session import PaintSession
from armwright.app.workspace import Workspace
from armwright.errors import InputError
from armwright.examples.catalog import example_files
from armwright.lab.exercises import EXERCISES, exercise_of

_NEW_NAMES = {"Matrix/C": "program.mc", "Python": "program.py"}
_NEW_TEXTS = {
    "Matrix/C": "void control() {\n    finish();\n}\n\nint main() {\n    on_tick(control);\n}\n",
    "Python": (
        "from armwright.lab.program import *\n\n\n"
        "def control():\n    finish()\n\n\n"
        "on_tick(control)\n"
    ),
}


class ProgramList:
    """The list of programs and the menus beside it.

    `on_open` is called with the name of each program that is to be opened in the editor.
    """

    def __init__(
        self, workspace: Workspace, paint_session: PaintSession, on_open: Callable[[str], None]
    ) -> None:
        self._workspace = workspace
        self._paint_session = paint_session
        self._on_open = on_open
        self._examples = _example_programs()
        self.name = ""
        with box("bar programs"):
            self._choice = FileList([], label="Program", on_change=self._on_choice).props(
                FIELD_PROPS
            )
            self._choice.on("popup-show", self._list_again)
            with box("bar") as self._menus:
                menu("New", "add", _NEW_NAMES, self._new)
                titles = {name: _title(path) for name, path in self._examples.items()}
                menu("Examples", "school", titles, self.open_example)
                calls_menu()
        self._problem = ui.label().classes("problem")

    def add_file_menu(self, drive_session: DriveSession, editor: Editor) -> None:
        with self._menus:
            FileMenu(
                self._workspace,
                drive_session,
                chosen=lambda: self.name,
                choose=self.open,
                editor=editor,
                starter=self._starter,
            )

    def open_last(self) -> None:
        """Open the program that was open last. A first visit opens the first exercise."""
        name = self._workspace.opened("program")
        if name and self._workspace.has(name):
            self.open(name)
        else:
            self.open_example(EXERCISES[0].starter)

    def open(self, name: str | None) -> None:
        """Open a program afresh. Given None, open any that there is."""
        self._paint_session.reset_missing()
        name = name or next(iter(self._workspace.files("program")), None)
        if name is None:
            self.open_example(EXERCISES[0].starter)
            return
        self.name = name
        self._problem.text = ""
        self._list_again()
        self._workspace.remember("program", name)
        self._on_open(name)

    def open_example(self, name: str) -> None:
        """Open an example, or the student's own work on it if there is any."""
        with showing_errors(self._workspace, self._problem):
            if not self._workspace.has(name):
                name = self._add(name, self._examples[name].read_bytes())
            self.open(name)

    def _list_again(self) -> None:
        names = {self.name, *self._workspace.files("program")} - {""}
        self._choice.set_options(sorted(names), value=self.name or None)

    def _on_choice(self) -> None:
        if self._choice.value and self._choice.value != self.name:
            self.open(self._choice.value)

    def _new(self, language: str) -> None:
        with showing_errors(self._workspace, self._problem):
            self.open(self._add(_NEW_NAMES[language], _NEW_TEXTS[language].encode()))

    def _add(self, name: str, content: bytes) -> str:
        self._paint_session.reset_missing()
        return self._workspace.add(name, content)

    def _starter(self, name: str) -> bytes | None:
        """Return an example's first text. A copy of an exercise has that exercise's starter."""
        if name in self._examples:
            return self._examples[name].read_bytes()
        with contextlib.suppress(InputError):
            exercise = exercise_of(name, self._workspace.read(name))
            if exercise and Path(name).suffix == Path(exercise.starter).suffix:
                return self._examples[exercise.starter].read_bytes()
        return None


def _example_programs() -> dict[str, Path]:
    """Return the starters and then the solutions, by their names."""
    files = [*example_files("lab"), *example_files("lab-solutions")]
    return {path.name: path for path in files if path.suffix != ".yaml"}


def _title(path: Path) -> str:
    """Return an example's caption in the menu, which is empty unless it is of an exercise."""
    exercise = exercise_of(path, path.read_text("utf-8"))
    if exercise is None:
        return ""
    title = f"{exercise.number}. {exercise.title}"
    return title if path.name == exercise.starter else f"{title}, solved"
