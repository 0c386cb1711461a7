"""Why an arm comes too close to an obstacle: by its reference, or by straying from that."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from armwright.mechanics.obstacles.gjk import TOUCHING
from armwright.motion import Job
from armwright.motion.job import job_plan
from armwright.simulation.job_steps import rows_of_steps, schedule_of
from armwright.simulation.metrics.obstacle_clearance import OBSTACLE_CLEARANCE
from armwright.simulation.obstacles.passages import Encounter, StepPassage, passages_of
from armwright.simulation.obstacles.watch import watch_of
from armwright.simulation.results import output_of
from armwright.simulation.setup import Setup
from armwright.type_aliases import Array
from armwright.verification.case_result import CaseResult, case_of
from armwright.verification.display_units import format_quantity
from armwright.verification.remedies.steps import CaseStep, once_per_case, steps_of
from armwright.verification.step_limits import limits_by_place

_LONGEST_INTERVAL = 1e-3  # Between two poses of the reference, in seconds.
_NEAR_A_GRASP = 0.05  # A tool this near to where it grasps or releases is about to, in metres.
_HARDLY_CHANGES = 1e-3  # In metres.
_POSES_OF_A_LINK = 500


class _CloseCall(NamedTuple):
    """A step in which the arm hits an obstacle, or has less clearance than is required."""

    step: CaseStep
    of_the_run: StepPassage
    of_the_reference: StepPassage
    reference_is_too_close: bool


def reference_too_close(case: CaseResult) -> str | None:
    """Say how the reference itself comes too close to an obstacle, if that fails the case."""
    for call in _close_calls(case):
        if call.reference_is_too_close:
            nearest = call.of_the_reference.closest
            how = _how_close(case, nearest)
            return f"the reference itself takes {nearest.solid} {how}{call.step.where}"
    return None


def straying(case: CaseResult) -> str | None:
    """Say how the arm strays from a reference that keeps clear, if that fails the case."""
    calls = [call for call in _close_calls(case) if not _jumps(call.step)]
    if not calls or reference_too_close(case):
        return None
    call = min(calls, key=lambda each: each.of_the_run.distance)
    nearest = call.of_the_run.closest
    setup = case_of(case).setup
    is_moving = np.any(setup.move.at(nearest.time).qd)
    manner = "lags or sags from the moving reference" if is_moving else "sags or swings at rest"
    kept = format_quantity(max(call.of_the_reference.distance, 0.0), "length", setup.arm, 0)
    return (
        f"the reference keeps {kept} from the obstacles{call.step.where}, but the arm {manner}, "
        f"which takes {nearest.solid} {_how_close(case, nearest)}"
    )


def exemption(case: CaseResult) -> str | None:
    """Say how to declare a contact that looks intended. That cures nothing, so it is not tried."""
    for call in _close_calls(case):
        met = call.of_the_run.collision or call.of_the_run.closest
        solids = watch_of(case_of(case).setup).scene.solids
        solid = next(solid for solid in solids if solid.words == met.solid)
        if solid.is_tool or solid.part is not None:
            if not _is_at_a_grasp(case, call.step, met):
                continue
            meant = f"{met.solid} is meant to meet '{met.obstacle}'{call.step.where}"
            change = "list that obstacle in the step's `touch`"
        elif _keeps_its_distance(case_of(case).setup, met):
            meant = f"{met.solid}, whose distance hardly changes, is mounted at '{met.obstacle}'"
            change = f"list '{solid.link}' in that obstacle's `ignore`"
        else:
            continue
        return f"Not tried, since it only switches the check off. If {meant}, {change}."
    return None


@once_per_case
def _close_calls(case: CaseResult) -> list[_CloseCall]:
    setup = case_of(case).setup
    if not setup.obstacles or {"collision", OBSTACLE_CLEARANCE}.isdisjoint(case.failures):
        return []
    least = limits_by_place(case_of(case).requirements, OBSTACLE_CLEARANCE, setup)
    if "collision" in case.failures:
        least = np.fmax(least, TOUCHING)
    of_the_run = output_of(case.run).passages
    places = [place for place, each in enumerate(of_the_run) if each.distance < least[place]]
    if not places:
        return []
    t, q = _reference_poses(setup)
    of_the_reference = passages_of(setup, t, q, None)
    numbers = [0] if setup.job is None else schedule_of(setup).numbers.tolist()
    steps = {step.number: step for step in steps_of(case)}
    calls = []
    for place in places:
        step = steps[numbers[place]]
        planned = of_the_reference[place]
        is_too_close = planned.distance < least[place] and _is_asked_for(step, planned, t, q)
        calls.append(_CloseCall(step, of_the_run[place], planned, bool(is_too_close)))
    return calls


def _reference_poses(setup: Setup) -> tuple[Array, Array]:
    """Return times and poses of the whole reference. A jump becomes a straight line."""
    per_tick = math.ceil(setup.period / _LONGEST_INTERVAL - 1e-6)
    t = np.arange(int(setup.ticks) * per_tick + 1) * (setup.period / per_tick)
    q = np.array(setup.move.at(t).q)
    spans = [(0, len(t) - 1)] if setup.job is None else rows_of_steps(setup, t).tolist()
    numbers = [0] if setup.job is None else schedule_of(setup).numbers.tolist()
    for (first, last), number in zip(spans, numbers, strict=True):
        move = setup.moves[number]
        if move.profile == "step":
            q[first : last + 1] = np.linspace(move.start, move.target, last + 1 - first)
    return t, q


def _is_asked_for(step: CaseStep, planned: StepPassage, t: Array, q: Array) -> bool:
    """Return whether the reference has its closest pose. A jump asks only for its two ends."""
    if not _jumps(step):
        return True
    pose = q[np.argmin(abs(t - planned.closest.time))]
    return np.allclose(pose, step.move.start) or np.allclose(pose, step.move.target)


def _jumps(step: CaseStep) -> bool:
    """Return whether a reference jumps, and so gives the arm no path to stray from."""
    return not step.move.duration and not np.array_equal(step.move.start, step.move.target)


def _how_close(case: CaseResult, encounter: Encounter) -> str:
    size = format_quantity(abs(encounter.distance), "length", case_of(case).setup.arm, 0)
    if encounter.distance < 0:
        return f"{size} into '{encounter.obstacle}'"
    return f"within {size} of '{encounter.obstacle}'"


def _is_at_a_grasp(case: CaseResult, step: CaseStep, met: Encounter) -> bool:
    """Return whether an encounter is close to a grasp or a release at either end of its step."""
    setup = case_of(case).setup
    if setup.job is None:
        return False
    row = min(int(np.searchsorted(case.run.t, met.time)), len(case.run.t) - 1)
    tool = setup.arm.pose(case.run.q[row])[:3, 3]
    return any(
        np.linalg.norm(setup.arm.pose(pose)[:3, 3] - tool) < _NEAR_A_GRASP
        for pose in _grasps_at_the_ends(setup.job, step.number)
    )


def _grasps_at_the_ends(job: Job, number: int) -> Iterator[Array]:
    """Yield a step's start and its target, each if the arm grasps or releases while it is there."""
    steps = job_plan(job).steps
    moving = [i for i, step in enumerate(steps) if step.move is not None]
    arrived = max((i for i in moving if i < number), default=-1)
    leaves = min((i for i in moving if i > number), default=len(steps))
    if any(step.grasp or step.release for step in steps[arrived + 1 : number + 1]):
        yield job.moves[number].start
    if any(step.grasp or step.release for step in steps[number + 1 : leaves + 1]):
        yield job.moves[number].target


def _keeps_its_distance(setup: Setup, met: Encounter) -> bool:
    """Return whether the arm moves, and a link stays about as far from an obstacle throughout."""
    scene = watch_of(setup).scene
    is_the_link = [solid.words == met.solid for solid in scene.solids]
    is_the_obstacle = [obstacle.name == met.obstacle for obstacle in scene.obstacles]
    poses = setup.move.at(np.linspace(0, setup.move.length, _POSES_OF_A_LINK)).q
    distances = scene.profile(poses, np.outer(is_the_link, is_the_obstacle))
    return bool(np.ptp(poses, axis=0).any() and np.ptp(distances) < _HARDLY_CHANGES)
