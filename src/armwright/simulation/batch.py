"""What a batch of runs gives back."""

from __future__ import annotations

import functools
from collections.abc import Mapping

import numpy as np

from armwright.simulation.faults import Cause, Fault
from armwright.simulation.kernel_output import KernelOutput
from armwright.simulation.method import RunMethod
from armwright.simulation.reference_check import is_too_fast
from armwright.simulation.results import Result, output_of
from armwright.simulation.setup import Setup
from armwright.type_aliases import Array


class Batch(Result[KernelOutput]):
    """Many runs, from `Simulator.run_batch`, which passes it its arguments.

    No series are kept, so a batch is not checked for collisions.

    Args:
        method: How it was computed.
        outputs: The kernel's output, with a row for each run.
        setup: The loop.
        columns: The numbers that differ from run to run.

    Example:
        >>> import armwright as aw
        >>> move = aw.Move([0, 0], [1, 0.5], duration=1.0)
        >>> controller = aw.Controller(aw.PD, {"omega": 20.0})
        >>> simulator = aw.Simulator(aw.load_arm("two-link"), move, controller)
        >>> batch = simulator.run_batch({"plant.payload": [0.0, 0.25, 0.5]})
        >>> batch.metrics["tracking_error"].shape
        (3, 2)
        >>> batch.faulted
        array([False, False, False])
    """

    def __init__(
        self,
        method: RunMethod,
        outputs: Array,
        setup: Setup,
        columns: Mapping[str, Array] | None = None,
        *,
        _metrics_from_traces: Mapping[str, Array] | None = None,
    ) -> None:
        self._output = KernelOutput(method, outputs, setup, columns or {})
        self._metrics_from_traces = dict(_metrics_from_traces or {})

    def __len__(self) -> int:
        return len(self._output.rows)

    def __repr__(self) -> str:
        return f"<Batch of {len(self)} runs, {self.faulted.sum()} with a fault>"

    @property
    def metrics(self) -> dict[str, Array]:
        """Each metric by name, in SI, with a row for each run and a column for each joint."""
        return self._output.compiled_metrics() | self._metrics_from_traces

    @property
    def has_stopped(self) -> Array:
        """For each run, whether a fault ended it early."""
        return self._output.has_stopped

    @functools.cached_property
    def fault_kinds(self) -> Array:
        """For each run, whether it has a fault of the kinds stability, range and reference."""
        cause = self._output["fault_cause"]
        stability = ~np.isin(cause, (Cause.NONE, Cause.RANGE, Cause.LOST_STEPS))
        reference = np.broadcast_to(is_too_fast(self._output.setup_of_all_runs), len(cause))
        return np.column_stack([stability, cause == Cause.RANGE, reference])

    @property
    def has_speed_fault(self) -> Array:
        """For each run, whether a joint passed its `max_velocity` by more than 5 %."""
        return speed_faults_of(self, reference_is_waived=False)

    @property
    def has_lost_steps(self) -> Array:
        """For each run, whether a stepper slipped a tooth."""
        return np.asarray(self._output["fault_cause"] == Cause.LOST_STEPS)

    @property
    def faulted(self) -> Array:
        """For each run, whether it has a fault."""
        return np.asarray(self.fault_kinds.any(axis=1) | self.has_speed_fault | self.has_lost_steps)

    def fault(self, run: int) -> Fault | None:
        """Return the first fault of one run, or None if it has none.

        Args:
            run: The run's row, from 0.
        """
        faults = self._output.of_run(run).faults()
        return faults[0] if faults else None


def speed_faults_of(batch: Batch, *, reference_is_waived: bool) -> Array:
    """Return, for each run, whether it has the fault `speed`."""
    too_fast = output_of(batch).too_fast(reference_is_waived=reference_is_waived)
    return np.asarray(too_fast.any(axis=1))
