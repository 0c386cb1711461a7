"""`sensor_msgs/Joy` as a joystick's readings.

The conventions are those of the `joy` package (https://github.com/ros-drivers/joystick_drivers).
Its nodes negate every axis, so that left and up are positive. `joy_node` keeps the device's own
numbers and puts the hat last, as two axes. `game_controller_node` has SDL's GameController order.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple  # noqa: TID251  (ROS's messages have no types.)

from armwright.runtime.commands import Command, EStop, Unusable
from armwright.runtime.config import Config
from armwright.runtime.joystick.input import CommandMapper
from armwright.runtime.joystick.mapping import Mapping, assignments_of
from armwright.runtime.joystick.names import SDL_AXES, SDL_BUTTONS, PadAxis, PadButton, name_of
from armwright.runtime.joystick.reading import Reading, value_of


class _Shape(NamedTuple):
    """A message's counts of axes and buttons, which are the only clue to its device."""

    axes: int
    buttons: int


_GAME_CONTROLLER = _Shape(axes=6, buttons=21)
_WIRED_XBOX = _Shape(axes=8, buttons=11)
_SHAPES_OF_DEVICES = {(0x046D, 0xC215): _Shape(axes=6, buttons=12)}  # The Logitech Extreme 3D Pro.
_HAT = slice(-2, None)  # Among the axes of `joy_node`.
_TRIGGERS = slice(4, None)  # Among the axes of `game_controller_node`.
_ROUNDING = 1e-3


class RemoteJoystick:
    """One publisher's joystick, with its own mode, frame and buttons."""

    def __init__(self, config: Config, mapping: Mapping) -> None:
        self._has_names = any(
            assignment.has_names and not assignment.is_default
            for assignment in assignments_of(mapping)
        )
        if not self._has_names:
            # The preset's poses are on the D-pad, and this device's last axes may be triggers.
            poses = {pose: button for pose, button in mapping.poses.items() if not name_of(button)}
            mapping = replace(mapping, poses=poses)
        self._mapping = mapping
        self._mapper = CommandMapper(config, mapping)
        self._touched_triggers: set[int] = set()

    def read(self, message: Any) -> tuple[Reading, Unusable | None]:
        """Return the reading and its error, if any. An invalid one may still hold the E-stop."""
        axes = [-float(value) if math.isfinite(value) else 0.0 for value in message.axes]
        buttons = [float(value != 0) for value in message.buttons]
        shape = _Shape(len(axes), len(buttons))
        problem = self._check_shape(shape) or self._check_axes(message.axes)
        if self._has_names and shape == _GAME_CONTROLLER:
            reading = Reading.from_game_controller(axes, buttons)
            if min(axes[_TRIGGERS]) < 0:
                problem = problem or "a trigger reads over 0, which game_controller_node's never do"
        elif self._has_names and shape == _WIRED_XBOX:
            reading = self._read_xbox(axes, buttons)
        else:
            reading = Reading(axes, buttons, _hat_of(axes))
        return reading, Unusable(problem) if problem else None

    def holds_estop(self, reading: Reading) -> bool:
        return bool(value_of(reading, "button", self._mapping.buttons["estop"]))

    def commands(self, reading: Reading) -> list[Command]:
        """Return a reading's commands, except the E-stop, whose release has its own rules."""
        commands = self._mapper.commands(reading)
        return [command for command in commands if not isinstance(command, EStop)]

    def _check_shape(self, shape: _Shape) -> str | None:
        """Return why the mapping can't read a message of this shape, or None if it can."""
        mapping = self._mapping
        found = f"the message has {shape.axes} axes and {shape.buttons} buttons"
        if self._has_names:
            if shape in (_GAME_CONTROLLER, _WIRED_XBOX):
                return None
            return (
                f"{found}, so the mapping's names can't be placed: use game_controller_node, or "
                "give every control by number"
            )
        axes = mapping.needs("axis")
        if mapping.needs("hat"):
            axes += 2
        buttons = mapping.needs("button")
        if shape.axes < axes or shape.buttons < buttons:
            return f"{found}, and the mapping needs {axes} and {buttons}"
        if mapping.device and _SHAPES_OF_DEVICES.get(mapping.device, shape) != shape:
            return f"{found}, unlike the `joystick.device`: give this joystick's own mapping"
        return None

    def _check_axes(self, axes: Sequence[float]) -> str | None:
        """Return what is wrong with the axes' values, or None if nothing is."""
        for index, value in enumerate(axes):
            if not abs(value) <= 1 + _ROUNDING:
                return f"axis {index} is {value:g}, which is not from -1 to 1"
        has_hat = not self._has_names and self._mapping.needs("hat") > 0
        if has_hat and any(abs(value - round(value)) > _ROUNDING for value in axes[_HAT]):
            return "the last two axes are not -1, 0 or 1, so they are not the mapping's hat"
        return None

    def _read_xbox(self, axes: list[float], buttons: list[float]) -> Reading:
        """Read a wired Xbox pad's message from `joy_node`, by the controls' names."""
        named = {axis.name.lower(): axes[axis] for axis in PadAxis}
        for trigger in (PadAxis.LEFT_TRIGGER, PadAxis.RIGHT_TRIGGER):
            # ROS 1's joy_node reports 0, which is half pulled, for an axis that has not yet moved.
            if axes[trigger] != 0:
                self._touched_triggers.add(trigger)
            pull = (axes[trigger] + 1) / 2 if trigger in self._touched_triggers else 0.0
            named[trigger.name.lower()] = pull
        for button, value in zip(PadButton, buttons, strict=False):
            named[button.name.lower()] = value
        right, up = _hat_of(axes)
        named["dpad_left"] = float(right < 0)
        named["dpad_right"] = float(right > 0)
        named["dpad_down"] = float(up < 0)
        named["dpad_up"] = float(up > 0)
        return Reading.from_game_controller(
            [named[name] for name in SDL_AXES], [named[name] for name in SDL_BUTTONS]
        )


def _hat_of(axes: list[float]) -> list[float]:
    """Return the hat, with right and up positive, from axes that have right and down positive."""
    if len(axes) < 2:
        return []
    right, down = axes[_HAT]
    return [round(right), -round(down)]
