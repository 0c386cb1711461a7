"""Remedies for an arm that touches a surface or is pushed, and the causes that they test."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from armwright.controllers import Admittance, Impedance
from armwright.controllers.settings import is_built_in
from armwright.verification.case_result import CaseResult, case_of
from armwright.verification.contact_findings import passes_through, stiffness_of, touched_surfaces
from armwright.verification.detection import false_alarm_time
from armwright.verification.display_units import rounded
from armwright.verification.list_changes import find_item
from armwright.verification.remedies import (
    contact_symptoms,
    drive_changes,
    loop_changes,
    symptoms,
    timing_changes,
)
from armwright.verification.remedies.loop_changes import one_or_each
from armwright.verification.remedies.replay import Edits
from armwright.verification.remedies.trials import Hypothesis, Proposal, Trials

_MORE = (1.5, 2.0, 4.0, 8.0, 20.0)
_LESS = (0.7, 0.5, 0.25, 0.1)
_SOFTER = (0.8, 0.5, 0.25, 0.1, 0.02)  # Of a surface's stiffness, or of the stiffest stable one.


def proposals(trials: Trials) -> Iterator[Proposal]:
    """Yield the changes to the law and its loop that suit a failure in contact or of a force."""
    yield from (proposal for proposal in _suited(trials) if proposal.options)


def _suited(trials: Trials) -> Iterator[Proposal]:
    case = trials.case
    failures = contact_symptoms.force_failures(case)
    if contact_symptoms.loop_fails_in_contact(case):
        yield _admittance(case, "More admittance damping", "damping", _MORE)
        yield _lower_zeta(case)
        yield loop_changes.less_delay(case)
        yield _faster_force_filter(case)
        yield replace(drive_changes.faster_commands(case), name="A faster loop")
        yield loop_changes.less_bandwidth(case)
    if symptoms.loop_failures(case):
        return
    if contact_symptoms.hits_too_hard(case):
        yield _slower_approach(trials)
        yield _admittance(case, "More admittance damping", "damping", _MORE)
        yield replace(loop_changes.more_damping(case), only_if_it_cures=True)
        yield _firmer_impedance(case)
    if contact_symptoms.hits_too_hard(case) or "final_force" in failures:
        yield loop_changes.less_bandwidth(case)
        yield _admittance(case, "Lower admittance stiffness", "stiffness", _LESS)
    if not failures.isdisjoint({"force_error", "no_contact"}):
        yield _earlier_press(case)
        yield timing_changes.longer_settling(trials)
    if failures - {"detection_time"}:
        less_damping = _admittance(case, "Less admittance damping", "damping", _LESS)
        yield replace(less_damping, only_if_it_cures="no_contact" not in failures)
    if "force_error" in failures:
        yield replace(loop_changes.better_model(case), only_if_it_cures=True)
    if "detection_time" in failures:
        yield from _for_detection(case)
    if case_of(case).setup.has_forces and not contact_symptoms.fails_only_on_forces(case):
        stiffer = _admittance(case, "Higher admittance stiffness", "stiffness", _MORE)
        yield replace(stiffer, only_if_it_cures=True)


def softer_surface(case: CaseResult) -> Proposal:
    """Propose less stiffness for the surfaces that are touched, as a pad on the tool would give."""
    present = _stiffnesses(case)
    is_suited = contact_symptoms.loop_fails_in_contact(case) or (
        not contact_symptoms.force_failures(case).isdisjoint({"peak_force", "bounces"})
    )
    options: list[Edits] = []
    if present and is_suited:
        stiffest = max(present.values())
        if "stability" in case.failures and 0 < case.stiffest_surface < stiffest:
            stiffest = case.stiffest_surface
        for factor in _SOFTER:
            most = rounded(factor * stiffest, math.floor, digits=2)
            options.append({key: f"{most:.6g} N/m" for key in present if present[key] > most})
    return Proposal("A softer surface", options, only_if_it_cures=not symptoms.loop_failures(case))


def hypotheses(trials: Trials) -> Iterator[Hypothesis]:
    """Yield what in its contact may fail a case, the likeliest first."""
    case = trials.case
    failures = contact_symptoms.force_failures(case)
    if contact_symptoms.loop_fails_in_contact(case):
        cause = "Contact limits it: the surface is too stiff for this loop. On a softer one"
        yield cause, softer_surface(case).options
        cause = "Contact limits it: the law gives way too fast. With more admittance damping"
        yield cause, _admittance(case, "", "damping", _MORE).options
    if symptoms.loop_failures(case):
        return
    if contact_symptoms.hits_too_hard(case):
        yield "The impact limits it: with a slower approach", _slower_approach(trials).options
    if contact_symptoms.hits_too_hard(case) or "final_force" in failures:
        softer = loop_changes.less_bandwidth(case).options
        softer = softer or _admittance(case, "", "stiffness", _LESS).options
        yield "The law's stiffness limits it: with less of it", softer
    if contact_symptoms.hits_too_hard(case):
        cause = "Damping limits it: with a stiffer impedance, which has more of it"
        yield cause, _firmer_impedance(case).options
    if "collision" in case.failures and passes_through(case.run):
        stiffer: list[Edits] = [
            {key: f"{factor * value:.4g} N/m" for key, value in _stiffnesses(case).items()}
            for factor in (10, 100)
        ]
        yield "The surface limits it: it is too soft to stop the tip. With a stiffer one", stiffer
    if not failures.isdisjoint({"force_error", "no_contact"}):
        longer = timing_changes.longer_settling(trials).options
        yield "The time to press limits it: with longer settling", longer
    if "detection_time" in failures:
        why = case.why_no_detection_time or "the residual passes it too late"
        if false_alarm_time(case.run) is not None:
            options = loop_changes.better_model(case).options
            of_the_law = [each for each in options if not loop_changes.change_to_the_true_arm(each)]
            yield f"The model limits it: {why}. Once the law knows the true arm", of_the_law
        threshold = _other_threshold(case)
        yield f"The threshold limits it: {why}. With {threshold.name.lower()}", threshold.options


def _stiffnesses(case: CaseResult) -> dict[str, float]:
    """Return the stiffness of each touched surface by its key. An arm file's has no key."""
    keys = {f"obstacles.{each.name}.contact.stiffness": each for each in touched_surfaces(case.run)}
    document = case_of(case).document
    return {key: stiffness_of(each) for key, each in keys.items() if find_item(document, key)}


def _admittance(case: CaseResult, name: str, setting: str, factors: tuple[float, ...]) -> Proposal:
    """Propose multiples of one of the settings of `admittance`, if that is the law."""
    controller = case_of(case).setup.controller
    present = np.asarray(
        controller.settings.get(setting, 0.0) if controller.law is Admittance else 0
    )
    if not present.any():
        return Proposal(name, [])
    unit = " N s/m" if setting == "damping" else " N/m"
    key = f"controller.{setting}"
    return Proposal(name, [{key: one_or_each(factor * present, unit)} for factor in factors])


def _lower_zeta(case: CaseResult) -> Proposal:
    """A delayed damper feeds the fast oscillation on a stiff surface, so less of it may help."""
    controller = case_of(case).setup.controller
    options: list[Edits] = []
    if controller.law is Impedance and (zeta := controller.settings.get("zeta", 1.0)):
        options = [{"controller.zeta": one_or_each(factor * zeta)} for factor in _LESS]
    return Proposal("Less damping", options, only_if_it_cures=True)


def _firmer_impedance(case: CaseResult) -> Proposal:
    """An impedance's damping grows with its stiffness, and is all that slows a press in the air."""
    stiffer = loop_changes.more_bandwidth(case)
    options = stiffer.options if case_of(case).setup.controller.law is Impedance else []
    return replace(stiffer, options=options, only_if_it_cures=True)


def _faster_force_filter(case: CaseResult) -> Proposal:
    setup = case_of(case).setup
    law = setup.controller.law
    cutoff = setup.loop.force_filter
    options: list[Edits] = []
    if cutoff is not None and (law is Admittance or not is_built_in(law)):
        cutoffs = [x * cutoff for x in _MORE if x * cutoff < math.pi * setup.loop.rate]
        options = [{"loop.force_filter": f"{each / math.tau:.4g} Hz"} for each in cutoffs]
    return Proposal("A faster force filter", options, only_if_it_cures=True)


def _slower_approach(trials: Trials) -> Proposal:
    slower = timing_changes.slower_move(trials)
    return replace(slower, name="A slower approach")


def _earlier_press(case: CaseResult) -> Proposal:
    """Propose to press in the step before, so that the force is there when it is judged."""
    edits: Edits = {
        f"{before.key}.press": [f"{value:.12g} N" for value in step.press]
        for before, step in contact_symptoms.sudden_presses(case)
        if before is not None and not before.press.any()
    }
    return Proposal("An earlier press", [edits] if edits else [], only_if_it_cures=True)


def _for_detection(case: CaseResult) -> Iterator[Proposal]:
    if false_alarm_time(case.run) is not None:
        yield loop_changes.better_model(case)
    yield _other_threshold(case)


def _other_threshold(case: CaseResult) -> Proposal:
    """Propose a higher threshold after a false alarm, and otherwise a lower one."""
    is_too_low = false_alarm_time(case.run) is not None
    key = "controller.collision_threshold"
    present = case_of(case).setup[key]
    options: list[Edits] = [
        {key: one_or_each(factor * present)} for factor in (_MORE if is_too_low else _LESS)
    ]
    return Proposal("A higher threshold" if is_too_low else "A lower threshold", options)
