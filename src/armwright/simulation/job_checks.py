"""Checking a setup's job and its obstacles."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import numpy as np

from armwright.description.obstacles import Obstacle, merged_obstacles, read_obstacles
from armwright.description.shape_keys import read_shapes
from armwright.description.shapes import Shape
from armwright.errors import InputError, Place, quoted, suggest
from armwright.mechanics import Arm
from armwright.mechanics.arm import description_of
from armwright.mechanics.carried import PARAMETER_COUNT
from armwright.motion import Part
from armwright.motion.job import job_plan
from armwright.motion.job_planner import errors_in_step
from armwright.motion.move import SAME_POSE
from armwright.settings.changes import python_entry
from armwright.simulation.job_steps import schedule_of
from armwright.simulation.setup import Setup
from armwright.simulation.setup_keys import PARTS

GivenObstacle: TypeAlias = Obstacle | Mapping[str, object]


def obstacles_from_python(given: Iterable[GivenObstacle], arm: Arm) -> tuple[Obstacle, ...]:
    """Return obstacles that are given as dicts, with a study's keys, or have been read already."""
    if isinstance(given, Mapping | str) or not isinstance(given, Iterable):
        raise InputError("is not a list", "Give a dict for each obstacle.", key="obstacles")
    items = list(given)
    ready = [item for item in items if isinstance(item, Obstacle)]
    if len(ready) == len(items) or not isinstance(arm, Arm):
        return tuple(ready)
    entry = python_entry(items, Place(key="obstacles"))
    return read_obstacles(entry, description_of(arm).link_names, Path())


def with_the_arms_obstacles(setup: Setup) -> Setup:
    """Add the obstacles of the arm's own file, but for those whose names the setup has too."""
    obstacles = merged_obstacles(description_of(setup.arm).obstacles, setup.obstacles)
    return replace(setup, obstacles=obstacles)


def with_planned_job(setup: Setup) -> Setup:
    """Return the setup with its job planned on the law's model, and holding nothing."""
    assert setup.job is not None
    model = replace(setup, carried=None).model()
    job = setup.job.planned(model, allows_for_parts=setup.knows_the_load)
    parts = {name: _checked_part(name, part) for name, part in job.parts.items()}
    names = [obstacle.name for obstacle in setup.obstacles]
    for number, step in enumerate(job.steps):
        with errors_in_step(number, step.name):
            for name in step.touch:
                if name not in names:
                    fix = suggest(str(name), names) if names else "Describe it under `obstacles`."
                    raise InputError(
                        f"there is no obstacle named {quoted(str(name))}", fix, key="move.touch"
                    )
    carried = np.zeros(PARAMETER_COUNT) if parts else None
    return replace(setup, move=replace(job, parts=parts), carried=carried)


def check_job_length(setup: Setup, most_ticks: int) -> None:
    """Refuse a job that is too long, or that has a motion which no tick would see."""
    assert setup.job is not None
    rate = setup.loop.rate
    if setup.ticks > most_ticks:
        raise InputError(
            f"the job takes {setup.ticks:,.0f} ticks at {rate:g} Hz; the limit is {most_ticks:,}",
            "Shorten it, or lower loop.rate.",
            key="job.cycles" if setup.job.cycles > 1 else "job.steps",
        )
    plan = job_plan(setup.job)
    for number, (step, move) in enumerate(zip(plan.steps, plan.moves, strict=True)):
        travels = abs(move.target - move.start).max() > SAME_POSE or len(move.via)
        is_the_only_time = not len(schedule_of(setup)) and move.length
        if move.length * rate < 1 - 1e-9 and (travels or is_the_only_time):
            with errors_in_step(number, step.name):
                raise InputError(
                    f"{move.length:g} s is less than one tick at {rate:g} Hz",
                    "Give the step a `settle` or more time, or raise loop.rate.",
                )


def _checked_part(name: str, part: Part) -> Part:
    """Return a part with its numbers as arrays. Its shapes may be dicts, with a study's keys."""
    collision = part.collision
    if collision is not None and not all(isinstance(shape, Shape) for shape in collision):
        collision = read_shapes(python_entry(collision, Place(key=f"{PARTS}{name}.collision")))
    return Part(
        mass=float(part.mass),
        com=np.array(part.com, dtype=np.float64),
        inertia=None if part.inertia is None else np.array(part.inertia, dtype=np.float64),
        collision=collision or None,
    )
