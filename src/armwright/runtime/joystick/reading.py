"""The state of a joystick's controls at one moment."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from armwright.runtime.joystick.layout import Layout
from armwright.runtime.joystick.names import (
    DPAD_ENDS,
    SDL_AXES,
    SDL_BUTTONS,
    TRIGGERS,
    XBOX_BUTTONS,
    PadAxis,
    PadButton,
    name_of,
)


class Reading(NamedTuple):
    """What a joystick's controls read, by the device's own numbers and perhaps by name.

    From raw numbers, build it as `Reading(axis, button, hat)`. A mapping's names then read the
    numbers of a wired Xbox 360 pad, which is right for that layout alone, and a named trigger
    reads 0. A number that the lists lack reads 0 too, so compare their lengths with
    `Mapping.needs` first. From SDL's GameController order, use `Reading.from_game_controller`.

    Attributes:
        axis: Each axis, from -1 to 1, with SDL's signs: right and down are positive.
        button: Each button, as 0 or 1.
        hat: The hat's x and y, as -1, 0 or 1. Right and up are positive.
        named: The value of each of a gamepad's controls, by its name in a teleoperation file.
        layout: The device that it was read from, if SDL read it.

    Example:
        >>> from armwright.runtime.joystick.reading import Reading
        >>> stick_forward = Reading(axis=[0.0, -1.0, 0.0, 0.0], button=[0] * 12, hat=[0, 0])
        >>> stick_forward.axis[1]
        -1.0
    """

    axis: list[float]
    button: list[float]
    hat: list[float]
    named: dict[str, float] | None = None
    layout: Layout | None = None

    @classmethod
    def from_game_controller(cls, axes: Sequence[float], buttons: Sequence[float]) -> Reading:
        """Build a reading from values in the order of SDL's GameController API.

        The pad's own numbers are not known here, so a mapping's numbers read the controls that
        have them on a wired Xbox 360 pad, with the triggers at 0 when they rest.

        Args:
            axes: Left x, left y, right x and right y, from -1 to 1, and then the left and right
                triggers, from 0 at rest to 1. The signs are SDL's: right and down are positive.
                Negate the axes of a source that has them the other way, as ROS does.
            buttons: A, B, X, Y, Back, Guide, Start, the left and right sticks, the left and right
                bumpers, and the D-pad's up, down, left and right. Any more are not used.

        Raises:
            ValueError: There are fewer than 6 axes or 15 buttons.
        """
        named = named_values(axes, buttons)
        return cls(
            axis=[named[axis.name.lower()] for axis in PadAxis],
            button=[named[button.name.lower()] for button in PadButton][:XBOX_BUTTONS],
            hat=[named["dpad_x"], named["dpad_y"]],
            named=named,
        )


def named_values(axes: Sequence[float], buttons: Sequence[float]) -> dict[str, float]:
    """Return each control's value by name, from values in SDL's GameController order."""
    named = dict(zip(SDL_AXES, axes[: len(SDL_AXES)], strict=True))
    named.update(zip(SDL_BUTTONS, buttons[: len(SDL_BUTTONS)], strict=True))
    for direction, (negative, positive) in DPAD_ENDS.items():
        named[direction] = named[positive] - named[negative]
    return named


def value_of(reading: Reading, kind: str, index: int) -> float:
    """Return what one axis, button or direction of the hat reads. `index` may be a name."""
    name = name_of(index)
    # A user's own reading may have no `named`.
    named: dict[str, float] | None = getattr(reading, "named", None)
    if name and named:
        return float(named[name] > 0.5) if kind == "button" else named[name]
    if name in TRIGGERS:
        return 0.0  # A raw axis has no known rest position.
    for hat_axis, (negative, positive) in enumerate(DPAD_ENDS.values()):
        if name == negative:
            return float(value_of(reading, "hat", hat_axis) < 0)
        if name == positive:
            return float(value_of(reading, "hat", hat_axis) > 0)
    values: list[float] = getattr(reading, kind)
    return values[index] if index < len(values) else 0.0
