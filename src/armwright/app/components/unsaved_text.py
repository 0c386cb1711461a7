"""The elements on every page that keep typed text until it is saved, and say what is not."""

from __future__ import annotations

from nicegui import ui
from nicegui.events import GenericEventArguments

from armwright.app.autosave import DraftSaver
from armwright.app.components.widgets import box, button
from armwright.app.workspace import Workspace


class Drafts(ui.element, component="drafts.js"):
    """Delivers the editors' text to the app, and says in the top bar whether all is saved."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.props["folder"] = str(workspace.folder)
        self.props["folder-name"] = workspace.folder.name


class KeptFields(ui.element, component="kept_fields.js"):
    """Keeps the text of fields that `widgets.preserve_typing` marks, until the app has it."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.props["folder"] = str(workspace.folder)
        self.on("confirm", self._confirm)

    def _confirm(self, event: GenericEventArguments) -> None:
        self.run_method("confirmed", *event.args)


def saving_notices(saver: DraftSaver) -> None:
    """Name the files that were made to keep two versions apart, until the user has read it."""
    with box("bar saving-notices").bind_visibility_from(saver, "notices", bool):
        text = ui.label().classes("grow").props("role=alert")
        text.bind_text_from(saver, "notices", "\n".join)
        button("OK", saver.dismiss_notices)
