"""The mode, frame and speed of the page's controls. All tabs share them, and they are kept."""

from __future__ import annotations

from armwright.app.workspace import Workspace

MODES = {"joint": "Joint", "end_effector": "End effector"}
FRAMES = {"base": "Base", "tool": "Tool"}
MIN_SPEED = 0.05


class DriveSettings:
    """`speed` is a share of the limits."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        kept = workspace.drive_settings
        self.mode: str = kept["mode"] if str(kept.get("mode")) in MODES else "joint"
        self.frame: str = kept["frame"] if str(kept.get("frame")) in FRAMES else "base"
        speed = kept.get("speed")
        self.speed = speed if isinstance(speed, int | float) and MIN_SPEED <= speed <= 1 else 0.5

    def save(self) -> None:
        settings = {"mode": self.mode, "frame": self.frame, "speed": self.speed}
        if settings != self._workspace.drive_settings:
            self._workspace.remember_drive_settings(settings)
