"""One page's keyboard and sticks, as an input of the supervisor."""

from __future__ import annotations

import math
import time
from typing import Any

from nicegui import ui

from armwright.app.drive.cockpit import Cockpit
from armwright.runtime import Client, Config, Jog, Leave, Teleop, Twist
from armwright.runtime.joystick.mapping import AXES

KEYS = {
    "x": "W S",
    "y": "A D",
    "z": "R F",
    "roll": "O U",
    "pitch": "I K",
    "yaw": "J L",
    "gripper": "X Z",
}
_IN_JOINT_ORDER = ("y", "x", "z", "roll", "pitch", "yaw")


class Hands(ui.element, component="hands.js"):
    """Only a fresh press sends the neutral command, so a key held through a stop stays dead."""

    def __init__(self, cockpit: Cockpit) -> None:
        super().__init__()
        self._cockpit, self._lag = cockpit, math.inf
        self._input: tuple[Teleop, Client] | None = None
        self.mode, self.frame, self.speed = "joint", "base", 0.5
        self.props["names"] = {}
        self.classes("sticks").on("asked", self._ask).on("released", self.release).on(
            "estop", cockpit.estop
        )

    def names(self, config: Config) -> dict[str, str]:
        """What each pair of keys moves now."""
        gripper = {"gripper": config.gripper} if config.gripper else {}
        if self.mode != "joint":
            return {axis: axis for axis in AXES} | gripper
        joints = [name for name in config.arm.joint_names if name != config.gripper]
        return dict(zip(_IN_JOINT_ORDER, joints, strict=False)) | gripper

    def release(self) -> None:
        if self._input:
            self._input[1].send(Leave())

    def _ask(self, event: Any) -> None:
        if not (teleop := self._cockpit.teleop):
            return
        if not self._input or self._input[0] is not teleop:
            self._input = teleop, teleop.client("page")
        config, lag = teleop.config, time.monotonic() - float(event.args["time"])
        self._lag = lag if event.args["first"] else min(lag, self._lag)
        if lag - self._lag > config.safety.watchdog:  # It was held up on its way.
            return
        shares = {
            name: self.speed * max(-1.0, min(float(x), 1.0))
            for name, x in event.args["shares"].items()
        }
        fastest = dict(zip(config.arm.joint_names, config.limits.velocity.tolist(), strict=True))
        pressed = {
            name: shares[key] for j, name in enumerate(fastest) if (key := f"joint {j}") in shares
        }
        is_jog = self.mode == "joint" or bool(pressed.keys() - {config.gripper})
        pressed |= {
            name: shares[key]
            for key, name in self.names(config).items()
            if key in shares and (self.mode == "joint" or key == "gripper")
        }
        speeds = {name: share * fastest[name] for name, share in pressed.items()}
        if event.args["first"]:
            self._input[1].send(Jog() if is_jog else Twist())
        linear = [config.modes.linear_speed * shares.get(axis, 0) for axis in AXES[:3]]
        angular = [config.modes.angular_speed * shares.get(axis, 0) for axis in AXES[3:]]
        self._input[1].send(
            Jog(speeds)
            if is_jog
            else Twist(linear, angular, self.frame, speeds.get(config.gripper or "", 0.0))
        )
