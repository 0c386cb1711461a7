"""Trials: a failing case simulated and judged again, with some of its keys changed."""

from __future__ import annotations

import math
import re
import time
import weakref
from dataclasses import dataclass, field

import numpy as np

from armwright.errors import InputError
from armwright.verification.case import Case
from armwright.verification.case_result import CaseResult, case_of
from armwright.verification.list_changes import is_inside_a_list
from armwright.verification.matrix import worst_cells
from armwright.verification.remedies.hardware_limits import exceeded_rating
from armwright.verification.remedies.replay import Edits, as_changes, edited_case, renames_steps
from armwright.verification.run_verdict import judge_run
from armwright.verification.study import Study

MOST_STEPS = 1_000_000
"""A trial that needs more integrator steps than this is skipped."""
MOST_STEPS_IN_PYTHON = 20_000
"""The same for a run that calls Python on every tick."""
SECONDS_FOR_A_CASE = 20.0
SECONDS_FOR_A_STUDY = 60.0
"""The processor time that trials may use, for one case and for a whole study.

No trial starts once the trials of its study, or of its case, have used up their time.
"""
_LIMIT_OF_A_STEP = re.compile(r"job\.steps(\.[^.]+|\[\d+\])\.requirements\.")
_SHORTFALL_OF_NO_VALUE = 1e3
_SHORTFALL_OF_A_FAULT = 1e6

Hypothesis = tuple[str, list[Edits]]
"""The text of a cause, which ends with a trial's conditions, and the trials that test it."""


@dataclass(frozen=True)
class Proposal:
    """A remedy before it is tried. Its options are in order, from the mildest."""

    name: str
    options: list[Edits]
    why_none: str = ""
    """What to say if there are no options."""
    only_if_it_cures: bool = False
    """Whether the remedy is unlikely to work, and so is mentioned only if it does."""


@dataclass(frozen=True)
class Trial:
    """What is kept of one trial. Its run is not, since that may be large."""

    edits: Edits
    outcome: str
    was_judged: bool = False
    failures: tuple[str, ...] = ()
    has_stopped: bool = False
    excess: str | None = None
    """The hardware limit that it exceeds, in words."""
    shortfall: float = math.inf
    """How far the trial is from passing. Trials are ranked by this."""

    @property
    def passed(self) -> bool:
        return self.was_judged and not self.failures

    @property
    def cures(self) -> bool:
        """Whether it passed, and kept to the arm's limits."""
        return self.passed and not self.excess

    def removes(self, failures: set[str]) -> bool:
        """Return whether it ran to its end without any of these failures."""
        return self.was_judged and not self.has_stopped and failures.isdisjoint(self.failures)


@dataclass
class _Record:
    """The trials of one case so far."""

    trials: dict[tuple[tuple[str, str], ...], Trial] = field(default_factory=dict)
    seconds: float = 0.0
    is_cut_short: bool = False


_records: weakref.WeakKeyDictionary[Study, dict[Case, _Record]] = weakref.WeakKeyDictionary()


class Trials:
    """Runs the trials of one case. Each is simulated once, whoever asks for it."""

    def __init__(self, study: Study, case: CaseResult) -> None:
        self.case = case
        self._study = study
        self._records_of_study = _records.setdefault(study, {})
        self._record = self._records_of_study.setdefault(case_of(case), _Record())

    @property
    def are_cut_short(self) -> bool:
        """Whether a trial was left out for its cost."""
        return self._record.is_cut_short

    @property
    def steps_have_moved(self) -> bool:
        """Whether a `set` removes or renames a step."""
        return renames_steps(self._study, case_of(self.case))

    def read(self, edits: Edits) -> Case:
        """Return the case with these edits, not yet run, or raise InputError."""
        return edited_case(self._study, case_of(self.case), edits)

    def run(self, edits: Edits) -> Trial:
        """Return the trial of these edits, and simulate it if that has not been done."""
        key = tuple(as_changes(edits).items())
        if key not in self._record.trials:
            started = time.process_time()
            try:
                trial = self._simulate(edits)
            except InputError as error:
                trial = Trial(edits, f"It can't be run: {error.problem}.")
            self._record.trials[key] = trial
            self._record.seconds += time.process_time() - started
        return self._record.trials[key]

    def best(self, proposal: Proposal) -> Trial:
        """Return the first option that cures the case, or else the one that comes nearest."""
        tried = []
        for edits in proposal.options:
            trial = self.run(edits)
            if trial.cures:
                return trial
            tried.append(trial)
        return min(tried, key=lambda trial: trial.shortfall)

    def _simulate(self, edits: Edits) -> Trial:
        study_seconds = sum(record.seconds for record in self._records_of_study.values())
        if self._record.seconds >= SECONDS_FOR_A_CASE or study_seconds >= SECONDS_FOR_A_STUDY:
            self._record.is_cut_short = True
            return Trial(edits, "Not tried, since the time allowed for trials ran out.")
        if any(map(is_inside_a_list, edits)) and self.steps_have_moved:
            return Trial(edits, "Not tried, since a `set` removes or renames a step.")
        edited = self.read(edits)
        if all(map(_is_a_limit, edits)):
            run = self.case.run
        elif self._is_too_long(edited):
            self._record.is_cut_short = True
            return Trial(edits, "Not tried, since this case is slow to run.")
        else:
            run = edited.run()
        result = judge_run(edited, run).result
        return Trial(
            edits,
            _describe_outcome(result, self.case),
            was_judged=True,
            failures=result.failures,
            has_stopped=run.has_stopped,
            excess=exceeded_rating(result, self.case),
            shortfall=_shortfall(result),
        )

    def _is_too_long(self, edited: Case) -> bool:
        run = self.case.run
        steps = edited.setup.ticks * max(1.0, edited.setup.period / run.step)
        is_native = run.compiled and run.engine == "native"
        return bool(steps > (MOST_STEPS if is_native else MOST_STEPS_IN_PYTHON))


def _is_a_limit(key: str) -> bool:
    """Return whether a key is a requirement's, at the top of the study or in a step."""
    return key.startswith("requirements.") or _LIMIT_OF_A_STEP.match(key) is not None


def _describe_outcome(trial: CaseResult, original: CaseResult) -> str:
    """Say what a trial still fails, or how it does on what the original case failed."""
    cells = worst_cells(trial)

    def listed(names: tuple[str, ...]) -> str:
        return ", ".join(f"{name} {cells[name].value}" if name in cells else name for name in names)

    if trial.run.has_stopped:
        return f"Still fails: {listed(trial.failures[:1])}."
    if not trial.passed:
        return f"Still fails: {listed(trial.failures)}."
    if original.faults:
        return "Passes."
    return f"Passes: {listed(original.failures)}."


def _shortfall(trial: CaseResult) -> float:
    """Sum the failed checks' margins. A missing value counts for more, and a fault for most."""
    margins = np.nan_to_num(
        [check.margin for check in trial.checks],
        nan=-_SHORTFALL_OF_NO_VALUE,
        neginf=-_SHORTFALL_OF_NO_VALUE,
    )
    return float(_SHORTFALL_OF_A_FAULT * len(trial.faults) - margins.clip(None, 0).sum())
