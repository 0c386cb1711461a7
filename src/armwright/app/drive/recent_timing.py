"""Whether the computer keeps up with the supervisor's rate, judged by its last few seconds."""

from __future__ import annotations

import collections
from typing import NamedTuple

from armwright.runtime.signals import Timing

_WINDOW = 3.0  # Seconds.
_MIN_SPAN = 1.0  # In seconds. A shorter span has too few samples.
_MAX_LATE_FRACTION = 0.1  # As a fraction of the ticks.
_MIN_RATE_FRACTION = 0.85  # As a fraction of the rate that the file asks for.


class _Sample(NamedTuple):
    """The time of one tick, and the loop's counts up to it."""

    time: float
    timing: Timing


class RecentTiming:
    """Monitors the loop's rate. `warning` is a sentence while the loop is slow, and else empty."""

    def __init__(self, rate: float) -> None:
        self._rate = rate
        self._samples: collections.deque[_Sample] = collections.deque()
        self.warning = ""

    def add(self, time: float, timing: Timing) -> None:
        """Take in one tick: its time in seconds, and the loop's counts since its start."""
        self._samples.append(_Sample(time, timing))
        while len(self._samples) > 2 and time - self._samples[1].time >= _WINDOW:
            self._samples.popleft()
        earlier_time, earlier = self._samples[0]
        if time - earlier_time < _MIN_SPAN:
            return
        ticks = timing.ticks - earlier.ticks
        rate = ticks / (time - earlier_time)
        late = (timing.late_ticks - earlier.late_ticks) / ticks
        if late > _MAX_LATE_FRACTION or rate < _MIN_RATE_FRACTION * self._rate:
            self.warning = (
                f"This computer is too slow: the loop runs at {rate:.0f} of {self._rate:g} Hz, and "
                f"{100 * late:.0f} % of its ticks are late. Close other programs, or lower "
                "safety.rate."
            )
        else:
            self.warning = ""
