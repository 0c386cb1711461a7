"""What a device has, and where SDL's table puts a gamepad's named controls on it."""

from __future__ import annotations

import functools
import re
from dataclasses import dataclass
from typing import NamedTuple

from armwright.runtime.joystick.names import (
    DPAD_ENDS,
    SDL_AXES,
    SDL_BUTTONS,
    TRIGGERS,
    name_of,
)

_HAT_MASKS = (("h0.8", "h0.2"), ("h0.4", "h0.1"))  # Left and right; down and up.
_BINDING = re.compile(
    r"[-+]?(?P<name>\w+):(?P<half>[-+]?)(?P<kind>[abh])(?P<number>\d+)(?P<mask>\.\d+)?(?P<tilde>~?)"
)


class Binding(NamedTuple):
    """One field of a line of SDL's table, such as `start:b7`, `dpup:-a1` or `righty:a3~`.

    Attributes:
        name: The control's name in a teleoperation file.
        half: "+" or "-" for one half of an axis, or else empty.
        kind: "a", "b" or "h", for an axis, a button or a hat.
        number: The device's own number for that.
        mask: A hat's sides, such as ".4", or else empty.
        is_inverted: Whether an axis reads the other way round.
    """

    name: str
    half: str
    kind: str
    number: int
    mask: str
    is_inverted: bool


class Trigger(NamedTuple):
    """An axis that rests at one end of its travel: `rest` is -1 or 1. `name` may be unknown."""

    name: str | None
    rest: float


@dataclass(frozen=True)
class Layout:
    """The axes, buttons and hats that a device has.

    Attributes:
        axes: How many axes it has.
        buttons: How many buttons it has.
        hats: How many hats it has.
        sdl_line: Its line of SDL's table of gamepads, or None if SDL does not know it as one.
        ends: Each axis that was at an end of its travel when the device was found, with that end.
    """

    axes: int
    buttons: int
    hats: int
    sdl_line: str | None = None
    ends: tuple[tuple[int, float], ...] = ()

    @property
    def is_gamepad(self) -> bool:
        """Whether SDL knows where the device's named controls are."""
        return self.sdl_line is not None

    def switches(self, kind: str, index: int) -> set[str]:
        """Return the physical parts behind a number or a name, or none if the device lacks it.

        They are spelled as in SDL's table. Each half of an axis, and each side of a hat, is one.
        """
        name = name_of(index)
        if name is not None:
            names = DPAD_ENDS.get(name, (name,))
            bound = [binding for binding in self._bindings() if binding.name in names]
            return {switch for binding in bound for switch in _switches(binding)}
        if kind == "axis":
            return {f"-a{index}", f"+a{index}"} if index < self.axes else set()
        if kind == "button":
            return {f"b{index}"} if index < self.buttons else set()
        return set(_HAT_MASKS[index]) if self.hats else set()

    def triggers(self) -> dict[int, Trigger]:
        """Return the axes that rest at an end, by number. For an unknown pad, this is a guess."""
        if not self.is_gamepad:
            return {axis: Trigger(None, end) for axis, end in self.ends}
        return {
            binding.number: Trigger(binding.name, 1.0 if binding.is_inverted else -1.0)
            for binding in self._bindings()
            if binding.name in TRIGGERS and binding.kind == "a" and not binding.half
        }

    def ambiguous_dpad_buttons(self) -> list[str]:
        """Return the D-pad's buttons that SDL's table binds to several sides of the hat at once.

        SDL 2.32 has this bug for a PowerA pad, whose right and up would also count as down.
        """
        return [
            binding.name
            for binding in self._bindings()
            if binding.name.startswith("dpad") and binding.mask not in ("", ".1", ".2", ".4", ".8")
        ]

    def _bindings(self) -> list[Binding]:
        """Return the bindings in SDL's table, except those to parts that the device lacks."""
        counts = {"a": self.axes, "b": self.buttons, "h": self.hats}
        bindings = _read_line(self.sdl_line or "")
        return [binding for binding in bindings if binding.number < counts[binding.kind]]


XBOX = Layout(
    axes=6,
    buttons=1000,  # Every button number that a file can give is valid.
    hats=1,
    sdl_line="a:b0,b:b1,x:b2,y:b3,leftshoulder:b4,rightshoulder:b5,back:b6,start:b7,guide:b8,"
    "leftstick:b9,rightstick:b10,leftx:a0,lefty:a1,lefttrigger:a2,rightx:a3,righty:a4,"
    "righttrigger:a5,dpup:h0.1,dpright:h0.2,dpdown:h0.4,dpleft:h0.8",
)
"""A wired Xbox 360 pad on Linux, which stands in until a device is known."""


@functools.lru_cache(maxsize=16)
def _read_line(line: str) -> tuple[Binding, ...]:
    """Return the bindings in a line of SDL's table, for the controls that have a name here."""
    our_names = {sdl_name: name for name, sdl_name in (SDL_AXES | SDL_BUTTONS).items()}
    bindings = []
    for field in line.split(","):
        found = _BINDING.fullmatch(field.strip())
        if found and found["name"] in our_names:
            binding = Binding(
                name=our_names[found["name"]],
                half=found["half"],
                kind=found["kind"],
                number=int(found["number"]),
                mask=found["mask"] or "",
                is_inverted=bool(found["tilde"]),
            )
            bindings.append(binding)
    return tuple(bindings)


def _switches(binding: Binding) -> list[str]:
    part = f"{binding.kind}{binding.number}{binding.mask}"
    if binding.kind == "a" and not binding.half:
        return [f"-{part}", f"+{part}"]
    return [binding.half + part]
