"""Who publishes on a topic, as far as ROS tells.

A message names its sender in one of three ways:

- by an id that the graph lists too, as in ROS 1, and in Kilted with Fast DDS;
- by a handle that the graph never lists, as Cyclone DDS does
  (https://github.com/ros2/rmw_cyclonedds/issues/377);
- not at all, as in `rclpy` up to Jazzy.

A sender of the first kind is *matched*. Of the others, the graph can only show that they have all
left. Times are in seconds, on any one clock.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

GRAPH_DELAY = 1.0
"""The assumed maximum skew between the ROS graph and the messages."""
_MEMORY = 60.0  # How long a publisher that has left is remembered.


class Sender(NamedTuple):
    """A message's identification of its publisher. With `is_handle`, the graph lacks the id."""

    id: str
    is_handle: bool = False


ANYONE = Sender("")
"""The sender of a message that names none."""

Listing = dict[str, str | None]
"""Each publisher's id in the graph, with its node's name, or None until that is known."""


class Publishers:
    """The current and recent publishers of one topic. `ask_graph` lists the current ones."""

    def __init__(self, topic: str, ask_graph: Callable[[], Listing]) -> None:
        self.topic = topic
        self._ask_graph = ask_graph
        self._listed: Listing = {}
        self._nodes: Listing = {}
        self._last_listed: dict[str, float] = {}
        self._last_occupied = -math.inf
        self._shared_until = -math.inf
        self._ids_of_handles: dict[Sender, str] = {}

    @property
    def count(self) -> int:
        return len(self._listed)

    def poll(self, now: float) -> None:
        """Query the ROS graph again."""
        self._listed = self._ask_graph()
        for publisher, node in self._listed.items():
            self._last_listed[publisher] = now
            self._nodes[publisher] = node
            self._last_occupied = now
        for publisher, time in list(self._last_listed.items()):
            if now - time > _MEMORY:
                del self._last_listed[publisher]
                del self._nodes[publisher]
        if len(self._recent(now)) > 1:
            self._shared_until = max(self._shared_until, now)

    def note_departure(self, now: float) -> None:
        """Record that a publisher has left, which may have come and gone between two polls."""
        self._shared_until = now + GRAPH_DELAY

    def is_shared_since(self, time: float) -> bool:
        """Return whether a message heard at that time may be from either of two publishers."""
        return self._shared_until >= time

    def is_matched(self, sender: Sender) -> bool:
        """Return whether the graph has listed this sender's id."""
        return sender.id in self._last_listed

    def has_left(self, sender: Sender, heard: float, now: float) -> bool:
        """Return whether a sender, last heard at `heard`, is certainly no longer there."""
        if self.is_matched(sender):
            is_there = sender.id in self._listed
            last_there = self._last_listed[sender.id]
        else:
            is_there = bool(self._listed)
            last_there = self._last_occupied
        # A message may come before its publisher is in the graph.
        return not is_there and (last_there > heard or now - heard > GRAPH_DELAY)

    def describe(self, sender: Sender) -> str:
        """Return the sender's node if that is certain, or else the best name that there is."""
        if sender == ANYONE:
            return "an unnamed publisher"
        return self._nodes.get(sender.id) or f"publisher {sender.id}"

    def find_node(self, sender: Sender, now: float) -> str | None:
        """Return the node of a sender that is new, or None if the graph does not tell.

        A new handle belongs to one of the publishers that have no handle yet. If those are all of
        one node, that is its node.
        """
        if not sender.is_handle:
            return self._nodes.get(sender.id)
        taken = set(self._ids_of_handles.values())
        free = [publisher for publisher in self._recent(now) if publisher not in taken]
        nodes = {self._nodes[publisher] for publisher in free}
        if len(nodes) != 1 or None in nodes:
            return None
        self._ids_of_handles[sender] = free[0]
        return nodes.pop()

    def is_awaited(self, sender: Sender) -> bool:
        """Return whether the graph may still identify the node of an unidentified sender."""
        if sender.is_handle:
            return not self._listed or None in self._listed.values()
        return True

    def forget(self, sender: Sender) -> None:
        self._ids_of_handles.pop(sender, None)

    def _recent(self, now: float) -> list[str]:
        times = self._last_listed
        return [publisher for publisher in times if now - times[publisher] <= GRAPH_DELAY]
