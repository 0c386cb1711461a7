"""A failing case step by step, each step with its own load. A single move is one step."""

from __future__ import annotations

import functools
import math
import re
import weakref
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from armwright.mechanics.obstacles.gjk import TOUCHING
from armwright.motion import Move
from armwright.motion.job import job_plan
from armwright.motion.step import step_words
from armwright.parsing.entry import Entry
from armwright.simulation.faults import OVERSPEED
from armwright.simulation.job_steps import schedule_of, setups_by_step
from armwright.simulation.metrics.obstacle_clearance import OBSTACLE_CLEARANCE
from armwright.simulation.reference_check import reference_fault
from armwright.simulation.setup import Setup
from armwright.type_aliases import Array
from armwright.verification.case_result import CaseResult, case_of
from armwright.verification.list_changes import STEPS, items_of
from armwright.verification.requirements import Check
from armwright.verification.step_verdict import StepVerdict

Finding = TypeVar("Finding")

_FITS_IN_A_KEY = re.compile(r"[A-Za-z][\w-]*", re.ASCII)
_MOST_NAMED = 3


@dataclass(frozen=True, eq=False, kw_only=True)
class CaseStep:
    """One step of a cycle. In a job that repeats, it has the results of its first cycle to fail.

    Attributes:
        number: Its place in the cycle, from 0.
        name: Its name, or None for a single move.
        key: What its keys begin with, such as "job.steps.place" or "move".
        written: Its keys in the study.
        setup: The loop with its move alone, and with the parts that it carries.
        held: The names of those parts.
        press: The force with which it presses, in N, which may be zero.
        metrics: Its own values.
        checks: Its own checks.
        failures: The requirements that it fails, and the kinds of fault that it has.
    """

    number: int
    name: str | None
    key: str
    written: Entry
    setup: Setup
    held: tuple[str, ...]
    press: Array
    metrics: Mapping[str, Array]
    checks: tuple[Check, ...]
    failures: frozenset[str]

    @property
    def move(self) -> Move:
        return self.setup.moves[0]

    @property
    def where(self) -> str:
        """Words that end a clause, such as " in step 'place'". A single move has none."""
        return "" if self.name is None else f" in {step_words(self.name)}"


def once_per_case(find: Callable[[CaseResult], Finding]) -> Callable[[CaseResult], Finding]:
    """Keep a function's answer for as long as the case's result is kept."""
    found: weakref.WeakKeyDictionary[CaseResult, Finding] = weakref.WeakKeyDictionary()

    @functools.wraps(find)
    def remembered(case: CaseResult) -> Finding:
        if case not in found:
            found[case] = find(case)
        return found[case]

    return remembered


@once_per_case
def steps_of(case: CaseResult) -> list[CaseStep]:
    """Return the steps of a cycle that have any ticks, in order."""
    setup = case_of(case).setup
    document = case_of(case).document
    if setup.job is None:
        only = CaseStep(
            number=0,
            name=None,
            key="move",
            written=document.child("move"),
            setup=setup,
            held=(),
            press=np.zeros(3),
            metrics=case.run.metrics,
            checks=case.checks,
            failures=frozenset(case.failures),
        )
        return [only]
    setups = list(setups_by_step(setup))
    written = items_of(document, STEPS)
    names = [step.name for step in setup.job.steps]
    return [
        CaseStep(
            number=number,
            name=verdict.name,
            key=step_key(names, number),
            written=written[number],
            setup=setups[number],
            held=tuple(verdict.held),
            press=job_plan(setup.job).presses[number],
            metrics=verdict.metrics,
            checks=verdict.checks,
            failures=_failures(case, verdict, setups[number]),
        )
        for number, verdict in sorted(_telling_cycles(case).items())
    ]


def suspect_steps(case: CaseResult) -> list[CaseStep]:
    """Return the steps that fail, or all of them if the job fails as a whole."""
    failing = [step for step in steps_of(case) if step.failures]
    others = {check.requirement for check in failed_as_a_whole(case)} - {"cycle_time"}
    return failing if failing and not others else steps_of(case)


def failed_as_a_whole(case: CaseResult) -> list[Check]:
    """Return the failed checks of a job that belong to no step, and that have a value."""
    if case_of(case).setup.job is None:
        return []
    failed = [check for check in case.checks if not check.passed and check.step is None]
    return [check for check in failed if not math.isnan(check.value)]


def where_it_fails(case: CaseResult) -> str | None:
    """Return a sentence that names the failing steps of a job, with what they carry."""
    named = [
        step_words(step.name) + (f" (holding {_quoted_list(step.held)})" if step.held else "")
        for step in steps_of(case)
        if step.failures and step.name is not None
    ]
    if len(named) > _MOST_NAMED + 1:
        named[_MOST_NAMED:] = [f"{len(named) - _MOST_NAMED} more steps"]
    if not named:
        return None
    *others, last = named
    return f"It fails in {', '.join(others)}{' and ' if others else ''}{last}."


def step_key(names: list[str], number: int) -> str:
    """Return a step's key: by its name if that is one plain word, or else by its number."""
    if _FITS_IN_A_KEY.fullmatch(names[number]):
        return f"{STEPS}.{names[number]}"
    if any(name[:1].isdigit() for name in names):  # Such a name would win over a number.
        return f"{STEPS}[{number}]"
    return f"{STEPS}.{number + 1}"


def _telling_cycles(case: CaseResult) -> dict[int, StepVerdict]:
    """Return, by number, each step's first cycle that fails, or else its very first."""
    schedule = schedule_of(case_of(case).setup)
    verdicts = case.steps
    chosen: dict[int, StepVerdict] = {}
    for index, number in zip(schedule.indices.tolist(), schedule.numbers.tolist(), strict=True):
        verdict = verdicts[index]
        kept = chosen.setdefault(number, verdict)
        if _judged_failures(case, verdict) and not _judged_failures(case, kept):
            chosen[number] = verdict
    return chosen


def _judged_failures(case: CaseResult, verdict: StepVerdict) -> set[str]:
    """Return what a step fails, without the checks that a stopped run left with no value."""
    failures = {fault.kind for fault in verdict.faults}
    for check in verdict.checks:
        if not check.passed and not (case.run.has_stopped and math.isnan(check.value)):
            failures.add(check.requirement)
    return failures


def _failures(case: CaseResult, verdict: StepVerdict, setup: Setup) -> frozenset[str]:
    """Return what a step fails. A run reports a kind of fault once, though more steps have it."""
    failures = _judged_failures(case, verdict)
    if "reference" in case.failures and reference_fault(setup):
        failures.add("reference")
    speeds = verdict.metrics.get("peak_velocity", 0.0)
    if "speed" in case.failures and np.any(speeds > OVERSPEED * setup.arm.max_velocity):
        failures.add("speed")
    clearance = verdict.metrics.get(OBSTACLE_CLEARANCE, 0.0)
    if "collision" in case.failures and np.any(clearance < TOUCHING):
        failures.add("collision")
    return frozenset(failures)


def _quoted_list(names: tuple[str, ...]) -> str:
    return " and ".join(f"'{name}'" for name in names)
