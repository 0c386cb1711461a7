"""A joystick through SDL. Its state is polled, since a stick that is held sends no events."""

from __future__ import annotations

import warnings
from types import ModuleType

from armwright.errors import InputError
from armwright.runtime.drivers.driver_types import explain_missing_extra
from armwright.runtime.joystick.device_fit import Unsuitable, fit
from armwright.runtime.joystick.layout import Layout
from armwright.runtime.joystick.mapping import Mapping
from armwright.runtime.joystick.names import SDL_AXES, SDL_BUTTONS, PadButton
from armwright.runtime.joystick.reading import Reading, named_values, value_of

_FULL_TRAVEL = 32767  # An axis's largest value in SDL.
_AT_THE_END = 0.95  # An axis past this fraction of its travel may be a resting trigger.


def sdl() -> ModuleType:
    """Import PySDL2, which only the extra `robot` installs."""
    with explain_missing_extra("the joystick"), warnings.catch_warnings(action="ignore"):
        import sdl2  # The import prints where its library is from.
    return sdl2


class Device:
    """The first joystick that suits a mapping.

    Attributes:
        mapping: The mapping, as it was fitted to that joystick.
        note: Which joystick it is, or why there is none.
        remarks: What else the operator should know of it.
    """

    def __init__(self, mapping: Mapping) -> None:
        self.mapping = mapping
        self.note = ""
        self.remarks: list[str] = []
        self._sdl = sdl()
        self._unfitted_mapping = mapping
        self._connection: _Connection | None = None
        self._tried_devices: list[int] | None = None
        for hint in (b"SDL_JOYSTICK_ALLOW_BACKGROUND_EVENTS", b"SDL_NO_SIGNAL_HANDLERS"):
            self._sdl.SDL_SetHint(hint, b"1")
        if self._sdl.SDL_InitSubSystem(self._sdl.SDL_INIT_GAMECONTROLLER):
            reason = _text(self._sdl.SDL_GetError())
            raise InputError(
                f"SDL can't start ({reason})", "Write `joystick: none`.", key="joystick"
            )
        self._sdl.SDL_JoystickEventState(self._sdl.SDL_IGNORE)
        self._sdl.SDL_GameControllerEventState(self._sdl.SDL_IGNORE)

    @property
    def is_open(self) -> bool:
        return self._connection is not None

    def read(self) -> Reading | None:
        """Return what the joystick reads, or look for one and return None.

        After one is unplugged, at least one call returns None, whatever takes its place.
        """
        self._sdl.SDL_JoystickUpdate()
        if self._connection is None:
            self._find()
            return None
        if not self._connection.is_attached():
            self._connection.close()
            self._connection = None
            self._tried_devices = None
            self.note = "unplugged"
            self.remarks = []
            return None
        return self._connection.read()

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None
        self._sdl.SDL_QuitSubSystem(self._sdl.SDL_INIT_GAMECONTROLLER)

    def _find(self) -> None:
        """Open the first device that suits the mapping, if the list of devices has changed."""
        sdl = self._sdl
        present = [sdl.SDL_JoystickGetDeviceInstanceID(i) for i in range(sdl.SDL_NumJoysticks())]
        if present == self._tried_devices:
            return
        self._tried_devices = present
        notes = []
        for index in range(len(present)):
            vendor = sdl.SDL_JoystickGetDeviceVendor(index)
            product = sdl.SDL_JoystickGetDeviceProduct(index)
            name = f"{_text(sdl.SDL_JoystickNameForIndex(index))} ({vendor:04x}:{product:04x})"
            try:
                self._open(index, usb_id=(vendor, product))
            except Unsuitable as reason:
                notes.append(f"{name} {reason}")
            else:
                self.note = f"using {name}"
                return
        self.note = "; ".join(notes) or "none is plugged in"

    def _open(self, index: int, usb_id: tuple[int, int]) -> None:
        if self._unfitted_mapping.device not in (None, usb_id):
            raise Unsuitable("is not the `joystick.device`")
        connection = _Connection(self._sdl, index)
        try:
            self.mapping, self.remarks = fit(self._unfitted_mapping, connection.layout)
        except Unsuitable:
            connection.close()
            raise
        self._connection = connection


class _Connection:
    """An open device. One that SDL knows as a gamepad is read by name, as well as by number."""

    def __init__(self, sdl: ModuleType, index: int) -> None:
        self._sdl = sdl
        self._joystick = sdl.SDL_JoystickOpen(index)
        if not self._joystick:
            raise Unsuitable(f"can't be opened: {_text(sdl.SDL_GetError())}")
        self._pad = sdl.SDL_GameControllerOpen(index) if sdl.SDL_IsGameController(index) else None
        sdl.SDL_JoystickUpdate()
        axes = self._axes()
        at_an_end = [
            (number, round(value)) for number, value in enumerate(axes) if abs(value) > _AT_THE_END
        ]
        self.layout = Layout(
            axes=len(axes),
            buttons=sdl.SDL_JoystickNumButtons(self._joystick),
            hats=sdl.SDL_JoystickNumHats(self._joystick),
            sdl_line=self._sdl_line(),
            ends=tuple(at_an_end),
        )
        self._unreported_triggers = self.layout.triggers()
        self._ambiguous_buttons = self.layout.ambiguous_dpad_buttons()

    def is_attached(self) -> bool:
        return bool(self._sdl.SDL_JoystickGetAttached(self._joystick))

    def read(self) -> Reading:
        sdl = self._sdl
        axes = self._axes()
        buttons = [sdl.SDL_JoystickGetButton(self._joystick, i) for i in range(self.layout.buttons)]
        hat = self._hat()
        named = self._named(Reading(axes, buttons, hat))
        # Until the device reports an axis, SDL gives 0, which would mean a half-pulled trigger.
        self._unreported_triggers = {
            number: trigger
            for number, trigger in self._unreported_triggers.items()
            if axes[number] == 0
        }
        for number, trigger in self._unreported_triggers.items():
            axes[number] = trigger.rest
            if named and trigger.name:
                named[trigger.name] = 0.0
        return Reading(axes, buttons, hat, named, self.layout)

    def close(self) -> None:
        if self._pad:
            self._sdl.SDL_GameControllerClose(self._pad)
        self._sdl.SDL_JoystickClose(self._joystick)

    def _axes(self) -> list[float]:
        numbers = range(self._sdl.SDL_JoystickNumAxes(self._joystick))
        return [_share(self._sdl.SDL_JoystickGetAxis(self._joystick, i)) for i in numbers]

    def _hat(self) -> list[float]:
        sdl = self._sdl
        hat = sdl.SDL_JoystickGetHat(self._joystick, 0) if self.layout.hats else 0
        return [
            bool(hat & sdl.SDL_HAT_RIGHT) - bool(hat & sdl.SDL_HAT_LEFT),
            bool(hat & sdl.SDL_HAT_UP) - bool(hat & sdl.SDL_HAT_DOWN),
        ]

    def _named(self, raw: Reading) -> dict[str, float] | None:
        """Return each control's value by name, or None if this is not a gamepad."""
        if not self._pad:
            return None
        sdl = self._sdl
        axes = [_share(sdl.SDL_GameControllerGetAxis(self._pad, i)) for i in range(len(SDL_AXES))]
        buttons = [sdl.SDL_GameControllerGetButton(self._pad, i) for i in range(len(SDL_BUTTONS))]
        for name in self._ambiguous_buttons:  # These are read from the hat itself.
            position = list(SDL_BUTTONS).index(name)
            buttons[position] = value_of(raw, "button", PadButton[name.upper()])
        return named_values(axes, buttons)

    def _sdl_line(self) -> str | None:
        return _text(self._sdl.SDL_GameControllerMapping(self._pad)) if self._pad else None


def _share(value: int) -> float:
    return max(value / _FULL_TRAVEL, -1.0)


def _text(value: bytes | None) -> str:
    return (value or b"").decode(errors="replace")
