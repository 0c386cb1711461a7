"""ROS messages as commands, and statuses as ROS messages. Both versions have the same fields."""

from __future__ import annotations

import collections
import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from armwright.description import transforms
from armwright.mechanics import description_of
from armwright.parsing import InputError
from armwright.runtime.commands import Command, EStop, Jog, JointGoal, Leave, PoseGoal, Unusable
from armwright.runtime.diagnostics import Diagnostics
from armwright.runtime.live.client import TeleopError
from armwright.runtime.live.teleop import Teleop

_GRACE = 1.0  # A message may come before its publisher is in the graph.
_LOOK = 0.05


@contextlib.contextmanager
def ros_imports(version: int) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise InputError(
            f"ROS {version} is not on Python's path ({error})",
            "Source your ROS setup file first. The manual's ROS page covers Debian's packages.",
            key="--ros",
        ) from None


class Bridge:
    """Each node that publishes commands is an input, and each E-stop's publisher another."""

    def __init__(self, teleop: Teleop) -> None:
        self._teleop, self._config, self._lock = teleop, teleop.config, threading.Lock()
        arm, links = self._config.arm, description_of(self._config.arm)
        fixed = [link.name for link in links.links if links.body_of(link.name) is None]
        self._fixed = {name: arm.pose(teleop.status.q, name) for name in fixed}
        self._heard: dict[str, float] = {}
        self._listed: set[str] = set()
        self._posed: dict[str, float] = collections.defaultdict(float)
        self._grips: dict[str, tuple[float, float]] = {}

    def on_pose(self, node: str, message: Any) -> None:
        p, o, frame = (
            message.pose.position,
            message.pose.orientation,
            message.header.frame_id.lstrip("/"),
        )
        position, wxyz = np.array([p.x, p.y, p.z]), np.array([o.w, o.x, o.y, o.z])
        has_rotation, is_unit = self._config.ros.orientation, abs(np.linalg.norm(wxyz) - 1) <= 0.01
        if frame in self._fixed:
            X_WF, frame = self._fixed[frame], "base"
            with np.errstate(all="ignore"):
                position = X_WF[:3, :3] @ position + X_WF[:3, 3]
            if is_unit:
                turn = transforms.from_xyz_wxyz(np.zeros(3), wxyz / np.linalg.norm(wxyz))
                wxyz = transforms.wxyz_of(X_WF @ turn)
        frame = {"": "base", self._config.arm.tool: "tool"}.get(frame, frame)
        now = self._posed[node] = time.monotonic()
        since, grip = self._grips.get(node, (0.0, 0.0))
        gripper = grip if now - since < self._config.safety.watchdog else None
        self._send(node, PoseGoal(position, wxyz if has_rotation else None, frame, gripper))

    def on_joints(self, node: str, message: Any) -> None:
        if self._config.ros.joint_message == "Float64MultiArray":
            kind = Jog if self._config.ros.joint_command == "velocity" else JointGoal
            return self._send(node, kind(list(message.data)))
        names, values = list(message.name), list(message.position) or list(message.velocity)
        if not names or len(set(names)) != len(names) or len(names) != len(values):
            problem = f"the message has {len(values)} values for {len(set(names))} different names"
            return self._send(node, Unusable(problem))
        if names == [self._config.gripper] and len(message.position):
            self._grips[node] = (now := time.monotonic(), values[0])
            if now - self._posed[node] < self._config.safety.watchdog:
                return None  # It goes with the next pose.
        by_name = dict(zip(names, values, strict=True))
        return self._send(node, JointGoal(by_name) if len(message.position) else Jog(by_name))

    def on_estop(self, publisher: str, is_active: bool) -> None:
        self._send(f"{publisher} on {self._config.ros.topics['estop']}", EStop(is_active))

    def clear(self) -> tuple[bool, str]:
        try:
            self._teleop.client("ros service").clear_estop()
        except TeleopError as reason:
            return False, str(reason)
        return True, "cleared; send a neutral command first"

    def serve(
        self,
        types: Any,
        publish: Callable[[Any], None],
        publishers: Callable[[], tuple[set[str], set[str]]],
        is_up: Callable[[], bool],
    ) -> None:
        """Until the runtime or ROS ends. `types` has the message classes, and `level` to make one.

        `publishers` gives those of commands, and those of the E-stop.
        """
        diagnostics, names, looked = (
            Diagnostics(self._config),
            list(self._config.arm.joint_names),
            0.0,
        )
        for status in self._teleop.statuses():
            if not is_up():
                return
            publish(
                types.JointState(
                    name=names, position=status.q.tolist(), velocity=status.qd.tolist()
                )
            )
            if due := diagnostics.due(status):
                items = [
                    types.DiagnosticStatus(
                        **d._asdict()
                        | {
                            "level": types.level(d.level),
                            "values": [types.KeyValue(key=k, value=v) for k, v in d.values.items()],
                        }
                    )
                    for d in due
                ]
                publish(types.DiagnosticArray(status=items))
            if status.time - looked >= _LOOK:
                looked = status.time
                self._teleop._send("the silent ROS node")
                self._drop_the_gone(*publishers())

    def _drop_the_gone(self, commanding: set[str], stopping: set[str]) -> None:
        present = commanding | {
            f"{name} on {self._config.ros.topics['estop']}" for name in stopping
        }
        with self._lock:
            for name, heard in list(self._heard.items()):
                if name not in present and (
                    name in self._listed or time.monotonic() - heard > _GRACE
                ):
                    del self._heard[name]
                    self._teleop._send((name, Leave(gone=True)))
            self._listed = present

    def _send(self, name: str, command: Command) -> None:
        with self._lock:
            self._heard[name] = time.monotonic()
            self._teleop._send((name, command))
