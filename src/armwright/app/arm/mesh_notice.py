"""What the Arm page says of meshes that it can't draw."""

from __future__ import annotations

from nicegui import ui

from armwright.app.arm.loaded_arm import LoadedArm
from armwright.app.arm.picker import FilePicker
from armwright.app.components.widgets import box, button
from armwright.app.workspace import Workspace


class MeshNotice:
    """Lists the meshes that are missing or unreadable, with buttons that add the missing ones."""

    def __init__(self, workspace: Workspace, picker: FilePicker) -> None:
        self._workspace = workspace
        with box("mesh-notice") as self._box:
            with box("bar"):
                self._summary = ui.label().classes("grow")
                with box("bar") as self._buttons:
                    files = button("Add meshes…", icon="note_add")
                    picker.opens_from(files, "files", meshes_only=True)
                    folder = button("Add their folder…", icon="create_new_folder")
                    picker.opens_from(folder, "folder", meshes_only=True)
            self._list = ui.label().classes("mesh-list")
        self.show(LoadedArm())

    def show(self, loaded: LoadedArm) -> None:
        missing = loaded.missing_meshes
        errors = loaded.drawing.unreadable_meshes.values() if loaded.drawing else ()
        unreadable = [self._workspace.error_text(error) for error in errors]
        sentences = []
        if missing:
            sentences.append(f"{_meshes(len(missing))} not found. Add files, a zip or a folder.")
        if unreadable:
            sentences.append(f"{_meshes(len(unreadable))} not readable.")
        if loaded.drawing:
            sentences.append("A link with no other shape is drawn as a stick.")
        self._summary.text = " ".join(sentences)
        self._list.text = "\n".join(unreadable + missing)
        self._buttons.visible = bool(missing)
        self._box.visible = bool(missing or unreadable)


def _meshes(count: int) -> str:
    return "1 mesh was" if count == 1 else f"{count} meshes were"
