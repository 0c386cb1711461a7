"""Verifying one design as `verify` does, and checking its motors' ratings in the same runs."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from armwright.errors import InputError
from armwright.settings.changes import given_changes
from armwright.type_aliases import Array, Json
from armwright.verification.campaign.campaign import run_campaign, space_of
from armwright.verification.campaign.results import Campaign, WorstCase, margin_for_ranking
from armwright.verification.campaign.workers import Workers
from armwright.verification.case_result import CaseResult, case_of
from armwright.verification.changes import apply_changes
from armwright.verification.list_changes import STEPS, items_of
from armwright.verification.sizing.case_batch import is_about_the_step
from armwright.verification.sizing.design import Design, ratings_of
from armwright.verification.sizing.screen import Screen
from armwright.verification.sizing.studies import Studies
from armwright.verification.sizing.trial import (
    NEED_METRICS,
    Failure,
    Trial,
    in_step,
    is_a_duty,
    telling_needs,
    trial_of,
)
from armwright.verification.study import Study
from armwright.verification.verifier import run_study

_CAMPAIGN = "the campaign"
_NOT_VARIED = ("cases", "vary", "simulation.integrator", "simulation.step")


class FullCheck:
    """Runs the study itself on the arm file of a design. It teaches the screen each worst run.

    Attributes:
        trials: The outcome of each design that it has verified.
        notices: What the study remarked on each of them.
        not_checked: What it waived or could not check for each of them.
    """

    def __init__(self, studies: Studies, screen: Screen, workers: Workers) -> None:
        self._studies = studies
        self._screen = screen
        self._workers = workers
        self._names = [joint.name for joint in studies.original.free_joints]
        self.trials: dict[Design, Trial] = {}
        self.notices: dict[Design, list[str]] = {}
        self.not_checked: dict[Design, tuple[str, ...]] = {}

    def verify(self, design: Design) -> Trial:
        """Return a design's outcome. Its campaign is run only if its cases pass."""
        if design not in self.trials:
            try:
                self.trials[design] = self._verify(design)
            except InputError as error:
                if not is_about_the_step(error):
                    raise
                self.trials[design] = self._trial(design, [], [Failure("refusal", error.problem)])
        return self.trials[design]

    def _verify(self, design: Design) -> Trial:
        study = self._studies.of(design)
        result = run_study(study, None, self._workers)
        notices = list(result.notices)
        self.notices[design] = notices
        needs = [_needs_in(case) for case in result.cases if is_a_duty(case_of(case))]
        failures = [failure for case in result.cases for failure in _surprises(case)]
        trial = self._trial(design, needs, failures)
        if not trial.failures and (space := space_of(study)):
            campaign, campaign_notices = run_campaign(study, space, self._workers)
            notices += campaign_notices
            result = replace(result, campaign=campaign)
            failures = list(_campaign_failures(campaign))
            worst_runs = [
                campaign.worst[name] for name in campaign.failures if name in campaign.worst
            ]
            if campaign.passed:
                of_ratings = self._campaign_of_ratings(study, design)
                failures = list(_campaign_failures(of_ratings))
                worst_runs = list(of_ratings.worst.values())
            for worst in worst_runs:
                self._screen.add_campaign_run(_varied_settings(worst, study))
            needs += [_needs_in(worst.result) for worst in worst_runs]
            trial = self._trial(design, needs, failures)
        self.not_checked[design] = result.not_checked
        return trial

    def _campaign_of_ratings(self, study: Study, design: Design) -> Campaign:
        """Run the campaign once more, with the ratings as its requirements, to find their worst."""
        limits = dict(zip(NEED_METRICS, ratings_of(design).T.tolist(), strict=True))
        changes: dict[str, object] = {"requirements": limits}
        for index, step in enumerate(items_of(study.document, STEPS)):
            if step.child("requirements"):
                changes[f"{STEPS}[{index}].requirements"] = None
        document = apply_changes(study.document, given_changes(changes))
        of_ratings = replace(study, document=document)
        space = space_of(of_ratings)
        assert space is not None
        campaign, _ = run_campaign(of_ratings, space, self._workers)
        return campaign

    def _trial(self, design: Design, needs: list[Array], failures: list[Failure]) -> Trial:
        on_the_reference = self._screen.reference_needs(design)
        if needs:
            most = telling_needs(design, np.max(needs, axis=0), on_the_reference)
        else:
            most = on_the_reference if failures else np.full(on_the_reference.shape, math.nan)
        return trial_of(design, self._names, most, failures, is_verified=True)


def _needs_in(case: CaseResult) -> Array:
    peak, rms, speed = (case.run.metrics[name] for name in NEED_METRICS)
    motor_qd = case.run.trace.motor_qd
    if motor_qd is not None:  # Behind a flexible gear, the motor may outrun its link.
        speed = np.maximum(speed, abs(motor_qd).max(axis=0))
    return np.column_stack([peak, rms, speed])


def _surprises(case: CaseResult) -> Iterator[Failure]:
    """Yield what keeps a case from coming out as the study expects."""
    where = f"the case '{case.name}'"
    surprises = case.surprises
    faults = [fault for fault in case.faults if fault.kind in surprises]
    for fault in faults:
        yield Failure("fault", fault.kind, fault.joint, where=in_step(fault.step, where))
    for check in case.checks:
        follows_from_a_fault = bool(faults) and math.isnan(check.value)
        if check.requirement in surprises and not check.passed and not follows_from_a_fault:
            margin = margin_for_ranking(check)
            place = in_step(check.step, where)
            yield Failure("requirement", check.requirement, check.joint, margin, place)
    for name in surprises:
        if name not in case.failures:
            yield Failure("unexpected pass", name, where=where)


def _campaign_failures(campaign: Campaign) -> Iterator[Failure]:
    for name in campaign.failures:
        worst = campaign.worst.get(name)
        if worst and worst.check:
            margin = min(margin_for_ranking(worst.check), 0.0)
            place = in_step(worst.check.step, _CAMPAIGN)
            yield Failure("requirement", name, worst.check.joint, margin, place)
        else:
            faults = worst.result.faults if worst else ()
            joint = next((fault.joint for fault in faults if fault.kind == name), None)
            yield Failure("fault", name, joint, where=_CAMPAIGN)


def _varied_settings(worst: WorstCase, study: Study) -> Mapping[str, Json]:
    """Return the values of a worst run that any design's campaign could have too."""
    left_out = (*_NOT_VARIED, *study.changes)
    return {key: value for key, value in worst.set.items() if key not in left_out}
