"""The sliders that pose the arm, and the pose that its tool then has."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from nicegui import ui

from armwright.app.components.drawing import Drawing
from armwright.app.components.orientation import angles_text, is_gimbal_locked
from armwright.app.components.sliders import joint_sliders, length_decimals, tip_text
from armwright.app.components.view import ArmView
from armwright.app.components.widgets import box, labelled
from armwright.type_aliases import Array

_CONVENTION = "In the world. R = Rz(yaw) Ry(pitch) Rx(roll), as in URDF."
_AT_GIMBAL_LOCK = "At this pitch, roll and yaw share an axis, so yaw is given as 0."


class _Joint(NamedTuple):
    """What identifies a joint from one state of an edited arm to the next."""

    name: str
    type: str


class ToolPoseDisplay:
    """The tool's position, its roll, pitch and yaw, and its 4x4 transform."""

    def __init__(self) -> None:
        with box("tool-pose") as self._box:
            with box("grow"):
                self._position = ui.label().classes("figures")
                self._angles = ui.label().classes("figures angles")
                self._meaning = ui.label().classes("soft")
            with labelled(box("matrix"), "The tool's transform in the world"):
                self._entries = [ui.label() for _ in range(16)]
        self.clear()

    def show(self, drawing: Drawing, q: Array) -> None:
        pose = drawing.arm.pose(q)
        self._box.visible = True
        self._position.text = tip_text(drawing, q)
        self._angles.text = angles_text(pose, 2)
        self._meaning.text = _CONVENTION
        if is_gimbal_locked(pose):
            self._meaning.text += f"\n{_AT_GIMBAL_LOCK}"
        for (row, column), value in np.ndenumerate(pose):
            if row == 3:
                decimals = 0
            elif column == 3:
                decimals = length_decimals(drawing)
            else:
                decimals = 4
            self._entries[4 * row + column].text = f"{value:z.{decimals}f}"

    def clear(self) -> None:
        self._box.visible = False
        self._position.text = ""


class PoseSliders:
    """A slider for each joint. A slider that was moved keeps its value while the arm is edited."""

    def __init__(self, view: ArmView, tool_pose: ToolPoseDisplay) -> None:
        self._view = view
        self._tool_pose = tool_pose
        self._box = box("scroll grow")
        self._drawing: Drawing | None = None
        self._q = np.zeros(0)
        self._moved: dict[_Joint, float] = {}
        """The value of each joint that has been moved."""

    def show(self, drawing: Drawing) -> None:
        """Show an arm, or a new state of the one that is shown."""
        old = self._drawing
        self._drawing = drawing
        if old:
            self._follow_renaming(_joints(old), _joints(drawing))
        wanted = [
            self._moved.get(joint, home)
            for joint, home in zip(_joints(drawing), drawing.home, strict=True)
        ]
        q = np.clip(wanted, *drawing.arm.range.T)
        # New sliders would drop a drag that is under way, or a value that is being typed.
        if old is None or _slider_ends(old) != _slider_ends(drawing) or (q != self._q).any():
            with self._box.clear():
                joint_sliders(drawing, q, self._move)
        self._q = q
        self._view.classes(remove="stale")
        self._view.show(drawing, q)
        self._tool_pose.show(drawing, q)

    def go_home(self) -> None:
        self._moved.clear()
        if self._drawing:
            self.show(self._drawing)

    def clear(self) -> None:
        """Show no arm, and forget where the sliders were."""
        self._drawing = None
        self._moved.clear()
        self._box.clear()
        self._view.classes("stale")
        self._tool_pose.clear()

    def _follow_renaming(self, old: list[_Joint], new: list[_Joint]) -> None:
        """Carry a moved joint's value over to its new name."""
        if len(old) != len(new):
            return
        for before, after in zip(old, new, strict=True):
            is_renamed = before not in new and after not in old and before.type == after.type
            if is_renamed and before in self._moved:
                self._moved[after] = self._moved.pop(before)

    def _move(self, q: Array) -> None:
        if self._drawing is None:
            return
        for joint, before, value in zip(_joints(self._drawing), self._q, q, strict=True):
            if value != before:
                self._moved[joint] = float(value)
        self._q = q
        self._view.pose(q)
        self._tool_pose.show(self._drawing, q)


def _joints(drawing: Drawing) -> list[_Joint]:
    arm = drawing.arm
    return [_Joint(name, kind) for name, kind in zip(arm.joint_names, arm.joint_types, strict=True)]


def _slider_ends(drawing: Drawing) -> object:
    """Return all that the sliders' names and ends depend on, to compare with an earlier one."""
    arm = drawing.arm
    slides = np.array(arm.joint_types) == "prismatic"
    needs_size = np.isinf(arm.range[slides]).any()
    return _joints(drawing), arm.range.tolist(), drawing.size if needs_size else None
