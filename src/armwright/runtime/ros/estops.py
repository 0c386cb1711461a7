"""The E-stops that are held on one topic, and what releases each.

ROS 2 receives the E-stop topic through several subscriptions. Each delivers in order, but they are
not synchronized. So a `false` releases only what its own subscription received, and a late copy of
an old `false` can't undo a newer `true`.
"""

from __future__ import annotations

from dataclasses import dataclass

from armwright.runtime.commands import EStop, Message, Unusable
from armwright.runtime.ros.publishers import ANYONE, GRAPH_DELAY, Publishers, Sender


@dataclass
class _Hold:
    """One sender's E-stop, as received by one subscription."""

    source: str
    """The input's name, as the supervisor knows it."""
    pressed_at: float
    released_at: float | None = None
    """The time of an anonymous `false`, which stays pending until the ROS graph confirms it."""


class EStops:
    """Turns each `true` and `false` of a topic into messages for the supervisor."""

    def __init__(self, publishers: Publishers) -> None:
        self._publishers = publishers
        self._holds: dict[tuple[Sender, int], _Hold] = {}

    @property
    def is_releasing(self) -> bool:
        """Whether a `false` is waiting for the graph."""
        return any(hold.released_at is not None for hold in self._holds.values())

    def receive(
        self, sender: Sender, subscription: int, is_active: bool, now: float
    ) -> list[Message]:
        """Return the supervisor's messages for one `true` or `false`."""
        key = (sender, subscription)
        hold = self._holds.get(key)
        if is_active:
            source = hold.source if hold else self._name(sender, now)
            self._holds[key] = _Hold(source, pressed_at=now)
            return [(source, EStop())]
        if hold is None:
            return []
        if sender != ANYONE:
            return self._release(key)
        self._publishers.poll(now)
        if self._publishers.is_shared_since(now):
            return [self._refuse_release(hold)]
        if hold.released_at is None:
            hold.released_at = now
        return []

    def review(self, now: float) -> list[Message]:
        """Release what the latest poll of the graph allows."""
        publishers = self._publishers
        messages: list[Message] = []
        for key, hold in list(self._holds.items()):
            sender, _ = key
            is_settled = publishers.is_matched(sender) or now - hold.pressed_at > GRAPH_DELAY
            if is_settled and publishers.has_left(sender, hold.pressed_at, now):
                messages += self._release(key)
            elif hold.released_at is not None and publishers.is_shared_since(hold.released_at):
                hold.released_at = None
                messages.append(self._refuse_release(hold))
            elif hold.released_at is not None and now - hold.released_at > GRAPH_DELAY:
                messages += self._release(key)
        return messages

    def how_to_release(self) -> str | None:
        """Return how to release an E-stop that would outlive its sender, if one is held."""
        topic = self._publishers.topic
        senders = {sender for sender, _ in self._holds}
        if ANYONE in senders:
            return f"leave one publisher on {topic} and release it there, or stop them all"
        if not all(self._publishers.is_matched(sender) for sender in senders):
            return f"if its publisher has died, stop all the others on {topic}"
        return None

    def _name(self, sender: Sender, now: float) -> str:
        self._publishers.poll(now)  # A one-shot publisher may have left by the next poll.
        return f"{self._publishers.describe(sender)} on {self._publishers.topic}"

    def _release(self, key: tuple[Sender, int]) -> list[Message]:
        """Drop one hold, and release its input's E-stop if no other hold is from that input."""
        source = self._holds.pop(key).source
        if any(hold.source == source for hold in self._holds.values()):
            return []
        return [(source, EStop(active=False))]

    def _refuse_release(self, hold: _Hold) -> Message:
        problem = (
            "a release is ignored, since the topic has several publishers and this ROS does not "
            f"say whose it is: {self.how_to_release()}"
        )
        return hold.source, Unusable(problem)
