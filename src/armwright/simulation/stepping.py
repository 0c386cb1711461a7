"""Choosing the integrator and its step, and refusing a pair that would be silently wrong."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from armwright.compiler import Array, traced
from armwright.parsing import InputError
from armwright.simulation.integrators import INTEGRATORS
from armwright.simulation.plant import Dynamics
from armwright.simulation.setup import Setup, is_numeric
from armwright.simulation.validation import check_choice

DEFAULT_STEP = 1e-3
MAX_STEPS = 20_000_000
_RK4_BOUND = 2.785  # RK4 is stable for h |λ| below this, on the real and the imaginary axis.
_SAFE_SHARE = 0.5
_POSES = 17


@dataclass(frozen=True)
class Stepping:
    integrator: str
    substeps: int
    step: float


def choose_stepping(setups: Sequence[Setup], integrator: str, step: float | None) -> list[Stepping]:
    """One integrator that suits all these runs, and for each the steps that fill its tick."""
    check_choice("integrator", integrator, ("auto", *INTEGRATORS))
    counts = [_substeps(setup, step) for setup in setups]
    steps = [setup.period / count for setup, count in zip(setups, counts, strict=True)]
    if integrator == "auto":
        # A payload only slows the friction's modes. Leaving it out gives every payload one choice.
        unloaded = [setup.with_values({"plant.payload": 0.0}) for setup in setups]
        safe = all(
            _strain(s, "rk4", h) <= _SAFE_SHARE for s, h in zip(unloaded, steps, strict=True)
        )
        integrator = "rk4" if safe else "implicit"
    elif integrator != "implicit":
        for setup, h in zip(setups, steps, strict=True):
            _refuse_unstable(setup, integrator, h, "integrator" if step is None else "step")
    return [Stepping(integrator, count, h) for count, h in zip(counts, steps, strict=True)]


def _substeps(setup: Setup, step: float | None) -> int:
    if step is None:
        count = math.ceil(setup.period / DEFAULT_STEP - 1e-9)
    elif not is_numeric(step) or np.ndim(step) or not 0 < step < math.inf:
        raise InputError(f"is {step!r}", "Give a time of more than zero.", key="step")
    else:
        count = round(setup.period / step)
        if abs(count * step / setup.period - 1) > 1e-4:
            shorter = setup.period / math.ceil(setup.period / step)
            raise InputError(
                f"{1e3 * step:g} ms does not divide the tick of {1e3 * setup.period:g} ms",
                f"Give {1e3 * shorter:.6g} ms, or leave it out.",
                key="step",
            )
    if (total := count * setup.ticks) > MAX_STEPS:
        raise InputError(
            f"the run takes {total:,.0f} steps, over the limit of {MAX_STEPS:,}",
            "Take longer steps, or shorten the run.",
            key="move.duration" if step is None else "step",
        )
    return count


def _refuse_unstable(setup: Setup, integrator: str, h: float, key: str) -> None:
    if _strain(setup, integrator, h) < 1:
        return
    count = round(setup.period / h)
    while (strain := _strain(setup, integrator, setup.period / count)) >= 1:
        count = math.ceil(count * strain + 1e-9)
    raise InputError(
        f"{integrator} is unstable at a step of {1e3 * h:g} ms with this arm's friction and "
        "springs, and would give wrong results that look right",
        f"Use the integrator auto or implicit, or a step of {1e3 * setup.period / count:.6g} ms.",
        key=key,
    )


def _strain(setup: Setup, integrator: str, h: float) -> float:
    """The step as a share of the longest that is stable, at the worst pose along the move."""
    plant = Dynamics(setup)
    resistance = (
        plant.resistance(traced(np.zeros(len(plant.damping)))).astype(float).view(np.ndarray)
    )
    if integrator == "semi-implicit" and not (resistance - plant.damping + plant.stiffness).any():
        return 0.0
    mass = plant.mass_matrix(setup.move.at(np.linspace(0, setup.move.duration, _POSES)).q)
    if integrator == "rk4":
        rate = max(_largest(mass, resistance), math.sqrt(_largest(mass, plant.stiffness)))
        return h * rate / _RK4_BOUND
    return _largest(mass + h * plant.damping, h * resistance + h * h / 2 * plant.stiffness) / 2


def _largest(mass: Array, matrix: Array) -> float:
    """The largest eigenvalue of inv(mass) matrix, over a batch of masses."""
    return float(np.abs(np.linalg.eigvals(np.linalg.solve(mass, matrix))).max())
