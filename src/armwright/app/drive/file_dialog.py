"""A teleoperation file in an editor, with all its errors shown as it is typed."""

from __future__ import annotations

from nicegui import run, ui

from armwright.app.components.editor import Editor, editor_dialog
from armwright.app.components.widgets import box, dialog_bar
from armwright.app.drive.drive_session import DriveSession
from armwright.app.drive.file_check import FileChecker, Findings
from armwright.app.workspace import Workspace

_CHECK_PERIOD = 0.3  # Seconds between two checks of whether the file has changed.


class FileDialog:
    """A dialog that edits a teleoperation file, and checks it after each change."""

    def __init__(
        self, workspace: Workspace, drive_session: DriveSession, checker: FileChecker
    ) -> None:
        self._workspace = workspace
        self._checker = checker
        self._checked: object = None
        with editor_dialog() as self._dialog, box("card dialog"):
            self._title = ui.label().classes("title")
            self._editor = Editor(workspace)
            with box("findings") as self._findings:
                self._heading = ui.label().classes("count").props("role=status")
                self._list = box("")
            dialog_bar(drive_session, self._dialog, "Done")
        ui.timer(_CHECK_PERIOD, self._check)

    @property
    def is_open(self) -> bool:
        return bool(self._dialog.value)

    def open(self, name: str) -> None:
        self._title.text = name
        self._editor.open(name)
        self._checked = None
        self._list.clear()
        self._show_checking()
        self._dialog.open()

    async def save(self) -> None:
        """Wait until what was typed here is on disk."""
        await self._editor.save()

    @property
    def _version(self) -> object:
        """A value that changes when the open file does. The editor saves each keystroke."""
        return self._editor.name, self._workspace.stamp(self._editor.name)

    async def _check(self) -> None:
        version = self._version
        if not self._dialog.value or version == self._checked:
            return
        self._show_checking()
        findings = await run.io_bound(self._checker.check, self._title.text)
        if findings and version == self._version:
            self._checked = version
            self._show(findings)

    def _show_checking(self) -> None:
        """Say that a check is running. The last errors stay, in grey, to be read meanwhile."""
        self._heading.text = "Checking…"
        self._findings.classes(replace="findings checking")

    def _show(self, findings: Findings) -> None:
        count = len(findings.problems)
        if count:
            self._heading.text = "1 error" if count == 1 else f"{count} errors"
        elif findings.is_checked:
            self._heading.text = "No errors were found."
        else:
            self._heading.text = "The file has not been checked."
        self._findings.classes(replace="findings wrong" if count else "findings")
        marks: dict[int, str] = {}
        with self._list.clear():
            for line, text in findings.problems:
                ui.label(text).classes("finding")
                if line:
                    marks[line] = f"{marks.get(line, '')} {text}".strip()
            ui.label(findings.note).classes("soft")
        self._editor.mark_all(marks)
