"""The faults that the `ContactMonitor` found in one run, or in each run of a batch."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from armwright.motion.job import job_plan
from armwright.simulation.contact_monitor import (
    CHATTER_BOUNCES,
    NEVER,
    PARTS_OF_A_STEP,
    touch_count,
)
from armwright.simulation.faults import Fault
from armwright.simulation.job_steps import schedule_of
from armwright.simulation.setup import Setup
from armwright.type_aliases import Array


class ContactFindings:
    """What the loop saw of the tip's contact. Arrays have a first axis for the simulated steps.

    Args:
        setup: The loop, which has a surface.
        by_step: It reads one of the kernel's outputs.
        has_stopped: Whether a fault ended each run early.

    Attributes:
        touches: The `ContactRecord.touches` of each step.
    """

    def __init__(self, setup: Setup, by_step: Callable[[str], Array], has_stopped: Array) -> None:
        self._setup = setup
        self._has_stopped = has_stopped
        self._chatter_times = by_step("chatter_time")
        self._breach_times = by_step("breach_times")
        self.touches = by_step("touches").reshape(
            *self._chatter_times.shape, touch_count(setup), -1
        )

    @property
    def chatters(self) -> Array:
        """Whether the tip of each run kept bouncing."""
        return np.asarray((self._chatter_times != NEVER).any(axis=0))

    @property
    def passes_through(self) -> Array:
        """Whether the tip of each run passed through a surface."""
        return np.asarray((self._breach_times != NEVER).any(axis=(0, -1)))

    @property
    def presses_on_nothing(self) -> Array:
        """Whether each run has a step that presses, and that ends with no touch."""
        return np.asarray(self._ends_in_the_air.any(axis=0))

    @property
    def _ends_in_the_air(self) -> Array:
        is_untouched = self.touches[..., PARTS_OF_A_STEP - 1, 0] == NEVER
        if self._setup.job is None:
            return np.zeros_like(is_untouched)
        presses = job_plan(self._setup.job).presses[schedule_of(self._setup).numbers].any(axis=1)
        return np.asarray((is_untouched.T & presses).T & ~self._has_stopped)

    def faults(self) -> list[Fault]:
        """Return the first fault of each kind in a single run."""
        faults = []
        if self.chatters:
            reason = (
                f"the contact chatters: the tool's tip had bounced {CHATTER_BOUNCES} times in a "
                "row without calming down"
            )
            faults.append(Fault("stability", reason, None, _first(self._chatter_times)))
        if self.passes_through:
            time = _first(self._breach_times)
            _, number = np.argwhere(self._breach_times == time)[0]
            reason = (
                f"the tool's tip passes through '{self._setup.surfaces[number].name}', which is "
                "too thin or too soft to stop it,"
            )
            faults.append(Fault("collision", reason, None, time))
        if self.presses_on_nothing:
            end_tick = schedule_of(self._setup).end_ticks[np.argmax(self._ends_in_the_air)]
            reason = (
                "the step presses, but the tool's tip touches nothing as it ends (start it nearer "
                "to the surface, give it more time, or check the direction of `press`)"
            )
            time = float((end_tick - 0.5) * self._setup.period)
            faults.append(Fault("no_contact", reason, None, time))
        return faults


def _first(times: Array) -> float:
    return float(times[times != NEVER].min())
