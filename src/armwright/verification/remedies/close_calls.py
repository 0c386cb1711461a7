"""The steps in which an arm comes too close to an obstacle, and how close their reference comes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from armwright.mechanics.obstacles.gjk import TOUCHING
from armwright.simulation.job_steps import rows_of_steps, schedule_of
from armwright.simulation.metrics.obstacle_clearance import OBSTACLE_CLEARANCE
from armwright.simulation.obstacles.between_ticks import chords_in
from armwright.simulation.obstacles.passages import Encounter, StepPassage, passages_of
from armwright.simulation.results import output_of
from armwright.simulation.setup import Setup
from armwright.type_aliases import Array
from armwright.verification.case_result import CaseResult, case_of
from armwright.verification.contact_findings import passes_through
from armwright.verification.display_units import format_quantity
from armwright.verification.remedies.steps import CaseStep, once_per_case, steps_of
from armwright.verification.step_limits import limits_by_place


class CloseCall(NamedTuple):
    """A step in which the arm hits an obstacle, or has less clearance than is required."""

    step: CaseStep
    start_time: float
    of_the_run: StepPassage
    of_the_reference: StepPassage
    reference_is_too_close: bool


@once_per_case
def close_calls(case: CaseResult) -> list[CloseCall]:
    """Return the close calls that fail a case, in the order of the run."""
    setup = case_of(case).setup
    if not setup.obstacles or {"collision", OBSTACLE_CLEARANCE}.isdisjoint(case.failures):
        return []
    if passes_through(case.run):  # What the arm meets behind a surface says nothing of its path.
        return []
    return close_calls_among(output_of(case.run).passages, case, setup)


def close_calls_among(
    of_the_run: Sequence[StepPassage], case: CaseResult, setup: Setup
) -> list[CloseCall]:
    """Return the close calls among a run's passages. The setup says what may touch."""
    least = limits_by_place(case_of(case).requirements, OBSTACLE_CLEARANCE, setup)
    if "collision" in case.failures:
        least = np.fmax(least, TOUCHING)
    places = [place for place, each in enumerate(of_the_run) if each.distance < least[place]]
    if not places:
        return []
    t, q = _reference_poses(setup)
    of_the_reference = passages_of(setup, t, q, None)
    numbers = [0] if setup.job is None else schedule_of(setup).numbers.tolist()
    start_times = [0.0] if setup.job is None else t[rows_of_steps(setup, t)[:, 0]].tolist()
    steps = {step.number: step for step in steps_of(case)}
    calls = []
    for place in places:
        step = steps[numbers[place]]
        planned = of_the_reference[place]
        is_too_close = planned.distance < least[place] and _is_asked_for(step, planned, t, q)
        calls.append(
            CloseCall(step, start_times[place], of_the_run[place], planned, bool(is_too_close))
        )
    return calls


def how_close(case: CaseResult, encounter: Encounter) -> str:
    """Return the words that follow "takes the tool", such as "3 mm into 'table'"."""
    if only_touches(encounter.distance):
        return f"to where it touches '{encounter.obstacle}'"
    size = format_quantity(abs(encounter.distance), "length", case_of(case).setup.arm, 0)
    if encounter.distance < 0:
        return f"{size} into '{encounter.obstacle}'"
    return f"within {size} of '{encounter.obstacle}'"


def only_touches(distance: float) -> bool:
    """Return whether a gap or an overlap is too small to be told from none."""
    return abs(distance) <= abs(TOUCHING)


def _reference_poses(setup: Setup) -> tuple[Array, Array]:
    """Return times and poses of the whole reference. A jump becomes a straight line."""
    per_tick = chords_in(setup.period)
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
    if not jumps(step):
        return True
    pose = q[np.argmin(abs(t - planned.closest.time))]
    return np.allclose(pose, step.move.start) or np.allclose(pose, step.move.target)


def jumps(step: CaseStep) -> bool:
    """Return whether a reference jumps, and so gives the arm no path to stray from."""
    return not step.move.duration and not np.array_equal(step.move.start, step.move.target)
