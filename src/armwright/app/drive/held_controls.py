"""One page's keys, sticks and hold-to-run buttons, as an input of the supervisor."""

from __future__ import annotations

import math
from typing import NamedTuple

from nicegui import ui
from nicegui.events import GenericEventArguments

from armwright.app.components.connection import MAX_MESSAGE_AGE, Stamped, age_of
from armwright.app.drive.drive_session import DriveSession, TeleopRun
from armwright.app.drive.settings import DriveSettings
from armwright.runtime import Client, Config, Jog, JointGoal, Leave, Twist

_LINEAR = ("x", "y", "z")
_ANGULAR = ("roll", "pitch", "yaw")
_IN_JOINT_ORDER = ("y", "x", "z", "roll", "pitch", "yaw")
_PRESS_AGAIN = "Let go of everything, and press again."
_WHY_DISABLED = {
    "off": "The motors are off. Press Start.",
    "starting": "The arm is starting.",
    "stopping": "The motors are being turned off.",
    "crashed": "The supervisor has ended. Press Start.",
    "silent": "The supervisor does not answer.",
    "estop": "The E-stop has latched. Press Clear.",
    "fault": "A fault has latched. Mend it, and press Clear.",
}


class _Held(Stamped):
    """The message that `held_controls.js` repeats while any control is held."""

    first: bool
    """Whether this is the first message of a hold."""
    shares: dict[str, float]
    """The requested fraction of full speed, by axis or by "joint INDEX"."""
    pose: int | None
    """The index of the stored pose whose button is held, if one is."""


class _Conditions(NamedTuple):
    """The conditions that must stay unchanged from the first press, for a hold to continue."""

    run: TeleopRun | None
    estop_count: int
    mode: str
    frame: str


def names_of_axes(config: Config, mode: str) -> dict[str, str]:
    """Return what each pair of keys moves in a mode, by its axis in end-effector mode."""
    gripper = {"gripper": config.gripper} if config.gripper else {}
    if mode == "end_effector":
        return {axis: axis for axis in (*_LINEAR, *_ANGULAR)} | gripper
    joints = [name for name in config.arm.joint_names if name != config.gripper]
    return dict(zip(_IN_JOINT_ORDER, joints, strict=False)) | gripper


class HeldControls(ui.element, component="held_controls.js"):
    """Turns what is held down in the browser into commands for the supervisor.

    A hold lasts from the first press until everything is released.

    Only its first message takes control, and a hold that anything has interrupted is ignored from
    then on. So the arm never resumes by itself after a stop, a change of mode or a lost connection.
    """

    def __init__(self, drive_session: DriveSession, settings: DriveSettings) -> None:
        super().__init__()
        self._drive_session = drive_session
        self._settings = settings
        self._run: TeleopRun | None = None
        self._input_client: Client | None = None
        self._conditions_at_press: _Conditions | None = None
        self._least_age = math.inf  # The lowest latency of any message in this hold.
        self._last_sent = 0.0
        self._needs_fresh_press = False
        self.props["names"] = {}
        self.props["reason"] = ""
        self.on("held", self._on_held)
        self.on("released", self._release)

    def refresh(self) -> None:
        """Tell the browser why the controls are disabled, if they are."""
        reason = self._why_disabled()
        if not reason and self._needs_fresh_press:
            reason = _PRESS_AGAIN
        if reason != self.props["reason"]:
            self.props["reason"] = reason
            self.update()

    def _why_disabled(self) -> str:
        """Return why this page can't move the arm now, or "" if it can."""
        state = self._drive_session.state
        if state == "crashed" and self._drive_session.is_latched:
            return "The supervisor has ended. Press Clear, and then Start."
        if state == "estop" and not self._drive_session.can_clear:  # The start has yet to end.
            return "The E-stop has latched."
        if reason := _WHY_DISABLED.get(state):
            return reason
        status = self._drive_session.status
        own_name = None
        if self._input_client and self._run is self._drive_session.run:
            own_name = self._input_client.name
        if status and status.holder not in (None, own_name):
            return f"Another input, '{status.holder}', has control."
        return ""

    def _conditions(self) -> _Conditions:
        return _Conditions(
            run=self._drive_session.run,
            estop_count=self._drive_session.estop_count,
            mode=self._settings.mode,
            frame=self._settings.frame,
        )

    def _release(self) -> None:
        """End the hold, and give up control of the arm."""
        self._conditions_at_press = None
        self._needs_fresh_press = False
        if self._input_client:
            self._input_client.send(Leave())

    def _on_held(self, event: GenericEventArguments) -> None:
        """Pass a message on to the supervisor, unless it is late or its hold was interrupted."""
        message: _Held = event.args
        age = age_of(message)
        if message["first"]:
            self._conditions_at_press = self._conditions()
            self._least_age = age
            self._last_sent = message["sent"]
        is_interrupted = (
            self._conditions_at_press != self._conditions()
            or max(age, message["sent"] - self._last_sent) > MAX_MESSAGE_AGE
            or bool(self._why_disabled())
        )
        run = self._drive_session.run
        if is_interrupted or not run:
            if self._conditions_at_press:
                self._release()
            self._needs_fresh_press = True
            return
        self._needs_fresh_press = False
        self._least_age = min(age, self._least_age)
        # The message was delayed in transit.
        if age - self._least_age > run.teleop.config.safety.watchdog:
            return
        self._last_sent = message["sent"]
        self._send(run, message)

    def _send(self, run: TeleopRun, message: _Held) -> None:
        if not self._input_client or self._run is not run:
            self._run = run
            self._input_client = run.teleop.client("page")
        command = self._command(run.teleop.config, message)
        if message["first"]:  # An input takes control with a neutral command.
            self._input_client.send(Twist() if isinstance(command, Twist) else Jog())
        self._input_client.send(command)

    def _command(self, config: Config, message: _Held) -> Jog | JointGoal | Twist:
        """Return the command for the held controls. A stored pose has priority."""
        settings = self._settings
        poses = list(config.arm.poses)
        pose_index = message["pose"]
        if pose_index is not None and pose_index in range(len(poses)):
            return JointGoal(poses[pose_index], speed=settings.speed)
        fractions = {
            axis: settings.speed * max(-1.0, min(float(fraction), 1.0))
            for axis, fraction in message["shares"].items()
        }
        joint_fractions = {
            name: fractions[f"joint {j}"]
            for j, name in enumerate(config.arm.joint_names)
            if f"joint {j}" in fractions
        }
        is_jog = settings.mode == "joint" or bool(joint_fractions.keys() - {config.gripper})
        for axis, name in names_of_axes(config, settings.mode).items():
            if axis in fractions and (settings.mode == "joint" or axis == "gripper"):
                joint_fractions[name] = fractions[axis]
        fastest = dict(zip(config.arm.joint_names, config.limits.velocity.tolist(), strict=True))
        speeds = {name: fraction * fastest[name] for name, fraction in joint_fractions.items()}
        if is_jog:
            return Jog(speeds)
        return Twist(
            linear=[config.modes.linear_speed * fractions.get(axis, 0) for axis in _LINEAR],
            angular=[config.modes.angular_speed * fractions.get(axis, 0) for axis in _ANGULAR],
            frame=settings.frame,
            gripper=speeds.get(config.gripper or "", 0.0),
        )
