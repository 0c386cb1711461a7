"""What a run shows of its contact with surfaces, and the stiffest surface in words."""

from __future__ import annotations

import math

import numpy as np

from armwright.description.obstacles import Obstacle
from armwright.linear import Margins
from armwright.linear.stiffest_surface import STIFFEST_TRIED
from armwright.mechanics.arm import description_of
from armwright.motion.job import job_plan
from armwright.simulation import Run
from armwright.simulation.forces.surface import nearest_on
from armwright.simulation.results import output_of, setup_of
from armwright.simulation.setup import Setup
from armwright.verification.display_units import rounded

_SLIGHT_FORCE = 1.0  # In N.


def has_a_press(setup: Setup) -> bool:
    """Return whether any step of a job presses."""
    return setup.job is not None and bool(job_plan(setup.job).presses.any())


def touched_surfaces(run: Run) -> list[Obstacle]:
    """Return the surfaces that the tool's tip touches at any time."""
    contact = output_of(run).contact
    if contact is None:
        return []
    surfaces = setup_of(run).surfaces
    has_a_time = np.asarray((contact.touches[..., 0] > 0).any(axis=0))
    is_touched = has_a_time[-len(surfaces) :] if len(surfaces) > 1 else [has_a_time.any()]
    return [surface for surface, touched in zip(surfaces, is_touched, strict=True) if touched]


def chatters(run: Run) -> bool:
    """Return whether the tip kept bouncing on a surface."""
    contact = output_of(run).contact
    return contact is not None and bool(contact.chatters)


def passes_through(run: Run) -> bool:
    """Return whether the tip passed through a surface."""
    contact = output_of(run).contact
    return contact is not None and bool(contact.passes_through)


def start_notice(run: Run) -> str | None:
    """Return a notice if a surface already pushes on the tip as the run starts."""
    setup = setup_of(run)
    if not setup.surfaces or (force := np.linalg.norm(run.contact_force[0])) < _SLIGHT_FORCE:
        return None
    tip = setup.arm.pose(run.q[0])[:3, 3]
    distances = {each.name: nearest_on(each, tip).distance for each in setup.surfaces}
    name = min(distances, key=lambda each: float(distances[each]))
    depth = description_of(setup.arm).tool_radius - distances[name]
    return (
        f"the tool's tip starts {1e3 * depth:.3g} mm inside '{name}', which pushes it out with "
        f"{force:.4g} N; if that is not meant, move the start or the surface"
    )


def stiffness_of(surface: Obstacle) -> float:
    """Return the stiffness of an obstacle that has `contact`, in N/m."""
    assert surface.contact is not None
    return float(surface.contact.stiffness)


def stiffest_in_words(margins: Margins | None, run: Run) -> str | None:
    """Return a sentence with each surface's limit on stiffness, beside what it has."""
    if margins is None:
        return None
    own = {surface.name: stiffness_of(surface) for surface in setup_of(run).surfaces}
    limits = margins.stiffest_by_surface
    if not margins.is_stable:  # A limit that is kept says nothing of a loop that fails otherwise.
        limits = {name: limit for name, limit in limits.items() if limit < own[name]}
    sentences = [
        f"In contact, the linear loop is {_limit(limit)}; '{name}' has {_stiffness(own[name])}."
        for name, limit in limits.items()
    ]
    return " ".join(sentences) or None


def _limit(stiffest: float) -> str:
    if math.isinf(stiffest):
        return f"stable on every surface that was tried, up to {_stiffness(STIFFEST_TRIED)}"
    if stiffest == 0:
        return "unstable even on a very soft surface"
    return f"stable up to {_stiffness(rounded(stiffest, math.floor, digits=3))}"


def _stiffness(value: float) -> str:
    """Return a stiffness as a study would write it, such as "3.1e4 N/m"."""
    text = f"{value:.4g}".replace("e+0", "e")
    return f"{text} N/m"
