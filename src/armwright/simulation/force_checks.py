"""Checking a setup's external forces, its surfaces, and the steps that press on them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from armwright.controllers import Admittance, Impedance
from armwright.controllers.settings import is_built_in
from armwright.description.obstacles import MAX_SURFACES, Obstacle
from armwright.errors import InputError, quoted, suggest
from armwright.mechanics.arm import description_of
from armwright.motion.job import job_plan
from armwright.motion.job_planner import errors_in_step
from armwright.settings.vectors import finite_vector
from armwright.simulation.forces.surface import nearest_on
from armwright.simulation.job_steps import schedule_of
from armwright.simulation.plant import ExternalForce
from armwright.simulation.setup import Setup
from armwright.simulation.setup_keys import is_numeric
from armwright.type_aliases import Array

MAX_FORCES = 50

_MEETS = 1e-3  # A line that comes this near to a surface meets it, in metres.
_LONGEST_APPROACH = 10.0  # In metres.
_MOST_STRIDES = 1000


def with_checked_forces(setup: Setup) -> Setup:
    """Return the setup with each external force as arrays, and on a link of the arm."""
    forces = setup.plant.forces
    if not isinstance(forces, Sequence) or not all(isinstance(x, ExternalForce) for x in forces):
        raise InputError(
            "is not a list of forces", "Make each with ExternalForce(...).", key="plant.forces"
        )
    if len(forces) > MAX_FORCES:
        raise InputError(
            f"lists {len(forces)} forces", f"Keep to {MAX_FORCES}.", key="plant.forces"
        )
    checked = [_checked(force, setup, f"plant.forces[{i}]") for i, force in enumerate(forces)]
    return replace(setup, plant=replace(setup.plant, forces=tuple(checked)))


def check_force_times(setup: Setup) -> None:
    """Refuse a force that would never act. The times may have a row for each run."""
    end_of_the_run = setup.ticks * setup.period
    for i, force in enumerate(setup.plant.forces):
        if force.end is not None and np.any(force.end <= force.start):
            raise InputError(
                f"the force ends at {np.min(force.end):g} s, and begins at "
                f"{np.max(force.start):g} s",
                "Let it end later, or leave this out for a force that lasts to the end.",
                key=f"plant.forces[{i}].to",
            )
        if np.any(force.start >= end_of_the_run):
            raise InputError(
                f"the force begins at {np.max(force.start):g} s, and the run is over at "
                f"{np.min(end_of_the_run):g} s",
                "Let it begin sooner, or lengthen the run with `settle`.",
                key=f"plant.forces[{i}].from",
            )


def check_presses(setup: Setup) -> None:
    """Refuse too many surfaces, and a `press` that the law ignores or that meets no surface."""
    if len(setup.surfaces) > MAX_SURFACES:
        raise InputError(
            f"{len(setup.surfaces)} obstacles have `contact`",
            f"Keep to {MAX_SURFACES}.",
            key="obstacles",
        )
    if setup.job is None:
        return
    plan = job_plan(setup.job)
    for number in np.flatnonzero(plan.presses.any(axis=1)).tolist():
        with errors_in_step(number, plan.steps[number].name):
            _check_press(setup, number)


def _check_press(setup: Setup, number: int) -> None:
    assert setup.job is not None
    plan = job_plan(setup.job)
    law = setup.controller.law
    if not setup.surfaces:
        raise InputError(
            "there is nothing to press on, since no obstacle has `contact`",
            "Give the surface under `obstacles` a key such as contact: {stiffness: 2e4 N/m}.",
            key="move.press",
        )
    if is_built_in(law) and law not in (Impedance, Admittance):
        raise InputError(
            f"the law {law.__name__} can't press with a set force",
            "Use the law impedance or admittance, or one of your own that reads reference.press.",
            key="move.press",
        )
    if number not in schedule_of(setup).numbers:
        raise InputError(
            "there is no time to press, since the step takes less than one tick",
            "Give the step a `settle`.",
            key="move.press",
        )
    move = plan.moves[number]
    direction = plan.presses[number] / np.linalg.norm(plan.presses[number])
    tips = [setup.arm.pose(q)[:3, 3] for q in (move.start, move.target)]
    radius = description_of(setup.arm).tool_radius

    def meets_a_surface(along: Array) -> bool:
        return any(_meets(each, tip, along, radius) for each in setup.surfaces for tip in tips)

    if meets_a_surface(direction):
        return
    fix = "Move the tool over a surface, or turn `press` toward one."
    if meets_a_surface(-direction):
        fix = "Change its sign: `press` is the force of the tool on the surface."
    names = ", ".join(quoted(surface.name) for surface in setup.surfaces)
    place = ", ".join(f"{value + 0.0:g}" for value in tips[-1].round(3))
    raise InputError(
        f"there is nothing to press on, since from the tool at [{place}] this force points past "
        f"{names}",
        fix,
        key="move.press",
    )


def _meets(surface: Obstacle, tip: Array, direction: Array, radius: float) -> bool:
    """Return whether a ball meets a surface as it goes along a line, a whole gap at a time."""
    travel = 0.0
    for _ in range(_MOST_STRIDES):
        gap = float(nearest_on(surface, tip + travel * direction).distance) - radius
        travel += gap
        if gap < _MEETS or travel > _LONGEST_APPROACH:
            break
    return bool(gap < _MEETS)


def _checked(force: ExternalForce, setup: Setup, key: str) -> ExternalForce:
    return ExternalForce(
        force=finite_vector(force.force, f"{key}.force", "a force in N"),
        torque=finite_vector(force.torque, f"{key}.torque", "a torque in N m"),
        frame=_link_of(force.frame, setup, f"{key}.frame"),
        start=_time(force.start, f"{key}.from"),
        end=None if force.end is None else _time(force.end, f"{key}.to"),
    )


def _link_of(frame: str | None, setup: Setup, key: str) -> str:
    description = description_of(setup.arm)
    links = {"tool": description.tool} | description.link_names
    name = "tool" if frame is None else str(frame)
    if name not in links:
        raise InputError(f"the arm has no frame {quoted(name)}", suggest(name, links), key=key)
    link = description.tool if frame is None else links[name]
    if description.body_of(link) is None:
        raise InputError(
            f"the frame {quoted(name)} is fixed to the base, so a force there moves nothing",
            "Name a frame that a joint moves, or leave it out for the tool.",
            key=key,
        )
    return link


def _time(value: float, key: str) -> float:
    if not (is_numeric(value) and np.ndim(value) == 0 and 0 <= value < math.inf):
        raise InputError(f"is {value!r}", "Give a time in s, of zero or more.", key=key)
    return float(value)
