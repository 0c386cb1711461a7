"""Why an arm comes too close to an obstacle: by its reference, or by straying from that."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from armwright.simulation.obstacles.passages import Encounter
from armwright.simulation.obstacles.watch import watch_of
from armwright.simulation.setup import Setup
from armwright.verification.case_result import CaseResult, case_of
from armwright.verification.display_units import format_quantity
from armwright.verification.remedies.close_calls import (
    CloseCall,
    close_calls,
    how_close,
    jumps,
    only_touches,
)
from armwright.verification.remedies.intended_contacts import contacts, planned_contact

_HARDLY_CHANGES = 1e-3  # In metres.
_POSES_OF_A_LINK = 500


def reference_too_close(case: CaseResult) -> str | None:
    """Say how the reference itself comes too close to an obstacle, if that fails the case."""
    return _first_too_close(case, close_calls(case))


def too_close_despite_touch(case: CaseResult) -> str | None:
    """Say how the reference comes too close, other than at a grasp or a release."""
    return _first_too_close(case, _unexplained_calls(case))


def straying(case: CaseResult) -> str | None:
    """Say how the arm strays from a reference that keeps clear, if that fails the case."""
    calls = [call for call in _unexplained_calls(case) if not jumps(call.step)]
    if not calls or too_close_despite_touch(case):
        return None
    call = min(calls, key=lambda each: each.of_the_run.distance)
    nearest = call.of_the_run.closest
    setup = case_of(case).setup
    is_moving = np.any(setup.move.at(nearest.time).qd)
    manner = "lags or sags from the moving reference" if is_moving else "sags or swings at rest"
    gap = max(call.of_the_reference.distance, 0.0)
    size = format_quantity(gap, "length", setup.arm, 0)
    kept = "only touches" if only_touches(gap) else f"keeps {size} from"
    return (
        f"the reference {kept} the obstacles{call.step.where}, but the arm {manner}, "
        f"which takes {nearest.solid} {how_close(case, nearest)}"
    )


def ahead_of_the_tip(case: CaseResult) -> str | None:
    """Say that a solid meets a surface as the tool presses on it, if that fails the case."""
    setup = case_of(case).setup
    surfaces = [surface.name for surface in setup.surfaces]
    for call in close_calls(case):
        met = call.of_the_run.collision
        if met and met.obstacle in surfaces and setup.move.at(met.time).press.any():
            return (
                f"The press takes the tool toward '{met.obstacle}', and {met.solid} meets it"
                f"{call.step.where}, though only the tool's tip can make contact. If that sticks "
                "out past the tip, give the arm file's `tool` an `xyz` at its end, or a `radius` "
                "that covers it."
            )
    return None


def mounted_link(case: CaseResult) -> str | None:
    """Say how to declare that a link is mounted at an obstacle, if one seems to be."""
    setup = case_of(case).setup
    for call in close_calls(case):
        met = call.of_the_run.collision or call.of_the_run.closest
        solid = next(solid for solid in watch_of(setup).scene.solids if solid.words == met.solid)
        if not solid.is_tool and solid.part is None and _keeps_its_distance(setup, met):
            return (
                f"If {met.solid}, whose distance hardly changes, is mounted at '{met.obstacle}', "
                f"list '{solid.link}' in that obstacle's `ignore`. That only switches the check "
                "off."
            )
    return None


def _unexplained_calls(case: CaseResult) -> list[CloseCall]:
    return contacts(case).left if planned_contact(case) else close_calls(case)


def _first_too_close(case: CaseResult, calls: Sequence[CloseCall]) -> str | None:
    for call in calls:
        if call.reference_is_too_close:
            nearest = call.of_the_reference.closest
            how = how_close(case, nearest)
            return f"the reference itself takes {nearest.solid} {how}{call.step.where}"
    return None


def _keeps_its_distance(setup: Setup, met: Encounter) -> bool:
    """Return whether the arm moves, and a link stays about as far from an obstacle throughout."""
    scene = watch_of(setup).scene
    is_the_link = [solid.words == met.solid for solid in scene.solids]
    is_the_obstacle = [obstacle.name == met.obstacle for obstacle in scene.obstacles]
    poses = setup.move.at(np.linspace(0, setup.move.length, _POSES_OF_A_LINK)).q
    distances = scene.profile(poses, np.outer(is_the_link, is_the_obstacle))
    return bool(np.ptp(poses, axis=0).any() and np.ptp(distances) < _HARDLY_CHANGES)
