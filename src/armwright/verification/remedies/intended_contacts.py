"""Close calls at a grasp or a release, where the tool or a part may be meant to touch."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from armwright.motion import Job
from armwright.motion.job import job_plan
from armwright.motion.step import step_words
from armwright.simulation.job_checks import with_planned_job
from armwright.simulation.obstacles.lift_off import LIFTED, end_of_lift
from armwright.simulation.obstacles.passages import Encounter, passages_of
from armwright.simulation.obstacles.watch import watch_of
from armwright.simulation.setup import Setup
from armwright.type_aliases import Array
from armwright.verification.campaign.results import shell_options
from armwright.verification.case_result import CaseResult, case_of
from armwright.verification.contact_findings import chatters
from armwright.verification.remedies.close_calls import (
    CloseCall,
    close_calls,
    close_calls_among,
    how_close,
)
from armwright.verification.remedies.replay import Edits, as_changes
from armwright.verification.remedies.steps import CaseStep, once_per_case

_NEAR_A_GRASP = 0.05  # A tool this near to where it grasps or releases is about to, in metres.
_RESTS_ON = 1e-3  # A reference that comes this near to an obstacle aims at it, in metres.
_MOST_ROUNDS = 6


class _Contact(NamedTuple):
    """A close call that `touch` would excuse."""

    call: CloseCall
    met: Encounter
    ends_a_lift: bool


class Contacts(NamedTuple):
    """The close calls that `touch` would excuse, and those that would be left."""

    excused: list[_Contact]
    left: list[CloseCall]


@once_per_case
def contacts(case: CaseResult) -> Contacts:
    """Sort a case's close calls by whether `touch` would excuse them.

    One `touch` may excuse the next step's lift, or bring another obstacle to light. So the same
    motion is searched again after each round of them.
    """
    setup = case_of(case).setup
    excused: list[_Contact] = []
    left = close_calls(case)
    if chatters(case.run):  # `touch` would hide what the chatter does.
        return Contacts(excused, left)
    for _ in range(_MOST_ROUNDS):
        found = [contact for call in left if (contact := _contact(case, setup, call))]
        if not found:
            break
        excused += _without_lifts(found, setup)
        setup = _with_touch(setup, _obstacles_by_step(excused))
        passages = passages_of(setup, case.run.t, case.run.q, case.run.qd)
        left = close_calls_among(passages, case, setup)
    return Contacts(excused, left)


def planned_contact(case: CaseResult) -> str | None:
    """Say how the reference itself meets an obstacle at a grasp or a release, if it does.

    An arm that only sags into an obstacle there has a real cure, so that is left to the remedies.
    """
    planned = [
        contact
        for contact in contacts(case).excused
        if contact.call.reference_is_too_close or contact.call.of_the_reference.distance < _RESTS_ON
    ]
    if not planned:
        return None
    call, met, ends_a_lift = min(planned, key=lambda each: each.call.of_the_reference.distance)
    if ends_a_lift:
        return (
            f"The rule for lifting off limits it, and no path cures that: {met.solid} is checked "
            f"again once it is {1000 * LIFTED:g} mm from '{met.obstacle}'{call.step.where}, and "
            "more clearance than that is required."
        )
    nearest = call.of_the_reference.closest
    return (
        f"It comes too close at a grasp or a release: the reference takes {nearest.solid} "
        f"{how_close(case, nearest)}{call.step.where}."
    )


def touch_advice(case: CaseResult, *, steps_have_moved: bool) -> str | None:
    """Name each step that needs `touch`, with the options last so that they can be copied.

    There are no options if a change removes or renames a step, since a key could mean another one.
    """
    job = case_of(case).setup.job
    by_step = _obstacles_by_step(contacts(case).excused)
    if job is None or not by_step:
        return None
    *others, last = [step_words(str(step.name)) for step in by_step]
    named = f"{', '.join(others)} and {last}" if others else last
    obstacles = dict.fromkeys(f"'{name}'" for names in by_step.values() for name in names)
    advice = (
        f"If the tool or a part is meant to be at {' and '.join(obstacles)} there, add `touch` to "
        f"{named}. That only switches the check off, for the whole of the step"
    )
    if steps_have_moved:
        return f"{advice}."
    edits: Edits = {
        f"{step.key}.touch": [*job.steps[step.number].touch, *names]
        for step, names in by_step.items()
    }
    return f"{advice}: {shell_options(as_changes(edits))}"


def _contact(case: CaseResult, setup: Setup, call: CloseCall) -> _Contact | None:
    """Return a close call as a contact, if it is the tool's or a part's at a grasp or a release."""
    if setup.job is None:
        return None
    solids = watch_of(setup).scene.solids
    carried = {solid.words for solid in solids if solid.is_tool or solid.part is not None}
    planned = call.of_the_reference.closest
    if planned.solid in carried and _ends_a_lift(setup, call):
        return _Contact(call, planned, ends_a_lift=True)
    _, _, lift_time, _ = watch_of(setup).steps[call.step.number]
    if lift_time and not call.reference_is_too_close:  # The arm drops from a sound lift.
        return None
    met = call.of_the_run.collision or call.of_the_run.closest
    if met.solid in carried and _is_at_a_grasp(case, call.step, met):
        return _Contact(call, met, ends_a_lift=False)
    return None


def _ends_a_lift(setup: Setup, call: CloseCall) -> bool:
    """Return whether the reference is too close only where a full lift is checked again."""
    assert setup.job is not None
    number = call.step.number
    _, _, lift_time, _ = watch_of(setup).steps[number]
    nearest = call.of_the_reference.closest
    if not (lift_time and call.reference_is_too_close and nearest.distance >= LIFTED):
        return False
    lift_end = float(end_of_lift(call.start_time, lift_time, setup.loop.rate))
    is_at_the_end = abs(nearest.time - lift_end) <= 2 * setup.period
    return bool(is_at_the_end and nearest.obstacle in setup.job.steps[number - 1].touch)


def _without_lifts(found: Sequence[_Contact], setup: Setup) -> list[_Contact]:
    """Leave out the moves that the `touch` of the step before may excuse, as lifting off."""
    assert setup.job is not None
    steps = setup.job.steps
    lifts = {
        (call.step.number + 1, met.obstacle)
        for call, met, _ in found
        if steps[call.step.number].grasp or steps[call.step.number].release
    }
    return [
        each
        for each in found
        if not each.call.step.move.duration
        or (each.call.step.number, each.met.obstacle) not in lifts
    ]


def _obstacles_by_step(excused: Sequence[_Contact]) -> dict[CaseStep, list[str]]:
    by_step: dict[CaseStep, list[str]] = {}
    for call, met, _ in sorted(excused, key=lambda each: each.call.step.number):
        names = by_step.setdefault(call.step, [])
        if met.obstacle not in names:
            names.append(str(met.obstacle))
    return by_step


def _with_touch(setup: Setup, obstacles: Mapping[CaseStep, Sequence[str]]) -> Setup:
    """Return the setup with these obstacles in the `touch` of their steps."""
    job = setup.job
    assert job is not None
    steps = list(job.steps)
    for step, names in obstacles.items():
        touch = dict.fromkeys((*steps[step.number].touch, *names))
        steps[step.number] = replace(steps[step.number], touch=tuple(touch))
    touching = Job(job.start, steps, parts=job.parts, cycles=job.cycles)
    return with_planned_job(replace(setup, move=touching))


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
