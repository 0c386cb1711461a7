"""The real-time clock of the control loop."""

from __future__ import annotations

import time


class Pace:
    """Ticks at a fixed rate. A late tick restarts the schedule, so no catch-up ticks follow.

    The clock is `perf_counter`, since `monotonic` steps by 15.6 ms on Windows before Python 3.13.

    Attributes:
        lateness: How long after its due time the last tick came, in seconds.
    """

    def __init__(self, period: float) -> None:
        self._period = period
        self._due = time.perf_counter()
        self.lateness = 0.0

    def wait(self) -> float:
        """Sleep until the next tick is due, and return the time."""
        self._due += self._period
        time.sleep(max(self._due - time.perf_counter(), 0))
        now = time.perf_counter()
        self.lateness = now - self._due
        if self.lateness > self._period / 2:
            self._due = now
        return now
