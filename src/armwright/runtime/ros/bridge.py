"""ROS messages as commands, and statuses as ROS messages. Both versions have the same fields."""

from __future__ import annotations

import contextlib
import functools
import math
import operator
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from types import SimpleNamespace
from typing import Any  # noqa: TID251  (ROS's messages have no types.)

from armwright.errors import InputError
from armwright.runtime.commands import ClearEStop, Command, EStop, Leave, Message, Unusable
from armwright.runtime.diagnostics import Diagnostic, Diagnostics
from armwright.runtime.live.client import TeleopError
from armwright.runtime.live.connection import connection_of
from armwright.runtime.live.teleop import Teleop
from armwright.runtime.ros.estops import EStops
from armwright.runtime.ros.gripper_control import GripperControl
from armwright.runtime.ros.inputs import UNNAMED, Inputs, Stream
from armwright.runtime.ros.joy import RemoteJoystick
from armwright.runtime.ros.motions import Motions
from armwright.runtime.ros.publishers import ANYONE, GRAPH_DELAY, Listing, Publishers, Sender

COMMAND_QUEUE_SIZE = 10
"""How many unread messages of a command topic are kept."""
JOY_QUEUE_SIZE = 100
"""A joystick has an E-stop button, and a tap of it must outlast a short stall of the node."""

_SUBSCRIBED_TOPICS = ("cmd_ee", "cmd_twist", "cmd_joint", "cmd_stored_pose", "joy", "estop")
_POLL_PERIOD = 0.05  # Seconds between two polls of the graph.
_HEARTBEAT = "the silent ROS node"  # If the heartbeats cease, an E-stop comes from this input.
_STALL = 0.2  # After this many seconds between two heartbeats, messages may be waiting unread.
_CATCH_UP_TIME = 0.5  # Seconds in which the node reads them, and nothing is cleared.
_OVERTAKEN = "not cleared: a stop was heard while this request was waiting, so ask again"
_CATCHING_UP = "not cleared: the node has stalled and may have missed an E-stop, so ask again"


@contextlib.contextmanager
def ros_imports(version: int) -> Iterator[None]:
    """Turn a failed import of ROS into advice on how to set it up."""
    try:
        yield
    except ImportError as error:
        raise InputError(
            f"ROS {version} is not on Python's path ({error})",
            "Source your ROS setup file first. The manual's ROS page says which releases work.",
            key="--ros",
        ) from None


class Bridge:
    """What the nodes of both versions share. Its methods may be called from any thread.

    A topic is always given by its key in `ros.topics`. `list_publishers` takes one, and asks the
    graph who publishes on it.

    Attributes:
        topics: The topics to subscribe to.
    """

    def __init__(self, teleop: Teleop, list_publishers: Callable[[str], Listing]) -> None:
        self._teleop = teleop
        self._connection = connection_of(teleop)
        self._config = teleop.config
        self._lock = threading.Lock()
        names = self._config.ros.topics
        self.topics = [topic for topic in _SUBSCRIBED_TOPICS if topic in names]
        self._publishers = {
            topic: Publishers(names[topic], functools.partial(list_publishers, topic))
            for topic in self.topics
        }
        self._estops: dict[str, EStops] = {
            topic: EStops(self._publishers[topic]) for topic in ("estop", "joy") if topic in names
        }
        self._inputs = Inputs(self._publishers)
        self._motions = Motions(self._config, teleop.status.q)
        self._gripper_control = GripperControl(self._config)
        self._presses = 0
        self._last_heartbeat = time.perf_counter()
        self._caught_up_at = -math.inf

    def receive(self, topic: str, sender: Sender, message: Any, subscription: int = 0) -> None:
        """Forward a message. `subscription` distinguishes the subscriptions to one topic."""
        with self._lock:
            now = time.perf_counter()
            if topic == "estop":
                self._send(self._estops[topic].receive(sender, subscription, message.data, now))
                return
            stream = self._inputs.stream_of(topic, sender, now)
            if stream.name is None:
                return  # The ROS graph will soon identify the sending node.
            if topic == "joy":
                commands = self._read_joy(stream, sender, message, now)
            elif self._inputs.is_mixed(topic, sender, now):
                commands = [self._reject_mixed(topic)]
            else:
                command = self._read_motion(topic, stream.name, sender, message, now)
                if command is None:
                    return
                status = self._teleop.status
                commands = self._gripper_control.admit(stream.name, command, now, status)
            self._send((stream.name, command) for command in commands)

    def note_departure(self, topic: str) -> None:
        """Record the middleware's event that a publisher has left, which a poll may have missed."""
        with self._lock:
            self._publishers[topic].note_departure(time.perf_counter())

    def clear(self) -> tuple[bool, str]:
        """Ask to clear the latch. Return whether it was cleared, and a message for the caller.

        The request may have to wait. It never clears a stop that came meanwhile, of which its
        caller can know nothing.
        """
        stops_before = self._count_stops()
        deadline = time.perf_counter() + 2 * GRAPH_DELAY
        while self._must_wait_to_clear() and time.perf_counter() < deadline:
            time.sleep(_POLL_PERIOD)
            if self._count_stops() != stops_before:
                return self._refusal(_OVERTAKEN)
        if self._is_catching_up(time.perf_counter()):
            return self._refusal(_CATCHING_UP)
        try:
            self._teleop.client("ros service").clear_estop()
        except TeleopError as reason:
            return self._refusal(str(reason))
        return True, "cleared; send a neutral command first"

    def serve(
        self,
        types: SimpleNamespace,
        publish: Callable[[Any], None],
        is_up: Callable[[], bool],
        call_in_receiver: Callable[[Callable[[], None]], object] = operator.call,
    ) -> None:
        """Publish statuses and watch the graph, until the runtime or ROS ends.

        `types` has the message classes, and `level`, which makes a diagnostic's level.
        `call_in_receiver` hands a function to the thread that receives messages, if there is only
        one. The heartbeat goes through it, so the arm latches if either of the two threads stalls.
        """
        diagnostics = Diagnostics(self._config)
        names = list(self._config.arm.joint_names)
        last_poll = -math.inf
        self._send_heartbeat()  # The loop then misses the next, even if no message is ever read.
        for status in self._teleop.statuses():
            if not is_up():
                return
            self._gripper_control.watch(status)
            position = status.q.tolist()
            publish(types.JointState(name=names, position=position, velocity=status.qd.tolist()))
            if due := diagnostics.due(status):
                messages = [_as_message(types, diagnostic) for diagnostic in due]
                publish(types.DiagnosticArray(status=messages))
            if status.time - last_poll >= _POLL_PERIOD:
                last_poll = status.time
                call_in_receiver(self._send_heartbeat)
                self._poll_graph()

    def _send_heartbeat(self) -> None:
        with self._lock:
            now = time.perf_counter()
            if now - self._last_heartbeat > _STALL:
                self._caught_up_at = now + _CATCH_UP_TIME
            self._last_heartbeat = now
            self._connection.send(_HEARTBEAT)

    def _poll_graph(self) -> None:
        """Release the E-stops and the control of publishers that have left."""
        with self._lock:
            now = time.perf_counter()
            for publishers in self._publishers.values():
                publishers.poll(now)
            for estops in self._estops.values():
                self._send(estops.review(now))
            for name in self._inputs.drop_departed(now):
                self._motions.forget(name)
                self._gripper_control.forget(name)
                self._send([(name, Leave(gone=True))])

    def _read_motion(
        self, topic: str, name: str, sender: Sender, message: Any, now: float
    ) -> Command | None:
        """Return a message's command, or None if it is kept for the node's next command."""
        node = UNNAMED if sender == ANYONE else name
        if topic == "cmd_ee":
            return self._motions.from_pose(node, message, now)
        if topic == "cmd_stored_pose":
            return self._motions.from_stored_pose(node, message, now)
        if topic == "cmd_twist":
            status = self._teleop.status
            has_control = status.holder == name
            return self._motions.from_twist(node, message, now, status, has_control=has_control)
        return self._motions.from_joints(node, message, now)

    def _read_joy(self, stream: Stream, sender: Sender, message: Any, now: float) -> list[Command]:
        """Return a Joy message's commands. Its E-stop is sent at once, even if it is rejected."""
        mapping = self._config.joystick
        if mapping is None:
            return [Unusable("`joystick` is `none`, so there is no mapping for Joy messages")]
        if stream.joystick is None:
            stream.joystick = RemoteJoystick(self._config, mapping)
        reading, rejection = stream.joystick.read(message)
        holds_estop = stream.joystick.holds_estop(reading)
        if holds_estop or rejection is None:
            self._send(self._estops["joy"].receive(sender, 0, holds_estop, now))
        if self._inputs.is_mixed("joy", sender, now):
            return [self._reject_mixed("joy")]
        if rejection:
            return [rejection]
        commands = stream.joystick.commands(reading)
        if not self._is_catching_up(now):
            return commands
        # Each topic has its own queue, so a clear from the backlog may be older than an E-stop.
        refusal = Unusable(_CATCHING_UP)
        return [refusal if isinstance(command, ClearEStop) else command for command in commands]

    def _reject_mixed(self, topic: str) -> Unusable:
        publishers = self._publishers[topic]
        return Unusable(
            f"{publishers.topic} has {publishers.count} publishers, and this ROS does not say "
            "which one sent a message: leave only one"
        )

    def _must_wait_to_clear(self) -> bool:
        with self._lock:
            is_releasing = any(estops.is_releasing for estops in self._estops.values())
            return is_releasing or self._is_catching_up(time.perf_counter())

    def _is_catching_up(self, now: float) -> bool:
        """Return whether a stall may have left messages unread."""
        return now - self._last_heartbeat > _STALL or now < self._caught_up_at

    def _count_stops(self) -> int:
        """Return a number that grows with each new stop, and each `true` that ROS delivers.

        The loop's own count misses a press by a sender whose release it has not yet been sent.
        """
        with self._lock:
            return self._presses + self._connection.stop_count

    def _refusal(self, reason: str) -> tuple[bool, str]:
        with self._lock:
            hints = [estops.how_to_release() for estops in self._estops.values()]
        return False, "; ".join([reason, *filter(None, hints)])

    def _send(self, messages: Iterable[Message]) -> None:
        for source, command in messages:
            if isinstance(command, EStop) and command.active:
                self._presses += 1
            self._connection.send((source, command))


def _as_message(types: SimpleNamespace, diagnostic: Diagnostic) -> Any:
    return types.DiagnosticStatus(
        level=types.level(diagnostic.level),
        name=diagnostic.name,
        message=diagnostic.message,
        hardware_id=diagnostic.hardware_id,
        values=[types.KeyValue(key=key, value=value) for key, value in diagnostic.values.items()],
    )
