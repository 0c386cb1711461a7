"""What firmware needs to know of a job's steps, in order to work the gripper."""

from __future__ import annotations

from typing import NamedTuple

from armwright.motion import Job
from armwright.motion.job import job_plan


class ExportedStep(NamedTuple):
    """One step of a cycle. Its times are in seconds, and its parts are numbered from 0."""

    name: str
    start: float
    duration: float
    settle: float
    release: list[int]
    grasp: list[int]
    press: list[float]


def exported_steps(job: Job) -> list[ExportedStep]:
    """Return the steps of the first cycle, with those that take no time."""
    plan = job_plan(job)
    parts = list(job.parts)
    return [
        ExportedStep(
            name=step.name,
            start=float(plan.times[number]),
            duration=float(move.duration),
            settle=float(move.settle),
            release=[parts.index(name) for name in step.release],
            grasp=[parts.index(name) for name in step.grasp],
            press=plan.presses[number].tolist(),
        )
        for number, (step, move) in enumerate(zip(plan.steps, plan.moves, strict=True))
    ]


def cycle_time(job: Job) -> float:
    """Return the time of one cycle in seconds."""
    return float(job_plan(job).times[len(job.steps)])
