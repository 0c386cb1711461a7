"""Which of the supervisor's inputs each publisher of commands belongs to."""

from __future__ import annotations

from dataclasses import dataclass

from armwright.runtime.ros.joy import RemoteJoystick
from armwright.runtime.ros.publishers import ANYONE, GRAPH_DELAY, Publishers, Sender

UNNAMED = "ros"
"""The node name that is used when messages do not identify their sender."""
SHARED_TOPICS = ("cmd_ee", "cmd_joint")
"""Where messages name no sender, all the publishers of these are one input."""


@dataclass
class Stream:
    """What one publisher sends on one topic. `name` is its input's, or None until that is known."""

    first_heard: float
    last_heard: float
    name: str | None = None
    joystick: RemoteJoystick | None = None


class Inputs:
    """Names the inputs. A node is one input, whatever its topics, and each joystick is another.

    A publisher keeps the name that it is first given, so that it does not lose control when the
    graph changes. `publishers` is by the topic's key in `ros.topics`.
    """

    def __init__(self, publishers: dict[str, Publishers]) -> None:
        self._publishers = publishers
        self._streams: dict[tuple[str, Sender], Stream] = {}

    def stream_of(self, topic: str, sender: Sender, now: float) -> Stream:
        """Note that a message has come, and return its stream."""
        stream = self._streams.setdefault((topic, sender), Stream(first_heard=now, last_heard=now))
        stream.last_heard = now
        if stream.name is None:
            self._publishers[topic].poll(now)
            stream.name = self._choose_name(topic, sender, now, waited=now - stream.first_heard)
        return stream

    def is_mixed(self, topic: str, sender: Sender, now: float) -> bool:
        """Return whether a message's sender must be identified, and can't be."""
        if sender != ANYONE or topic in SHARED_TOPICS:
            return False
        self._publishers[topic].poll(now)
        return self._publishers[topic].count > 1

    def drop_departed(self, now: float) -> set[str]:
        """Forget the publishers that have left, and return the inputs that now have none."""
        names = set()
        for (topic, sender), stream in list(self._streams.items()):
            if self._publishers[topic].has_left(sender, stream.last_heard, now):
                del self._streams[topic, sender]
                self._publishers[topic].forget(sender)
                if stream.name is not None:
                    names.add(stream.name)
        return names - self._names()

    def _names(self) -> set[str]:
        return {stream.name for stream in self._streams.values() if stream.name is not None}

    def _choose_name(self, topic: str, sender: Sender, now: float, waited: float) -> str | None:
        """Return the input's name for a new stream, or None to wait for the graph."""
        publishers = self._publishers[topic]
        if topic == "joy":
            return self._numbered(f"the joystick of {publishers.describe(sender)}")
        if sender == ANYONE:
            return UNNAMED if topic in SHARED_TOPICS else f"{UNNAMED} on {publishers.topic}"
        if node := publishers.find_node(sender, now):
            return node
        if waited < GRAPH_DELAY and publishers.is_awaited(sender):
            return None
        return publishers.describe(sender)

    def _numbered(self, name: str) -> str:
        """Return a name that no input has.

        Two joysticks' nodes often have the same name, and they must not share control.
        """
        taken = self._names()
        free = name
        number = 1
        while free in taken:
            number += 1
            free = f"{name} ({number})"
        return free
