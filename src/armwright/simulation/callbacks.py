"""The Python that a kernel calls while it runs."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator

from armwright.simulation.called_law import Caller
from armwright.simulation.method import RunMethod
from armwright.simulation.parts import dynamics_of
from armwright.simulation.setup import Setup
from armwright.type_aliases import Array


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
    from armwright.simulation.mujoco_plant import MujocoPlant  # MuJoCo is slow to import.

    plant = MujocoPlant(dynamics_of(setup), stepping.integrator, stepping.step)
    with plant.running():
        yield [*callbacks, plant.step_from]
