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
from armwright.simulation.job_steps import schedule_of, with_its_step
from armwright.simulation.setup import Setup
from armwright.type_aliases import Array

_CHATTER = f"the contact chatters, with {CHATTER_BOUNCES} bounces in a row that do not die down,"
_BREACH = "the tool's tip passes through '{name}', which is too thin or too soft to stop it,"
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
        first_by_kind = {fault.kind: fault for fault in reversed(self.faults_of_steps())}
        return sorted(first_by_kind.values(), key=lambda fault: fault.time)

    def faults_of_steps(self) -> list[Fault]:
        """Return the faults of every step of a single run, in the order of their times."""
        faults = [
            Fault("stability", _CHATTER, None, float(time))
            for time in self._chatter_times[self._chatter_times != NEVER]
        ]
        for place, number in np.argwhere(self._breach_times != NEVER):
            reason = _BREACH.format(name=self._setup.surfaces[number].name)
            faults.append(
                Fault("collision", reason, None, float(self._breach_times[place, number]))
            )
        for place in np.flatnonzero(self._ends_in_the_air):
            last_tick = schedule_of(self._setup).end_ticks[place] - 1
            faults.append(
                Fault("no_contact", _NO_CONTACT, None, float(last_tick * self._setup.period))
            )
        return sorted(
            (with_its_step(each, self._setup) for each in faults), key=lambda each: each.time
        )
