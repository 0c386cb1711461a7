"""A joystick's state as commands."""

from __future__ import annotations

from armwright.parsing import InputError
from armwright.runtime.commands import ClearEStop, Command, EStop, Jog, Leave, Message, Twist
from armwright.runtime.config import Config
from armwright.runtime.joystick.device import Device
from armwright.runtime.joystick.mapping import AXES, Control, Mapping, Reading
from armwright.runtime.signals import Event

SOURCE = "joystick"
_SLOWEST = 0.05  # With the lever right back, so that a deflected stick never passes for neutral.


class Pilot:
    """It asks for control only while the dead-man switch is held."""

    def __init__(self, config: Config, mapping: Mapping) -> None:
        self._config, self._mapping = config, mapping
        self.mode, self.frame = config.modes.enabled[0], "base"
        self._held: set[str] | None = None
        self._speeds = dict(
            zip(config.arm.joint_names, config.limits.velocity.tolist(), strict=True)
        )

    def commands(self, reading: Reading | None) -> list[Command]:
        before = self._held
        if reading is None:
            self._held = None
            return [] if before is None else [Leave(gone=True)]
        held = self._held = {k for k, i in self._mapping.buttons.items() if reading.button[i]}
        # A button that is down when the joystick is plugged in has not been pressed.
        pressed, released = (held - before, before - held) if before is not None else (set(), set())
        commands: list[Command] = [EStop()] if "estop" in held else []
        commands += [EStop(False)] * ("estop" in released) + [ClearEStop()] * (
            "clear_estop" in pressed
        )
        if "mode" in pressed:
            modes = self._config.modes.enabled
            self.mode = modes[(modes.index(self.mode) + 1) % len(modes)]
        if "frame" in pressed:
            self.frame = "tool" if self.frame == "base" else "base"
        # After a change of meaning, a stick that is still deflected must not move something else.
        has_changed = {"mode", "frame", "shift"} & pressed or "shift" in released
        if "dead_man" in released or (has_changed and "dead_man" in held):
            commands.append(Leave())
        return commands + [self._motion(reading, "shift" in held)] * ("dead_man" in held)

    def _motion(self, reading: Reading, is_shifted: bool) -> Command:
        mapping, config, lever = self._mapping, self._config, self._mapping.speed
        speed = max((lever.raw(reading) + 1) / 2, _SLOWEST) if isinstance(lever, Control) else lever

        def share(control: Control | None) -> float:
            return (
                speed * control.value(reading)
                if control and control.is_shifted == is_shifted
                else 0.0
            )

        grip = (
            mapping.gripper.value(reading) * self._speeds[config.gripper] if config.gripper else 0.0
        )
        grip *= is_shifted or not mapping.gripper.is_shifted
        if self.mode == "joint":
            jog = {
                name: share(control) * self._speeds[name]
                for name, control in mapping.joints.items()
            }
            return Jog(jog | ({config.gripper: grip} if config.gripper else {}))
        shares = [share(mapping.end_effector.get(axis)) for axis in AXES]
        linear = [config.modes.linear_speed * x for x in shares[:3]]
        return Twist(linear, [config.modes.angular_speed * x for x in shares[3:]], self.frame, grip)


class Joystick:
    """The input "joystick". Without SDL it says so, and sends nothing."""

    def __init__(self, config: Config) -> None:
        self._pilot = config.joystick and Pilot(config, config.joystick)
        self._device, self._note, self._said = None, "", ""
        self.reading: Reading | None = None
        try:
            self._device = config.joystick and Device(config.joystick)
        except InputError as error:
            self._note = str(error).rstrip(".")

    def poll(self, now: float) -> tuple[list[Message], tuple[Event, ...]]:
        commands, note = [], self._note
        if self._pilot and self._device:
            reading = self.reading = self._device.read()
            commands, note = self._pilot.commands(reading), self._device.note
            if self._device.is_open:
                note += f", in {self._pilot.mode} mode"
                note += f" and the {self._pilot.frame} frame" * (self._pilot.mode != "joint")
        events = (Event(now, "joystick", SOURCE, note),) if note != self._said else ()
        self._said = note
        return [(SOURCE, command) for command in commands], events

    def close(self) -> None:
        if self._device:
            self._device.close()
