"""The faults that the `ContactMonitor` found in one run, or in each run of a batch."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from armwright.motion.job import job_plan
from armwright.simulation.chatter import CHATTER_BOUNCES, NEVER
from armwright.simulation.contact_monitor import LAST_TOUCH, touch_count
from armwright.simulation.faults import Fault
from armwright.simulation.job_steps import schedule_of, with_its_step
from armwright.simulation.setup import Setup
from armwright.type_aliases import Array

_ENDING = 0.2  # The share of a step's time, at its end, in which a press must have a touch.
_CHATTER = (
    "the tool's tip chatters on '{name}', with {count} bounces in a row that do not die down,"
)
_BREACH = "the tool's tip passes through '{name}', or gets most of the way to its middle,"
_NO_CONTACT = "the step presses, but the tool's tip still touches nothing as it ends"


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
        self._chatter_times = by_step("chatter_times")
        self._breach_times = by_step("breach_times")
        self.touches = by_step("touches").reshape(
            *self._chatter_times.shape[:-1], touch_count(setup), -1
        )

    @property
    def chatters(self) -> Array:
        """Whether the tip of each run kept bouncing."""
        return np.asarray((self._chatter_times != NEVER).any(axis=(0, -1)))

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
        last_touch = self.touches[..., LAST_TOUCH, 0]
        if self._setup.job is None:
            return np.full(last_touch.shape, False)
        schedule = schedule_of(self._setup)
        presses = job_plan(self._setup.job).presses[schedule.numbers].any(axis=1)
        ending = schedule.end_ticks - _ENDING * (schedule.end_ticks - schedule.first_ticks)
        is_in_the_air = presses & (np.floor(ending) * self._setup.period > last_touch.T)
        return np.asarray(is_in_the_air.T & ~self._has_stopped)

    def faults(self) -> list[Fault]:
        """Return the first fault of each kind in a single run."""
        first_by_kind = {fault.kind: fault for fault in reversed(self.faults_of_steps())}
        return sorted(first_by_kind.values(), key=lambda fault: fault.time)

    def faults_of_steps(self) -> list[Fault]:
        """Return the faults of every step of a single run, in the order of their times."""
        faults = [
            *self._on_surfaces("stability", _CHATTER, self._chatter_times),
            *self._on_surfaces("collision", _BREACH, self._breach_times),
        ]
        for place in np.flatnonzero(self._ends_in_the_air):
            last_tick = schedule_of(self._setup).end_ticks[place] - 1
            faults.append(
                Fault("no_contact", _NO_CONTACT, None, float(last_tick * self._setup.period))
            )
        return sorted(
            (with_its_step(each, self._setup) for each in faults), key=lambda each: each.time
        )

    def _on_surfaces(self, kind: str, reason: str, times: Array) -> Iterator[Fault]:
        """Yield a fault for each time in a table with a column for each surface."""
        for place, number in np.argwhere(times != NEVER):
            words = reason.format(name=self._setup.surfaces[number].name, count=CHATTER_BOUNCES)
            yield Fault(kind, words, None, float(times[place, number]))
