"""A joystick's state as commands."""

from __future__ import annotations

from armwright.errors import InputError
from armwright.runtime.commands import (
    ClearEStop,
    Command,
    EStop,
    Jog,
    JointGoal,
    Leave,
    Message,
    Twist,
)
from armwright.runtime.config import Config
from armwright.runtime.joystick.control import Control, lever_position
from armwright.runtime.joystick.device import Device
from armwright.runtime.joystick.mapping import AXES, Mapping, origin_of
from armwright.runtime.joystick.reading import Reading, value_of
from armwright.runtime.signals import Event

SOURCE = "joystick"
# The speed with the lever fully back. It is not zero, so a deflected stick is never neutral.
_SLOWEST = 0.05


class CommandMapper:
    """Turns readings into commands. It asks for control only while the dead-man switch is held.

    It never makes up a neutral command, so the supervisor's neutral rule holds for the operator's
    own hands: a stick or a pose's button that is held through a stop moves nothing afterwards.

    Attributes:
        mapping: Which control does what.
        mode: "joint" or "end_effector".
        frame: "base" or "tool".
    """

    def __init__(self, config: Config, mapping: Mapping) -> None:
        self.mapping = mapping
        self.mode = config.modes.enabled[0]
        self.frame = "base"
        self._config = config
        self._held_buttons: set[str] | None = None  # None while there is no joystick.
        self._held_poses: set[str] = set()
        self._goal: str | None = None  # The stored pose that the arm is going to.
        self._speeds = dict(
            zip(config.arm.joint_names, config.limits.velocity.tolist(), strict=True)
        )

    def commands(self, reading: Reading | None) -> list[Command]:
        """Return the commands for the next reading. None means that the joystick is gone."""
        before = self._held_buttons
        if reading is None:
            self._held_buttons = None
            self._goal = None
            return [] if before is None else [Leave(gone=True)]
        held = _held(self.mapping.buttons, reading)
        self._held_buttons = held
        # A button that is down when the joystick is plugged in has not been pressed.
        pressed = set() if before is None else held - before
        released = set() if before is None else before - held
        commands: list[Command] = []
        if "estop" in held:
            commands.append(EStop())
        if "estop" in released:
            commands.append(EStop(active=False))
        if "clear_estop" in pressed:
            commands.append(ClearEStop())
        self._switch_mode_and_frame(pressed)
        has_changed = bool({"mode", "frame", "shift"} & pressed) or "shift" in released
        was_driving = before is not None and "dead_man" in before and "dead_man" in held
        is_disturbed = has_changed or "estop" in held or "clear_estop" in pressed
        has_goal_ended = self._follow_poses(reading, may_go=was_driving and not is_disturbed)
        # After the controls change meaning, a deflected stick must not move something else.
        if "dead_man" in released or ("dead_man" in held and (has_changed or has_goal_ended)):
            commands.append(Leave())
        if self._goal is not None:
            commands.append(JointGoal(self._goal, speed=self._speed(reading)))
        elif "dead_man" in held:
            commands.append(self._motion(reading, "shift" in held))
        return commands

    def _switch_mode_and_frame(self, pressed: set[str]) -> None:
        if "mode" in pressed:
            modes = self._config.modes.enabled
            self.mode = modes[(modes.index(self.mode) + 1) % len(modes)]
        if "frame" in pressed:
            self.frame = "tool" if self.frame == "base" else "base"

    def _follow_poses(self, reading: Reading, *, may_go: bool) -> bool:
        """Start or end the move to a stored pose. Return whether one has just ended."""
        before = self._held_poses
        held = _held(self.mapping.poses, reading)
        if "joint" not in self._config.modes.enabled:
            # The supervisor would reject these goals.
            held -= origin_of(self.mapping).default_poses
        self._held_poses = held
        if self._goal is not None:
            if may_go and held == {self._goal}:
                return False
            self._goal = None
            return True
        # Ignore a pose button that is pressed during a jog, which is probably an accident.
        if may_go and len(held) == 1 and not before and self._is_centred(reading):
            (self._goal,) = held
        return False

    def _is_centred(self, reading: Reading) -> bool:
        """Return whether every control that moves the arm in this mode reads zero."""
        mapping = self.mapping
        controls = mapping.joints if self.mode == "joint" else mapping.end_effector
        return not any(control.value(reading) for control in (mapping.gripper, *controls.values()))

    def _speed(self, reading: Reading) -> float:
        """Return the fraction of the limits that the speed lever, or the fixed speed, allows."""
        lever = self.mapping.speed
        if isinstance(lever, Control):
            return max(lever_position(lever, reading), _SLOWEST)
        return lever

    def _motion(self, reading: Reading, is_shifted: bool) -> Command:
        """Return the jog or the twist that the controls ask for."""
        mapping = self.mapping
        config = self._config
        speed = self._speed(reading)

        def fraction(control: Control | None) -> float:
            if control is None or control.is_shifted != is_shifted:
                return 0.0
            return speed * control.value(reading)

        gripper_velocity = 0.0
        if config.gripper and (is_shifted or not mapping.gripper.is_shifted):
            gripper_velocity = mapping.gripper.value(reading) * self._speeds[config.gripper]
        if self.mode == "joint":
            velocities = {
                joint: fraction(control) * self._speeds[joint]
                for joint, control in mapping.joints.items()
            }
            if config.gripper:
                velocities[config.gripper] = gripper_velocity
            return Jog(velocities)
        fractions = [fraction(mapping.end_effector.get(axis)) for axis in AXES]
        linear = [config.modes.linear_speed * value for value in fractions[:3]]
        angular = [config.modes.angular_speed * value for value in fractions[3:]]
        return Twist(linear, angular, self.frame, gripper_velocity)


def _held(buttons: dict[str, int], reading: Reading) -> set[str]:
    """Return the keys of the buttons that are down."""
    return {key for key, index in buttons.items() if value_of(reading, "button", index)}


class Joystick:
    """The input named "joystick". Without SDL it says so, and sends nothing.

    Attributes:
        reading: What the joystick read on the last tick, or None if there is none.
    """

    def __init__(self, config: Config) -> None:
        self.reading: Reading | None = None
        self._mapper: CommandMapper | None = None
        self._device: Device | None = None
        self._problem = ""
        self._last_note = ""
        if config.joystick:
            self._mapper = CommandMapper(config, config.joystick)
            try:
                self._device = Device(config.joystick)
            except InputError as error:
                self._problem = str(error).rstrip(".")

    def poll(self, now: float) -> tuple[list[Message], tuple[Event, ...]]:
        """Return this tick's commands, and an event if the joystick's status has changed."""
        commands: list[Command] = []
        note = self._problem
        if self._mapper and self._device:
            self.reading = self._device.read()
            self._mapper.mapping = self._device.mapping
            commands = self._mapper.commands(self.reading)
            note = _describe(self._device, self._mapper)
        events = (Event(now, "joystick", SOURCE, note),) if note != self._last_note else ()
        self._last_note = note
        return [(SOURCE, command) for command in commands], events

    def close(self) -> None:
        if self._device:
            self._device.close()


def _describe(device: Device, mapper: CommandMapper) -> str:
    if not device.is_open:
        return device.note
    note = f"{device.note}, in {mapper.mode} mode"
    if mapper.mode != "joint":
        note += f" and the {mapper.frame} frame"
    return "; ".join([note, *device.remarks])
