"""The quick judgement of many designs: inverse dynamics, and then the closed loop in batches."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from armwright.motion import Move
from armwright.motion.profiles import RAMP
from armwright.type_aliases import Array, Json
from armwright.verification.case import Case, variant
from armwright.verification.sizing.case_batch import CaseBatch, CaseOutcome
from armwright.verification.sizing.design import Design, Mount, ratings_of
from armwright.verification.sizing.reference_needs import ReferenceNeeds, sampled_reference
from armwright.verification.sizing.trial import Trial, is_a_duty, telling_needs, trial_of
from armwright.verification.study import Study

TOLERANCE = 0.05
"""A design that misses a limit by less than this share of it is left to the study to judge."""
HOPELESS = 4.0
"""A row is not simulated if the reference needs this many times one of its ratings."""
MAX_CAMPAIGN_RUNS = 12
"""The most of a campaign's worst runs that join the cases."""

_SELF_LOCKING = 0.5  # The efficiency at which a gear holds a load with no torque.
_FOLLOWS_THE_REFERENCE = 0.5  # The least share of the reference's needs that such a loop has.


@dataclass(frozen=True, eq=False)
class _ScreenedCase:
    case: Case
    batch: CaseBatch
    reference: ReferenceNeeds | None
    """None if the motors need not keep to their ratings in this case."""
    outcomes: dict[Design, CaseOutcome] = field(default_factory=dict)
    needs: dict[Design, Array] = field(default_factory=dict)


class Screen:
    """Judges designs by their ratings and by the time response of each case.

    It leaves out stability, margins and the arm's collisions with itself, and has only those runs
    of the campaign that it is given. So a design that it passes may still fail the study.

    Args:
        study: The study, on an arm that carries no motor's mass.
        mounts: Where each joint's motor sits.
        jobs: How many threads the runs take.
    """

    def __init__(self, study: Study, mounts: Sequence[Mount | None], jobs: int | None) -> None:
        self._study = study
        self._mounts = mounts
        self._jobs = jobs
        self._names = study.cases[0].setup.arm.joint_names
        self._cases: list[_ScreenedCase] = []
        self._campaign_runs: list[Mapping[str, Json]] = []
        for case in study.cases:
            self._add(case, f"the case '{case.name}'")
        if not any(map(is_a_duty, study.cases)):
            self.add_campaign_run({})

    def add_campaign_run(self, settings: Mapping[str, Json]) -> None:
        """From now on, also judge each design in the campaign's run with these `--set` values."""
        if settings not in self._campaign_runs and len(self._campaign_runs) < MAX_CAMPAIGN_RUNS:
            self._campaign_runs.append(settings)
            self._add(variant(self._study.base, settings, self._study.folder), "the campaign")

    def _add(self, case: Case, where: str) -> None:
        batch = CaseBatch(case, where, self._mounts, self._jobs)
        if batch.can_judge:
            reference = ReferenceNeeds(case.setup, self._mounts) if is_a_duty(case) else None
            self._cases.append(_ScreenedCase(case, batch, reference))

    def reference_needs(self, design: Design) -> Array:
        """Return the most that the reference of any case asks of each joint."""
        found = []
        for each in self._cases:
            if each.reference is not None:
                if design not in each.needs:
                    each.needs[design] = each.reference.of(design)
                found.append(each.needs[design])
        return np.max(found, axis=0)

    def trials(self, present: Design, others: Sequence[Design], swept: int) -> list[Trial]:
        """Return the trial of each design that differs from the present one on a joint alone."""
        self._run([present], swept)
        # A loop that lags or smooths its reference may need much less than the reference does.
        expected = _FOLLOWS_THE_REFERENCE * self.reference_needs(present)[swept]
        in_the_loop = self._loop_needs(present)[swept]
        is_telling = ~(in_the_loop < expected)
        hopeful = []
        for design in others:
            shares = self.reference_needs(design)[swept] / design[swept].ratings
            may_hold_itself = design[swept].efficiency <= _SELF_LOCKING
            if may_hold_itself or not (shares[is_telling] > HOPELESS).any():
                hopeful.append(design)
        self._run(hopeful, swept)
        return [self._trial(design) for design in others]

    def rules_out(self, design: Design, trial: Trial) -> bool:
        """Return whether a design fails so clearly that the study need not be run."""
        fails_clearly = any(failure.margin < -TOLERANCE for failure in trial.failures)
        moves = (move for each in self._cases for move in each.case.setup.moves)
        return fails_clearly and not any(_is_reshaped(move, design) for move in moves)

    def _run(self, designs: Sequence[Design], swept: int) -> None:
        for each in self._cases:
            if new := [design for design in designs if design not in each.outcomes]:
                each.outcomes.update(zip(new, each.batch.run(new, swept), strict=True))

    def _loop_needs(self, design: Design) -> Array:
        duties = [each for each in self._cases if each.reference is not None]
        return np.max([each.outcomes[design].needs for each in duties], axis=0)

    def _trial(self, design: Design) -> Trial:
        needs = self.reference_needs(design)
        if any(design not in each.outcomes for each in self._cases):
            return replace(trial_of(design, self._names, needs, ()), is_hopeless=True)
        needs = telling_needs(design, self._loop_needs(design), needs)
        failures = [failure for each in self._cases for failure in each.outcomes[design].failures]
        return trial_of(design, self._names, needs, failures)


def _is_reshaped(move: Move, design: Design) -> bool:
    """Return whether a row's top speed would shorten the move's blends, which a batch can't do."""
    if move.profile not in RAMP:
        return False
    top_speeds = ratings_of(design)[:, 2]
    speeds = abs(sampled_reference(move).qd)
    mean_speeds = abs(move.target - move.start) / move.duration
    return bool((top_speeds > mean_speeds).all() and (top_speeds < speeds.max(axis=0)).any())
