"""The Arm page, where a user enters a DH table or opens a description, and moves the arm."""

from __future__ import annotations

import contextlib
import json
from pathlib import PurePosixPath

from nicegui import background_tasks, run, ui

from armwright.app.arm.dh_editor import DHEditor
from armwright.app.arm.dh_table import NEW_ARM
from armwright.app.arm.joint_list import list_joints
from armwright.app.arm.loaded_arm import LoadedArm, load
from armwright.app.arm.mesh_notice import MeshNotice
from armwright.app.arm.picker import FilePicker
from armwright.app.arm.pose_panel import PoseSliders, ToolPoseDisplay
from armwright.app.arm.routes import UploadResult
from armwright.app.arm.table_file import TableFile
from armwright.app.components.editor import Editor, editor_dialog
from armwright.app.components.file_list import FileList
from armwright.app.components.file_menu import FileMenu
from armwright.app.components.view import ArmView
from armwright.app.components.widgets import FIELD_PROPS, box, button, dialog_bar, showing_errors
from armwright.app.drive.drive_session import DriveSession
from armwright.app.file_kinds import YAML_SUFFIXES
from armwright.app.workspace import Workspace, numbered
from armwright.description import bundled_arms
from armwright.errors import InputError

_AMENDMENT_TEMPLATE = """\
# Changes to another description. Remove the # from those that you need.
version: 1
from: {}
# lock: [JOINT]                           # joints to fix, such as a gripper's
# arguments: {{NAME: VALUE}}                # a xacro file's
# tool: {{xyz: [0, 0, 0]}}
# joints: [{{name: JOINT, max_velocity: 90 deg/s}}]
"""


_POLL_PERIOD = 0.5  # Seconds between two checks of the arm's files.


def arm_choices(workspace: Workspace) -> dict[str, str]:
    """Return the folder's arms and the bundled ones, each with its label in a list."""
    own = {name: name for name in workspace.files("arm")}
    return own | {name: f"{name} (bundled)" for name in bundled_arms()}


class ArmPage:
    """The Arm page of one tab.

    It reloads the arm when its file changes on disk, or a file that it amends, or a missing mesh.
    """

    def __init__(self, workspace: Workspace, drive_session: DriveSession) -> None:
        self._workspace = workspace
        self._name = ""
        self._stamps: dict[str, object] = {}
        self._load_count = 0
        self._dh_editor: DHEditor | None = None
        self._table_files: dict[str, TableFile] = {}
        name = workspace.opened("arm")
        if name is None or not (name in bundled_arms() or workspace.has(name)):
            name = workspace.add("my-arm.yaml", NEW_ARM.encode())
        with editor_dialog() as self._editor_dialog, box("card dialog"):
            self._editor = Editor(workspace)
            dialog_bar(drive_session, self._editor_dialog, "Done")
        self._picker = FilePicker(self._show_sending, self._show_opened)
        with box("card stage"):
            view = ArmView()
            tool_pose = ToolPoseDisplay()
        with box("card side"):
            self._build_choice(drive_session)
            self._pose_sliders = PoseSliders(view, tool_pose)
            with box("bar"):
                box("grow")
                button("Home", self._pose_sliders.go_home, "home")
        with box("card joint-table"):
            self._note = ui.label().classes("note").props("role=status")
            self._refusal = ui.label().classes("problem")  # Why the last action did nothing.
            self._problem = ui.label().classes("problem")  # What is wrong with the arm.
            self._mesh_notice = MeshNotice(workspace, self._picker)
            self._joints = box("stack")
        self._choose(name)
        ui.timer(_POLL_PERIOD, self._reload_if_changed)

    def _build_choice(self, drive_session: DriveSession) -> None:
        with box("bar"):
            self._choice = FileList({}, label="Arm", on_change=self._on_choice)
            self._choice.props(FIELD_PROPS).classes("grow arm-list")
            self._choice.on("popup-show", self._list_arms)
            button("Edit", self._edit_text, "edit").tooltip("As text: locks, shapes and the rest.")
            FileMenu(
                self._workspace,
                drive_session,
                chosen=lambda: self._name,
                choose=self._choose_or_other,
                editor=self._editor,
            )
        with box("bar openers"):
            button("New arm", self._new)
            files = self._picker.opens_from(button("Open URDF or MJCF…"), "files")
            files.tooltip("Files or a zip. They are copied into the working folder.")
            folder = self._picker.opens_from(button("Open folder…"), "folder")
            folder.tooltip("Such as a ROS package. It is copied into the working folder.")

    def _new(self) -> None:
        with showing_errors(self._workspace, self._refusal):
            names = numbered("my-arm", ".yaml")
            free = next(name for name in names if not self._workspace.has(name))
            self._choose(self._workspace.add(free, NEW_ARM.encode()))

    def _edit_text(self) -> None:
        """Open the arm file as text. Any other description gets an arm file that amends it."""
        path = PurePosixPath(self._name)
        with showing_errors(self._workspace, self._refusal):
            if path.suffix.lower() not in YAML_SUFFIXES:
                name = str(path.with_name(f"{path.stem}-amended.yaml"))
                if not self._workspace.has(name):
                    quoted = json.dumps(path.name, ensure_ascii=False)
                    self._workspace.write(name, _AMENDMENT_TEMPLATE.format(quoted))
                self._choose(name)
            self._editor.open(self._name)
            self._editor_dialog.open()

    def _show_sending(self) -> None:
        self._refusal.text = ""
        self._note.text = "Copying the files in…"

    def _show_opened(self, opened: UploadResult) -> None:
        if "arm" in opened:
            self._choose(opened["arm"])
        else:
            self._refusal.text = opened["problem"]
        self._note.text = opened.get("note", "")

    def _on_choice(self) -> None:
        if self._choice.value != self._name:
            self._choose(self._choice.value)

    def _choose_or_other(self, name: str | None) -> None:
        self._choose(name or next(iter(arm_choices(self._workspace))))

    def _choose(self, name: str) -> None:
        """Read an arm afresh, and list the arms again."""
        if name != self._name:
            self._name = name
            self._stamps = {}
            self._dh_editor = None
            self._joints.clear()
            self._pose_sliders.clear()
            self._mesh_notice.show(LoadedArm())
            self._note.text = ""
        self._picker.set_arm(name)
        self._workspace.remember("arm", name)
        self._read_again()

    def _read_again(self) -> None:
        self._list_arms()
        self._reload()
        self._show_table()

    def _list_arms(self) -> None:
        choices = {self._name: self._name} | arm_choices(self._workspace)
        self._choice.set_options(choices, value=self._name)

    def _reload_if_changed(self) -> None:
        if any(stamp != self._workspace.stamp(name) for name, stamp in self._stamps.items()):
            self._read_again()

    def _show_table(self) -> None:
        """Show the DH editor if the file is a DH table, and remove the editor if not."""
        file = self._table_files.setdefault(self._name, TableFile(self._workspace, self._name))
        table = None
        if self._name.lower().endswith(YAML_SUFFIXES):
            with contextlib.suppress(InputError):  # Loading the arm reports what is wrong.
                table = file.read()
        if table and self._dh_editor:
            self._dh_editor.show(table)
        elif table:
            with self._joints.clear():
                self._dh_editor = DHEditor(file, table, self._reload, self._show_error)
        elif self._dh_editor:
            self._dh_editor = None
            self._joints.clear()

    def _show_error(self, error: InputError) -> None:
        self._refusal.text = self._workspace.error_text(error)

    def _reload(self) -> None:
        """Start loading the arm in the background."""
        self._stamps = {name: self._workspace.stamp(name) for name in (self._name, *self._stamps)}
        self._refusal.text = ""
        self._load_count += 1
        # One load at a time. Of the changes that are made meanwhile, only the last is loaded.
        task_name = f"load {self._name} for {self._joints.client.id}"
        background_tasks.create_lazy(self._load(self._load_count), name=task_name)

    async def _load(self, number: int) -> None:
        """Load the arm and show it, unless a later load has been asked for since.

        While the arm has a mistake, its last valid state stays in view.
        """
        loaded = await run.io_bound(load, self._workspace, self._name)
        if loaded is None or number != self._load_count or self._joints.is_deleted:
            return
        for path in loaded.sources:
            self._stamps.setdefault(str(path), self._workspace.stamp(str(path)))
        problem = self._dh_editor.mark(loaded.error) if self._dh_editor else ""
        if loaded.error and not problem:
            problem = self._workspace.error_text(loaded.error)
        self._problem.text = problem
        self._mesh_notice.show(loaded)
        drawing = loaded.drawing
        if drawing is None:
            return
        self._pose_sliders.show(drawing)
        if not self._dh_editor:
            with self._joints.clear(), box("scroll"):
                list_joints(drawing.arm)
                for warning in drawing.arm.warnings:
                    text = self._workspace.error_text(ValueError(warning))
                    ui.label(f"Warning: {text}.").classes("soft")
