"""Choosing the integrator and its step, and refusing a pair that would be silently wrong."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from armwright.compiler.arrays import traced
from armwright.errors import InputError
from armwright.mechanics.arm import description_of
from armwright.motion import Move
from armwright.motion.peaks import covering_times
from armwright.motion.plan import path_of
from armwright.simulation.integrators import INTEGRATORS
from armwright.simulation.plant import Dynamics, dynamics_of
from armwright.simulation.setup import Setup, is_numeric
from armwright.simulation.validation import check_choice, checked_columns
from armwright.type_aliases import Array

ENGINES = ("native", "mujoco")
DEFAULT_STEP = 1e-3
MAX_STEPS = 20_000_000
_RK4_BOUND = 2.785  # RK4 is stable for h |λ| below this, on the real and the imaginary axis.
_SAFE_SHARE = 0.5
_POSES, _WORKSPACE_POSES = 17, 60


@dataclass(frozen=True)
class Stepping:
    integrator: str
    substeps: int
    step: float
    engine: str = "native"


def choose_stepping(setup: Setup, integrator: str, step: float | None, engine: str) -> Stepping:
    check_choice("integrator", integrator, ("auto", *INTEGRATORS))
    check_choice("engine", engine, ENGINES)
    count, sticks = _substeps(setup, step), dynamics_of(setup).sticks
    h = setup.period / count
    if sticks and integrator == "rk4":
        raise InputError(
            "rk4 can't hold a joint still under stick-slip friction", "Use auto.", key="integrator"
        )
    if integrator == "auto" and engine == "mujoco" and step is None:
        # MuJoCo's implicit method is of the first order, so shorter steps of RK4 serve better.
        count *= 1 if sticks else math.ceil(_strain(setup, "rk4", h) / _SAFE_SHARE + 1e-9)
        count, integrator = _substeps(setup, setup.period / count), "implicit" if sticks else "rk4"
    elif integrator == "auto":
        safe = (
            setup.plant.friction_scale <= _most_friction(setup, h) and _strain(setup, "rk4", h) < 1
        )
        integrator = "rk4" if safe else "implicit"
    elif integrator != "implicit":
        _refuse_unstable(setup, integrator, h, "integrator" if step is None else "step")
    return Stepping(integrator, count, setup.period / count, engine)


def batch_steppings(
    setup: Setup, columns: Mapping[str, Array], integrator: str, step: float | None, engine: str
) -> list[tuple[Stepping, Any]]:
    """What each run of a batch would get alone: each stepping, with an index to its rows."""
    groups: list[Any] = [slice(None)]
    if integrator == "auto" and "plant.friction_scale" in columns:
        smooth = columns["plant.friction_scale"] <= _most_friction(
            setup, setup.period / _substeps(setup, step)
        )
        groups = [smooth, ~smooth] if smooth.any() and not smooth.all() else groups
    found = []
    for rows in groups:
        hardest = _hardest(setup, {key: column[rows] for key, column in columns.items()})
        choices = [choose_stepping(stand_in, integrator, step, engine) for stand_in in hardest]
        found.append((_safest(choices), rows))
    return found


def common_stepping(
    setup: Setup, vary: Mapping[str, Array], integrator: str, step: float | None, engine: str
) -> Stepping:
    """One that suits all of these runs."""
    columns = checked_columns(setup, vary)[0] if vary else {}
    return _safest([choose_stepping(s, integrator, step, engine) for s in _hardest(setup, columns)])


def _safest(choices: list[Stepping]) -> Stepping:
    return min(choices, key=lambda choice: (choice.integrator != "implicit", choice.step))


def _hardest(setup: Setup, columns: Mapping[str, Array]) -> list[Setup]:
    """Stand-ins for the stiffest and the longest of some runs."""
    worst = {"plant.payload": np.min, "plant.friction_scale": np.max}
    worst |= {"move.duration": np.max, "move.settle": np.max, "plant.mass_scale": np.min}
    worst |= {
        "plant.armature": np.min,
        "plant.flexibility.resonance": np.max,
        "plant.flexibility.damping_ratio": np.max,
    }
    setup = setup.with_values(
        {key: pick(columns[key], axis=0) for key, pick in worst.items() if key in columns}
    )
    ends = [key for key in ("move.start", "move.target") if key in columns]
    rows = {
        int(r)
        for key in ends
        for pick in (np.argmin, np.argmax)
        for r in pick(columns[key], axis=0)
    }
    return [setup.with_values({key: columns[key][r] for key in ends}) for r in sorted(rows)] or [
        setup
    ]


def _most_friction(setup: Setup, h: float) -> float:
    """The friction scale up to which RK4 is safe on the unloaded arm, all over its workspace.

    A payload only slows friction's modes. So `auto` depends on neither payload nor move.
    """
    plant = dynamics_of(setup.with_values({"plant.payload": 0.0, "plant.friction_scale": 1.0}))
    if plant.sticks:
        return -math.inf
    poses = description_of(setup.arm).sample_poses(_WORKSPACE_POSES)
    mass, bound = plant.mass_matrix(poses), _SAFE_SHARE * _RK4_BOUND / h
    if math.sqrt(_largest(mass, plant.stiffness)) > bound:
        return -math.inf
    rate = _largest(mass, _resistance_at_rest(plant))
    return bound / rate if rate else math.inf


def _resistance_at_rest(plant: Dynamics) -> Array:
    """The steeper side, where friction differs by direction."""
    sides = [plant.resistance(traced(np.full(len(plant.damping), v))) for v in (1e-12, -1e-12)]
    return np.max(np.array(sides, dtype=np.float64), axis=0)


def _default_step(setup: Setup) -> float:
    """At most a tenth of a radian of the fastest resonance. Stick-slip friction gets a quarter
    of the usual step, since a joint can reverse only at a step's end."""
    step, flexibility = DEFAULT_STEP, setup.plant.flexibility
    step /= 4 if setup.plant.friction_model == "stick-slip" else 1
    return min(step, 0.1 / np.max(flexibility.resonance)) if flexibility else step


def _substeps(setup: Setup, step: float | None) -> int:
    if step is None:
        count = math.ceil(setup.period / _default_step(setup) - 1e-9)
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
    plant = dynamics_of(setup)
    resistance = _resistance_at_rest(plant)
    if integrator == "semi-implicit" and np.allclose(resistance + plant.stiffness, plant.damping):
        return 0.0
    mass = plant.mass_matrix(_poses_along(setup.move))
    if integrator == "rk4":
        rate = max(_largest(mass, resistance), math.sqrt(_largest(mass, plant.stiffness)))
        return h * rate / _RK4_BOUND
    return _largest(mass + h * plant.damping, h * resistance + h * h / 2 * plant.stiffness) / 2


def _poses_along(move: Move) -> Array:
    times = np.linspace(0, move.duration, _POSES)
    if path_of(move) is not None:  # Even times can miss most of it.
        times = np.union1d(times, covering_times(move, _POSES))
    return move.at(times).q


def _largest(mass: Array, matrix: Array) -> float:
    """The largest eigenvalue of inv(mass) matrix, over a batch of masses."""
    return float(np.abs(np.linalg.eigvals(np.linalg.solve(mass, matrix))).max())
