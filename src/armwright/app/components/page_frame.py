"""The frame around every page: its style, its top bar, its E-stop and its notices."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from pathlib import Path

from nicegui import ui

from armwright.app.autosave import DraftSaver
from armwright.app.components.connection import Connection
from armwright.app.components.unsaved_text import Drafts, KeptFields, saving_notices
from armwright.app.components.widgets import alarm, box, estop_button, small_estop
from armwright.app.drive.drive_session import DriveSession
from armwright.app.workspace import Workspace
from armwright.errors import InputError

_STYLE_SHEETS = (
    "components/style.css",
    "components/files.css",
    "components/sliders.css",
    "arm/style.css",
    "paint/style.css",
    "verify/style.css",
    "drive/style.css",
)
_STYLE = "".join((Path(__file__).parents[1] / name).read_text("utf-8") for name in _STYLE_SHEETS)


@contextlib.contextmanager
def page_frame(
    name: str,
    paths: dict[str, str],
    workspace: Workspace,
    drive_session: DriveSession,
    saver: DraftSaver,
) -> Iterator[None]:
    """Build the frame of the page `name`, around whatever the `with` block builds.

    `paths` has the address of each page, by name.
    """
    ui.add_css(_STYLE)
    ui.add_head_html("<script>history.replaceState(null, '', location.pathname)</script>")
    ui.colors(primary="#0b5cad", negative="#c0262d", positive="#17693a")
    with box("top"):
        ui.label("Armwright").classes("brand")
        for page, path in paths.items():
            ui.link(page, path).classes("here" if page == name else "")
        Drafts(workspace)
        if name == "Drive":
            estop_button().classes("small-estop if-narrow")
        else:
            small_estop(drive_session)
    Connection(drive_session, is_drive_page=name == "Drive")
    if name != "Drive":
        alarm(drive_session)
    KeptFields(workspace)
    saving_notices(saver)
    with box("below"), box(f"page {name.lower()}"):
        try:
            yield
        except InputError as error:  # Such as a folder that can't be written to.
            ui.label(workspace.error_text(error)).classes("problem")
