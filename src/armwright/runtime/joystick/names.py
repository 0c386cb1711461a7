"""The names of a gamepad's controls, which mean the same on every pad that SDL knows.

A name is also a number: the one that a wired Xbox 360 pad gives that control on Linux. So a
mapping holds either a plain `int`, which is the device's own number, or one of these.
"""

from __future__ import annotations

from enum import IntEnum


class PadAxis(IntEnum):
    """A stick reads from -1 to 1, to the right and down. A trigger reads from 0, at rest, to 1."""

    LEFT_STICK_X = 0
    LEFT_STICK_Y = 1
    LEFT_TRIGGER = 2
    RIGHT_STICK_X = 3
    RIGHT_STICK_Y = 4
    RIGHT_TRIGGER = 5


class PadHat(IntEnum):
    """The D-pad reads -1, 0 or 1, to the right and up."""

    DPAD_X = 0
    DPAD_Y = 1


class PadButton(IntEnum):
    """A button reads 0 or 1. A trigger counts as one when it is pulled over half way."""

    A = 0
    B = 1
    X = 2
    Y = 3
    LEFT_BUMPER = 4
    RIGHT_BUMPER = 5
    BACK = 6
    START = 7
    GUIDE = 8
    LEFT_STICK_BUTTON = 9
    RIGHT_STICK_BUTTON = 10
    # The Xbox pad does not number the rest as buttons.
    DPAD_UP = 11
    DPAD_DOWN = 12
    DPAD_LEFT = 13
    DPAD_RIGHT = 14
    LEFT_TRIGGER = 15
    RIGHT_TRIGGER = 16


Name = PadAxis | PadHat | PadButton

XBOX_BUTTONS = 11
TRIGGERS = ("left_trigger", "right_trigger")
DPAD_ENDS = {"dpad_x": ("dpad_left", "dpad_right"), "dpad_y": ("dpad_down", "dpad_up")}
"""The buttons at the negative and the positive end of each direction of the D-pad."""

# Our names and SDL's, in the order of SDL_GameControllerAxis and SDL_GameControllerButton.
SDL_AXES = {
    "left_stick_x": "leftx",
    "left_stick_y": "lefty",
    "right_stick_x": "rightx",
    "right_stick_y": "righty",
    "left_trigger": "lefttrigger",
    "right_trigger": "righttrigger",
}
SDL_BUTTONS = {
    "a": "a",
    "b": "b",
    "x": "x",
    "y": "y",
    "back": "back",
    "guide": "guide",
    "start": "start",
    "left_stick_button": "leftstick",
    "right_stick_button": "rightstick",
    "left_bumper": "leftshoulder",
    "right_bumper": "rightshoulder",
    "dpad_up": "dpup",
    "dpad_down": "dpdown",
    "dpad_left": "dpleft",
    "dpad_right": "dpright",
}


def name_of(index: int) -> str | None:
    """Return the name as a teleoperation file spells it, or None for a device's own number."""
    return index.name.lower() if isinstance(index, Name) else None


def label(kind: str, index: int) -> str:
    """Return an axis, button or hat as a teleoperation file spells it: `axis 3` or `start`."""
    if name := name_of(index):
        return name
    return f"hat {'xy'[index]}" if kind == "hat" else f"{kind} {index}"
