"""What a kernel gave for one run or for many, by name. `Run` and `Batch` are views of it."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping

import numpy as np

from armwright.mechanics.obstacles.gjk import TOUCHING
from armwright.mechanics.overlaps import Overlap, first_overlaps
from armwright.motion.job import job_plan
from armwright.simulation.contact_faults import ContactFindings
from armwright.simulation.faults import (
    OVERSPEED,
    Cause,
    Fault,
    collision_fault,
    fault_of,
    speed_fault,
)
from armwright.simulation.held_parts import part_overlaps
from armwright.simulation.job_meter import worst_step
from armwright.simulation.job_steps import schedule_of, with_its_step
from armwright.simulation.method import RunMethod
from armwright.simulation.metrics.obstacle_clearance import OBSTACLE_CLEARANCE
from armwright.simulation.metrics_from_trace import Measurement, measure
from armwright.simulation.obstacles.between_ticks import whole_path
from armwright.simulation.obstacles.passages import StepPassage, passages_of
from armwright.simulation.outputs import CLEARANCE_BOUNDS, metric_column
from armwright.simulation.parts import initial_torque
from armwright.simulation.reference_check import ALLOWED, asked_speeds, reference_fault
from armwright.simulation.setup import Setup
from armwright.simulation.trace import Trace
from armwright.type_aliases import Array

_FORCE_SERIES = {"contact_force": 3, "wrench": 6}


class KernelOutput:
    """A kernel's output: one row, or a row for each run.

    All else is worked out when it is asked for, since that costs more than a short run does.

    Attributes:
        method: How it was computed.
        rows: The numbers, in the layout of `method.outputs`.
        setup: The loop.
        varied: The numbers that differ from run to run, in the place of the setup's own.
    """

    def __init__(
        self, method: RunMethod, rows: Array, setup: Setup, varied: Mapping[str, Array]
    ) -> None:
        self.method = method
        self.rows = rows
        self.setup = setup
        self.varied = varied

    def __getitem__(self, name: str) -> Array:
        return self.method.outputs.read(self.rows, name)

    @functools.cached_property
    def setup_of_all_runs(self) -> Setup:
        """The setup, with a row for each run in whatever differs between them."""
        return self.setup.with_values(self.varied)

    @property
    def has_stopped(self) -> Array:
        """Whether a fault ended each run early."""
        return self["fault_cause"] >= Cause.RANGE

    @property
    def contact(self) -> ContactFindings | None:
        """What the loop saw of the tip's contact, or None if there is no surface."""
        if not self.setup.surfaces:
            return None
        return ContactFindings(self.setup, self.by_step, self.has_stopped)

    def of_run(self, run: int) -> KernelOutput:
        """Return the output of one run of a batch."""
        values = {key: column[run] for key, column in self.varied.items()}
        return KernelOutput(self.method, self.rows[run], self.setup.with_values(values), {})

    def compiled_metrics(self) -> dict[str, Array]:
        """Return the metrics that the kernel computed."""
        metrics = {}
        for name, metric in self.method.compiled_metrics.items():
            column = metric_column(name)
            is_given = column in self.method.outputs
            metrics[name] = self[column] if is_given else worst_step(metric, self.by_step(column))
        return metrics

    def compiled_step_metrics(self) -> dict[str, Array]:
        """Return the same metrics with a first axis for the simulated steps."""
        return {name: self.by_step(metric_column(name)) for name in self.method.compiled_metrics}

    def by_step(self, name: str) -> Array:
        """Return an output with a first axis for the simulated steps. A move is one step."""
        if "steps" not in self.method.outputs:
            return self[name][None]
        layout = self.method.step_outputs
        table = self["steps"].reshape(*self.rows.shape[:-1], -1, layout.width)
        return layout.read(np.moveaxis(table, -2, 0), name)

    def too_fast(self, *, reference_is_waived: bool = False) -> Array:
        """Return whether each joint passed its speed limit, where the reference did not ask it to.

        There is a first axis for the simulated steps, and each is judged by its own reference. One
        that is waived excuses no more speed than it asks for.
        """
        limit = self.method.arm.max_velocity
        if "peak_speed" not in self.method.outputs:
            return np.zeros((1, *self.rows.shape[:-1], len(limit)), dtype=bool)
        peaks = self.by_step("peak_speed")
        too_fast = ~self.has_stopped[..., None] & (peaks > OVERSPEED * limit)
        if not too_fast.any():
            return too_fast
        asked = np.array(
            [np.broadcast_to(x, peaks.shape[1:]) for x in asked_speeds(self.setup_of_all_runs)]
        )
        if reference_is_waived:
            return too_fast & (peaks > OVERSPEED * asked)
        return too_fast & (asked <= ALLOWED * limit)

    def speed_fault(self, *, reference_is_waived: bool = False) -> Fault | None:
        """Return the fault `speed` of a single run, if it has that."""
        too_fast = self.too_fast(reference_is_waived=reference_is_waived)
        if not too_fast.any():
            return None
        place = int(np.argmax(too_fast.any(axis=1)))
        times = self["overspeed_time"]
        if self.setup.job is not None:  # An earlier step may have been excused.
            times = np.maximum(
                times, schedule_of(self.setup).first_ticks[place] * self.setup.period
            )
        peaks = self.by_step("peak_speed")[place]
        return speed_fault(self.method.arm, too_fast[place], peaks, times)

    def faults(self) -> list[Fault]:
        """Return the faults of a single run that show without its series."""
        in_the_loop = fault_of(
            self.method.arm,
            cause=float(self["fault_cause"]),
            joint=float(self["fault_joint"]),
            time=float(self["fault_time"]),
        )
        found = [in_the_loop, reference_fault(self.setup), self.speed_fault()]
        if self.contact is not None:
            found += self.contact.faults()
        return [with_its_step(fault, self.setup) for fault in found if fault is not None]


class RecordedRun(KernelOutput):
    """One run's output, with the record of its ticks."""

    def __init__(self, method: RunMethod, row: Array, record: Array, setup: Setup) -> None:
        super().__init__(method, row, setup, {})
        self._length = len(record)
        self._record: Array | Callable[[], Array] = record
        self.kept_reference: Array | None = None

    @property
    def times(self) -> Array:
        return np.arange(self._length) / self.setup.loop.rate

    @property
    def record(self) -> Array:
        """A row for each tick and one for the end, in the layout of `method.series`."""
        return _record_again(self._record) if callable(self._record) else self._record

    @property
    def record_size(self) -> int:
        """The bytes that the record takes now."""
        return 0 if callable(self._record) else self._record.nbytes

    def series(self, name: str) -> Array:
        """Return one time series. Exact sensors on a rigid arm measure the true motion."""
        if name not in self.method.series and name in _FORCE_SERIES:
            return np.zeros((self._length, _FORCE_SERIES[name]))
        if name not in self.method.series:
            name = {"measured": "q", "measured_qd": "qd", "motor_qd": "qd", "command": "demand"}[
                name
            ]
        return self.method.series.read(self.record, name)

    def mean_torque(self) -> Array:
        """Return the mean of the torque over each tick, within which a drive's may change."""
        if "last_torque" not in self.method.series:
            return self.series("torque")
        before = self.series("last_torque")
        return np.concatenate([before[1:], before[-1:]])

    def reference(self) -> Array:
        """Return the position that was asked for. It is kept for as long as the record is."""
        reference = self.kept_reference
        if reference is None:
            reference = self.setup.move.at(self.times).q
            if not callable(self._record):
                self.kept_reference = reference
        return reference

    def trace(self) -> Trace:
        """Return all the time series."""
        has_estimate = "payload_estimate" in self.method.series
        has_several_surfaces = "surface_forces" in self.method.series
        return Trace(
            t=self.times,
            q=self.series("q"),
            qd=self.series("qd"),
            reference=self.reference(),
            demand=self.series("demand"),
            torque=self.series("torque"),
            measured=self.series("measured"),
            measured_qd=self.series("measured_qd"),
            payload_estimate=self.series("payload_estimate") if has_estimate else None,
            initial_torque=initial_torque(self.setup),
            command=self.series("command"),
            motor_qd=self.series("motor_qd"),
            contact_force=self.series("contact_force") if self.setup.has_forces else None,
            surface_forces=self.series("surface_forces") if has_several_surfaces else None,
            wrench=self.series("wrench") if self.setup.has_forces else None,
        )

    @functools.cached_property
    def metrics(self) -> dict[str, Array]:
        """Those that the kernel computed, and then those that come from the trace."""
        return self.compiled_metrics() | {name: each.whole for name, each in self._measured.items()}

    @functools.cached_property
    def step_metrics(self) -> dict[str, Array]:
        """Those that have a value in each step, with a first axis for the simulated steps."""
        found = self.compiled_step_metrics()
        for name, measurement in self._measured.items():
            if measurement.by_step is not None:
                found[name] = measurement.by_step
        return found

    @functools.cached_property
    def _measured(self) -> dict[str, Measurement]:
        remaining = [
            name for name in self.method.metrics if name not in self.method.compiled_metrics
        ]
        trace = self.trace() if remaining else None
        return {name: self.measure(name, trace) for name in remaining if trace is not None}

    def measure(self, name: str, trace: Trace) -> Measurement:
        """Return one metric, computed from the run's trace."""
        metric = self.method.metrics[name]
        if name == OBSTACLE_CLEARANCE:  # The search for a collision has found it already.
            return Measurement(worst_step(metric, self.clearance_by_step), self.clearance_by_step)
        if self.has_stopped and metric.needs_run:
            shape = (len(self.method.arm.joint_names),) if metric.per_joint else ()
            steps = len(self.by_step("payload_estimate"))
            return Measurement(np.full(shape, np.nan), np.full((steps, *shape), np.nan))
        return measure(name, metric, self.setup, trace)

    @functools.cached_property
    def overlaps(self) -> list[Overlap]:
        """Where the arm's own shapes first overlap, and where its parts do with its links."""
        if self.has_stopped:
            return []
        q = self.series("q")
        found = [*first_overlaps(self.setup.arm, q), *part_overlaps(self.setup, q)]
        return sorted(found, key=lambda overlap: overlap.row)

    @functools.cached_property
    def passages(self) -> list[StepPassage]:
        """How close each simulated step comes to the obstacles. A stopped run has none."""
        if self.has_stopped or not self.setup.obstacles:
            return []
        t = self.times
        q = self.series("q")
        if "between_ticks" in self.method.series:
            t, q = whole_path(t, q, self.series("between_ticks"), self.method.stepping.substeps)
        return passages_of(self.setup, t, q, None)

    @functools.cached_property
    def clearance_by_step(self) -> Array:
        """The least distance from the obstacles in each simulated step.

        The loop has seen every step of the integrator. If it came closer between two ticks than
        the record shows, as under a ringing drive, its figure counts.
        """
        _, most = map(self.by_step, CLEARANCE_BOUNDS)
        if not self.passages:
            return np.full(len(most), np.nan)
        return np.minimum([passage.distance for passage in self.passages], most)

    def obstacle_collisions(self) -> list[Fault]:
        """Return the first collision with an obstacle in each step that has one."""
        faults = []
        for place, passage in enumerate(self.passages):
            hit = passage.collision
            if hit is None and self.clearance_by_step[place] < TOUCHING:
                hit = passage.closest
            if hit is not None:
                reason = f"{hit.solid} hits the obstacle '{hit.obstacle}'"
                faults.append(
                    Fault("collision", reason, None, hit.time, step=self._step_name(place))
                )
        return faults

    def obstacle_collision(self) -> Fault | None:
        """Return the run's first collision with an obstacle."""
        return next(iter(self.obstacle_collisions()), None)

    def _step_name(self, place: int) -> str | None:
        if self.setup.job is None:
            return None
        return job_plan(self.setup.job).steps[schedule_of(self.setup).numbers[place]].name

    def collision(self) -> Fault | None:
        """Return the run's first fault `collision`, with an obstacle or within the arm."""
        found = [fault for fault in (self.own_collision(), self.obstacle_collision()) if fault]
        return min(found, key=lambda fault: fault.time, default=None)

    def own_collision(self) -> Fault | None:
        """Return the first collision within the arm. Hulls count if `clearance` is measured."""
        counts_hulls = "clearance" in self.method.metrics
        for overlap in self.overlaps:
            if counts_hulls or not overlap.is_of_hulls:
                return with_its_step(collision_fault(overlap, self.setup.period), self.setup)
        return None

    def drop_record(self, again: Callable[[], Array]) -> None:
        """Free the record. When it is next asked for, `again` makes it anew."""
        # What is worked out from the record is kept. The output, and the metrics that are views of
        # it, share the record's block of memory, so they are copied.
        self.overlaps = list(self.overlaps)
        self.passages = list(self.passages)
        self.metrics = {name: value.copy() for name, value in self.metrics.items()}
        self.step_metrics = {name: value.copy() for name, value in self.step_metrics.items()}
        self.rows = self.rows.copy()
        self._record = again
        self.kept_reference = None


@functools.lru_cache(maxsize=2)
def _record_again(again: Callable[[], Array]) -> Array:
    return again()
