"""Trials: a failing case simulated and judged again, with some of its keys changed."""

from __future__ import annotations

import math
import time
import weakref
from dataclasses import dataclass, field

import numpy as np

from armwright.errors import InputError
from armwright.simulation.metrics import usual_metrics
from armwright.verification.matrix import worst_cells
from armwright.verification.remedies.hardware_limits import excess
from armwright.verification.remedies.replay import Changes, edited_case
from armwright.verification.results import CaseResult
from armwright.verification.stability import judged
from armwright.verification.study import Case, Study

MOST_STEPS = 1_000_000
"""A run of more integrator steps than this is not made for the sake of advice."""
MOST_STEPS_IN_PYTHON = 20_000
"""The same for a run that calls Python on every tick."""
SECONDS_FOR_A_CASE = 20.0
SECONDS_FOR_A_STUDY = 60.0
"""No trial starts once those of its case, or of its study, have had this much processor time."""


@dataclass(frozen=True)
class Proposal:
    """A remedy before it is tried. Its options are in order, from the mildest."""

    name: str
    options: list[Changes]
    why_none: str = ""
    """What to say if there are no options."""
    only_if_it_cures: bool = False
    """Whether it is a long shot, which is worth a mention only if it works."""


@dataclass(frozen=True)
class Trial:
    """What is kept of one trial. Its run is not, since that may be large."""

    edits: Changes
    outcome: str
    was_judged: bool = False
    failures: tuple[str, ...] = ()
    has_stopped: bool = False
    excess: str | None = None
    """The hardware limit that it exceeds, in words."""
    shortfall: float = math.inf
    """How far it is from passing, to rank trials by."""

    @property
    def passed(self) -> bool:
        return self.was_judged and not self.failures

    @property
    def cures(self) -> bool:
        return self.passed and not self.excess

    def removes(self, failures: set[str]) -> bool:
        """Whether it ran to its end without any of these failures."""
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
        self._of_the_study = _records.setdefault(study, {})
        self._record = self._of_the_study.setdefault(case._case, _Record())

    @property
    def are_cut_short(self) -> bool:
        """Whether a trial was left out for its cost."""
        return self._record.is_cut_short

    def read(self, edits: Changes) -> Case:
        """The case with these edits, not yet run. Raises InputError if they do not suit it."""
        return edited_case(self._study, self.case._case, edits)

    def run(self, edits: Changes) -> Trial:
        key = tuple(edits.items())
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
        """The first option that cures the case, or else the one that comes nearest."""
        tried = []
        for edits in proposal.options:
            trial = self.run(edits)
            if trial.cures:
                return trial
            tried.append(trial)
        return min(tried, key=lambda trial: trial.shortfall)

    def _simulate(self, edits: Changes) -> Trial:
        of_the_study = sum(record.seconds for record in self._of_the_study.values())
        if self._record.seconds >= SECONDS_FOR_A_CASE or of_the_study >= SECONDS_FOR_A_STUDY:
            self._record.is_cut_short = True
            return Trial(edits, "Not tried, since the time allowed for trials ran out.")
        edited = self.read(edits)
        if all(key.startswith("requirements.") for key in edits):
            run = self.case.run
        elif self._is_too_long(edited):
            self._record.is_cut_short = True
            return Trial(edits, "Not tried, since this case is slow to run.")
        else:
            run = edited.simulator(edited.integrator, usual_metrics(edited.setup)).run()
        result, _ = judged(edited, run)
        return Trial(
            edits,
            _outcome(result, self.case),
            was_judged=True,
            failures=result.failures,
            has_stopped=run.has_stopped,
            excess=excess(result, self.case),
            shortfall=_shortfall(result),
        )

    def _is_too_long(self, edited: Case) -> bool:
        run = self.case.run
        steps = edited.setup.ticks * max(1.0, edited.setup.period / run.step)
        is_native = run.compiled and run.engine == "native"
        return bool(steps > (MOST_STEPS if is_native else MOST_STEPS_IN_PYTHON))


def _outcome(trial: CaseResult, original: CaseResult) -> str:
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
    """The failed checks' margins together. No value counts for more, and a fault for most."""
    margins = np.nan_to_num([check.margin for check in trial.checks], nan=-1e3, neginf=-1e3)
    return float(1e6 * len(trial.faults) - margins.clip(None, 0).sum())
