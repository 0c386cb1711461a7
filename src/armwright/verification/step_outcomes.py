"""How each step of a job came out over all its cycles, for the terminal and the report."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from armwright.motion.job import job_plan
from armwright.verification.case_result import CaseResult, case_of
from armwright.verification.matrix import Cell, worst_cells
from armwright.verification.step_verdict import StepVerdict

StepStatus = Literal["pass", "fail", "expected", "unjudged"]
"""`expected` is a failure that the study expects. A run that stops leaves steps `unjudged`."""

_WORST_FIRST: tuple[StepStatus, ...] = ("fail", "expected", "unjudged", "pass")
_VERDICTS = {"pass": "pass", "fail": "FAIL", "expected": "fails as expected"}
_MOST_CYCLES_NAMED = 5


@dataclass(frozen=True)
class StepOutcome:
    """One step of a job's cycle.

    Attributes:
        number: Its place in the cycle, from 1.
        by_cycle: Its verdict in each cycle.
        statuses: How it came out in each cycle.
        status: The worst of those.
        verdict: That in words, with the cycles that it is true of if it is not true of all.
        cells: The check with the least margin in any cycle, for each requirement on the step.
        failures: Each kind of fault and each requirement that failed, and how it did, in words.
    """

    number: int
    by_cycle: Sequence[StepVerdict]
    statuses: list[StepStatus]
    status: StepStatus
    verdict: str
    cells: dict[str, Cell]
    failures: dict[str, str]

    @property
    def first(self) -> StepVerdict:
        """The step in the first cycle."""
        return self.by_cycle[0]

    @property
    def has_failed(self) -> bool:
        return self.status in ("fail", "expected")


def step_outcomes(case: CaseResult) -> list[StepOutcome]:
    """Return an outcome for each step of a cycle, or nothing if the case is a single move."""
    job = case_of(case).setup.job
    if job is None:
        return []
    steps = case.steps
    count = len(job_plan(job).steps)
    return [_outcome(case, number + 1, steps[number::count]) for number in range(count)]


def steps_summary(case: CaseResult, outcomes: Sequence[StepOutcome], most_listed: int) -> str:
    """Say how many steps and cycles a job has, how many steps fail, and what else does."""
    cycles = len(outcomes[0].by_cycle)
    size = f"{len(outcomes):,} {'step' if len(outcomes) == 1 else 'steps'}"
    if cycles > 1:
        size += f", run {cycles:,} times"
    if case.run.has_stopped:
        return f"The job has {size}. A fault stopped the run, so the other steps are not judged."
    failed = sum(outcome.has_failed for outcome in outcomes)
    summary = f"The job has {size}, and {failed or 'none'} {'fail' if failed > 1 else 'fails'}."
    if failed > most_listed:
        summary += f" The first {most_listed} of those are listed."
    of_the_whole = [each.requirement for each in case.checks if not (each.passed or each.step)]
    if of_the_whole:
        summary += f" The job as a whole fails {', '.join(dict.fromkeys(of_the_whole))}."
    return summary


def _outcome(case: CaseResult, number: int, by_cycle: Sequence[StepVerdict]) -> StepOutcome:
    has_stopped = case.run.has_stopped
    statuses: list[StepStatus] = []
    checks = []
    failures: dict[str, str] = {}
    for step in by_cycle:
        # A check that has no value because the run stopped says nothing about this step.
        judged = [each for each in step.checks if not (has_stopped and math.isnan(each.value))]
        checks += judged
        faults: dict[str, str] = {}
        for fault in step.faults:
            faults.setdefault(fault.kind, f"{fault.reason} at {fault.time:.4g} s")
        unmet = {check.requirement for check in judged if not check.passed}
        statuses.append(_status(case, unmet | faults.keys()))
        failures = faults | failures  # The first cycle's words are kept.
    cells = worst_cells(case, checks)
    failed = [cell for cell in cells.values() if cell.status in ("fail", "expected")]
    failures |= {cell.requirement: _failure_in_words(cell) for cell in failed}
    status = min(statuses, key=_WORST_FIRST.index)
    verdict = _verdict(case, by_cycle[0], statuses, status)
    return StepOutcome(number, by_cycle, statuses, status, verdict, cells, failures)


def _status(case: CaseResult, failures: set[str]) -> StepStatus:
    if failures:
        return "expected" if failures.isdisjoint(case.surprises) else "fail"
    return "unjudged" if case.run.has_stopped else "pass"


def _failure_in_words(cell: Cell) -> str:
    of_joint = "" if cell.joint == "arm" else f" of {cell.joint}"
    between = f", {cell.between}" if cell.between else ""
    return f"{cell.requirement}{of_joint} is {cell.value}{between} (limit {cell.limit})"


def _verdict(
    case: CaseResult, first: StepVerdict, statuses: list[StepStatus], status: StepStatus
) -> str:
    if status == "unjudged":
        return "not reached" if first.start > case.faults[0].time else "not judged"
    cycles = [str(index + 1) for index, each in enumerate(statuses) if each == status]
    if len(cycles) == len(statuses):
        return _VERDICTS[status]
    if len(cycles) > _MOST_CYCLES_NAMED:
        return f"{_VERDICTS[status]} in {len(cycles):,} cycles, first in cycle {cycles[0]}"
    return f"{_VERDICTS[status]} in {'cycles' if cycles[1:] else 'cycle'} {', '.join(cycles)}"
