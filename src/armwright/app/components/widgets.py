"""Small pieces, in the app's own style. Whatever text they are given stays text."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from nicegui import ui

from armwright.app.drive.drive_session import DriveSession
from armwright.app.workspace import Workspace
from armwright.errors import InputError

Field = TypeVar("Field", bound=ui.element)

FIELD_PROPS = "dense outlined options-dense hide-bottom-space"
FIRST_CLICK_ONLY = "(event) => { if (event.detail <= 1) emit(); }"
"""A handler in the browser, which passes on only the first click of a double-click."""


def box(classes: str) -> ui.element:
    return ui.element("div").classes(classes)


def button(
    text: str,
    action: Callable[..., Any] | None = None,
    icon: str | None = None,
    *,
    main: bool = False,
) -> ui.button:
    made = ui.button(text, on_click=action, icon=icon).props("no-caps no-wrap dense")
    return made.props("unelevated" if main or text.isupper() else "outline")


def estop_button() -> ui.button:
    """It has no handler here: connection.js hears every press on it, and sees to its delivery."""
    return button("E-STOP").props("color=negative data-estop")


def small_estop(drive_session: DriveSession) -> None:
    """For wherever the large one is out of reach. It shows while the motors may be on."""
    estop_button().classes("small-estop").bind_visibility_from(drive_session, "may_have_power")


def alarm(drive_session: DriveSession) -> None:
    """What has stopped the arm, for wherever the Drive page's own status is out of sight."""
    ui.label().classes("alarm").props("role=alert").bind_text_from(drive_session, "alarm_text")


def dialog_bar(
    drive_session: DriveSession, dialog: ui.dialog, closing_text: str, *, is_main: bool = True
) -> ui.element:
    """The foot of a dialog, which covers the page's own E-stop and status."""
    alarm(drive_session)
    with box("bar") as bar:
        small_estop(drive_session)
        button(closing_text, dialog.close, main=is_main)
    return bar


def preserve_typing(field: Field, key: str) -> Field:
    """Mark a text field, so that what is typed in it outlasts a lost connection.

    `key` names the field to the user, and finds it again after a reload: "arm.yaml: joint 2, a".
    The field's debounce must be under 0.8 s.
    """
    field.props["data-kept"] = key
    return field


def labelled(element: Any, name: str) -> Any:
    """For screen readers, where no label is shown."""
    element.props["aria-label"] = name
    return element


def menu(text: str, icon: str, items: dict[str, str], choose: Callable[[str], Any]) -> None:
    """`items` has each one's name and what it is."""
    with button(text, icon=icon), ui.menu().props("auto-close"):
        for name, meaning in items.items():
            with ui.item(on_click=lambda name=name: choose(name)).props("dense"), ui.item_section():
                ui.item_label(name)
                ui.item_label(meaning).props("caption")


@contextlib.contextmanager
def showing_errors(workspace: Workspace, label: ui.label) -> Iterator[None]:
    label.text = ""
    try:
        yield
    except InputError as error:
        label.text = workspace.told(error)
