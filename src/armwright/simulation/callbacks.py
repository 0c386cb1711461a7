"""The Python that a kernel calls while it runs."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from armwright.signature import signature
from armwright.simulation.called_law import Caller
from armwright.simulation.forces.surroundings import Surroundings
from armwright.simulation.job_steps import carried_in, schedule_of
from armwright.simulation.method import RunMethod
from armwright.simulation.parts import dynamics_of
from armwright.simulation.setup import Setup
from armwright.simulation.step_size import Stepping
from armwright.type_aliases import Array, Scalar

if TYPE_CHECKING:
    from armwright.simulation.mujoco_plant import MujocoPlant


@contextlib.contextmanager
def callbacks_for(setup: Setup, method: RunMethod) -> Iterator[list[Callable[[Array], Array]]]:
    """Yield what a kernel calls back: the law if it is not compiled, and then MuJoCo."""
    callbacks: list[Callable[[Array], Array]] = []
    if not method.compiled:
        callbacks.append(Caller(setup))
    stepping = method.stepping
    if stepping.engine == "native":
        yield callbacks
        return
    with contextlib.ExitStack() as running:
        plants = _plant_of_each_step(setup, stepping, running)
        yield [*callbacks, lambda row: next(plants).step_from(row)]


def _plant_of_each_step(
    setup: Setup, stepping: Stepping, running: contextlib.ExitStack
) -> Iterator[MujocoPlant]:
    """Yield the plant for each step of the integrator. A job has one for each of its loads."""
    from armwright.simulation.mujoco_plant import MujocoPlant  # MuJoCo is slow to import.

    plants: dict[Hashable, MujocoPlant] = {}
    surroundings = Surroundings(setup) if setup.has_forces else None
    for carried, ticks in _loads_in_turn(setup):
        running.close()  # MuJoCo would call the last plant's callback as it compiles the next.
        if (load := signature(carried)) not in plants:
            dynamics = dynamics_of(replace(setup, carried=carried))
            plants[load] = MujocoPlant(
                dynamics, stepping.integrator, stepping.step, surroundings=surroundings
            )
        running.enter_context(plants[load].running())
        yield from itertools.repeat(plants[load], int(ticks) * stepping.substeps)


def _loads_in_turn(setup: Setup) -> list[tuple[Array | None, Scalar]]:
    """Return what each simulated step carries, and how many ticks it has."""
    if setup.job is None:
        return [(None, setup.ticks)]
    schedule = schedule_of(setup)
    loads = [carried_in(setup.job, number) for number in schedule.numbers]
    return list(zip(loads, schedule.end_ticks - schedule.first_ticks, strict=True))
