"""The transmit queue for a CAN bus that accepts only a few frames at a time."""

from __future__ import annotations

import collections
import threading
import time
from collections.abc import Callable, Iterable

from armwright.runtime.drivers.odrive.protocol import Frame

PAUSE = 0.001  # Seconds between two rounds.


class Outbox:
    """Queues frames for the drives, in round-robin order. A refused frame keeps its place.

    SocketCAN queues 10 frames and refuses the next at once. A tick must not block, so it
    sends one round, and a thread sends what is left. No frame is sent twice, so the thread can't
    keep a watchdog fed for a loop that hangs.

    `send` takes a node and a frame, and returns None or the reason why the bus refused it.

    Attributes:
        sent: How many frames the bus has taken.
        refusal: Why the bus refused the last frame, or None if it took it.
    """

    def __init__(self, nodes: Iterable[int], send: Callable[[int, Frame], str | None]) -> None:
        self._send = send
        self._node_queue = collections.deque(nodes)
        self._requests: dict[int, list[Frame]] = {node: [] for node in self._node_queue}
        self._setpoints: dict[int, Frame] = {}
        self._lock = threading.Lock()
        self._has_work = threading.Event()
        self._is_closed = False
        self.sent = 0
        self.refusal: str | None = None
        self._thread = threading.Thread(target=self._send_the_rest, daemon=True)
        self._thread.start()

    def request(self, node: int, frames: Iterable[Frame]) -> None:
        """Queue frames, which go in order and before the node's setpoint."""
        with self._lock:
            self._requests[node].extend(frames)

    def has_requests(self, node: int) -> bool:
        return bool(self._requests[node])

    def set_setpoint(self, node: int, frame: Frame) -> None:
        """Queue a setpoint, in place of any that has not gone yet."""
        with self._lock:
            self._setpoints[node] = frame

    def keep_alive(self, node: int, frame: Frame) -> None:
        """Queue a frame that feeds the watchdog, unless a setpoint has yet to go."""
        with self._lock:
            self._setpoints.setdefault(node, frame)

    def discard(self) -> None:
        with self._lock:
            self._setpoints.clear()
            for frames in self._requests.values():
                frames.clear()

    def send_round(self) -> None:
        """Send each drive its next frame, for as long as the bus takes them."""
        with self._lock:
            for _ in range(len(self._node_queue)):
                if not self._send_next(self._node_queue[0]):
                    break
                self._node_queue.rotate(-1)
            if self._setpoints or any(self._requests.values()):
                self._has_work.set()
            else:
                self._has_work.clear()

    def close(self) -> None:
        self.discard()
        with self._lock:
            self._is_closed = True
            self._has_work.set()
        self._thread.join(1)

    def _send_next(self, node: int) -> bool:
        """Send a node's next frame, if it has one. Return whether its turn is over."""
        requests = self._requests[node]
        frame = requests[0] if requests else self._setpoints.get(node)
        if frame is None:
            return True
        self.refusal = self._send(node, frame)
        if self.refusal:
            return False
        self.sent += 1
        if requests:
            del requests[0]
        else:
            del self._setpoints[node]
        return True

    def _send_the_rest(self) -> None:
        while not self._is_closed:
            self._has_work.wait()
            time.sleep(PAUSE)
            self.send_round()
