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
    """An invisible element that lets the user choose files, and sends them to the app.

    Args:
        sending: Is called when files have been chosen.
        opened: Is called with the result of the upload.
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
        """Make a button open the dialog for files or for a folder, and return the button.

        The click is handled in the browser, which opens its dialog only for a real click.
        """
        call = f"getElement({self.id}).pick('{kind}', {json.dumps(meshes_only)})"
        return button.on("click", js_handler=f"() => {call}")
