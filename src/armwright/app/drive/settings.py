"""The mode, frame and speed of the Drive page's controls, shared by all tabs and saved."""

from __future__ import annotations

from armwright.app.workspace import Workspace
from armwright.type_aliases import Json

MODES = {"joint": "Joint", "end_effector": "End effector"}
FRAMES = {"base": "Base", "tool": "Tool"}
MIN_SPEED = 0.05
_DEFAULT_SPEED = 0.5


class DriveSettings:
    """The controls' settings. A stored value that is not valid is replaced by its default.

    Attributes:
        mode: One of the `MODES`.
        frame: One of the `FRAMES`.
        speed: A fraction of the limits, from `MIN_SPEED` to 1.
    """

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        stored = workspace.drive_settings
        mode = str(stored.get("mode"))
        frame = str(stored.get("frame"))
        speed = stored.get("speed")
        self.mode = mode if mode in MODES else "joint"
        self.frame = frame if frame in FRAMES else "base"
        self.speed = _DEFAULT_SPEED
        if isinstance(speed, int | float) and MIN_SPEED <= speed <= 1:
            self.speed = speed

    def save(self) -> None:
        """Store the settings in the working folder, if they have changed."""
        settings: dict[str, Json] = {"mode": self.mode, "frame": self.frame, "speed": self.speed}
        if settings != self._workspace.drive_settings:
            self._workspace.remember_drive_settings(settings)
