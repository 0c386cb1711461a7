"""Small widgets in the app's own style. Their text is never interpreted as HTML."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import TypeVar

from nicegui import ui

from armwright.app.drive.drive_session import DriveSession
from armwright.app.workspace import Workspace
from armwright.errors import InputError

Element = TypeVar("Element", bound=ui.element)

FIELD_PROPS = "dense outlined options-dense hide-bottom-space"
FIRST_CLICK_ONLY = "(event) => { if (event.detail <= 1) emit(); }"
"""A handler in the browser, which passes on only the first click of a double-click."""


def box(classes: str) -> ui.element:
    """Create a `div` with these CSS classes."""
    return ui.element("div").classes(classes)


def button(
    text: str,
    action: Callable[..., object] | None = None,
    icon: str | None = None,
    *,
    main: bool = False,
) -> ui.button:
    """Create a button.

    It is filled if it is the `main` one or is in capitals, and else outlined.
    """
    is_filled = main or text.isupper()
    element = ui.button(text, on_click=action, icon=icon).props("no-caps no-wrap dense")
    return element.props("unelevated" if is_filled else "outline")


def estop_button() -> ui.button:
    """Create an E-stop button.

    It has no handler here: connection.js handles every press, and ensures its delivery.
    """
    return button("E-STOP").props("color=negative data-estop")


def small_estop(drive_session: DriveSession) -> None:
    """Create a small E-stop for where the large one is hidden.

    The button is visible while the motors may be on.
    """
    estop_button().classes("small-estop").bind_visibility_from(drive_session, "may_have_power")


def alarm(drive_session: DriveSession) -> None:
    """Show what has stopped the arm, for wherever the Drive page's own status is out of sight."""
    ui.label().classes("alarm").props("role=alert").bind_text_from(drive_session, "alarm_text")


def dialog_bar(
    drive_session: DriveSession, dialog: ui.dialog, closing_text: str, *, is_main: bool = True
) -> ui.element:
    """Create a dialog's bottom bar, with an alarm and an E-stop, since it covers the page's."""
    alarm(drive_session)
    with box("bar") as bar:
        small_estop(drive_session)
        button(closing_text, dialog.close, main=is_main)
    return bar


def preserve_typing(field: Element, key: str) -> Element:
    """Mark a text field, so that what is typed in it outlasts a lost connection.

    `key` names the field to the user, and finds it again after a reload: "arm.yaml: joint 2, a".
    The field's debounce must be under 0.8 s.
    """
    field.props["data-kept"] = key
    return field


def labelled(element: Element, name: str) -> Element:
    """Name an element for screen readers, where no label is shown, and return the element."""
    element.props["aria-label"] = name
    return element


def menu(text: str, icon: str, items: dict[str, str], choose: Callable[[str], object]) -> None:
    """Create a button with a menu. `items` maps each item's name to its caption."""
    with button(text, icon=icon), ui.menu().props("auto-close"):
        for name, meaning in items.items():
            with ui.item(on_click=lambda name=name: choose(name)).props("dense"), ui.item_section():
                ui.item_label(name)
                ui.item_label(meaning).props("caption")


@contextlib.contextmanager
def showing_errors(workspace: Workspace, label: ui.label) -> Iterator[None]:
    """Clear a label, and show in it any `InputError` that the `with` block raises."""
    label.text = ""
    try:
        yield
    except InputError as error:
        label.text = workspace.error_text(error)
