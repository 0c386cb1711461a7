"""The report's section on a job's steps: a timeline, and a table of their metrics and checks."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from armwright.motion.step import step_words
from armwright.simulation.metrics.obstacle_clearance import OBSTACLE_CLEARANCE
from armwright.verification import matrix
from armwright.verification.case_result import CaseResult, case_of
from armwright.verification.display_units import format_quantity, quantity_of
from armwright.verification.judged_study import JudgedStudy
from armwright.verification.requirements import judged_value
from armwright.verification.step_outcomes import StepOutcome, step_outcomes, steps_summary

_ALWAYS_SHOWN = (
    *("tool_error", "tool_final_error", "peak_tool_speed", "obstacle_clearance"),
    *("peak_force", "final_force"),
)
_MOST_CASES = 10
_MOST_STEPS = 2000  # Of all the cases together.
_MOST_CYCLES = 5
_MOST_FAILURES = 10
_MOST_COLUMNS = 6
_STEPS_IN_A_ROW = 14


class Bar(NamedTuple):
    """A step in a timeline. Its width is relative to those of the others in its row."""

    outcome: StepOutcome
    width: float


class Entry(NamedTuple):
    """A metric in one step. It has a status if the step has a requirement on it."""

    value: str
    detail: str = ""
    status: str = ""


class MetricTable(NamedTuple):
    """The names of some metrics, and each step with its entries for them."""

    names: list[str]
    rows: list[tuple[StepOutcome, list[Entry]]]


@dataclass(frozen=True)
class Timeline:
    """The steps of one case.

    Attributes:
        case: Its name.
        summary: How many steps fail, in words.
        rows: The steps of a cycle, in rows that fit the page.
        cycles: The indices of the cycles that have a lane.
        failures: The first steps that fail, each with the words that name it.
        tables: Each step's metrics, in tables that fit the page.
    """

    case: str
    summary: str
    rows: list[list[Bar]]
    cycles: list[int]
    failures: list[tuple[str, StepOutcome]]
    tables: list[MetricTable]


@dataclass(frozen=True)
class StepsSection:
    """The timelines, and how many cases have none because there are too many."""

    timelines: list[Timeline]
    left_out: int


def steps_section(result: JudgedStudy) -> StepsSection | None:
    """Return the section, or None if no case has a job. Cases that surprise get room first."""
    cases = [case for case in result.cases if case_of(case).setup.job is not None]
    if not cases:
        return None
    longest = max(len(case_of(case).setup.moves) for case in cases)
    room = min(_MOST_CASES, _MOST_STEPS // longest)
    chosen = sorted(cases, key=lambda case: case.as_expected)[:room]
    timelines = [_timeline(case) for case in cases if case in chosen]
    return StepsSection(timelines, left_out=len(cases) - len(chosen))


def _timeline(case: CaseResult) -> Timeline:
    outcomes = step_outcomes(case)
    failed = [outcome for outcome in outcomes if outcome.has_failed]
    size = _even_size(len(outcomes), _STEPS_IN_A_ROW)
    return Timeline(
        case=case.name,
        summary=steps_summary(case, outcomes, _MOST_FAILURES),
        rows=[_bars(outcomes[i : i + size]) for i in range(0, len(outcomes), size)],
        cycles=_cycles_shown(outcomes),
        failures=[(step_words(each.first.name), each) for each in failed[:_MOST_FAILURES]],
        tables=_metric_tables(case, outcomes),
    )


def _even_size(count: int, most: int) -> int:
    """Return the size of the fewest groups, of about equal size, that hold this many items."""
    return math.ceil(count / math.ceil(count / most))


def _bars(outcomes: Sequence[StepOutcome]) -> list[Bar]:
    lengths = np.array([outcome.first.end - outcome.first.start for outcome in outcomes])
    widths = lengths / (lengths.mean() or 1.0)
    return [Bar(*pair) for pair in zip(outcomes, widths.round(2).tolist(), strict=True)]


def _cycles_shown(outcomes: Sequence[StepOutcome]) -> list[int]:
    """Return every cycle if there are few, or else the first, the last and the first that fail."""
    by_cycle = list(zip(*(outcome.statuses for outcome in outcomes), strict=True))
    if len(by_cycle) <= _MOST_CYCLES:
        return list(range(len(by_cycle)))
    failed = [i for i, statuses in enumerate(by_cycle) if {"fail", "expected"} & set(statuses)]
    return sorted({0, *failed[: _MOST_CYCLES - 2], len(by_cycle) - 1})


def _metric_tables(case: CaseResult, outcomes: list[StepOutcome]) -> list[MetricTable]:
    required = {name for outcome in outcomes for name in outcome.cells}
    names = [name for name in case_of(case).limits if name in required]
    if not case.run.has_stopped:
        measured = outcomes[0].first.metrics
        names += [name for name in _ALWAYS_SHOWN if name in measured and name not in names]
    size = _even_size(len(names) or 1, _MOST_COLUMNS)
    tables = []
    for start in range(0, len(names), size):
        group = names[start : start + size]
        rows = [(outcome, [_entry(case, outcome, name) for name in group]) for outcome in outcomes]
        tables.append(MetricTable(group, rows))
    return tables


def _entry(result: CaseResult, outcome: StepOutcome, name: str) -> Entry:
    """Return a step's check with the least margin or, if it has none, its worst value."""
    case = case_of(result)
    arm = case.setup.arm
    metric = case.metrics[name]
    if cell := outcome.cells.get(name):
        details = [cell.limit, cell.joint if metric.per_joint else "", cell.between]
        status = "pass" if cell.status == "unexpected" else cell.status
        return Entry(cell.value, ", ".join(filter(None, details)), status)
    values = np.array([judged_value(name, step.metrics).ravel() for step in outcome.by_cycle])
    if result.run.has_stopped:  # Only the cycles before the fault can have values.
        values = values[: max(np.isfinite(values).all(axis=1).sum(), 1)]
    by_joint = values.min(axis=0) if metric.is_lower_bound else values.max(axis=0)
    j = int(by_joint.argmin() if metric.is_lower_bound else by_joint.argmax())
    if np.isnan(by_joint[j]):
        return Entry("none")
    text = format_quantity(matrix.without_noise(by_joint[j], metric), quantity_of(metric), arm, j)
    if name == OBSTACLE_CLEARANCE and not metric.is_custom:
        closest = matrix.closest_approach(result, outcome.first.name)
        return Entry(text, matrix.pair_in_words(closest) if closest else "")
    return Entry(text, arm.joint_names[j] if metric.per_joint else "")
