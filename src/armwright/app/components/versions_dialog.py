"""The earlier versions of any file, each beside the file as it is now, with a way to restore it."""

from __future__ import annotations

from collections.abc import Awaitable, Callable

from nicegui import ui

from armwright.app.components.code_difference import code_difference
from armwright.app.components.widgets import FIELD_PROPS, box, button, dialog_bar, showing_errors
from armwright.app.drive.drive_session import DriveSession
from armwright.app.versions import MAX_VERSIONS, Version
from armwright.app.workspace import Workspace


class VersionsDialog:
    """A dialog that lists a file's versions, and compares each with the present text.

    It restores one by calling `restore` with the file's name and the content that it is to hold.
    """

    def __init__(
        self,
        workspace: Workspace,
        drive_session: DriveSession,
        restore: Callable[[str, bytes], Awaitable[None]],
    ) -> None:
        self._workspace = workspace
        self._restore = restore
        self._shown: Version | None = None
        self._items: dict[Version, ui.item] = {}
        with ui.dialog() as self._dialog, box("card dialog versions"):
            with box("bar"):
                self._file = ui.select({}, label="Earlier versions of", on_change=self._list)
                self._file.props(FIELD_PROPS).classes("grow")
                self._button = button("Restore this version", self._restore_shown, "history")
            self._problem = ui.label().classes("problem")
            with box("panes"):
                self._times = ui.list().props("dense").classes("scroll")
                with box("stack"):
                    self._heading = ui.label().classes("soft")
                    self._texts = box("texts")
            ui.label(
                f"Up to {MAX_VERSIONS} versions of each file are kept in .armwright/versions. "
                "Restoring one keeps the present text as a version too."
            ).classes("soft")
            dialog_bar(drive_session, self._dialog, "Close")

    def open(self, name: str, version: Version | None = None) -> None:
        """Open the dialog at a file.

        The user can choose any file with versions, even if deleted.
        """
        names = sorted({name, *self._workspace.versions.names()})
        labels = {
            each: each if self._workspace.has(each) else f"{each} (deleted)" for each in names
        }
        self._file.set_options(labels, value=name)
        self._list()
        if version:
            self._show(version)
        self._dialog.open()

    def _list(self) -> None:
        versions = []
        deleted = None
        with showing_errors(self._workspace, self._problem):
            versions = self._workspace.versions.of(self._workspace.real_name(self._file.value))
            deleted = self._workspace.versions.deleted(self._workspace.real_name(self._file.value))
        self._items = {}
        with self._times.clear():
            for version in reversed(versions):
                time = version.time.astimezone().strftime("%d %b %Y, %H:%M:%S")
                label = f"Until {time}, then deleted" if version == deleted else f"Until {time}"
                item = ui.item(label, on_click=lambda _, version=version: self._show(version))
                self._items[version] = item
        self._show(versions[-1] if versions else None)

    def _show(self, version: Version | None) -> None:
        self._shown = version
        self._button.enabled = version is not None
        self._texts.clear()
        for each, item in self._items.items():
            item.classes(replace="chosen" if each == version else "")
        if version is None:
            self._heading.text = "This file has no earlier version. One is kept when it changes."
            return
        name = self._file.value
        with showing_errors(self._workspace, self._problem), self._texts:
            then = _text_of(version.read())
            now = _text_of(self._workspace.read_bytes(name)) if self._workspace.has(name) else ""
            self._heading.text = "This version is on the left, and the present text on the right."
            if then.splitlines() == now.splitlines():
                self._heading.text = "This version has the same text as the file has now."
            code_difference(then, now)

    async def _restore_shown(self) -> None:
        version = self._shown
        if version is None or not self._dialog.value:  # This is the second click of a double click.
            return
        with showing_errors(self._workspace, self._problem):
            await self._restore(self._file.value, version.read())
            self._dialog.close()


def _text_of(content: bytes) -> str:
    return content.decode("utf-8-sig", errors="replace")
