"""The card that the arm is driven from: sticks, mode, frame, speed, keys and stored poses."""

from __future__ import annotations

import math

from nicegui import ui

from armwright.app.components.widgets import box, button, labelled
from armwright.app.drive.drive_session import DriveSession
from armwright.app.drive.held_controls import HeldControls, names_of_axes
from armwright.app.drive.settings import FRAMES, MIN_SPEED, MODES, DriveSettings
from armwright.runtime import Config

_PLUS_AND_MINUS = {
    "x": ("W", "S"),
    "y": ("A", "D"),
    "z": ("R", "F"),
    "roll": ("O", "U"),
    "pitch": ("I", "K"),
    "yaw": ("J", "L"),
    "gripper": ("X", "Z"),
}
_DIGIT_KEYS = 9  # The keys 1 to 9 go to the first stored poses.
_TOGGLE_PROPS = "dense no-caps unelevated no-wrap"


class DriveControls:
    """The sticks, the choices of mode, frame and speed, the keys' legend and the pose buttons."""

    def __init__(self, drive_session: DriveSession, settings: DriveSettings) -> None:
        self._settings = settings
        self._config: Config | None = None
        self._shown_mode = ""
        self._held = HeldControls(drive_session, settings)
        with box("stack settings"):
            with box("bar wrapping"):
                self._mode = ui.toggle(MODES, value=settings.mode).props(_TOGGLE_PROPS)
                self._mode.on_value_change(lambda event: self._set("mode", event.value))
                self._frame = ui.toggle(FRAMES, value=settings.frame).props(_TOGGLE_PROPS)
                self._frame.on_value_change(lambda event: self._set("frame", event.value))
                with box("bar speed"):
                    self._speed = ui.slider(
                        min=MIN_SPEED, max=1, step=MIN_SPEED, value=settings.speed
                    )
                    self._speed.on_value_change(lambda event: self._set("speed", event.value))
                    labelled(self._speed, "Speed").props("dense").classes("grow")
                    self._speed_text = ui.label().classes("speed-text")
            self._keys = box("keys")
            self._poses = box("bar wrapping poses")

    def show_arm(self, config: Config | None) -> None:
        """Offer the modes and the stored poses of an arm, or of none."""
        self._config = config
        self._shown_mode = ""
        modes = config.modes.enabled if config else tuple(MODES)
        mode = self._settings.mode if self._settings.mode in modes else modes[0]
        self._set("mode", mode)
        self._mode.set_options({mode: MODES[mode] for mode in modes}, value=mode)
        with self._poses.clear():
            if config and config.arm.poses:
                _pose_buttons(config)

    def refresh(self) -> None:
        """Follow the settings, which another tab may have changed."""
        settings = self._settings
        if not self._config or settings.mode in self._config.modes.enabled:
            self._mode.value = settings.mode
        self._frame.value = settings.frame
        self._frame.enabled = settings.mode == "end_effector"
        self._speed.value = settings.speed
        self._speed_text.text = self._describe_speed()
        if settings.mode != self._shown_mode:
            self._shown_mode = settings.mode
            self._show_keys()
        self._held.refresh()

    def _set(self, name: str, value: str | float | None) -> None:
        """Change one of the settings, and store them if it differs."""
        if value is not None and value != getattr(self._settings, name):
            setattr(self._settings, name, value)
            self._settings.save()

    def _describe_speed(self) -> str:
        fraction = self._settings.speed
        text = f"Speed {100 * fraction:.0f} %"
        if self._settings.mode == "joint":
            return f"{text}\nof each joint's limit"
        if not self._config:
            return f"{text}\nof the tool's limits"
        linear = 1000 * fraction * self._config.modes.linear_speed
        angular = math.degrees(fraction * self._config.modes.angular_speed)
        return f"{text}\n{linear:.0f} mm/s, {angular:.1f}°/s"

    def _show_keys(self) -> None:
        names = names_of_axes(self._config, self._settings.mode) if self._config else {}
        self._held.props["names"] = names
        self._held.update()
        with self._keys.clear():
            for axis, name in names.items():
                plus, minus = _PLUS_AND_MINUS[axis]
                _key(name, f"{plus} +", f"{minus} \N{MINUS SIGN}")
            _key("E-stop", "Space")


def _key(meaning: str, *caps: str) -> None:
    """Show the caps of some keys, and what they do."""
    with box("key"):
        for cap in caps:
            ui.label(cap).classes("cap")
        ui.label(meaning)


def _pose_buttons(config: Config) -> None:
    """Create a hold-to-run button for each stored pose.

    They have no handlers here: held_controls.js finds them by their attributes.
    """
    is_possible = "joint" in config.modes.enabled
    ui.label("Hold to go to" if is_possible else "Poses need the joint mode").classes("soft")
    for index, name in enumerate(config.arm.poses):
        pose = labelled(button(name).props(f"data-pose={index}"), f"Go to {name}")
        pose.enabled = is_possible
        if index < _DIGIT_KEYS:
            with pose.props(f"data-key=Digit{index + 1}"):
                ui.label(str(index + 1)).classes("cap")
