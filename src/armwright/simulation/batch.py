"""What a batch of runs gives back."""

from __future__ import annotations

import functools
from collections.abc import Mapping

import numpy as np

from armwright.simulation.faults import Cause, Fault, fault_of, speed_fault
from armwright.simulation.reference_check import is_too_fast, reference_fault
from armwright.simulation.results import Method, Result
from armwright.simulation.setup import Setup
from armwright.type_aliases import Array


class Batch(Result):
    """Many runs. Each metric has a row for each run.

    No series are kept, so a batch is not checked for collisions.
    """

    def __init__(
        self,
        method: Method,
        outputs: Array,
        setup: Setup,
        columns: Mapping[str, Array] | None = None,
    ) -> None:
        super().__init__(method, outputs, setup)
        self._columns = columns or {}

    @functools.cached_property
    def _of_all_runs(self) -> Setup:
        return self._setup.with_values(self._columns)

    def __len__(self) -> int:
        return len(self._outputs)

    def __repr__(self) -> str:
        return f"<Batch of {len(self)} runs, {self.faulted.sum()} with a fault>"

    @property
    def has_stopped(self) -> Array:
        """For each run, whether a fault ended it early."""
        return self._outputs[:, -3] >= Cause.RANGE

    @functools.cached_property
    def fault_kinds(self) -> Array:
        """For each run, whether it has a fault of the kinds stability, range and reference."""
        cause = self._outputs[:, -3]
        stability = (cause != Cause.NONE) & (cause != Cause.RANGE)
        reference = np.broadcast_to(is_too_fast(self._of_all_runs), len(cause))
        return np.column_stack([stability, cause == Cause.RANGE, reference])

    @property
    def has_speed_fault(self) -> Array:
        """For each run, whether a joint passed its `max_velocity` by more than 5 %."""
        return speed_faults_of(self, reference_is_waived=False)

    @property
    def faulted(self) -> Array:
        """For each run, whether it has a fault."""
        return np.asarray(self.fault_kinds.any(axis=1) | self.has_speed_fault)

    def fault(self, run: int) -> Fault | None:
        arm = self._method.arm
        own = self._setup.with_values({key: column[run] for key, column in self._columns.items()})
        peaks, times = self._speeds
        return (
            fault_of(arm, *self._outputs[run, -3:])
            or reference_fault(own)
            or speed_fault(arm, self._too_fast()[run], peaks[run], times[run])
        )


def speed_faults_of(batch: Batch, *, reference_is_waived: bool) -> Array:
    """For each run, whether it has the fault `speed`."""
    return np.asarray(batch._too_fast(reference_is_waived=reference_is_waived).any(axis=1))
