"""Advice on the cases that fail, for the report and for the terminal."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from armwright.verification.case_result import CaseResult, case_of
from armwright.verification.judged_study import JudgedStudy, study_of
from armwright.verification.remedies.causes import find_cause
from armwright.verification.remedies.drive_symptoms import error_floor
from armwright.verification.remedies.intended_contacts import planned_contact, touch_advice
from armwright.verification.remedies.loop_changes import change_to_the_true_arm
from armwright.verification.remedies.obstacle_causes import (
    ahead_of_the_tip,
    straying,
    too_close_despite_touch,
)
from armwright.verification.remedies.proposals import proposals
from armwright.verification.remedies.replay import (
    Changes,
    as_changes,
    as_options,
    changes_to_replay,
    renames_steps,
)
from armwright.verification.remedies.symptoms import planned_swing
from armwright.verification.remedies.task_changes import stronger_motor
from armwright.verification.remedies.trials import Proposal, Trials

MOST_CASES = 10


@dataclass(frozen=True)
class Remedy:
    """One way to fix a case, and the result of simulating it."""

    name: str
    changes: Changes
    """The `--set` values that replay it, when added to those that the study was run with."""
    outcome: str
    cures: bool = False
    """Whether the case was judged again, passed, and kept to the arm's limits."""
    edits: Changes = field(default_factory=dict, kw_only=True)
    """The keys to change in the study's file, or in the case's own `set`."""
    options: str = field(default="", kw_only=True)
    """All the `--set` options that replay it, as they are typed in a shell."""


@dataclass(frozen=True)
class Advice:
    """What limits one failing case, and the remedies in the order in which to try them."""

    case: str
    failures: tuple[str, ...]
    cause: str
    remedies: list[Remedy]


def advise(result: JudgedStudy) -> list[Advice]:
    """Return a cause and remedies for each of the first `MOST_CASES` cases that fail."""
    advice = []
    for case in _failing(result)[:MOST_CASES]:
        trials = Trials(study_of(result), case)
        remedies = list(_remedies(result, trials))
        advice.append(Advice(case.name, case.failures, find_cause(trials), remedies))
    return advice


def first_cure(result: JudgedStudy, case: CaseResult) -> Remedy | None:
    """Return the first remedy that makes a case pass. Those after it are not simulated.

    A remedy that changes the true arm to suit its model comes after all the others.

    Args:
        result: The study's result.
        case: One of its cases, or the `result` of one of its campaign's worst runs.

    Returns:
        None if the case passes, if it is not among the first `MOST_CASES` that fail, or if no
        remedy works within the time allowed for trials.
    """
    if case.passed or case in _failing(result)[MOST_CASES:]:
        return None
    last_resort = None
    for remedy in _remedies(result, Trials(study_of(result), case)):
        if remedy.cures and change_to_the_true_arm(remedy.edits):
            last_resort = remedy
        elif remedy.cures:
            return remedy
    return last_resort


def cure_line(remedy: Remedy) -> str:
    """Return a cure as the terminal prints it, with the options last so that they can be copied."""
    if change := change_to_the_true_arm(remedy.edits):
        return f"{remedy.name} may help, since it passes when {change}: {remedy.options}"
    return f"{remedy.name} makes it pass: {remedy.options}"


def hardware_lines(case: CaseResult, result: JudgedStudy | None = None) -> list[str]:
    """Return what the terminal adds for a case that its hardware or its path holds back.

    The study's result tells whether a `set` has moved the steps that the lines give options for.
    """
    lines = []
    if contact := planned_contact(case):
        have_moved = result is not None and renames_steps(study_of(result), case_of(case))
        lines.append(f"{contact} {touch_advice(case, steps_have_moved=have_moved)}")
    if too_close := too_close_despite_touch(case):
        lines.append(f"The path must change, whatever the gains: {too_close}.")
    if swing := planned_swing(case):
        lines.append(f"The path limits it: {swing}, which counts as overshoot.")
    if sticking_out := ahead_of_the_tip(case):
        lines.append(sticking_out)
    elif strays := straying(case):
        lines.append(f"The path is clear: {strays}.")
    if floor := error_floor(case):
        lines.append(f"Statics limit it: {floor}.")
    if advice := stronger_motor(case):
        lines.append(f"A motor is too weak for this move and load. {advice}")
    return lines


def _failing(result: JudgedStudy) -> list[CaseResult]:
    """Return the failing cases: surprises first, and then those that the study expects."""
    failing = [case for case in result.cases if not case.passed]
    return sorted(failing, key=lambda case: case.as_expected)


def _remedies(result: JudgedStudy, trials: Trials) -> Iterator[Remedy]:
    for proposal in proposals(trials):
        remedy = _try_proposal(result, trials, proposal)
        if remedy.cures or not proposal.only_if_it_cures:
            yield remedy


def _try_proposal(result: JudgedStudy, trials: Trials, proposal: Proposal) -> Remedy:
    """Simulate a proposal's options, and report on the best.

    With no usable option it has no changes.
    """
    if not proposal.options:
        return Remedy(proposal.name, {}, proposal.why_none)
    trial = trials.best(proposal)
    edits = as_changes(trial.edits)
    if trial.passed and trial.excess:
        listed = " and ".join(f"{key}={value}" for key, value in edits.items())
        outcome = f"Not offered: the case passes with {listed}, but {trial.excess}."
        return Remedy(proposal.name, {}, outcome)
    if not trial.was_judged:
        return Remedy(proposal.name, {}, trial.outcome)
    outcome = trial.outcome
    if change_to_the_true_arm(trial.edits):
        outcome += (
            " This gives the arm its model's values, which flatters a heavier or stiffer one."
        )
    changes = changes_to_replay(result, trials.case, trial.edits)
    return Remedy(
        name=proposal.name,
        changes=changes,
        outcome=outcome,
        cures=trial.cures,
        edits=edits,
        options=as_options(study_of(result), changes),
    )
