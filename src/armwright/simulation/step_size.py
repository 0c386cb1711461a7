"""Choosing the integrator and its step, and refusing a pair that would be silently wrong."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from armwright.compiler.arrays import traced
from armwright.errors import InputError
from armwright.mechanics.arm import description_of
from armwright.motion import Move
from armwright.motion.peaks import covering_times
from armwright.motion.plan import path_of
from armwright.simulation.contact_step import contact_step_limits
from armwright.simulation.drivetrain_step import (
    POSES_IN_THE_WORKSPACE,
    StepLimit,
    drive_slopes,
    has_drivetrain,
    samples_per_tick,
    step_limits,
)
from armwright.simulation.dynamics import Dynamics
from armwright.simulation.integrators import INTEGRATORS
from armwright.simulation.parts import dynamics_of
from armwright.simulation.setup import Setup
from armwright.simulation.setup_keys import is_numeric
from armwright.simulation.validation import check_choice
from armwright.type_aliases import Array

ENGINES = ("native", "mujoco")
DEFAULT_STEP = 1e-3
MAX_STEPS = 20_000_000
_RK4_BOUND = 2.785  # RK4 is stable for h |λ| below this, on the real and the imaginary axis.
_SAFE_FRACTION = 0.5  # Of that bound, where the poses that are tried may miss the worst one.
_POSES_ALONG_A_MOVE = 17


class StepRequest(NamedTuple):
    """What a user asks for: the integrator may be "auto", and the step None."""

    integrator: str
    step: float | None
    engine: str


@dataclass(frozen=True)
class Stepping:
    """How the plant is integrated: with `substeps` steps a tick, each of `step` seconds."""

    integrator: str
    substeps: int
    step: float
    engine: str = "native"


def choose_stepping(setup: Setup, integrator: str, step: float | None, engine: str) -> Stepping:
    """Return the stepping for one run, or refuse one that would be unstable."""
    check_choice("integrator", integrator, ("auto", *INTEGRATORS))
    check_choice("engine", engine, ENGINES)
    substeps = substeps_of(setup, step, engine)
    h = setup.period / substeps
    dynamics = dynamics_of(setup)
    sticks = dynamics.sticks
    if dynamics.losses is not None:
        _refuse_for_losses(integrator, engine)
        integrator = "implicit"
    if sticks and integrator == "rk4":
        raise InputError(
            "rk4 can't hold a joint still under stick-slip friction", "Use auto.", key="integrator"
        )
    if integrator == "auto" and sticks:
        integrator = "implicit"
    elif integrator == "auto" and engine == "mujoco" and step is None:
        # MuJoCo's implicit method is of the first order, so shorter steps of RK4 serve better.
        integrator = "rk4"
        substeps *= math.ceil(_fraction_of_stable_step(setup, "rk4", h) / _SAFE_FRACTION + 1e-9)
        substeps = substeps_of(setup, setup.period / substeps, engine)
    elif integrator == "auto":
        is_safe = _suits_rk4(setup, h) and _fraction_of_stable_step(setup, "rk4", h) < 1
        integrator = "rk4" if is_safe else "implicit"
    elif integrator != "implicit":
        _refuse_unstable(setup, integrator, h, key="integrator" if step is None else "step")
    return Stepping(integrator, substeps, setup.period / substeps, engine)


def _suits_rk4(setup: Setup, h: float) -> bool:
    """Return whether RK4 is safe on the unloaded arm, in any pose."""
    if not has_drivetrain(setup):
        return bool(np.max(setup["plant.friction_scale"]) <= most_friction_for_rk4(setup, h))
    unloaded = setup.with_values({"plant.payload": 0.0})
    poses = description_of(setup.arm).sample_poses(POSES_IN_THE_WORKSPACE)
    return _fraction_of_stable_step(unloaded, "rk4", h, poses) <= _SAFE_FRACTION


def most_friction_for_rk4(setup: Setup, h: float) -> float:
    """Return the friction scale up to which RK4 is safe on the unloaded arm, in any pose.

    A payload only slows friction's modes. So `auto` depends on neither payload nor move.
    """
    dynamics = dynamics_of(setup.with_values({"plant.payload": 0.0, "plant.friction_scale": 1.0}))
    if dynamics.sticks:
        return -math.inf
    poses = description_of(setup.arm).sample_poses(POSES_IN_THE_WORKSPACE)
    mass = dynamics.mass_matrix(poses)
    safe_rate = _SAFE_FRACTION * _RK4_BOUND / h
    if math.sqrt(_largest_eigenvalue(mass, dynamics.stiffness)) > safe_rate:
        return -math.inf
    rate = _largest_eigenvalue(mass, _velocity_slope_at_rest(dynamics))
    return safe_rate / rate if rate else math.inf


def _velocity_slope_at_rest(dynamics: Dynamics) -> Array:
    """Return that of the steeper side, where friction differs by direction."""
    size = dynamics.size
    sides = [dynamics.velocity_slope(traced(np.full(size, speed))) for speed in (1e-12, -1e-12)]
    return np.max(np.array(sides, dtype=np.float64), axis=0)


def _default_step(setup: Setup) -> float:
    step = DEFAULT_STEP
    if setup.plant.friction_model == "stick-slip":
        step /= 4  # A joint can reverse only at a step's end.
    if setup.plant.flexibility is not None:  # At most a tenth of a radian of the fastest resonance.
        step = min(step, 0.1 / np.max(setup["plant.flexibility.resonance"]))
    return step


def substeps_of(setup: Setup, step: float | None, engine: str) -> int:
    """Return how many steps a tick has, or refuse a step that does not suit the run."""
    limits = step_limits(setup, engine) + contact_step_limits(setup)
    samples = samples_per_tick(setup)
    longest_default = min([_default_step(setup), *(limit.default for limit in limits)])
    default_count = samples * math.ceil(setup.period / samples / longest_default - 1e-9)
    if step is None:
        count = default_count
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
        _refuse_too_long(setup, count, default_count, limits, samples)
    total = count * setup.ticks
    if total > MAX_STEPS and step is None and (of_contact := contact_step_limits(setup)):
        hardest = min(of_contact, key=lambda limit: limit.default)
        if hardest.default == longest_default:
            raise InputError(
                f"{hardest.effect} needs {total:,.0f} steps in the run, over the limit of "
                f"{MAX_STEPS:,}",
                "Give the surface less stiffness or damping, or shorten the run.",
                key="obstacles",
            )
    if total > MAX_STEPS:
        raise InputError(
            f"the run takes {total:,.0f} steps, over the limit of {MAX_STEPS:,}",
            "Take longer steps, or shorten the run.",
            key="step" if step is not None else "job.steps" if setup.job else "move.duration",
        )
    return count


def _refuse_too_long(
    setup: Setup, count: int, default_count: int, limits: list[StepLimit], samples: int
) -> None:
    """Refuse so few steps a tick that they would miss what a drivetrain or a contact does."""
    milliseconds = 1e3 * setup.period
    fix = f"Give {milliseconds / default_count:.6g} ms, or leave it out."
    for limit in limits:
        if setup.period / count > limit.longest * (1 + 1e-9):
            raise InputError(
                f"{milliseconds / count:g} ms is too long for {limit.effect}, and would give "
                "wrong results that look right",
                fix,
                key="step",
            )
    if count % samples:
        raise InputError(
            f"{milliseconds / count:g} ms does not divide the {milliseconds / samples:g} ms "
            "between the drives' samples",
            fix,
            key="step",
        )


def _refuse_for_losses(integrator: str, engine: str) -> None:
    losses = "a gear's efficiency or for load_friction"
    if engine == "mujoco":
        raise InputError(f"the MuJoCo engine can't solve for {losses}", "Use native.", key="engine")
    if integrator not in ("auto", "implicit"):
        raise InputError(f"{integrator} can't solve for {losses}", "Use auto.", key="integrator")


def _refuse_unstable(setup: Setup, integrator: str, h: float, key: str) -> None:
    fraction = _fraction_of_stable_step(setup, integrator, h)
    if fraction < 1:
        return
    count = round(setup.period / h)
    samples = samples_per_tick(setup)
    while fraction >= 1:
        count = samples * math.ceil(count * fraction / samples + 1e-9)
        fraction = _fraction_of_stable_step(setup, integrator, setup.period / count)
    raise InputError(
        f"{integrator} is unstable at a step of {1e3 * h:g} ms with this arm's friction and "
        "springs, and would give wrong results that look right",
        f"Use the integrator auto or implicit, or a step of {1e3 * setup.period / count:.6g} ms.",
        key=key,
    )


def _fraction_of_stable_step(
    setup: Setup, integrator: str, h: float, poses: Array | None = None
) -> float:
    """Return h as a fraction of the longest stable step, at the worst of the poses.

    By default those are poses along the job.
    """
    dynamics = dynamics_of(setup)
    of_drives = drive_slopes(setup, dynamics)
    velocity_slope = _velocity_slope_at_rest(dynamics) + of_drives.damping
    stiffness = dynamics.stiffness + of_drives.stiffness
    damping = dynamics.damping + of_drives.damping
    if integrator == "semi-implicit" and np.allclose(velocity_slope + stiffness, damping):
        return 0.0  # It has only viscous damping, which that method treats implicitly.
    if poses is None:
        poses = np.vstack([_poses_along(move) for move in setup.moves])
    mass = dynamics.mass_matrix(poses)
    if integrator == "rk4":
        decay_rate = _largest_eigenvalue(mass, velocity_slope)
        frequency = math.sqrt(_largest_eigenvalue(mass, stiffness))
        return h * max(decay_rate, frequency) / _RK4_BOUND
    damped_mass = mass + h * damping
    return _largest_eigenvalue(damped_mass, h * velocity_slope + h * h / 2 * stiffness) / 2


def _poses_along(move: Move) -> Array:
    times = np.linspace(0, move.duration, _POSES_ALONG_A_MOVE)
    if path_of(move) is not None:  # Evenly spaced times can miss most of it.
        times = np.union1d(times, covering_times(move, _POSES_ALONG_A_MOVE))
    return move.at(times).q


def _largest_eigenvalue(mass: Array, matrix: Array) -> float:
    """Return the largest eigenvalue of inv(mass) matrix, over a batch of masses."""
    return float(np.abs(np.linalg.eigvals(np.linalg.solve(mass, matrix))).max())
