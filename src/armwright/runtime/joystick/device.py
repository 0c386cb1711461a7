"""A joystick through SDL. Its state is polled, since a stick that is held sends no events."""

from __future__ import annotations

import warnings
from typing import Any

from armwright.parsing import InputError
from armwright.runtime.drivers.choosing import robot_extra
from armwright.runtime.joystick.mapping import Mapping, Reading


def sdl() -> Any:
    with robot_extra("the joystick"), warnings.catch_warnings(action="ignore"):
        import sdl2  # It announces where its library is from.
    return sdl2


class Device:
    """The first joystick that suits a mapping. `note` says which, or why there is none."""

    def __init__(self, mapping: Mapping) -> None:
        self._sdl, self._mapping, self._handle = sdl(), mapping, None
        self._seen: list[int] | None = None
        self.note = ""
        for hint in (b"SDL_JOYSTICK_ALLOW_BACKGROUND_EVENTS", b"SDL_NO_SIGNAL_HANDLERS"):
            self._sdl.SDL_SetHint(hint, b"1")
        if self._sdl.SDL_InitSubSystem(self._sdl.SDL_INIT_JOYSTICK):
            reason = self._sdl.SDL_GetError().decode(errors="replace")
            raise InputError(
                f"SDL can't start ({reason})", "Write `joystick: none`.", key="joystick"
            )
        self._sdl.SDL_JoystickEventState(self._sdl.SDL_IGNORE)
        self._axes, self._buttons = range(mapping.needs("axis")), range(mapping.needs("button"))

    @property
    def is_open(self) -> bool:
        return self._handle is not None

    def read(self) -> Reading | None:
        """None for at least one call after a joystick is unplugged, whatever takes its place."""
        sdl, handle = self._sdl, self._handle
        sdl.SDL_JoystickUpdate()
        if handle is None:
            return self._find()
        if not sdl.SDL_JoystickGetAttached(handle):
            sdl.SDL_JoystickClose(handle)
            self._handle, self._seen, self.note = None, None, "unplugged"
            return None
        hat = sdl.SDL_JoystickGetHat(handle, 0) if sdl.SDL_JoystickNumHats(handle) else 0
        return Reading(
            [max(sdl.SDL_JoystickGetAxis(handle, i) / 32767, -1.0) for i in self._axes],
            [sdl.SDL_JoystickGetButton(handle, i) for i in self._buttons],
            [
                bool(hat & sdl.SDL_HAT_RIGHT) - bool(hat & sdl.SDL_HAT_LEFT),
                bool(hat & sdl.SDL_HAT_UP) - bool(hat & sdl.SDL_HAT_DOWN),
            ],
        )

    def close(self) -> None:
        if self._handle is not None:
            self._sdl.SDL_JoystickClose(self._handle)
        self._sdl.SDL_QuitSubSystem(self._sdl.SDL_INIT_JOYSTICK)

    def _find(self) -> Any:
        sdl = self._sdl
        present = [sdl.SDL_JoystickGetDeviceInstanceID(i) for i in range(sdl.SDL_NumJoysticks())]
        if present == self._seen:
            return
        self._seen, notes = present, []
        for i in range(len(present)):
            usb = sdl.SDL_JoystickGetDeviceVendor(i), sdl.SDL_JoystickGetDeviceProduct(i)
            name = (sdl.SDL_JoystickNameForIndex(i) or b"").decode(errors="replace")
            name = "{} ({:04x}:{:04x})".format(name, *usb)
            if self._mapping.device not in (None, usb):
                notes.append(f"{name} is not the `joystick.device`")
            elif not (handle := sdl.SDL_JoystickOpen(i)):
                notes.append(
                    f"{name} can't be opened: {sdl.SDL_GetError().decode(errors='replace')}"
                )
            elif self._is_too_small(handle):
                notes.append(f"{name} lacks an axis, button or hat that the mapping names")
                sdl.SDL_JoystickClose(handle)
            else:
                self._handle, self.note = handle, f"using {name}"
                return
        self.note = "; ".join(notes) or "none is plugged in"

    def _is_too_small(self, handle: Any) -> bool:
        return bool(
            self._sdl.SDL_JoystickNumAxes(handle) < len(self._axes)
            or self._sdl.SDL_JoystickNumButtons(handle) < len(self._buttons)
            or 2 * self._sdl.SDL_JoystickNumHats(handle) < self._mapping.needs("hat")
        )
