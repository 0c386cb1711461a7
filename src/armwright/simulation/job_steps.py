"""The steps of a job as the sampled loop meets them: their ticks, their bands and their loads."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from armwright.compiler.arrays import is_traced
from armwright.compiler.program import lookup
from armwright.mechanics.carried import PARAMETER_COUNT, inertial_parameters
from armwright.motion import Job, Part, Reference
from armwright.motion.job import job_plan
from armwright.motion.job_planner import JobPlan
from armwright.motion.job_reference import EDGE, JobReference, StepRow
from armwright.simulation.faults import Fault
from armwright.simulation.setup import Setup
from armwright.simulation.timeline import JobStep, settling_band
from armwright.type_aliases import Array, Scalar

_ON_THE_TICK = 2e-3  # The fraction of a tick by which a row's time may be early.


class StepSchedule:
    """When each step of a job's run has its ticks. A step begins at the first tick within it.

    A step that has no tick only changes the load. The others are simulated, and have the rows of
    the arrays here.

    Attributes:
        indices: The index of each simulated step among all the steps of the run.
        numbers: Its number among the steps of a cycle.
        first_ticks: Its first tick.
        end_ticks: The tick after its last.
        changes_load: Whether a part was grasped or released since the simulated step before it.
    """

    def __init__(self, plan: JobPlan, rate: float) -> None:
        edges = np.ceil((plan.times - EDGE) * rate)
        edges = np.minimum(edges, np.ceil(plan.times[-1] * rate - 1e-6))
        self.indices = np.flatnonzero(np.diff(edges) > 0)
        self.numbers = plan.numbers[self.indices]
        self.first_ticks = edges[self.indices]
        self.end_ticks = edges[self.indices + 1]
        self.changes_load = np.diff(plan.load_changes[self.indices], prepend=0) > 0

    def __len__(self) -> int:
        return len(self.indices)


def schedule_of(setup: Setup) -> StepSchedule:
    """Return the schedule of a setup that has a job."""
    assert setup.job is not None
    return _schedule(job_plan(setup.job), setup.loop.rate)


_schedule = functools.lru_cache(maxsize=16)(StepSchedule)


def rows_of_steps(setup: Setup, t: Array) -> Array:
    """Return, for each simulated step, its first row among these times and the row that ends it."""
    schedule = schedule_of(setup)
    ticks = np.column_stack([schedule.first_ticks, schedule.end_ticks])
    rows = np.searchsorted(t, (ticks - _ON_THE_TICK) * setup.period)
    rows[0, 0] = 0
    return np.minimum(rows, len(t) - 1)


def with_its_step(fault: Fault, setup: Setup) -> Fault:
    """Return a fault with the name of the job's step that its time is in, unless it has one."""
    if setup.job is None or fault.step is not None:
        return fault
    plan = job_plan(setup.job)
    number = plan.numbers[int(plan.reference.index_at(fault.time))]
    return replace(fault, step=plan.steps[number].name)


@dataclass(frozen=True, kw_only=True)
class CurrentStep:
    """The step that a run is in, as a `Timeline`. In compiled code its numbers are traced."""

    index: Scalar
    number: Scalar
    first_tick: Scalar
    end_tick: Scalar
    changes_load: Scalar
    settle: Scalar
    is_a_hold: Scalar
    band: Array
    tool_band: Scalar
    carried: Array | None
    row: StepRow
    references: JobReference

    @property
    def start_time(self) -> Scalar:
        return self.row.start_time[0]

    @property
    def duration(self) -> Scalar:
        return self.row.duration[0]

    def reference(self, t: Scalar) -> Reference:
        return self.references.within(self.row, t)

    def step_at(self, t: Scalar) -> JobStep:
        press = self.references.press_in(self.row)
        return JobStep(
            index=self.index,
            elapsed=np.maximum(t - self.start_time, 0.0),
            duration=self.duration,
            start=self.row.start.copy(),  # A user's metric may change what it is given.
            target=self.row.target.copy(),
            band=self.band.copy(),
            tool_band=self.tool_band,
            press=np.zeros(3) if press is None else press,
        )

    def is_moving(self, t: Scalar) -> Scalar:
        """To hold still is all that a step with no target is asked, so that counts throughout."""
        return (t - self.start_time <= self.duration + EDGE) | (self.is_a_hold > 0)


class StepTable:
    """The simulated steps of a job, in tables that compiled code can read."""

    def __init__(self, setup: Setup) -> None:
        assert setup.job is not None
        self._job = setup.job
        self._plan = job_plan(setup.job)
        schedule = schedule_of(setup)
        self._count = len(schedule)
        self._of_the_run = np.column_stack(
            [
                schedule.indices,
                schedule.numbers,
                schedule.first_ticks,
                schedule.end_ticks,
                schedule.changes_load,
            ]
        )
        plan = self._plan
        self._of_a_cycle = np.array(
            [
                [move.settle, step.move is None, move.tool_band, *settling_band(move, travels)]
                for step, move, travels in zip(plan.steps, plan.moves, plan.travels, strict=True)
            ]
        )

    def __len__(self) -> int:
        return self._count

    def step(self, place: Scalar) -> CurrentStep:
        """Return the simulated step at this place in the schedule, which may be traced."""
        index, number, first_tick, end_tick, changes_load = lookup(self._of_the_run, place)
        of_a_cycle = lookup(self._of_a_cycle, number)
        settle, is_a_hold, tool_band = of_a_cycle[:3]
        return CurrentStep(
            index=index,
            number=number,
            first_tick=first_tick,
            end_tick=end_tick,
            changes_load=changes_load,
            settle=settle,
            is_a_hold=is_a_hold,
            band=of_a_cycle[3:],
            tool_band=tool_band,
            carried=carried_in(self._job, number),
            row=self._plan.reference.row(index),
            references=self._plan.reference,
        )


def carried_in(job: Job, number: Scalar) -> Array | None:
    """Return the inertial parameters of what a step carries, or None if the job has no parts.

    The number and the parts may be traced. Parts with plain numbers are summed in a table, so they
    add nothing to the compiled code.
    """
    if not job.parts:
        return None
    is_held = _held_parts(job_plan(job), tuple(job.parts))
    parts = list(job.parts.values())
    varied = [i for i, part in enumerate(parts) if _varies(part)]
    plain = [np.zeros(PARAMETER_COUNT) if _varies(part) else _parameters(part) for part in parts]
    row = lookup(np.hstack([is_held @ plain, is_held[:, varied]]), number)
    carried = row[:PARAMETER_COUNT]
    for i, has_it in zip(varied, row[PARAMETER_COUNT:], strict=True):
        carried = carried + _parameters(parts[i]) * has_it
    return carried


def carried_at(setup: Setup, t: Scalar) -> Array | None:
    """Return what the arm carries at a tick's time, or None if its run has no parts."""
    if setup.job is None or setup.carried is None:
        return None
    plan = job_plan(setup.job)
    number = plan.reference.row(plan.reference.index_at(t)).number[0]
    return carried_in(setup.job, number)


def setups_by_step(setup: Setup) -> Iterator[Setup]:
    """Yield each step of a cycle as the setup of one move, with the parts that it carries.

    A step that holds still has a move of the profile "step" with no travel. The setup of a single
    move yields itself.
    """
    if setup.job is None:
        yield setup
        return
    for number, move in enumerate(setup.job.moves):
        yield replace(setup, move=move, carried=carried_in(setup.job, number))


def _varies(part: Part) -> bool:
    """Return whether a part's numbers are traced, or have a row for each run."""
    return is_traced(part.mass, part.com) or np.ndim(part.mass) > 0 or np.ndim(part.com) > 1


def _parameters(part: Part) -> Array:
    return inertial_parameters(part.mass, part.com, part.inertia)


@functools.lru_cache(maxsize=16)
def _held_parts(plan: JobPlan, names: tuple[str, ...]) -> Array:
    """Return a row for each step of a cycle, with a 1 for each part that it carries."""
    return np.array([[name in held for name in names] for held in plan.held], dtype=np.float64)
