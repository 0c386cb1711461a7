"""Whether a user's class is a drive, and has the settings that it is given."""

from __future__ import annotations

import inspect

from armwright.controllers.settings import misfit_settings
from armwright.description.drivetrain import COMMANDS, Command, OwnDrive
from armwright.errors import quoted, suggest
from armwright.user_code.exceptions import definition

_METHODS = {
    "__init__": ("self", "context"),
    "initial_state": ("self", "measured"),
    "step": ("self", "state", "measured", "command"),
}


def commands_taken(drive: OwnDrive) -> tuple[Command, ...]:
    """Return the kinds of command that a drive's class says it takes."""
    drive_class = drive.code.load()
    takes = getattr(drive_class, "takes", "position")
    words = takes if isinstance(takes, tuple | list) and takes else (takes,)
    for word in words:
        if not isinstance(word, str) or word not in COMMANDS:
            raise definition(drive_class, "__init__").error(
                f"`takes` of {drive.class_name} holds {quoted(str(word))}, which is no command",
                suggest(str(word), COMMANDS),
            )
    return tuple(words)


def check_interface(drive: OwnDrive) -> None:
    """Refuse a class that lacks a method, and settings that its `__init__` does not take."""
    drive_class = drive.code.load()
    for method, arguments in _METHODS.items():
        function = getattr(drive_class, method, None)
        wanted = f"`def {method}({', '.join(arguments)})`"
        if function is object.__init__ or not callable(function):
            raise drive.place.error(f"{drive.class_name} has no method {method}", f"Add {wanted}.")
        is_plain = inspect.isfunction(inspect.getattr_static(drive_class, method))
        try:
            if is_plain:
                inspect.signature(function).bind_partial(*arguments)
        except TypeError:
            raise definition(drive_class, method).error(
                f"{drive.class_name}.{method}() takes too few arguments", f"Write {wanted}."
            ) from None
    _check_settings(drive, drive_class)


def _check_settings(drive: OwnDrive, drive_class: type) -> None:
    unknown, missing, named = misfit_settings(drive_class, drive.settings)
    if unknown:
        raise drive.place.error(
            f"{drive.class_name} has no setting {quoted(unknown[0])}", suggest(unknown[0], named)
        )
    if missing:
        raise drive.place.error(
            f"{drive.class_name} needs the setting '{missing[0]}'",
            f"Add it to the drive, as `settings: {{{missing[0]}: ...}}`.",
        )
