"""What a run or a batch gives for each step of its job."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from armwright.motion.job import job_plan
from armwright.simulation.job_steps import schedule_of
from armwright.simulation.setup import Setup
from armwright.type_aliases import Array


@dataclass(frozen=True, eq=False, kw_only=True)
class StepResult:
    """One step of a run. A move is one step, whose name is "move".

    Attributes:
        name: The step's name.
        cycle: Which cycle of the job it is in, from 1.
        start: When it begins, in seconds from the start of the run.
        end: When it ends, with its settling.
        held: The names of the parts that the arm carries during it.
        metrics: Each metric's value within the step by name, in SI. In a batch, each has a row for
            each run. They are NaN in a step that is too short to have a tick.

    Example:
        >>> import armwright as aw
        >>> carry = aw.Step(aw.Move([0, 0], [1, 0.5], duration=1.0, settle=0.3), name="carry")
        >>> pick = aw.Step(hold=0.2, grasp="box")
        >>> job = aw.Job([0, 0], [pick, carry], parts={"box": aw.Part(0.5)})
        >>> controller = aw.Controller(aw.FeedforwardPID, {"omega": 30.0}, payload="known")
        >>> step = aw.simulate(aw.load_arm("two-link"), job, controller).steps[1]
        >>> step.name, step.start, step.end, bool(step.metrics["tool_final_error"] < 1e-3)
        ('carry', 0.2, 1.5, True)
    """

    name: str
    cycle: int
    start: float
    end: float
    held: tuple[str, ...]
    metrics: dict[str, Array] = field(repr=False)


def step_results(setup: Setup, by_step: Mapping[str, Array]) -> tuple[StepResult, ...]:
    """Return every step of a run, given metrics with a first axis for its simulated steps."""
    if setup.job is None:
        metrics = {name: values[0] for name, values in by_step.items()}
        length = float(np.max(setup.move.length))
        return (StepResult(name="move", cycle=1, start=0.0, end=length, held=(), metrics=metrics),)
    plan = job_plan(setup.job)
    in_every_step = {}
    for name, values in by_step.items():
        in_every_step[name] = np.full((len(plan.numbers), *values.shape[1:]), np.nan)
        in_every_step[name][schedule_of(setup).indices] = values
    return tuple(
        StepResult(
            name=plan.steps[number].name,
            cycle=1 + index // len(plan.steps),
            start=float(plan.times[index]),
            end=float(plan.times[index + 1]),
            held=plan.held[number],
            metrics={name: values[index, ...] for name, values in in_every_step.items()},
        )
        for index, number in enumerate(plan.numbers)
    )
