"""What a batch of runs gives back."""

from __future__ import annotations

import functools
from collections.abc import Mapping

import numpy as np

from armwright.simulation.faults import Cause, Fault
from armwright.simulation.kernel_output import KernelOutput
from armwright.simulation.method import RunMethod
from armwright.simulation.metrics.obstacle_clearance import OBSTACLE_CLEARANCE
from armwright.simulation.metrics_from_trace import Measurement
from armwright.simulation.obstacles.batch_clearance import BatchClearance, RunsAgain
from armwright.simulation.reference_check import is_too_fast
from armwright.simulation.results import Result, output_of
from armwright.simulation.setup import Setup
from armwright.simulation.step_result import StepResult, step_results
from armwright.type_aliases import Array


class Batch(Result[KernelOutput]):
    """Many runs, from `Simulator.run_batch`, which passes it its arguments.

    No series are kept, so the arm is not checked for collisions with itself. It is checked against
    its obstacles, and its `obstacle_clearance` is a lower bound.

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
        _metrics_from_traces: Mapping[str, Measurement] | None = None,
        _again: RunsAgain | None = None,
    ) -> None:
        self._output = KernelOutput(method, outputs, setup, columns or {})
        self._metrics_from_traces = dict(_metrics_from_traces or {})
        self._clearance = None
        if setup.obstacles and _again is not None:
            self._clearance = BatchClearance(self._output, _again)

    def __len__(self) -> int:
        return len(self._output.rows)

    def __repr__(self) -> str:
        return f"<Batch of {len(self)} runs, {self.faulted.sum()} with a fault>"

    @property
    def metrics(self) -> dict[str, Array]:
        """Each metric by name, in SI, with a row for each run and a column for each joint."""
        measured = {name: each.whole for name, each in self._measured().items()}
        return self._output.compiled_metrics() | measured

    @property
    def steps(self) -> tuple[StepResult, ...]:
        """Each step of the job with its own metrics, through all cycles. A move is one step."""
        return step_results(self._output.setup, step_metrics_of(self))

    def _measured(self) -> dict[str, Measurement]:
        if self._clearance is None or OBSTACLE_CLEARANCE not in self._output.method.metrics:
            return self._metrics_from_traces
        least = self._clearance.least
        clearance = Measurement(least.min(axis=0), least)
        return self._metrics_from_traces | {OBSTACLE_CLEARANCE: clearance}

    @property
    def has_stopped(self) -> Array:
        """For each run, whether a fault ended it early."""
        return self._output.has_stopped

    @functools.cached_property
    def fault_kinds(self) -> Array:
        """For each run, whether it has a fault of the kinds stability, range and reference."""
        cause = self._output["fault_cause"]
        stability = ~np.isin(cause, (Cause.NONE, Cause.RANGE, Cause.LOST_STEPS))
        if self._output.contact is not None:
            stability |= self._output.contact.chatters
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
    def hits_an_obstacle(self) -> Array:
        """For each run, whether it has the fault `collision` with an obstacle."""
        hits = np.full(len(self), False) if self._clearance is None else self._clearance.collides
        contact = self._output.contact
        return hits if contact is None else hits | contact.passes_through

    @property
    def presses_on_nothing(self) -> Array:
        """For each run, whether it has the fault `no_contact`."""
        contact = self._output.contact
        return np.full(len(self), False) if contact is None else contact.presses_on_nothing

    @property
    def faulted(self) -> Array:
        """For each run, whether it has a fault."""
        others = self.has_speed_fault | self.has_lost_steps | self.hits_an_obstacle
        others |= self.presses_on_nothing
        return np.asarray(self.fault_kinds.any(axis=1) | others)

    def fault(self, run: int) -> Fault | None:
        """Return the first fault of one run, or None if it has none.

        Args:
            run: The run's row, from 0.
        """
        faults = self._output.of_run(run).faults()
        if faults or self._clearance is None:
            return faults[0] if faults else None
        return self._clearance.collision(run)


def step_metrics_of(batch: Batch) -> dict[str, Array]:
    """Return each metric with a first axis for the simulated steps, and a second for the runs."""
    found = output_of(batch).compiled_step_metrics()
    for name, measurement in batch._measured().items():  # noqa: SLF001
        if measurement.by_step is not None:
            found[name] = measurement.by_step
    return found


def clearance_bounds_of(batch: Batch) -> Array:
    """Return a lower bound on each run's distance from the obstacles, or NaN if it has none."""
    clearance = batch._clearance  # noqa: SLF001
    return np.full(len(batch), np.nan) if clearance is None else clearance.least.min(axis=0)


def decide_clearance(batch: Batch, limits: Array) -> None:
    """Make a batch's `obstacle_clearance` exact where its bounds lie on both sides of a limit.

    There is a limit for each simulated step, which is NaN if the step has none.
    """
    clearance = batch._clearance  # noqa: SLF001
    if clearance is not None:
        clearance.decide(limits[:, None])


def speed_faults_of(batch: Batch, *, reference_is_waived: bool) -> Array:
    """Return, for each run, whether it has the fault `speed`."""
    too_fast = output_of(batch).too_fast(reference_is_waived=reference_is_waived)
    return np.asarray(too_fast.any(axis=(0, 2)))
