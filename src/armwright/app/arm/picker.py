"""The browser's dialogs for choosing files and folders."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Literal

from nicegui import ui

from armwright.app.arm import uploads
from armwright.app.arm.routes import UploadResult
from armwright.errors import InputError


class FilePicker(ui.element, component="picker.js"):
    """Sends what is chosen to the app. It shows nothing itself.

    Args:
        sending: Is called when files have been chosen.
        opened: Gets what came of them.
    """

    def __init__(
        self, sending: Callable[[], object], opened: Callable[[UploadResult], object]
    ) -> None:
        super().__init__()
        self.props.update(
            leftOut=uploads.IGNORED_PATHS,
            maxFiles=uploads.MAX_FILES,
            maxBytes=uploads.MAX_BYTES,
            tooMuch=str(InputError(*uploads.TOO_LARGE)),
        )
        self.on("sending", sending)
        self.on("opened", lambda event: opened(event.args))

    def set_arm(self, name: str) -> None:
        """Name the arm that gets any meshes that come alone."""
        self.props["arm"] = name

    def opens_from(
        self, button: ui.button, kind: Literal["files", "folder"], *, meshes_only: bool = False
    ) -> ui.button:
        """The click is handled in the browser, which opens its dialog only for a real one."""
        call = f"getElement({self.id}).pick('{kind}', {json.dumps(meshes_only)})"
        return button.on("click", js_handler=f"() => {call}")
