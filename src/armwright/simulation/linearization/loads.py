"""A job's runs with a row for each load, since its loop is analysed with what it carries there."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from armwright.mechanics.carried import PARAMETER_COUNT
from armwright.motion.job import job_plan
from armwright.simulation.job_steps import carried_in, schedule_of
from armwright.simulation.linearization.runs import Runs
from armwright.simulation.setup import Setup
from armwright.simulation.setup_keys import CARRIED


class Load(NamedTuple):
    """The simulated steps of a job in which the same parts are held.

    A law that identifies its payload finds another estimate each time that it holds them. Each
    such time is then a load of its own.

    Attributes:
        numbers: Those steps' numbers within a cycle, in order.
        last_place: The place in the schedule of the last step of the run that has this load.
    """

    numbers: tuple[int, ...]
    last_place: int


def loads_of(setup: Setup) -> list[Load]:
    """Return each different load of a job. A single move has one."""
    if setup.job is None:
        return [Load((0,), 0)]
    plan = job_plan(setup.job)
    kinds = plan.load_changes.tolist() if setup.controller.identifies else plan.held
    numbers = schedule_of(setup).numbers.tolist()
    places: dict[Hashable, list[int]] = {}
    for place, number in enumerate(numbers):
        places.setdefault(kinds[number], []).append(place)
    return [
        Load(tuple(sorted({numbers[place] for place in each})), each[-1])
        for each in places.values()
    ]


def with_a_row_for_each(loads: list[Load], runs: Runs) -> Runs:
    """Return runs in which each of these is repeated, once with each load."""
    if runs.setup.carried is None:
        return runs
    job = runs.setup.with_values(runs.columns).job
    assert job is not None
    carried = np.empty((len(runs), len(loads), PARAMETER_COUNT))
    for i, load in enumerate(loads):
        carried[:, i] = carried_in(job, load.numbers[0])
    columns = {key: np.repeat(column, len(loads), axis=0) for key, column in runs.columns.items()}
    estimates = runs.estimates_by_step[:, [load.last_place for load in loads]]
    return Runs(
        setup=runs.setup,
        columns=columns | {CARRIED: carried.reshape(-1, PARAMETER_COUNT)},
        estimates_by_step=estimates.reshape(-1, 1),
        method=replace(runs.method, parameters=(*runs.method.parameters, CARRIED)),
    )
