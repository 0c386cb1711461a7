"""The File menu beside a page's list of files."""

from __future__ import annotations

import inspect
from collections.abc import Awaitable, Callable
from pathlib import PurePosixPath

from nicegui import ui

from armwright.app import file_actions
from armwright.app.components.editor import Editor
from armwright.app.components.versions_dialog import VersionsDialog
from armwright.app.components.widgets import FIELD_PROPS, box, button, dialog_bar, showing_errors
from armwright.app.drive.drive_session import DriveSession
from armwright.app.file_kinds import KINDS
from armwright.app.workspace import Workspace
from armwright.errors import InputError

_MAX_NAMED = 5


class FileMenu:
    """A menu to rename, copy, download and delete the open file, and to restore its versions.

    Args:
        workspace: The working folder.
        drive_session: The arm whose E-stop the menu's dialogs show.
        chosen: Returns the open file's name. It may name something that is no file of the folder.
        choose: Lists the files again, and opens this one afresh. Given None, it opens any other.
        editor: The editor that has the file open, whose text is saved before anything is done.
        starter: Returns what a file first held, if it is an example, and None if not.
    """

    def __init__(
        self,
        workspace: Workspace,
        drive_session: DriveSession,
        chosen: Callable[[], str],
        choose: Callable[[str | None], object],
        editor: Editor | None = None,
        starter: Callable[[str], bytes | None] | None = None,
    ) -> None:
        self._workspace = workspace
        self._chosen = chosen
        self._choose = choose
        self._editor = editor
        self._starter = starter or (lambda _: None)
        self._confirmation = _ConfirmDialog(workspace, drive_session)
        self._versions = VersionsDialog(workspace, drive_session, self._restore)
        self.button = button("File", icon="description")
        with self.button, ui.menu().props("auto-close") as menu:
            ui.item("Earlier versions…", on_click=self._show_versions)
            self._file_items = [
                ui.item("Rename…", on_click=self._ask_to_rename),
                ui.item("Make a copy…", on_click=self._ask_to_copy),
                ui.item("Download", on_click=self._download),
                ui.item("Delete…", on_click=self._ask_to_delete),
            ]
            self._starter_item = ui.item("Get the starter back…", on_click=self._ask_for_starter)
            ui.separator()
            ui.item("Deleted files…", on_click=self._show_deleted)
        menu.on("before-show", self._enable_items)

    def _enable_items(self) -> None:
        name = self._chosen()
        is_open = bool(name) and self._editor is not None and self._editor.name == name
        for item in self._file_items:
            item.enabled = self._workspace.has(name) or is_open
        self._starter_item.enabled = bool(name) and self._starter(name) is not None

    async def _save(self, name: str) -> None:
        if self._editor and self._editor.name == name:
            await self._editor.save()

    async def _open(self, name: str | None) -> None:
        result = self._choose(name)
        if inspect.isawaitable(result):
            await result

    def _show_versions(self) -> None:
        if self._workspace.has(self._chosen()):
            self._versions.open(self._chosen())
        elif names := self._workspace.versions.names():
            self._versions.open(self._chosen() if self._chosen() in names else names[0])
        else:
            ui.notify("No file has an earlier version yet.")

    def _show_deleted(self) -> None:
        if deleted := file_actions.deleted_files(self._workspace):
            latest = max(deleted, key=lambda name: deleted[name].time)
            self._versions.open(latest, deleted[latest])
        else:
            ui.notify("There are no deleted files to bring back.")

    async def _restore(self, name: str, content: bytes) -> None:
        await self._save(name)
        file_actions.restore(self._workspace, name, content)
        ui.notify(f"{name} has been restored.")
        if name == self._chosen() or self._is_for_this_page(name):
            await self._open(name)

    def _is_for_this_page(self, name: str) -> bool:
        """Return whether a file is of the same kind as the one that is open."""
        is_kind = self._workspace.is_kind
        return any(is_kind(kind, name) and is_kind(kind, self._chosen()) for kind in KINDS)

    def _ask_to_rename(self) -> None:
        name = self._chosen()

        async def rename(typed: str) -> None:
            await self._save(name)
            await self._open(file_actions.rename(self._workspace, name, typed))

        text = f"Rename {name}. {self._warning_for(name)}"
        self._confirmation.ask(text, "Rename", rename, suggestion=PurePosixPath(name).name)

    def _ask_to_copy(self) -> None:
        name = self._chosen()

        async def copy(typed: str) -> None:
            await self._save(name)
            await self._open(file_actions.copy(self._workspace, name, typed))

        suggestion = file_actions.name_for_copy(self._workspace, name)
        self._confirmation.ask(f"Make a copy of {name}.", "Copy", copy, suggestion=suggestion)

    def _ask_to_delete(self) -> None:
        name = self._chosen()

        async def delete(_: str) -> None:
            await self._save(name)
            file_actions.delete(self._workspace, name)
            await self._open(None)

        text = f"Delete {name}? You can bring it back with Deleted files, in the File menu. "
        self._confirmation.ask(text + self._warning_for(name), "Delete", delete)

    def _ask_for_starter(self) -> None:
        name = self._chosen()
        content = self._starter(name)
        if content is None:
            return
        text = f"Replace {name} with its starter? Your text is kept under Earlier versions."
        self._confirmation.ask(text, "Replace", lambda _: self._restore(name, content))

    def _warning_for(self, name: str) -> str:
        """Return a sentence that lists the other files that name this one, if any do."""
        others = file_actions.files_naming(self._workspace, name)
        if not others:
            return ""
        listed = ", ".join(others[:_MAX_NAMED])
        if len(others) > _MAX_NAMED:
            listed += f" and {len(others) - _MAX_NAMED} more"
        return f"It is named in {listed}, which you will have to change yourself."

    async def _download(self) -> None:
        name = self._chosen()
        try:
            await self._save(name)
            ui.download.content(self._workspace.read_bytes(name), PurePosixPath(name).name)
        except InputError as error:
            ui.notify(self._workspace.error_text(error), type="negative")


class _ConfirmDialog:
    """A dialog that asks before an action, for a name too if it has a suggestion."""

    def __init__(self, workspace: Workspace, drive_session: DriveSession) -> None:
        self._workspace = workspace
        self._action: Callable[[str], Awaitable[None]] | None = None
        with ui.dialog() as self._dialog, box("card dialog question"):
            self._text = ui.label()
            self._name = ui.input("New name").props(f"{FIELD_PROPS} autofocus")
            self._name.on("keydown.enter", self._act)
            self._problem = ui.label().classes("problem")
            with dialog_bar(drive_session, self._dialog, "Cancel", is_main=False):
                self._button = button("", self._act, main=True)

    def ask(
        self, text: str, verb: str, action: Callable[[str], Awaitable[None]], suggestion: str = ""
    ) -> None:
        """Open the dialog. Its button says `verb`, and calls `action` with the name typed."""
        self._text.text = text
        self._button.text = verb
        self._action = action
        self._name.value = suggestion
        self._name.visible = bool(suggestion)
        self._problem.text = ""
        self._dialog.open()

    async def _act(self) -> None:
        action = self._action
        if action is None:  # This is the second click of a double click.
            return
        self._action = None
        with showing_errors(self._workspace, self._problem):
            await action(self._name.value or "")
            self._dialog.close()
        if self._problem.text:
            self._action = action
