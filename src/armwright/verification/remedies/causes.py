"""What limits a failing design. A cause is named only if the case or a trial shows it."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from armwright.motion.step import step_words
from armwright.simulation.metrics.catalog import why_no_sag
from armwright.simulation.setup import Setup
from armwright.verification.case_result import CaseResult, case_of
from armwright.verification.remedies import (
    contact_changes,
    contact_symptoms,
    drive_causes,
    drive_symptoms,
    intended_contacts,
    loop_changes,
    obstacle_causes,
    symptoms,
    timing_changes,
)
from armwright.verification.remedies.drive_changes import faster_rates
from armwright.verification.remedies.replay import Edits
from armwright.verification.remedies.steps import steps_of, where_it_fails
from armwright.verification.remedies.trials import Hypothesis, Trial, Trials

_MODEL = "The model limits it: once the law knows the true arm"
_DAMPING = "Damping limits it: with more damping at the same stiffness"
_FLEXIBILITY = "The joints' flexibility limits it: with rigid joints"
_SENSORS = "The encoders limit it: without their counts and noise"
_SPEED = "The move limits it: at a gentler pace, with the same controller"
_LATE = "The move limits it: at a quicker pace, which leaves the tool time to settle"
_SETTLING = "The time at rest limits it: with longer settling"
_TORQUE_FAILURES = {
    *("required_torque", "torque_reserve", "peak_torque", "saturation_time"),
    *("speed_torque_reserve", "lost_steps"),
}
_PACE_FAILURES = {"rms_torque", "speed_torque_reserve", "peak_power", "lost_steps"}


def find_cause(trials: Trials) -> str:
    """Say what limits a case. For a job, say in which steps too."""
    case = trials.case
    contact = intended_contacts.planned_contact(case)
    evident = _evident_cause(case)
    if evident or (contact and _fails_only_on_contacts(case)):
        return " ".join(filter(None, [contact, evident]))
    straying = obstacle_causes.straying(case)
    sentences = [
        contact,
        _tested_cause(trials),
        f"The path is clear: {straying}." if straying else None,
        where_it_fails(case),
    ]
    return " ".join(filter(None, sentences))


def _fails_only_on_contacts(case: CaseResult) -> bool:
    is_about_obstacles = set(case.failures) <= {"collision", "obstacle_clearance"}
    return is_about_obstacles and not intended_contacts.contacts(case).left


def _tested_cause(trials: Trials) -> str:
    """Say what limits a case, by the first hypothesis that a trial confirms."""
    case = trials.case
    failures = symptoms.loop_failures(case) or set(case.failures)
    for words, options in _hypotheses(trials, failures):
        if trial := _confirming_trial(trials, options, failures):
            if trial.cures:
                return f"{words}, the case passes."
            if trial.passed:
                return f"{words}, the case passes, though {trial.excess}."
            return f"{words}, it no longer fails {', '.join(sorted(failures))}."
    return _unexplained(trials)


def _hypotheses(trials: Trials, failures: set[str]) -> Iterator[Hypothesis]:
    case = trials.case
    commands_torque = case_of(case).setup.output == "torque"
    yield from contact_changes.hypotheses(trials)
    if symptoms.loop_failures(case):
        if commands_torque:
            yield from _stability_hypotheses(trials, failures)
        else:
            yield from drive_causes.stability_hypotheses(case)
    else:
        if _PACE_FAILURES & failures:
            yield _SPEED, _slower(trials)
        yield _LATE, timing_changes.earlier_arrival(case).options
        if commands_torque:
            yield from _performance_hypotheses(trials)
        else:
            yield from drive_causes.performance_hypotheses(case, _slower(trials))
    yield from drive_causes.hardware_hypotheses(case)
    if symptoms.may_need_to_settle(case):
        yield _SETTLING, timing_changes.longer_settling(trials).options
    is_undetected = "detection_time" in contact_symptoms.force_failures(case)
    if case_of(case).setup.plant.forces and not is_undetected:
        without: Edits = {"plant.forces": None}
        if case_of(case).document.child("requirements").child("detection_time"):
            without["requirements.detection_time"] = None
        yield "The external forces limit it: without them", [without]


def _confirming_trial(trials: Trials, options: list[Edits], failures: set[str]) -> Trial | None:
    """Return the first of these trials that removes the failures without becoming unstable."""
    for edits in options:
        trial = trials.run(edits)
        new = set(trial.failures) - set(trials.case.failures)
        if trial.removes(failures) and "stability" not in new:
            return trial
    return None


def _evident_cause(case: CaseResult) -> str | None:
    """Return a cause that needs no trial, since it follows from the arm and the move alone."""
    setup = case_of(case).setup
    if "reference" in case.failures:
        where = next((step.where for step in steps_of(case) if "reference" in step.failures), "")
        return (
            f"The move limits it: it asks for more speed or acceleration{where} than the arm is "
            "rated for."
        )
    if obstacle := symptoms.path_obstacle(case):
        return f"The path limits it: {obstacle}, however well the arm follows it."
    if sticking_out := obstacle_causes.ahead_of_the_tip(case):
        return sticking_out
    if swing := symptoms.planned_swing(case):
        return f"The path limits it: {swing}, which counts as overshoot."
    if too_long := _too_long(case):
        return too_long
    if hurry := symptoms.hurried_tool(case):
        return f"The move limits it: {hurry}."
    if symptoms.linear_loop_fails(case) and not symptoms.no_controller_can_cure(case):
        return None
    if overload := symptoms.overload(case):
        return f"Torque limits it: {overload}."
    fails_on_torque = not _TORQUE_FAILURES.isdisjoint(case.failures)
    if fails_on_torque and (shortage := symptoms.torque_shortage(case)):
        return f"Torque limits it: {shortage}."
    if overheating := drive_symptoms.overheating_at_rest(case):
        return f"Heat limits it: {overheating}."
    if not symptoms.loop_failures(case) and (floor := drive_symptoms.error_floor(case)):
        return f"Statics limit it: {floor}."
    if not symptoms.loop_failures(case) and (sudden := contact_symptoms.sudden_presses(case)):
        _, step = sudden[0]
        return (
            "The job limits it: force_error counts from the moment that the press begins"
            f"{step.where}, before the force can build up. Press in the step before too, and "
            "require force_error only in the later one."
        )
    if len(case.failures) == 1 and contact_symptoms.contact_sets_off_the_alarm(case):
        return f"The tip's own contact limits it: {case.why_no_detection_time}."
    if "predicted_sag" in case.failures and (reason := why_no_sag(setup)):
        return f"Statics limit it: {reason}."
    if case.failures == ("clearance",):
        why = setup.arm.clearance(setup.move.start).not_checked
        if why:
            return f"The arm's description limits it: clearance is {why}."
    return None


def _too_long(case: CaseResult) -> str | None:
    """Say what takes longer than `move_time` or `cycle_time` allows, if anything does."""
    for step in steps_of(case):
        if "move_time" in step.failures:
            taken = f"{step.move.duration:.4g} s{step.where}"
            return f"The move limits it: it takes {taken}, more than is allowed."
    for check in case.checks:
        if check.requirement == "cycle_time" and not check.passed:
            what = "a cycle" if check.step is None else step_words(check.step)
            return f"The timing limits it: {what} takes {check.value:.4g} s, more than is allowed."
    return None


def _stability_hypotheses(trials: Trials, failures: set[str]) -> Iterator[Hypothesis]:
    """Yield what may make a loop unstable or leave it too little margin, the likeliest first."""
    case = trials.case
    setup = case_of(case).setup
    limit = "Stability limits it" if "stability" in failures else "Robustness limits it"
    damping = loop_changes.more_damping(case)
    softer = loop_changes.less_bandwidth(case).options
    if not damping.only_if_it_cures:
        yield _DAMPING, damping.options
    if setup.plant.flexibility:
        yield _FLEXIBILITY, [{"plant.flexibility": None}]
    if setup.controller.observer is not None:
        yield "The observer limits it: without the observer", [{"controller.observer": None}]
    for lags, edits in _fewer_lags(setup):
        if _confirming_trial(trials, [edits], failures):
            too_high = f"the loop crosses over too high for its lags, since it is sound {lags}"
            yield f"{limit}: {too_high}. With less bandwidth", softer
            yield f"{limit}: the loop has too much lag for this law. When run {lags}", [edits]
    yield from _model_hypotheses(case)
    yield f"{limit}: the gains are too high. With less bandwidth", softer
    yield _DAMPING, damping.options
    stiffer = loop_changes.more_bandwidth(case).options
    yield f"{limit}: the gains are too low. With more bandwidth", stiffer
    yield _SENSORS, _exact_sensors(setup)
    yield _SPEED, _slower(trials)


def _performance_hypotheses(trials: Trials) -> Iterator[Hypothesis]:
    """Yield what may make a stable loop miss its requirements, the likeliest first."""
    case = trials.case
    setup = case_of(case).setup
    damping = loop_changes.more_damping(case)
    has_a_jump = any(step.move.profile == "step" for step in timing_changes.steps_to_slow(case))
    if "speed" in case.failures and has_a_jump:
        yield "The step limits it: on a smooth move, with the same controller", _slower(trials)
    yield from _model_hypotheses(case)
    if shortage := symptoms.torque_shortage(case):
        yield f"Torque limits it: {shortage}. At a gentler pace", _slower(trials)
    if not damping.only_if_it_cures:
        yield _DAMPING, damping.options
    yield "Bandwidth limits it: with faster feedback", loop_changes.more_bandwidth(case).options
    yield _SENSORS, _exact_sensors(setup)
    yield _DAMPING, damping.options
    yield "The gains limit it: with less bandwidth", loop_changes.less_bandwidth(case).options
    observer = loop_changes.observer(case)
    yield f"Torque that the model lacks limits it: with {observer.name.lower()}", observer.options
    if setup.plant.flexibility:
        yield _FLEXIBILITY, [{"plant.flexibility": None}]
    yield _SPEED, _slower(trials)
    for lags, edits in _fewer_lags(setup):
        yield f"The loop's lag limits it: when run {lags}", [edits]


def _model_hypotheses(case: CaseResult) -> Iterator[Hypothesis]:
    """Yield the ways in which the law's model may differ from the true arm."""
    for edits in loop_changes.better_model(case).options:
        change = loop_changes.change_to_the_true_arm(edits)
        if change is None:
            yield _MODEL, [edits]
        elif any(key.startswith("controller.") for key in edits):
            yield f"The model limits it: when the law's model is improved and {change}", [edits]
        else:
            yield f"The model limits it: when {change}", [edits]


def _fewer_lags(setup: Setup) -> Iterator[tuple[str, Edits]]:
    """Yield ways to run the same law with less lag in its loop, in words and as edits."""
    names = []
    edits: Edits = {}
    if setup.delay_ticks:
        names.append("delay")
        edits["loop.delay"] = "0"
    if setup.loop.velocity_filter is not None:
        names.append("velocity filter")
        edits["loop.velocity_filter"] = None
    without = f"without its {' and '.join(names)}"
    if edits:
        yield without, edits
    if 10 * setup.loop.rate not in faster_rates(setup):
        return
    faster: Edits = {"loop.rate": f"{10 * setup.loop.rate:.12g} Hz", "simulation.step": None}
    words = f"at ten times the rate and {without}" if edits else "at ten times the rate"
    yield words, edits | faster


def _exact_sensors(setup: Setup) -> list[Edits]:
    if np.any(setup.loop.encoder) or np.any(setup.loop.noise):
        return [{"loop.encoder": "0", "loop.noise": "0"}]
    return []


def _slower(trials: Trials) -> list[Edits]:
    return timing_changes.slower_move(trials).options


def _unexplained(trials: Trials) -> str:
    """Say that no cause was found, and what the run itself shows."""
    case = trials.case
    if trials.are_cut_short:
        sentences = ["No cause is established, since some trials would have taken too long."]
    else:
        sentences = [
            "No trial explains it: no single change that was simulated removes the failure."
        ]
    if case.faults:
        sentences.append(f"The run shows that {case.faults[0]}.")
    if shortage := symptoms.overload(case) or symptoms.torque_shortage(case):
        sentences.append(f"Torque is short: {shortage}.")
    names = case_of(case).setup.arm.joint_names
    clipped = np.flatnonzero(case.run.metrics.get("saturation_time", np.zeros(0)) > 0)
    if len(clipped):
        sentences.append(f"The demand is clipped on {', '.join(names[j] for j in clipped)}.")
    return " ".join(sentences)
